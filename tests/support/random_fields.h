/* Random layouts and values for the writer, and the same values as a reader gives them.
 *
 * Values are compared as "leaves": their numbers, text and bytes in order, with no structure. That is what
 * stays the same in every version of CTF. */
#ifndef SUPPORT_RANDOM_FIELDS_H
#define SUPPORT_RANDOM_FIELDS_H

#include "support/test.h"

#include "base/arena.h"
#include "base/buffer.h"

#include <runnel.h>

struct dice {
    uint64_t seed;
    struct arena arena; /* Holds the recipes and the values. */
    unsigned name_count;
};

struct recipe;

/* Fills a structure's layout, and returns what is needed to make values for it. */
const struct recipe *random_layout(struct dice *dice, runnel_layout *layout);

/* A list of the structure's members. Their leaves are appended. */
runnel_datum random_values(struct dice *dice, const struct recipe *recipe, struct buffer *leaves);

/* Leaves out the lengths and selectors that the writer added. */
void add_leaves(struct buffer *leaves, runnel_value value);

#endif
