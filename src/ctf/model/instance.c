/* Copying a declaration into a private tree, and working out its alignments and sizes. */
#include "ctf/model/instance.h"

#include "base/limits.h"

static uint32_t alignment_given_by(const struct member *member)
{
    const struct field_class *cls = member->cls;
    return cls->unit_bits && member->name ? MAX(cls->alignment, cls->unit_alignment) : cls->alignment;
}

static uint32_t alignment_of(const struct field_class *cls)
{
    uint32_t alignment = MAX(cls->alignment, field_is_bytes(cls) ? 8U : 1U);
    if (field_is_choice(cls))
        return alignment;
    if (cls->inline_length)
        alignment = MAX(alignment, cls->inline_length->alignment);
    for (size_t i = 0; i < cls->member_count; i++)
        alignment = MAX(alignment, alignment_given_by(&cls->members[i]));
    return alignment;
}

/* Also gives the members their offsets. */
static uint64_t structure_bits(const struct field_class *cls)
{
    uint64_t end = 0;
    for (size_t i = 0; i < cls->member_count; i++) {
        struct field_class *member = cls->members[i].cls;
        if (member->fixed_bits == FIELD_SIZE_VARIES)
            return FIELD_SIZE_VARIES;
        member->offset = field_place(member, end, 0);
        end = MIN(member->offset + member->fixed_bits, FIELD_SIZE_HUGE);
    }
    return end;
}

/* Views of different sizes are damage, which only a decoder can report. */
static uint64_t union_bits(const struct field_class *cls)
{
    for (size_t i = 1; i < cls->member_count; i++)
        if (cls->members[i].cls->fixed_bits != cls->members[0].cls->fixed_bits)
            return FIELD_SIZE_VARIES;
    return cls->member_count ? cls->members[0].cls->fixed_bits : 0;
}

static uint64_t fixed_bits_of(const struct field_class *cls)
{
    bool is_static = cls->length_kind == LENGTH_STATIC;
    switch (cls->kind) {
    case FIELD_STRING:
    case FIELD_BLOB:
        return is_static ? MIN(cls->length, FIELD_SIZE_HUGE / 8) * 8 : FIELD_SIZE_VARIES;
    case FIELD_ARRAY:
        if (!is_static || field_element(cls)->fixed_bits == FIELD_SIZE_VARIES)
            return FIELD_SIZE_VARIES;
        return field_array_bits(field_element(cls), cls->length);
    case FIELD_STRUCT:
        return structure_bits(cls);
    case FIELD_UNION:
        return union_bits(cls);
    case FIELD_NULL:
        return 0;
    default:
        return field_has_fixed_bits(cls) ? cls->bits : FIELD_SIZE_VARIES;
    }
}

static uint64_t empty_elements_of(const struct field_class *cls)
{
    if (cls->kind == FIELD_ARRAY)
        return field_empty_elements(field_element(cls), cls->length);
    uint64_t count = 0;
    for (size_t i = 0; i < cls->member_count; i++)
        count = add_saturating(count, cls->members[i].cls->empty_elements);
    return count;
}

static bool within_limits(struct instancing *job, const struct field_class *declaration, unsigned depth)
{
    const struct field_class *root = job->roots[job->scope];
    if (depth > LIMIT_NESTING)
        return fail_past_limit(job, declaration->source_offset,
                               "field classes are nested deeper than the limit of %d", LIMIT_NESTING);
    if (root && job->next_index - root->index >= LIMIT_SCOPE_FIELDS)
        return fail_past_limit(job, root->source_offset,
                               "this %s has more than the limit of %d fields once its aliases are expanded",
                               scope_name(job->scope), LIMIT_SCOPE_FIELDS);
    return true;
}

static bool copy_tree(struct instancing *job, struct field_class **slot, struct field_class *parent,
                      unsigned depth);

static bool copy_children(struct instancing *job, struct field_class *cls, unsigned depth)
{
    if (cls->inline_length && !copy_tree(job, &cls->inline_length, cls, depth + 1))
        return false;
    for (size_t i = 0; i < cls->member_count; i++) {
        if (!copy_tree(job, &cls->members[i].cls, cls, depth + 1))
            return false;
        cls->roles_within |= cls->members[i].cls->roles_within;
    }
    return true;
}

static bool copy_tree(struct instancing *job, struct field_class **slot, struct field_class *parent,
                      unsigned depth)
{
    const struct field_class *declaration = *slot;
    if (!within_limits(job, declaration, depth) || !validate_field(job, declaration))
        return false;
    struct field_class *cls = field_copy(&job->model->arena, declaration, job->err);
    if (!cls)
        return false;
    *slot = cls;
    if (!parent)
        job->roots[job->scope] = cls;
    cls->declaration = declaration;
    cls->parent = parent;
    cls->scope = job->scope;
    cls->index = job->next_index++;
    cls->roles_within = cls->roles;
    cls->is_target = false;
    cls->offset = 0;
    cls->base = cls->base ? cls->base : 10;
    if ((cls->roles & ROLES_CLOCK) && !cls->clock)
        cls->clock = job->stream_clock;
    if (!copy_children(job, cls, depth))
        return false;
    cls->node_count = job->next_index - cls->index;
    cls->alignment = alignment_of(cls);
    cls->fixed_bits = fixed_bits_of(cls);
    cls->empty_elements = cls->fixed_bits == FIELD_SIZE_VARIES ? 0 : empty_elements_of(cls);
    return true;
}

static bool resolve_tree(struct instancing *job, struct field_class *cls)
{
    if (cls->fixed_bits != FIELD_SIZE_VARIES)
        return true;
    if ((cls->location && !resolve_location(job, cls)) || (field_is_choice(cls) && !settle_options(job, cls)))
        return false;
    for (size_t i = 0; i < cls->member_count; i++)
        if (!resolve_tree(job, cls->members[i].cls))
            return false;
    return true;
}

bool instantiate_scope(struct instancing *job, enum scope scope, struct field_class **root)
{
    job->scope = scope;
    job->roots[scope] = NULL;
    if (!*root)
        return true;
    uint32_t offset = (*root)->source_offset;
    if ((*root)->kind != FIELD_STRUCT)
        return fail_in_model(job, offset, "the %s must be a structure, but its type is %s", scope_name(scope),
                             field_kind_name((*root)->kind));
    if (copy_tree(job, root, NULL, 1) && resolve_tree(job, *root))
        return true;
    error_locate_in_text(job->err, &job->model->source, offset);
    return false;
}
