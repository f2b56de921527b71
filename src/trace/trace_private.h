/* The members of a trace. */
#ifndef TRACE_TRACE_PRIVATE_H
#define TRACE_TRACE_PRIVATE_H

#include "trace/resume.h"
#include "trace/rules/rules.h"
#include "trace/trace.h"

#include <pthread.h>

struct watch {
    runnel_progress_handler *handler;
    void *context;
    atomic_ulong kibibytes_read;
    uint64_t total;
};

struct trace {
    struct catalog catalog;
    struct layouts layouts;
    struct rules rules;
    struct wide clock_shift;
    const runnel_trace_offset *clock_offsets;
    struct packet_key *key;
    struct hub *hub;
    struct time_range *intersections; /* By folder; NULL unless they were asked for. */
    struct read_settings settings;
    uint32_t flags;
    unsigned threads;
    size_t batch_room;
    bool excuses_names, shows_classes;
    struct watch watch;
    checkpoint_finder *find_checkpoint; /* May be NULL. */
    void *finder_context;

    pthread_mutex_t lock; /* Over the rest. */
    runnel_notice_handler *on_notice;
    void *notice_context;
    runnel_losses losses;
    bool notifies_once, repeats_notices;
    struct arena notice_arena;
    struct map given_notices;
    runnel_error notice_failure; /* A notice could not be remembered. */
    /* The cursor that was closed last, with the plans that it compiled and the packets that it found. The one
     * cursor of a trace that is read once stays here until it is opened, and comes back when it is closed. */
    struct cursor *idle_cursor;
};

/* From open.c. What each of so many streams may keep in memory. */
size_t window_bytes_among(size_t stream_count);
size_t batch_room_among(size_t stream_count);

/* Replaces provisional layouts with certain ones. No cursor may have read from them. */
bool trace_rebuild_layouts(struct trace *trace, struct read_context *reading, runnel_error *err);

/* False, with `err` set, if a notice could not be remembered: its loss might be counted twice. */
bool trace_check_notices(struct trace *trace, runnel_error *err);

#endif
