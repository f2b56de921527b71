/* One data stream that grows. The usual stream reader takes the end of its bytes for the end of the file. So
 * a lookahead goes before it, and lets it read only whole packets and events. */
#ifndef INPUT_LIVE_LIVE_STREAM_H
#define INPUT_LIVE_LIVE_STREAM_H

#include "input/live/hub.h"
#include "input/stream.h"

enum live_stream_state {
    LIVE_STREAM_BUSY, /* Reading again may give more. */
    /* What comes next looks damaged. It may be unfinished, so the stream waits a moment. */
    LIVE_STREAM_UNSURE,
    LIVE_STREAM_QUEUED, /* It continues a live stream that has more to give. */
    LIVE_STREAM_IDLE,   /* It has given all that is whole. */
    LIVE_STREAM_DONE,
};

enum { LIVE_STREAM_ARRIVALS = 8 };

struct live_stream {
    struct live_stream *next, **link; /* In the hub's list. */
    struct feed *feed;
    void *user; /* The feed's. */
    struct growing_trace *trace;
    struct data_file *file; /* It outlasts the live stream. Its size is what has arrived. */
    const char *path;       /* Where a live stream on disk is now. */
    uint64_t size_at_stop;  /* UINT64_MAX until the feeds are stopped. */
    bool is_whole;          /* No more will arrive. */
    bool is_void;           /* What had arrived cannot be read any more. */
    bool is_from_ring;      /* It is the end of a stream that a collector did not store. */
    /* A stream from a ring file has the whole of the packet in which this one is cut. */
    bool is_trimmed;
    bool gaps_are_told; /* The feed reports lost packets itself. */
    /* The feed guarantees that no event that has yet to arrive is earlier than this. */
    struct wide quiet_until;

    enum live_stream_state state;
    bool is_parked;
    struct wide reached; /* No event that is yet to be read is earlier. */
    struct layout layout;
    struct stream stream;

    /* The bytes: in a file, or in memory from `held_from` on. */
    bool is_on_disk;
    int descriptor;
    uint64_t inode[2]; /* The device and the number, by which a file that is not held open is known again. */
    uint64_t missing_since; /* When such a file was first not found at its path; 0 if it is there. */
    struct buffer held;
    uint64_t held_from;

    /* When the bytes arrived. Those before `ripe` have waited long enough for other streams. */
    struct arrival {
        uint64_t end, time;
    } arrivals[LIVE_STREAM_ARRIVALS];
    size_t arrival_count;
    uint64_t ripe;

    /* The state of the lookahead. */
    struct packet_range range;
    uint64_t passed;                 /* The stream may read up to here. */
    uint64_t looked_ahead;           /* The file's size when the lookahead last found nothing whole. */
    uint64_t doubt_end, doubt_time;  /* What had arrived when something looked damaged, and when that was. */
    bool has_junk, has_told_waiting; /* No packet starts in what follows `passed`. */
    uint64_t blank_since;            /* When only zeros were first seen after `passed`; 0 if they are not. */
    /* A search of the zeros found no later packet, and the file has not changed since. */
    bool is_blank_searched;
    bool has_first, is_placed;
    struct frame first;
    /* Breaks ties in time. All the files of one stream have the rank of the first, as in a finished trace. */
    struct packet_range rank;
    struct live_stream *after; /* The one that it continues, until that has been read. */
    struct live_stream *followers, *next_follower;
    size_t follower_count;
    uint64_t stream_hash;                  /* Equal for the live streams of one stream. */
    const struct data_file *repeated_file; /* Where the last packet that it repeated was. */
    uint64_t repeated_offset;

    const char *copy_path;
    uint64_t copied;

    /* The merge's. */
    struct stream_state *state_in_system;
    unsigned notice_kinds; /* The kinds of notice raised since the last batch, a bit for each. */
    runnel_event *batch;
    size_t batch_next, batch_end, batch_room;
    uint64_t batch_offset; /* Where the last batch ends. */
    bool is_sifted, is_ranked, is_past_range, has_told_lateness;
};

/* For feeds, from store.c. Once a feed has set `is_whole`, the live stream may be freed. */

/* `path` is for messages and `name` for results; both are copied. */
struct live_stream *hub_add_live_stream(struct feed *feed, struct growing_trace *trace, const char *path,
                                        const char *name, runnel_error *err);

/* Makes room in memory for `size` more bytes, and returns where they go. */
uint8_t *live_stream_reserve(struct live_stream *live_stream, size_t size, runnel_error *err);

