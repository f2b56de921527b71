/* Finding the name that was probably meant. */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

#include <stddef.h>

/* Start with `struct suggestion s = { .typed = name };`, then offer each candidate. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
    char hint[112];
};

void suggest(struct suggestion *suggestion, const char *candidate);

/* `; did you mean "x"?` to end a message with, or "" if nothing came close. */
const char *suggestion_hint(struct suggestion *suggestion);

#endif
