#include "output/perfetto/perfetto.h"

#include "analysis/pairer.h"
#include "base/number.h"
#include "output/perfetto/begin_fields.h"
#include "output/perfetto/schedule.h"
#include "system/counters.h"
#include "trace/field_check.h"

#include <inttypes.h>
#include <math.h>

struct timeline_exporter {
    struct pass *pass;
    struct sink *sink;
    struct pairer pairer;
    struct begin_fields begins;
    struct timeline timeline;
    struct field_access access;
    struct scope_writer payloads;
    struct arena arena;
    struct counter_reader counters;
    int64_t time; /* Of the event whose counters are being written, as is its thread. */
    const struct event_thread *own;
    struct buffer name;
    uint64_t async_count;
};

static struct timeline_track track_of_span(struct timeline_exporter *exporter, const struct open_span *span,
                                           runnel_error *err)
{
    return span->action->family.owner == OWNED_BY_CPU
               ? tracks_of_cpu(&exporter->timeline.tracks, span->cpu, TRACK_CPU, err)
               : tracks_of_thread(&exporter->timeline.tracks, span->thread, &span->who, span->cpu, err);
}

static void add_payload(struct timeline_exporter *exporter, const runnel_event *event)
{
    scope_add_json(&exporter->payloads, &exporter->timeline.out, &exporter->access, event, SCOPE_PAYLOAD);
}

static void add_async_id(struct timeline_exporter *exporter)
{
    struct buffer *out = &exporter->timeline.out;
    buffer_add_text(out, ",\"id2\":{\"local\":\"0x");
    for (int shift = (63 - __builtin_clzll(exporter->async_count)) & ~3; shift >= 0; shift -= 4)
        buffer_add_char(out, "0123456789abcdef"[exporter->async_count >> shift & 15]);
    buffer_add_text(out, "\"}");
}

static void add_span_arguments(struct timeline_exporter *exporter, const struct open_span *span,
                               const struct span_end *end, runnel_error *err)
{
    struct buffer *out = &exporter->timeline.out;
    buffer_add_text(out, ",\"args\":{\"begin\":");
    begin_fields_add(&exporter->begins, span->fields, out, err);
    if (end->event) {
        buffer_add_text(out, ",\"end\":");
        add_payload(exporter, end->event);
    }
    if (span->is_early || !end->event)
        buffer_printf(out, ",\"open\":true,\"so_far_ns\":%" PRIu64,
                      (uint64_t)end->time - (uint64_t)span->begin);
    buffer_add_text(out, "}}");
}

/* A span that does not nest is written as an asynchronous one, which viewers give a row of its own. One that
 * began before the range is drawn from the timeline's start. */
static void write_span(void *context, const struct open_span *span, const struct span_end *end,
                       runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    const struct timeline_track track = track_of_span(exporter, span, err);
    struct buffer *out = &exporter->timeline.out;
    timeline_note_time(&exporter->timeline,
                       end->event ? end->time
                                  : MAX(span->begin, pass_range(exporter->pass, span->cpu->host).begin));
    int64_t begin =
        span->is_early ? MIN(MAX(span->begin, exporter->timeline.origin), end->time) : span->begin;
    if (end->is_nested) {
        timeline_open_record(&exporter->timeline, RECORD_SPAN, span->name->text, track, begin);
        timeline_add_duration(out, begin, end->time);
        add_span_arguments(exporter, span, end, err);
        return;
    }
    exporter->async_count++;
    timeline_open_record(&exporter->timeline, RECORD_ASYNC_BEGIN, span->name->text, track, begin);
    add_async_id(exporter);
    add_span_arguments(exporter, span, end, err);
    timeline_open_record(&exporter->timeline, RECORD_ASYNC_END, span->name->text, track, end->time);
    add_async_id(exporter);
    buffer_add_char(out, '}');
}

static void open_instant(struct timeline_exporter *exporter, const char *name, struct timeline_track track,
                         int64_t time)
{
    timeline_open_record(&exporter->timeline, RECORD_INSTANT, name, track, time);
    buffer_add_text(&exporter->timeline.out, ",\"args\":");
}

/* All spans that are open may be written in one step of the pass, so their records do not wait for its end.
 */
static void offer_output(struct timeline_exporter *exporter, runnel_error *err)
{
    if (!failed(err))
        sink_offer(exporter->sink, &exporter->timeline.out, err);
}

static void write_lone_begin(void *context, const struct open_span *span, runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    if (span->is_early)
        return;
    open_instant(exporter, span->action->event_name, track_of_span(exporter, span, err), span->begin);
    begin_fields_add(&exporter->begins, span->fields, &exporter->timeline.out, err);
    buffer_add_char(&exporter->timeline.out, '}');
    offer_output(exporter, err);
}

static void write_open_span(void *context, const struct open_span *span, const struct span_end *end,
                            runnel_error *err)
{
    if (end->time == TIME_NONE)
        write_lone_begin(context, span, err);
    else
        write_span(context, span, end, err);
    offer_output(context, err);
}

static char *note_begin(void *context, const runnel_event *event, runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    return begin_fields_keep(&exporter->begins, &exporter->access, event, exporter->pairer.open_count, err);
}

/* Viewers keep counters by process. The tasks of an RTOS are each shown as one, but share their counters. */
static struct timeline_track track_of_counter(struct timeline_exporter *exporter,
                                              const struct event_thread *own, runnel_error *err)
{
    const struct host *host = own->cpu->host;
    bool is_shared = own->who.pid < 0 && host->has_switches && !host->is_linux && !host->index;
    return tracks_of_thread(&exporter->timeline.tracks, is_shared ? NULL : own->thread, &own->who, own->cpu,
                            err);
}

