/* The written packet header, packet context and event header: the source's, or new ones like LTTng's. */
#include "ctf/encode/mapper.h"

#include "ctf/packet/protection.h"

enum {
    HEADER_ROLES = ROLE_MAGIC | ROLE_UUID | ROLE_STREAM_CLASS_ID | ROLE_STREAM_ID,
    SIZE_ROLES = ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH,
    TIME_ROLES = ROLE_TIMESTAMP | ROLE_END_TIMESTAMP,
    CONTEXT_ROLES = SIZE_ROLES | TIME_ROLES | ROLE_DISCARDED | ROLE_SEQUENCE,
    COMPACT_IDS = 31,
};

static bool holds_its_role(const struct field_class *cls)
{
    if (cls->roles == ROLE_UUID)
        return cls->alignment == 8 &&
               (cls->kind == FIELD_BLOB || field_element(cls)->encoding == ENCODING_NONE);
    uint32_t least_bits = cls->roles & TIME_ROLES ? 64 : cls->roles & (SIZE_ROLES | ROLE_STREAM_ID) ? 32 : 1;
    return is_plain_unsigned(cls) && cls->bits >= least_bits;
}

/* Whether each role is allowed, and is alone in one top-level member that is wide enough for it. */
static bool roles_are_plain(const struct field_class *root, uint32_t allowed, const struct clock_class *clock)
{
    for (size_t i = 0; root && i < root->member_count; i++) {
        const struct field_class *cls = root->members[i].cls;
        if (!cls->roles_within)
            continue;
        if (!is_power_of_two(cls->roles) || !(cls->roles & allowed) || cls->kind == FIELD_STRING ||
            !root->members[i].name || !holds_its_role(cls) || (cls->roles == ROLE_MAGIC && i > 0) ||
            ((cls->roles & TIME_ROLES) && !field_counts_in(cls, clock)))
            return false;
        allowed &= ~cls->roles;
    }
    return true;
}

static bool has_roles(const struct field_class *root, uint32_t roles)
{
    return root && (root->roles_within & roles) == roles;
}

static bool is_carried(const struct field_class *cls, const struct clock_class *clock)
{
    return cls->scope == SCOPE_EVENT_HEADER && (cls->roles & ROLES_CLOCK) && !field_counts_in(cls, clock);
}

/* The first field of a header that is neither bookkeeping nor padding. */
static const struct field_class *user_field(const struct field_class *cls, const struct clock_class *clock)
{
    if (!cls || is_carried(cls, clock) ||
        (cls->roles && (!(cls->roles & ROLES_CLOCK) || field_counts_in(cls, clock))))
        return NULL;
    if (cls->kind != FIELD_STRUCT && !is_choice(cls))
        return cls->is_target || cls->kind == FIELD_NULL ? NULL : cls;
    const struct field_class *found = NULL;
    for (size_t i = 0; !found && i < cls->member_count; i++)
        if (cls->kind != FIELD_STRUCT || cls->members[i].name)
            found = user_field(cls->members[i].cls, clock);
    return found;
}

/* The header if its user's members go into the new one, else NULL. A writer is given no values for them. */
static const struct field_class *with_user_fields(struct mapper *mapper, const struct field_class *header,
                                                  const struct clock_class *clock)
{
    const struct field_class *first = user_field(header, clock);
    if (first && mapper->translation->options.is_new)
        tell_loss(mapper, LOSS_HEADER_FIELD, first);
    return first && !mapper->translation->options.is_new ? header : NULL;
}

static bool map_with_roles(struct mapper *mapper, const struct field_class *from, struct field_class **root)
{
    mapper->keeps_roles = true;
    bool ok = map_scope(mapper, from->scope, from, NULL, root);
    mapper->keeps_roles = false;
    return ok;
}

static bool can_keep_packet_header(const struct translation *translation)
{
    const struct model *model = translation->from;
    const struct field_class *header = model->packet_header;
    if (translation->options.is_new || !has_roles(header, ROLE_MAGIC) || model->streams_by_file_name ||
        !roles_are_plain(header, HEADER_ROLES, NULL))
        return false;
    for (size_t i = 0; i < header->member_count; i++)
        if (!header->members[i].cls->roles)
            return false;
    bool needs_class_id = model->stream_count != 1 || model->streams[0]->id != 0;
    return (model->has_uuid || !has_roles(header, ROLE_UUID)) &&
           (!needs_class_id || has_roles(header, ROLE_STREAM_CLASS_ID));
}

static bool numbers_streams(const struct translation *translation)
{
    const struct model *model = translation->from;
    bool found = translation->options.is_new || has_roles(model->packet_header, ROLE_STREAM_ID);
    for (size_t i = 0; i < model->stream_count; i++)
        found |= has_roles(model->streams[i]->packet_context, ROLE_STREAM_ID);
    return found;
}

