/* A writer's streams, and the events written to them. */
#include "ctf/encode/writer.h"

#include "base/limits.h"

#include <inttypes.h>

/* A packet context is encoded apart, so that a failure leaves the stream with the one it had. */
struct context_job {
    struct encoder encoder;
    struct member_pairing pairing;
    struct written_head head;
};

static bool write_member(void *context, struct bit_writer *out, const struct scope_translation *scope,
                         size_t index, runnel_error *err)
{
    struct context_job *job = context;
    job->encoder.out = out;
    job->encoder.scope = scope;
    return encode_member(&job->encoder, &job->pairing, index, err);
}

static bool write_head(struct context_job *job, const runnel_stream *stream, const runnel_datum *members,
                       runnel_error *err)
{
    const struct stream_translation *cls = stream->packer.stream;
    const struct field_class *root = cls->context.from;
    job->encoder.scope = &cls->context;
    return encoder_begin(&job->encoder, cls->from->field_end, err) &&
           (root ? pairing_begin(&job->encoder, &job->pairing, root, members, err)
                 : encode_scope(&job->encoder, &cls->context, SCOPE_PACKET_CONTEXT, members, err)) &&
           packet_head_write(&job->head, &stream->writer->translation, cls, write_member, job, err) &&
           (!root || pairing_end(&job->pairing, err));
}

static bool set_context(runnel_stream *stream, const runnel_datum *members, size_t count, runnel_error *err)
{
    struct context_job job = { 0 };
    const runnel_datum list = runnel_datum_list(members, count);
    bool ok =
        write_head(&job, stream, &list, err) && (!stream->packer.is_open || stream_end_packet(stream, err));
    if (ok) {
        const struct context_job old = { .encoder = stream->encoder, .head = stream->head };
        stream->encoder = job.encoder;
        stream->head = job.head;
        stream->has_head = true;
        job = old;
    }
    encoder_free(&job.encoder);
    packet_head_free(&job.head);
    return ok;
}

static bool is_usable(const runnel_stream *stream, runnel_error *err)
{
    return writer_is_usable(stream ? stream->writer : NULL, err) && stream;
}

bool runnel_stream_set_packet_context(runnel_stream *stream, const runnel_datum *members, size_t count,
                                      runnel_error *err)
{
    return is_usable(stream, err) && set_context(stream, members, count, err);
}

static bool check_name(const runnel_writer *writer, const char *name, runnel_error *err)
{
    if (!name || !stream_name_is_valid(name))
        return fail(err, RUNNEL_USAGE,
                    "a stream needs a file's name that does not start with a dot, and is not \"metadata\" or "
                    "\"index\"");
    return !map_get_text(&writer->stream_names, name) ||
           fail(err, RUNNEL_USAGE, "there is already a stream named \"%s\"", name);
}

runnel_stream *runnel_writer_add_stream(runnel_writer *writer, const char *name, uint64_t stream_class_id,
                                        runnel_error *err)
{
    if (!writer_is_usable(writer, err) || !check_name(writer, name, err))
        return NULL;
    const struct stream_class *cls = writer_stream_class(writer, stream_class_id, err);
    if (cls && cls->index >= writer->described_streams)
        fail_with(err, &writer->class_failure);
    struct arena *arena = &writer->model->arena;
    runnel_stream *stream = cls && !failed(err) ? ARENA_NEW(arena, runnel_stream, 1, err) : NULL;
    name = stream ? arena_strdup(arena, name, err) : NULL;
    if (!name || !map_put_text(&writer->stream_names, arena, name, name, err) ||
        !writer_save_metadata(writer, err) ||
        !stream_file_create(&stream->file, arena, writer->folder, name, cls->clock != NULL, err) ||
        !sealer_add_file(&writer->sealer, &stream->file, arena, err))
        return NULL;
    stream->writer = writer;
    stream->packer.stream = writer->translation.streams[cls->index];
    stream->packer.stream_id = writer->stream_names.count - 1;
    stream->next = writer->streams;
    writer->streams = stream;
    return stream;
}

/* The metadata goes first, so that the folder never holds an event that it does not describe. */
bool stream_end_packet(runnel_stream *stream, runnel_error *err)
{
    runnel_writer *writer = stream->writer;
    struct packer *packer = &stream->packer;
    runnel_error *failure = &writer->output_failure;
    if (!packer->is_open && !stream->has_news)
        return true;
    stream->has_news = false;
    return ((packer->is_open || packer_open(packer, &stream->head, packer->clock, failure)) &&
            packer_close(packer, packer->clock, 0, failure) && writer_save_metadata(writer, failure) &&
            sink_take(&writer->sink, packer, &stream->file, failure)) ||
           fail_with(err, failure);
}

