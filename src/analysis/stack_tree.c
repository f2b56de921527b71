#include "analysis/stack_tree.h"

#include "base/escape.h"
#include "base/utf8.h"

#include <stdlib.h>

enum { FIRST_BUCKETS = 1024 };

const struct stack_frame *stack_tree_frame(struct stack_tree *tree, const char *name, enum frame_kind kind,
                                           runnel_error *err)
{
    struct buffer *text = &tree->valid;
    tree->escaped.size = text->size = 0;
    escape_add_name(&tree->escaped, name);
    add_valid_text(text, buffer_text(&tree->escaped), tree->escaped.size);
    if (!buffer_check(&tree->escaped, err) || !buffer_check(text, err))
        return NULL;
    /* Folded stacks have no way to escape their separator. */
    for (size_t i = 0; i < text->size; i++)
        if (text->data[i] == ';')
            text->data[i] = ':';
    struct stack_frame *frame = map_get_text(&tree->frames[kind], buffer_text(text));
    if (frame || !(frame = ARENA_NEW(&tree->arena, struct stack_frame, 1, err)))
        return frame;
    *frame = (struct stack_frame){ arena_strdup(&tree->arena, buffer_text(text), err), kind };
    return frame->text && map_put_text(&tree->frames[kind], &tree->arena, frame->text, frame, err) ? frame
                                                                                                   : NULL;
}

static void put_in_bucket(struct stack_tree *tree, struct stack_node *node)
{
    struct stack_node **bucket = &tree->buckets[stack_tree_bucket(tree, node->parent, node->frame)];
    node->next_in_bucket = *bucket;
    *bucket = node;
}

static bool grow(struct stack_tree *tree, runnel_error *err)
{
    const size_t old_count = tree->bucket_count, count = MAX(2 * old_count, (size_t)FIRST_BUCKETS);
    struct stack_node **old = tree->buckets,
                      **buckets = (struct stack_node **)calloc(count, sizeof(struct stack_node *));
    if (!buckets)
        return fail_memory(err);
    tree->buckets = buckets;
    tree->bucket_count = count;
    for (size_t i = 0; i < old_count; i++)
        for (struct stack_node *node = old[i], *next; node; node = next) {
            next = node->next_in_bucket;
            put_in_bucket(tree, node);
        }
    free((void *)old);
    return true;
}

struct stack_node *stack_tree_add(struct stack_tree *tree, struct stack_node *parent,
                                  const struct stack_frame *frame, runnel_error *err)
{
    if (!parent || !frame)
        return NULL;
    /* A full tree still takes every process, so that no weight is left with none. */
    if (parent->depth == MOST_STACK_DEPTH ||
        (tree->node_count >= MOST_STACK_NODES && frame->kind != FRAME_OWNER)) {
        tree->has_overflowed = true;
        return parent;
    }
    struct stack_node *node = tree->node_count < tree->bucket_count || grow(tree, err)
                                  ? ARENA_NEW(&tree->arena, struct stack_node, 1, err)
                                  : NULL;
    if (!node)
        return NULL;
    *node =
        (struct stack_node){ frame, parent, .next_sibling = parent->first_child, .depth = parent->depth + 1 };
    parent->first_child = node;
    tree->node_count++;
    put_in_bucket(tree, node);
    return node;
}

static struct stack_node *merge_siblings(struct stack_node *a, struct stack_node *b)
{
    struct stack_node *first = NULL, **link = &first;
    while (a && b) {
        struct stack_node **least = strcmp(a->frame->text, b->frame->text) <= 0 ? &a : &b;
        *link = *least;
        link = &(*least)->next_sibling;
        *least = *link;
    }
    *link = a ? a : b;
    return first;
}

/* Takes the first `count` nodes off a list, and returns them in order. */
static struct stack_node *sort_siblings(struct stack_node **list, size_t count)
{
    struct stack_node *first = *list;
    if (count > 1) {
        first = sort_siblings(list, count / 2);
        return merge_siblings(first, sort_siblings(list, count - count / 2));
    }
    if (first) {
        *list = first->next_sibling;
        first->next_sibling = NULL;
    }
    return first;
}

void stack_node_sort(struct stack_node *root)
{
    struct stack_node *weighty = NULL;
    size_t count = 0;
    root->total = root->self;
    for (struct stack_node *child = root->first_child, *next; child; child = next) {
        next = child->next_sibling;
        stack_node_sort(child);
        if (!child->total)
            continue;
        root->total = weights_add(root->total, child->total);
        child->next_sibling = weighty;
        weighty = child;
        count++;
    }
    root->first_child = sort_siblings(&weighty, count);
}

const struct stack_node *stack_node_next(const struct stack_node *node)
{
    if (node->first_child)
        return node->first_child;
    while (node && !node->next_sibling)
        node = node->parent;
    return node ? node->next_sibling : NULL;
}

void stack_node_add_path(struct buffer *out, const struct stack_node *node)
{
    if (node->depth > 1) {
        stack_node_add_path(out, node->parent);
        buffer_add_char(out, ';');
    }
    buffer_add_text(out, node->frame->text);
}

void stack_tree_free(struct stack_tree *tree)
{
    free((void *)tree->buckets);
    buffer_free(&tree->escaped);
    buffer_free(&tree->valid);
    arena_free(&tree->arena);
}