static bool add_bytes(struct mapper *mapper, struct field_class *root, const char *name, size_t size,
                      uint32_t role)
{
    struct field_class *cls = draft_bytes(mapper, size, NULL);
    if (cls)
        cls->roles = role;
    return name && draft_add(mapper, root, name, cls);
}

static bool add_number(struct mapper *mapper, struct field_class *root, const char *name, uint32_t bits,
                       uint32_t role)
{
    return name && draft_add(mapper, root, name, draft_unsigned(mapper, bits, role, NULL));
}

bool frame_trace(struct mapper *mapper)
{
    struct translation *translation = mapper->translation;
    const struct model *from = translation->from;
    struct field_class *header = NULL;
    translation->keeps_packet_header = can_keep_packet_header(translation);
    if (translation->keeps_packet_header)
        return map_with_roles(mapper, from->packet_header, &header) &&
               model_set_packet_header(translation->to, header, mapper->err);
    const struct field_class *user = with_user_fields(mapper, from->packet_header, NULL);
    struct name_set names = { .source = user };
    header = draft_new(mapper, FIELD_STRUCT, NULL);
    return add_number(mapper, header, draft_name(mapper, &names, "magic", ""), 32, ROLE_MAGIC) &&
           (!from->has_uuid ||
            add_bytes(mapper, header, draft_name(mapper, &names, "uuid", ""), UUID_BYTES, ROLE_UUID)) &&
           add_number(mapper, header, draft_name(mapper, &names, "stream_id", ""), 64,
                      ROLE_STREAM_CLASS_ID) &&
           (!numbers_streams(translation) ||
            add_number(mapper, header, draft_name(mapper, &names, "stream_instance_id", ""), 64,
                       ROLE_STREAM_ID)) &&
           map_scope(mapper, SCOPE_PACKET_HEADER, user, &names, &header) &&
           model_set_packet_header(translation->to, header, mapper->err);
}

static bool can_keep_context(const struct mapper *mapper)
{
    const struct stream_class *stream = mapper->stream;
    const struct model *model = stream->model;
    const struct field_class *context = stream->packet_context;
    return !mapper->translation->options.is_new && !model->sizes_in_bytes && !model->discarded_before &&
           !translation_protects(&mapper->translation->options) &&
           has_roles(context, stream->clock ? SIZE_ROLES | TIME_ROLES : SIZE_ROLES) &&
           roles_are_plain(context, CONTEXT_ROLES, stream->clock);
}

/* These come last, so that the clear part ends on a byte whatever the user's members are. */
static bool add_protection(struct mapper *mapper, struct field_class *context)
{
    const struct translation_options *options = &mapper->translation->options;
    if ((options->compression &&
         !add_number(mapper, context, "compression_scheme", 8, ROLE_COMPRESSION_SCHEME)) ||
        (options->encryption && !add_number(mapper, context, "encryption_scheme", 8, ROLE_ENCRYPTION_SCHEME)))
        return false;
    if (!options->checksum)
        return true;
    return add_number(mapper, context, "checksum_scheme", 8, ROLE_CHECKSUM_SCHEME) &&
           (options->checksum == CHECKSUM_CRC32
                ? add_number(mapper, context, "checksum", 32, ROLE_CHECKSUM)
                : add_bytes(mapper, context, "checksum", checksum_size(options->checksum), ROLE_CHECKSUM));
}

bool frame_packets(struct mapper *mapper, struct stream_translation *stream, struct field_class **context)
{
    static const struct {
        const char *name;
        uint32_t role;
    } members[] = {
        { "packet_size", ROLE_TOTAL_LENGTH },   { "content_size", ROLE_CONTENT_LENGTH },
        { "timestamp_begin", ROLE_TIMESTAMP },  { "timestamp_end", ROLE_END_TIMESTAMP },
        { "events_discarded", ROLE_DISCARDED }, { "packet_seq_num", ROLE_SEQUENCE },
    };
    const struct field_class *from = stream->from->packet_context;
    if (can_keep_context(mapper)) {
        stream->keeps_packets = mapper->translation->keeps_packet_header;
        return map_with_roles(mapper, from, context);
    }
    struct name_set names = { .source = from };
    *context = draft_new(mapper, FIELD_STRUCT, NULL);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if ((stream->from->clock || !(members[i].role & TIME_ROLES)) &&
            !add_number(mapper, *context, draft_name(mapper, &names, members[i].name, ""), 64,
                        members[i].role))
            return false;
    return map_scope(mapper, SCOPE_PACKET_CONTEXT, from, &names, context) && add_protection(mapper, *context);
}

