/* Opening and closing a writer, and its metadata file. */
#include "ctf/encode/writer.h"

#include "base/limits.h"
#include "base/options.h"
#include "base/tree.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_PACKET_BYTES = 256 << 10, LARGEST_PACKET_BYTES = LIMIT_EVENT_BYTES / 2 };

static void pass_on_warning(void *context, const runnel_error *warning)
{
    const runnel_writer *writer = context;
    runnel_notice notice = { .kind = RUNNEL_NOTICE_IRREGULAR,
                             .severity = RUNNEL_WARNING,
                             .begin = RUNNEL_NO_TIME,
                             .end = RUNNEL_NO_TIME,
                             .report = *warning };
    if (writer->on_notice)
        writer->on_notice(writer->notice_context, &notice);
}

/* Readers join traces that have one UUID, so a trace must not inherit another's. */
static bool renew_identity(struct model *model, runnel_error *err)
{
    if (!model->has_uuid && !model->identity.uid)
        return true;
    if (getentropy(model->uuid, sizeof model->uuid) != 0)
        return fail_errno(err, "make a UUID", "");
    model->uuid[6] = (model->uuid[6] & 0x0F) | 0x40;
    model->uuid[8] = (model->uuid[8] & 0x3F) | 0x80;
    char text[UUID_TEXT_SIZE];
    uuid_print(model->uuid, text);
    model->identity.uid = arena_strdup(&model->arena, text, err);
    return model->identity.uid != NULL;
}

static bool load_classes(runnel_writer *writer, const runnel_writer_opts *opts, runnel_error *err)
{
    struct translation_options options = {
        .language = opts->flags & RUNNEL_WRITE_CTF1 ? METADATA_CTF1 : METADATA_CTF2,
        .is_new = true,
        .big_endian = opts->flags & RUNNEL_WRITE_BIG_ENDIAN,
        .warn = pass_on_warning,
        .warn_context = writer,
    };
    if (!translation_choose_schemes(&options, opts->compression, opts->checksum, opts->key_path != NULL, err))
        return false;
    writer->sink.schemes = schemes_of(&options);
    writer->sink.key = writer->key = opts->key_path ? packet_key_load(opts->key_path, err) : NULL;
    if (failed(err) || !sealer_start(&writer->sealer, writer->key, err))
        return false;
    writer->model = opts->metadata ? metadata_parse("", opts->metadata, opts->metadata_size, writer->key, err)
                                   : model_new(err);
    if (!writer->model)
        return false;
    if (!opts->metadata)
        writer->model->dialect = options.language == METADATA_CTF1 ? "CTF 1.8" : "CTF 2";
    return renew_identity(writer->model, err) &&
           translation_start(&writer->translation, writer->model, &options, err) &&
           writer_describe(writer, NULL, err);
}

static bool refuse_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    (void)context;
    (void)name;
    return fail_in_file(err, path, RUNNEL_USAGE, "a new trace needs an empty folder, but this is in it");
}

/* The path is kept absolute, since the program may change its working folder. */
static bool claim_folder(runnel_writer *writer, const char *folder, runnel_error *err)
{
    char path[PATH_MAX];
    if (!tree_make(folder, err) || !tree_visit(folder, refuse_entry, NULL, err))
        return false;
    if (!realpath(folder, path))
        return fail_errno(err, "write", folder);
    writer->folder = arena_strdup(&writer->model->arena, path, err);
    return writer->folder != NULL;
}

static bool check_options(const runnel_writer_opts *opts, const char *folder, runnel_error *err)
{
    if (!folder)
        return fail(err, RUNNEL_USAGE, "a writer needs a folder");
    if (opts->flags & ~(uint32_t)(RUNNEL_WRITE_CTF1 | RUNNEL_WRITE_BIG_ENDIAN))
        return fail(err, RUNNEL_UNSUPPORTED, "a flag is set that this version of runnel does not know");
    return opts->packet_bytes <= LARGEST_PACKET_BYTES ||
           fail(err, RUNNEL_USAGE, "packets can be of at most %d MiB", LARGEST_PACKET_BYTES >> 20);
}

