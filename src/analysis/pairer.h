/* Pairing begins with their ends. A pair that a loss between its events could have falsified is no span.
 */
#ifndef ANALYSIS_PAIRER_H
#define ANALYSIS_PAIRER_H

#include "analysis/open_spans.h"

struct span_end {
    const runnel_event *event;
    bool is_selected; /* The span is. */
    bool is_nested;   /* It lies wholly inside or outside every other nested span of its owner. */
};

/* Each span that begins either ends or is given up, selected or not. All but `ended` may be NULL. */
struct span_listener {
    void *context;
    void (*began)(void *context, struct open_span *span, const runnel_event *event, runnel_error *err);
    void (*ended)(void *context, const struct open_span *span, const struct span_end *end, runnel_error *err);
    void (*given_up)(void *context, const struct open_span *span, runnel_error *err);
    /* With this, every event in the selected time is read, and each is shown here after its pairing. */
    void (*saw)(void *context, const runnel_event *event, const struct actor *actor, bool is_selected,
                bool is_in_span, runnel_error *err);
};

struct pairer {
    struct span_rules rules;
    uint64_t unmatched_begins, unmatched_ends; /* Of those selected. */
    bool has_guessed_threads;                  /* Events that name no thread were paired by their stream. */

    /* Private. */
    struct span_listener listener;
    int64_t first_time;
    uint64_t limit, left; /* Only selected events count, so the reader cannot apply it. */
    struct array thread_stacks, cpu_stacks;
    struct keyed_spans keyed;
};

/* Takes over a new reader. The pairer must not move. Whatever it returns, pairer_free() must follow. */
bool pairer_init(struct pairer *pairer, runnel_reader *reader, const struct span_listener *listener,
                 runnel_error *err);

/* Reads one run of events. At the end it gives up what is still open, and returns false. */
bool pairer_step(struct pairer *pairer, runnel_error *err);

void pairer_free(struct pairer *pairer);

/* From spans.c. */
runnel_reader *spans_reader(const runnel_spans *spans);
bool spans_set_up(runnel_spans *spans, const struct span_setup *setup, runnel_error *err);

#endif
