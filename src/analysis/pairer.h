/* Pairing begins with their ends. If events were lost between the two, they may belong to different spans, so
 * they are not paired. */
#ifndef ANALYSIS_PAIRER_H
#define ANALYSIS_PAIRER_H

#include "analysis/span_store.h"
#include "table/scope_json.h"

/* How a span ends, or how far it had come when the range did. */
struct span_end {
    const runnel_event *event; /* NULL if it has not ended. */
    int64_t time;              /* TIME_NONE if its end may have been lost. */
    uint64_t self;             /* Its time outside the spans nested in it. */
    bool is_nested;            /* It lies wholly inside or outside every other nested span of its owner. */
};

/* A moment up to which the spans of a stack have been open: one of them ends, or the range does. */
struct stack_change {
    int64_t time;
    uint32_t first_certain;           /* The spans below this one may have ended while events were lost. */
    const struct open_span *selected; /* The span that ends, if its end is selected; else NULL. */
};

/* Each selected span goes to one of the first three, any of which may be NULL. */
struct span_listener {
    void *context;
    /* It lies wholly in the query's range. */
    void (*whole)(void *context, const struct open_span *span, const struct span_end *end, runnel_error *err);
    /* It has no end, or the range cuts it. */
    void (*open)(void *context, const struct open_span *span, const struct span_end *end, runnel_error *err);
    /* It must have ended, at a time that the trace does not tell. */
    void (*discarded)(void *context, const struct open_span *span, runnel_error *err);

    /* With this, every event in the range is read, and each is shown here after its pairing. */
    void (*saw)(void *context, const runnel_event *event, const struct event_thread *thread, bool is_in_span,
                runnel_error *err);
    /* After the last of the calls above. */
    void (*finish)(void *context, runnel_error *err);

    /* Before any span of a thread's or a CPU's stack ends, selected or not, and for each stack at the end. */
    void (*changing)(void *context, struct span_stack *stack, const struct stack_change *change,
                     runnel_error *err);

    /* With `wants_fields`: makes what a span keeps of its begin, in place of the payload's JSON. The pairer
     * frees it. A span that a checkpoint gave keeps the JSON, but is never whole. */
    char *(*note_begin)(void *context, const runnel_event *event, runnel_error *err);

    /* Whether a checkpoint is to have an open span of a stack. If it is NULL, it has all. */
    bool (*saves)(void *context, const struct open_span *span);

    /* An event in the range discards a span, and one of the two is selected. The span may be early. */
    void (*discarded_by)(void *context, const struct open_span *span, const struct span_end *end,
                         runnel_error *err);

    bool wants_fields; /* Of begins. */
    bool sees_history; /* `saw` gets the events that are read outside the range too. */
    bool needs_times;  /* Of every event that it sees, and not only of begins and ends. */
    /* Whole spans are right without the events before the range, but for their depth, and unless the pairer
     * sets `has_missed_history`. */
    bool may_skip_history;
};

struct pairer {
    uint64_t unmatched_begins, unmatched_ends; /* Of the selected events. */
    size_t open_count;
    bool has_missed_history; /* It has stopped, since it cannot tell an end's begin without earlier events. */

    /* Private to this folder. */
    struct pass *pass;
    struct system *system;
    struct span_listener listener;
    struct span_actions actions;
    struct array thread_stacks, cpu_stacks;
    struct keyed_spans keyed;
    struct evaluator evaluator;
    struct scope_writer payloads;
    struct buffer text;
    bool pairs_early; /* Events before the range too. */
    bool has_guessed_threads;
    uint64_t threadless_count, overflow_count, doubted_count;
    runnel_error failure; /* Of a call that has no error to set. */
};

/* Adds the pairer to a pass. It must not move. Whatever it returns, pairer_free() must follow. */
bool pairer_begin(struct pairer *pairer, struct pass *pass, const struct span_listener *listener,
                  runnel_error *err);

/* It may be zeroed. */
void pairer_free(struct pairer *pairer);

/* The spans that a thread has open now; it may be NULL if there are none. */
struct span_stack *pairer_thread_stack(const struct pairer *pairer, const struct thread *thread);

/* Visits the spans that are open now, each stack from its bottom, until `err` is set. */
typedef void open_span_visitor(void *context, const struct open_span *span, runnel_error *err);
void pairer_each_open_span(const struct pairer *pairer, open_span_visitor *visit, void *context,
                           runnel_error *err);

/* Whether some open span began in these times. */
bool pairer_has_open_span(const struct pairer *pairer, int64_t begin, int64_t end);

#endif