static void release(runnel_writer *writer)
{
    for (runnel_stream *stream = writer->streams; stream; stream = stream->next)
        stream_release(stream);
    sink_free(&writer->sink);
    pool_free(writer->sink.pool);
    packet_key_free(writer->key);
    buffer_free(&writer->text);
    translation_free(&writer->translation);
    model_free(writer->model);
    free(writer);
}

runnel_writer *runnel_writer_open(const char *folder, const runnel_writer_opts *given, runnel_error *err)
{
    runnel_writer_opts opts;
    if (!options_copy(&opts, sizeof opts, given, err) || !check_options(&opts, folder, err))
        return NULL;
    runnel_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        fail_memory(err);
        return NULL;
    }
    writer->packet_bytes = opts.packet_bytes ? opts.packet_bytes : DEFAULT_PACKET_BYTES;
    writer->on_notice = opts.on_notice;
    writer->notice_context = opts.notice_context;
    writer->sink.pool = pool_new(MAX(opts.threads, 1), err);
    if (writer->sink.pool && load_classes(writer, &opts, err) && claim_folder(writer, folder, err))
        return writer;
    release(writer);
    return NULL;
}

bool runnel_writer_close(runnel_writer *writer, runnel_error *err)
{
    if (!writer)
        return !failed(err);
    runnel_error *failure = &writer->output_failure;
    if (!failed(failure) && !writer->model->stream_count)
        writer_stream_class(writer, 0, failure);
    for (runnel_stream *stream = writer->streams; stream && !failed(failure); stream = stream->next)
        stream_end_packet(stream, failure);
    writer->is_finished = sink_drain(&writer->sink, failure);
    writer->text_is_saved &= !writer->key;
    if (writer->is_finished && writer->text.size)
        writer_save_metadata(writer, failure);
    if (failed(failure))
        fail_with(err, failure);
    release(writer);
    return !failed(err);
}

const runnel_metadata *runnel_writer_metadata(const runnel_writer *writer)
{
    return writer ? (const runnel_metadata *)writer->model : NULL;
}

bool writer_is_usable(const runnel_writer *writer, runnel_error *err)
{
    if (failed(err))
        return false;
    if (!writer)
        return fail(err, RUNNEL_USAGE, "a handle is NULL");
    return !failed(&writer->output_failure) || fail_with(err, &writer->output_failure);
}

static bool describe(runnel_writer *writer, const struct event_class *event, runnel_error *err)
{
    struct translation *translation = &writer->translation;
    enum metadata_language language = translation->options.language;
    if (!translation_update(translation, err))
        return false;
    if (event)
        return metadata_write_event(translation->events[event->index]->to, language, &writer->text, err);
    struct buffer text = { 0 };
    if (translation->stream_count && !metadata_write(translation->to, language, &text, err)) {
        buffer_free(&text);
        return false;
    }
    buffer_free(&writer->text);
    writer->text = text;
    return true;
}

bool writer_describe(runnel_writer *writer, const struct event_class *event, runnel_error *err)
{
    size_t size = writer->text.size;
    if (!failed(&writer->class_failure) && describe(writer, event, &writer->class_failure) &&
        writer->text.size > LIMIT_METADATA_BYTES)
        error_set(&writer->class_failure, RUNNEL_LIMIT,
                  "the metadata would be longer than the limit of %d MiB", LIMIT_METADATA_BYTES >> 20);
    if (failed(&writer->class_failure)) {
        writer->text.size = size;
        return fail_with(err, &writer->class_failure);
    }
    writer->described_streams = writer->model->stream_count;
    writer->described_events = writer->model->event_count;
    writer->text_is_saved = false;
    return true;
}

bool writer_save_metadata(runnel_writer *writer, runnel_error *err)
{
    if (writer->text_is_saved)
        return true;
    /* Later classes go where the seal is. */
    size_t size = writer->text.size;
    writer->text_is_saved = sealer_seal(&writer->sealer, writer->is_finished, &writer->text, err) &&
                            metadata_file_replace(writer->folder, &writer->text, err);
    writer->text.size = size;
    return writer->text_is_saved;
}
