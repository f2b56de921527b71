/* The syntax of babeltrace2's --params: NAME=VALUE pairs with commas between them. */
#ifndef CLI_BABELTRACE_PARAMS_H
#define CLI_BABELTRACE_PARAMS_H

#include "base/arena.h"

/* Every value is kept as text, since the parameter's name decides how it is read. */
struct param {
    const char *name;
    const char *text; /* NULL if the value is an array. */
    const char **items;
    size_t item_count;
};

/* Reads the pair at `*rest`, and moves past it and its comma. The texts are put in the arena. False at the
 * end, or with `err` set. */
bool param_next(const char **rest, struct arena *arena, struct param *param, runnel_error *err);

bool param_as_flag(const struct param *param, bool *flag, runnel_error *err);
bool param_as_integer(const struct param *param, int64_t *number, runnel_error *err);

#endif
