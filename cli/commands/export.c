#include "../command.h"

#include "../span_options.h"
#include "output/perfetto/perfetto.h"
#include "output/sql/sql.h"

enum export_format { EXPORT_BY_NAME, EXPORT_PERFETTO, EXPORT_SQLITE };

struct export_settings {
    enum export_format format;
    struct word_list rules, counters;
};

static bool take_format(void *target, const char *text, runnel_error *err)
{
    size_t index;
    if (!choose_word(text, (const char *const[]){ "perfetto", "sqlite", NULL }, &index, err))
        return false;
    *(enum export_format *)target = index ? EXPORT_SQLITE : EXPORT_PERFETTO;
    return true;
}

#define AT(member) OPTION_TARGET(struct export_settings, member)

static const struct cli_option options[] = {
    { 0, "format", "perfetto|sqlite",
      "by default sqlite for a FILE that ends in .db, .sqlite or .sqlite3, else perfetto", take_format,
      AT(format) },
    SPAN_OPTION(AT(rules)),
    { 0, "counter", "[EVENT,]FIELD", "for Perfetto: also plot this number over time; may be repeated",
      take_texts, AT(counters) },
};

static bool names_database(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcmp(dot, ".db") == 0 || strcmp(dot, ".sqlite") == 0 || strcmp(dot, ".sqlite3") == 0);
}

static void write_database(const struct output *output, const struct sql_input *input, runnel_error *err)
{
    if (output->is_file && output->result.placing != RESULT_IN_PLACE)
        sql_export(input, output->result.work_path, err);
    else
        error_set(err, RUNNEL_USAGE, "a database needs a regular file, and cannot go to a pipe or a device");
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct export_settings *settings = own;
    const char *path = call->output.path;
    struct sql_input input = { 0 };
    struct output output;
    bool is_database = settings->format ? settings->format == EXPORT_SQLITE : path && names_database(path);
    if (!path)
        error_set(err, RUNNEL_USAGE, "name the result with -w FILE");
    if (is_database && settings->counters.count)
        error_set(err, RUNNEL_USAGE, "--counter is for --format perfetto; a database has every field");
    struct perfetto_request request = { .counters = settings->counters.words,
                                        .counter_count = settings->counters.count };
    call->input.needs_finished = is_database;
    call->input.streams_result = true;
    call->input.span_rules = &settings->rules;
    input.trace = call_open_query(call, &input.query, err);
    if (output_begin(&output, call, err) && is_database)
        write_database(&output, &input, err);
    else if (!failed(err))
        perfetto_write(input.trace, &input.query, &request, &output.sink, err);
    output_end(&output, err);
}

const struct command export_command = {
    .name = "export",
    .operands = "TRACE... -w FILE",
    .summary = "write a timeline for Perfetto, or an SQLite database",
    .details = "\"perfetto\" is trace-event JSON, for Perfetto's and Chromium's viewers: spans are slices,\n"
               "and other events are instants. \"sqlite\" has the tables of \"runnel sql\".",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct export_settings),
    .reads_events = true,
    .writes_result = true,
    .takes_debug_info = true,
    .run = run,
};