/* A short id and the clock's low bits; or the largest short id, and then both in full. */
static struct field_class *draft_compact_header(struct mapper *mapper, struct name_set *names, bool is_large,
                                                uint32_t full_id_bits)
{
    const char *id_name = draft_name(mapper, names, "id", ""),
               *variant_name = draft_name(mapper, names, "v", "");
    uint32_t id_bits = is_large ? 16 : 5;
    uint64_t escape = low_mask(id_bits);
    struct field_class *header = draft_new(mapper, FIELD_STRUCT, NULL);
    struct field_class *id = draft_unsigned(mapper, id_bits, ROLE_EVENT_CLASS_ID, NULL);
    struct field_class *variant = draft_new(mapper, FIELD_VARIANT, NULL);
    struct field_class *compact = draft_new(mapper, FIELD_STRUCT, NULL);
    struct field_class *extended = draft_new(mapper, FIELD_STRUCT, NULL);
    bool ok = id_name && variant_name &&
              add_number(mapper, compact, "timestamp", is_large ? 32 : 27, ROLE_TIMESTAMP) &&
              add_number(mapper, extended, "id", full_id_bits, ROLE_EVENT_CLASS_ID) &&
              add_number(mapper, extended, "timestamp", 64, ROLE_TIMESTAMP) &&
              draft_add_option(mapper, variant, id, "compact", compact, 0, escape - 1) &&
              draft_add_option(mapper, variant, id, "extended", extended, escape, escape) &&
              draft_add(mapper, header, id_name, id) && draft_add(mapper, header, variant_name, variant);
    if (!ok)
        return NULL;
    variant->location = draft_sibling(mapper, id_name);
    return variant->location ? header : NULL;
}

static bool any_needs_key(const struct mapper *mapper, const struct field_class *cls)
{
    bool found = needs_key(mapper, cls);
    for (size_t i = 0; !found && i < cls->member_count; i++)
        found = any_needs_key(mapper, cls->members[i].cls);
    return found;
}

static bool can_keep_event_header(struct mapper *mapper)
{
    struct mapper keeping = *mapper;
    keeping.keeps_roles = true;
    return !mapper->translation->options.is_new && header_can_stay(mapper) &&
           !any_needs_key(&keeping, mapper->stream->event_header);
}

bool frame_events(struct mapper *mapper, struct stream_translation *stream, struct field_class **header)
{
    const struct stream_class *from = stream->from;
    stream->header.from = from->event_header;
    if (can_keep_event_header(mapper))
        return map_with_roles(mapper, from->event_header, header);
    const struct field_class *user = with_user_fields(mapper, from->event_header, from->clock);
    struct name_set names = { .source = user };
    uint64_t last_id = 0;
    for (size_t i = 0; i < from->event_count; i++)
        last_id = MAX(last_id, from->events[i]->id);
    uint32_t id_bits = last_id > UINT32_MAX ? 64 : 32;
    *header = from->clock ? draft_compact_header(mapper, &names, last_id >= COMPACT_IDS, id_bits)
                          : draft_new(mapper, FIELD_STRUCT, NULL);
    if (!*header || (!from->clock && !add_number(mapper, *header, draft_name(mapper, &names, "id", ""),
                                                 id_bits, ROLE_EVENT_CLASS_ID)))
        return false;
    stream->members_before_user = user ? (*header)->member_count : 0;
    if (!map_scope(mapper, SCOPE_EVENT_HEADER, user, &names, header))
        return false;
    (*header)->alignment = from->clock ? 8 : 0;
    return true;
}

static bool carry_fields(struct mapper *mapper, const struct field_class *from, struct name_set *names,
                         struct carried_field ***link, struct field_class **context)
{
    for (size_t i = 0; from->kind != FIELD_ARRAY && i < from->member_count; i++)
        if (!carry_fields(mapper, from->members[i].cls, names, link, context))
            return false;
    if (!is_carried(from, mapper->stream->clock))
        return true;
    struct carried_field *field = ARENA_NEW(mapper->arena, struct carried_field, 1, mapper->err);
    const char *name = field_own_member(from)->name;
    name = field ? draft_name(mapper, names, name ? name : "clock", "") : NULL;
    if (!name)
        return false;
    field->from = from;
    **link = field;
    *link = &field->next;
    *context = *context ? *context : draft_new(mapper, FIELD_STRUCT, NULL);
    return draft_add(mapper, *context, name, map_leaf(mapper, from, &field->to));
}

bool frame_common_context(struct mapper *mapper, struct stream_translation *stream,
                          struct field_class **context)
{
    const struct stream_class *from = stream->from;
    struct name_set names = { .source = from->common_context };
    struct carried_field **link = &stream->carried;
    return map_scope(mapper, SCOPE_COMMON_CONTEXT, from->common_context, &names, context) &&
           (!from->event_header || mapper->translation->options.is_new ||
            carry_fields(mapper, from->event_header, &names, &link, context));
}
