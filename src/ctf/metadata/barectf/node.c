#include "ctf/metadata/barectf/node.h"

#include <inttypes.h>

enum { SMALL_MAPPING = 12, LONGEST_WORD = 63 };

size_t node_offset(const struct node *node)
{
    const struct node_place *place = &node->place;
    const struct source_text *source = place->source;
    size_t at = 0;
    for (uint32_t line = 0; line < place->line && at < source->size; at++)
        line += source->text[at] == '\n';
    for (uint32_t column = 0; column < place->column && at < source->size; column++)
        while (++at < source->size && (source->text[at] & 0xC0) == 0x80) {
        }
    return at;
}

void node_locate(runnel_error *err, const struct node *node)
{
    if (failed(err) && !err->file[0] && node && node->place.source) {
        err->line = 0;
        error_locate_in_text(err, node->place.source, node_offset(node));
    }
}

void *node_fail(struct config *c, const struct node *node, const char *format, ...)
{
    if (failed(c->err))
        return NULL;
    va_list args;
    va_start(args, format);
    error_vset(c->err, RUNNEL_INVALID, format, args);
    va_end(args);
    node_locate(c->err, node);
    return NULL;
}

struct node *node_new(struct config *c, enum node_kind kind, const struct node *near)
{
    struct node *node = failed(c->err) ? NULL : ARENA_NEW(&c->arena, struct node, 1, c->err);
    if (node)
        *node =
            (struct node){ .kind = kind, .text = "", .place = near ? near->place : (struct node_place){ 0 } };
    return node;
}

const struct node *node_text(struct config *c, const char *text, const struct node *near)
{
    struct node *node = text ? node_new(c, NODE_TEXT, near) : NULL;
    if (node)
        node->text = text;
    return node;
}

const struct node *node_boolean(struct config *c, bool value, const struct node *near)
{
    struct node *node = node_new(c, NODE_BOOLEAN, near);
    if (node)
        node->number.low = value;
    return node;
}

const struct node *node_integer(struct config *c, struct integer value, const struct node *near)
{
    struct node *node = node_new(c, NODE_INTEGER, near);
    if (node)
        node->number = value;
    return node;
}

struct node *node_copy(struct config *c, const struct node *node)
{
    struct node *copy = node ? node_new(c, node->kind, node) : NULL;
    for (size_t i = 0; copy && i < node->count; i++)
        node_put(c, copy, node->entries[i].key, node->entries[i].value);
    return copy;
}

struct node *node_without(struct config *c, const struct node *map, const char *keys)
{
    struct node *copy = node_expect(c, map, NODE_MAP) ? node_new(c, NODE_MAP, map) : NULL;
    for (size_t i = 0; copy && i < map->count; i++)
        if (words_find(keys, map->entries[i].key->text) < 0)
            node_put(c, copy, map->entries[i].key, map->entries[i].value);
    return copy;
}

const struct node_entry *node_find(const struct node *map, const char *key)
{
    if (!node_is(map, NODE_MAP))
        return NULL;
    if (map->positions) {
        const size_t *position = map_get_text(map->positions, key);
        return position ? &map->entries[*position] : NULL;
    }
    for (size_t i = 0; i < map->count; i++)
        if (!strcmp(map->entries[i].key->text, key))
            return &map->entries[i];
    return NULL;
}

static void index_keys(struct config *c, struct node *map)
{
    if (!map->positions)
        map->positions = ARENA_NEW(&c->arena, struct map, 1, c->err);
    for (size_t i = map->positions ? map->positions->count : map->count; i < map->count; i++)
        map_put_text(map->positions, &c->arena, map->entries[i].key->text,
                     arena_copy(&c->arena, &i, sizeof i, c->err), c->err);
}

void node_put(struct config *c, struct node *node, const struct node *key, const struct node *value)
{
    if (!node || !value || failed(c->err))
        return;
    struct node_entry *entry = key ? (struct node_entry *)node_find(node, key->text) : NULL;
    if (!entry)
        entry = ARENA_APPEND(&c->arena, struct node_entry, node->entries, node->count, c->err);
    if (entry)
        *entry = (struct node_entry){ key, value };
    if (entry && key && node->count > SMALL_MAPPING)
        index_keys(c, node);
}

