/* Keeping a recording within a size, by dropping its oldest parts. Their events are counted as discarded. */
#ifndef RT_QUOTA_H
#define RT_QUOTA_H

#include "rt/view.h"

/* The trace that counts the events of the chunks that were dropped. A UUID's first digits follow. */
#define DROPPED_PREFIX "dropped-"

/* Some events, and when the last of them was. */
struct event_total {
    uint64_t count, end_time;
};

/* A chunk that is no longer written to. */
struct closed_chunk {
    struct closed_chunk *next;
    char trace_name[TRACE_NAME_BYTES];
    uint32_t number;
    uint64_t bytes;
    struct event_total events;
    uint64_t lost_events; /* Of a trace's last chunk: those that the trace itself counts as discarded. */
};

/* The chunks of one collector's traces. It needs quota_free(). */
struct quota {
    const char *output;
    uint64_t most_bytes, bytes;
    struct closed_chunk *oldest, *newest;
    uint64_t start_time;
    int64_t epoch;
    char uuid[UUID_CHARACTERS + 1]; /* Of the trace that counts. */
    struct event_total dropped;     /* The chunks' events, and the losses that only they told of. */
    uint64_t dropped_events;        /* The chunks' events alone. */
};

/* `output` is kept. */
bool quota_begin(struct quota *quota, const char *output, uint64_t most_bytes, runnel_error *err);

/* Counts bytes that are about to be stored, and drops as many closed chunks as it takes to make room. */
bool quota_charge(struct quota *quota, uint64_t bytes, runnel_error *err);

/* The chunk is copied. */
bool quota_add_chunk(struct quota *quota, const struct closed_chunk *chunk, runnel_error *err);

void quota_free(struct quota *quota);

#endif
