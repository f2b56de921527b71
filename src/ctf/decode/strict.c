#include "ctf/decode/strict.h"

static bool blame(struct decoder *decoder, const struct value *value, const char *message)
{
    decoder->fault_class = value->cls;
    decoder->fault_position = value->position;
    return fail(&decoder->error, RUNNEL_INVALID, "%s", message);
}

static enum byte_order_seen order_of(const struct field_class *number)
{
    return number->big_endian ? ORDER_BIG : ORDER_LITTLE;
}

static bool check_byte_order(struct decoder *decoder, const struct value *value)
{
    enum byte_order_seen order = order_of(value->cls);
    if (value->position % 8 && decoder->last_order != ORDER_NONE && decoder->last_order != order)
        return blame(decoder, value, "it shares a byte with a field of the other byte order");
    decoder->last_order = order;
    return true;
}

static bool check_whole_units(struct decoder *decoder, const struct value *value)
{
    unsigned unit_bytes = encoding_unit_bytes(value->cls->encoding);
    uint64_t whole = value->count - value->count % unit_bytes;
    if (whole != value->count && text_length(value_bytes(value), (size_t)whole, unit_bytes) == whole)
        return blame(decoder, value, "it ends inside a code unit");
    return true;
}

bool strict_check(struct decoder *decoder, const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (!cls->fixed_bits)
        return true;
    if (field_has_fixed_bits(cls))
        return check_byte_order(decoder, value);
    if (cls->kind == FIELD_STRING)
        return check_whole_units(decoder, value);
    if (!cls->member_count)
        return true;
    /* If the elements are all numbers of one class, checking one is enough. */
    bool is_uniform = cls->kind == FIELD_ARRAY && field_has_fixed_bits(field_element(cls));
    for (uint64_t i = 0; i < (is_uniform ? MIN(value->count, 1) : value->count); i++) {
        struct value child = value_child(value, i);
        if (cls->kind == FIELD_UNION && i)
            decoder->last_order = ORDER_NONE;
        if (!strict_check(decoder, &child))
            return false;
    }
    return true;
}

enum byte_order_seen strict_usual_order(const struct field_class *header)
{
    while (header && header->member_count)
        header = header->members[0].cls;
    return header && field_has_fixed_bits(header) ? order_of(header) : ORDER_LITTLE;
}

bool strict_may_fail(const struct field_class *cls, enum byte_order_seen usual)
{
    if (!cls)
        return false;
    /* A union forgets the last order, and a bitfield may skip into the middle of a byte. */
    if (cls->kind == FIELD_UNION || cls->unit_bits)
        return true;
    /* A number of the other order is harmless if it has its bytes to itself, as an IP address does. */
    if (field_has_fixed_bits(cls))
        return order_of(cls) != usual && (cls->alignment % 8 || cls->bits % 8);
    if (cls->kind == FIELD_STRING && encoding_unit_bytes(cls->encoding) > 1)
        return true;
    for (size_t i = 0; i < cls->member_count; i++)
        if (strict_may_fail(cls->members[i].cls, usual))
            return true;
    return strict_may_fail(cls->inline_length, usual);
}
