/* Reading traces: open them, choose events, and take those in time order. */
#ifndef RUNNEL_READER_H
#define RUNNEL_READER_H

#include <runnel/classes.h>
#include <runnel/event.h>
#include <runnel/notice.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct runnel_reader runnel_reader; /* One thread at a time, with its events and fields. */

/* For runnel_reader_opts.flags. */
enum {
    RUNNEL_STRICT = 1 << 0,   /* Fail at the first damage, instead of reading past it. */
    RUNNEL_VALIDATE = 1 << 1, /* Apply every rule of the format; each breach is an error notice. */
    RUNNEL_RESYNC = 1 << 2,   /* In a stream with no packets, guess where events resume after damage. */
    RUNNEL_STREAM_INTERSECTION = 1 << 3, /* Of each trace, only the time that all its streams cover. */
    RUNNEL_FOLLOW = 1 << 4,      /* Wait for more, until runnel_reader_stop(); see docs/streaming.md. */
    RUNNEL_ALLOW_CLEAR = 1 << 5, /* With a key, also read traces and packets that are not encrypted. */
};

/* Added to the times of some traces, as when the clocks of two hosts disagree. */
typedef struct runnel_trace_offset {
    const char *trace; /* The name of their host, or the path that they lie under. */
    int64_t nanoseconds;
} runnel_trace_offset;

/* Write `runnel_reader_opts o = { .size = sizeof o, ... };`. Zero always means the default. Members are only
 * appended, leaving no padding. One that this version does not know must be zero, or the call fails. */
typedef struct runnel_reader_opts {
    size_t size;
    const char *metadata_path; /* If set, each path is a data stream, a folder of them, a pipe or "-". */
    const char *key_path;      /* The key of encrypted packets: a file of 64 hexadecimal digits. */
    runnel_notice_handler *on_notice;
    void *notice_context;
    size_t max_event_bytes; /* A larger event is damage. The default, 256 MiB, is also the most. */
    uint32_t flags;
    uint32_t threads;        /* The default is the processors that the process may use; 1 starts none. */
    int64_t clock_offset_ns; /* Added to every time. */
    uint32_t baud;           /* Of a serial device. By default its speed is left as it is. */
    uint32_t order_wait_ms;  /* How long an event of a growing source waits for idle streams. */
    const char *rules_path; /* A file of rules, in place of those that the traces carry; see docs/rules.md. */
    const runnel_trace_offset *clock_offsets; /* A list that ends with a NULL `trace`. */
} runnel_reader_opts;

/* Opens the traces under `path`: a folder, searched recursively, a file named "metadata", or a net:// or
 * udp:// address. `opts` may be NULL; neither argument is kept. Returns a reader to pass to
 * runnel_reader_close(), or NULL with `err` set. The calls that take no error accept that NULL too. */
RUNNEL_API runnel_reader *runnel_reader_open(const char *path, const runnel_reader_opts *opts,
                                             runnel_error *err);
/* The same for several paths, whose events are merged. */
RUNNEL_API runnel_reader *runnel_reader_open_paths(const char *const *paths, size_t count,
                                                   const runnel_reader_opts *opts, runnel_error *err);
RUNNEL_API void runnel_reader_close(runnel_reader *reader);

/* The metadata of each trace folder in turn; NULL past the last. Folders whose metadata is the same share it.
 */
RUNNEL_API const runnel_metadata *runnel_reader_metadata(const runnel_reader *reader, size_t index);

/* The select calls come before the first event is taken. */

/* Keeps the events whose name matches this pattern or an earlier one. `*`, `?` and `[...]` are as in the
 * shell. Fails with RUNNEL_NOT_FOUND if no class matches. */
RUNNEL_API bool runnel_reader_select_events(runnel_reader *reader, const char *pattern, runnel_error *err);

/* Leaves out the events whose name matches this pattern, even if runnel_reader_select_events() names them. It
 * fails as that does. */
RUNNEL_API bool runnel_reader_exclude_events(runnel_reader *reader, const char *pattern, runnel_error *err);

/* Keeps the events from `begin` to `end`, inclusive, in nanoseconds. INT64_MIN and INT64_MAX leave a side
 * open. It replaces an earlier range. */
RUNNEL_API bool runnel_reader_select_time(runnel_reader *reader, int64_t begin, int64_t end,
                                          runnel_error *err);

/* Keeps only the first `count` of the events that the other calls select. */
RUNNEL_API bool runnel_reader_limit_events(runnel_reader *reader, uint64_t count, runnel_error *err);

/* Reads a time as the runnel command does: "2024-05-31 14:30:05.25", ISO 8601, "14:30:05" on the date of the
 * first event, seconds from the clock's origin, or "+1.5s" from the first event. With no zone, a date or a
 * time of day is in local time. `*time` is in nanoseconds; one that does not fit becomes INT64_MIN or
 * INT64_MAX. Call it before the first event is taken. On a source that grows, it may wait for that event. */
RUNNEL_API bool runnel_reader_parse_time(runnel_reader *reader, const char *text, int64_t *time,
                                         runnel_error *err);

/* Goes, forward or back, to the first selected event at or after `time`. A pipe or a source that grows can
 * only go forward. */
RUNNEL_API bool runnel_reader_seek(runnel_reader *reader, int64_t time, runnel_error *err);

/* Returns the next event in time order, or NULL: at the end if `err` is still clear, otherwise on failure.
 * The event, its values and its strings belong to `reader`, and last until it is moved on: by taking,
 * counting or seeking, or by closing it. */
RUNNEL_API const runnel_event *runnel_reader_next(runnel_reader *reader, runnel_error *err);

/* Takes the next events at once, and returns how many are in `*events`; 0 where runnel_reader_next() gives
 * NULL. They all last until `reader` is moved on, but an event's values last only until another event is
 * read or copied. */
RUNNEL_API size_t runnel_reader_next_batch(runnel_reader *reader, const runnel_event *const **events,
                                           runnel_error *err);

/* Takes all the selected events that are left, and returns their number. On a reader that has given no event
 * yet, this needs no order and uses every thread. */
RUNNEL_API uint64_t runnel_reader_count(runnel_reader *reader, runnel_error *err);

/* A handle for reading one field quickly from each event that has it; it lasts as long as `reader`.
 * `events` is a pattern for their names, or NULL for all. `path` is a name, or names joined by dots, and is
 * looked for in the payload, then in the contexts, then in the packet's context. Fails if no class has such a
 * field that can be read as `type`. */
RUNNEL_API const runnel_field *runnel_reader_field(runnel_reader *reader, const char *events,
                                                   const char *path, runnel_type type, runnel_error *err);

/* Called often while data is read, as a notice handler is. `total` is the size of the data files, or 0 if it
 * is not known; seeking reads less. Returning false ends the reading with RUNNEL_STOPPED. */
typedef bool runnel_progress_handler(void *context, uint64_t bytes_read, uint64_t total);

/* Call it before the first event is taken. `handler` may be NULL. */
RUNNEL_API void runnel_reader_watch(runnel_reader *reader, runnel_progress_handler *handler, void *context);

/* Makes a source that grows end with what has arrived: one that is followed, a serial device, net:// or
 * udp://. It does nothing to others. Any thread, and a signal handler, may call it while the reader is open.
 */
RUNNEL_API void runnel_reader_stop(runnel_reader *reader);

/* What was lost in the part read so far. It is kept up to date, and lasts as long as the reader. */
RUNNEL_API const runnel_losses *runnel_reader_losses(const runnel_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
