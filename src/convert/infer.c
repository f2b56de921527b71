#include "convert/infer.h"

#include "base/integer.h"
#include "base/map.h"

#include <string.h>

/* What is common to the values seen in one place. Only within an array is there more than one. */
struct inferred_shape {
    runnel_kind kind; /* RUNNEL_KIND_NULL until there is a value. Every integer counts as signed. */
    const char *name;
    size_t seen; /* Values other than null. */
    bool has_null;
    uint32_t bits; /* The bits that its integers need, sign included. */
    bool has_negative;
    size_t length; /* The length of its arrays; 0 if they differ. */
    struct inferred_shape *first, *last, *next;
    struct map members;
    const struct json *last_object; /* The last object that had it as a member. */
};

struct inference {
    struct arena *arena;
    const struct source_text *source;
    runnel_error *err;
};

enum { DOUBLE_INTEGER_BITS = 54 };

static runnel_kind kind_of(const struct json *value)
{
    static const runnel_kind kinds[] = {
        [JSON_NULL] = RUNNEL_KIND_NULL,     [JSON_FALSE] = RUNNEL_KIND_BOOLEAN,
        [JSON_TRUE] = RUNNEL_KIND_BOOLEAN,  [JSON_NUMBER] = RUNNEL_KIND_FLOAT,
        [JSON_STRING] = RUNNEL_KIND_STRING, [JSON_ARRAY] = RUNNEL_KIND_ARRAY,
        [JSON_OBJECT] = RUNNEL_KIND_STRUCT,
    };
    return json_is_integer(value) ? RUNNEL_KIND_SIGNED : kinds[value->kind];
}

static bool is_number(runnel_kind kind)
{
    return kind == RUNNEL_KIND_SIGNED || kind == RUNNEL_KIND_FLOAT;
}

static bool note_integer(const struct inference *job, struct inferred_shape *shape, const struct json *value)
{
    struct integer number;
    bool negative = value->text[0] == '-';
    if (!integer_parse(value->text + negative, value->size - negative, 10, negative, job->arena, &number,
                       job->err))
        return false;
    uint32_t bits = DOUBLE_INTEGER_BITS;
    while (!integer_fits(&number, bits, true))
        bits = bits == 64 ? 65 : bits / 64 * 64 + 64;
    shape->bits = MAX(shape->bits, bits);
    shape->has_negative |= number.negative;
    return true;
}

static struct inferred_shape *add_child(const struct inference *job, struct inferred_shape *parent,
                                        const char *name)
{
    struct inferred_shape *child = ARENA_NEW(job->arena, struct inferred_shape, 1, job->err);
    if (!child)
        return NULL;
    child->name = name;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    return parent->last = child;
}

static bool widen(const struct inference *job, struct inferred_shape *shape, const struct json *value);

static bool widen_members(const struct inference *job, struct inferred_shape *shape,
                          const struct json *object)
{
    JSON_FOR_EACH (member, object) {
        struct inferred_shape *child = map_get_text(&shape->members, member->key);
        if (!child) {
            child = add_child(job, shape, member->key);
            if (!child || !map_put_text(&shape->members, job->arena, member->key, child, job->err))
                return false;
        }
        if (child->last_object == object)
            return fail_in_text(job->err, job->source, member->key_offset,
                                "this object already has such a key");
        child->last_object = object;
        if (!widen(job, child, member))
            return false;
    }
    return true;
}

static bool widen_elements(const struct inference *job, struct inferred_shape *shape,
                           const struct json *array)
{
    shape->length = shape->seen == 1 || shape->length == array->size ? array->size : 0;
    if (!shape->first && !add_child(job, shape, NULL))
        return false;
    JSON_FOR_EACH (element, array)
        if (!widen(job, shape->first, element))
            return false;
    return true;
}

