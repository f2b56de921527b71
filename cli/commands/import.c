#include "../trace_output.h"

#include "../progress.h"
#include "convert/import.h"

#include <sys/stat.h>

struct import_settings {
    struct trace_format format;
    const char *metadata_path, *key_path;
    uint64_t jobs;
};

static const struct cli_option options[] = {
    { 0, "metadata", "FILE", "the classes, in any dialect; without it they are inferred from the values",
      take_text, OPTION_TARGET(struct import_settings, metadata_path) },
    TRACE_FORMAT_OPTIONS("by default, CTF 2"),
    { 0, "key-file", "FILE", "the key to encrypt with", take_text,
      OPTION_TARGET(struct import_settings, key_path) },
    { 'j', "jobs", "N", "threads that compress; by default, the processors that the process may use",
      take_jobs, OPTION_TARGET(struct import_settings, jobs) },
};

static void run(struct call *call, void *own, runnel_error *err)
{
    const struct import_settings *settings = own;
    if (call->operands.count != 1) {
        error_set(err, RUNNEL_USAGE,
                  "name one file of JSON, or - for standard input: runnel import FILE -w DIR");
        return;
    }
    if (settings->key_path && !settings->format.encrypts) {
        error_set(err, RUNNEL_USAGE, "--key-file alone would write a clear trace: add --encrypt");
        return;
    }
    struct import_request request = {
        .path = call->operands.words[0],
        .metadata_path = settings->metadata_path,
        .key_path = settings->key_path,
        .output = call->output.path,
        .force = call->output.force,
        .threads = settings->jobs ? (unsigned)MIN(settings->jobs, MOST_THREADS) : pool_default_size(),
        .format = settings->format,
    };
    struct stat status;
    if (stat(request.path, &status) == 0 && S_ISREG(status.st_mode))
        request.kibibytes_read = progress_count((uint64_t)status.st_size);
    if (trace_job_begin(call, &request.hooks, err))
        import_events(&request, err);
    trace_job_end(call);
}

const struct command import_command = {
    .name = "import",
    .operands = "FILE -w DIR",
    .summary = "make a trace from events in JSON",
    .details = "Makes a trace from JSON Lines, as \"runnel print --format jsonl\" writes them, or from one\n"
               "JSON array of such events. FILE may be -.\n"
               "The least that an event needs is {\"time\":NANOSECONDS,\"name\":\"NAME\",\"fields\":{...}}.",
    .options = options,
    .option_count = COUNT_OF(options),
    .settings_size = sizeof(struct import_settings),
    .writes_result = true,
    .run = run,
};
