/* librunnel-rt records the events of runnel_trace.h, and of tracers made by `runnel gen --runtime`.
 *
 * A program that is run by `runnel record`, or with RUNNEL_RT_OUTPUT set, needs nothing from this header.
 * Events may be traced from any thread and from signal handlers; the three calls below may be made from any
 * thread, but not from a signal handler.
 *
 * The functions of runnel/error.h are librunnel's. With this library alone, show an error's `message`, and
 * its `file` if that is not empty. */
#ifndef RUNNEL_RT_H
#define RUNNEL_RT_H

#include <runnel/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For runnel_rt_opts.mode: what a thread does when its ring is full. */
enum {
    RUNNEL_RT_DISCARD = 1,   /* Drops the new event. The default with an output. */
    RUNNEL_RT_BLOCK = 2,     /* Waits for room. */
    RUNNEL_RT_OVERWRITE = 3, /* Drops the oldest events. The default with no output. */
};

/* Write `runnel_rt_opts o = { .size = sizeof o, ... };`. Zero always means the default. Members are only
 * appended. One that this version does not know must be zero, or the call fails. */
typedef struct runnel_rt_opts {
    size_t size;
    const char *output;    /* A folder, or "udp://HOST:PORT". NULL leaves the events in the rings. */
    const char *rings;     /* The folder for ring files. By default they are inside the output. */
    uint32_t mode;         /* One of the three above. */
    uint32_t ring_bytes;   /* For each thread: a power of two. 1 MiB by default. */
    uint32_t packet_bytes; /* Also bounds an event. 64 KiB by default, or 8 KiB over UDP. */
    uint64_t rotate_bytes; /* Begins a new chunk of the trace before the last one passes this size. */
    uint64_t
        max_bytes; /* Drops the oldest chunks, or with no output the oldest ring files, to stay within it. */
    const char *events;    /* Only events whose names match one of these patterns, which commas separate. */
    const char *exclude;   /* And none of these. */
    const char *log_level; /* Only events that are at least as severe, such as "warning" or "4". */
} runnel_rt_opts;

/* Starts to record every tracer of the process. `opts` must have `output` or `rings`, and is not kept. It
 * fails if the process is being recorded already, as under `runnel record`; that recording goes on. */
RUNNEL_API bool runnel_rt_start(const runnel_rt_opts *opts, runnel_error *err);

/* Writes what the rings hold as new traces inside `folder`. Recording goes on. */
RUNNEL_API bool runnel_rt_snapshot(const char *folder, runnel_error *err);

/* Ends the recording, if there is one, even if `err` is set. Returns whether `err` is clear; a failure to
 * write any part of the recording sets it. exit() ends the recording too. */
RUNNEL_API bool runnel_rt_stop(runnel_error *err);

/* The rest is for generated code alone. */

typedef struct runnel_rt_tracer {
    uint32_t recording; /* Not 0 while it is recorded. */
    uint32_t version;
    const char *const *metadata; /* Pieces of text, then NULL. */
    void *own[2];                /* The library's. */
} runnel_rt_tracer;

typedef struct runnel_rt_switch {
    uint32_t recording; /* Not 0 while this event is recorded. */
    int32_t log_level;  /* Negative if it has none. */
    const char *name;
} runnel_rt_switch;

/* From version 2 on, a tracer is the start of this. */
typedef struct runnel_rt_switched_tracer {
    runnel_rt_tracer tracer;
    runnel_rt_switch *switches; /* One for each event, and then one with no name. */
} runnel_rt_switched_tracer;

/* Where the next event goes. Positions count bits. */
typedef struct runnel_rt_room {
    uint8_t *buffer;
    uint32_t at, limit;
    uint64_t time, gap; /* The event's time, and how long after the last event that is. */
} runnel_rt_room;

#define RUNNEL_RT_IS_RECORDING(owner)                                                                        \
    __builtin_expect(__atomic_load_n(&(owner).recording, __ATOMIC_RELAXED) != 0, 0)

RUNNEL_API void runnel_rt_register(runnel_rt_tracer *tracer);
RUNNEL_API void runnel_rt_unregister(runnel_rt_tracer *tracer);

/* An event begins, and then ends by a commit or by a failure to make room. NULL: it is not recorded. */
RUNNEL_API runnel_rt_room *runnel_rt_begin(runnel_rt_tracer *tracer);

/* For an event that would end at `end`, past the limit. If true, the caller measures it again. */
RUNNEL_API bool runnel_rt_make_room(runnel_rt_room *room, uint32_t end);

/* An `end` past the limit discards the event. */
RUNNEL_API void runnel_rt_commit(runnel_rt_room *room, uint32_t end);

#ifdef __cplusplus
}
#endif

#endif
