/* One data stream that grows. The usual stream reader takes the end of its bytes for the end of the file, so
 * a scout goes ahead of it, and shows it only what is whole. */
#ifndef SOURCE_LIVE_TRACK_H
#define SOURCE_LIVE_TRACK_H

#include "source/live/hub.h"
#include "source/stream.h"

enum track_state {
    TRACK_BUSY,   /* Reading again may give more. */
    TRACK_UNSURE, /* What comes next looks damaged, and is given a moment to be explained. */
    TRACK_QUEUED, /* It continues a track that has more to give. */
    TRACK_IDLE,   /* It has given all that is whole. */
    TRACK_DONE,
};

enum { TRACK_ARRIVALS = 8 };

struct track {
    struct track *next, **link; /* In the hub's list. */
    struct feed *feed;
    void *user; /* The feed's. */
    struct growing_trace *trace;
    struct data_file *file;  /* It outlasts the track. Its size is what has arrived. */
    const char *path;        /* Where a track on disk is now. */
    uint64_t size_at_stop;   /* UINT64_MAX until the feeds are stopped. */
    bool is_whole;           /* No more will arrive. */
    bool is_void;            /* What had arrived cannot be read any more. */
    bool is_from_ring;       /* It is the end of a stream that a collector did not store. */
    bool is_trimmed;         /* Such a track has all of the packet that this one was cut in. */
    bool gaps_are_told;      /* The feed reports lost packets itself. */
    struct wide quiet_until; /* The feed's promise that no event that has yet to arrive is earlier. */

    enum track_state state;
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

    /* When they came. Those before `ripe` have waited long enough for other streams. */
    struct arrival {
        uint64_t end, time;
    } arrivals[TRACK_ARRIVALS];
    size_t arrival_count;
    uint64_t ripe;

    /* The scout's. */
    struct span span;
    uint64_t passed;                 /* The stream may read up to here. */
    uint64_t scouted;                /* The size at which it last found nothing to pass. */
    uint64_t doubt_end, doubt_time;  /* What had arrived when something looked damaged, and when that was. */
    bool has_junk, has_told_waiting; /* No packet starts in what follows `passed`. */
    uint64_t blank_since;            /* When only zeros were first seen after `passed`; 0 if they are not. */
    bool is_blank_searched;          /* The zeros hid no later packet, and the file has not changed since. */
    bool has_first, is_placed;
    struct frame first;
    struct span rank; /* What breaks ties: that of the first track of its stream, as in a finished trace. */
    struct track *after; /* The one that it continues, until that has been read. */
    struct track *followers, *next_follower;
    size_t follower_count;
    uint64_t stream_hash;                  /* Equal for the tracks of one stream. */
    const struct data_file *repeated_file; /* Where the last packet that it repeated was. */
    uint64_t repeated_offset;

    const char *copy_path;
    uint64_t copied;

    /* The merge's. */
    struct trail *trail;
    unsigned notice_kinds; /* Those since the last batch, a bit for each. */
    runnel_event *batch;
    size_t batch_next, batch_end;
    uint64_t batch_offset; /* Where the last batch ends. */
    bool is_sifted, is_ranked, is_past_range, has_told_lateness;
};

/* For feeds, from store.c. Once a feed has set `is_whole`, the track may be freed. */

/* `path` is for messages and `name` for results; both are copied. */
struct track *hub_add_track(struct feed *feed, struct growing_trace *trace, const char *path,
                            const char *name, runnel_error *err);

/* Makes room in memory for `size` more bytes, and returns where they go. */
uint8_t *track_reserve(struct track *track, size_t size, runnel_error *err);

/* Says that `size` more bytes have arrived: in the room reserved, or in the file. */
void track_grow(struct track *track, uint64_t size);

static inline bool track_append(struct track *track, const void *bytes, size_t size, runnel_error *err)
{
    uint8_t *to = track_reserve(track, size, err);
    if (!to)
        return false;
    memcpy(to, bytes, size);
    track_grow(track, size);
    return true;
}

/* Says that bytes after `passed` have been written in place. */
void track_note_overwrite(struct track *track);

/* Opens a file that is not held open, until track_close_file(). False if it is no longer at its path. */
bool track_open_file(struct track *track, runnel_error *err);

/* Frees the memory of the bytes before `offset`, where that is worth it. */
void track_forget(struct track *track, uint64_t offset);

/* Whether the bytes before `end` had arrived by `time`, which never decreases. */
bool track_had_arrived(struct track *track, uint64_t end, uint64_t time);

/* A rotating tracer leaves thousands of files that are read or await their turn. Such a track is parked: the
 * caller takes it out of `hub->tracks` if this returns true, and it costs nothing until it is woken. */
bool track_park(struct track *track);
void track_wake(struct track *track);

void track_close_file(struct track *track);
void track_free(struct track *track);

/* From track.c. Gives up to `room` events, as stream_read() does. After none, `state` says why. */
size_t track_read(struct track *track, runnel_event *events, size_t room, runnel_error *err);

/* About how many bytes have arrived whose events have not been given. */
uint64_t track_unread_bytes(const struct track *track);

/* Reads no more of it. */
void track_drop(struct track *track);

static inline bool track_is_final(const struct track *track)
{
    return track->is_whole || track->feed->has_ended;
}

/* Whether reading it would do nothing. */
static inline bool track_is_at_rest(const struct track *track)
{
    return track->state == TRACK_IDLE && track->passed == track->file->size && !track->is_void &&
           !track_is_final(track);
}

/* From scout.c. Moves `passed` past more whole packets and returns TRACK_BUSY, or says why it cannot. */
enum track_state track_scout(struct track *track, runnel_error *err);

/* For a final track whose packet or event at `offset` is not whole. Its writer is given a moment to finish it
 * (TRACK_UNSURE), and then it is damage (TRACK_BUSY). One that began after the stop is ignored (TRACK_IDLE).
 */
enum track_state track_await_rest(struct track *track, uint64_t offset, runnel_error *err);

/* Whether what looks damaged before `end` has been given its moment. */
bool track_has_waited(struct track *track, uint64_t end);

/* From copy.c. Stores what has been passed, if the hub makes copies. */
bool track_copy(struct track *track, runnel_error *err);

/* From succession.c. Once its first packet is known, lets other tracks find it, until it is freed. */
bool track_join_successions(struct track *track, runnel_error *err);
void track_leave_successions(struct track *track);

/* Makes it wait for no other track. */
void track_stop_following(struct track *track);

/* Takes over from the track that this one continues, or returns TRACK_QUEUED. */
enum track_state track_place(struct track *track);

/* Whether a queued track's turn has come. */
static inline bool track_may_follow(const struct track *track)
{
    return track->after->state == TRACK_IDLE || track->after->state == TRACK_DONE;
}

/* Whether a track that this one continues has already given that packet. If it gave only the first
 * events, the stream is told to pass over those. */
bool track_repeats(struct track *track, const struct frame *frame);

#endif
