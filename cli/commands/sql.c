#include "../command.h"

#include "../span_options.h"
#include "output/sql/sql.h"

struct sql_settings {
    const char *query;
    size_t format;
    struct word_list rules;
};

static bool take_format(void *target, const char *text, runnel_error *err)
{
    return choose_word(text, (const char *const[]){ "table", "csv", "jsonl", NULL }, target, err);
}

#define AT(member) OPTION_TARGET(struct sql_settings, member)

static const struct cli_option options[] = {
    { 'q', "query", "SQL", "statements in SQLite's dialect; with none, the tables are listed", take_text,
      AT(query) },
    { 0, "format", "table|csv|jsonl", "by default a table", take_format, AT(format) },
    SPAN_OPTION(AT(rules)),
};

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct sql_settings *settings = own;
    struct buffer text = { 0 };
    struct output output;
    struct sql_input input = { 0 };
    call->input.needs_finished = true;
    call->input.streams_result = true;
    call->input.span_rules = &settings->rules;
    input.trace = call_open_query(call, &input.query, err);
    bool is_open = output_begin(&output, call, err);
    if (settings->query && settings->format == SQL_AS_CSV)
        output.sink.content = TERMINAL_CSV;
    if (is_open && settings->query)
        sql_run(&input, settings->query, (enum sql_format)settings->format, &output.sink, err);
    else if (sql_list_tables(&text, &input, err))
        sink_write(&output.sink, &text, err);
    output_end(&output, err);
    buffer_free(&text);
}

const struct command sql_command = {
    .name = "sql",
    .operands = "TRACE... -q QUERY",
    .summary = "run SQL over the events and the answers",
    .details = "Without -q it lists the tables: \"events\", those of answers such as \"spans\", and one\n"
               "for each event name. They are read from the trace in place.\n"
               "percentile(X, P) and median(X) are exact.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct sql_settings),
    .reads_events = true,
    .writes_result = true,
    .takes_debug_info = true,
    .run = run,
};
