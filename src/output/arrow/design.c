#include "output/arrow/design.h"

#include "base/suggest.h"

enum {
    SHORT_BATCH_ROWS = 1 << 13,
    LONG_BATCH_ROWS = 1 << 16,
    MOST_BATCH_ROWS = 1 << 22,
    ROWS_PER_LABEL = 32,
    BATCH_FIXED_BYTES = 64 << 20,
};

/* In the order of their columns. A bare name is looked for in the opposite one. */
static const enum scope shown_scopes[] = { SCOPE_PACKET_CONTEXT, SCOPE_COMMON_CONTEXT, SCOPE_SPECIFIC_CONTEXT,
                                           SCOPE_PAYLOAD };

struct table_design *design_add_table(struct design *design, const char *name, runnel_error *err)
{
    struct arena *arena = &design->shaper.arena;
    arena->limit = LIMIT_METADATA_MEMORY;
    struct table_design *table = ARENA_NEW(arena, struct table_design, 1, err);
    if (!table || !map_put_text(&design->tables_by_name, arena, name, table, err))
        return NULL;
    *table = (struct table_design){ .name = name, .index = design->table_count, .root.name = "" };
    return ARENA_PUSH(arena, design->tables, design->table_count, table, err) ? table : NULL;
}

static struct table_design *table_named(struct design *design, const char *name, runnel_error *err)
{
    struct shaper *shaper = &design->shaper;
    struct table_design *table = map_get_text(&design->tables_by_name, name);
    if (table || !(table = design_add_table(design, name, err)))
        return table;
    table->time = shape_member(shaper, &table->root, "time", err);
    table->event_name = shape_plain_member(shaper, &table->root, "name", SHAPE_DICTIONARY, err);
    table->stream = shape_plain_member(shaper, &table->root, "stream", SHAPE_DICTIONARY, err);
    return failed(err) ? NULL : table;
}

/* NULL if a class with the same fields was added before, or with `err` set. */
static struct class_design *add_class(struct design *design, const struct event_class *cls,
                                      bool for_each_name, runnel_error *err)
{
    struct arena *arena = &design->shaper.arena;
    const char *name = cls->identity.name;
    const struct clock_class *clock = cls->stream->clock;
    struct table_design *table = table_named(design, for_each_name && name ? name : "", err);
    uint32_t index = 0;
    if (!table || (name && !labels_add(&table->event_name->labels, arena, name, &index, err)))
        return NULL;
    table->has_many_names |= index != 0;
    /* Times are in UTC only if every clock is. */
    if (clock && table->time->kinds != 1U << SHAPE_TIME)
        table->time->kinds = 1U << (clock->origin == ORIGIN_UNIX_EPOCH ? SHAPE_UNIX_TIME : SHAPE_TIME);
    struct class_design *entry =
        design_class(design, cls) ? NULL : ARENA_NEW(arena, struct class_design, 1, err);
    if (!entry)
        return NULL;
    *entry = (struct class_design){ .cls = event_original(cls), .table = table };
    return map_put(&design->classes, arena, (const void *)&entry->cls, sizeof(void *), entry, err) ? entry
                                                                                                   : NULL;
}

static void add_scope(struct design *design, struct class_design *entry, enum scope scope, runnel_error *err)
{
    shape_add_scope(&design->shaper, &design->tables[entry->table->index]->root,
                    event_scope(entry->cls, scope), &entry->fields, err);
}

/* All tables share one dictionary of streams. */
static bool name_streams(struct design *design, const struct catalog *catalog, runnel_error *err)
{
    struct labels *labels = &design->tables[0]->stream->labels;
    uint32_t index;
    for (size_t i = 0; i < catalog->file_count; i++)
        if (!labels_add(labels, &design->shaper.arena, catalog->files[i]->origin.name, &index, err))
            return false;
    for (size_t i = 1; i < design->table_count; i++)
        design->tables[i]->stream->labels = *labels;
    return true;
}

bool design_add_events(struct design *design, const struct catalog *catalog, const struct query *query,
                       bool for_each_name, runnel_error *err)
{
    struct class_design **entries = NULL;
    size_t count = 0;
    if (!for_each_name && !table_named(design, "", err))
        return false;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct event_class *cls = catalog->models[i]->events[j];
            struct class_design *entry =
                query_wants_class(query, cls) ? add_class(design, cls, for_each_name, err) : NULL;
            if (failed(err) || (entry && !ARENA_PUSH(&design->shaper.arena, entries, count, entry, err)))
                return false;
        }
    for (size_t i = 0; i < COUNT_OF(shown_scopes); i++)
        for (size_t j = 0; j < count && !failed(err); j++)
            add_scope(design, entries[j], shown_scopes[i], err);
    for (size_t i = 0; i < design->table_count && !failed(err); i++)
        if (!design->tables[i]->time->kinds)
            design->tables[i]->time->kinds = 1U << SHAPE_TIME;
    return !failed(err) && (!design->table_count || name_streams(design, catalog, err));
}

