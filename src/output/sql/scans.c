#include "output/sql/scans.h"

static bool is_wanted(const struct table_scan *scan, const struct event_class *cls)
{
    const char *name = cls->identity.name, *wanted = scan->relation->event_name;
    if (wanted)
        return name && strcmp(name, wanted) == 0;
    return !scan->wants_name || (name && scan->wants_name(scan->context, name));
}

static enum class_use use_of(void *scan, const struct event_class *cls)
{
    return is_wanted(scan, cls) ? USE_IN_RANGE : USE_NEVER;
}

static bool begin_events(struct table_scan *scan, const struct sql_input *input, runnel_error *err)
{
    const struct relation *relation = scan->relation;
    struct query query = input->query;
    struct cursor_opts opts = { 0 };
    for (size_t i = 0; i < relation->column_count; i++)
        opts.follows_threads |=
            column_is_used(scan->used, i) && source_is_of_thread(relation->columns[i].source);
    /* A limit counts the events of the trace, and not those of one table. */
    scan->checks_names = query.limit != UINT64_MAX;
    if (!scan->checks_names) {
        query.range = range_intersect(query.range, scan->range);
        opts.classes =
            (struct class_wishes){ relation->event_name || scan->wants_name ? use_of : NULL, scan };
    }
    scan->cursor = cursor_open(input->trace, &query, &opts, err);
    return scan->cursor != NULL;
}

bool table_scan_begin(struct table_scan *scan, const struct sql_input *input, runnel_error *err)
{
    const struct table_def *def = scan->relation->def;
    if (!trace_has_times(input->trace))
        scan->range = ALL_TIME;
    if (!def)
        return begin_events(scan, input, err);
    const struct table_request request = { scan->used, .times = scan->range };
    scan->answers = table_reader_open(def, input->trace, &input->query, &request, NULL, err);
    return scan->answers != NULL;
}

bool table_scan_next(struct table_scan *scan, runnel_error *err)
{
    struct sql_row *row = &scan->row;
    if (scan->answers) {
        scan->row_count++;
        return (row->answer = table_reader_next(scan->answers, err)) != NULL;
    }
    do {
        if (scan->next == scan->end) {
            size_t count = cursor_take(scan->cursor, &scan->next, err);
            scan->end = scan->next;
            if (!count)
                return false;
            scan->end += count;
            scan->thread = cursor_threads(scan->cursor, scan->next);
        }
        row->who = scan->thread ? &scan->thread++->who : NULL;
        row->event = *scan->next++;
    } while (scan->checks_names && !is_wanted(scan, row->event->plan->cls));
    return true;
}

int64_t table_scan_row_id(const struct table_scan *scan)
{
    const struct table_def *def = scan->relation->def;
    uint64_t id = !def          ? event_place(scan->row.event)
                  : def->row_id ? def->row_id(scan->row.answer)
                                : scan->row_count;
    return (int64_t)(id & INT64_MAX);
}

void table_scan_end(struct table_scan *scan)
{
    table_reader_close(scan->answers);
    cursor_close(scan->cursor);
    row_reader_free(&scan->rows);
    *scan = (struct table_scan){ 0 };
}
