#include "ctf/decode/decoder.h"

#include "base/array.h"
#include "ctf/decode/clock.h"
#include "ctf/decode/strict.h"

#include <inttypes.h>
#include <stdlib.h>

/* The value that a field class had when it was last decoded. It is still valid if the field was decoded after
 * the fields that enclose it were entered, which their ticks tell. */
struct sighting {
    uint64_t tick;
    const struct value *value;
};

static const struct field_class missing_class = { .kind = FIELD_NULL, .alignment = 1, .node_count = 1 };

static bool run_out(struct decoder *decoder, uint64_t needed)
{
    decoder->needed = needed;
    decoder->error.code = RUNNEL_INVALID;
    return false;
}

static bool take_bits(struct decoder *decoder, uint64_t bits)
{
    if (bits > decoder->limit - decoder->position)
        return run_out(decoder, add_saturating(decoder->position, bits));
    decoder->position += bits;
    return true;
}

static bool count_empty_elements(struct decoder *decoder, uint64_t count)
{
    decoder->empty_elements = add_saturating(decoder->empty_elements, count);
    return decoder->empty_elements <= LIMIT_EMPTY_ELEMENTS ||
           fail(&decoder->error, RUNNEL_LIMIT, "it has more than the limit of %d elements that take no bits",
                LIMIT_EMPTY_ELEMENTS);
}

static struct value *new_children(struct decoder *decoder, struct value *parent, uint64_t count)
{
    decoder->value_count = add_saturating(decoder->value_count, count);
    if (decoder->value_count > LIMIT_EVENT_VALUES) {
        error_set(&decoder->error, RUNNEL_LIMIT, "it has more than the limit of %d values",
                  LIMIT_EVENT_VALUES);
        return NULL;
    }
    struct arena *arena =
        parent->cls->scope < SCOPE_EVENT_HEADER ? &decoder->packet_values : &decoder->event_values;
    struct value *children = ARENA_NEW(arena, struct value, (size_t)count, &decoder->error);
    parent->children = children;
    return children;
}

static bool is_current(const struct decoder *decoder, const struct field_class *cls)
{
    for (; cls->parent; cls = cls->parent)
        if (decoder->sightings[cls->index].tick <= decoder->sightings[cls->parent->index].tick)
            return false;
    return decoder->scopes[cls->scope].cls == cls;
}

static bool find_value(const struct decoder *decoder, const struct field_class *cls, struct value *value)
{
    /* Fields inside a field of a fixed size are not recorded, since they lie at constant offsets in it. */
    const struct field_class *holder = cls;
    uint64_t offset = 0;
    for (; holder->parent && holder->parent->fixed_bits != FIELD_SIZE_VARIES; holder = holder->parent)
        offset += holder->offset;
    if (holder->index >= decoder->sighting_count || !is_current(decoder, holder))
        return false;
    const struct value *held = decoder->sightings[holder->index].value;
    *value = holder == cls ? *held : value_at(cls, held->base, held->position + offset);
    return true;
}

static bool is_missing(const struct decoder *decoder, const struct field_class *cls)
{
    const struct value *payload = &decoder->scopes[SCOPE_PAYLOAD];
    if (!(decoder->roles_seen & ROLE_MISSING_FIELDS) || cls->scope != SCOPE_PAYLOAD || !payload->children)
        return false;
    const struct member *member = field_member_around(payload->cls, cls);
    return member && payload->children[member - payload->cls->members].cls == &missing_class;
}

bool decoder_value(const struct decoder *decoder, const struct field_class *cls, struct value *value)
{
    return !is_missing(decoder, cls) && find_value(decoder, cls, value);
}

static bool locate(struct decoder *decoder, const struct field_class *user, struct value *value)
{
    for (size_t i = 0; i < user->location->target_count; i++)
        if (find_value(decoder, user->location->targets[i], value))
            return true;
    return fail(&decoder->error, RUNNEL_INVALID, "the field that is its %s is absent",
                user->length_kind == LENGTH_DYNAMIC ? "length" : "selector");
}

static bool length_from(struct decoder *decoder, const struct value *source, uint64_t *length)
{
    if (value_u64(source, length))
        return true;
    struct value_words room;
    *length = UINT64_MAX;
    return !value_integer(source, &room).negative ||
           fail(&decoder->error, RUNNEL_INVALID, "its length is negative");
}

static bool decode_field(struct decoder *decoder, const struct field_class *cls, uint64_t structure_start,
                         struct value *value);

