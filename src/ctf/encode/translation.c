#include "ctf/encode/mapper.h"

#include "ctf/decode/clock.h"
#include "ctf/packet/protection.h"

static const char *const loss_messages[] = {
    [LOSS_HEADER_FIELD] = "is left out, since a writer makes its own headers",
    [LOSS_CLOCK] = "no longer sets a clock, and is written as a plain integer",
    [LOSS_WRAPPED] = "becomes the member \"value\" of a structure, which also holds its length or selector",
    [LOSS_PRECISION] = "is rounded, since no IEEE 754 format within the limits holds it",
    [LOSS_KEY_SHOWN] = "gets a member before it for its length or selector, which CTF 1.8 cannot hide",
    [LOSS_BOOLEAN] = "becomes an integer, since CTF 1.8 has no booleans",
    [LOSS_FLAGS] = "loses the names of its flags, since CTF 1.8 has no bit maps",
    [LOSS_LABELS] = "loses its labels, since CTF 1.8 has no constants of over 64 bits",
    [LOSS_BLOB] = "becomes an array of bytes, since CTF 1.8 has no BLOBs",
    [LOSS_ABSENCE] = "is an empty structure where it is absent, since CTF 1.8 has no optional fields",
    [LOSS_ATTRIBUTES] =
        "CTF 1.8 has no place for attributes, namespaces, and a clock's accuracy or named origin",
};

void tell_loss(const struct mapper *mapper, enum loss loss, const struct field_class *cls)
{
    struct translation *translation = mapper->translation;
    if (!translation->options.warn || (translation->losses_told >> loss & 1))
        return;
    translation->losses_told |= 1U << loss;
    runnel_error warning = { 0 };
    struct buffer path = { 0 };
    if (cls) {
        field_print_path(&path, cls);
        error_set(&warning, RUNNEL_UNSUPPORTED, "the %s field \"%.100s\" (and any like it) %s",
                  scope_name(cls->scope), buffer_text(&path), loss_messages[loss]);
    } else {
        error_set(&warning, RUNNEL_UNSUPPORTED, "%s", loss_messages[loss]);
    }
    error_locate(&warning, translation->from->source.file, RUNNEL_NO_OFFSET);
    if (buffer_check(&path, mapper->err))
        translation->options.warn(translation->options.warn_context, &warning);
    buffer_free(&path);
}

static void tell_ctf1_loss(struct translation *translation, bool is_lost)
{
    if (is_lost && translation->options.language == METADATA_CTF1)
        tell_loss(&(struct mapper){ .translation = translation }, LOSS_ATTRIBUTES, NULL);
}

/* Weighs the fields of each byte order, to choose the trace's. A field that shares bytes with others weighs
 * more, since only such fields must be converted to the chosen order. */
static int64_t big_endian_votes(const struct field_class *cls)
{
    if (!cls)
        return 0;
    int64_t weight = !field_has_fixed_bits(cls) ? 0 : cls->alignment < 8 || cls->bits % 8 ? 1 << 20 : 1;
    int64_t votes = cls->big_endian ? weight : -weight;
    for (size_t i = 0; i < cls->member_count; i++)
        votes += big_endian_votes(cls->members[i].cls);
    return votes;
}

static bool is_mostly_big_endian(const struct model *model)
{
    int64_t votes = big_endian_votes(model->packet_header);
    for (size_t i = 0; i < model->stream_count; i++)
        votes += big_endian_votes(model->streams[i]->packet_context) +
                 big_endian_votes(model->streams[i]->event_header) +
                 big_endian_votes(model->streams[i]->common_context);
    for (size_t i = 0; i < model->event_count; i++)
        votes += big_endian_votes(model->events[i]->specific_context) +
                 big_endian_votes(model->events[i]->payload);
    return votes > 0;
}

static struct mapper new_mapper(struct translation *translation, const struct stream_class *stream,
                                runnel_error *err)
{
    return (struct mapper){
        .translation = translation, .arena = &translation->to->arena, .stream = stream, .err = err
    };
}

bool translation_choose_schemes(struct translation_options *options, const char *compression,
                                const char *checksum, bool encrypts, runnel_error *err)
{
    options->encryption = encrypts ? ENCRYPTION_AES_256_GCM : ENCRYPTION_NONE;
    if ((compression && !compression_by_name(compression, &options->compression, err)) ||
        (checksum && !checksum_by_name(checksum, &options->checksum, err)))
        return false;
    return options->language != METADATA_CTF1 || !translation_needs_ctf2(options) ||
           fail(err, RUNNEL_USAGE,
                "a compressed or encrypted trace must be CTF 2: other readers of CTF 1.8 would ignore the "
                "scheme and show events that are not there");
}

