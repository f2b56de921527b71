/* The public way to take spans one by one. */
#include "analysis/pairer.h"

#include <stdlib.h>

struct ready_span {
    runnel_span span;
    runnel_thread thread;
};

struct runnel_spans {
    struct pairer pairer;
    struct array ready; /* Those of the last run. */
    size_t next, count;
    bool has_started;
};

static void keep(void *context, const struct open_span *span, const struct span_end *end, runnel_error *err)
{
    runnel_spans *spans = context;
    if (!end->is_selected)
        return;
    struct ready_span *slot = ARRAY_AT(&spans->ready, struct ready_span, spans->count);
    if (!slot) {
        fail_memory(err);
        return;
    }
    *slot = (struct ready_span){ { span->name->text, span->begin, end->event->time, NULL, span->depth },
                                 span->actor.who };
    spans->count++;
}

runnel_spans *runnel_spans_open(runnel_reader *reader, runnel_error *err)
{
    runnel_spans *spans = failed(err) ? NULL : calloc(1, sizeof *spans);
    if (!spans)
        fail_memory(err);
    else if (pairer_init(&spans->pairer, reader, &(struct span_listener){ spans, .ended = keep }, err))
        return spans;
    runnel_spans_close(spans);
    return NULL;
}

void runnel_spans_close(runnel_spans *spans)
{
    if (!spans)
        return;
    pairer_free(&spans->pairer);
    array_free(&spans->ready);
    free(spans);
}

bool runnel_spans_add_rule(runnel_spans *spans, const char *begin, const char *end, const char *key,
                           runnel_error *err)
{
    return !failed(err) &&
           (!spans->has_started || fail(err, RUNNEL_USAGE, "add rules before taking the first span")) &&
           span_rules_add(&spans->pairer.rules, begin, end, key, err);
}

const runnel_span *runnel_spans_next(runnel_spans *spans, runnel_error *err)
{
    if (failed(err))
        return NULL;
    spans->has_started = true;
    while (spans->next == spans->count) {
        spans->next = spans->count = 0;
        if (!pairer_step(&spans->pairer, err))
            return NULL;
    }
    struct ready_span *ready = (struct ready_span *)spans->ready.items + spans->next++;
    ready->span.thread = &ready->thread;
    return &ready->span;
}

void runnel_spans_unmatched(const runnel_spans *spans, uint64_t *begins, uint64_t *ends)
{
    *begins = spans ? spans->pairer.unmatched_begins : 0;
    *ends = spans ? spans->pairer.unmatched_ends : 0;
}

runnel_reader *spans_reader(const runnel_spans *spans)
{
    return spans->pairer.rules.reader;
}

bool spans_set_up(runnel_spans *spans, const struct span_setup *setup, runnel_error *err)
{
    return !failed(err) && span_rules_set_up(&spans->pairer.rules, setup, err);
}
