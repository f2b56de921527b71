/* One spelling for everything, as an effective configuration shows it. */
#include "ctf/metadata/barectf/stages.h"

static const struct node *spelled_out(struct config *c, const struct node *key, const struct node *value)
{
    static const char *const words[] = { FIELD_CLASSES, BYTE_ORDERS, DISPLAY_BASES };
    int kind =
        words_find("class|byte-order native-byte-order trace-byte-order|preferred-display-base", key->text);
    int group = kind >= 0 && value->kind == NODE_TEXT ? words_find(words[kind], value->text) : -1;
    if (group < 0)
        return value;
    const char *word = words[kind];
    for (; group; word++)
        group -= *word == '|';
    return node_text(c, arena_copy(&c->arena, word, strcspn(word, " |"), c->err), value);
}

/* Under these keys, keys are the user's own names. */
static bool holds_names(const struct node *key)
{
    return key && words_find("environment mappings", key->text) >= 0;
}

/* A class with nothing after its name still exists. */
static const struct node *fill_classes(struct config *c, const struct node *key, const struct node *classes)
{
    if (!key || words_find("clock-types event-record-types", key->text) < 0)
        return classes;
    struct node *copy = node_copy(c, classes);
    for (size_t i = 0; i < node_count(copy); i++)
        if (copy->entries[i].value->kind == NODE_NULL)
            copy->entries[i].value = node_new(c, NODE_MAP, copy);
    return failed(c->err) ? NULL : copy;
}

const struct node *normalize(struct config *c, const struct node *root)
{
    if (!root || node_is_scalar(root))
        return root;
    struct node *copy = node_new(c, root->kind, root);
    for (size_t i = 0; i < root->count && !failed(c->err); i++) {
        const struct node *key = root->entries[i].key, *value = root->entries[i].value;
        if (key && value->kind == NODE_NULL)
            continue;
        if (!holds_names(key))
            value = normalize(c, fill_classes(c, key, key ? spelled_out(c, key, value) : value));
        node_put(c, copy, key, value);
    }
    return failed(c->err) ? NULL : copy;
}
