#include "output/arrow/thread_columns.h"

#include "system/conventions.h"
#include "table/table_def.h"

#include <strings.h>

struct thread_values {
    runnel_thread who;
};

static const struct column_def columns[THREAD_COLUMN_COUNT] = { THREAD_COLUMNS(struct thread_values),
                                                                IDENTITY_COLUMNS(struct thread_values) };

/* SQL, DuckDB and Spark ignore the case of names. */
static bool is_taken(const struct shape *root, const char *name)
{
    for (size_t i = 0; i < root->child_count; i++)
        if (strcasecmp(root->children[i]->name, name) == 0)
            return true;
    return false;
}

static const char *free_name(struct arena *arena, const struct shape *root, const char *wanted,
                             runnel_error *err)
{
    const char *name = is_taken(root, wanted) ? arena_printf(arena, err, "ctx_%s", wanted) : wanted;
    for (size_t number = 2; name && is_taken(root, name); number++)
        name = arena_printf(arena, err, "ctx_%s_%zu", wanted, number);
    return name;
}

/* Hosts are known from the start, so every batch can have the same dictionary of them. */
static void name_hosts(struct shape *shape, struct arena *arena, const struct catalog *catalog,
                       runnel_error *err)
{
    uint32_t index;
    for (size_t i = 0; i < catalog->model_count && !failed(err); i++) {
        const char *name = model_host_name(catalog->models[i]);
        if (name)
            labels_add(&shape->labels, arena, name, &index, err);
    }
}

bool thread_shapes_add(struct thread_shapes *shapes, struct shaper *shaper, struct shape *root,
                       const struct catalog *catalog, runnel_error *err)
{
    for (size_t i = 0; i < THREAD_COLUMN_COUNT; i++) {
        const char *name = free_name(&shaper->arena, root, columns[i].name, err);
        enum shape_kind kind = column_holds_text(&columns[i]) ? SHAPE_DICTIONARY : SHAPE_INTEGER;
        if (!name || !(shapes->shapes[i] = shape_plain_member(shaper, root, name, kind, err)))
            return false;
        if (columns[i].offset == offsetof(struct thread_values, who.host))
            name_hosts(shapes->shapes[i], &shaper->arena, catalog, err);
    }
    return !failed(err);
}

bool thread_shapes_are_shown(const struct thread_shapes *shapes)
{
    for (size_t i = 0; i < THREAD_COLUMN_COUNT; i++)
        if (shapes->shapes[i] && shapes->shapes[i]->position != NOT_SHOWN)
            return true;
    return false;
}

/* Ids are nearly always all known or all unknown, so both cases take one plain loop. */
static void fill_ids(struct column *column, size_t first, const struct column_def *def,
                     const runnel_thread *const *threads, size_t count)
{
    const struct column_def own = *def; /* A copy stays in registers while ids are stored. */
    size_t start = 0;
    while (start < count && column_number(&own, threads[start]) < 0)
        start++;
    int64_t signs = 0, *to = start < count ? column_extend(column, first + start, count - start) : NULL;
    if (!to)
        return;
#pragma GCC unroll 8
    for (size_t i = start; i < count; i++)
        signs |= to[i - start] = column_number(&own, threads[i]);
    for (size_t i = start; signs < 0 && i < count; i++)
        if (to[i - start] < 0)
            column_set_null(column, first + i);
}

static void fill_names(struct column *column, size_t first, const struct column_def *def,
                       const runnel_thread *const *threads, size_t count)
{
    for (size_t i = 0, end = 0; i < count; i = end) {
        const char *name = column_text(def, threads[i]);
        while (end < count && column_text(def, threads[end]) == name)
            end++;
        column_add_name(column, first + i, end - i, name);
    }
}

void thread_columns_fill(const struct thread_shapes *shapes, struct column *root,
                         const runnel_thread *const *threads, size_t count)
{
    for (size_t i = 0; i < THREAD_COLUMN_COUNT; i++) {
        struct column *column = column_child(root, shapes->shapes[i]);
        if (column)
            (column_holds_text(&columns[i]) ? fill_names : fill_ids)(column, root->length - count,
                                                                     &columns[i], threads, count);
    }
}
