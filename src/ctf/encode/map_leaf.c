/* Translating numbers, strings and BLOBs. */
#include "ctf/encode/mapper.h"

#include "base/float.h"

/* The smallest IEEE format that holds every value, or else the largest that is within the limits. */
static void widen_float(struct mapper *mapper, const struct field_class *from, struct field_class *to)
{
    for (uint32_t bits = 16;; bits = bits < 128 ? bits * 2 : bits + 32) {
        uint32_t exponent_bits = ieee_exponent_bits(bits);
        if (exponent_bits > FLOAT_MAX_EXPONENT_BITS) {
            tell_loss(mapper, LOSS_PRECISION, from);
            return;
        }
        to->bits = bits;
        to->exponent_bits = exponent_bits;
        if (exponent_bits >= from->exponent_bits && bits - exponent_bits >= from->bits - from->exponent_bits)
            return;
    }
}

static bool has_wide_labels(const struct field_class *cls)
{
    for (size_t i = 0; cls->bits > 64 && i < cls->mapping_count; i++)
        for (size_t j = 0; j < cls->mappings[i].set.count; j++)
            if (cls->mappings[i].set.ranges[j].low.high_count ||
                cls->mappings[i].set.ranges[j].high.high_count)
                return true;
    return false;
}

static void make_ctf1_number(struct mapper *mapper, const struct field_class *from, struct field_class *to)
{
    to->reverse_bits = false;
    if (field_is_leb128(from)) {
        to->bits = field_is_boolean(from) ? 8 : 64;
        to->alignment = 8;
        to->big_endian = mapper->translation->options.big_endian;
    }
    if (from->kind == FIELD_FLOAT)
        return;
    to->kind = FIELD_INTEGER;
    if (field_is_boolean(from))
        tell_loss(mapper, LOSS_BOOLEAN, from);
    if (field_is_integer(from) ? has_wide_labels(from) : from->mapping_count > 0) {
        tell_loss(mapper, field_is_integer(from) ? LOSS_LABELS : LOSS_FLAGS, from);
        to->mapping_count = 0;
    }
}

static void make_ctf2_number(struct mapper *mapper, const struct field_class *from, struct field_class *to)
{
    if (field_is_leb128(from))
        to->alignment = 8;
    if (from->kind == FIELD_VAR_BIT_ARRAY)
        to->kind = FIELD_VAR_INTEGER;
    if (from->kind == FIELD_VAR_BOOLEAN) {
        to->kind = FIELD_BOOLEAN;
        to->bits = 8;
        to->big_endian = mapper->translation->options.big_endian;
    }
    if (from->kind == FIELD_FLOAT && from->exponent_bits != ieee_exponent_bits(from->bits))
        widen_float(mapper, from, to);
}

static void map_number(struct mapper *mapper, const struct field_class *from, struct field_class *to)
{
    to->alignment = from->alignment;
    to->encoding = from->encoding;
    to->bits = from->bits;
    to->exponent_bits = from->exponent_bits;
    to->base = from->base;
    to->is_signed = from->is_signed;
    to->big_endian = from->big_endian;
    to->reverse_bits = from->reverse_bits;
    to->mappings = from->mappings;
    to->mapping_count = from->mapping_count;
    if (writes_ctf1(mapper))
        make_ctf1_number(mapper, from, to);
    else
        make_ctf2_number(mapper, from, to);
    /* Fields of different byte orders must not share a byte, and which fields share one changes when events
     * move. */
    if (field_has_fixed_bits(to) && (to->alignment < 8 || to->bits % 8))
        to->big_endian = mapper->translation->options.big_endian;
    if ((from->roles & ROLES_CLOCK) && !mapper->keeps_roles)
        tell_loss(mapper, LOSS_CLOCK, from);
}

struct field_class *map_leaf(struct mapper *mapper, const struct field_class *from,
                             const struct field_class **instance)
{
    bool is_text = from->kind == FIELD_STRING || from->kind == FIELD_ARRAY;
    struct field_class *to = from->kind == FIELD_BLOB
                                 ? draft_bytes(mapper, 0, instance)
                                 : draft_new(mapper, is_text ? FIELD_STRING : from->kind, instance);
    if (!to)
        return NULL;
    to->media_type = to->kind == FIELD_BLOB ? from->media_type : NULL;
    if (from->kind == FIELD_BLOB && writes_ctf1(mapper) && !from->roles)
        tell_loss(mapper, LOSS_BLOB, from);
    if (is_text)
        to->encoding = from->kind == FIELD_ARRAY || writes_ctf1(mapper) ? ENCODING_UTF8 : from->encoding;
    else if (from->kind != FIELD_BLOB)
        map_number(mapper, from, to);
    return to;
}
