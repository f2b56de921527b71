/* The kinds of property values that both JSON dialects have. */
#include "base/bits.h"
#include "base/limits.h"
#include "ctf/metadata/json/props.h"

#include <inttypes.h>

static bool keep_text(struct json_reader *r, const char *text, size_t size, uint32_t offset, const char **out)
{
    if (strlen(text) != size)
        return fail_in_source(r->model, r->err, RUNNEL_UNSUPPORTED, offset,
                              "a name or a string in metadata cannot hold U+0000");
    *out = arena_copy(&r->model->arena, text, size, r->err);
    return *out != NULL;
}

bool read_key(struct json_reader *r, const struct json *member, const char **out)
{
    return keep_text(r, member->key, member->key_size, member->key_offset, out);
}

bool read_text(struct json_reader *r, struct json *value, void *to)
{
    return expect_kind(r, value, JSON_STRING) && keep_text(r, value->text, value->size, value->offset, to);
}

bool read_flag(struct json_reader *r, struct json *value, void *to)
{
    *(bool *)to = value->kind == JSON_TRUE;
    return value->kind == JSON_TRUE || value->kind == JSON_FALSE || fail_wanted(r, value, "true or false");
}

bool read_node(struct json_reader *r, struct json *value, void *to)
{
    (void)r;
    *(struct json **)to = value;
    return true;
}

static bool read_digits(struct json_reader *r, const struct json *digits, unsigned base, struct integer *out)
{
    bool negative = digits->text[0] == '-';
    if (integer_parse(digits->text + negative, digits->size - negative, base, negative, &r->model->arena, out,
                      r->err))
        return true;
    error_locate_in_text(r->err, &r->model->source, digits->offset);
    return false;
}

bool read_integer(struct json_reader *r, struct json *value, void *to)
{
    if (json_is_integer(value))
        return read_digits(r, value, 10, to);
    const struct json *digits = r->integer_objects ? json_get(value, "value") : NULL;
    if (!digits)
        return fail_wanted(r, value, "an integer");
    struct json *radix = json_get(value, "base");
    uint8_t base = 10;
    return (!radix || read_base(r, radix, &base)) && expect_kind(r, digits, JSON_STRING) &&
           read_digits(r, digits, base, to);
}

static bool fail_limit(struct json_reader *r, const struct json *value, uint64_t most)
{
    return fail_in_source(r->model, r->err, RUNNEL_LIMIT, value->offset,
                          "this number is past the limit of %" PRIu64, most);
}

static bool read_bounded(struct json_reader *r, struct json *value, bool may_be_zero, uint64_t most,
                         uint64_t *out)
{
    struct integer number;
    if (!read_integer(r, value, &number))
        return false;
    if (number.negative || (!may_be_zero && !number.low && !number.high_count))
        return fail_wanted(r, value, may_be_zero ? "0 or more" : "1 or more");
    return (integer_to_u64(&number, out) && *out <= most) || fail_limit(r, value, most);
}

bool read_u64(struct json_reader *r, struct json *value, void *to)
{
    return read_bounded(r, value, true, UINT64_MAX, to);
}

bool read_positive(struct json_reader *r, struct json *value, void *to)
{
    return read_bounded(r, value, false, UINT64_MAX, to);
}

bool read_i64(struct json_reader *r, struct json *value, void *to)
{
    struct integer number;
    return read_integer(r, value, &number) &&
           (integer_to_i64(&number, to) || fail_limit(r, value, INT64_MAX));
}

bool read_bit_count(struct json_reader *r, struct json *value, void *to)
{
    uint64_t bits;
    if (!read_bounded(r, value, false, LIMIT_FIELD_BITS, &bits))
        return false;
    *(uint32_t *)to = (uint32_t)bits;
    return true;
}

bool read_alignment(struct json_reader *r, struct json *value, void *to)
{
    uint64_t bits;
    if (!read_bounded(r, value, false, LIMIT_ALIGNMENT_BITS, &bits))
        return false;
    *(uint32_t *)to = (uint32_t)bits;
    return is_power_of_two(bits) || fail_wanted(r, value, "a power of two");
}

bool read_base(struct json_reader *r, struct json *value, void *to)
{
    struct integer number;
    uint64_t base;
    if (!read_integer(r, value, &number))
        return false;
    if (!integer_to_u64(&number, &base) || (base != 2 && base != 8 && base != 10 && base != 16))
        return fail_wanted(r, value, "2, 8, 10 or 16");
    *(uint8_t *)to = (uint8_t)base;
    return true;
}

bool read_float_size(struct json_reader *r, struct json *value, void *to)
{
    struct field_class *cls = to;
    if (!read_bit_count(r, value, &cls->bits))
        return false;
    cls->exponent_bits = ieee_exponent_bits(cls->bits);
    return cls->exponent_bits || fail_wanted(r, value, "16, 32, 64, 128 or a larger multiple of 32");
}

bool read_element(struct json_reader *r, struct json *value, void *to)
{
    struct member *only = ((struct field_class *)to)->members;
    only->source_offset = value->offset;
    return r->read_class(r, value, &only->cls);
}

bool read_environment(struct json_reader *r, struct json *value, void *to)
{
    (void)to;
    if (!expect_kind(r, value, JSON_OBJECT))
        return false;
    JSON_FOR_EACH (member, value) {
        struct env_entry entry = { 0 };
        bool is_text = member->kind == JSON_STRING;
        if (!is_text && !json_is_integer(member))
            return fail_wanted(r, member, "a string or an integer");
        if (!read_key(r, member, &entry.name) ||
            !(is_text ? read_text(r, member, &entry.text) : read_integer(r, member, &entry.number)) ||
            !model_add_env(r->model, &entry, r->err))
            return false;
    }
    return true;
}

bool check_range(struct json_reader *r, const struct json *place, const struct range *range)
{
    return integer_compare(&range->low, &range->high) <= 0 ||
           fail_at(r, place, "this range's lower bound is above its upper bound");
}

static bool check_sign(struct json_reader *r, const struct json *label, const struct range_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ranges[i].low.negative)
            return fail_at(r, label, "\"%.80s\" has a negative value, but its field is unsigned", label->key);
    return true;
}

bool read_labels(struct json_reader *r, struct json *value, prop_reader *read_set, struct field_class *cls)
{
    if (!expect_kind(r, value, JSON_OBJECT))
        return false;
    cls->mappings = ARENA_NEW(&r->model->arena, struct mapping, value->size, r->err);
    if (!cls->mappings)
        return false;
    struct map seen = { 0 };
    JSON_FOR_EACH (label, value) {
        struct mapping *mapping = map_get(&seen, label->key, label->key_size);
        if (!mapping)
            mapping = &cls->mappings[cls->mapping_count++];
        if (!read_key(r, label, &mapping->label) || !read_set(r, label, &mapping->set) ||
            !(cls->is_signed || check_sign(r, label, &mapping->set)) ||
            !map_put_text(&seen, &r->scratch, mapping->label, mapping, r->err))
            return false;
    }
    return true;
}
