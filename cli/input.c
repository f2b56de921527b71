#include "command.h"

#include "progress.h"
#include "span_options.h"
#include "trace/learn_symbols.h"
#include "trace/resume.h"
#include "view/index/index.h"

static bool take_range(void *target, const char *text, runnel_error *err)
{
    struct input_options *options = target;
    size_t size = strlen(text);
    if (size >= 2 && text[0] == '[' && text[size - 1] == ']')
        text++, size -= 2;
    const char *comma = memchr(text, ',', size);
    if (!comma)
        return fail(err, RUNNEL_USAGE, "expected two times with a comma between them");
    size_t first = (size_t)(comma - text);
    return time_bound_parse(text, first, &options->begin, err) &&
           time_bound_parse(comma + 1, size - first - 1, &options->end, err);
}

#define AT(member) OPTION_TARGET(struct input_options, member)

static const struct cli_option options_table[] = {
    { 'b', "begin", "TIME",
      "only events at or after TIME: \"2024-05-31 14:30:05.25\", ISO 8601, 14:30:05, seconds from the "
      "clock's origin, or +1.5s from the first event",
      take_bound, AT(begin) },
    { 'e', "end", "TIME", "only events at or before TIME", take_bound, AT(end) },
    { 't', "timerange", "BEGIN,END", "both of those", take_range, WHOLE_SETTINGS },
    { 0, "event", "GLOB", "only events whose name matches; may be repeated", take_texts, AT(events) },
    { 0, "exclude", "GLOB", "leave out events whose name matches; may be repeated", take_texts,
      AT(excluded) },
    { 0, "where", "EXPR",
      "only events for which this is true, in LTTng's filter syntax: size > 1024 && $ctx.procname == "
      "\"nginx*\"; may be repeated",
      take_texts, AT(filters.expressions) },
    { 0, "tid", "N[,N...]",
      "only events of these threads, by a context or by the scheduler's events; N may be 0x...", take_ids,
      AT(filters.tids) },
    { 0, "pid", "N[,N...]", "only events of these processes", take_ids, AT(filters.pids) },
    { 0, "limit", "N", "stop after N events", take_optional_count, AT(limit) },
    { 0, "stream-intersection", NULL, "of each trace, only the time that all its streams cover", take_flag,
      AT(intersects) },
    { 0, "clock-gmt", NULL, "read and show times in UTC, not in the local zone", take_flag, AT(in_utc) },
    { 0, "clock-offset", "[TRACE=]DURATION",
      "add this, such as -2.5ms, to every time, or to those of one TRACE: a host's name, or a path; may be "
      "repeated",
      take_offset_seconds, AT(clock) },
    { 0, "clock-offset-ns", "[TRACE=]NS", "the same in nanoseconds", take_offset_nanoseconds, AT(clock) },
    { 0, "clock-force-correlate", NULL, "merge traces whose clocks are unrelated, as is always done",
      take_nothing, WHOLE_SETTINGS },
    { 0, "metadata", "FILE",
      "the metadata or barectf configuration of TRACE, which is then a data stream, a folder of them, a pipe "
      "or -",
      take_text, AT(metadata_path) },
    { 0, "rules", "FILE",
      "what the tracer calls its threads, spans and counters, in YAML; by default, the trace's .runnel.yaml",
      take_text, AT(rules_path) },
    { 0, "key-file", "FILE", "the key of encrypted packets", take_text, AT(key_path) },
    { 0, "allow-clear", NULL, "with a key, also read what is not encrypted, which anyone could have written",
      take_flag, AT(allows_clear) },
    { 0, "strict", NULL, "stop at the first damage", take_flag, AT(is_strict) },
    { 0, "resync", NULL, "in a stream with no packets, search past damage for where events start again",
      take_flag, AT(resyncs) },
    { 'j', "jobs", "N", "threads; by default, the processors that the process may use", take_jobs, AT(jobs) },
    { 'v', "verbose", NULL, "show every message, repeats and remarks too", take_flag, AT(is_verbose) },
};

struct option_group input_option_group(struct input_options *options)
{
    return (struct option_group){ "Reading", options_table, COUNT_OF(options_table), options };
}

void input_options_free(struct input_options *options)
{
    clock_options_free(&options->clock);
    stored_source_free(&options->live.stored);
}

