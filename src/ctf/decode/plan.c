#include "ctf/decode/plan.h"

enum { LONGEST_RUN_BITS = 1 << 30 };

/* Makes a plan. It gives up by setting `plan->is_general`, and fails by setting an error. */
struct compiler {
    struct arena *arena;
    runnel_error *err;
    struct plan *plan;
    uint32_t mark_count;
};

/* Where compilation stands in a block. */
struct plan_position {
    struct block *block;
    uint32_t mark;    /* The last mark so far. */
    uint64_t offset;  /* Bits since the end of that mark. */
    uint64_t modulus; /* A power of two that the mark's end is known to be a multiple of. */
};

static bool give_up(struct compiler *compiler)
{
    compiler->plan->is_general = true;
    return false;
}

static struct place *place_of(const struct compiler *compiler, const struct field_class *cls)
{
    return &compiler->plan->places[cls->index - compiler->plan->first_index];
}

static struct step *add_step(struct compiler *compiler, struct plan_position *cursor, enum step_kind kind,
                             uint64_t alignment)
{
    if (compiler->mark_count == PLAN_MOST_MARKS) {
        give_up(compiler);
        return NULL;
    }
    struct block *block = cursor->block;
    struct step *step =
        ARENA_APPEND(compiler->arena, struct step, block->steps, block->step_count, compiler->err);
    if (!step)
        return NULL;
    step->kind = kind;
    step->mark = compiler->mark_count++;
    step->skip = cursor->offset;
    step->align_mask = alignment - 1;
    *cursor = (struct plan_position){ block, step->mark, 0, alignment };
    return step;
}

static bool align_to(struct compiler *compiler, struct plan_position *cursor, uint64_t alignment)
{
    if (alignment > cursor->modulus)
        return add_step(compiler, cursor, STEP_ALIGN, alignment) != NULL;
    cursor->offset = align_up(cursor->offset, alignment);
    return cursor->offset < LONGEST_RUN_BITS || give_up(compiler);
}

static void place_fixed(struct compiler *compiler, const struct field_class *cls, uint32_t mark,
                        uint64_t offset)
{
    *place_of(compiler, cls) = (struct place){ mark, (uint32_t)offset };
    for (size_t i = 0; cls->kind != FIELD_ARRAY && i < cls->member_count; i++)
        place_fixed(compiler, cls->members[i].cls, mark, offset + cls->members[i].cls->offset);
}

static bool add_fixed(struct compiler *compiler, struct plan_position *cursor, const struct field_class *cls)
{
    if (!align_to(compiler, cursor, cls->alignment))
        return false;
    if (cls->empty_elements || cursor->offset + cls->fixed_bits >= LONGEST_RUN_BITS)
        return give_up(compiler);
    place_fixed(compiler, cls, cursor->mark, cursor->offset);
    cursor->offset += cls->fixed_bits;
    return true;
}

/* A plan can use a length or a selector only if it is in the event's body, and is decoded whenever the field
 * that depends on it is. */
static bool always_precedes(const struct field_class *source, const struct field_class *user)
{
    if (source->scope < SCOPE_COMMON_CONTEXT)
        return false;
    for (const struct field_class *cls = source; cls->parent; cls = cls->parent) {
        enum field_kind kind = cls->parent->kind;
        if ((kind == FIELD_VARIANT || kind == FIELD_OPTIONAL) && !field_encloses(cls, user))
            return false;
    }
    return true;
}

static bool set_source(struct compiler *compiler, struct step *step, const struct field_class *cls)
{
    const struct field_class *source = cls->inline_length;
    step->count = cls->length;
    if (cls->location && cls->location->target_count == 1 && always_precedes(cls->location->targets[0], cls))
        source = cls->location->targets[0];
    if (!source)
        return (!cls->location && cls->length_kind == LENGTH_STATIC) || give_up(compiler);
    if (field_has_fixed_bits(source) ? source->bits > 64 : source->is_signed)
        return give_up(compiler);
    step->source = source;
    step->source_place = *place_of(compiler, source);
    return true;
}

static bool add_field(struct compiler *compiler, struct plan_position *cursor, const struct field_class *cls);

