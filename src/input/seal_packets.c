#include "input/seal_packets.h"

#include "base/path.h"

#include <inttypes.h>

struct history_entry {
    uint8_t key[SEAL_TRACE_ID_BYTES + SEAL_STREAM_ID_BYTES];
    uint64_t next;
};

static struct history_entry new_entry(const struct seal *seal, const uint8_t *stream)
{
    struct history_entry entry = { .next = 0 };
    memcpy(entry.key, seal->trace_id, SEAL_TRACE_ID_BYTES);
    memcpy(entry.key + SEAL_TRACE_ID_BYTES, stream, SEAL_STREAM_ID_BYTES);
    return entry;
}

static uint64_t *find_next(struct seal_history *history, const struct seal *seal, const uint8_t *stream,
                           runnel_error *err)
{
    const struct history_entry wanted = new_entry(seal, stream);
    struct history_entry *entry = map_get(&history->next_by_stream, wanted.key, sizeof wanted.key);
    if (entry)
        return &entry->next;
    entry = ARENA_NEW(history->arena, struct history_entry, 1, err);
    if (!entry)
        return NULL;
    *entry = wanted;
    return map_put(&history->next_by_stream, history->arena, entry->key, sizeof entry->key, entry, err)
               ? &entry->next
               : NULL;
}

static bool is_named(const struct data_file *file)
{
    return !file_is_pipe(file) && !file->is_renamed;
}

static bool name_stream(const struct data_file *file, const struct packet_key *key, uint8_t *id,
                        runnel_error *err)
{
    return seal_name_stream(key, file->origin.model->seal->trace_id, path_base_name(file->path), id, err);
}

bool seal_lists_file(const struct data_file *file, const struct packet_key *key, runnel_error *err)
{
    const struct seal *seal = file->origin.model->seal;
    uint8_t id[SEAL_STREAM_ID_BYTES];
    return seal && key && name_stream(file, key, id, err) && seal_stream(seal, id);
}

/* The header was read apart from the bytes that were authenticated, and the file may have changed between. */
static bool head_is_unchanged(const struct window *window, const struct packet_facts *read,
                              const struct buffer *plain)
{
    struct packet_facts own;
    return packet_read_facts(&window->reading->walker.decoder, window->file->origin.model, NULL,
                             (const uint8_t *)plain->data, plain->size, &own) &&
           own.stream == read->stream && own.stream_id == read->stream_id &&
           own.head_bits == read->head_bits && own.total_bytes == read->total_bytes &&
           own.sequence == read->sequence && own.discarded == read->discarded &&
           (!own.begin_mask || (own.begin == read->begin && own.end == read->end));
}

/* Data with no file name, such as a pipe's, belongs to the stream that its first packet names. */
static bool check_stream(struct seal_progress *progress, const struct window *window,
                         const struct packet_place *place, runnel_error *cause, runnel_error *err)
{
    if (progress->file != window->file)
        *progress = (struct seal_progress){ .file = window->file };
    if (!progress->knows_stream && !is_named(window->file))
        memcpy(progress->stream, place->stream, sizeof progress->stream);
    else if (!progress->knows_stream &&
             !name_stream(window->file, window->reading->settings.key, progress->stream, err))
        return false;
    progress->knows_stream = true;
    if (memcmp(progress->stream, place->stream, sizeof progress->stream) == 0)
        return true;
    const struct sealed_stream *own = seal_stream(window->file->origin.model->seal, place->stream);
    return own ? fail(cause, RUNNEL_INVALID, "it was sealed for another file, named \"%.100s\"", own->name)
               : fail(cause, RUNNEL_INVALID, "it was sealed for a file of another name");
}

