#include "output/arrow/filler.h"

#include "ctf/decode/steps.h"
#include "output/arrow/cell.h"

#include <stdlib.h>

enum { BLOCK_EVENTS = 64 };

enum method { METHOD_WORD, METHOD_TEXT, METHOD_VALUE };

struct arrow_cell {
    struct locator locator;
    enum method method;
    const struct route *route;
    struct column *column;
};

struct class_binding {
    const struct table_design *table; /* NULL until it is bound. */
    struct column *root, *time, *name, *stream;
    struct arrow_cell *cells;
    size_t cell_count;
    size_t mark_count; /* How many of an event's marks its cells need. */
    bool needs_decoder;
};

/* Events of one class, and their marks. */
struct event_rows {
    const runnel_event *const *events;
    size_t count, first;
    const struct mark *marks;
    size_t mark_count;
};

static void bind_cell(struct class_binding *binding, const struct plan *plan, const struct route *route)
{
    const struct field_class *cls = route->cls;
    struct arrow_cell cell = { locator_for(plan, cls), METHOD_VALUE, route,
                               column_child(binding->root, route->shape) };
    if (!cell.column)
        return;
    binding->needs_decoder |= cell.locator.reach == REACH_DECODER;
    if (cell.locator.reach == REACH_MARK || cell.locator.reach == REACH_STEP)
        binding->mark_count = MAX(binding->mark_count, (size_t)cell.locator.place.mark + 1);
    if (cell_is_word(cls, route->shape))
        cell.method = METHOD_WORD;
    else if (cls->kind == FIELD_STRING && cls->encoding <= ENCODING_UTF8)
        cell.method = METHOD_TEXT;
    binding->cells[binding->cell_count++] = cell;
}

static struct column *root_of(struct filler *filler, const struct table_design *table, runnel_error *err)
{
    if (!filler->roots)
        filler->roots = ARENA_NEW(&filler->arena, struct column, filler->design->table_count, err);
    if (!filler->marks)
        filler->marks = ARENA_NEW(&filler->arena, struct mark, (size_t)BLOCK_EVENTS * PLAN_MOST_MARKS, err);
    if (failed(err))
        return NULL;
    struct column *root = &filler->roots[table->index];
    return root->shape || column_init(root, &table->root, err) ? root : NULL;
}

static NEVER_INLINE const struct class_binding *bind(struct filler *filler, const struct plan *plan,
                                                     runnel_error *err)
{
    const struct class_design *entry = design_class(filler->design, plan->cls);
    struct class_binding *binding = PLAN_CACHE_ADD(&filler->bindings, struct class_binding, plan);
    if (!binding)
        fail_memory(err);
    struct column *root = binding ? root_of(filler, entry->table, err) : NULL;
    struct arrow_cell *cells =
        root ? ARENA_NEW(&filler->arena, struct arrow_cell, entry->fields.child_count + 1, err) : NULL;
    if (!cells)
        return NULL;
    const struct table_design *table = entry->table;
    *binding = (struct class_binding){
        .table = table,
        .root = root,
        .time = column_child(root, table->time),
        .name = column_child(root, table->event_name),
        .stream = column_child(root, table->stream),
        .cells = cells,
    };
    for (size_t i = 0; i < entry->fields.child_count; i++)
        bind_cell(binding, plan, &entry->fields.children[i]);
    return binding;
}

static const struct class_binding *binding_of(struct filler *filler, const struct plan *plan,
                                              runnel_error *err)
{
    const struct plan_cache *cache = &filler->bindings;
    if (LIKELY(plan_cache_has(cache, plan) && PLAN_CACHE_GET(cache, struct class_binding, plan)->table))
        return PLAN_CACHE_GET(cache, struct class_binding, plan);
    return bind(filler, plan, err);
}

static ALWAYS_INLINE const uint8_t *base_in(const struct event_rows *rows, size_t i, enum reach reach)
{
    return reach == REACH_HEAD ? rows->events[i]->packet->head : rows->events[i]->packet->base;
}

static ALWAYS_INLINE uint64_t position_in(const struct event_rows *rows, size_t i, enum reach reach,
                                          struct place place)
{
    return place.offset + (reach == REACH_HEAD     ? 0
                           : reach == REACH_OFFSET ? rows->events[i]->body
                                                   : rows->marks[i * rows->mark_count + place.mark].end);
}

static ALWAYS_INLINE struct value value_in(const struct event_rows *rows, size_t i,
                                           const struct locator *locator)
{
    const uint8_t *base = base_in(rows, i, locator->reach);
    if (locator->reach == REACH_STEP)
        return value_from_mark(locator->cls, base, &rows->marks[i * rows->mark_count + locator->place.mark]);
    return value_at(locator->cls, base, position_in(rows, i, locator->reach, locator->place));
}

