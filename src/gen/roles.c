/* The fields that the tracer fills in by itself. */
#include "gen/pass.h"

#include "base/bits.h"
#include "ctf/decode/clock.h"

#include <inttypes.h>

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

static unsigned width_of(const struct field_class *cls)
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
    return time && width_of(time) == 64;
}

static struct gen_value constant(struct gen_pass *pass, const struct field_class *cls, uint64_t number)
{
    if (number > low_mask(width_of(cls)) >> cls->is_signed)
        gen_refuse(pass->g, cls, gen_printf(pass->g, "it is too narrow for the value %" PRIu64, number));
    return (struct gen_value){ .text = gen_number(pass->g, number) };
}

static bool option_has_id(const struct member *option)
{
    return option->cls->roles_within & ROLE_EVENT_CLASS_ID;
}

/* The selector of a header's form is the event's id, unless that form has a field for it. */
static struct gen_value selector_value(struct gen_pass *pass, const struct field_class *cls)
{
    const struct member *option = pass->header_option;
    if (cls->roles & ROLE_EVENT_CLASS_ID && !option_has_id(option))
        return constant(pass, cls, pass->record->event->id);
    return constant(pass, cls, option->selector.ranges[0].low.low);
}

struct gen_value pass_role_value(struct gen_pass *pass, const struct field_class *cls)
{
    const struct record *record = pass->record;
    if (pass->header_option && cls == pass->header_option->cls->parent->location->targets[0])
        return selector_value(pass, cls);
    if (!record->event && cls->roles & packet_late_roles(record->stream))
        return (struct gen_value){ 0 };
    if (cls->roles & ROLE_MAGIC)
        return constant(pass, cls, PACKET_MAGIC);
    if (cls->roles & ROLE_STREAM_CLASS_ID)
        return constant(pass, cls, record->stream->id);
    if (cls->roles & ROLE_EVENT_CLASS_ID && record->event)
        return constant(pass, cls, record->event->id);
    if (cls->roles & ROLE_TIMESTAMP && record->stream->clock)
        return pass_input(pass, INPUT_TIME);
    if (cls->roles & ROLE_SEQUENCE && !record->event)
        return pass_input(pass, INPUT_SEQUENCE);
    if (cls->roles & ROLE_SEQUENCE_BITS)
        return constant(pass, cls, 32);
    if (!(cls->roles & ROLE_TOTAL_LENGTH) || record->event)
        return constant(pass, cls, 0);
    struct gen_value total = pass_input(pass, INPUT_TOTAL_BITS);
    if (pass->g->model->sizes_in_bytes)
        total.text = gen_printf(pass->g, "(%s / 8)", total.text);
    return total;
}

bool pass_uuid(struct gen_pass *pass, const struct field_class *cls)
{
    if (!(cls->roles & (ROLE_UUID | ROLE_IDENTITY)))
        return false;
    const struct model *model = pass->g->model;
    const uint8_t *uuid = cls->roles & ROLE_UUID ? model->uuid : model->packet_identity;
    if (!cls->length || cls->length > UUID_BYTES || cls->fixed_bits != cls->length * 8 ||
        cursor_alignment(&pass->cursor) < 8) {
        gen_refuse(pass->g, cls, "a UUID must be whole bytes in a row");
        return true;
    }
    if (pass->is_writing) {
        const char *bytes = "";
        for (size_t i = 0; i < cls->length; i++)
            bytes = gen_printf(pass->g, "%s\\x%02x", bytes, uuid[i]);
        const char *address = cursor_address(pass);
        code_line(&pass->run, "memcpy(%s, \"%s\", %" PRIu64 ");", address, bytes, cls->length);
    }
    cursor_skip(pass, cls->fixed_bits);
    return true;
}

/* Of the time that a header has in this form: in the option itself, or else beside its variant. */
static unsigned time_bits(const struct member *option)
{
    const struct field_class *time = field_with_role(option->cls, ROLE_TIMESTAMP);
    const struct field_class *header = option->cls->parent->parent;
    for (size_t i = 0; !time && i < header->member_count; i++)
        if (header->members[i].cls->roles & ROLE_TIMESTAMP)
            time = header->members[i].cls;
    return time ? width_of(time) : 0;
}

