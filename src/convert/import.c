#include "convert/import.h"

#include "base/limits.h"
#include "convert/import_classes.h"
#include "convert/records.h"
#include "ctf/encode/trace_files.h"
#include "input/discover.h"
#include "input/named_metadata.h"

#include <inttypes.h>

enum { MOST_OUTPUTS = 1024, MOST_STREAMS = 16384 };

/* A stream of the result. Lines with the same "stream" and class are spread over several if their times step
 * back. */
struct import_stream {
    runnel_stream *stream;
    uint64_t cycles;
    struct buffer packet_context; /* Its signature; empty until it is set. */
    struct import_stream *next_alike, *next;
};

struct import {
    const struct import_request *request;
    struct records records;
    struct import_classes classes;
    struct arena arena, line_arena;
    struct map outputs_by_route, file_names;
    struct import_stream *outputs;
    struct buffer scratch;
};

static runnel_stream *add_stream(struct import *job, const char *wanted, uint64_t class_id, runnel_error *err)
{
    size_t number = job->file_names.count;
    if (number == MOST_STREAMS)
        error_set(err, RUNNEL_LIMIT, "the trace would have more than the limit of %d streams", MOST_STREAMS);
    const char *stem = failed(err) ? NULL : stream_name_from(&job->arena, wanted, err), *name = stem;
    while (name && map_get_text(&job->file_names, name))
        name = arena_printf(&job->arena, err, "%s-%zu", stem, number++);
    return name && map_put_text(&job->file_names, &job->arena, name, name, err)
               ? runnel_writer_add_stream(job->classes.writer, name, class_id, err)
               : NULL;
}

/* Among the streams whose last time is not after this event's, picks the latest. That needs the fewest
 * streams. */
static struct import_stream *find_output(struct import *job, const struct event_line *line, uint64_t class_id,
                                         uint64_t cycles, runnel_error *err)
{
    const char *name = line->stream ? line->stream->text : "";
    struct buffer *route = &job->scratch;
    route->size = 0;
    buffer_add(route, &class_id, sizeof class_id);
    buffer_add_text(route, name);
    if (!buffer_check(route, err))
        return NULL;
    struct import_stream *first = map_get(&job->outputs_by_route, route->data, route->size), *best = NULL;
    size_t count = 0;
    for (struct import_stream *output = first; output; output = output->next_alike, count++)
        best = output->cycles <= cycles && (!best || output->cycles >= best->cycles) ? output : best;
    if (best)
        return best;
    if (count == MOST_OUTPUTS) {
        error_set(err, RUNNEL_LIMIT,
                  "time goes back so often that over %d streams would be needed; sort the events by time",
                  MOST_OUTPUTS);
        return NULL;
    }
    const void *key = arena_copy(&job->arena, route->data, route->size, err);
    struct import_stream *output = ARENA_NEW(&job->arena, struct import_stream, 1, err);
    if (failed(err))
        return NULL;
    *output = (struct import_stream){ .stream = add_stream(job, name, class_id, err),
                                      .next_alike = first,
                                      .next = job->outputs };
    job->outputs = output;
    return output->stream && map_put(&job->outputs_by_route, &job->arena, key, route->size, output, err)
               ? output
               : NULL;
}

static bool set_packet_context(struct import *job, struct import_stream *output, const runnel_datum *members,
                               runnel_error *err)
{
    struct buffer *signature = &job->scratch, *current = &output->packet_context;
    signature->size = 0;
    datum_sign(members, signature);
    if (!buffer_check(signature, err))
        return false;
    if (signature->size == current->size && memcmp(signature->data, current->data, current->size) == 0)
        return true;
    if (!runnel_stream_set_packet_context(output->stream, members->as.items, members->size, err))
        return false;
    current->size = 0;
    buffer_add(current, signature->data, signature->size);
    return buffer_check(current, err);
}

static bool write_as(struct import *job, const struct event_line *line, const struct event_class *cls,
                     runnel_error *err)
{
    uint64_t cycles;
    struct import_stream *output = event_line_cycles(line, cls->stream->clock, &cycles, err)
                                       ? find_output(job, line, cls->stream->id, cycles, err)
                                       : NULL;
    if (!output || !set_packet_context(job, output, &line->values[PART_PACKET], err) ||
        !runnel_stream_write_scopes(output->stream, (const runnel_event_class *)cls, cycles,
                                    &line->values[PART_CONTEXT], err))
        return false;
    output->cycles = cycles;
    return true;
}

