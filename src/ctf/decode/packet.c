#include "ctf/decode/packet.h"

#include "ctf/decode/clock.h"

#include <inttypes.h>

static uint64_t number_or(const struct decoder *decoder, enum role role, uint64_t fallback)
{
    const struct role_value *noted = decoder_role(decoder, role);
    return noted ? noted->number : fallback;
}

static uint64_t mask_of(const struct decoder *decoder, enum role role)
{
    const struct role_value *noted = decoder_role(decoder, role);
    return noted ? value_mask(&noted->value) : 0;
}

static bool holds_bytes(const struct value *value, const uint8_t *bytes)
{
    if (value->cls->kind != FIELD_ARRAY)
        return memcmp(value_bytes(value), bytes, (size_t)value->count) == 0;
    for (uint64_t i = 0; i < value->count; i++) {
        struct value element = value_child(value, i);
        if ((uint8_t)field_read(element.cls, element.base, element.position) != bytes[i])
            return false;
    }
    return true;
}

static bool check_magic(struct decoder *decoder)
{
    uint64_t magic = number_or(decoder, ROLE_MAGIC, PACKET_MAGIC);
    if (magic == PACKET_MAGIC)
        return true;
    return fail(&decoder->error, RUNNEL_INVALID, "its magic number is 0x%08" PRIX64 ", not 0x%08" PRIX32 "%s",
                magic, PACKET_MAGIC,
                magic == __builtin_bswap32(PACKET_MAGIC) ? " (is the metadata's byte order the wrong one?)"
                                                         : "");
}

static const struct stream_class *select_stream(struct decoder *decoder, const struct model *model)
{
    const struct role_value *noted = decoder_role(decoder, ROLE_STREAM_CLASS_ID);
    uint64_t id = noted ? noted->number : 0;
    if (model->stream_count == 1 && (!noted || model->streams[0]->id == id))
        return model->streams[0];
    const struct stream_class *stream = model_stream(model, id);
    if (!stream)
        error_set(&decoder->error, RUNNEL_INVALID, "the metadata has no stream class with id %" PRIu64, id);
    return stream;
}

/* A timestamp in the packet header comes before its stream, and so its clock, is known. */
static void settle_header_times(struct decoder *decoder)
{
    for (uint32_t roles = decoder->roles_seen & ROLES_CLOCK; roles; roles &= roles - 1) {
        const struct field_class *cls = decoder->roles[__builtin_ctz(roles)].value.cls;
        if (cls->clock && !field_counts_in(cls, decoder->stream->clock))
            decoder->roles_seen &= ~(roles & -roles);
    }
    decoder->clock = clock_advance(decoder->clock, number_or(decoder, ROLE_TIMESTAMP, 0),
                                   mask_of(decoder, ROLE_TIMESTAMP));
}

static bool read_sizes(struct decoder *decoder, const struct model *model, struct packet_facts *facts)
{
    facts->content_bits = facts->total_bytes = PACKET_UNSIZED;
    if (!(facts->roles & (ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH)))
        return true;
    uint64_t unit = model->sizes_in_bytes ? 8 : 1;
    uint64_t total = number_or(decoder, ROLE_TOTAL_LENGTH, number_or(decoder, ROLE_CONTENT_LENGTH, 0));
    uint64_t content = multiply_saturating(number_or(decoder, ROLE_CONTENT_LENGTH, total), unit);
    total = multiply_saturating(total, unit);
    runnel_error *err = &decoder->error;
    if (content > total)
        return fail(err, RUNNEL_INVALID, "its content size, %" PRIu64 " bits, is above its size, %" PRIu64,
                    content, total);
    if (content < facts->head_bits)
        return fail(err, RUNNEL_INVALID,
                    "its content size, %" PRIu64 " bits, is below the %" PRIu64
                    " of its own header and context",
                    content, facts->head_bits);
    if (total > FIELD_SIZE_HUGE)
        return fail(err, RUNNEL_INVALID, "its size, %" PRIu64 " bits, is more than any file holds", total);
    if (total % 8 && ((facts->roles & ROLE_TOTAL_LENGTH) || decoder->is_strict))
        return fail(err, RUNNEL_INVALID, "its size, %" PRIu64 " bits, is not a whole number of bytes", total);
    facts->content_bits = content;
    facts->total_bytes = (total + 7) / 8;
    return true;
}

