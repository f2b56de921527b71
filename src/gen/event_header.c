#include "gen/event_header.h"

#include "base/bits.h"
#include "gen/cursor.h"
#include "gen/fields.h"
#include "gen/roles.h"
#include "gen/streams.h"
#include "gen/types.h"

#include <inttypes.h>

/* Of the time that a header has in this form: in the option itself, or else beside its variant. */
static unsigned time_bits(const struct member *option)
{
    const struct field_class *time = field_with_role(option->cls, ROLE_TIMESTAMP);
    const struct field_class *header = option->cls->parent->parent;
    for (size_t i = 0; !time && i < header->member_count; i++)
        if (header->members[i].cls->roles & ROLE_TIMESTAMP)
            time = header->members[i].cls;
    return time ? gen_value_bits(time) : 0;
}

static bool option_holds_id(const struct field_class *variant, const struct member *option, uint64_t id)
{
    const struct integer number = integer_from_u64(id);
    if (!option->selector.count || option->selector.ranges[0].low.negative)
        return false;
    if (option_has_id(option))
        return id <= low_mask(gen_value_bits(field_with_role(option->cls, ROLE_EVENT_CLASS_ID)));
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
