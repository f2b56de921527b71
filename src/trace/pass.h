/* A pass reads a trace once, with its threads followed, and shows the events to any number of observers. */
#ifndef TRACE_PASS_H
#define TRACE_PASS_H

#include "trace/cursor.h"

/* Events in order of time, each with its thread. Some are outside the query's range, or of classes that the
 * observer did not ask for. */
struct event_run {
    const runnel_event *const *events;
    const struct event_thread *threads;
    size_t count;
};

enum save_moment {
    SAVE_STATE,   /* What is needed to go on from here. */
    SAVE_SUMMARY, /* At the end of a cut: what the cut's own events will not tell. */
};

/* Any of the functions may be NULL. */
struct observer {
    void *context;
    /* NULL for none. USE_ALWAYS makes sense only with `needs_history`. */
    enum class_use (*use_of)(void *context, const struct event_class *cls);
    void (*take)(void *context, const struct event_run *run, runnel_error *err);
    /* Once, after the last run that it gets. */
    void (*finish)(void *context, runnel_error *err);
    /* Past the range's end, it gets runs for as long as this holds. */
    bool (*wants_more)(void *context);
    bool needs_history; /* Reading must start at the trace's start. */

    /* They call checkpoint_save() and checkpoint_load() for their own sections. */
    void (*save)(void *context, enum save_moment moment, struct buffer *out, runnel_error *err);
    void (*load)(void *context, const struct checkpoint *checkpoint, runnel_error *err);
};

struct pass_opts {
    struct name_pool *names;             /* For names that must outlast the pass; may be NULL. */
    const struct checkpoint *checkpoint; /* If set, the range begins no earlier than it. */
    bool is_silent;
};

struct pass;

/* What the query and the options point to must outlast the pass. `opts` may be NULL. */
struct pass *pass_open(struct trace *trace, const struct query *query, const struct pass_opts *opts,
                       runnel_error *err);

/* It may be NULL. */
void pass_close(struct pass *pass);

/* Before the first step. */
bool pass_add(struct pass *pass, const struct observer *observer, runnel_error *err);

/* Shows no more events to the observers of that context, and does not tell them to finish. They still save.
 */
void pass_drop(struct pass *pass, const void *context);

/* Shows one run. False once every observer has finished, or with `err` set. */
bool pass_step(struct pass *pass, runnel_error *err);

/* Steps to the end. False with `err` set. */
bool pass_run(struct pass *pass, runnel_error *err);

/* Steps until every event before `time` has been shown and no other, and appends the sections of a checkpoint
 * there. With a cut, only its threads are saved. The trace's clock must not step back across that time. */
bool pass_save_at(struct pass *pass, int64_t time, const struct cut *cut, struct buffer *out,
                  runnel_error *err);

/* After the last step: appends the sections that a cut needs besides. */
bool pass_save_summary(struct pass *pass, const struct cut *cut, struct buffer *out, runnel_error *err);

/* Ends the reading after this step, as if the trace ended there. */
void pass_stop(struct pass *pass);

/* The first must come before the first step. The second tells whether no stream's packets step back in time.
 */
void pass_learn_order(struct pass *pass);
bool pass_is_in_order(const struct pass *pass);

/* The end of the range, which a limit may have made earlier. */
int64_t pass_end(const struct pass *pass);

/* Makes the next step the last, with no observer told to finish. */
void pass_abandon(struct pass *pass);

struct trace *pass_trace(const struct pass *pass);
const struct query *pass_query(const struct pass *pass);
struct system *pass_system(const struct pass *pass);

/* Whether it starts at the trace's start, or with the state that that would give. */
bool pass_has_history(const struct pass *pass);

/* The selected time, for one host. Both ends are included. */
struct traced_time pass_range(const struct pass *pass, const struct host *host);

/* The part of that in which the host was traced. It is final once observers finish. */
struct traced_time pass_clip(const struct pass *pass, const struct host *host, struct traced_time traced);

/* The cut that a host's traces are; NULL if they are none, or several. */
const struct cut *pass_cut(const struct pass *pass, const struct host *host);

/* Whether the query selects a thread whatever its event is. */
bool pass_selects_thread(struct pass *pass, const runnel_thread *thread, runnel_error *err);

/* Warns that an answer is uncertain, unless the pass is silent. */
void pass_doubt(struct pass *pass, const char *format, ...) PRINTF_LIKE(2);

/* For an event that an observer would have used, had it had a time. Their number is told at the end. */
void pass_count_untimed(struct pass *pass);

static ALWAYS_INLINE bool event_has_time(const runnel_event *event)
{
    return event->time != TIME_NONE && event->time != TIME_WIDE;
}

#endif