/* A nested block starts with a mark of its own, since where it starts differs each time. */
static bool compile_block(struct compiler *compiler, struct block *block, const struct field_class *cls)
{
    struct plan_position cursor = { .block = block };
    if (!add_step(compiler, &cursor, STEP_ALIGN, cls->alignment) || !add_field(compiler, &cursor, cls))
        return false;
    block->tail = cursor.offset;
    return true;
}

static struct step *add_field_step(struct compiler *compiler, struct plan_position *cursor,
                                   enum step_kind kind, const struct field_class *cls)
{
    bool has_inline_length = cls->inline_length != NULL;
    if (has_inline_length &&
        !(align_to(compiler, cursor, cls->alignment) && add_field(compiler, cursor, cls->inline_length)))
        return NULL;
    uint64_t alignment = has_inline_length ? field_element(cls)->alignment : cls->alignment;
    struct step *step = add_step(compiler, cursor, kind, alignment);
    if (!step)
        return NULL;
    *place_of(compiler, cls) = (struct place){ step->mark, 0 };
    cursor->modulus = cls->member_count ? 1 : 8;
    return kind == STEP_STRING || kind == STEP_LEB128 || set_source(compiler, step, cls) ? step : NULL;
}

static bool add_bytes(struct compiler *compiler, struct plan_position *cursor, const struct field_class *cls)
{
    if (cls->length_kind == LENGTH_TERMINATED)
        return field_is_byte_string(cls) ? add_field_step(compiler, cursor, STEP_STRING, cls) != NULL
                                         : give_up(compiler);
    struct step *step = add_field_step(compiler, cursor, STEP_SEQUENCE, cls);
    if (step)
        step->stride = 8;
    return step != NULL;
}

static bool add_array(struct compiler *compiler, struct plan_position *cursor, const struct field_class *cls)
{
    const struct field_class *element = field_element(cls);
    bool varies = element->fixed_bits == FIELD_SIZE_VARIES;
    if (!varies && (field_empty_elements(element, 1) || element->fixed_bits >= LONGEST_RUN_BITS))
        return give_up(compiler);
    struct step *step = add_field_step(compiler, cursor, varies ? STEP_REPEAT : STEP_SEQUENCE, cls);
    if (!step)
        return false;
    if (varies) {
        step->weight = element->node_count;
        return compile_block(compiler, &step->body, element);
    }
    step->stride = field_stride(element);
    step->padding = step->stride - element->fixed_bits;
    cursor->modulus = MIN(step->align_mask + 1, element->fixed_bits & -element->fixed_bits);
    cursor->modulus = MIN(cursor->modulus, step->stride & -step->stride);
    return true;
}

static uint64_t clamp_bound(const struct integer *bound, bool is_signed, bool *fits)
{
    int64_t signed_bound;
    uint64_t unsigned_bound;
    *fits = is_signed ? integer_to_i64(bound, &signed_bound) : integer_to_u64(bound, &unsigned_bound);
    if (*fits)
        return is_signed ? (uint64_t)signed_bound : unsigned_bound;
    if (is_signed)
        return bound->negative ? (uint64_t)INT64_MIN : INT64_MAX;
    return bound->negative ? 0 : UINT64_MAX;
}

bool range_to_span(const struct range *range, bool is_signed, uint64_t *low, uint64_t *span)
{
    bool low_fits, high_fits;
    *low = clamp_bound(&range->low, is_signed, &low_fits);
    *span = clamp_bound(&range->high, is_signed, &high_fits) - *low;
    return (low_fits || range->low.negative) && (high_fits || !range->high.negative) &&
           integer_compare(&range->low, &range->high) <= 0;
}

static bool add_branch(struct compiler *compiler, struct step *step, struct branch branch)
{
    return ARENA_PUSH(compiler->arena, step->branches, step->branch_count, branch, compiler->err);
}

static bool add_option(struct compiler *compiler, struct step *step, const struct member *option)
{
    struct block *block = ARENA_NEW(compiler->arena, struct block, 1, compiler->err);
    if (!block || !compile_block(compiler, block, option->cls))
        return false;
    if (field_is_boolean(step->source))
        return add_branch(compiler, step, (struct branch){ 1, UINT64_MAX - 1, block });
    for (size_t i = 0; i < option->selector.count; i++) {
        struct branch branch = { .block = block };
        if (range_to_span(&option->selector.ranges[i], step->source->is_signed, &branch.low, &branch.span) &&
            !add_branch(compiler, step, branch))
            return false;
    }
    return true;
}