void node_set(struct config *c, struct node *map, const char *key, const struct node *value)
{
    if (value)
        node_put(c, map, node_text(c, key, value), value);
}

const struct node *node_get(const struct node *map, const char *key)
{
    const struct node_entry *entry = node_find(map, key);
    return entry && entry->value->kind != NODE_NULL ? entry->value : NULL;
}

const struct node *node_require(struct config *c, const struct node *map, const char *key)
{
    const struct node *value = node_get(map, key);
    return value || !map ? value : node_fail(c, map, "missing \"%s\"", key);
}

const struct node *node_expect(struct config *c, const struct node *node, enum node_kind kind)
{
    static const char *const names[] = { "nothing", "true or false", "an integer",
                                         "text",    "a list",        "a mapping" };
    if (!node || node->kind == kind)
        return node;
    const char *advice = "";
    if (kind == NODE_TEXT && (node->kind == NODE_BOOLEAN || node->kind == NODE_INTEGER))
        advice = "; put it in quotes";
    else if (kind == NODE_INTEGER && node->kind == NODE_TEXT)
        advice = "; write only digits, with no quotes";
    return node_fail(c, node, "expected %s, found %s%s", names[kind], names[node->kind], advice);
}

int words_find(const char *words, const char *text)
{
    size_t wanted = strlen(text);
    for (int group = 0; *words;) {
        size_t size = strcspn(words, " |");
        if (size == wanted && !memcmp(words, text, size))
            return group;
        words += size;
        group += *words == '|';
        words += *words != '\0';
    }
    return -1;
}

void words_suggest(struct config *c, struct suggestion *suggestion, const char *words)
{
    for (const char *word = words; *word;) {
        size_t size = strcspn(word, " |");
        const char *candidate = arena_copy(&c->arena, word, size, c->err);
        if (candidate)
            suggest(suggestion, candidate);
        word += size + (word[size] != '\0');
    }
}

static void fail_unknown(struct config *c, const struct node *node, const char *words, const char *what)
{
    struct suggestion suggestion = { .typed = node->text };
    words_suggest(c, &suggestion, words);
    const char *hint = suggestion_hint(&suggestion);
    struct buffer list = { 0 };
    /* Of groups, only the first word of each is listed. */
    const char *separator = strchr(words, '|') ? "|" : " ";
    for (const char *at = words; !*hint && *at; at += strspn(at, separator)) {
        buffer_printf(&list, "%s%.*s", at == words ? "" : ", ", (int)strcspn(at, " |"), at);
        at += strcspn(at, separator);
    }
    node_fail(c, node, "unknown %s \"%.*s\"%s%s", what, LONGEST_WORD, node->text,
              *hint ? hint : "; expected one of ", buffer_text(&list));
    buffer_free(&list);
}

int node_choice(struct config *c, const struct node *node, const char *words, const char *what)
{
    if (!node_expect(c, node, NODE_TEXT))
        return -1;
    int group = words_find(words, node->text);
    if (group < 0 && !failed(c->err))
        fail_unknown(c, node, words, what);
    return group;
}

const struct node *node_object(struct config *c, const struct node *node, const char *keys)
{
    node = node_expect(c, node, NODE_MAP);
    for (size_t i = 0; i < node_count(node); i++)
        if (node_choice(c, node->entries[i].key, keys, "key") < 0)
            return NULL;
    return node;
}

bool node_truth(struct config *c, const struct node *node, bool absent)
{
    return node_expect(c, node, NODE_BOOLEAN) ? node->number.low : absent;
}

uint64_t node_number(struct config *c, const struct node *node, uint64_t least, uint64_t most,
                     uint64_t absent)
{
    uint64_t value;
    if (!node_expect(c, node, NODE_INTEGER))
        return absent;
    if (integer_to_u64(&node->number, &value) && value >= least && value <= most)
        return value;
    node_fail(c, node, "expected an integer from %" PRIu64 " to %" PRIu64, least, most);
    return absent;
}