static bool find_length(struct decoder *decoder, const struct field_class *cls, uint64_t *length)
{
    struct value source;
    const struct event_class *event;
    switch (cls->length_kind) {
    case LENGTH_DYNAMIC:
        return locate(decoder, cls, &source) && length_from(decoder, &source, length);
    case LENGTH_INLINE:
        return decode_field(decoder, cls->inline_length, 0, &source) && length_from(decoder, &source, length);
    case LENGTH_PAYLOAD:
        event = decoder_event_class(decoder);
        *length = event ? field_named_member_count(event->payload) : 0;
        return event != NULL;
    default:
        *length = cls->length;
        return true;
    }
}

static void note_role(struct decoder *decoder, const struct value *value)
{
    const struct field_class *cls = value->cls;
    uint32_t roles = cls->roles;
    struct role_value noted = { *value, 0 };
    if (field_is_integer(cls) && !value_u64(value, &noted.number) && !(roles & ROLES_CLOCK) &&
        value_width(value) > 64)
        noted.number = UINT64_MAX;
    if (cls->is_signed)
        noted.number &= value_mask(value);
    if (decoder->stream && cls->clock && !field_counts_in(cls, decoder->stream->clock))
        roles &= ~(uint32_t)ROLES_CLOCK;
    if (decoder->stream && (roles & ROLE_TIMESTAMP))
        decoder->clock = clock_advance(decoder->clock, noted.number, value_mask(value));
    decoder->roles_seen |= roles;
    for (; roles; roles &= roles - 1)
        decoder->roles[__builtin_ctz(roles)] = noted;
}

static void note_fixed_roles(struct decoder *decoder, const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (cls->roles)
        note_role(decoder, value);
    if (!cls->member_count || (cls->kind == FIELD_ARRAY && !field_element(cls)->roles_within))
        return;
    for (uint64_t i = 0; i < value->count; i++) {
        struct value child = value_child(value, i);
        if (child.cls->roles_within)
            note_fixed_roles(decoder, &child);
    }
}

/* For a value whose children, if any, are all of a fixed size. */
static bool take_flat(struct decoder *decoder, const struct value *value, uint64_t bits,
                      uint64_t empty_elements)
{
    if (!take_bits(decoder, bits) || (empty_elements && !count_empty_elements(decoder, empty_elements)))
        return false;
    if (value->cls->roles_within)
        note_fixed_roles(decoder, value);
    return !decoder->is_strict || strict_check(decoder, value);
}

static bool decode_leb128(struct decoder *decoder, struct value *value)
{
    uint64_t room = (decoder->limit - decoder->position) / 8;
    for (bool more = true; more; value->count++) {
        if (value->count == room)
            return run_out(decoder, decoder->limit + 1);
        if (value->count == LIMIT_FIELD_BITS / 7)
            return fail(&decoder->error, RUNNEL_LIMIT, "it is wider than the limit of %d bits",
                        LIMIT_FIELD_BITS);
        more = value_bytes(value)[value->count] & 0x80;
    }
    return take_flat(decoder, value, value->count * 8, 0);
}

static bool decode_bytes(struct decoder *decoder, struct value *value)
{
    if (value->cls->length_kind != LENGTH_TERMINATED)
        return find_length(decoder, value->cls, &value->count) &&
               take_flat(decoder, value, multiply_saturating(value->count, 8), 0);
    unsigned unit_bytes = encoding_unit_bytes(value->cls->encoding);
    value->count =
        text_length(value_bytes(value), (size_t)((decoder->limit - decoder->position) / 8), unit_bytes);
    return take_bits(decoder, (value->count + unit_bytes) * 8);
}

static bool decode_structure(struct decoder *decoder, struct value *value)
{
    const struct field_class *cls = value->cls;
    struct value *members = new_children(decoder, value, cls->member_count);
    for (size_t i = 0; members && i < cls->member_count; i++)
        if (!decode_field(decoder, cls->members[i].cls, value->position, &members[value->count++]))
            return false;
    return members != NULL;
}

static bool decode_union(struct decoder *decoder, struct value *value)
{
    const struct field_class *cls = value->cls;
    struct value *views = new_children(decoder, value, cls->member_count);
    uint64_t end = 0;
    for (size_t i = 0; views && i < cls->member_count; i++) {
        decoder->position = value->position;
        decoder->last_order = ORDER_NONE;
        if (!decode_field(decoder, cls->members[i].cls, value->position, &views[value->count++]))
            return false;
        if (i && decoder->position != end)
            return fail(&decoder->error, RUNNEL_INVALID,
                        "its views end at different bits: %" PRIu64 " and %" PRIu64, end, decoder->position);
        end = decoder->position;
    }
    return views != NULL;
}

