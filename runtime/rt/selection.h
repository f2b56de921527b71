/* Which events a recording wants, by name and by log level. */
#ifndef RT_SELECTION_H
#define RT_SELECTION_H

#include <runnel_rt.h>

enum { MOST_PATTERN_BYTES = 4095 };

struct selection {
    char events[MOST_PATTERN_BYTES + 1], exclude[MOST_PATTERN_BYTES + 1]; /* Patterns between commas. */
    int32_t log_level; /* The least severe that is wanted. */
};

/* Checks and copies what the options say. */
bool selection_set(struct selection *selection, const runnel_rt_opts *opts, runnel_error *err);

bool selection_wants_all(const struct selection *selection);

/* An event may go by several names, which end with NULL. One whose `log_level` is negative has none, and
 * passes any level. This is safe in a signal handler. */
bool selection_wants(const struct selection *selection, const char *const *names, int32_t log_level);

#endif
