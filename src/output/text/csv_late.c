#include "output/text/csv_late.h"

#include <inttypes.h>

struct late_class {
    const struct event_class *cls;
    const char *field; /* The first that has no column; NULL if all have one. */
    size_t field_count;
    uint64_t event_count;
    struct late_class *next; /* Of those that lack a column. */
};

struct missing_search {
    struct late_columns *late;
    struct late_class *entry;
};

static bool note_if_missing(void *context, struct field_column *column, const struct field_class *cls,
                            size_t member, runnel_error *err)
{
    const struct missing_search *search = context;
    (void)cls, (void)member;
    if (column->index == COLUMN_NOT_PLACED && !search->entry->field_count++)
        search->entry->field = arena_strdup(&search->late->arena, column->name, err);
    return !failed(err);
}

static bool find_missing(struct late_columns *late, const struct csv_columns *columns,
                         struct late_class *entry, runnel_error *err)
{
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
        field_columns_find(&columns->fields, event_scope(entry->cls, scope), note_if_missing,
                           &(struct missing_search){ late, entry }, err);
    return !failed(err);
}

/* NULL on failure. */
static struct late_class *add_class(struct late_columns *late, const struct csv_columns *columns,
                                    struct cursor *cursor, const struct event_class *cls, runnel_error *err)
{
    struct late_class *entry = ARENA_NEW(&late->arena, struct late_class, 1, err);
    if (!entry)
        return NULL;
    entry->cls = cls;
    if (!find_missing(late, columns, entry, err) ||
        !map_put(&late->by_class, &late->arena, (const void *)&entry->cls, sizeof(void *), entry, err))
        return NULL;
    if (!entry->field)
        return entry;
    entry->next = late->lacking;
    late->lacking = entry;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    notice_report(cursor_notices(cursor), &notice, GRAVITY_ERROR, "", RUNNEL_NO_OFFSET,
                  "there is no column for \"%.60s\"%s of \"%.60s\", which came after the header was written; "
                  "JSON Lines shows every field",
                  entry->field, entry->field_count > 1 ? " and other fields" : "",
                  event_class_name(entry->cls));
    return entry;
}

bool late_columns_count(struct late_columns *late, const struct csv_columns *columns, struct cursor *cursor,
                        const runnel_event *const *events, size_t count, runnel_error *err)
{
    for (size_t i = 0; trace_hub(cursor_trace(cursor)) && i < count; i++) {
        const struct event_class *cls = events[i]->plan->cls;
        if (!late->last || late->last->cls != cls)
            late->last = map_get(&late->by_class, (const void *)&cls, sizeof(void *));
        if (!late->last && !(late->last = add_class(late, columns, cursor, cls, err)))
            return false;
        late->last->event_count++;
    }
    return true;
}

void late_columns_finish(struct late_columns *late, struct cursor *cursor)
{
    uint64_t events = 0, values = 0;
    for (const struct late_class *entry = late->lacking; entry; entry = entry->next) {
        events += entry->event_count;
        values += entry->event_count * entry->field_count;
    }
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    if (events)
        notice_report(cursor_notices(cursor), &notice, GRAVITY_ERROR, "CSV", RUNNEL_NO_OFFSET,
                      "%" PRIu64 " value%s of %" PRIu64 " event%s left out for lack of a column", values,
                      plural(values), events, plural(events));
    arena_free(&late->arena);
}