static void read_counters(const struct decoder *decoder, struct packet_facts *facts)
{
    enum role end_role = facts->roles & ROLE_LATE_TIMESTAMP ? ROLE_LATE_TIMESTAMP : ROLE_END_TIMESTAMP;
    facts->stream_id = number_or(decoder, ROLE_STREAM_ID, 0);
    facts->begin = decoder->clock;
    facts->begin_mask = mask_of(decoder, ROLE_TIMESTAMP);
    facts->end_mask = mask_of(decoder, end_role);
    facts->end = clock_advance(facts->begin, number_or(decoder, end_role, 0), facts->end_mask);
    facts->discarded = number_or(decoder, ROLE_DISCARDED, 0);
    facts->discarded_mask = mask_of(decoder, ROLE_DISCARDED);
    facts->sequence = number_or(decoder, ROLE_SEQUENCE, 0);
    facts->sequence_mask = mask_of(decoder, ROLE_SEQUENCE);
    uint64_t sequence_bits = number_or(decoder, ROLE_SEQUENCE_BITS, 0);
    if (sequence_bits && sequence_bits < 64)
        facts->sequence_mask &= low_mask((unsigned)sequence_bits);
}

void packet_rebase_times(struct packet_facts *facts, uint64_t clock)
{
    facts->begin = clock_advance(clock, facts->begin, facts->begin_mask);
    facts->end = clock_advance(facts->begin, facts->end, facts->end_mask);
}

static void read_protection(const struct decoder *decoder, struct packet_facts *facts)
{
    struct protection *protection = &facts->protection;
    *protection = (struct protection){
        .compression = number_or(decoder, ROLE_COMPRESSION_SCHEME, 0),
        .encryption = number_or(decoder, ROLE_ENCRYPTION_SCHEME, 0),
        .checksum = number_or(decoder, ROLE_CHECKSUM_SCHEME, 0),
        .clear_bits = facts->head_bits,
        .trace_id = facts->stream->model->seal ? facts->stream->model->seal->trace_id : NULL,
    };
    const struct role_value *checksum = decoder_role(decoder, ROLE_CHECKSUM);
    if (!checksum || checksum->value.cls->fixed_bits == FIELD_SIZE_VARIES)
        return;
    protection->checksum_position = checksum->value.position;
    protection->checksum_bits = checksum->value.cls->fixed_bits;
    protection->checksum_is_integer = checksum->value.cls->kind == FIELD_INTEGER;
    protection->checksum_big_endian = checksum->value.cls->big_endian;
}

static void read_identity(const struct decoder *decoder, const struct model *model,
                          struct packet_facts *facts)
{
    const struct role_value *uuid = decoder_role(decoder, ROLE_UUID);
    const struct role_value *identity = decoder_role(decoder, ROLE_IDENTITY);
    facts->has_other_uuid = uuid && model->has_uuid && !holds_bytes(&uuid->value, model->uuid);
    facts->is_foreign = identity && !holds_bytes(&identity->value, model->packet_identity);
}

static bool decode_head(struct decoder *decoder, const struct model *model, const struct stream_class *stream,
                        const uint8_t *data, uint64_t limit)
{
    decoder_begin(decoder, SCOPE_PACKET_HEADER);
    decoder->base = data;
    decoder->position = 0;
    decoder->limit = limit;
    decoder->stream = NULL;
    decoder->last_order = ORDER_NONE;
    if (!decoder_scope(decoder, model->packet_header) || !check_magic(decoder))
        return false;
    decoder->stream = stream ? stream : select_stream(decoder, model);
    if (!decoder->stream)
        return false;
    settle_header_times(decoder);
    return decoder_scope(decoder, decoder->stream->packet_context);
}

bool packet_read_facts(struct decoder *decoder, const struct model *model, const struct stream_class *stream,
                       const uint8_t *data, size_t size, struct packet_facts *facts)
{
    decoder->clock = 0;
    if (!decode_head(decoder, model, stream, data, (uint64_t)size * 8))
        return false;
    facts->stream = decoder->stream;
    facts->roles = decoder->roles_seen;
    facts->head_bits = decoder->position;
    facts->last_order = decoder->last_order;
    read_identity(decoder, model, facts);
    read_counters(decoder, facts);
    read_protection(decoder, facts);
    return read_sizes(decoder, model, facts);
}

bool decoder_enter_packet(struct decoder *decoder, const struct packet *packet)
{
    if (decoder->packet_key != packet->origin || decoder->packet_serial != packet->serial ||
        decoder->packet_head != packet->head) {
        const struct packet_facts *facts = &packet->facts;
        if (!decode_head(decoder, packet->origin->model, facts->stream, packet->head, facts->head_bits))
            return false;
        decoder->packet_key = packet->origin;
        decoder->packet_serial = packet->serial;
        decoder->packet_head = packet->head;
    }
    decoder->base = packet->base;
    decoder->limit = packet->limit;
    return true;
}
