/* What the events of each class do to spans, with their fields bound. */
#ifndef ANALYSIS_SPAN_ACTIONS_H
#define ANALYSIS_SPAN_ACTIONS_H

#include "analysis/execs.h"
#include "analysis/span_names.h"
#include "ctf/decode/plan_cache.h"
#include "trace/filter/filter.h"

/* What the events of one class do by one rule. */
struct span_action {
    const struct span_action *next; /* Ends come first. */
    struct span_family family;
    const struct span_family *family_id; /* Equal for all actions of a family. */
    const struct span_rule *rule;
    const char *event_name;
    uint64_t id_offset; /* Tells apart the spans that one event ends by several rules. */
    bool is_end;
    const struct span_name *name; /* Of a begin, as far as the class decides it. */
    struct probe keys[MOST_SPAN_KEYS], label;
    size_t key_count;
    const struct filter *condition; /* May be NULL. */
};

struct class_actions {
    bool is_bound;
    const struct span_action *first;
    const struct span_name_rule *name_rule; /* If its events name later spans. */
    bool tells_loads;                       /* Its events tell where a program's code is. */
    enum exec_sign exec_sign;
    bool may_show_exec;
};

struct span_actions {
    struct span_names names;
    struct execs execs;

    /* Private. */
    struct span_matcher *matcher;
    bool observes_loads;
    struct arena arena;
    struct plan_cache classes;
};

void span_actions_init(struct span_actions *actions, struct pass *pass);
void span_actions_free(struct span_actions *actions);

/* Whether the events of a class matter to spans. */
bool span_actions_want(struct span_actions *actions, const struct event_class *cls, runnel_error *err);

const struct class_actions *span_actions_bind(struct span_actions *actions, const struct plan *plan,
                                              runnel_error *err);

/* NULL for lack of memory. It lasts until the next call. */
static ALWAYS_INLINE const struct class_actions *span_actions_of(struct span_actions *actions,
                                                                 const struct plan *plan, runnel_error *err)
{
    const struct plan_cache *cache = &actions->classes;
    if (shared_cache_has(cache, plan) &&
        LIKELY(SHARED_CACHE_GET(cache, struct class_actions, plan)->is_bound))
        return SHARED_CACHE_GET(cache, struct class_actions, plan);
    return span_actions_bind(actions, plan, err);
}

/* For a span that a checkpoint holds: the action of its begin, with no field bound. NULL if no rule of this
 * reading has it, or with `err` set. */
const struct span_action *span_actions_find_begin(struct span_actions *actions, const char *event_name,
                                                  const char *family_id, runnel_error *err);

#endif