static bool translate_model(struct translation *translation, runnel_error *err)
{
    const struct model *from = translation->from;
    const struct translation_options *options = &translation->options;
    struct model *to = translation->to = model_new(err);
    if (!to)
        return false;
    if (!options->is_new || from->stream_count)
        translation->options.big_endian = is_mostly_big_endian(from);
    to->major_version = options->language == METADATA_CTF1 ? 1 : 2;
    if (options->encryption && !(to->seal = ARENA_NEW(&to->arena, struct seal, 1, err)))
        return false;
    to->identity = from->identity;
    to->has_uuid = from->has_uuid;
    memcpy(to->uuid, from->uuid, sizeof to->uuid);
    to->attributes = from->attributes;
    to->preamble_attributes = from->preamble_attributes;
    tell_ctf1_loss(translation, from->attributes || from->preamble_attributes);

    struct mapper mapper = new_mapper(translation, NULL, err);
    mapper.scopes[SCOPE_PACKET_HEADER] = &translation->packet_header;
    if (!frame_trace(&mapper))
        return false;
    settle_scope(&translation->packet_header, to->packet_header);
    return translation_update(translation, err);
}

static bool can_be_stated(const struct translation *translation, runnel_error *err)
{
    struct buffer text = { 0 };
    bool ok = metadata_write(translation->to, translation->options.language, &text, err);
    buffer_free(&text);
    return ok;
}

bool translation_start(struct translation *translation, const struct model *from,
                       const struct translation_options *options, runnel_error *err)
{
    *translation = (struct translation){ .from = from, .options = *options };
    runnel_error refusal = { 0 };
    if (translate_model(translation, &refusal) && can_be_stated(translation, &refusal))
        return true;
    if (refusal.code != RUNNEL_INVALID && refusal.code != RUNNEL_UNSUPPORTED)
        return fail_with(err, &refusal);
    /* The language cannot point at some field's length or selector. Start again, and add a key just before
     * every such field, which always works. */
    translation_free(translation);
    *translation = (struct translation){
        .from = from,
        .options = *options,
        .adds_every_key = true,
        .losses_told = translation->losses_told,
    };
    return translate_model(translation, err) && can_be_stated(translation, err);
}

bool translation_restart(struct translation *translation, runnel_error *err)
{
    *translation = (struct translation){
        .from = translation->from,
        .options = translation->options,
        .adds_every_key = translation->adds_every_key,
    };
    translation->options.warn = NULL;
    return translate_model(translation, err);
}

static bool translate_stream(struct translation *translation, const struct stream_class *from,
                             struct stream_translation *stream, runnel_error *err)
{
    struct mapper mapper = new_mapper(translation, from, err);
    mapper.scopes[SCOPE_PACKET_CONTEXT] = &stream->context;
    mapper.scopes[SCOPE_EVENT_HEADER] = &stream->header;
    mapper.scopes[SCOPE_COMMON_CONTEXT] = &stream->common;
    struct stream_class to = { .id = from->id, .identity = from->identity, .attributes = from->attributes };
    to.clock = from->clock ? model_clock(translation->to, from->clock->id) : NULL;
    tell_ctf1_loss(translation, from->attributes || from->identity.name_space);
    stream->from = from;
    stream->copy_alignment = 8;
    if (!frame_packets(&mapper, stream, &to.packet_context) ||
        !frame_events(&mapper, stream, &to.event_header) ||
        !frame_common_context(&mapper, stream, &to.common_context))
        return false;
    stream->to = model_add_stream(translation->to, &to, err);
    if (!stream->to)
        return false;
    settle_scope(&stream->context, stream->to->packet_context);
    settle_scope(&stream->header, stream->to->event_header);
    settle_scope(&stream->common, stream->to->common_context);
    stream->header.copy_alignment = stream->members_before_user ? 0 : stream->header.copy_alignment;
    stream->common.copy_alignment = stream->carried ? 0 : stream->common.copy_alignment;
    return list_header_forms(&mapper, stream);
}

static uint32_t roles_in(const struct event_class *event, enum scope first, enum scope last)
{
    uint32_t roles = 0;
    for (enum scope scope = first; scope <= last; scope++)
        roles |= event_scope(event, scope) ? event_scope(event, scope)->roles_within : 0;
    return roles;
}

static void note_what_copies(struct stream_translation *stream, struct event_translation *event)
{
    event->body_copy_alignment =
        suit_both(stream->common.copy_alignment,
                  suit_both(event->specific.copy_alignment, event->payload.copy_alignment));
    /* A field after the header may set the clock. If the written model loses that, the next header's
     * timestamp would mean another time. */
    bool moves_clock = roles_in(event->from, SCOPE_COMMON_CONTEXT, SCOPE_PAYLOAD) & ROLES_CLOCK;
    event->copy_alignment =
        moves_clock ? 0 : suit_both(stream->header.copy_alignment, event->body_copy_alignment);
    stream->copy_alignment = suit_both(stream->copy_alignment, event->copy_alignment);
    stream->moves_clock |= moves_clock;
}

