/* The call chains that were seen lately, each with its node. Samples mostly repeat a chain, and comparing its
 * bytes costs far less than looking up each of its frames. */
#ifndef ANALYSIS_RECENT_CHAINS_H
#define ANALYSIS_RECENT_CHAINS_H

#include "analysis/stack_tree.h"

/* A zeroed set is empty. */
struct recent_chains {
    /* Private. */
    struct recent_chain **slots;
    struct arena arena;
};

enum { CHAIN_PARTS = 3 }; /* The fields of a chain_rule. */

/* The addresses as the event has them, and all else that their node depends on. */
struct chain_key {
    const struct stack_node *base;
    const struct plan *plan;
    const struct model *model;
    const struct address_map *map;
    uint64_t maps_version;
    struct chain_part {
        const uint8_t *bytes;
        size_t size;
    } parts[CHAIN_PARTS];
};

/* NULL if the chain is not known for that time. */
struct stack_node *recent_chains_find(const struct recent_chains *chains, const struct chain_key *key,
                                      int64_t time);

/* The node holds from `begin` until before `end`. Other chains may be forgotten. */
bool recent_chains_add(struct recent_chains *chains, const struct chain_key *key, struct stack_node *node,
                       int64_t begin, int64_t end, runnel_error *err);

void recent_chains_free(struct recent_chains *chains);

#endif
