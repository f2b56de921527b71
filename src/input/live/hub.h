/* Sources that grow. A feed takes in bytes from one path or URL; the hub holds the traces that the feeds have
 * found, and a live stream for each data stream. Everything runs on the reader's thread. */
#ifndef INPUT_LIVE_HUB_H
#define INPUT_LIVE_HUB_H

#include "ctf/model/sharing.h"
#include "input/discover.h"
#include "input/seal_packets.h"
#include "rt/timing.h"

struct live_stream;

/* How long to wait before data that looks damaged is reported, since it may only be unfinished. */
#define PATIENCE SECOND

/* Zero always means the default. Times are in nanoseconds. */
struct live_settings {
    bool follows;
    uint32_t baud;
    uint64_t order_wait;
    uint64_t relay_retry, relay_timeout;
    bool session_is_optional;          /* A relay that lacks the session is an empty source. */
    const char *copy_folder;           /* If set, what is read is also stored there, as finished traces. */
    const struct packet_key *copy_key; /* If set, the copy's data files are encrypted with it. */
    bool may_copy;                     /* `copy_folder` may be set after the source has been opened. */
};

struct feed;

struct feed_kind {
    /* Takes in what has arrived. Only a feed that `can_wait` is given milliseconds to wait for it. */
    void (*poll)(struct feed *feed, int milliseconds, runnel_error *err);
    /* Takes in more for a live stream that has nothing to give, without waiting for it. May be NULL. */
    void (*want)(struct feed *feed, struct live_stream *live_stream, runnel_error *err);
    /* After the stop, takes in more for a live stream that was stopped inside a packet. May be NULL. */
    void (*finish)(struct feed *feed, struct live_stream *live_stream, runnel_error *err);
    /* Frees the feed. Its live streams are gone by then. */
    void (*close)(struct feed *feed);
    bool can_wait;
    bool hides_live_streams; /* A new live stream may bring events older than those of all the others. */
};

struct feed {
    const struct feed_kind *kind;
    struct hub *hub;
    struct feed *next;
    const char *name;    /* The path or URL that was opened. */
    uint64_t order_wait; /* How long one stream's events may come after later ones of another. */
    uint64_t due;        /* It is not polled before this time. */
    uint64_t looked;     /* What had arrived by this time has been taken in. */
    const char *address; /* Where it listens, if it does. */
    bool has_ended;
};

/* Metadata that grows is parsed again, whole, into a new model. Earlier models stay, for their plans. */
struct growing_trace {
    struct trace_folder trace; /* It has no model, and is not in the catalog, until its text has parsed. */
    struct growing_trace *next;
    struct buffer text;
    bool is_stale;   /* The text changed since it was parsed. */
    bool is_on_disk; /* The text is read from `trace.metadata_path`. */
    uint64_t disk_state[4];
    struct shared_model *shared;
    runnel_error *fault; /* Why the latest text does not parse; NULL if it does. */
    uint64_t fault_time;
    bool has_told_fault;
    bool is_empty;   /* The text is empty, which is a fault only if data comes. */
    bool was_closed; /* It is sealed, and its writer had closed it before the last poll. */
};

struct hub {
    struct live_settings settings;
    struct catalog *catalog;
    struct read_context *reading;
    struct discovery_request request; /* Without its paths. */
    atomic_bool must_stop;
    uint64_t stop_time; /* When the feeds were stopped; 0 before. */

    struct feed *feeds;
    struct growing_trace *traces;
    struct shared_model *models;
    struct map models_by_bytes, models_by_digest;
    struct originals originals;
    size_t model_bytes;
    struct live_stream *all_live_streams; /* A list. */
    size_t all_live_stream_count;
    struct live_stream **live_streams; /* Those that are not parked. There is room for all. */
    size_t live_stream_count, live_stream_capacity;
    struct live_stream **successions; /* Those that can continue each other, by stream and then by start. */
    size_t succession_count, succession_capacity;
    bool has_news;           /* A live stream has come or grown since the reader last cleared this. */
    bool has_packets;        /* Some live stream has had a packet. */
    size_t descriptor_count; /* Held by live streams. */
    size_t held_bytes;       /* In the memory of live streams. */
    struct map copies;       /* By folder. */
    struct seal_history seal_history;
    runnel_error failure; /* Of a feed. It ends the reading once what had arrived has been given. */
};

