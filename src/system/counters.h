/* Events that give the values of counters: those that RUNNEL_COUNTER writes, and those of the user's rules.
 */
#ifndef SYSTEM_COUNTERS_H
#define SYSTEM_COUNTERS_H

#include "ctf/decode/plan_cache.h"
#include "ctf/decode/probe.h"
#include "system/vocabulary.h"

struct counter_sample {
    const char *name; /* It lasts as long as the reader. */
    const char *key;  /* The value of the rule's field `by`, or NULL. It lasts for the call. */
    double value;     /* Finite. */
};

typedef void counter_handler(void *context, const struct counter_sample *sample, runnel_error *err);

/* Zeroed but for `rules`, it is ready. It serves the events of one walker. */
struct counter_reader {
    const struct counter_rule *rules; /* May be NULL. */

    /* Private. */
    struct plan_cache classes;
    struct field_access access;
    struct buffer key;
    struct arena arena;
};

bool class_has_counters(const struct counter_reader *reader, const struct event_class *cls);

/* Calls the handler for each counter that the event gives a value. Returns whether that is all that the event
 * holds, so that it need not be shown as an event too. */
bool counters_read(struct counter_reader *reader, const runnel_event *event, counter_handler *handler,
                   void *context, runnel_error *err);

void counter_reader_free(struct counter_reader *reader);

#endif