static bool decode_elements(struct decoder *decoder, struct value *value, uint64_t length)
{
    if (length > decoder->limit - decoder->position + LIMIT_EMPTY_ELEMENTS)
        return run_out(decoder, add_saturating(decoder->position, length - LIMIT_EMPTY_ELEMENTS));
    struct value *elements = new_children(decoder, value, length);
    for (uint64_t i = 0; elements && i < length; i++) {
        uint64_t before = decoder->position;
        if (!decode_field(decoder, field_element(value->cls), before, &elements[value->count++]))
            return false;
        if (decoder->position == before && !count_empty_elements(decoder, 1))
            return false;
    }
    return elements != NULL;
}

static bool decode_array(struct decoder *decoder, struct value *value)
{
    const struct field_class *element = field_element(value->cls);
    uint64_t length;
    if (!find_length(decoder, value->cls, &length))
        return false;
    if (!take_bits(decoder, align_up(decoder->position, element->alignment) - decoder->position))
        return false;
    value->position = decoder->position;
    if (element->fixed_bits == FIELD_SIZE_VARIES)
        return decode_elements(decoder, value, length);
    value->count = length;
    return take_flat(decoder, value, field_array_bits(element, length),
                     field_empty_elements(element, length));
}

/* Not inline, so that the room for a wide number is not on the stack at every level of nesting. */
static NEVER_INLINE const struct member *choose(struct decoder *decoder, const struct field_class *cls,
                                                const struct value *selector)
{
    if (field_is_boolean(selector->cls))
        return value_is_true(selector) ? cls->members : NULL;
    struct value_words room;
    struct integer number = value_integer(selector, &room);
    for (size_t i = 0; i < cls->member_count; i++)
        if (range_set_holds(&cls->members[i].selector, &number))
            return &cls->members[i];
    if (cls->kind == FIELD_VARIANT)
        error_set(&decoder->error, RUNNEL_INVALID, "its selector is %s%" PRIu64 "%s, which chooses no option",
                  number.negative ? "-" : "", number.low, number.high_count ? " in its low 64 bits" : "");
    return NULL;
}

static bool decode_choice(struct decoder *decoder, struct value *value, uint64_t structure_start)
{
    struct value selector;
    if (!locate(decoder, value->cls, &selector))
        return false;
    const struct member *chosen = choose(decoder, value->cls, &selector);
    if (!chosen)
        return value->cls->kind == FIELD_OPTIONAL;
    struct value *held = new_children(decoder, value, 1);
    value->count = held != NULL;
    return held && decode_field(decoder, chosen->cls, structure_start, held);
}

static bool decode_placed(struct decoder *decoder, struct value *value, uint64_t structure_start)
{
    const struct field_class *cls = value->cls;
    if (cls->fixed_bits != FIELD_SIZE_VARIES) {
        *value = value_at(cls, value->base, value->position);
        return take_flat(decoder, value, cls->fixed_bits, cls->empty_elements);
    }
    switch (cls->kind) {
    case FIELD_STRING:
    case FIELD_BLOB:
        return decode_bytes(decoder, value);
    case FIELD_STRUCT:
        return decode_structure(decoder, value);
    case FIELD_UNION:
        return decode_union(decoder, value);
    case FIELD_ARRAY:
        return decode_array(decoder, value);
    case FIELD_VARIANT:
    case FIELD_OPTIONAL:
        return decode_choice(decoder, value, structure_start);
    default:
        return decode_leb128(decoder, value);
    }
}

static bool decode_field(struct decoder *decoder, const struct field_class *cls, uint64_t structure_start,
                         struct value *value)
{
    uint64_t start = field_place(cls, decoder->position, structure_start);
    *value = (struct value){ .cls = cls, .base = decoder->base, .position = start };
    decoder->sightings[cls->index] = (struct sighting){ ++decoder->tick, value };
    if (take_bits(decoder, start - decoder->position) && decode_placed(decoder, value, structure_start))
        return true;
    if (!decoder->fault_class) {
        decoder->fault_class = cls;
        decoder->fault_position = start;
    }
    return false;
}

void decoder_begin(struct decoder *decoder, enum scope first)
{
    if (first == SCOPE_PACKET_HEADER) {
        arena_reset(&decoder->packet_values);
        decoder->packet_key = NULL;
    }
    arena_reset(&decoder->event_values);
    for (size_t scope = first; scope < SCOPE_COUNT; scope++)
        decoder->scopes[scope].cls = NULL;
    decoder->roles_seen = 0;
    decoder->error.code = RUNNEL_OK;
    decoder->needed = decoder->value_count = decoder->empty_elements = 0;
    decoder->fault_class = NULL;
}