static bool widen(const struct inference *job, struct inferred_shape *shape, const struct json *value)
{
    runnel_kind kind = kind_of(value);
    shape->has_null |= kind == RUNNEL_KIND_NULL;
    if (kind == RUNNEL_KIND_NULL)
        return true;
    if (kind == RUNNEL_KIND_SIGNED && !note_integer(job, shape, value))
        return false;
    bool mixes_numbers = is_number(kind) && is_number(shape->kind) && shape->bits <= DOUBLE_INTEGER_BITS;
    if (shape->seen++ && kind != shape->kind && !mixes_numbers)
        return fail_in_text(
            job->err, job->source, value->offset,
            "no one type holds both this value and those before it in the array; the metadata option can "
            "describe a variant");
    shape->kind = shape->kind == RUNNEL_KIND_FLOAT ? shape->kind : kind;
    if (kind == RUNNEL_KIND_STRUCT)
        return widen_members(job, shape, value);
    return kind != RUNNEL_KIND_ARRAY || widen_elements(job, shape, value);
}

const struct inferred_shape *shape_of(struct arena *arena, const struct json *object,
                                      const struct source_text *source, runnel_error *err)
{
    struct inferred_shape *root = ARENA_NEW(arena, struct inferred_shape, 1, err);
    return root && (!object || widen(&(struct inference){ arena, source, err }, root, object)) ? root : NULL;
}

/* All that a field's layout depends on, but for its name and its children. */
struct traits {
    uint32_t kind, bits, length, is_optional;
};

static struct traits traits_of(const struct inferred_shape *shape, const struct inferred_shape *parent)
{
    bool is_element = parent->kind == RUNNEL_KIND_ARRAY;
    struct traits traits = {
        .kind = shape->kind,
        .is_optional = shape->seen && (shape->has_null || (!is_element && shape->seen < parent->seen)),
    };
    /* An array inside an array has no sibling member that could hold its length. */
    if (shape->kind == RUNNEL_KIND_ARRAY && is_element)
        traits.length = (uint32_t)shape->length;
    if (is_element && !shape->seen && !shape->has_null)
        traits.kind = RUNNEL_KIND_SIGNED;
    if (shape->kind == RUNNEL_KIND_SIGNED && shape->bits == 65 && !shape->has_negative)
        traits.kind = RUNNEL_KIND_UNSIGNED;
    else if (shape->kind == RUNNEL_KIND_SIGNED && shape->bits > 64)
        traits.bits = (shape->bits + 63) / 64 * 64;
    return traits;
}

void shape_sign(const struct inferred_shape *shape, struct buffer *signature)
{
    for (const struct inferred_shape *child = shape->first; child; child = child->next) {
        const struct traits traits = traits_of(child, shape);
        buffer_add_char(signature, '(');
        buffer_add(signature, &traits, sizeof traits);
        buffer_add(signature, child->name ? child->name : "", child->name ? strlen(child->name) + 1 : 1);
        shape_sign(child, signature);
    }
    buffer_add_char(signature, ')');
}

static void add_children(const struct inferred_shape *shape, runnel_layout *layout, runnel_error *err)
{
    for (const struct inferred_shape *child = shape->first; child && !failed(err); child = child->next) {
        const struct traits traits = traits_of(child, shape);
        const runnel_layout_opts opts = { .size = sizeof opts, .bits = traits.bits, .length = traits.length };
        runnel_layout *parent = traits.is_optional
                                    ? runnel_layout_add(layout, child->name, RUNNEL_KIND_OPTIONAL, NULL, err)
                                    : layout;
        add_children(child,
                     runnel_layout_add(parent, traits.is_optional ? NULL : child->name,
                                       (runnel_kind)traits.kind, &opts, err),
                     err);
    }
}

runnel_layout *shape_layout(const struct inferred_shape *shape, runnel_writer *writer, runnel_error *err)
{
    runnel_layout *layout = shape->first ? runnel_layout_new(writer, err) : NULL;
    add_children(shape, layout, err);
    return failed(err) ? NULL : layout;
}