static ALWAYS_INLINE void copy_words(void *to, unsigned width, const struct arrow_cell *cell,
                                     struct event_rows rows, enum reach reach)
{
    const struct word_form form = word_form_of(cell->locator.cls);
    const struct place place = cell->locator.place;
    for (size_t i = 0; i < rows.count; i++)
        word_store(to, i, width,
                   word_read(form, base_in(&rows, i, reach), position_in(&rows, i, reach, place)));
}

/* The commonest reach gets a loop for each width. */
static void fill_words(const struct arrow_cell *cell, const struct event_rows *rows)
{
    void *to = column_extend(cell->column, rows->first, rows->count);
    unsigned width = cell->column->shape->width;
    if (!to)
        return;
    if (cell->locator.reach == REACH_HEAD)
        copy_words(to, width, cell, *rows, REACH_HEAD);
    else if (cell->locator.reach == REACH_MARK)
        copy_words(to, width, cell, *rows, REACH_MARK);
    else if (width == 8)
        copy_words(to, 8, cell, *rows, REACH_OFFSET);
    else if (width == 4)
        copy_words(to, 4, cell, *rows, REACH_OFFSET);
    else
        copy_words(to, width, cell, *rows, REACH_OFFSET);
}

static void fill_texts(const struct arrow_cell *cell, const struct event_rows *rows)
{
    uint32_t *ends = column_extend(cell->column, rows->first, rows->count);
    struct buffer *bytes = &cell->column->bytes;
    for (size_t i = 0; ends && i < rows->count; i++) {
        const struct value value = value_in(rows, i, &cell->locator);
        cell_add_text(bytes, value_bytes(&value), (size_t)value.count);
        ends[i] = (uint32_t)bytes->size;
    }
}

static void fill_values(const struct arrow_cell *cell, const struct event_rows *rows, struct buffer *scratch)
{
    for (size_t i = 0; i < rows->count; i++) {
        const struct value value = value_in(rows, i, &cell->locator);
        cell_add(cell->column, rows->first + i, cell->route, &value, scratch);
    }
}

static void fill_times(struct column *column, const struct event_rows *rows)
{
    bool all_fit = true;
    for (size_t i = 0; i < rows->count; i++)
        all_fit &= rows->events[i]->time != TIME_NONE && rows->events[i]->time != TIME_WIDE;
    int64_t time, *to = all_fit ? column_extend(column, rows->first, rows->count) : NULL;
    for (size_t i = 0; to && i < rows->count; i++)
        to[i] = rows->events[i]->time;
    for (size_t i = 0; !all_fit && i < rows->count; i++)
        if (runnel_event_time(rows->events[i], &time))
            column_add_i64(column, rows->first + i, time);
        else
            column->misfits += rows->events[i]->time != TIME_NONE;
}

static void fill_streams(struct column *column, const struct event_rows *rows)
{
    for (size_t i = 0, end = 0; i < rows->count; i = end) {
        const struct packet_origin *origin = rows->events[i]->packet->origin;
        while (end < rows->count && rows->events[end]->packet->origin == origin)
            end++;
        column_add_name(column, rows->first + i, end - i, origin->name);
    }
}

/* An event's later marks spill into the room of the next, which is filled afterwards. */
static bool mark_events(struct mark *marks, const struct event_rows *rows)
{
    for (size_t i = 0; rows->mark_count && i < rows->count; i++) {
        const runnel_event *event = rows->events[i];
        const struct packet *packet = event->packet;
        if (plan_run(event->plan, packet->base, event->body, packet->limit, marks + i * rows->mark_count) >
            packet->limit)
            return false;
    }
    return true;
}

/* The cells that a plan cannot find, or all of them, an event at a time. */
static void decode_cells(struct field_access *access, const struct class_binding *binding,
                         const struct event_rows *rows, bool takes_all)
{
    struct value value;
    for (size_t i = 0; i < rows->count; i++)
        for (const struct arrow_cell *cell = binding->cells; cell < binding->cells + binding->cell_count;
             cell++)
            if ((takes_all || cell->locator.reach == REACH_DECODER) &&
                field_access_get(access, rows->events[i], &cell->locator, &value))
                cell_add(cell->column, rows->first + i, cell->route, &value, &access->scratch);
}

