/* Which events begin and end spans, and what the spans are called. */
#ifndef ANALYSIS_SPAN_RULES_H
#define ANALYSIS_SPAN_RULES_H

#include "analysis/symbols.h"
#include "reader/query.h"

enum span_owner { OWNED_BY_THREAD, OWNED_BY_CPU, OWNED_BY_KEY };

/* How the spans of one rule and one owner relate. */
enum span_order {
    SPANS_OVERLAP,
    SPANS_NEST,   /* An end also ends the hopes of those begun after its own. */
    SPANS_FOLLOW, /* A begin ends the hopes of the one before. */
};

/* What follows the rule's `name`. */
enum span_naming { NAME_PLAIN, NAME_TEXT, NAME_NUMBER, NAME_SOFTIRQ, NAME_FUNCTION, NAME_CALLBACK };

struct span_rule {
    /* In a built-in rule, what one `*` stands for is part of the name. A user's are patterns of the shell. */
    const char *begin, *end;
    const char *name;
    enum span_owner owner;
    enum span_order order;
    const char *key; /* A field that must be equal where both events have it; may be NULL. */
    enum span_naming naming;
    const char *label; /* The begin's field that names the span. */
};

struct span_name {
    const char *text;
    size_t index; /* Counts names from 0. */
};

/* What the events of one class do by one rule. */
struct span_part {
    const struct span_part *next; /* Ends come first. */
    const struct span_rule *rule;
    bool is_end;
    const struct span_name *name; /* As far as the class decides it. NULL for an end that suits any. */
    struct probe key, label;
};

struct class_parts {
    bool is_bound;
    bool gives_names; /* Its events say what later spans are called. */
    const struct span_part *first;
};

struct span_rules {
    runnel_reader *reader;

    /* Private. */
    struct arena arena;
    struct span_rule **own;
    size_t own_count;
    struct map class_names, by_text, by_number;
    struct array classes; /* By plan number. */
    struct buffer text;
    struct symbol_finder finder;
};

bool span_rules_init(struct span_rules *rules, runnel_reader *reader, runnel_error *err);
void span_rules_free(struct span_rules *rules);

bool span_rules_add(struct span_rules *rules, const char *begin, const char *end, const char *key,
                    runnel_error *err);

/* What a command's options add. */
struct span_setup {
    const struct span_rule *rules; /* Only their patterns and keys count. A zeroed one ends them. */
    struct symbols *symbols;       /* For the names of functions; may be NULL. */
};

bool span_rules_set_up(struct span_rules *rules, const struct span_setup *setup, runnel_error *err);

/* Whether the events of a class matter. */
bool span_rules_heed(const struct span_rules *rules, const struct event_class *cls);

const struct class_parts *span_rules_bind(struct span_rules *rules, const struct plan *plan,
                                          runnel_error *err);

/* NULL for lack of memory. It lasts until the next call. */
static inline const struct class_parts *span_rules_of(struct span_rules *rules, const struct plan *plan,
                                                      runnel_error *err)
{
    const struct class_parts *classes = rules->classes.items;
    return LIKELY(plan->number < rules->classes.capacity && classes[plan->number].is_bound)
               ? &classes[plan->number]
               : span_rules_bind(rules, plan, err);
}

/* The rest is from span_names.c. */

/* The name that `rules->text` holds. */
const struct span_name *span_name_of_text(struct span_rules *rules, runnel_error *err);

/* The name of the span that an event begins, by a rule whose naming is not NAME_PLAIN. */
const struct span_name *span_name_of_event(struct span_rules *rules, const struct span_part *part,
                                           const runnel_event *event, const struct actor *actor,
                                           runnel_error *err);

bool class_gives_span_names(const struct span_rules *rules, const struct event_class *cls);
void span_names_learn(struct span_rules *rules, const runnel_event *event, const struct actor *actor,
                      runnel_error *err);

#endif
