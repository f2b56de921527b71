/* Making the written model's declarations, and matching their instances with the source's. */
#include "ctf/encode/mapper.h"

#include "base/unique_name.h"

struct draft {
    struct field_class cls;
    const struct field_class **instance;
};

struct field_class *draft_new(struct mapper *mapper, enum field_kind kind,
                              const struct field_class **instance)
{
    struct draft *draft = ARENA_NEW(mapper->arena, struct draft, 1, mapper->err);
    if (!draft)
        return NULL;
    draft->cls.kind = kind;
    draft->instance = instance;
    return &draft->cls;
}

struct field_class *draft_unsigned(struct mapper *mapper, uint32_t bits, uint32_t roles,
                                   const struct field_class **instance)
{
    struct field_class *cls = draft_new(mapper, FIELD_INTEGER, instance);
    if (!cls)
        return NULL;
    cls->bits = bits;
    cls->alignment = bits % 8 ? 1 : 8;
    cls->big_endian = mapper->translation->options.big_endian;
    cls->roles = roles;
    return cls;
}

struct field_class *draft_bytes(struct mapper *mapper, uint64_t length, const struct field_class **instance)
{
    struct field_class *cls = draft_new(mapper, writes_ctf1(mapper) ? FIELD_ARRAY : FIELD_BLOB, instance);
    if (!cls)
        return NULL;
    cls->length = length;
    if (cls->kind == FIELD_BLOB)
        return cls;
    if (!draft_add(mapper, cls, NULL, draft_unsigned(mapper, 8, 0, NULL)))
        return NULL;
    cls->members->cls->base = 16;
    return cls;
}

bool draft_add(struct mapper *mapper, struct field_class *parent, const char *name, struct field_class *cls)
{
    struct member *member = parent && cls ? ARENA_APPEND(mapper->arena, struct member, parent->members,
                                                         parent->member_count, mapper->err)
                                          : NULL;
    if (member)
        *member = (struct member){ .name = name, .cls = cls };
    return member != NULL;
}

bool draft_range(struct mapper *mapper, struct range_set *set, uint64_t first, uint64_t last)
{
    struct range range = { integer_from_u64(first), integer_from_u64(last) };
    *set = (struct range_set){ arena_copy(mapper->arena, &range, sizeof range, mapper->err), 1 };
    return set->ranges != NULL;
}

bool draft_add_option(struct mapper *mapper, struct field_class *variant, struct field_class *selector,
                      const char *name, struct field_class *cls, uint64_t first, uint64_t last)
{
    if (!selector || !draft_add(mapper, variant, name, cls))
        return false;
    struct mapping *label =
        ARENA_APPEND(mapper->arena, struct mapping, selector->mappings, selector->mapping_count, mapper->err);
    if (!label || !draft_range(mapper, &label->set, first, last))
        return false;
    label->label = name;
    variant->members[variant->member_count - 1].selector = label->set;
    return true;
}

struct location *draft_sibling(struct mapper *mapper, const char *name)
{
    struct location location = { .start = START_RELATIVE, .path_size = 1 };
    location.path = arena_copy(mapper->arena, &name, sizeof name, mapper->err);
    return location.path ? arena_copy(mapper->arena, &location, sizeof location, mapper->err) : NULL;
}

static bool take_source_names(struct mapper *mapper, struct name_set *names)
{
    const struct field_class *source = names->source;
    names->source = NULL;
    for (size_t i = 0; source && i < source->member_count; i++) {
        const struct member *member = &source->members[i];
        if (member->name && !field_takes_no_value(member->cls, member, mapper->stream) &&
            !unique_name(&names->taken, mapper->arena, member->name, mapper->err))
            return false;
    }
    return true;
}

const char *draft_name(struct mapper *mapper, struct name_set *names, const char *stem, const char *suffix)
{
    if (!take_source_names(mapper, names))
        return NULL;
    const char *name = arena_printf(mapper->arena, mapper->err, "%s%s", stem, suffix);
    return unique_name(&names->taken, mapper->arena, name, mapper->err);
}

static void store_instances(const struct field_class *cls)
{
    const struct draft *draft = (const struct draft *)cls->declaration;
    if (draft->instance)
        *draft->instance = cls;
    for (size_t i = 0; i < cls->member_count; i++)
        store_instances(cls->members[i].cls);
}

static bool has_same_bits(const struct field_class *from, const struct field_class *to)
{
    if (field_has_fixed_bits(from))
        return !from->unit_bits && to->bits == from->bits && to->exponent_bits == from->exponent_bits &&
               to->big_endian == from->big_endian && to->reverse_bits == from->reverse_bits;
    if (field_is_leb128(from))
        return field_is_leb128(to);
    if (from->kind == FIELD_STRING)
        return !is_recoded(from, to) &&
               (from->length_kind == LENGTH_TERMINATED) == (to->length_kind == LENGTH_TERMINATED);
    return from->kind != FIELD_UNION && !field_is_character_array(from);
}

/* Records which parts of a field can be copied bit for bit. Returns the copy alignment of the field together
 * with what is added before it. */
static uint32_t note_copies(const struct scope_translation *scope, const struct field_class *from)
{
    struct placement *placement = placement_of(scope, from);
    if (!placement->to)
        return 0;
    uint32_t alignment = has_same_bits(from, placement->to) ? 8 : 0;
    for (size_t i = 0; i < from->member_count; i++)
        alignment = suit_both(alignment, note_copies(scope, from->members[i].cls));
    placement->copy_alignment = alignment;
    bool starts_alike =
        !placement->key && !placement->presence && placement->to->alignment == from->alignment;
    return alignment && starts_alike ? MAX(alignment, from->alignment) : 0;
}

void settle_scope(struct scope_translation *scope, const struct field_class *to)
{
    scope->to = to;
    if (to)
        store_instances(to);
    scope->copy_alignment = scope->from ? note_copies(scope, scope->from) : to ? 0 : 8;
}