static void fill_block(struct filler *filler, const struct class_binding *binding,
                       const runnel_event *const *events, size_t count)
{
    const struct event_rows rows = { events, count, binding->root->length, filler->marks,
                                     binding->mark_count };
    binding->root->length += count;
    if (binding->time)
        fill_times(binding->time, &rows);
    if (binding->name)
        column_add_name(binding->name, rows.first, count, events[0]->plan->cls->identity.name);
    if (binding->stream)
        fill_streams(binding->stream, &rows);
    bool is_marked = mark_events(filler->marks, &rows);
    for (size_t i = 0; is_marked && i < binding->cell_count; i++) {
        const struct arrow_cell *cell = &binding->cells[i];
        if (cell->locator.reach == REACH_DECODER)
            continue;
        if (cell->method == METHOD_WORD)
            fill_words(cell, &rows);
        else if (cell->method == METHOD_TEXT)
            fill_texts(cell, &rows);
        else
            fill_values(cell, &rows, &filler->access.scratch);
    }
    if (binding->needs_decoder || !is_marked)
        decode_cells(&filler->access, binding, &rows, !is_marked);
}

/* The events are of one table. */
static bool fill_table(struct filler *filler, const runnel_event *const *events,
                       const runnel_thread *const *threads, size_t count, struct batches *done,
                       runnel_error *err)
{
    const size_t batch_rows = filler->design->batch_rows;
    size_t threads_done = 0;
    for (size_t i = 0, end = 0; i < count; i = end) {
        const struct plan *plan = events[i]->plan;
        const struct class_binding *binding = binding_of(filler, plan, err);
        if (!binding)
            return false;
        struct column *root = binding->root;
        size_t most = MIN(count, i + MIN((size_t)BLOCK_EVENTS, batch_rows - root->length));
        while (end < most && events[end]->plan == plan)
            end++;
        fill_block(filler, binding, events + i, end - i);
        if (filler->access.is_exhausted || filler->access.scratch.exhausted)
            return fail_memory(err);
        /* Threads do not depend on the class, so they are filled for many blocks at once. */
        if (threads && (end == count || root->length == batch_rows)) {
            thread_columns_fill(&binding->table->thread, root, threads + threads_done, end - threads_done);
            threads_done = end;
        }
        bool is_full = root->length == batch_rows || (end == count && column_size(root) >= BATCH_BYTES);
        if (is_full && !batches_add(done, binding->table->index, root, err))
            return false;
    }
    return true;
}

/* Splits threads as their events were. `left` may be `threads` itself. */
static void split_threads(const runnel_thread *const *threads, const bool *is_taken, size_t count,
                          const runnel_thread **taken, const runnel_thread **left)
{
    for (size_t i = 0; i < count; i++) {
        *taken = *left = threads[i];
        taken += is_taken[i];
        left += !is_taken[i];
    }
}

bool filler_add(struct filler *filler, const runnel_event *const *events, const runnel_thread *const *threads,
                size_t count, struct batches *done, runnel_error *err)
{
    if (filler->design->table_count == 1)
        return fill_table(filler, events, threads, count, done, err);
    /* Each pass takes out the events of one table, so that its blocks are long. */
    const runnel_event *taken[RUN_ROOM], *left[RUN_ROOM];
    const runnel_thread *taken_threads[RUN_ROOM], *left_threads[RUN_ROOM];
    bool is_taken[RUN_ROOM];
    while (count) {
        const struct table_design *table = NULL;
        size_t taken_count = 0, left_count = 0;
        for (size_t i = 0; i < count; i++) {
            const struct class_binding *binding = binding_of(filler, events[i]->plan, err);
            if (!binding)
                return false;
            table = table ? table : binding->table;
            taken[taken_count] = left[left_count] = events[i];
            is_taken[i] = binding->table == table;
            taken_count += is_taken[i];
            left_count += !is_taken[i];
        }
        if (threads)
            split_threads(threads, is_taken, count, taken_threads, left_threads);
        if (!fill_table(filler, taken, threads ? taken_threads : NULL, taken_count, done, err))
            return false;
        events = left;
        threads = threads ? left_threads : NULL;
        count = left_count;
    }
    return true;
}

bool filler_flush(struct filler *filler, struct batches *done, runnel_error *err)
{
    for (size_t i = 0; filler->roots && i < filler->design->table_count; i++)
        if (!batches_add(done, i, &filler->roots[i], err))
            return false;
    return true;
}

void filler_free(struct filler *filler)
{
    for (size_t i = 0; filler->roots && i < filler->design->table_count; i++)
        column_free(&filler->roots[i]);
    plan_cache_free(&filler->bindings);
    field_access_free(&filler->access);
    arena_free(&filler->arena);
}
