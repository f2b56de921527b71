#include "../command.h"

#include <inttypes.h>

static void run(struct call *call, void *settings, runnel_error *err)
{
    struct buffer line = { 0 };
    (void)settings;
    call->input.headers = HEADERS_WHILE_COUNTING;
    buffer_printf(&line, "%" PRIu64 "\n", runnel_reader_count(call_open_reader(call, err), err));
    output_write_whole(call, &line, err);
    buffer_free(&line);
}

const struct command count_command = {
    .name = "count",
    .operands = "TRACE...",
    .summary = "count the events",
    .details = "Counts the selected events.",
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