static bool option_holds_id(const struct field_class *variant, const struct member *option, uint64_t id)
{
    const struct integer number = integer_from_u64(id);
    if (!option->selector.count || option->selector.ranges[0].low.negative)
        return false;
    if (option_has_id(option))
        return id <= low_mask(width_of(field_with_role(option->cls, ROLE_EVENT_CLASS_ID)));
    return !(variant->location->targets[0]->roles & ROLE_EVENT_CLASS_ID) ||
           range_set_holds(&option->selector, &number);
}

static void pass_header_form(struct gen_pass *pass, const struct field_class *header,
                             const struct member *option)
{
    pass->header_option = option;
    pass_scope(pass, header);
    pass->header_option = NULL;
}

void pass_event_header(struct gen_pass *pass, const struct field_class *header)
{
    const struct field_class *variant = header_variant(header);
    const struct member *shortest = NULL, *longest = NULL;
    if (!variant || variant->location->target_count != 1) {
        pass_scope(pass, header);
        return;
    }
    for (size_t i = 0; i < variant->member_count; i++) {
        const struct member *option = &variant->members[i];
        if (!option_holds_id(variant, option, pass->record->event->id))
            continue;
        if (!shortest || option->cls->fixed_bits < shortest->cls->fixed_bits)
            shortest = option;
        if (!longest || time_bits(option) > time_bits(longest))
            longest = option;
    }
    if (!longest) {
        gen_refuse(pass->g, variant,
                   gen_printf(pass->g, "no option can hold the event id %" PRIu64, pass->record->event->id));
    } else if (time_bits(shortest) >= time_bits(longest) || !pass->record->stream->clock) {
        pass_header_form(pass, header, shortest);
    } else {
        cursor_align(pass, header->alignment);
        const struct write_position start = pass->cursor;
        struct write_position joined = NO_BRANCH;
        code_line(&pass->body, "if (%s >> %u == 0) {", pass_use(pass_input(pass, INPUT_GAP)),
                  time_bits(shortest));
        pass_header_form(pass, header, shortest);
        pass_end_branch(pass, &joined);
        code_line(&pass->body, "} else {");
        pass->cursor = start;
        pass_header_form(pass, header, longest);
        pass_end_branch(pass, &joined);
        pass_join(pass, joined);
    }
}

/* Seals the late fields in `cls`, and returns the position after it: FIELD_SIZE_VARIES once that is unknown.
 */
static uint64_t seal_fields(struct generator *g, const struct field_class *cls, uint32_t roles, uint64_t at,
                            uint64_t structure_start, struct code *out)
{
    if (!cls)
        return at;
    if (at != FIELD_SIZE_VARIES)
        at = field_place(cls, at, structure_start);
    if (cls->kind == FIELD_STRUCT) {
        const uint64_t start = at;
        for (size_t i = 0; i < cls->member_count; i++)
            at = seal_fields(g, cls->members[i].cls, roles, at, start, out);
        return at;
    }
    if (cls->roles_within & roles && (at == FIELD_SIZE_VARIES || cls->kind != FIELD_INTEGER)) {
        gen_refuse(g, cls, "it is written when the packet closes, so its place and size must be fixed");
    } else if (cls->roles & roles) {
        const char *size = g->model->sizes_in_bytes ? "((content + 7) / 8)" : "content";
        const char *value = cls->roles & ROLES_CLOCK      ? "now"
                            : cls->roles & ROLE_DISCARDED ? "discarded"
                                                          : size;
        code_line(out, "%s", gen_put_at(g, cls, at, value));
    }
    return add_saturating(at, cls->fixed_bits);
}

void record_define_seal(struct generator *g, const struct record *packet, struct code *out)
{
    const struct stream_class *stream = packet->stream;
    uint32_t roles = packet_late_roles(stream);
    code_line(out,
              "@INLINE void %s_seal(uint8_t *buf, uint32_t content, uint64_t now, uint32_t discarded)\n{",
              packet->stem);
    uint64_t at = seal_fields(g, g->model->packet_header, roles, 0, 0, out);
    seal_fields(g, stream->packet_context, roles, at, 0, out);
    if (!packet_has_role(stream, ROLE_CONTENT_LENGTH | ROLE_TOTAL_LENGTH))
        code_line(out, "(void)buf;\n(void)content;");
    if (!packet_has_role(stream, ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP))
        code_line(out, "(void)now;");
    if (!packet_has_role(stream, ROLE_DISCARDED))
        code_line(out, "(void)discarded;");
    code_line(out, "}\n");
}
