#include "../command.h"

#include "output/reports/inspector.h"

static void run(struct call *call, void *settings, runnel_error *err)
{
    struct output output;
    runnel_error fault = { 0 };
    (void)settings;
    call->input.streams_result = true;
    call->input.needs_finished = true;
    struct cursor *cursor = call_open_cursor(call, err);
    if (output_begin(&output, call, err) && !inspector_run(cursor, &output.sink, &fault) &&
        fault.code != RUNNEL_INVALID)
        fail_with(err, &fault);
    /* Even after a failure, what was decoded up to it is written. */
    output_end(&output, err);
    fail_with(err, &fault);
}

const struct command inspect_command = {
    .name = "inspect",
    .operands = "TRACE...",
    .summary = "show each field's place, width and bytes, up to the first fault",
    .details =
        "Shows each field with its offset, width, raw bytes and value, headers and padding included, file\n"
        "by file. It stops at the first fault, and shows the bytes there.\n"
        "\"byte\" counts from the file's start, and \"bit\" from the packet's, as alignment does.",
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