bool seal_admit_packet(struct seal_progress *progress, const struct window *window, const struct frame *frame,
                       const struct buffer *plain, const struct packet_place *place, runnel_error *cause,
                       runnel_error *err)
{
    if (!head_is_unchanged(window, &frame->facts, plain))
        return fail(cause, RUNNEL_INVALID, "its header changed while it was being read");
    if (!check_stream(progress, window, place, cause, err))
        return false;
    struct seal_history *history = window->reading->seal_history;
    uint64_t *next =
        history ? find_next(history, window->file->origin.model->seal, place->stream, err) : &progress->next;
    if (!next)
        return false;
    /* Reading may start at any packet. That packet must lie at the offset where it was written, and each
     * later one must follow the one before. */
    bool is_first = !history && !progress->knows_next;
    if (!is_first && place->offset < *next)
        return fail(cause, RUNNEL_INVALID, "it is repeated or out of order: it was sealed at byte %" PRIu64,
                    place->offset);
    if ((!is_first && place->offset != *next) ||
        frame->offset != (progress->knows_next ? progress->end : place->offset))
        error_set(cause, RUNNEL_INVALID,
                  "sealed packets were removed or moved: this one was written at byte %" PRIu64,
                  place->offset);
    progress->knows_next = true;
    progress->end = frame->offset + frame->facts.total_bytes;
    *next = place->offset + frame->facts.total_bytes;
    return true;
}

void seal_report_gap(const struct notice_sink *sink, const struct data_file *file,
                     const struct stream_counters *counters, const struct frame *frame,
                     const runnel_error *cause)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    notice.packets = count_missing_packets(counters, &frame->facts);
    notice_report(sink, &notice, GRAVITY_ERROR, file->path, frame->offset, "%s", cause->message);
}

void seal_check_size(const struct notice_sink *sink, const char *path, const struct sealed_stream *stream,
                     uint64_t size)
{
    runnel_notice notice = notice_of(size ? RUNNEL_NOTICE_DAMAGE : RUNNEL_NOTICE_UNREADABLE);
    notice.bytes = stream->size - MIN(size, stream->size);
    if (!size)
        notice_report(sink, &notice, GRAVITY_ERROR, path, RUNNEL_NO_OFFSET,
                      "the stream \"%.100s\", which was sealed with %" PRIu64 " bytes, is missing or empty",
                      stream->name, stream->size);
    else if (size != stream->size)
        notice_report(sink, &notice, GRAVITY_ERROR, path, RUNNEL_NO_OFFSET,
                      "the stream \"%.100s\" was sealed with %" PRIu64 " bytes, but has %" PRIu64,
                      stream->name, stream->size, size);
}

bool seal_forbids_gap(const struct window *window, const struct gap *gap, runnel_error *err)
{
    const struct seal *seal = window->file->origin.model->seal;
    if (!window->reading->settings.key || !window_needs_encryption(window))
        return false;
    if (gap->kind == GAP_FILLER)
        return seal || !gap->offset;
    return seal_lists_file(window->file, window->reading->settings.key, err);
}

void seal_check_pipe(struct seal_progress *progress, const struct window *window,
                     const struct notice_sink *sink)
{
    const struct seal *seal = window->file->origin.model->seal;
    if (progress->has_ended || !window->reading->settings.key || !window_needs_encryption(window))
        return;
    progress->has_ended = true;
    const struct sealed_stream *stream =
        seal && progress->knows_next ? seal_stream(seal, progress->stream) : NULL;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (stream)
        seal_check_size(sink, window->file->path, stream, progress->next);
    else if (seal ? !progress->knows_next : !window->file_end)
        notice_report(sink, &notice, GRAVITY_ERROR, window->file->path, RUNNEL_NO_OFFSET,
                      "it ended with no packet that the key opens");
}

void seal_check_history(const struct seal_history *history, const struct trace_folder *folder,
                        const struct notice_sink *sink)
{
    const struct seal *seal = folder->model->seal;
    for (size_t i = 0; i < seal->stream_count; i++) {
        const struct history_entry wanted = new_entry(seal, seal->streams[i].id);
        const struct history_entry *entry = map_get(&history->next_by_stream, wanted.key, sizeof wanted.key);
        if (entry || history->expects_all)
            seal_check_size(sink, folder->metadata_path, &seal->streams[i], entry ? entry->next : 0);
    }
}