static const struct event_translation *find_event(const runnel_stream *stream, const struct event_class *cls,
                                                  runnel_error *err)
{
    const runnel_writer *writer = stream->writer;
    if (cls && cls->stream == stream->packer.stream->from && cls->index < writer->described_events)
        return writer->translation.events[cls->index];
    error_set(err, RUNNEL_USAGE, "the event's class is not one of its stream's class");
    return NULL;
}

static bool encode_event(runnel_stream *stream, const struct event_translation *event, uint64_t cycles,
                         const runnel_datum *scopes, runnel_error *err)
{
    struct packer *packer = &stream->packer;
    struct encoder *encoder = &stream->encoder;
    uint64_t start = packer->out.position;
    /* A writer's headers have a form for every class and time. */
    const struct header_recipe *form =
        find_header_form(packer->stream, event->to->id, cycles - packer->clock);
    encoder->out = &packer->out;
    return encoder_begin(encoder, event->from->field_end, err) &&
           packer_put_header(packer, form, event->to->id, cycles, err) &&
           encode_scope(encoder, &packer->stream->common, SCOPE_COMMON_CONTEXT, &scopes[0], err) &&
           encode_scope(encoder, &event->specific, SCOPE_SPECIFIC_CONTEXT, &scopes[1], err) &&
           encode_scope(encoder, &event->payload, SCOPE_PAYLOAD, &scopes[2], err) &&
           ((packer->out.position - start) / 8 < LIMIT_EVENT_BYTES / 2 ||
            fail(err, RUNNEL_LIMIT, "the event is larger than the writer's limit of %d MiB",
                 LIMIT_EVENT_BYTES >> 21));
}

bool runnel_stream_write_scopes(runnel_stream *stream, const runnel_event_class *cls, uint64_t cycles,
                                const runnel_datum *scopes, runnel_error *err)
{
    const struct event_translation *event =
        is_usable(stream, err) ? find_event(stream, (const struct event_class *)cls, err) : NULL;
    if (event && !scopes)
        return fail(err, RUNNEL_USAGE, "an event needs its three scopes");
    if (!event || (!stream->has_head && !set_context(stream, NULL, 0, err)))
        return false;
    struct packer *packer = &stream->packer;
    const uint64_t last_cycles = packer->clock;
    const bool was_open = packer->is_open;
    cycles = packer->stream->to->clock ? cycles : 0;
    if (cycles < last_cycles)
        return fail(err, RUNNEL_INVALID,
                    "the clock would step back from %" PRIu64 " to %" PRIu64
                    "; an earlier event needs another stream",
                    last_cycles, cycles);
    if (!was_open && !packer_open(packer, &stream->head, cycles, err))
        return false;
    const struct bit_mark mark = bits_mark(&packer->out);
    if (!encode_event(stream, event, cycles, scopes, err)) {
        bits_rewind(&packer->out, mark);
        packer->is_open = was_open;
        packer->clock = last_cycles;
        return false;
    }
    packer->clock = cycles;
    return packer->out.position / 8 < stream->writer->packet_bytes || stream_end_packet(stream, err);
}

bool runnel_stream_write(runnel_stream *stream, const runnel_event_class *cls, uint64_t cycles,
                         const runnel_datum *members, size_t count, runnel_error *err)
{
    const runnel_datum scopes[] = { { .size = 0 }, { .size = 0 }, runnel_datum_list(members, count) };
    return runnel_stream_write_scopes(stream, cls, cycles, scopes, err);
}

/* Readers place a loss between the end times of two packets, so the open packet must end before the loss. */
bool runnel_stream_discard(runnel_stream *stream, uint64_t count, runnel_error *err)
{
    if (!is_usable(stream, err) || (!stream->has_head && !set_context(stream, NULL, 0, err)))
        return false;
    struct packer *packer = &stream->packer;
    if (count && !packer->sequence) {
        stream->has_news = true;
        if (!stream_end_packet(stream, err))
            return false;
    }
    packer->discarded += count;
    stream->has_news |= count > 0;
    return true;
}

bool runnel_stream_flush(runnel_stream *stream, runnel_error *err)
{
    if (!is_usable(stream, err) || !stream_end_packet(stream, err))
        return false;
    runnel_writer *writer = stream->writer;
    return sink_drain(&writer->sink, &writer->output_failure) || fail_with(err, &writer->output_failure);
}

void stream_release(runnel_stream *stream)
{
    packer_free(&stream->packer);
    packet_head_free(&stream->head);
    encoder_free(&stream->encoder);
}
