#include "gen/roles.h"

#include "base/bits.h"
#include "gen/cursor.h"
#include "gen/streams.h"

#include <inttypes.h>

static struct gen_value constant(struct gen_pass *pass, const struct field_class *cls, uint64_t number)
{
    if (number > low_mask(gen_value_bits(cls)) >> cls->is_signed)
        gen_refuse(pass->g, cls, gen_printf(pass->g, "it is too narrow for the value %" PRIu64, number));
    return (struct gen_value){ .text = gen_number(pass->g, number) };
}

bool option_has_id(const struct member *option)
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