/* Whether these paths need a hub, and cannot be read as finished traces. */
bool hub_is_needed(const struct discovery_request *request, const struct live_settings *settings);

/* Opens a feed for each path. The members before `must_stop`, but for `request`, must be set. */
bool hub_open(struct hub *hub, const struct discovery_request *request, runnel_error *err);

/* Polls the feeds that are due, after waiting up to `wait` nanoseconds for one of them. */
void hub_poll(struct hub *hub, uint64_t wait);

/* Polls each feed once more, and ends it. `must_stop` must be set. */
void hub_stop(struct hub *hub);

/* The user's order wait, or else the feed's own. */
static inline uint64_t feed_order_wait(const struct feed *feed)
{
    return feed->hub->settings.order_wait ? feed->hub->settings.order_wait : feed->order_wait;
}

/* What is added to the times of a trace that has its model. */
static inline struct wide hub_clock_shift(const struct hub *hub, const struct trace_folder *folder)
{
    return wide_add(hub->request.clock_shift, folder->clock_offset);
}

/* Whether this poll of a folder is the last. */
static inline bool hub_is_ending(const struct hub *hub)
{
    return hub->stop_time || !hub->settings.follows;
}

/* Reports, as damage, what had arrived and will not be given. */
void hub_report_unread(struct hub *hub);

/* Once all that arrived has been read: reports what is missing from sealed traces. */
void hub_check_seals(const struct hub *hub);

/* Asks the live stream's feed for more. */
void hub_want(struct hub *hub, struct live_stream *live_stream);

void hub_close(struct hub *hub);

/* For feeds. Makes a zeroed structure of `size` bytes that starts with a feed. */
void *hub_add_feed(struct hub *hub, const struct feed_kind *kind, size_t size, uint64_t order_wait,
                   runnel_error *err);

/* Reports, as damage, that the reading ends with so many bytes of a source unread. */
void feed_report_unread(const struct feed *feed, uint64_t bytes);

/* Each adds a feed. `trace` is that of the metadata that the user named, or NULL. */
bool follow_open(struct hub *hub, const char *path, struct growing_trace *trace, bool is_alone,
                 runnel_error *err);
bool device_open(struct hub *hub, const char *path, struct growing_trace *trace, runnel_error *err);
bool datagrams_open(struct hub *hub, const char *url, struct growing_trace *trace, runnel_error *err);
bool session_open(struct hub *hub, const char *url, runnel_error *err);

/* The rest is from growth.c. */

/* Both strings are copied. */
struct growing_trace *hub_add_trace(struct hub *hub, const char *metadata_path, const char *name,
                                    runnel_error *err);

/* Brings the trace's model up to date. Text that does not parse is no failure: more may come. */
bool trace_refresh(struct hub *hub, struct growing_trace *trace, runnel_error *err);

/* Reports metadata that has not parsed for a while or, as an error, metadata that `is_final`. */
void trace_tell_fault(struct hub *hub, struct growing_trace *trace, bool is_final);

/* Whether the traces and live streams found so far leave memory for more. */
bool hub_has_room(const struct hub *hub, runnel_error *err);

/* The bytes that the trace's model was parsed from. */
const char *trace_model_bytes(const struct growing_trace *trace, size_t *size);

void hub_free_traces(struct hub *hub);

/* From copy.c. Gives each copied trace its metadata. Returns the folder to read, below the copy's, so that
 * streams keep their names; or NULL with `err` set. */
const char *hub_finish_copies(struct hub *hub, runnel_error *err);

#endif
