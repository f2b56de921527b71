/* Reading one data stream: its packets in turn, and the events of each. Damage and losses become notices. */
#ifndef INPUT_STREAM_H
#define INPUT_STREAM_H

#include "input/framer.h"
#include "input/layout.h"
#include "input/loss_counters.h"
#include "input/unpacker.h"

/* A packet's place in a layout. */
struct stream_place {
    size_t range;
    uint64_t offset;
};

struct stream {
    struct read_context *reading;
    struct notice_sink sink; /* At first that of the read context. */
    const struct layout *layout;
    size_t range;
    struct stream_place stop; /* No packet after this place is read. */
    struct frame frame;       /* The current packet's, while `cursor.packet` is not NULL. */
    struct packet_cursor cursor;
    struct loss_counts losses; /* What the tracer has lost so far. */

    uint64_t last_cycles; /* Of the last event given. */
    uint64_t
        earliest_step_back; /* Lowered to the cycles of each event that is earlier than the one before. */

    /* If a shorter copy of the next packet has been read, the bit up to which it gave events. Otherwise 0. */
    uint64_t given_bits;

    bool must_hold_packets; /* A file with no packet is then damage, and not a stray file. */

    /* Private. */
    struct window window;
    struct framer framer;
    struct loss_counters loss_counters;
    struct unpacker unpacker;
    enum packet_cursor_result pending; /* What stopped the walk after the events last given. */
    struct loss_counts of_others;      /* What other CPUs added to the counters that it shares with them. */
    bool has_events, packet_has_events, follows_damage, warned_of_uuid, warned_of_no_time;
};

/* Reads nothing yet. The stream must not move in memory until it is closed. */
void stream_open(struct stream *stream, struct read_context *reading, const struct layout *layout,
                 struct extent extent);

/* Right after opening: starts at a packet inside the first packet range. */
void stream_start_at(struct stream *stream, uint64_t offset);

/* Right after opening, for a merge. Among many streams, which have small windows, most may wait long for
 * their turn. The first read is then smaller still, and the window grows when the stream is read on. */
void stream_start_small(struct stream *stream);

/* Goes to the next packet that can be read, even an empty one, leaving the rest of the current one unread.
 * It is then `stream->cursor.packet`. False at the end, or with `err` set. */
bool stream_next_packet(struct stream *stream, runnel_error *err);

/* Gives up to `room` more events of the current packet, in order of time; 0 at its end, or with `err` set.
 * `events` may be NULL, to count only. They last until the next call, unless they are pinned. */
size_t stream_read_packet(struct stream *stream, runnel_event *events, size_t room, runnel_error *err);

/* The same, going on from packet to packet. */
static inline size_t stream_read(struct stream *stream, runnel_event *events, size_t room, runnel_error *err)
{
    size_t count;
    while (!(count = stream_read_packet(stream, events, room, err)) && stream_next_packet(stream, err))
        continue;
    return count;
}

/* If the read context is pinning, keeps the memory of the events last given until its chunks are released. */
static inline void stream_pin(struct stream *stream)
{
    const struct packet_cursor *cursor = &stream->cursor;
    if (stream->reading->is_pinning)
        cursor->chunk->is_pinned = (cursor->restored ? cursor->restored : stream->window.chunk)->is_pinned =
            true;
}

/* It may be called again, and on a zeroed stream. */
void stream_close(struct stream *stream);

#endif