static bool translate_event(struct translation *translation, const struct event_class *from,
                            struct event_translation *event, runnel_error *err)
{
    struct stream_translation *stream =
        (struct stream_translation *)translation->streams[from->stream->index];
    struct mapper mapper = new_mapper(translation, stream->from, err);
    mapper.scopes[SCOPE_PACKET_CONTEXT] = &stream->context;
    mapper.scopes[SCOPE_COMMON_CONTEXT] = &stream->common;
    mapper.scopes[SCOPE_SPECIFIC_CONTEXT] = &event->specific;
    mapper.scopes[SCOPE_PAYLOAD] = &event->payload;
    mapper.fields_may_be_missing =
        roles_in(from, SCOPE_EVENT_HEADER, SCOPE_SPECIFIC_CONTEXT) & ROLE_MISSING_FIELDS;
    tell_ctf1_loss(translation, from->attributes || from->identity.name_space);
    struct event_class to = *from;
    to.specific_context = to.payload = NULL;
    event->from = from;
    event->stream = stream;
    if (!map_scope(&mapper, SCOPE_SPECIFIC_CONTEXT, from->specific_context, NULL, &to.specific_context) ||
        !map_scope(&mapper, SCOPE_PAYLOAD, from->payload, NULL, &to.payload))
        return false;
    event->to = model_add_event(translation->to, stream->to, &to, err);
    if (!event->to)
        return false;
    settle_scope(&event->specific, event->to->specific_context);
    settle_scope(&event->payload, event->to->payload);
    note_what_copies(stream, event);
    return true;
}

static bool update_streams(struct translation *translation, runnel_error *err)
{
    struct arena *arena = &translation->to->arena;
    for (size_t i = translation->stream_count; i < translation->from->stream_count; i++) {
        struct stream_translation *stream = ARENA_NEW(arena, struct stream_translation, 1, err);
        if (!stream || !translate_stream(translation, translation->from->streams[i], stream, err) ||
            !ARENA_APPEND(arena, const struct stream_translation *, translation->streams,
                          translation->stream_count, err))
            return false;
        translation->streams[i] = stream;
    }
    return true;
}

static bool update_events(struct translation *translation, runnel_error *err)
{
    struct arena *arena = &translation->to->arena;
    for (size_t i = translation->event_count; i < translation->from->event_count; i++) {
        struct event_translation *event = ARENA_NEW(arena, struct event_translation, 1, err);
        if (!event || !translate_event(translation, translation->from->events[i], event, err) ||
            !ARENA_APPEND(arena, const struct event_translation *, translation->events,
                          translation->event_count, err))
            return false;
        translation->events[i] = event;
    }
    return true;
}

static bool shift_clock(struct clock_class *clock, struct wide shift, runnel_error *err)
{
    bool is_negative = wide_is_negative(shift);
    uint64_t rest, unused;
    struct wide seconds = wide_divide(is_negative ? wide_negate(shift) : shift, NS_PER_SECOND, &rest);
    struct wide cycles =
        wide_divide(wide_add(wide_product(rest, clock->frequency), wide_from_u64(NS_PER_SECOND / 2)),
                    NS_PER_SECOND, &unused);
    if (is_negative) {
        seconds = wide_subtract(wide_negate(seconds), wide_from_u64(1));
        cycles = wide_subtract(wide_from_u64(clock->frequency), cycles);
    }
    cycles = wide_divide(wide_add(cycles, wide_from_u64(clock->offset_cycles)), clock->frequency,
                         &clock->offset_cycles);
    seconds = wide_add(wide_add(seconds, cycles), wide_from_i64(clock->offset_seconds));
    clock->offset_seconds = (int64_t)seconds.low;
    clock->is_implicit = false;
    return wide_fits_i64(seconds) ||
           fail(err, RUNNEL_LIMIT, "a clock's offset no longer fits 64 bits of seconds");
}

static bool translate_clock(struct translation *translation, struct clock_class clock, runnel_error *err)
{
    const struct translation_options *options = &translation->options;
    if ((options->clock_shift.high || options->clock_shift.low) &&
        !shift_clock(&clock, options->clock_shift, err))
        return false;
    tell_ctf1_loss(translation, clock.attributes || clock.has_accuracy || clock.origin == ORIGIN_NAMED);
    return model_add_clock(translation->to, &clock, err) != NULL;
}

bool translation_update(struct translation *translation, runnel_error *err)
{
    const struct model *from = translation->from;
    struct model *to = translation->to;
    for (size_t i = to->env_count; i < from->env_count; i++)
        if (!model_add_env(to, &from->env[i], err))
            return false;
    for (size_t i = to->clock_count; i < from->clock_count; i++)
        if (!translate_clock(translation, *from->clocks[i], err))
            return false;
    return update_streams(translation, err) && update_events(translation, err) && !failed(err);
}

void translation_free(struct translation *translation)
{
    model_free(translation->to);
    translation->to = NULL;
    array_free(&translation->moves);
}
