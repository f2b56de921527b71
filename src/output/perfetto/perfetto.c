/* Times are microseconds with three decimals. They count from the first event, since viewers read them as
 * doubles, which cannot hold the nanoseconds since 1970. */
#include "output/perfetto/perfetto.h"

#include "base/number.h"
#include "output/perfetto/tracks.h"
#include "table/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct counter {
    const char *name;
    const runnel_field *field;
};

/* What is kept of a begin. */
struct begin_note {
    const char *event_name;
    size_t size;
    char fields[];
};

struct timeline_exporter {
    struct buffer out, fields;
    struct field_access access;
    struct timeline_tracks tracks;
    struct arena arena;
    struct counter *counters;
    size_t counter_count;
    int64_t origin; /* TIME_NONE before the first event. */
    uint64_t async_count;
};

static char *put_microseconds(char *to, uint64_t nanoseconds)
{
    unsigned rest = (unsigned)(nanoseconds % 1000);
    to = put_u64(to, nanoseconds / 1000);
    *to++ = '.';
    for (unsigned unit = 100; unit; unit /= 10)
        *to++ = (char)('0' + rest / unit % 10);
    return to;
}

static void note_time(struct timeline_exporter *exporter, int64_t time)
{
    if (exporter->origin == TIME_NONE)
        exporter->origin = time;
}

/* `kind` holds the members that say what sort of record it is. */
static void open_record(struct timeline_exporter *exporter, const char *kind, const char *name,
                        struct timeline_track track, int64_t time)
{
    struct buffer *out = &exporter->out;
    char *to = buffer_reserve(out, strlen(kind) + 64 + 3 * NUMBER_ROOM);
    if (!to)
        return;
    bool is_early = time < exporter->origin;
    uint64_t since = (uint64_t)time - (uint64_t)exporter->origin;
    to = put_i64(stpcpy(stpcpy(stpcpy(to, ",\n{"), kind), ",\"pid\":"), track.pid);
    to = put_i64(stpcpy(to, ",\"tid\":"), track.tid);
    to = put_microseconds(stpcpy(to, is_early ? ",\"ts\":-" : ",\"ts\":"), is_early ? 0 - since : since);
    buffer_commit(out, stpcpy(to, ",\"name\":"));
    json_add_string(out, name ? name : "?");
}

static void add_duration(struct buffer *out, int64_t begin, int64_t end)
{
    char *to = buffer_reserve(out, 16 + NUMBER_ROOM);
    if (to)
        buffer_commit(out, put_microseconds(stpcpy(to, ",\"dur\":"), (uint64_t)end - (uint64_t)begin));
}

static void add_fields(struct timeline_exporter *exporter, struct buffer *out, const runnel_event *event)
{
    struct field_access *access = &exporter->access;
    if (!event->plan->cls->payload)
        buffer_add_text(out, "{}");
    else if (field_access_decode(access, event))
        json_add_value(&(struct pen){ out, &access->scratch, NULL }, &access->decoder.scopes[SCOPE_PAYLOAD]);
    else
        out->exhausted = true;
}

static struct timeline_track track_of_span(struct timeline_exporter *exporter, const struct open_span *span,
                                           runnel_error *err)
{
    return span->part->rule->owner == OWNED_BY_CPU
               ? tracks_of_cpu(&exporter->tracks, &span->actor, ROW_CPU, err)
               : tracks_of_actor(&exporter->tracks, &span->actor, err);
}

static void keep_begin(void *context, struct open_span *span, const runnel_event *event, runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    struct buffer *fields = &exporter->fields;
    note_time(exporter, event->time);
    fields->size = 0;
    add_fields(exporter, fields, event);
    struct begin_note *note = span->note = fields->exhausted ? NULL : malloc(sizeof *note + fields->size);
    if (!note) {
        fail_memory(err);
        return;
    }
    *note = (struct begin_note){ runnel_event_name(event), fields->size };
    memcpy(note->fields, fields->data, fields->size);
}