static bool select_events(runnel_reader *reader, const struct input_options *options, runnel_error *err)
{
    if (trace_hub(reader_trace(reader)) && !failed(err))
        trace_check_names(reader_trace(reader), err);
    for (size_t i = 0; options->span_rules && i < options->span_rules->count; i++)
        span_rule_apply(options->span_rules->words[i], reader, err);
    for (size_t i = 0; i < options->events.count; i++)
        runnel_reader_select_events(reader, options->events.words[i], err);
    for (size_t i = 0; i < options->excluded.count; i++)
        runnel_reader_exclude_events(reader, options->excluded.words[i], err);
    filter_options_apply(&options->filters, reader, err);
    struct query *query = reader_edit_query(reader, err);
    if (query && options->limit.is_given)
        query->limit = options->limit.value;
    return query && time_bounds_resolve(reader_trace(reader), &options->begin, &options->end, options->in_utc,
                                        &query->range, err);
}

static bool make_opts(struct call *call, runnel_reader_opts *opts, runnel_error *err)
{
    const struct input_options *options = &call->input;
    *opts = (runnel_reader_opts){
        .size = sizeof *opts,
        .metadata_path = options->metadata_path,
        .key_path = options->key_path,
        .rules_path = options->rules_path,
        .on_notice = options->notices.handler ? options->notices.handler : report_notice,
        .notice_context = options->notices.handler ? options->notices.context : &call->report,
        .flags = (options->is_strict ? RUNNEL_STRICT : 0U) | (options->validates ? RUNNEL_VALIDATE : 0U) |
                 (options->resyncs ? RUNNEL_RESYNC : 0U) | (options->allows_clear ? RUNNEL_ALLOW_CLEAR : 0U) |
                 (options->intersects ? RUNNEL_STREAM_INTERSECTION : 0U),
        .threads = (uint32_t)MIN(options->jobs, UINT32_MAX),
    };
    return clock_options_apply(&options->clock, opts, err);
}

runnel_reader *call_open_reader(struct call *call, runnel_error *err)
{
    const struct input_options *options = &call->input;
    runnel_reader_opts opts;
    if (!call->operands.count)
        error_set(err, RUNNEL_USAGE, "name a trace: runnel %s [OPTION...] %s", call->command->name,
                  call->command->operands);
    if (failed(err) || !make_opts(call, &opts, err))
        return NULL;
    call->report.is_verbose = options->is_verbose;
    call->report.in_utc = options->in_utc;
    if (options->headers == HEADERS_WHILE_COUNTING &&
        (options->begin.kind != BOUND_NONE || options->end.kind != BOUND_NONE))
        call->input.headers = HEADERS_AT_OPENING;
    call->reader = call_open_source(call, &opts, err);
    if (!call->reader || !select_events(call->reader, options, err))
        return NULL;
    if (trace_hub(reader_trace(call->reader)) && options->needs_finished)
        return call_store_source(call, err) ? call_open_reader(call, err) : NULL;
    trace_set_checkpoint_finder(reader_trace(call->reader), index_find_cached_checkpoint,
                                reader_trace(call->reader));
    progress_start(reader_trace(call->reader), options->streams_result && output_is_stdout(call));
    return call->reader;
}

runnel_reader *call_open_copy(struct call *call, runnel_error *err)
{
    struct stored_source *stored = &call->input.live.stored;
    runnel_reader_opts opts;
    if (!make_opts(call, &opts, err) || !stored_source_update(stored, call->reader, err))
        return NULL;
    runnel_reader *copy = stored_source_open(stored, &opts, err);
    if (copy && select_events(copy, &call->input, err))
        return copy;
    runnel_reader_close(copy);
    return NULL;
}

struct cursor *call_open_cursor(struct call *call, runnel_error *err)
{
    return reader_cursor(call_open_reader(call, err), err);
}

struct trace *call_open_query(struct call *call, struct query *query, runnel_error *err)
{
    runnel_reader *reader = call_open_reader(call, err);
    *query = reader ? reader_query(reader) : QUERY_ALL;
    query->symbols = call_load_symbols(call, err);
    if (reader && call->command->takes_debug_info && !query->symbols)
        query->symbols = call->symbols = symbols_by_default(reader_trace(reader), err);
    return failed(err) ? NULL : reader_trace(reader);
}
