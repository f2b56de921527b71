#include "../metadata_text.h"
#include "../print_settings.h"

#include "output/text/printer.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

static bool take_format(void *target, const char *text, runnel_error *err)
{
    return choose_word(text, (const char *const[]){ "text", "jsonl", "csv", NULL }, target, err);
}

static bool take_kind(void *target, const char *text, runnel_error *err)
{
    static const char *const names[] = { "text", "jsonl", "csv", "dummy", "ctf", "ctf-metadata", NULL };
    return choose_word(text, names, target, err);
}

static bool take_colouring(void *target, const char *text, runnel_error *err)
{
    return choose_word(text, COLOURING_WORDS, target, err);
}

static bool add_item(struct items *items, const char *text, const char *const *names, const unsigned *flags,
                     runnel_error *err)
{
    size_t index;
    if (!choose_word(text, names, &index, err))
        return false;
    items->flags |= flags[index];
    return true;
}

static bool add_name(void *target, const char *text, runnel_error *err)
{
    static const char *const names[] = { "payload", "args",   "arg", "context", "ctx",
                                         "scope",   "header", "all", "none",    NULL };
    static const unsigned flags[] = {
        NAMES_PAYLOAD, NAMES_PAYLOAD, NAMES_PAYLOAD,
        NAMES_CONTEXT, NAMES_CONTEXT, NAMES_SCOPE,
        NAMES_HEADER,  ~0U,           0,
    };
    return add_item(target, text, names, flags, err);
}

static bool add_field(void *target, const char *text, runnel_error *err)
{
    static const char *const names[] = {
        "trace",        "trace:hostname",
        "trace:domain", "trace:procname",
        "trace:vpid",   "loglevel",
        "emf",          "callsite",
        "all",          NULL,
    };
    static const unsigned flags[] = {
        SHOW_TRACE, SHOW_HOSTNAME, SHOW_DOMAIN, SHOW_PROCNAME, SHOW_VPID, SHOW_LOG_LEVEL, SHOW_EMF, 0, ~0U,
    };
    return add_item(target, text, names, flags, err);
}

/* As in babeltrace2, a later list replaces an earlier one. */
static bool take_names(void *target, const char *text, runnel_error *err)
{
    *(struct items *)target = (struct items){ .is_given = true };
    return take_each(target, text, add_name, err);
}

static bool take_fields(void *target, const char *text, runnel_error *err)
{
    *(struct items *)target = (struct items){ .is_given = true };
    return take_each(target, text, add_field, err);
}

#define AT(member) OPTION_TARGET(struct print_settings, member)

static const struct cli_option options[] = {
    { 0, "format", "text|jsonl|csv", "text, the default, is as babeltrace2 prints it", take_format,
      AT(kind) },
    { 'o', "output-format", "FORMAT", "those, or dummy (nothing), ctf (a trace, with -w) or ctf-metadata",
      take_kind, AT(kind) },
    DECRYPT_OPTION(AT(format.decrypts)),
    { 0, "clock-cycles", NULL, "show times as the clock's cycles", take_flag, AT(as_cycles) },
    { 0, "clock-date", NULL, "show dates too", take_flag, AT(with_date) },
    { 0, "clock-seconds", NULL, "show times as seconds from the clock's origin", take_flag, AT(as_seconds) },
    { 0, "no-delta", NULL, "leave out the time since the previous event", take_flag, AT(hides_delta) },
    { 0, "color", "auto|never|always", "auto colours a terminal, unless NO_COLOR is set", take_colouring,
      AT(colouring) },
    { 'f', "fields", "LIST",
      "what to show before the name: trace, trace:hostname, trace:domain, trace:procname, trace:vpid, "
      "loglevel, emf or all",
      take_fields, AT(fields) },
    { 'n', "names", "LIST", "which names to show: payload, context, scope, header, all or none", take_names,
      AT(names) },
};

static bool variable_is(const char *name, const char *value)
{
    const char *text = getenv(name);
    return text && strcasecmp(text, value) == 0;
}

static bool wants_colour(const struct print_settings *settings, const struct sink *sink)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    if (settings->colouring != COLOUR_AUTO)
        return settings->colouring == COLOUR_ALWAYS;
    if ((refusal && *refusal) || variable_is("BABELTRACE_TERM_COLOR", "never"))
        return false;
    return variable_is("BABELTRACE_TERM_COLOR", "always") ||
           (terminal && strcmp(terminal, "dumb") != 0 && isatty(sink->descriptor));
}