/* Says that `size` more bytes have arrived: in the room reserved, or in the file. */
void live_stream_grow(struct live_stream *live_stream, uint64_t size);

static inline bool live_stream_append(struct live_stream *live_stream, const void *bytes, size_t size,
                                      runnel_error *err)
{
    uint8_t *to = live_stream_reserve(live_stream, size, err);
    if (!to)
        return false;
    memcpy(to, bytes, size);
    live_stream_grow(live_stream, size);
    return true;
}

/* Says that bytes after `passed` have been written in place. */
void live_stream_note_overwrite(struct live_stream *live_stream);

/* Opens a file that is not held open, until live_stream_close_file(). False if it is no longer at its path.
 */
bool live_stream_open_file(struct live_stream *live_stream, runnel_error *err);

/* Frees the memory of the bytes before `offset`, where that is worth it. */
void live_stream_forget(struct live_stream *live_stream, uint64_t offset);

/* Whether the bytes before `end` had arrived by `time`, which never decreases. */
bool live_stream_had_arrived(struct live_stream *live_stream, uint64_t end, uint64_t time);

/* A rotating tracer leaves thousands of files that have been read, or that wait for their turn. Such a live
 * stream is parked, and costs nothing until it is woken. If this returns true, the caller takes it out of
 * `hub->live_streams`. */
bool live_stream_park(struct live_stream *live_stream);
void live_stream_wake(struct live_stream *live_stream);

void live_stream_close_file(struct live_stream *live_stream);
void live_stream_free(struct live_stream *live_stream);

/* From live_stream.c. Gives up to `room` events, as stream_read() does. If it gives none, `state` says
 * why. */
size_t live_stream_read(struct live_stream *live_stream, runnel_event *events, size_t room,
                        runnel_error *err);

/* About how many bytes have arrived whose events have not been given. */
uint64_t live_stream_unread_bytes(const struct live_stream *live_stream);

/* Reads no more of it. */
void live_stream_drop(struct live_stream *live_stream);

static inline bool live_stream_is_final(const struct live_stream *live_stream)
{
    return live_stream->is_whole || live_stream->feed->has_ended;
}

/* Whether reading it would do nothing. */
static inline bool live_stream_is_at_rest(const struct live_stream *live_stream)
{
    return live_stream->state == LIVE_STREAM_IDLE && live_stream->passed == live_stream->file->size &&
           !live_stream->is_void && !live_stream_is_final(live_stream);
}

/* From lookahead.c. Moves `passed` past more whole packets and returns LIVE_STREAM_BUSY, or says why it
 * cannot. */
enum live_stream_state live_stream_look_ahead(struct live_stream *live_stream, runnel_error *err);

/* For a live stream that is ending, whose packet or event at `offset` is not whole. Its writer is given a
 * moment to finish it (LIVE_STREAM_UNSURE), and then it is damage (LIVE_STREAM_BUSY). One that began after
 * the stop is ignored (LIVE_STREAM_IDLE). */
enum live_stream_state live_stream_await_rest(struct live_stream *live_stream, uint64_t offset,
                                              runnel_error *err);

/* Whether the stream has waited long enough for the bytes before `end`, which look damaged, to become
 * whole. */
bool live_stream_has_waited(struct live_stream *live_stream, uint64_t end);

/* From copy.c. Stores what has been passed, if the hub makes copies. */
bool live_stream_copy(struct live_stream *live_stream, runnel_error *err);

/* Of a sealed trace, that stores nothing, and this stores the packet that the stream has just entered. */
bool live_stream_copy_packet(struct live_stream *live_stream, runnel_error *err);

/* From succession.c. Once its first packet is known, lets other live streams find it, until it is freed. */
bool live_stream_join_successions(struct live_stream *live_stream, runnel_error *err);
void live_stream_leave_successions(struct live_stream *live_stream);

/* Makes it wait for no other live stream. */
void live_stream_stop_following(struct live_stream *live_stream);

/* Takes over from the live stream that this one continues, or returns LIVE_STREAM_QUEUED. */
enum live_stream_state live_stream_place(struct live_stream *live_stream);

/* Whether a queued live stream's turn has come. */
static inline bool live_stream_may_follow(const struct live_stream *live_stream)
{
    return live_stream->after->state == LIVE_STREAM_IDLE || live_stream->after->state == LIVE_STREAM_DONE;
}

/* Whether a live stream that this one continues has already given that packet. If it gave only the first
 * events, the stream is told to pass over those. */
bool live_stream_repeats(struct live_stream *live_stream, const struct frame *frame);

#endif
