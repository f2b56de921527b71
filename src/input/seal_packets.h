/* The checks on each packet when a key is given: that it is encrypted and, in a sealed trace, that it is in
 * the file and at the offset that it was written for. */
#ifndef INPUT_SEAL_PACKETS_H
#define INPUT_SEAL_PACKETS_H

#include "input/framer.h"
#include "input/loss_counters.h"

/* How far one file of a sealed trace has been verified. Zeroed, it is ready. */
struct seal_progress {
    const struct data_file *file;
    uint8_t stream[SEAL_STREAM_ID_BYTES];
    uint64_t next; /* The offset that its next packet was written at. */
    uint64_t end;  /* Where that packet should be found. */
    bool knows_stream, knows_next, has_ended;
};

/* The same for every stream of a source that grows, where files may be replaced and come back. */
struct seal_history {
    struct arena *arena;
    struct map next_by_stream;
    bool expects_all; /* Of a trace's streams; otherwise only those that appear. */
};

/* Whether a packet of this file is refused unless it is encrypted. */
static inline bool window_needs_encryption(const struct window *window)
{
    const struct read_settings *settings = &window->reading->settings;
    return window->file->origin.model->seal || (settings->key && !settings->allows_clear);
}

/* For a sealed packet whose tag is right, given its restored bytes and the place that it bears. False, with
 * `cause` or `err` set, if its events must not be given. If they may be, but packets are missing before it,
 * it is true and sets `cause`. */
bool seal_admit_packet(struct seal_progress *progress, const struct window *window, const struct frame *frame,
                       const struct buffer *plain, const struct packet_place *place, runnel_error *cause,
                       runnel_error *err);

/* Reports that `cause`, for a packet that has not yet updated the loss counters. */
void seal_report_gap(const struct notice_sink *sink, const struct data_file *file,
                     const struct stream_counters *counters, const struct frame *frame,
                     const runnel_error *cause);

/* Reports a stream of which `size` bytes were found at `path`, unless it was sealed with as many. */
void seal_check_size(const struct notice_sink *sink, const char *path, const struct sealed_stream *stream,
                     uint64_t size);

/* Whether the file has the name of a stream in its trace's seal. `key` may be NULL. */
bool seal_lists_file(const struct data_file *file, const struct packet_key *key, runnel_error *err);

/* In a sealed trace, bytes that would otherwise pass as filler or as a stray file are damage. Says whether
 * that applies here. */
bool seal_forbids_gap(const struct window *window, const struct gap *gap, runnel_error *err);

/* At the end of a pipe, whose size could not be checked before. */
void seal_check_pipe(struct seal_progress *progress, const struct window *window,
                     const struct notice_sink *sink);

/* At the end of a source that grew: reports the streams of a sealed trace that were not read to their end. */
void seal_check_history(const struct seal_history *history, const struct trace_folder *folder,
                        const struct notice_sink *sink);

#endif
