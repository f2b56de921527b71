#include "../command.h"

#include "output/reports/ros2.h"

struct ros2_settings {
    const char *path;
    bool as_json;
};

#define AT(member) OPTION_TARGET(struct ros2_settings, member)

static const struct cli_option options[] = {
    { 0, "path", "TOPIC,TOPIC...",
      "also follow each message of the first topic through the callbacks that publish the next", take_text,
      AT(path) },
    { 0, "json", NULL, "write one JSON object, with times in nanoseconds", take_flag, AT(as_json) },
};

static bool split_path(const char *text, struct arena *arena, struct word_list *topics, runnel_error *err)
{
    for (char *rest = text ? arena_strdup(arena, text, err) : NULL; rest && !failed(err);) {
        const char *topic = strsep(&rest, ",");
        if (!*topic)
            return fail(err, RUNNEL_USAGE, "--path: expected topics with commas between them");
        word_list_add(topics, topic, err);
    }
    return !failed(err);
}

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct ros2_settings *settings = own;
    const struct timing_style style = {
        .is_json = settings->as_json,
        .in_utc = call->input.in_utc,
        .line_width = output_line_width(call),
    };
    struct arena arena = { 0 };
    struct word_list topics = { 0 };
    struct buffer text = { 0 };
    struct query query;
    split_path(settings->path, &arena, &topics, err);
    struct ros2_overview overview = { .path = topics.words, .path_length = topics.count };
    struct trace *trace = call_open_query(call, &query, err);
    struct pass *pass = pass_open(trace, &query, NULL, err);
    if (ros2_overview_measure(&overview, pass, err))
        ros2_add_report(&text, &overview, &style);
    output_write_whole(call, &text, err);
    buffer_free(&text);
    ros2_overview_free(&overview);
    pass_close(pass);
    word_list_free(&topics);
    arena_free(&arena);
}

const struct command ros2_command = {
    .name = "ros2",
    .operands = "TRACE...",
    .summary = "show a ROS 2 system's callbacks, timers and message latencies",
    .details = "Shows how long callbacks ran, by node and owner; how far timers strayed from their\n"
               "periods; and the time from each publication to the callback that took the message.\n"
               "Record with \"ros2 trace -s SESSION\" before the nodes start.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct ros2_settings),
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
