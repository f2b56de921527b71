/* The tail of a recording: the events in a ring file of librunnel-rt that no collector has stored, made into
 * the packets that a collector would have written. The ring file is never changed. */
#ifndef INPUT_RINGS_TAIL_H
#define INPUT_RINGS_TAIL_H

#include "base/buffer.h"
#include "rt/drain.h"

enum { TAIL_STREAMS = LANELESS_STREAM + 1 };

struct tail_stream {
    struct progress start; /* Where its stored packets end. */
    struct buffer packets;
    bool has_gap; /* Events between the stored packets and these are no longer in the ring. */
};

/* It points into itself, so it must not move. */
struct tail {
    struct view view;
    struct drain drain;
    struct tail_stream *streams; /* TAIL_STREAMS of them. */
};

/* Whatever happens, call tail_close(). */
bool tail_open(struct tail *tail, const char *path, runnel_error *err);
void tail_close(struct tail *tail);

/* Makes the stream of a stored packet go on after it, unless a later one has been given. */
bool tail_resume_after(struct tail *tail, const struct packet_head *head, runnel_error *err);

/* Fills in the streams. After damage it sets `err`, and they hold what came before. */
bool tail_take(struct tail *tail, runnel_error *err);

/* Whether the tail holds all of a packet that this stream file has only the start of. */
bool tail_completes(const struct tail *tail, const char *stream_path);

/* How a stream's file ends. */
struct stored_end {
    bool has_packet;
    struct packet_head last; /* Of the last whole packet. */
    uint64_t whole_bytes;
    bool is_cut; /* What follows is the start of a packet. */
};

/* Goes through the packets in the first `size` bytes, and past any damage between them. */
struct stored_end stored_end_find(int descriptor, uint64_t size);

/* The same by path, for at most `size` bytes. A file that cannot be read has no packet. */
struct stored_end stored_end_of_file(const char *path, uint64_t size);

/* Resumes after the streams in the folder of a trace or of a chunk. */
bool tail_resume_after_folder(struct tail *tail, const char *folder, runnel_error *err);

#endif
