/* A query says which events are wanted. It is a value: copy it, and change the copy. */
#ifndef TRACE_QUERY_H
#define TRACE_QUERY_H

#include "ctf/decode/event.h"
#include "system/cut.h"
#include "trace/trace.h"

/* An event must pass the filters of all kinds. Of those of tids, or of pids, one is enough. */
enum filter_kind { FILTER_WHERE, FILTER_TID, FILTER_PID, FILTER_KINDS };

struct name_pattern {
    const char *text;
    bool excludes; /* It leaves out what it matches, whatever the other patterns say. */
};

struct query {
    struct time_range range;
    struct name_pattern *patterns; /* Of event names. If none includes, every class is a candidate. */
    size_t pattern_count;
    const struct expression *filters[FILTER_KINDS];
    struct id_set tids, pids; /* What the filters of those kinds ask for. */
    /* If set, only the thread with this utid is selected; or if that is -1, only the process with this upid.
     * It takes a cursor that follows threads. */
    const runnel_thread *only;
    uint64_t limit; /* UINT64_MAX for none. */

    struct vocabulary rules; /* The user's. */
    struct symbols *symbols; /* For the names of functions; may be NULL. */
};

#define QUERY_ALL ((struct query){ .range = ALL_TIME, .limit = UINT64_MAX })

/* These check what they are given against the trace, and keep a copy of it in the arena. */
bool query_add_pattern(struct query *query, struct arena *arena, struct trace *trace,
                       struct name_pattern pattern, runnel_error *err);
bool query_add_filter(struct query *query, struct arena *arena, struct trace *trace, const char *text,
                      runnel_error *err);
bool query_add_id(struct query *query, struct arena *arena, struct trace *trace, enum filter_kind kind,
                  int64_t id, runnel_error *err);

/* `key` may be NULL, to pair by thread. */
bool query_add_span_rule(struct query *query, struct arena *arena, struct trace *trace, const char *begin,
                         const char *end, const char *key, runnel_error *err);

bool query_wants_class(const struct query *query, const struct event_class *cls);

static inline bool query_admits_thread(const struct query *query, const runnel_thread *thread)
{
    const runnel_thread *only = query->only;
    return !only || (only->utid >= 0 ? thread->utid == only->utid : thread->upid == only->upid);
}

static inline bool query_selects_threads(const struct query *query)
{
    return query->filters[FILTER_TID] || query->filters[FILTER_PID] || query->only;
}

/* Whether it may leave out events that are within its time range. */
static inline bool query_filters(const struct query *query)
{
    return query->pattern_count || query->filters[FILTER_WHERE] || query_selects_threads(query);
}

bool class_matches(const struct event_class *cls, const char *pattern);

/* Fails with RUNNEL_NOT_FOUND, and a suggestion, unless some class of the catalog matches. */
bool pattern_check(const struct catalog *catalog, const char *pattern, runnel_error *err);

#endif