static bool add_choice(struct compiler *compiler, struct plan_position *cursor, const struct field_class *cls)
{
    struct step *step = add_field_step(compiler, cursor, STEP_CHOICE, cls);
    if (!step)
        return false;
    step->is_optional = cls->kind == FIELD_OPTIONAL;
    for (size_t i = 0; i < cls->member_count; i++)
        if (!add_option(compiler, step, &cls->members[i]))
            return false;
    return true;
}

static bool add_structure(struct compiler *compiler, struct plan_position *cursor,
                          const struct field_class *cls)
{
    if (!align_to(compiler, cursor, cls->alignment))
        return false;
    const struct plan_position start = *cursor;
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct field_class *member = cls->members[i].cls;
        if (member->unit_bits) {
            if (cursor->mark != start.mark)
                return give_up(compiler);
            cursor->offset = start.offset + field_place(member, cursor->offset - start.offset, 0);
        }
        if (!add_field(compiler, cursor, member))
            return false;
    }
    return true;
}

static bool add_field(struct compiler *compiler, struct plan_position *cursor, const struct field_class *cls)
{
    if (cls->unit_bits && cls->parent->kind != FIELD_STRUCT)
        return give_up(compiler);
    if (cls->fixed_bits != FIELD_SIZE_VARIES)
        return add_fixed(compiler, cursor, cls);
    switch (cls->kind) {
    case FIELD_STRING:
    case FIELD_BLOB:
        return add_bytes(compiler, cursor, cls);
    case FIELD_STRUCT:
        return add_structure(compiler, cursor, cls);
    case FIELD_ARRAY:
        return add_array(compiler, cursor, cls);
    case FIELD_VARIANT:
    case FIELD_OPTIONAL:
        return add_choice(compiler, cursor, cls);
    case FIELD_UNION:
        return give_up(compiler);
    default:
        return add_field_step(compiler, cursor, STEP_LEB128, cls) != NULL;
    }
}

static bool may_be_empty(const struct block *block)
{
    for (size_t i = 0; i < block->step_count; i++)
        if (block->steps[i].skip || block->steps[i].kind == STEP_STRING ||
            block->steps[i].kind == STEP_LEB128)
            return false;
    return !block->tail;
}

static bool add_scopes(struct compiler *compiler, struct plan_position *cursor)
{
    struct plan *plan = compiler->plan;
    bool is_first = true;
    for (enum scope scope = SCOPE_COMMON_CONTEXT; scope < SCOPE_COUNT; scope++) {
        const struct field_class *root = event_scope(plan->cls, scope);
        if (!root)
            continue;
        if (root->roles_within & (ROLE_TIMESTAMP | ROLE_MISSING_FIELDS))
            return give_up(compiler);
        if (is_first) {
            cursor->modulus = root->alignment;
            plan->align_mask = root->alignment - 1;
            is_first = false;
        }
        if (!add_field(compiler, cursor, root))
            return false;
    }
    return true;
}

struct plan *plan_compile(struct arena *arena, const struct event_class *cls, runnel_error *err)
{
    struct plan *plan = ARENA_NEW(arena, struct plan, 1, err);
    if (!plan)
        return NULL;
    const struct stream_class *stream = cls->stream;
    plan->cls = cls;
    plan->first_index = stream->common_context ? stream->common_context->index : stream->field_end;
    size_t place_count = cls->field_end - plan->first_index;
    plan->places = ARENA_NEW(arena, struct place, place_count, err);
    if (!plan->places)
        return NULL;
    memset(plan->places, 0xFF, place_count * sizeof *plan->places);

    struct compiler compiler = { arena, err, plan, 1 };
    struct plan_position cursor = { .block = &plan->block, .modulus = 1 };
    plan->is_general = field_with_role(stream->event_header, ROLE_MISSING_FIELDS) != NULL;
    if (!plan->is_general && !add_scopes(&compiler, &cursor) && !plan->is_general)
        return NULL;
    plan->block.tail = cursor.offset;
    plan->may_be_empty = may_be_empty(&plan->block);
    return plan;
}
