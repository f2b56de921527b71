#include "gen/streams.h"

#include "ctf/decode/clock.h"
#include "gen/names.h"
#include "gen/types.h"

const struct field_class *packet_field(const struct stream_class *stream, uint32_t roles)
{
    const struct field_class *cls = field_with_role(stream->packet_context, roles);
    return cls ? cls : field_with_role(stream->model->packet_header, roles);
}

bool packet_has_role(const struct stream_class *stream, uint32_t roles)
{
    return packet_field(stream, roles) != NULL;
}

uint32_t packet_late_roles(const struct stream_class *stream)
{
    uint32_t roles = ROLE_CONTENT_LENGTH | ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP | ROLE_DISCARDED;
    return packet_has_role(stream, ROLE_CONTENT_LENGTH) ? roles : roles | ROLE_TOTAL_LENGTH;
}

unsigned gen_value_bits(const struct field_class *cls)
{
    return field_is_leb128(cls) ? 64 : MIN(MAX(cls->bits, 1), 64);
}

bool stream_tracks_time(const struct stream_class *stream)
{
    return stream->clock && header_variant(stream->event_header);
}

/* Only the target's compiler knows the width of other types, so this is the least that they can have. */
static unsigned least_bits(const char *type)
{
    static const struct {
        const char *word;
        unsigned bits;
    } widths[] = { { "uint64_t", 64 },  { "int64_t", 64 },      { "unsigned long long", 64 },
                   { "long long", 64 }, { "uint32_t", 32 },     { "unsigned long", 32 },
                   { "uint16_t", 16 },  { "unsigned int", 16 }, { "unsigned", 16 } };
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        if (strcmp(type, widths[i].word) == 0)
            return widths[i].bits;
    return 8;
}

bool stream_counts_wraps(const struct generator *g, const struct stream_class *stream)
{
    if (!stream->clock)
        return false;
    const struct field_class *scopes[] = { stream->model->packet_header, stream->packet_context,
                                           stream->event_header };
    unsigned clock_bits = least_bits(gen_clock_type(g, stream->clock));
    /* The choice between a header's forms takes the whole time too. */
    bool is_narrower = stream_tracks_time(stream) && clock_bits < 64;
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        is_narrower |= clock_bits < clock_field_bits(scopes[i], ROLES_CLOCK);
    return is_narrower;
}

bool packet_tells_time(const struct stream_class *stream)
{
    const struct field_class *time = packet_field(stream, ROLE_TIMESTAMP);
    return time && gen_value_bits(time) == 64;
}