static void write_counter(void *context, const struct counter_sample *sample, runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    char digits[FLOAT_ROOM];
    exporter->name.size = 0;
    buffer_add_text(&exporter->name, sample->name);
    if (sample->key)
        buffer_printf(&exporter->name, ":%s", sample->key);
    if (!buffer_check(&exporter->name, err))
        return;
    timeline_open_record(&exporter->timeline, RECORD_COUNTER, buffer_text(&exporter->name),
                         track_of_counter(exporter, exporter->own, err), exporter->time);
    buffer_add_text(&exporter->timeline.out, ",\"args\":{\"value\":");
    buffer_add(&exporter->timeline.out, digits,
               (size_t)(put_double_shortest(digits, sample->value) - digits));
    buffer_add_text(&exporter->timeline.out, "}}");
}

static void write_event(void *context, const runnel_event *event, const struct event_thread *own,
                        bool is_in_span, runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    if (!event_has_time(event) || (!event->cycles && event_is_made_up(event)))
        return;
    timeline_note_time(&exporter->timeline, event->time);
    if (!own->is_selected)
        return;
    exporter->time = event->time;
    exporter->own = own;
    if (counters_read(&exporter->counters, event, write_counter, exporter, err) || is_in_span)
        return;
    open_instant(exporter, runnel_event_name(event),
                 tracks_of_thread(&exporter->timeline.tracks, own->thread, &own->who, own->cpu, err),
                 event->time);
    add_payload(exporter, event);
    buffer_add_char(&exporter->timeline.out, '}');
}

static bool find_counters(struct timeline_exporter *exporter, struct trace *trace,
                          const struct perfetto_request *request, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(trace);
    const struct counter_rule *of_file = pass_query(exporter->pass)->rules.counter_rules;
    struct counter_rule *rules = NULL;
    size_t count = 0;
    for (size_t i = 0; i < request->counter_count && !failed(err); i++) {
        const char *text = request->counters[i], *comma = strrchr(text, ',');
        const char *events = comma ? arena_copy(&exporter->arena, text, (size_t)(comma - text), err) : "*";
        const char *path = comma ? comma + 1 : text;
        if (!events ||
            !(pattern_check(catalog, events, err) && field_check(catalog, events, path, RUNNEL_DOUBLE, err)))
            trace_excuse(trace, err);
        const struct counter_rule rule = {
            events, path, .name = comma ? arena_printf(&exporter->arena, err, "%s %s", events, path) : path
        };
        ARENA_PUSH(&exporter->arena, rules, count, rule, err);
    }
    while (of_file && of_file->event && ARENA_PUSH(&exporter->arena, rules, count, *of_file, err))
        of_file++;
    ARENA_APPEND(&exporter->arena, struct counter_rule, rules, count, err);
    exporter->counters.rules = rules;
    return !failed(err);
}

static void write_all(struct timeline_exporter *exporter, runnel_error *err)
{
    struct sink *sink = exporter->sink;
    struct buffer *out = &exporter->timeline.out;
    /* Every other record starts with a comma. */
    buffer_add_text(
        out,
        "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
        "{\"ph\":\"M\",\"name\":\"version\",\"pid\":0,\"tid\":0,\"args\":{\"runnel\":\"" RUNNEL_VERSION_TEXT
        "\"}}");
    while (pass_step(exporter->pass, err))
        if (!sink_offer(sink, out, err))
            return;
    if (failed(err))
        return;
    tracks_add_names(&exporter->timeline.tracks);
    buffer_printf(out, "\n],\"otherData\":{\"origin_ns\":\"%" PRId64 "\"}}\n",
                  exporter->timeline.origin == TIME_NONE ? 0 : exporter->timeline.origin);
    sink_write(sink, out, err);
}

bool perfetto_write(struct trace *trace, const struct query *query, const struct perfetto_request *request,
                    struct sink *sink, runnel_error *err)
{
    struct timeline_exporter exporter = { .sink = sink,
                                          .begins.stays_in_memory = trace_key(trace) != NULL,
                                          .timeline = { .tracks.out = &exporter.timeline.out,
                                                        .origin = TIME_NONE } };
    const struct span_listener listener = { &exporter,
                                            write_span,
                                            write_open_span,
                                            write_lone_begin,
                                            write_event,
                                            .note_begin = note_begin,
                                            .wants_fields = true,
                                            .needs_times = true };
    struct schedule_writer schedule = { 0 };
    if (!failed(err) && !trace_has_times(trace))
        error_set(err, RUNNEL_USAGE, "the events of this trace have no time to show them at");
    exporter.pass = pass_open(trace, query, NULL, err);
    if (exporter.pass && find_counters(&exporter, trace, request, err) &&
        pairer_begin(&exporter.pairer, exporter.pass, &listener, err) &&
        schedule_writer_begin(&schedule, &exporter.timeline, exporter.pass, err))
        write_all(&exporter, err);
    schedule_writer_free(&schedule);
    pairer_free(&exporter.pairer);
    begin_fields_free(&exporter.begins);
    pass_close(exporter.pass);
    counter_reader_free(&exporter.counters);
    buffer_free(&exporter.name);
    tracks_free(&exporter.timeline.tracks);
    scope_writer_free(&exporter.payloads);
    field_access_free(&exporter.access);
    buffer_free(&exporter.timeline.out);
    arena_free(&exporter.arena);
    return !failed(err);
}
