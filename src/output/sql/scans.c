#include "output/sql/scans.h"

static void pass_on_once(void *context, const runnel_notice *notice)
{
    struct scans *scans = context;
    const runnel_error *report = &notice->report;
    runnel_error ignored = { 0 };
    char key[sizeof report->file + sizeof report->message + 32];
    snprintf(key, sizeof key, "%llu %s %s", (unsigned long long)report->offset, report->file,
             report->message);
    if (map_get_text(&scans->notices, key))
        return;
    const char *copy = arena_strdup(&scans->arena, key, &ignored);
    if (copy)
        map_put_text(&scans->notices, &scans->arena, copy, copy, &ignored);
    if (scans->on_notice)
        scans->on_notice(scans->notice_context, notice);
}

static struct scan_reader *add_reader(struct scans *scans, runnel_error *err)
{
    const struct sql_input *input = scans->input;
    struct scan_reader *source = ARENA_NEW(&scans->arena, struct scan_reader, 1, err);
    runnel_reader *reader = !source          ? NULL
                            : scans->readers ? input->open_another(input->context, err)
                                             : input->reader;
    if (!reader)
        return NULL;
    if (!scans->readers) {
        scans->on_notice = reader->on_notice;
        scans->notice_context = reader->notice_context;
    }
    reader->on_notice = pass_on_once;
    reader->notice_context = scans;
    *source = (struct scan_reader){ scans->readers, reader, .range = reader->selection.range };
    return scans->readers = source;
}

static struct scan_reader *take_reader(struct scans *scans, runnel_error *err)
{
    struct scan_reader *source = scans->readers;
    if (source && reader_may_wait(source->reader)) {
        error_set(err, RUNNEL_USAGE,
                  "this query reads the trace twice, which a pipe does not allow; save it first");
        return NULL;
    }
    while (source && source->is_busy)
        source = source->next;
    if (!source)
        return add_reader(scans, err);
    return reader_rewind(source->reader, err) ? source : NULL;
}

static bool heeds(void *context, const struct event_class *cls)
{
    const struct table_scan *scan = context;
    const char *name = cls->identity.name, *wanted = scan->relation->event_name;
    if (wanted)
        return name && strcmp(name, wanted) == 0;
    return !scan->wants_name || (name && scan->wants_name(scan->context, name));
}

bool table_scan_begin(struct table_scan *scan, struct scans *scans, runnel_error *err)
{
    struct scan_reader *source = scan->source = take_reader(scans, err);
    if (!source)
        return false;
    runnel_reader *reader = source->reader;
    struct selection *selection = &reader->selection;
    source->is_busy = true;
    selection->range = source->range;
    if (scan->relation->index == RELATION_SPANS) {
        scan->spans = runnel_spans_open(reader, err);
        return spans_set_up(scan->spans, &scans->input->spans, err);
    }
    /* --limit counts the events of the trace, and not those of one table. */
    scan->checks_names = selection->limit != UINT64_MAX;
    if (!scan->checks_names) {
        selection->range =
            reader_has_times(reader) ? range_intersect(source->range, scan->range) : source->range;
        selection->heeds = scan->relation->event_name || scan->wants_name ? heeds : NULL;
        selection->heeds_context = scan;
    }
    return !scan->needs_threads || runnel_reader_track_threads(reader, err);
}

bool table_scan_next(struct table_scan *scan, runnel_error *err)
{
    runnel_reader *reader = scan->source->reader;
    struct sql_row *row = &scan->row;
    if (scan->spans) {
        row->span = runnel_spans_next(scan->spans, err);
        row->who = row->span ? row->span->thread : NULL;
        scan->span_count++;
        return row->span != NULL;
    }
    do {
        if (scan->next == scan->end) {
            size_t count = reader_take(reader, &scan->next, err);
            scan->end = scan->next;
            if (!count)
                return false;
            scan->end += count;
        }
        row->who = scan->needs_threads ? &reader_actors(reader, scan->next)->who : NULL;
        row->event = *scan->next++;
    } while (scan->checks_names && !heeds(scan, row->event->plan->cls));
    return true;
}

/* A file, a packet and a bit do not fit in 64 bits, so packets are scattered over them. */
int64_t table_scan_row_id(const struct table_scan *scan)
{
    const runnel_event *event = scan->row.event;
    if (!event)
        return (int64_t)scan->span_count;
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    struct wide product = wide_product(event->packet->offset + (event->packet->origin->index + 1) * odd, odd);
    return (int64_t)(((product.high ^ product.low) + event->start) & INT64_MAX);
}

void table_scan_end(struct table_scan *scan)
{
    runnel_spans_close(scan->spans);
    if (scan->source) {
        scan->source->reader->selection.heeds = NULL;
        scan->source->is_busy = false;
    }
    *scan = (struct table_scan){ 0 };
}

void scans_free(struct scans *scans)
{
    for (struct scan_reader *source = scans->readers; source; source = source->next) {
        row_reader_free(&source->rows);
        source->reader->on_notice = scans->on_notice;
        source->reader->notice_context = scans->notice_context;
        if (source->reader != scans->input->reader)
            runnel_reader_close(source->reader);
    }
    arena_free(&scans->arena);
}
