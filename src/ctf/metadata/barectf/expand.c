/* Aliases and inheritance. */
#include "base/limits.h"
#include "ctf/metadata/barectf/stages.h"

#define STREAMS_3 "data-stream-types/*/"
#define EVENTS_3 STREAMS_3 "event-record-types/*/"

/* Where things are in each version. Paths are from the object that holds the aliases. */
static const struct config_layout {
    const char *owner, *type_aliases, *level_aliases, *dropped, *levels;
    const char *type_keys;      /* Those of every class of field type. */
    const char *types[12];      /* The outermost field types. */
    const char *inner_types[5]; /* From one field type to those in it. */
} layouts[] = {
    { "metadata",
      "type-aliases",
      "$log-levels",
      "type-aliases $log-levels log-levels",
      "streams/*/events/*/log-level",
      "class $inherit inherit size signed align byte-order base encoding property-mappings value-type "
      "members "
      "length element-type min-align fields",
      { "trace/packet-header-type", "streams/*/packet-context-type", "streams/*/event-header-type",
        "streams/*/event-context-type", "streams/*/events/*/context-type",
        "streams/*/events/*/payload-type" },
      { "fields/*", "element-type", "value-type" } },
    { "trace/type",
      "$field-type-aliases",
      "$log-level-aliases",
      "$field-type-aliases $log-level-aliases",
      EVENTS_3 "log-level",
      "class $inherit size alignment byte-order preferred-display-base mappings length length-field-type "
      "element-field-type minimum-alignment members media-type selector options field-type",
      { "$features/*", STREAMS_3 "$features/*/*", STREAMS_3 "event-record-common-context-field-type",
        EVENTS_3 "specific-context-field-type", EVENTS_3 "payload-field-type" },
      { "element-field-type", "length-field-type", "field-type" } },
};

struct expansion {
    const struct config_layout *layout;
    const struct node *aliases;
    const struct node *alias; /* The one being expanded, if any. */
    const struct expansion *outer;
    unsigned depth;
};

static const struct node *expand_type(struct config *c, const struct node *node, const void *context);

static const struct node *expand_alias(struct config *c, const struct node *name, struct expansion *inner)
{
    inner->alias = node_lookup(c, inner->aliases, name, "field type alias");
    for (const struct expansion *outer = inner->outer; inner->alias && outer; outer = outer->outer)
        if (outer->alias == inner->alias)
            return node_fail(c, name, "the alias \"%.63s\" is defined by itself", name->text);
    const struct node *type = inner->alias ? expand_type(c, inner->alias, inner) : NULL;
    /* If a type does not suit its use, the error points at the use, since the type may be in a built-in
     * file. */
    if (type && type->kind == NODE_MAP && type->place.source != name->place.source)
        ((struct node *)type)->place = name->place;
    return type;
}

/* A member is the name of an alias, or a mapping that has "field-type". It ends up as the second. */
static const struct node *expand_member(struct config *c, const struct node *node, const void *context)
{
    if (node->kind != NODE_TEXT)
        return node_rewrite(c, node, "field-type", expand_type, context);
    struct node *member = node_new(c, NODE_MAP, node);
    node_set(c, member, "field-type", expand_type(c, node, context));
    return member;
}

static const struct node *expand_type(struct config *c, const struct node *node, const void *context)
{
    const struct expansion *outer = context;
    struct expansion inner = { outer->layout, outer->aliases, NULL, outer, outer->depth + 1 };
    if (inner.depth > LIMIT_NESTING)
        return node_fail(c, node, "field types and aliases are nested more than %d levels deep",
                         LIMIT_NESTING);
    if (node->kind == NODE_TEXT)
        return expand_alias(c, node, &inner);
    if (node->kind != NODE_MAP)
        return node;
    node_object(c, node, inner.layout->type_keys);
    for (const char *const *path = inner.layout->inner_types; *path; path++)
        node = node_rewrite(c, node, *path, expand_type, &inner);
    if (c->version == 3) {
        node = node_rewrite(c, node, "members/*/*", expand_member, &inner);
        node = node_rewrite(c, node, "options/*/*", expand_member, &inner);
    }
    const struct node *name = node_get(node, "$inherit"), *base = NULL;
    if (!name && c->version == 2)
        name = node_get(node, "inherit");
    if (name)
        base = node_is(name, NODE_TEXT) ? expand_alias(c, name, &inner) : expand_type(c, name, &inner);
    /* Always a copy, so that the limit on memory also bounds the time that aliases of aliases take. */
    return node_patch(c, base, node_without(c, node, c->version == 2 ? "$inherit inherit" : "$inherit"));
}

static const struct node *expand_level(struct config *c, const struct node *node, const void *aliases)
{
    return node->kind == NODE_TEXT ? node_lookup(c, aliases, node, "log level alias") : node;
}

static const struct node *expand_owner(struct config *c, const struct node *owner, const void *context)
{
    const struct config_layout *layout = context;
    const struct expansion top = { layout, node_expect(c, node_get(owner, layout->type_aliases), NODE_MAP), 0,
                                   0, 0 };
    const struct node *levels = node_get(owner, layout->level_aliases);
    if (c->version == 2 && node_get(owner, "log-levels"))
        levels = node_patch(c, levels, node_get(owner, "log-levels"));
    for (size_t i = 0; i < node_count(node_expect(c, levels, NODE_MAP)); i++)
        node_number(c, node_get(levels, levels->entries[i].key->text), 0, INT64_MAX, 0);
    /* An unused alias may be an incomplete base for others, so only its keys are checked. */
    for (size_t i = 0; i < node_count(top.aliases); i++)
        if (top.aliases->entries[i].value->kind == NODE_MAP)
            node_object(c, top.aliases->entries[i].value, layout->type_keys);
    for (const char *const *path = layout->types; *path; path++)
        owner = node_rewrite(c, owner, *path, expand_type, &top);
    owner =
        node_rewrite(c, owner, STREAMS_3 "packet-context-field-type-extra-members/*/*", expand_member, &top);
    return node_without(c, node_rewrite(c, owner, layout->levels, expand_level, levels), layout->dropped);
}

const struct node *expand_aliases(struct config *c, const struct node *root)
{
    const struct config_layout *layout = &layouts[c->version - 2];
    root = node_rewrite(c, root, layout->owner, expand_owner, layout);
    return failed(c->err) ? NULL : root;
}
