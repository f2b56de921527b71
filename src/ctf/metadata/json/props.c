/* Tables of properties, and the messages about them. */
#include "ctf/metadata/json/props.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "ctf/metadata/json/writer.h"

#include <inttypes.h>

struct json_reader json_reader_for(struct model *model, prop_reader *read_class, runnel_error *err)
{
    return (struct json_reader){
        .model = model, .err = err, .scratch.limit = LIMIT_METADATA_MEMORY, .read_class = read_class
    };
}

void report_wanted(struct json_reader *r, const struct json *value, const char *wanted)
{
    const char *found = value->kind == JSON_NUMBER ? value->text : json_kind_name(value->kind);
    if ((value->kind == JSON_ARRAY || value->kind == JSON_OBJECT) && !value->size)
        found = value->kind == JSON_ARRAY ? "[]" : "{}";
    if (value->key)
        (void)fail_at(r, value, "\"%.80s\" must be %s, not %.40s", value->key, wanted, found);
    else
        (void)fail_at(r, value, "expected %s, not %.40s", wanted, found);
}

bool expect_kind(struct json_reader *r, const struct json *value, enum json_kind kind)
{
    return value->kind == kind || fail_wanted(r, value, json_kind_name(kind));
}

struct json *take_required(struct json_reader *r, struct json *object, const char *key)
{
    if (!expect_kind(r, object, JSON_OBJECT))
        return NULL;
    struct json *value = json_take(object, key);
    if (value)
        return value;
    struct suggestion near = { .typed = key };
    JSON_FOR_EACH (member, object)
        suggest(&near, member->key);
    const struct json *typo = near.best ? json_get(object, near.best) : NULL;
    if (typo)
        (void)fail_at_offset(r, typo->key_offset, "missing \"%s\"; did you mean it by \"%s\"?", key,
                             typo->key);
    else
        (void)fail_at(r, object, "missing \"%s\"", key);
    return NULL;
}

bool read_props(struct json_reader *r, struct json *object, const struct prop *table, void *out)
{
    if (!expect_kind(r, object, JSON_OBJECT))
        return false;
    for (const struct prop *prop = table; prop && prop->key; prop++) {
        struct json *value =
            prop->need == REQUIRED ? take_required(r, object, prop->key) : json_take(object, prop->key);
        if (value ? !prop->read(r, value, (char *)out + prop->offset) : prop->need == REQUIRED)
            return false;
    }
    return true;
}

bool read_items(struct json_reader *r, struct json *container, prop_reader *read, size_t size, void *items,
                size_t *count)
{
    char *item = arena_alloc(&r->model->arena, container->size, size, r->err);
    if (!item)
        return false;
    memcpy(items, &item, sizeof item);
    *count = container->size;
    JSON_FOR_EACH (child, container) {
        if (!read(r, child, item))
            return false;
        item += size;
    }
    return true;
}

const struct word *word_find(const struct word *words, const struct json *value)
{
    for (; words->text; words++)
        if (json_is_text(value, words->text))
            return words;
    return NULL;
}

const char *word_text(const struct word *words, uint32_t value)
{
    while (words->text && words->value != value)
        words++;
    return words->text;
}

bool read_word(struct json_reader *r, const struct json *value, const struct word *words, const char *what,
               uint32_t *out)
{
    if (!expect_kind(r, value, JSON_STRING))
        return false;
    const struct word *word = word_find(words, value);
    if (word) {
        *out = word->value;
        return true;
    }
    struct suggestion near = { .typed = value->text };
    for (word = words; word->text; word++)
        suggest(&near, word->text);
    if (near.best)
        return fail_at(r, value, "unknown %s \"%.80s\"%s", what, value->text, suggestion_hint(&near));
    return fail_at(r, value, "unknown %s \"%.80s\"; expected one such as \"%s\"", what, value->text,
                   words->text);
}

bool keep_attributes(struct json_reader *r, const struct json *object, const char **out)
{
    if (!object || !object->size)
        return true;
    struct buffer text = { 0 };
    struct json_writer writer = { .out = &text };
    json_put_tree(&writer, object, false);
    if (buffer_check(&text, r->err))
        *out = arena_copy(&r->model->arena, text.data, text.size, r->err);
    buffer_free(&text);
    return !failed(r->err);
}

struct json *take_attribute(struct json *attributes, const char *name_space, const char *key)
{
    struct json *group = json_get(attributes, name_space);
    struct json *value = json_take(group, key);
    if (value && !group->size)
        json_take(attributes, name_space);
    return value;
}

bool define_alias(struct json_reader *r, struct json *name, struct field_class *cls)
{
    const char *text;
    if (!read_text(r, name, &text))
        return false;
    if (map_get_text(&r->aliases, text))
        return fail_at(r, name, "an alias named \"%.80s\" is already defined", text);
    return map_put_text(&r->aliases, &r->model->arena, text, cls, r->err);
}

bool read_alias_use(struct json_reader *r, const struct json *name, struct field_class **out)
{
    if (name->kind != JSON_STRING)
        return fail_wanted(r, name, "an object or the name of an alias");
    *out = map_get(&r->aliases, name->text, name->size);
    if (*out)
        return true;
    struct suggestion near = { .typed = name->text };
    for (size_t i = 0; i < r->aliases.capacity; i++)
        suggest(&near, r->aliases.entries[i].key);
    return fail_at(r, name, "no alias named \"%.80s\" is defined before this%s", name->text,
                   suggestion_hint(&near));
}

const struct clock_class *find_clock(struct json_reader *r, struct json *name)
{
    if (!expect_kind(r, name, JSON_STRING))
        return NULL;
    const struct clock_class *clock = model_clock(r->model, name->text);
    if (clock)
        return clock;
    struct suggestion near = { .typed = name->text };
    for (size_t i = 0; i < r->model->clock_count; i++)
        suggest(&near, r->model->clocks[i]->id);
    (void)fail_at(r, name, "no clock class \"%.80s\" is defined before this%s", name->text,
                  suggestion_hint(&near));
    return NULL;
}

const struct stream_class *find_stream(struct json_reader *r, const struct json *place, uint64_t id)
{
    const struct stream_class *stream = model_stream(r->model, id);
    if (!stream)
        (void)fail_at(r, place, "no data stream class with id %" PRIu64 " is defined before this", id);
    return stream;
}
