/* A YAML document as a tree. A node never changes once it is whole, so trees share their parts.
 *
 * A failure sticks in the configuration's `err`. Every call takes NULL for a node that is absent or could not
 * be made, so a stage checks once, at its end. */
#ifndef CTF_METADATA_BARECTF_NODE_H
#define CTF_METADATA_BARECTF_NODE_H

#include "base/suggest.h"
#include "ctf/metadata/barectf/settings.h"

enum node_kind { NODE_NULL, NODE_BOOLEAN, NODE_INTEGER, NODE_TEXT, NODE_LIST, NODE_MAP };

struct node_place {
    const struct source_text *source;
    uint32_t line, column; /* From 0, in characters. */
};

struct node_entry {
    const struct node *key; /* NULL in a list. */
    const struct node *value;
};

struct node {
    enum node_kind kind;
    const char *text;      /* Of any scalar, as written; "" for the rest. */
    struct integer number; /* Of an integer; 0 or 1 for a boolean. */
    struct node_entry *entries;
    size_t count;
    struct map *positions; /* Of the keys of a large mapping. */
    struct node_place place;
};

/* The reading of one configuration. */
struct config {
    const struct barectf_input *input;
    runnel_error *err;
    struct arena arena;
    unsigned version;
    struct model *model;
    bool has_random_uuid;
};

/* Fails at the node's place, and returns NULL. */
void *node_fail(struct config *c, const struct node *node, const char *format, ...) PRINTF_LIKE(3);

/* Where the node starts in its source, in bytes. */
size_t node_offset(const struct node *node);

/* Gives a failure the node's place, if it has none. */
void node_locate(runnel_error *err, const struct node *node);

/* New nodes, at the place of `near`. */
struct node *node_new(struct config *c, enum node_kind kind, const struct node *near);
const struct node *node_text(struct config *c, const char *text, const struct node *near);
const struct node *node_boolean(struct config *c, bool value, const struct node *near);
const struct node *node_integer(struct config *c, struct integer value, const struct node *near);
struct node *node_copy(struct config *c, const struct node *node);
struct node *node_without(struct config *c, const struct node *map, const char *keys);

/* Adds to a list (with no key), or adds or replaces in a mapping. Does nothing without a value. */
void node_put(struct config *c, struct node *node, const struct node *key, const struct node *value);
void node_set(struct config *c, struct node *map, const char *key, const struct node *value);

const struct node_entry *node_find(const struct node *map, const char *key);

/* NULL if the key is absent or null: both ask for the default. */
const struct node *node_get(const struct node *map, const char *key);
const struct node *node_require(struct config *c, const struct node *map, const char *key);

static inline size_t node_count(const struct node *node)
{
    return node ? node->count : 0;
}

static inline bool node_is(const struct node *node, enum node_kind kind)
{
    return node && node->kind == kind;
}

static inline bool node_is_scalar(const struct node *node)
{
    return node->kind != NODE_LIST && node->kind != NODE_MAP;
}

/* These return the node if it is as wanted. `keys` are separated by spaces. */
const struct node *node_expect(struct config *c, const struct node *node, enum node_kind kind);
const struct node *node_object(struct config *c, const struct node *node, const char *keys);

/* These give `absent` for no node. */
bool node_truth(struct config *c, const struct node *node, bool absent);
uint64_t node_number(struct config *c, const struct node *node, uint64_t least, uint64_t most,
                     uint64_t absent);

/* The text, if it is a C identifier. */
const char *node_identifier(struct config *c, const struct node *node);

/* The value under a name in a mapping of `what`, or a failure that suggests another name. */
const struct node *node_lookup(struct config *c, const struct node *map, const struct node *name,
                               const char *what);

/* `words` is like "first a b|second c". Gives the index of the group that has the text, or else -1. */
int words_find(const char *words, const char *text);
void words_suggest(struct config *c, struct suggestion *suggestion, const char *words);
int node_choice(struct config *c, const struct node *node, const char *words, const char *what);

/* `base` as changed by `overlay`: mappings merge, lists join, and anything else is replaced. */
const struct node *node_patch(struct config *c, const struct node *base, const struct node *overlay);

/* A copy in which `change` has replaced what is at `path`: keys with `/` between them, `*` for every entry.
 */
typedef const struct node *node_change(struct config *c, const struct node *node, const void *context);
const struct node *node_rewrite(struct config *c, const struct node *node, const char *path,
                                node_change *change, const void *context);

#endif
