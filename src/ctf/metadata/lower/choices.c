/* Variants and optionals, whose options some languages choose by ranges and others by labels. */
#include "ctf/metadata/lower/steps.h"

/* Labels may overlap, and the first option then wins; ranges may not. Options mostly come in rising order. */
static bool remove_earlier_values(struct lowering *l, const struct piece *variant, struct range_set *set,
                                  const struct integer **highest)
{
    const struct range_set own = *set;
    bool may_overlap = false;
    for (size_t i = 0; *highest && i < own.count; i++)
        may_overlap |= integer_compare(&own.ranges[i].low, *highest) <= 0;
    for (size_t i = 0; i < own.count; i++)
        if (!*highest || integer_compare(&own.ranges[i].high, *highest) > 0)
            *highest = &own.ranges[i].high;
    for (const struct piece *earlier = variant->first; may_overlap && earlier; earlier = earlier->next)
        if (!ranges_subtract(l, variant->source, set, &earlier->selector))
            return false;
    return true;
}

static bool lower_options(struct lowering *l, struct piece *variant)
{
    const struct field_class *source = variant->source;
    bool must_separate = source->location->select_by_label && language_has(l, HAS_SELECTOR_RANGES);
    const struct integer *highest = NULL;
    for (size_t i = 0; i < source->member_count; i++) {
        struct range_set set = source->members[i].selector;
        if (!ranges_fit(l, variant->targets[0], &set) ||
            (must_separate && !remove_earlier_values(l, variant, &set, &highest)))
            return false;
        if (!set.count)
            continue;
        struct piece *option = lower_lone_member(l, variant, &source->members[i]);
        if (!option)
            return false;
        option->selector = set;
    }
    return variant->first || refuse(l, source, "no value chooses any of its options");
}

static bool add_absent_option(struct lowering *l, struct piece *variant, struct range_set set)
{
    if (!set.count)
        return true;
    struct piece *absent = piece_new(l, variant, language_has(l, HAS_UNION) ? FIELD_NULL : FIELD_STRUCT);
    if (!absent)
        return false;
    absent->name = "absent";
    absent->selector = set;
    piece_append(absent);
    return true;
}

static bool optional_to_variant(struct lowering *l, struct piece *piece)
{
    const struct field_class *source = piece->source;
    struct range *values = ARENA_NEW(&l->arena, struct range, 2, l->err);
    if (!values)
        return false;
    const struct piece *widest = piece->targets[0];
    for (size_t i = 1; i < piece->target_count && !field_is_leb128(&widest->cls); i++)
        if (field_is_leb128(&piece->targets[i]->cls) || piece->targets[i]->cls.bits > widest->cls.bits)
            widest = piece->targets[i];
    if (!range_of_values(&widest->cls, &values[0]))
        return refuse(l, source, "it is optional, and its selector is wider than 64 bits");
    values[1] = (struct range){ integer_from_u64(1), values[0].high };
    struct range_set present = source->members->selector;
    struct range_set absent = { &values[0], 1 };
    if (!present.count)
        present = (struct range_set){ &values[1], 1 };
    piece->cls.kind = FIELD_VARIANT;
    if (!ranges_fit(l, widest, &present) || !ranges_subtract(l, source, &absent, &present))
        return false;
    if (present.count) {
        struct piece *option = lower_lone_member(l, piece, source->members);
        if (!option)
            return false;
        option->name = "present";
        option->selector = present;
    }
    return add_absent_option(l, piece, absent);
}

static bool is_option_name(const struct lowering *l, const char *label)
{
    return !l->language->is_option_name || l->language->is_option_name(label);
}

struct choice_labelling {
    struct lowering *l;
    struct piece *variant;
    struct map labels; /* Of the first selector, to their mappings. */
    struct map taken;  /* Those of every selector. */
    struct map used;   /* By options. */
};

static bool is_label_of(const struct field_class *cls, const struct mapping *wanted)
{
    for (size_t i = 0; i < cls->mapping_count; i++)
        if (strcmp(cls->mappings[i].label, wanted->label) == 0)
            return range_sets_equal(&cls->mappings[i].set, &wanted->set);
    return false;
}

