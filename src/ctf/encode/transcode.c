#include "ctf/encode/transcode.h"

/* The size of a value in bits, where that is known without walking through it. */
static uint64_t evident_bits(const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (cls->fixed_bits != FIELD_SIZE_VARIES)
        return cls->fixed_bits;
    if (cls->kind == FIELD_ARRAY && field_element(cls)->fixed_bits != FIELD_SIZE_VARIES)
        return field_array_bits(field_element(cls), value->count);
    if (!field_is_scalar(cls))
        return FIELD_SIZE_VARIES;
    return (value->count + (cls->length_kind == LENGTH_TERMINATED ? encoding_unit_bytes(cls->encoding) : 0)) *
           8;
}

/* Not inline, so that the room for a wide number is not on the stack at every level of nesting. */
static NEVER_INLINE bool transcode_number(const struct transcoder *job, const struct value *value,
                                          const struct field_class *to)
{
    struct value_words room;
    if (to->kind == FIELD_FLOAT) {
        struct float_bits number = value_float_bits(value, &room);
        return put_float(job->out, to, &number, job->err);
    }
    struct integer number =
        field_is_boolean(value->cls) ? integer_from_u64(value_is_true(value)) : value_integer(value, &room);
    return put_integer(job->out, to, &number, job->err);
}

/* A sized string of UTF-16 or UTF-32 gets a terminator, and U+FFFD for a unit that its end cuts. */
static bool terminate_units(const struct transcoder *job, const struct value *value)
{
    const enum encoding encoding = value->cls->encoding;
    const unsigned unit_bytes = encoding_unit_bytes(encoding);
    const size_t size = text_length(value_bytes(value), (size_t)value->count, unit_bytes);
    job->scratch->size = 0;
    if (size < value->count && value->count - size < unit_bytes)
        add_code_unit(job->scratch, 0xFFFD, encoding);
    add_code_unit(job->scratch, 0, encoding);
    return buffer_check(job->scratch, job->err) &&
           put_bytes(job->out, value_bytes(value), size, size, job->err) &&
           put_bytes(job->out, job->scratch->data, job->scratch->size, job->scratch->size, job->err);
}

static bool transcode_text(const struct transcoder *job, const struct value *value,
                           const struct field_class *to)
{
    if (encoding_unit_bytes(to->encoding) > 1)
        return terminate_units(job, value);
    size_t size;
    const uint8_t *text = value_text(value, job->scratch, &size);
    return buffer_check(job->scratch, job->err) &&
           put_bytes(job->out, text, size, to->length_kind == LENGTH_TERMINATED ? size + 1 : value->count,
                     job->err);
}

static bool transcode_numbers(const struct transcoder *job, const struct value *array,
                              const struct field_class *to)
{
    const struct field_class *from = field_element(array->cls);
    const uint64_t stride = field_stride(from), padding = field_stride(to) - to->bits;
    const bool reverses = from->reverse_bits != to->reverse_bits;
    if (!bits_reserve(job->out, field_array_bits(to, array->count), job->err))
        return false;
    struct bit_writer own = { .packet = job->out->packet, .position = job->out->position };
    if (padding > 64)
        memset(own.packet + (own.position >> 3) + 1, 0, (size_t)(field_array_bits(to, array->count) / 8) + 1);
    for (uint64_t i = 0; i < array->count; i++) {
        uint64_t value = bits_read(array->base, array->position + i * stride, from->bits, from->big_endian);
        if (padding && i)
            bits_skip_short(&own, padding);
        bits_put(&own, reverses ? bits_reverse(value, from->bits) : value, to->bits, to->big_endian);
    }
    job->out->position = own.position;
    return true;
}

static bool transcode_children(const struct transcoder *job, const struct value *value)
{
    const struct field_class *cls = value->cls;
    const struct field_class *element =
        cls->kind == FIELD_ARRAY ? placement_of(job->scope, field_element(cls))->to : NULL;
    if (element && is_same_number(field_element(cls), element))
        return transcode_numbers(job, value, element);
    for (uint64_t i = 0; i < value->count; i++) {
        struct value child = value_child(value, i);
        bool is_missing = cls->kind == FIELD_STRUCT && child.cls != cls->members[i].cls;
        if (is_missing ? !put_absence(job->out, placement_of(job->scope, cls->members[i].cls), job->err)
                       : !transcode(job, &child))
            return false;
    }
    return true;
}

static uint64_t key_of(const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (cls->kind != FIELD_VARIANT)
        return value->count;
    return (uint64_t)(field_member_around(cls, value_child(value, 0).cls) - cls->members);
}

bool transcode(const struct transcoder *job, const struct value *value)
{
    const struct field_class *from = value->cls;
    const struct placement *placement = placement_of(job->scope, from);
    const struct field_class *to = placement->to;
    if (!to)
        return true;
    if (!put_lead(job->out, placement, placement->key ? key_of(value) : 0, job->err))
        return false;
    /* A member that may be flagged as missing is written with a presence flag before it, so its structure is
     * never copied. */
    uint64_t bits = can_copy(job->out, value->position, placement->copy_alignment) ? evident_bits(value)
                                                                                   : FIELD_SIZE_VARIES;
    if (bits != FIELD_SIZE_VARIES)
        return bits_copy(job->out, &(struct bit_run){ value->base, value->position, value->position + bits },
                         job->big_endian, job->err);
    if (is_same_number(from, to))
        return put_low_bits(job->out, to, field_read(from, value->base, value->position), job->err);
    if (field_is_number(from))
        return transcode_number(job, value, to);
    return field_is_text(from) ? transcode_text(job, value, to) : transcode_children(job, value);
}