static bool has_id(const struct event_line *line, const struct event_class *cls)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, cls->id);
    return line->id && strcmp(line->id->text, digits) == 0;
}

/* If several classes have the event's name, tries each, starting with those that have the line's id. If all
 * refuse the event, the first error is reported. */
static bool write_as_any(struct import *job, const struct event_line *line,
                         const struct class_choice *choices, runnel_error *err)
{
    if (!choices->next)
        return write_as(job, line, choices->cls, err);
    runnel_error refusal = { 0 };
    for (int wants_id = 1; wants_id >= 0; wants_id--) {
        for (const struct class_choice *choice = choices; choice; choice = choice->next) {
            if (has_id(line, choice->cls) != wants_id)
                continue;
            if (write_as(job, line, choice->cls, err) || err->code != RUNNEL_INVALID)
                return !failed(err);
            fail_with(&refusal, err);
            *err = (runnel_error){ 0 };
        }
    }
    return fail_with(err, &refusal);
}

static bool import_line(struct import *job, const struct source_text *text, runnel_error *err)
{
    struct event_line line;
    arena_reset(&job->line_arena);
    const struct class_choice *choices = event_line_parse(&line, text, &job->line_arena, err)
                                             ? import_classes_for(&job->classes, &line, &job->line_arena, err)
                                             : NULL;
    if (choices && write_as_any(job, &line, choices, err))
        return true;
    if (err->code == RUNNEL_IO || err->code == RUNNEL_NO_MEMORY)
        return false;
    records_locate(&job->records, err);
    return false;
}

static void import_lines(struct import *job, runnel_error *err)
{
    const struct import_request *request = job->request;
    struct source_text text;
    while (!failed(err) && job_may_go_on(&request->hooks, err) && records_next(&job->records, &text, err)) {
        import_line(job, &text, err);
        if (request->kibibytes_read)
            atomic_store_explicit(request->kibibytes_read, (unsigned long)(job->records.bytes_read >> 10),
                                  memory_order_relaxed);
    }
}

static void pass_on_warning(void *context, const runnel_notice *notice)
{
    const struct job_hooks *hooks = context;
    if (hooks->warn)
        hooks->warn(hooks->context, &notice->report);
}

static runnel_writer *open_writer(const struct import_request *request, const char *folder, runnel_error *err)
{
    const struct trace_format *format = &request->format;
    struct buffer metadata = { 0 };
    if (request->metadata_path)
        named_metadata_read(request->metadata_path, &metadata, NULL, err);
    const runnel_writer_opts opts = {
        .size = sizeof opts,
        .metadata = request->metadata_path ? buffer_text(&metadata) : NULL,
        .metadata_size = metadata.size,
        .compression = format->compression,
        .checksum = format->checksum,
        .key_path = format->encrypts ? request->key_path : NULL,
        .on_notice = pass_on_warning,
        .notice_context = (void *)&request->hooks,
        .flags = format->has_language && format->language == METADATA_CTF1 ? RUNNEL_WRITE_CTF1 : 0,
        .threads = request->threads,
    };
    runnel_writer *writer = buffer_check(&metadata, err) ? runnel_writer_open(folder, &opts, err) : NULL;
    buffer_free(&metadata);
    if (!writer && !err->file[0] && request->metadata_path && err->code != RUNNEL_USAGE)
        snprintf(err->file, sizeof err->file, "%s", request->metadata_path);
    return writer;
}

bool import_events(const struct import_request *request, runnel_error *err)
{
    if (request->format.encrypts && !request->key_path)
        return fail(err, RUNNEL_USAGE, NO_KEY_MESSAGE);
    const struct result_request wanted = { .path = request->output,
                                           .force = request->force,
                                           .inputs = &request->path,
                                           .input_count = 1,
                                           .more_inputs = { request->metadata_path, request->key_path } };
    struct import job = { .request = request, .line_arena.limit = LIMIT_METADATA_MEMORY };
    struct result result = { 0 };
    if (records_open(&job.records, request->path, err) && result_begin_folder(&result, &wanted, err))
        job.classes.writer = open_writer(request, result.work_path, err);
    if (job.classes.writer && (!request->metadata_path || import_classes_adopt(&job.classes, err)))
        import_lines(&job, err);
    runnel_writer_close(job.classes.writer, err);
    for (struct import_stream *output = job.outputs; output; output = output->next)
        buffer_free(&output->packet_context);
    import_classes_free(&job.classes);
    records_close(&job.records);
    buffer_free(&job.scratch);
    arena_free(&job.arena);
    arena_free(&job.line_arena);
    return result_end(&result, err);
}
