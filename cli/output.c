#include "command.h"

#include "base/file.h"
#include "progress.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const struct cli_option options_table[] = {
    { 'w', "output", "PATH", "where the result goes", take_text, OPTION_TARGET(struct output_options, path) },
    { 0, "force", NULL, "replace an earlier result", take_flag, OPTION_TARGET(struct output_options, force) },
};

struct option_group output_option_group(struct output_options *options)
{
    return (struct option_group){ "Result", options_table, COUNT_OF(options_table), options };
}

bool output_is_stdout(const struct call *call)
{
    return !call->output.path || strcmp(call->output.path, "-") == 0;
}

static const struct catalog *catalog_of(runnel_reader *reader)
{
    return reader ? trace_catalog(reader_trace(reader)) : NULL;
}

struct result_request call_result_request(const struct call *call)
{
    const struct output_options *output = &call->output;
    return (struct result_request){
        .path = output->path,
        .force = output->force,
        .inputs = call->operands.words,
        .input_count = call->operands.count,
        .more_inputs = { *output->metadata_path ? output->metadata_path : call->input.metadata_path,
                         call->input.key_path, call->input.rules_path, call->debug_info.settings.elf_path,
                         call->debug_info.settings.kallsyms_path, call->other.path },
        .catalogs = { catalog_of(call->reader), catalog_of(call->other.reader) },
        .overwrites = output->overwrites,
        .is_private = call->input.live.follows,
    };
}

bool output_begin(struct output *output, const struct call *call, runnel_error *err)
{
    const char *path = call->output.path;
    *output = (struct output){ .sink = { .descriptor = STDOUT_FILENO, .name = "standard output" } };
    if (failed(err) || output_is_stdout(call))
        return !failed(err);
    const struct result_request request = call_result_request(call);
    for (size_t i = 0; i < COUNT_OF(request.more_inputs); i++)
        if (request.more_inputs[i] && file_is_same(path, request.more_inputs[i]))
            return fail(err, RUNNEL_USAGE, "cannot write to %s: it is an input", path);
    output->is_file = true;
    output->sink = (struct sink){ .descriptor = -1, .name = path };
    if (!result_begin_file(&output->result, &request, err))
        return false;
    output->sink.descriptor = open(output->result.work_path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (output->sink.descriptor < 0)
        return fail_errno(err, "write", path);
    /* The output for a source that grows is written straight to its path, so that it can be read
     * meanwhile. */
    output->has_name = call->reader && trace_hub(reader_trace(call->reader));
    if (output->has_name)
        return result_end(&output->result, err);
    output->catcher =
        (struct stop_catcher){ .effect = STOP_REMOVES_WORK, .temporary_path = output->result.temporary.path };
    stop_catch(&output->catcher);
    return true;
}

void output_end(struct output *output, runnel_error *err)
{
    if (!output->is_file)
        return;
    if (output->sink.descriptor >= 0 && close(output->sink.descriptor) != 0)
        fail_errno(err, "write", output->sink.name);
    if (!output->has_name)
        result_end(&output->result, err);
    if (output->catcher.temporary_path)
        stop_release(&output->catcher);
}

size_t output_line_width(const struct call *call)
{
    struct winsize size;
    return output_is_stdout(call) && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static void write_whole(const struct call *call, enum terminal_content content, struct buffer *bytes,
                        runnel_error *err)
{
    struct output output;
    progress_stop();
    if (output_begin(&output, call, err)) {
        output.sink.content = content;
        sink_write(&output.sink, bytes, err);
    }
    output_end(&output, err);
}

void output_write_whole(const struct call *call, struct buffer *bytes, runnel_error *err)
{
    write_whole(call, TERMINAL_LINES, bytes, err);
}

void output_write_metadata(const struct call *call, struct buffer *text, runnel_error *err)
{
    write_whole(call, TERMINAL_METADATA, text, err);
}
