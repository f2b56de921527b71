#include "ctf/decode/header.h"

#include "ctf/decode/plan.h"

/* With the header's start inside the data, a load at any of its fields then stays within READ_SLACK. */
enum { LONGEST_HEADER_BITS = (READ_SLACK - 24) * 8, MOST_FORMS = 16 };

struct header_shape {
    const struct stream_class *stream;
    const struct field_class *variant, *selector;
    struct header_field selector_field;
    struct header_form form;
    bool is_in_option;
};

static bool describe_field(const struct header_shape *shape, const struct field_class *cls, uint64_t offset,
                           struct header_field *field)
{
    *field = (struct header_field){
        .mask = cls->bits - 1 < 64 ? low_mask(cls->bits) : 0,
        .offset = (uint32_t)offset,
        .bits = cls->bits,
        .big_endian = cls->big_endian,
        .is_in_option = shape->is_in_option,
    };
    return cls->kind == FIELD_INTEGER && field->mask && !cls->reverse_bits;
}

/* Finds the id, the time and the selector in a field of a fixed size. False if they need the decoder. */
static bool add_fixed(struct header_shape *shape, const struct field_class *cls, uint64_t offset)
{
    if (cls == shape->selector &&
        (cls->is_signed || !describe_field(shape, cls, offset, &shape->selector_field)))
        return false;
    if ((cls->roles & ROLE_EVENT_CLASS_ID) && !describe_field(shape, cls, offset, &shape->form.id))
        return false;
    if ((cls->roles & ROLE_TIMESTAMP) && field_counts_in(cls, shape->stream->clock) &&
        (shape->form.time.mask || !describe_field(shape, cls, offset, &shape->form.time)))
        return false;
    if (cls->kind == FIELD_ARRAY)
        return !cls->roles_within && !cls->empty_elements;
    for (size_t i = 0; i < cls->member_count; i++)
        if (!add_fixed(shape, cls->members[i].cls, offset + cls->members[i].cls->offset))
            return false;
    return true;
}

static bool add_prefix(struct header_shape *shape, const struct field_class *header)
{
    uint64_t end = 0;
    for (size_t i = 0; i < header->member_count; i++) {
        const struct field_class *cls = header->members[i].cls;
        if (cls == shape->variant)
            break;
        uint64_t offset = field_place(cls, end, 0);
        if (cls->fixed_bits > LONGEST_HEADER_BITS || !add_fixed(shape, cls, offset))
            return false;
        end = offset + cls->fixed_bits;
    }
    shape->form.option_skip = shape->variant ? align_up(end, shape->variant->alignment) : end;
    return shape->form.option_skip <= LONGEST_HEADER_BITS;
}

static void add_form(struct header_plan *plan, const struct header_form *form)
{
    if (plan->form_count < MOST_FORMS)
        plan->forms[plan->form_count++] = *form;
}

/* False if this option needs the decoder. */
static bool add_option(struct header_plan *plan, struct header_shape shape, const struct member *option)
{
    const struct field_class *cls = option->cls;
    shape.is_in_option = true;
    shape.form.option_align_mask = cls->alignment - 1;
    shape.form.option_bits = cls->fixed_bits;
    if (cls->fixed_bits > LONGEST_HEADER_BITS || cls->unit_bits ||
        shape.form.option_skip + cls->alignment + cls->fixed_bits > LONGEST_HEADER_BITS ||
        !add_fixed(&shape, cls, 0))
        return false;
    for (size_t i = 0; i < option->selector.count; i++)
        if (range_to_span(&option->selector.ranges[i], false, &shape.form.low, &shape.form.span))
            add_form(plan, &shape.form);
    return true;
}

static void add_forms(struct header_plan *plan, struct header_shape *shape, const struct field_class *header)
{
    const struct field_class *last =
        header->member_count ? header->members[header->member_count - 1].cls : header;
    if (last->kind == FIELD_VARIANT && last->location->target_count == 1) {
        shape->variant = last;
        shape->selector = last->location->targets[0];
    }
    if (!add_prefix(shape, header))
        return;
    plan->selector = shape->selector_field;
    if (!shape->variant) {
        add_form(plan, &shape->form);
        return;
    }
    /* Labels may overlap, and the first option that matches wins. So once an option needs the decoder, all
     * later ones are left to it too. */
    for (size_t i = 0; plan->selector.mask && i < last->member_count; i++)
        if (!add_option(plan, *shape, &last->members[i]))
            return;
}

static bool simplify_field(struct header_field *field, uint64_t option_start)
{
    uint64_t offset = field->offset + (field->is_in_option ? option_start : 0);
    field->byte = (uint32_t)(offset / 8);
    field->shift = (uint32_t)(offset % 8);
    return !field->mask || (!field->big_endian && field->shift + field->bits <= 64);
}

static bool simplify_form(const struct header_plan *plan, struct header_form *form)
{
    uint64_t option_start = align_up(form->option_skip, form->option_align_mask + 1);
    form->simple_bytes = (option_start + form->option_bits) / 8;
    return (option_start + form->option_bits) % 8 == 0 && plan->align_mask >= 7 &&
           form->option_align_mask <= plan->align_mask && simplify_field(&form->id, option_start) &&
           simplify_field(&form->time, option_start);
}

static void simplify(struct header_plan *plan)
{
    struct header_form *form = &plan->forms[0];
    bool id_selects =
        !plan->selector.mask || (!form->id.is_in_option && form->id.offset == plan->selector.offset &&
                                 form->id.mask == plan->selector.mask && form->low == 0);
    plan->is_simple = id_selects && simplify_form(plan, form) && !form->id.shift;
    plan->is_second_simple =
        plan->is_simple && plan->form_count > 1 && form[1].low > form->span && simplify_form(plan, form + 1);
}

bool header_compile(struct arena *arena, const struct stream_class *stream, struct header_plan *plan,
                    runnel_error *err)
{
    const struct field_class *header = stream->event_header;
    struct header_shape shape = { .stream = stream, .form.span = UINT64_MAX };
    *plan = (struct header_plan){ .align_mask = header ? header->alignment - 1 : 0 };
    plan->forms = ARENA_NEW(arena, struct header_form, MOST_FORMS, err);
    if (!plan->forms)
        return false;
    if (header)
        add_forms(plan, &shape, header);
    else
        add_form(plan, &shape.form);
    if (plan->form_count)
        simplify(plan);
    return true;
}