static bool suits(const struct choice_labelling *job, const struct mapping *mapping,
                  const struct piece *option)
{
    if (!mapping || !range_sets_equal(&mapping->set, &option->selector) ||
        !is_option_name(job->l, mapping->label) || map_get_text(&job->used, mapping->label))
        return false;
    for (size_t i = 1; i < job->variant->target_count; i++) {
        const struct field_class *other = &job->variant->targets[i]->cls;
        if (!lowering_spend(job->l, other->mapping_count + 1) || !is_label_of(other, mapping))
            return false;
    }
    return true;
}

static const char *find_label(const struct choice_labelling *job, const struct piece *option)
{
    const struct member *member = option->source ? field_own_member(option->source) : NULL;
    const char *names[] = { member ? member->path_name : NULL, option->name };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && suits(job, map_get_text(&job->labels, names[i]), option))
            return names[i];
    const struct field_class *selector = &job->variant->targets[0]->cls;
    for (size_t i = 0; i < selector->mapping_count && lowering_spend(job->l, 1); i++)
        if (suits(job, &selector->mappings[i], option))
            return selector->mappings[i].label;
    return NULL;
}

static bool is_shown(const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    return !piece->is_hidden &&
           (cls->scope > SCOPE_EVENT_HEADER || (cls->scope == SCOPE_PACKET_CONTEXT && !cls->roles));
}

static bool give_label(struct lowering *l, const struct piece *variant, struct piece *selector,
                       const struct mapping *mapping)
{
    struct field_class *cls = &selector->cls;
    if (language_has(l, HAS_ATTRIBUTES) && is_shown(selector))
        return refuse(l, variant->source, "its selector has no label for each of its options");
    if (l->stream_is_written && cls->scope < SCOPE_SPECIFIC_CONTEXT)
        return refuse(l, variant->source, "its selector is already written, without a label for each option");
    if (field_is_boolean(cls))
        cls->kind = cls->kind == FIELD_BOOLEAN ? FIELD_INTEGER : FIELD_VAR_INTEGER;
    return ARENA_PUSH(&l->arena, cls->mappings, cls->mapping_count, *mapping, l->err);
}

static const char *invent_label(struct choice_labelling *job, const struct piece *option)
{
    struct lowering *l = job->l;
    const char *wanted = option->name;
    if (wanted && !is_option_name(l, wanted))
        wanted = arena_printf(&l->arena, l->err, "_%s", wanted);
    if (!wanted || !is_option_name(l, wanted))
        wanted = "option";
    struct mapping mapping = { claim_name(l, &job->taken, wanted), option->selector };
    for (size_t i = 0; mapping.label && i < job->variant->target_count; i++)
        if (!give_label(l, job->variant, job->variant->targets[i], &mapping))
            return NULL;
    return mapping.label;
}

static bool index_labels(struct choice_labelling *job)
{
    struct lowering *l = job->l;
    for (size_t i = 0; i < job->variant->target_count; i++) {
        const struct field_class *cls = &job->variant->targets[i]->cls;
        for (size_t j = 0; j < cls->mapping_count; j++) {
            const struct mapping *each = &cls->mappings[j];
            if ((!map_get_text(&job->taken, each->label) && !claim_name(l, &job->taken, each->label)) ||
                (!i && !map_put_text(&job->labels, &l->arena, each->label, each, l->err)))
                return false;
        }
    }
    return true;
}

/* An option's name is never shown, so it becomes whichever label has its values. */
static bool label_options(struct lowering *l, struct piece *variant)
{
    struct choice_labelling job = { .l = l, .variant = variant };
    if (!index_labels(&job))
        return false;
    FOR_EACH_PIECE (option, variant) {
        const char *label = find_label(&job, option);
        option->name = label ? label : invent_label(&job, option);
        if (failed(l->err) || !map_put_text(&job.used, &l->arena, option->name, option, l->err))
            return false;
    }
    return true;
}

bool lower_choice(struct lowering *l, struct piece *piece)
{
    const struct member *inner = piece->source->members;
    if (piece->cls.kind == FIELD_OPTIONAL && language_has(l, HAS_OPTIONAL)) {
        struct piece *held = lower_lone_member(l, piece, inner);
        if (held)
            held->selector = inner->selector;
        return held != NULL;
    }
    return (piece->cls.kind == FIELD_OPTIONAL ? optional_to_variant(l, piece) : lower_options(l, piece)) &&
           (language_has(l, HAS_SELECTOR_RANGES) || label_options(l, piece));
}
