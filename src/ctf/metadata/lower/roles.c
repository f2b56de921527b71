/* Keeping the roles that a language has, dropping those that change no event, and refusing the rest. */
#include "ctf/metadata/lower/steps.h"

/* Whether each packet's begin time sets the whole clock. If so, the clock's value in earlier packets does not
 * matter. */
static bool packets_set_whole_clock(const struct field_class *cls, const struct clock_class *clock)
{
    if (!cls || !(cls->roles_within & ROLE_TIMESTAMP))
        return false;
    for (size_t i = 0; cls->kind == FIELD_STRUCT && i < cls->member_count; i++)
        if (packets_set_whole_clock(cls->members[i].cls, clock))
            return true;
    return (cls->roles & ROLE_TIMESTAMP) && field_counts_in(cls, clock) && cls->bits >= 64;
}

/* Removes roles that the language lacks. A packet's field that loses its role is hidden, as it was before. */
static void drop_roles(struct field_class *cls, uint32_t roles)
{
    cls->roles &= ~roles;
    if (!cls->roles && cls->scope <= SCOPE_PACKET_CONTEXT)
        cls->roles = ROLE_RESERVED;
}

static bool times_events(const struct lowering *l, const struct field_class *cls)
{
    if (l->stream)
        return field_counts_in(cls, l->stream->clock);
    for (size_t i = 0; i < l->model->stream_count; i++)
        if (!cls->clock || field_counts_in(cls, l->model->streams[i]->clock))
            return true;
    return false;
}

static bool lower_clock_roles(struct lowering *l, struct field_class *cls)
{
    const uint32_t end_roles = ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP;
    if (!lowering_spend(l, l->stream ? 1 : l->model->stream_count))
        return false;
    if (!language_has(l, HAS_SEVERAL_CLOCKS) && !times_events(l, cls)) {
        drop_roles(cls, ROLES_CLOCK);
        return true;
    }
    uint32_t own = l->language->roles[cls->scope] & end_roles;
    if (!l->stream || !own || !(cls->roles & end_roles & ~own))
        return true;
    if (!lowering_spend(l, l->stream->packet_context->node_count))
        return false;
    if (packets_set_whole_clock(l->stream->packet_context, cls->clock))
        cls->roles = (cls->roles & ~end_roles) | own;
    else if (own == ROLE_LATE_TIMESTAMP)
        drop_roles(cls, ROLE_END_TIMESTAMP);
    return true;
}

bool lower_roles(struct lowering *l, struct piece *piece)
{
    struct field_class *cls = &piece->cls;
    if (!cls->roles)
        return true;
    if (l->model->sizes_in_bytes && (cls->roles & (ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH)))
        return refuse(l, piece->source, "it is a packet's size in bytes, not in bits");
    if ((cls->roles & ROLES_CLOCK) && !lower_clock_roles(l, cls))
        return false;
    if ((cls->roles & ROLE_UUID) && !l->model->has_uuid)
        drop_roles(cls, ROLE_UUID);
    /* Sizes in bytes are refused later, with a message that explains more. */
    if ((cls->roles & ROLE_IDENTITY) && l->model->sizes_in_bytes)
        drop_roles(cls, ROLE_IDENTITY);
    uint32_t lost = cls->roles & ~(l->language->roles[cls->scope] | ROLE_RESERVED | ROLE_SEQUENCE_BITS);
    if (lost & ROLE_LATE_TIMESTAMP)
        return refuse(l, piece->source,
                      "it sets the clock after its packet, and the next packet depends on that");
    if (lost)
        return refuse(l, piece->source, "no field there can give the %s", role_name(lost));
    return !cls->is_signed || cls->roles == ROLE_RESERVED ||
           refuse(l, piece->source, "the %s must be unsigned", role_name(cls->roles));
}
