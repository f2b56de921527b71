/* Stacks with their weights, as a tree in which stacks share their outer frames. */
#ifndef ANALYSIS_STACK_TREE_H
#define ANALYSIS_STACK_TREE_H

#include "base/bits.h"
#include "base/buffer.h"
#include "base/map.h"

/* Past either, a stack's weight goes to its innermost frame that there is room for. */
enum { MOST_STACK_DEPTH = 1024, MOST_STACK_NODES = 1 << 20 };

enum frame_kind { FRAME_CODE, FRAME_KERNEL, FRAME_UNKNOWN, FRAME_OWNER, FRAME_KINDS };

struct stack_frame {
    const char *text; /* Valid UTF-8, with no semicolon and none of ASCII's control characters. */
    enum frame_kind kind;
};

/* A zeroed node is a root. */
struct stack_node {
    const struct stack_frame *frame;
    struct stack_node *parent, *first_child, *next_sibling;
    struct stack_node *next_in_bucket;
    uint64_t self, total; /* `total` includes its children's, once it has been sorted. */
    uint32_t depth;
};

/* A zeroed tree is empty. */
struct stack_tree {
    struct arena arena;
    bool has_overflowed;

    /* Private. */
    struct map frames[FRAME_KINDS];
    struct stack_node **buckets;
    size_t node_count, bucket_count;
    struct buffer escaped, valid;
};

/* These give NULL only with `err` set. */
const struct stack_frame *stack_tree_frame(struct stack_tree *tree, const char *name, enum frame_kind kind,
                                           runnel_error *err);
struct stack_node *stack_tree_add(struct stack_tree *tree, struct stack_node *parent,
                                  const struct stack_frame *frame, runnel_error *err);

static ALWAYS_INLINE size_t stack_tree_bucket(const struct stack_tree *tree, const struct stack_node *parent,
                                              const struct stack_frame *frame)
{
    return (size_t)(((uintptr_t)parent * HASH_MULTIPLIER + (uintptr_t)frame) * HASH_MULTIPLIER >> 40) &
           (tree->bucket_count - 1);
}

/* Finds the child, or adds it. It passes a NULL parent or frame on, so that a caller checks only once. */
static ALWAYS_INLINE struct stack_node *stack_tree_child(struct stack_tree *tree, struct stack_node *parent,
                                                         const struct stack_frame *frame, runnel_error *err)
{
    struct stack_node *node = tree->buckets ? tree->buckets[stack_tree_bucket(tree, parent, frame)] : NULL;
    while (node && (node->parent != parent || node->frame != frame))
        node = node->next_in_bucket;
    return node ? node : stack_tree_add(tree, parent, frame, err);
}

static inline uint64_t weights_add(uint64_t a, uint64_t b)
{
    return MIN(a + MIN(b, (uint64_t)INT64_MAX), (uint64_t)INT64_MAX);
}

/* After the last weight is added: sets the totals under a root, drops what weighs nothing, and puts children
 * in the order of their names. */
void stack_node_sort(struct stack_node *root);

/* The node after this one, with parents before their children; NULL after the last. Start at a root. */
const struct stack_node *stack_node_next(const struct stack_node *node);

/* Appends its frames from the outermost, with semicolons between them. */
void stack_node_add_path(struct buffer *out, const struct stack_node *node);

void stack_tree_free(struct stack_tree *tree);

#endif
