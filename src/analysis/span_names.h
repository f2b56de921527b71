/* The names of spans. Two things that are not the same never get one name. */
#ifndef ANALYSIS_SPAN_NAMES_H
#define ANALYSIS_SPAN_NAMES_H

#include "system/symbols.h"
#include "trace/pass.h"

struct span_name {
    const char *text;
    size_t index;      /* Counts names from 0. */
    const void *owner; /* The function or the callback that it stands for; NULL for a rule's. */
};

/* Zeroed but for `system` and `finder.symbols`, it is ready. */
struct span_names {
    struct system *system;
    struct symbol_finder finder;
    const struct span_name **list;
    size_t count;
    struct map final_names; /* Of callbacks, as a cut stored them. */

    /* Private. */
    struct arena arena;
    struct map by_text, by_number;
    struct named_number *recent[61]; /* Saves hashing the number of each system call. */
    struct array by_function;
    struct named_number **given; /* The callbacks, in the order that they came. */
    size_t given_count;
    struct buffer text;
    struct field_access access;
};

/* These give NULL only with `err` set. */

const struct span_name *span_name_of_rule(struct span_names *names, const char *text, runnel_error *err);

/* What an event's label makes of its rule's name, `base`. `fallback` is read if a label of text is missing.
 */
const struct span_name *span_name_of_event(struct span_names *names, enum span_naming naming,
                                           const struct span_name *base, const struct probe *label,
                                           const struct probe *fallback, const runnel_event *event,
                                           const struct event_thread *thread, runnel_error *err);

/* The name of a span that a checkpoint holds. */
const struct span_name *span_name_restored(struct span_names *names, const char *text, runnel_error *err);

/* The same for a function, which whoever saved the span may have had no symbols for. NULL if it has no name,
 * or with `err` set. */
const struct span_name *span_name_of_restored_function(struct span_names *names, enum span_naming naming,
                                                       const struct thread *thread, int64_t time,
                                                       uint64_t address, runnel_error *err);

/* Takes an event that names the spans of an address. */
void span_names_learn(struct span_names *names, const struct span_name_rule *rule, const runnel_event *event,
                      const struct event_thread *thread, runnel_error *err);

/* Saves or loads what such events have told. */
void span_names_describe(struct section *section, void *context);

/* The same for a cut by threads, which lacks those events where other threads made them. */
void span_names_describe_final(struct section *section, void *context);

void span_names_free(struct span_names *names);

#endif
