#include "../trace_output.h"

static const struct cli_option options[] = {
    TRACE_FORMAT_OPTIONS("by default the input's version; CTF 2 for a draft, or to compress or encrypt"),
    DECRYPT_OPTION(OPTION_TARGET(struct trace_format, decrypts)),
};

static void run(struct call *call, void *settings, runnel_error *err)
{
    call_convert(call, settings, &(struct babeltrace_layout){ 0 }, err);
}

const struct command convert_command = {
    .name = "convert",
    .operands = "TRACE... -w DIR",
    .summary = "write the selected events as a new, valid trace",
    .details =
        "Writes the selected events as a new, valid trace: to trim or filter one, to change its version,\n"
        "to compress or encrypt it, or to repair it. Of a damaged trace it writes all that can be read,\n"
        "and the exit status is 1.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct trace_format),
    .reads_events = true,
    .writes_result = true,
    .run = run,
};
