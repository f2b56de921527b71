#include "ctf/decode/head.h"

#include "ctf/decode/clock.h"
#include "ctf/decode/strict.h"

static const enum role field_roles[HEAD_FIELDS] = {
    ROLE_TOTAL_LENGTH, ROLE_CONTENT_LENGTH, ROLE_TIMESTAMP, ROLE_END_TIMESTAMP, ROLE_DISCARDED, ROLE_SEQUENCE,
};

static size_t count_with_role(const struct field_class *cls, uint32_t roles)
{
    size_t count = cls && (cls->roles & roles);
    for (size_t i = 0; cls && i < cls->member_count; i++)
        count += count_with_role(cls->members[i].cls, roles);
    return count;
}

static bool is_regular(const struct stream_class *stream)
{
    const struct field_class *header = stream->model->packet_header, *context = stream->packet_context;
    uint32_t varying = 0;
    for (size_t i = 0; i < HEAD_FIELDS; i++)
        varying |= field_roles[i];
    if (header && (header->fixed_bits > HEAD_HEADER_BYTES * UINT64_C(8) || (header->roles_within & varying)))
        return false;
    return context && context->fixed_bits <= UINT16_MAX && !stream->model->sizes_in_bytes &&
           !(context->roles_within & ~varying) && count_with_role(context, ROLE_TIMESTAMP) <= 1;
}

void head_shape_learn(struct head_shape *shape, const struct decoder *decoder,
                      const struct packet_facts *facts)
{
    const struct field_class *header = facts->stream->model->packet_header;
    shape->head_bytes = 0;
    if (!(facts->roles & ROLE_TOTAL_LENGTH) || !is_regular(facts->stream))
        return;
    /* Where fields lie is the same in each such packet, so only what a context holds could newly break a
     * rule. */
    if (decoder->is_strict && strict_may_fail(facts->stream->packet_context, facts->last_order))
        return;
    for (size_t i = 0; i < HEAD_FIELDS; i++) {
        const struct role_value *noted = decoder_role(decoder, field_roles[i]);
        const struct field_class *cls = noted ? noted->value.cls : NULL;
        if (cls && (cls->kind != FIELD_INTEGER || cls->is_signed || cls->bits - 1 >= 64 ||
                    cls->parent->kind == FIELD_ARRAY))
            return;
        shape->fields[i] = (struct head_field){ cls, cls ? noted->value.position : 0 };
    }
    shape->header_bytes = header ? (size_t)((header->fixed_bits + 7) / 8) : 0;
    memcpy(shape->header, decoder->base, shape->header_bytes);
    shape->head_bytes = (size_t)((facts->head_bits + 7) / 8);
    shape->facts = *facts;
}

static ALWAYS_INLINE uint64_t read_or(const struct head_field *field, const uint8_t *data, uint64_t fallback)
{
    return field->cls ? field_read(field->cls, data, field->position) : fallback;
}

bool head_shape_read(const struct head_shape *shape, const uint8_t *data, struct packet_facts *facts)
{
    const struct head_field *fields = shape->fields;
    uint64_t total = read_or(&fields[HEAD_TOTAL], data, 0),
             content = read_or(&fields[HEAD_CONTENT], data, total);
    if (memcmp(data, shape->header, shape->header_bytes) != 0 || content > total ||
        content < shape->facts.head_bits || total > FIELD_SIZE_HUGE || total % 8)
        return false;
    *facts = shape->facts;
    facts->total_bytes = total / 8;
    facts->content_bits = content;
    facts->begin = read_or(&fields[HEAD_BEGIN], data, 0);
    facts->end = clock_advance(facts->begin, read_or(&fields[HEAD_END], data, facts->end), facts->end_mask);
    facts->discarded = read_or(&fields[HEAD_DISCARDED], data, 0);
    facts->sequence = read_or(&fields[HEAD_SEQUENCE], data, 0);
    return true;
}