bool decoder_scope(struct decoder *decoder, const struct field_class *root)
{
    if (!root)
        return true;
    size_t last = (size_t)root->index + root->node_count - 1;
    if (last >= decoder->sighting_count &&
        !ARRAY_RESERVE(decoder->sightings, decoder->sighting_count, last, &decoder->error))
        return false;
    return decode_field(decoder, root, 0, &decoder->scopes[root->scope]);
}

const struct event_class *decoder_event_class(struct decoder *decoder)
{
    const struct role_value *noted = decoder_role(decoder, ROLE_EVENT_CLASS_ID);
    const struct stream_class *stream = decoder->stream;
    if (!noted && stream->event_count == 1)
        return stream->events[0];
    /* TSDL may declare a stream after its events. So metadata that was cut short can look like this. */
    if (stream->model->major_version == 1 && stream->event_count > 1 && !stream->event_header &&
        !stream->packet_context) {
        error_set(&decoder->error, RUNNEL_INVALID,
                  "the metadata has several events, but no stream block with a header to tell them apart; is "
                  "it cut short?");
        return NULL;
    }
    uint64_t id = noted ? noted->number : 0;
    const struct event_class *cls = stream_event(stream, id);
    if (!cls)
        error_set(&decoder->error, RUNNEL_INVALID,
                  "the metadata has no event with id %" PRIu64 " (0x%" PRIx64 ") in stream class %" PRIu64,
                  id, id, stream->id);
    return cls;
}

static bool hide_missing_fields(struct decoder *decoder, const struct value *bitmap)
{
    struct value *payload = &decoder->scopes[SCOPE_PAYLOAD];
    if (!payload->cls || bitmap->count != field_named_member_count(payload->cls))
        return true;
    const struct value whole = *payload;
    struct value *members = new_children(decoder, payload, whole.count);
    for (uint64_t i = 0, bit = 0; members && i < whole.count; i++) {
        members[i] = value_child(&whole, i);
        if (!whole.cls->members[i].name)
            continue;
        struct value flag = value_child(bitmap, bit++);
        if (value_is_true(&flag))
            members[i] = value_at(&missing_class, whole.base, members[i].position);
    }
    return members != NULL;
}

/* Only now are the arguments known to lie within the packet. */
static void link_message(const struct value *payload)
{
    struct value *first = (struct value *)payload->children;
    if (first && payload->count && first->cls->message_format && !first->count)
        first->children = first + 1;
}

bool decoder_event_body(struct decoder *decoder, const struct event_class *cls)
{
    if (!decoder_scope(decoder, cls->stream->common_context) ||
        !decoder_scope(decoder, cls->specific_context) || !decoder_scope(decoder, cls->payload))
        return false;
    const struct role_value *bitmap = decoder_role(decoder, ROLE_MISSING_FIELDS);
    if (bitmap)
        return hide_missing_fields(decoder, &bitmap->value);
    if (cls->emf_uri && cls->payload)
        link_message(&decoder->scopes[SCOPE_PAYLOAD]);
    return true;
}

/* In a structure of a fixed size, finds the first member that ends past the limit. */
static const struct field_class *first_cut(const struct field_class *cls, uint64_t position, uint64_t limit)
{
    for (size_t i = 0; cls->kind == FIELD_STRUCT && i < cls->member_count; i++) {
        const struct field_class *member = cls->members[i].cls;
        if (position + member->offset + member->fixed_bits > limit)
            return first_cut(member, position + member->offset, limit);
    }
    return cls;
}

void decoder_print_fault_field(const struct decoder *decoder, struct buffer *out)
{
    const struct field_class *cls = decoder->fault_class;
    if (decoder->needed && cls->fixed_bits != FIELD_SIZE_VARIES)
        cls = first_cut(cls, decoder->fault_position, decoder->limit);
    buffer_printf(out, "the %s", scope_name(cls->scope));
    if (!cls->parent)
        return;
    buffer_add_text(out, "'s field \"");
    field_print_path(out, cls);
    buffer_add_char(out, '"');
}

void decoder_free(struct decoder *decoder)
{
    arena_free(&decoder->packet_values);
    arena_free(&decoder->event_values);
    free(decoder->sightings);
    *decoder = (struct decoder){ 0 };
}