bool design_add_threads(struct design *design, const struct catalog *catalog, runnel_error *err)
{
    for (size_t i = 0; i < design->table_count; i++)
        if (!thread_shapes_add(&design->tables[i]->thread, &design->shaper, &design->tables[i]->root, catalog,
                               err))
            return false;
    return true;
}

bool design_shows_threads(const struct design *design)
{
    for (size_t i = 0; i < design->table_count; i++)
        if (thread_shapes_are_shown(&design->tables[i]->thread))
            return true;
    return false;
}

static struct shape *find_column(struct design *design, const struct table_design *table, const char *name)
{
    struct shape *shape = map_get_text(&table->root.children_by_name, name);
    struct buffer *full = &design->shaper.name;
    for (size_t i = COUNT_OF(shown_scopes); !shape && i--;) {
        full->size = 0;
        buffer_printf(full, "%s%s", column_prefix(shown_scopes[i], name), name);
        shape = map_get_text(&table->root.children_by_name, buffer_text(full));
    }
    return shape;
}

static bool check_column(struct design *design, const char *name, runnel_error *err)
{
    struct suggestion suggestion = { .typed = name };
    if (!name)
        return fail(err, RUNNEL_USAGE, "a column's name is NULL");
    for (size_t i = 0; i < design->table_count; i++)
        if (find_column(design, design->tables[i], name))
            return true;
    for (size_t i = 0; i < design->table_count; i++)
        for (size_t j = 0; j < design->tables[i]->root.child_count; j++)
            suggest(&suggestion, design->tables[i]->root.children[j]->name);
    return buffer_check(&design->shaper.name, err) &&
           fail(err, RUNNEL_NOT_FOUND, "no column is named \"%s\"%s", name, suggestion_hint(&suggestion));
}

static bool choose_columns(struct design *design, struct table_design *table, const runnel_tables_opts *opts,
                           runnel_error *err)
{
    struct shape *root = &table->root;
    size_t most = opts->column_count ? opts->column_count : root->child_count, count = 0;
    struct shape **chosen = ARENA_NEW(&design->shaper.arena, struct shape *, most, err);
    for (size_t i = 0; i < root->child_count; i++)
        root->children[i]->position = NOT_SHOWN;
    for (size_t i = 0; i < most && !failed(err); i++) {
        struct shape *shape =
            opts->column_count ? find_column(design, table, opts->columns[i]) : root->children[i];
        if (!shape || (!opts->column_count && shape == table->event_name && !table->has_many_names))
            continue;
        if (shape->position != NOT_SHOWN)
            return fail(err, RUNNEL_USAGE, "the column \"%s\" is asked for twice", shape->name);
        if (opts->column_count)
            shape->name = arena_strdup(&design->shaper.arena, opts->columns[i], err);
        shape->position = count;
        chosen[count++] = shape;
    }
    root->children = chosen;
    root->child_count = count;
    return buffer_check(&design->shaper.name, err) && !failed(err);
}

/* A short batch stays in the processor's cache, and the next one can have its memory. Batches are long where
 * several tables share the rows, or where a consumer has large dictionaries to compare for each. */
static size_t default_batch_rows(const struct design *design)
{
    if (design->table_count != 1)
        return LONG_BATCH_ROWS;
    const struct shape *root = &design->tables[0]->root;
    uint64_t label_count = 0;
    for (size_t i = 0; i < root->child_count; i++)
        if (root->children[i]->kind == SHAPE_DICTIONARY)
            label_count += root->children[i]->labels.dictionary->count;
    return (size_t)MIN(MAX(label_count * ROWS_PER_LABEL, SHORT_BATCH_ROWS), LONG_BATCH_ROWS);
}

bool design_finish(struct design *design, const runnel_tables_opts *opts, runnel_error *err)
{
    if (opts->column_count && !opts->columns)
        return fail(err, RUNNEL_USAGE, "the options count columns, yet name none");
    for (size_t i = 0; i < opts->column_count; i++)
        if (!check_column(design, opts->columns[i], err))
            return false;
    size_t rows = MOST_BATCH_ROWS;
    for (size_t i = 0; i < design->table_count; i++) {
        struct table_design *table = design->tables[i];
        if (!choose_columns(design, table, opts, err))
            return false;
        shape_settle(&table->root);
        rows = MIN(rows, BATCH_FIXED_BYTES / shape_row_bytes(&table->root));
    }
    rows = MIN(rows, opts->batch_rows ? opts->batch_rows : default_batch_rows(design));
    design->batch_rows = MAX(rows, 1);
    return true;
}
