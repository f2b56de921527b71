/* The public way through any value. */
#include "reader/value.h"

#include <runnel/event.h>

struct open_value {
    struct value value;
    struct field_access *access;
};

_Static_assert(sizeof(struct open_value) <= sizeof(runnel_value), "a runnel_value must hold a value");

static runnel_value pack(struct value value, struct field_access *access)
{
    const struct open_value open = { value, access };
    runnel_value packed = { { 0 } };
    if (value.cls)
        memcpy(&packed, &open, sizeof open);
    return packed;
}

static struct open_value unpack(const runnel_value *packed)
{
    struct open_value open;
    memcpy(&open, packed, sizeof open);
    return open;
}

runnel_value runnel_event_scope(const runnel_event *event, runnel_scope scope, runnel_error *err)
{
    if (failed(err) || (unsigned)scope >= SCOPE_COUNT)
        return (runnel_value){ { 0 } };
    struct field_access *access = event->packet->origin->access;
    if (field_access_decode(access, event))
        return pack(access->decoder.scopes[scope], access);
    fail_memory(err);
    return (runnel_value){ { 0 } };
}

const runnel_field_class *runnel_value_class(runnel_value value)
{
    return (const runnel_field_class *)unpack(&value).value.cls;
}

runnel_kind runnel_value_kind(runnel_value value)
{
    return runnel_field_class_kind(runnel_value_class(value));
}

uint64_t runnel_value_count(runnel_value value)
{
    return runnel_value_kind(value) >= RUNNEL_KIND_STRUCT ? unpack(&value).value.count : 0;
}

runnel_value runnel_value_child(runnel_value value, uint64_t index)
{
    const struct open_value open = unpack(&value);
    return index < runnel_value_count(value) ? pack(value_child(&open.value, index), open.access)
                                             : (runnel_value){ { 0 } };
}

runnel_value runnel_value_member(runnel_value value, const char *name)
{
    const struct value parent = unpack(&value).value;
    const struct member *member = parent.cls ? field_member(parent.cls, name) : NULL;
    if (member && parent.cls->kind != FIELD_VARIANT)
        return runnel_value_child(value, (uint64_t)(member - parent.cls->members));
    bool is_chosen = member && value_child(&parent, 0).cls == member->cls;
    return is_chosen ? runnel_value_child(value, 0) : (runnel_value){ { 0 } };
}

bool runnel_value_u64(runnel_value value, uint64_t *number)
{
    const struct value open = unpack(&value).value;
    return value_is_whole_number(&open) && value_u64(&open, number);
}

bool runnel_value_i64(runnel_value value, int64_t *number)
{
    const struct value open = unpack(&value).value;
    return value_is_whole_number(&open) && value_i64(&open, number);
}

bool runnel_value_double(runnel_value value, double *number)
{
    const struct value open = unpack(&value).value;
    return value_as_double(&open, number);
}

bool value_as_string(const struct value *value, struct field_access *access, const char **text, size_t *size)
{
    if (!value->cls || !field_is_text(value->cls))
        return false;
    runnel_error ignored;
    ignored.code = RUNNEL_OK;
    *text = (const char *)value_text(value, &access->scratch, size);
    if (!access->scratch.exhausted && *text == access->scratch.data)
        *text = arena_copy(&access->texts, *text, *size, &ignored);
    access->is_exhausted |= access->scratch.exhausted || !*text;
    return !access->is_exhausted;
}

bool runnel_value_string(runnel_value value, const char **text, size_t *size)
{
    const struct open_value open = unpack(&value);
    return value_as_string(&open.value, open.access, text, size);
}

bool runnel_value_blob(runnel_value value, const uint8_t **bytes, size_t *size)
{
    const struct value open = unpack(&value).value;
    if (!open.cls || open.cls->kind != FIELD_BLOB)
        return false;
    *bytes = value_bytes(&open);
    *size = (size_t)open.count;
    return true;
}

size_t runnel_value_words(runnel_value value, uint64_t *words, size_t room)
{
    const struct value open = unpack(&value).value;
    if (!open.cls || !field_is_number(open.cls))
        return 0;
    struct value_words raw;
    size_t count = value_raw_words(&open, &raw);
    unsigned top_bits = (unsigned)(value_width(&open) % 64);
    if (open.cls->is_signed && top_bits)
        raw.words[count - 1] = (uint64_t)sign_extend(raw.words[count - 1], top_bits);
    for (size_t i = 0; i < MIN(count, room); i++)
        words[i] = raw.words[i];
    return count;
}

const char *runnel_value_label(runnel_value value, size_t index)
{
    const struct value open = unpack(&value).value;
    if (!value_is_whole_number(&open))
        return NULL;
    struct value_words room;
    const struct integer number = value_integer(&open, &room);
    for (size_t i = 0; i < open.cls->mapping_count; i++)
        if (value_has_label(&open, &number, &open.cls->mappings[i]) && !index--)
            return open.cls->mappings[i].label;
    return NULL;
}