bool is_c_identifier(const char *text)
{
    static const char characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return *text && !(*text >= '0' && *text <= '9') && !text[strspn(text, characters)];
}

const char *node_identifier(struct config *c, const struct node *node)
{
    if (!node_expect(c, node, NODE_TEXT))
        return NULL;
    if (is_c_identifier(node->text))
        return node->text;
    return node_fail(
        c, node, "\"%.*s\" is not a C identifier: use letters, digits and underscores, and no digit first",
        LONGEST_WORD, node->text);
}

const struct node *node_lookup(struct config *c, const struct node *map, const struct node *name,
                               const char *what)
{
    if (!node_expect(c, name, NODE_TEXT) || failed(c->err))
        return NULL;
    const struct node *value = node_get(map, name->text);
    if (value)
        return value;
    struct suggestion suggestion = { .typed = name->text };
    for (size_t i = 0; node_is(map, NODE_MAP) && i < map->count; i++)
        if (map->entries[i].value->kind != NODE_NULL)
            suggest(&suggestion, map->entries[i].key->text);
    return node_fail(c, name, "there is no %s \"%.*s\"%s", what, LONGEST_WORD, name->text,
                     suggestion_hint(&suggestion));
}

/* A structure's members are a list of mappings of one name each, and merge like one mapping. */
static const struct node *patch_members(struct config *c, const struct node *base, const struct node *overlay)
{
    struct node *result = node_copy(c, base);
    struct map names = { 0 };
    for (size_t i = 0; i < base->count; i++) {
        const struct node *member = base->entries[i].value;
        if (member->kind == NODE_MAP && member->count == 1)
            map_put_text(&names, &c->arena, member->entries[0].key->text, &base->entries[i], c->err);
    }
    for (size_t i = 0; i < overlay->count && !failed(c->err); i++) {
        const struct node *member = overlay->entries[i].value;
        bool is_named = member->kind == NODE_MAP && member->count == 1;
        const struct node_entry *old = is_named ? map_get_text(&names, member->entries[0].key->text) : NULL;
        if (old)
            result->entries[old - base->entries].value = node_patch(c, old->value, member);
        else
            node_put(c, result, NULL, member);
    }
    return failed(c->err) ? NULL : result;
}

const struct node *node_patch(struct config *c, const struct node *base, const struct node *overlay)
{
    if (!base || !overlay || base->kind != overlay->kind || node_is_scalar(base))
        return overlay;
    struct node *result = node_copy(c, base);
    if (result)
        result->place = overlay->place;
    for (size_t i = 0; i < overlay->count && !failed(c->err); i++) {
        const struct node *key = overlay->entries[i].key, *value = overlay->entries[i].value;
        const struct node *old = key ? node_get(base, key->text) : NULL;
        if (key && node_is(old, NODE_LIST) && value->kind == NODE_LIST && c->version == 3 &&
            !strcmp(key->text, "members"))
            node_put(c, result, key, patch_members(c, old, value));
        else
            node_put(c, result, key, node_patch(c, old, value));
    }
    return failed(c->err) ? NULL : result;
}

const struct node *node_rewrite(struct config *c, const struct node *node, const char *path,
                                node_change *change, const void *context)
{
    if (!node || node->kind == NODE_NULL || failed(c->err))
        return node;
    if (!*path)
        return change(c, node, context);
    size_t size = strcspn(path, "/");
    const char *rest = path + size + (path[size] != '\0');
    struct node *copy = NULL;
    for (size_t i = 0; i < node->count; i++) {
        const struct node_entry *entry = &node->entries[i];
        if (*path != '*' &&
            (!entry->key || strncmp(entry->key->text, path, size) != 0 || entry->key->text[size]))
            continue;
        const struct node *value = node_rewrite(c, entry->value, rest, change, context);
        if (value != entry->value && !copy)
            copy = node_copy(c, node);
        if (failed(c->err))
            return NULL;
        if (copy)
            copy->entries[i].value = value;
    }
    return copy ? copy : node;
}