static void add_async_id(struct timeline_exporter *exporter)
{
    buffer_printf(&exporter->out, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", exporter->async_count);
}

/* A span that does not nest is written as an asynchronous one, which viewers give a row of its own. */
static void add_span(struct timeline_exporter *exporter, const struct open_span *span,
                     const struct span_end *end, runnel_error *err)
{
    const struct begin_note *note = span->note;
    const struct timeline_track track = track_of_span(exporter, span, err);
    struct buffer *out = &exporter->out;
    if (end->is_nested) {
        open_record(exporter, "\"ph\":\"X\",\"cat\":\"span\"", span->name->text, track, span->begin);
        add_duration(out, span->begin, end->event->time);
    } else {
        exporter->async_count++;
        open_record(exporter, "\"ph\":\"b\",\"cat\":\"span\"", span->name->text, track, span->begin);
        add_async_id(exporter);
    }
    buffer_add_text(out, ",\"args\":{\"begin\":");
    buffer_add(out, note->fields, note->size);
    buffer_add_text(out, ",\"end\":");
    add_fields(exporter, out, end->event);
    buffer_add_text(out, "}}");
    if (end->is_nested)
        return;
    open_record(exporter, "\"ph\":\"e\",\"cat\":\"span\"", span->name->text, track, end->event->time);
    add_async_id(exporter);
    buffer_add_char(out, '}');
}

static void write_span(void *context, const struct open_span *span, const struct span_end *end,
                       runnel_error *err)
{
    if (end->is_selected && !failed(err))
        add_span(context, span, end, err);
    free(span->note);
}

static void open_instant(struct timeline_exporter *exporter, const char *name, struct timeline_track track,
                         int64_t time)
{
    open_record(exporter, "\"ph\":\"i\",\"s\":\"t\",\"cat\":\"event\"", name, track, time);
    buffer_add_text(&exporter->out, ",\"args\":");
}

static void write_lone_begin(void *context, const struct open_span *span, runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    const struct begin_note *note = span->note;
    if (span->is_selected && !failed(err)) {
        open_instant(exporter, note->event_name, track_of_span(exporter, span, err), span->begin);
        buffer_add(&exporter->out, note->fields, note->size);
        buffer_add_char(&exporter->out, '}');
    }
    free(span->note);
}

static double microseconds(int64_t time, int64_t since)
{
    return (double)((uint64_t)time - (uint64_t)since) / 1000;
}

static void add_run(struct timeline_exporter *exporter, const struct actor *actor, int64_t end,
                    runnel_error *err)
{
    int64_t begin = MIN(MAX(actor->ran_since, exporter->origin), end);
    open_record(exporter, "\"ph\":\"X\",\"cat\":\"sched\"", actor->who.name,
                tracks_of_cpu(&exporter->tracks, actor, ROW_RUNNING, err), begin);
    /* Chromium adds doubles, and hides a slice if the sum before it comes out a hair too late. A tenth of a
     * nanosecond less prevents that, and rounds to the same time. */
    bool is_late = end > begin && microseconds(begin, exporter->origin) + microseconds(end, begin) >
                                      microseconds(end, exporter->origin);
    add_duration(&exporter->out, begin, end - is_late);
    buffer_printf(&exporter->out, "%s,\"args\":{\"tid\":%" PRId64 "}}", is_late ? "9" : "", actor->who.tid);
}

static void add_counters(struct timeline_exporter *exporter, const runnel_event *event,
                         const struct actor *actor, runnel_error *err)
{
    double number;
    char digits[FLOAT_ROOM];
    for (size_t i = 0; i < exporter->counter_count; i++) {
        const struct counter *counter = &exporter->counters[i];
        if (!runnel_event_double(event, counter->field, &number) || !isfinite(number))
            continue;
        open_record(exporter, "\"ph\":\"C\",\"cat\":\"counter\"", counter->name,
                    tracks_of_actor(&exporter->tracks, actor, err), event->time);
        buffer_add_text(&exporter->out, ",\"args\":{\"value\":");
        buffer_add(&exporter->out, digits, (size_t)(put_double_shortest(digits, number) - digits));
        buffer_add_text(&exporter->out, "}}");
    }
}

static void write_event(void *context, const runnel_event *event, const struct actor *actor, bool is_selected,
                        bool is_in_span, runnel_error *err)
{
    struct timeline_exporter *exporter = context;
    if (event->time == TIME_NONE || event->time == TIME_WIDE)
        return;
    note_time(exporter, event->time);
    if (!is_selected)
        return;
    if (actor->ran_since != TIME_NONE && actor->who.tid)
        add_run(exporter, actor, event->time, err);
    add_counters(exporter, event, actor, err);
    if (is_in_span)
        return;
    open_instant(exporter, runnel_event_name(event), tracks_of_actor(&exporter->tracks, actor, err),
                 event->time);
    add_fields(exporter, &exporter->out, event);
    buffer_add_char(&exporter->out, '}');
}

static bool find_counters(struct timeline_exporter *exporter, runnel_reader *reader,
                          const struct perfetto_request *request, runnel_error *err)
{
    exporter->counters = ARENA_NEW(&exporter->arena, struct counter, request->counter_count + 1, err);
    for (size_t i = 0; i < request->counter_count && !failed(err); i++) {
        const char *text = request->counters[i], *comma = strrchr(text, ',');
        const char *events = comma ? arena_copy(&exporter->arena, text, (size_t)(comma - text), err) : NULL;
        const char *path = comma ? comma + 1 : text;
        exporter->counters[exporter->counter_count++] = (struct counter){
            events ? arena_printf(&exporter->arena, err, "%s %s", events, path) : path,
            runnel_reader_field(reader, events, path, RUNNEL_DOUBLE, err),
        };
    }
    return !failed(err);
}

static void write_all(struct timeline_exporter *exporter, struct pairer *pairer, struct sink *sink,
                      runnel_error *err)
{
    struct buffer *out = &exporter->out;
    /* Every other record starts with a comma. */
    buffer_add_text(
        out,
        "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
        "{\"ph\":\"M\",\"name\":\"version\",\"pid\":0,\"tid\":0,\"args\":{\"runnel\":\"" RUNNEL_VERSION_TEXT
        "\"}}");
    while (pairer_step(pairer, err))
        if (!sink_offer(sink, out, err))
            return;
    if (failed(err))
        return;
    tracks_add_names(&exporter->tracks);
    buffer_printf(out, "\n],\"otherData\":{\"origin_ns\":\"%" PRId64 "\"}}\n",
                  exporter->origin == TIME_NONE ? 0 : exporter->origin);
    sink_write(sink, out, err);
}

bool perfetto_write(runnel_reader *reader, const struct perfetto_request *request, struct sink *sink,
                    runnel_error *err)
{
    struct timeline_exporter exporter = { .tracks.out = &exporter.out, .origin = TIME_NONE };
    const struct span_listener listener = { &exporter, keep_begin, write_span, write_lone_begin,
                                            write_event };
    struct pairer pairer;
    if (pairer_init(&pairer, reader, &listener, err) &&
        span_rules_set_up(&pairer.rules, &request->spans, err) &&
        find_counters(&exporter, reader, request, err) &&
        (reader_has_times(reader) ||
         fail(err, RUNNEL_USAGE, "the events of this trace have no time to show them at")))
        write_all(&exporter, &pairer, sink, err);
    pairer_free(&pairer);
    tracks_free(&exporter.tracks);
    field_access_free(&exporter.access);
    buffer_free(&exporter.out);
    buffer_free(&exporter.fields);
    arena_free(&exporter.arena);
    return !failed(err);
}