static struct style make_style(const struct call *call, const struct print_settings *settings,
                               const struct sink *sink)
{
    static const char bold_variable[] = "BABELTRACE_TERM_COLOR_BRIGHT_MEANS_BOLD";
    struct style style = style_default();
    style.format = (enum output_format)settings->kind;
    style.time = (struct time_style){ settings->as_seconds, settings->with_date,
                                      settings->in_utc || call->input.in_utc };
    style.shows_cycles = settings->as_cycles;
    style.hides_delta = settings->hides_delta;
    style.names = settings->names.is_given ? settings->names.flags : style.names;
    style.shows = settings->fields.is_given ? settings->fields.flags : style.shows;
    style.keeps_lines_whole = isatty(sink->descriptor);
    if (wants_colour(settings, sink))
        style_set_colours(&style, getenv(bold_variable) ? variable_is(bold_variable, "0")
                                                        : variable_is("TERM", "xterm-kitty"));
    return style;
}

static void warn_of_no_addresses(const struct symbols *symbols, struct trace *trace)
{
    const struct catalog *catalog = trace_catalog(trace);
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++)
            if (symbols_cover_class(symbols, catalog->models[i]->events[j]))
                return;
    trace_doubt(trace, "no event has an address to name; record with `lttng add-context -u -t ip -t vpid`");
}

static void print_events(struct call *call, const struct print_settings *settings, runnel_error *err)
{
    struct output output;
    call->input.streams_result = true;
    runnel_reader *reader = call_open_reader(call, err);
    struct symbols *symbols = call_load_symbols(call, err);
    struct cursor *cursor = reader_cursor(reader, err);
    if (output_begin(&output, call, err)) {
        struct style style = make_style(call, settings, &output.sink);
        style.symbols = symbols;
        if (style.format == FORMAT_CSV)
            output.sink.content = TERMINAL_CSV;
        else if (*style.colours.reset)
            output.sink.content = TERMINAL_COLOURED;
        printer_run(cursor, &style, &output.sink, err);
        if (symbols && !failed(err))
            warn_of_no_addresses(symbols, reader_trace(reader));
    }
    output_end(&output, err);
}

static void print_counts(struct call *call, const struct print_settings *settings, runnel_error *err)
{
    struct output output;
    struct query query;
    call->input.needs_finished = true;
    struct trace *trace = call_open_query(call, &query, err);
    if (output_begin(&output, call, err)) {
        const struct style style = make_style(call, settings, &output.sink);
        if (*style.colours.reset)
            output.sink.content = TERMINAL_COLOURED;
        counter_run(trace, &query, &settings->counter, &style.colours, &output.sink, err);
    }
    output_end(&output, err);
}

static void print_metadata(struct call *call, runnel_error *err)
{
    struct buffer text = { 0 };
    call_read_metadata(call, NULL, &text, err);
    buffer_add_char(&text, '\n');
    output_write_metadata(call, &text, err);
    buffer_free(&text);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    struct print_settings *settings = own;
    settings->layout.is_used = call->is_babeltrace;
    if (!components_apply(call, settings, err))
        return;
    call->output.overwrites = settings->kind != RESULT_CTF;
    if (call_list_sessions(call, err))
        return;
    if (settings->kind == RESULT_DUMMY)
        runnel_reader_count(call_open_reader(call, err), err);
    else if (settings->kind == RESULT_METADATA)
        print_metadata(call, err);
    else if (settings->kind == RESULT_COUNTER)
        print_counts(call, settings, err);
    else if (settings->kind == RESULT_CTF)
        call_convert(call, &settings->format, &settings->layout, err);
    else
        print_events(call, settings, err);
}

const struct command print_command = {
    .name = "print",
    .operands = "TRACE...",
    .summary = "show the events in order of time",
    .details =
        "Shows the events in order of time. The word \"print\" may be left out.\n"
        "TRACE is a folder, which is searched for traces, or a file named \"metadata\";\n"
        "net://RELAY/host/TARGET/SESSION for lttng-live, or net://RELAY for its list; or udp://ADDRESS:PORT.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct print_settings),
    .reads_events = true,
    .takes_debug_info = true,
    .takes_components = true,
    .writes_result = true,
    .run = run,
};
