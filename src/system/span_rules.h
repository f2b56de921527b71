/* Applying the vocabularies' rules for spans to the event classes of a trace. */
#ifndef SYSTEM_SPAN_RULES_H
#define SYSTEM_SPAN_RULES_H

#include "base/map.h"
#include "input/discover.h"
#include "system/vocabulary.h"

/* The begins and the ends that may pair with each other. */
struct span_family {
    const char *id; /* The same in every reading of a trace. */
    enum span_owner owner;
    enum span_order order;
    bool is_syscall;
    bool is_numbered; /* Its system calls have a number and no name. */
    bool is_users;
};

/* What the events of one class do by one rule. */
struct span_role {
    const struct span_role *next; /* Ends come first. */
    const struct span_rule *rule;
    const struct span_family *family;
    const struct event_class *partner; /* A class of the other side; NULL if there is none so far. */
    const char *name;                  /* Of a begin's spans, as far as the class decides it. */
    const char *const *keys;           /* MOST_SPAN_KEYS of them; those unused are NULL. */
    bool is_end;
};

/* Zeroed but for the first two members, it is ready. One thread at a time. */
struct span_matcher {
    const struct catalog *catalog;
    const struct vocabulary *user_rules; /* May be NULL. */

    /* Private. */
    struct arena arena;
    struct map classes_by_name, models, families, roles;
};

/* The first of a list, which lasts as long as the matcher. NULL if there is none, or with `err` set. */
const struct span_role *span_roles_of(struct span_matcher *matcher, const struct event_class *cls,
                                      runnel_error *err);

/* A class of that name, or NULL. */
const struct event_class *span_matcher_class(struct span_matcher *matcher, const char *name,
                                             runnel_error *err);

/* The id of the family of one of the user's rules. NULL with `err` set. */
const char *span_matcher_user_id(struct span_matcher *matcher, const struct span_rule *rule,
                                 runnel_error *err);

const struct span_name_rule *span_name_rule_of(const struct event_class *cls);

void span_matcher_free(struct span_matcher *matcher);

#endif
