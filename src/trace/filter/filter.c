/* Binding an expression to a class. What the class decides is folded away, and common shapes get terms of
 * their own. */
#include "trace/filter/filter.h"

enum { MOST_LABEL_RANGES = 16 };

struct binder {
    struct arena *arena;
    const struct plan *plan;
    bool has_threads;
    runnel_error *err;
};

static const struct term absent = { .operation = DO_LITERAL };
static const struct term never = { .operation = DO_LITERAL, .literal.kind = SCALAR_INTEGER };

static const struct term *add(struct binder *binder, struct term term)
{
    const struct term *copy = arena_copy(binder->arena, &term, sizeof term, binder->err);
    return copy ? copy : &absent;
}

static const struct term *add_literal(struct binder *binder, struct scalar literal)
{
    return add(binder, (struct term){ .operation = DO_LITERAL, .literal = literal });
}

static bool is_literal(const struct term *term, enum scalar_kind kind)
{
    return term->operation == DO_LITERAL && term->literal.kind == kind;
}

const struct field_class *path_start(const struct expression *field, const struct event_class *cls)
{
    const char *name = field->steps[0].name;
    return field->is_context ? context_member(cls, name) : event_field_at_path(cls, name);
}

static const struct term *bind_thread_part(struct binder *binder, const struct expression *field)
{
    enum thread_part part = thread_part_named(field->steps[0].name);
    if (part == PART_COUNT || !field->is_context || field->step_count > 1)
        return &absent;
    if (binder->has_threads)
        return add(binder, (struct term){ .operation = DO_THREAD, .part = part });
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): with no plan, `has_threads` is set */
    const struct part_source source = class_plain_part(binder->plan->cls, part);
    const struct probe probe = probe_for(binder->plan, source.field);
    const struct env_entry *entry = source.constant;
    if (probe_exists(&probe) || !entry)
        return probe_exists(&probe) ? add(binder, (struct term){ .operation = DO_FIELD, .probe = probe })
                                    : &absent;
    if (binder->plan->cls->stream->model->is_lender)
        return add(binder, (struct term){ .operation = DO_ENVIRONMENT, .entry = entry });
    return add_literal(binder, scalar_from_entry(entry));
}

static const struct term *bind_field(struct binder *binder, const struct expression *field)
{
    const struct field_class *cls = binder->plan ? path_start(field, binder->plan->cls) : NULL;
    if (!cls)
        return bind_thread_part(binder, field);
    size_t used = 1;
    for (; used < field->step_count && (cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION); used++) {
        const struct member *member =
            field->steps[used].name ? field_member(cls, field->steps[used].name) : NULL;
        if (!member)
            return &absent;
        cls = member->cls;
    }
    return add(binder, (struct term){ .operation = DO_FIELD,
                                      .probe = probe_for(binder->plan, cls),
                                      .steps = field->steps + used,
                                      .step_count = field->step_count - used });
}

/* An integer that every event of the class has. */
static bool is_plain_integer(const struct term *term)
{
    const struct locator *locator = &term->probe.locator;
    return term->operation == DO_FIELD && !term->step_count && locator->reach != REACH_DECODER &&
           locator->cls->kind == FIELD_INTEGER && field_is_narrow_number(locator->cls);
}

static const struct term *bind_within(struct binder *binder, const struct term *field,
                                      const struct range *range)
{
    struct term term = { .operation = DO_WITHIN, .probe = field->probe };
    return range_to_span(range, field->probe.locator.cls->is_signed, &term.low, &term.span)
               ? add(binder, term)
               : &never;
}

static const struct term *combine(struct binder *binder, enum operation operation, const struct term *left,
                                  const struct term *right)
{
    struct term term = { .operation = operation, .left = left, .right = right };
    bool is_logic = operation == DO_AND || operation == DO_OR;
    if (left->operation == DO_LITERAL && (!right || right->operation == DO_LITERAL))
        return add_literal(binder, term_value(&term, NULL));
    if (!is_logic && (is_literal(left, SCALAR_ABSENT) || (right && is_literal(right, SCALAR_ABSENT))))
        return &absent;
    if (operation != DO_NOT || left->operation != DO_WITHIN)
        return add(binder, term);
    term = *left;
    term.low = left->low + left->span + 1;
    term.span = ~left->span - 1;
    return left->span == UINT64_MAX ? &never : add(binder, term);
}

/* NULL if there are too many ranges to be worth it. */
static const struct term *bind_labels(struct binder *binder, const struct term *field,
                                      const struct expression *pattern)
{
    const struct field_class *cls = field->probe.locator.cls;
    const struct term *any = NULL;
    size_t count = 0;
    for (const struct mapping *mapping = cls->mappings; mapping < cls->mappings + cls->mapping_count;
         mapping++) {
        if (!literal_matches(pattern, mapping->label, strlen(mapping->label)))
            continue;
        if ((count += mapping->set.count) > MOST_LABEL_RANGES)
            return NULL;
        for (size_t i = 0; i < mapping->set.count; i++) {
            const struct term *one = bind_within(binder, field, &mapping->set.ranges[i]);
            any = any ? combine(binder, DO_OR, any, one) : one;
        }
    }
    return any ? any : &never;
}

static const struct term *bind_match(struct binder *binder, const struct term *subject,
                                     const struct expression *pattern)
{
    const struct term match = { .operation = DO_MATCH, .left = subject, .pattern = pattern };
    if (subject->operation == DO_LITERAL)
        return add_literal(binder, term_value(&match, NULL));
    if (!is_plain_integer(subject))
        return add(binder, match);
    const struct term *ranges =
        subject->probe.locator.cls->mapping_count ? bind_labels(binder, subject, pattern) : &absent;
    return ranges ? ranges : add(binder, match);
}

static const struct term *bind_bound(struct binder *binder, enum operation operation,
                                     const struct term *field, const struct scalar *bound)
{
    const struct integer number = { .low = bound->is_negative ? 0 - bound->bits : bound->bits,
                                    .negative = bound->is_negative };
    struct range range = { number, number };
    if (operation == DO_AT_MOST || operation == DO_GREATER)
        range.low = integer_from_i64(INT64_MIN);
    if (operation == DO_AT_LEAST || operation == DO_LESS)
        range.high = integer_from_u64(UINT64_MAX);
    const struct term *within =
        integer_compare(&range.low, &range.high) <= 0 ? bind_within(binder, field, &range) : &never;
    bool is_opposite = operation == DO_GREATER || operation == DO_LESS || operation == DO_DIFFER;
    return is_opposite ? combine(binder, DO_NOT, within, NULL) : within;
}

static const struct term *bind(struct binder *binder, const struct expression *node)
{
    enum operation operation = node->operation;
    if (operation <= DO_FIELD)
        return operation == DO_FIELD ? bind_field(binder, node) : add_literal(binder, node->literal);
    const struct term *left = bind(binder, node->left);
    if (!node->right)
        return combine(binder, operation, left, NULL);
    const struct term *right = bind(binder, node->right);
    bool is_equality = operation == DO_EQUAL || operation == DO_DIFFER;
    if (is_equality && (expression_is_text(node->left) || expression_is_text(node->right))) {
        const struct term *match = expression_is_text(node->right) ? bind_match(binder, left, node->right)
                                                                   : bind_match(binder, right, node->left);
        return operation == DO_EQUAL ? match : combine(binder, DO_NOT, match, NULL);
    }
    if (operation_compares(operation) && is_plain_integer(left) && is_literal(right, SCALAR_INTEGER) &&
        (right->literal.bits || !right->literal.is_negative))
        return bind_bound(binder, operation, left, &right->literal);
    return combine(binder, operation, left, right);
}

/* Either may be NULL, which is always true. */
static const struct term *both(struct binder *binder, const struct term *left, const struct term *right)
{
    return left && right ? combine(binder, DO_AND, left, right) : left ? left : right;
}

/* These three narrow an open guard, and return what is then left to test. */

static const struct term *guard_number(struct guard *guard, const struct term *term)
{
    const struct probe *probe = &term->probe;
    if (probe->way != PROBE_WORD || probe->locator.reach != REACH_OFFSET)
        return term;
    *guard = (struct guard){ probe->mask, probe->sign, term->low + probe->sign, term->span,
                             probe->locator.place.offset };
    return NULL;
}

static const struct term *guard_text(struct guard *guard, const struct term *term)
{
    const struct probe *probe = &term->left->probe;
    const struct scalar *pattern = &term->pattern->literal;
    if (term->left->operation != DO_FIELD || term->left->step_count || probe->way != PROBE_STRING)
        return term;
    size_t prefix = strlen(pattern->text), known = prefix + !term->pattern->has_wildcard;
    size_t tested = MIN(MIN(known, 8), probe->room);
    uint8_t bytes[8] = { 0 };
    memcpy(bytes, pattern->text, tested);
    if (tested)
        *guard = (struct guard){ low_mask((unsigned)tested * 8), 0, load_le64(bytes), 0, probe->start };
    return tested == known && pattern->size <= prefix + 1 ? NULL : term;
}

static const struct term *take_guard(struct binder *binder, struct guard *guard, const struct term *term)
{
    if (term->operation == DO_LITERAL) {
        *guard = term_is_true(term, NULL) ? *guard : GUARD_SHUT;
        return NULL;
    }
    if (term->operation == DO_AND) {
        const struct term *left = take_guard(binder, guard, term->left);
        return both(binder, left, take_guard(binder, guard, term->right));
    }
    if (term->operation == DO_OR && term->left->operation == DO_LITERAL)
        return term_is_true(term->left, NULL) ? NULL : take_guard(binder, guard, term->right);
    if (term->operation == DO_OR && term->right->operation == DO_LITERAL)
        return term_is_true(term->right, NULL) ? NULL : take_guard(binder, guard, term->left);
    if (guard->mask || guard_is_shut(guard))
        return term;
    return term->operation == DO_WITHIN  ? guard_number(guard, term)
           : term->operation == DO_MATCH ? guard_text(guard, term)
                                         : term;
}

bool filter_narrow(struct filter *filter, struct arena *arena, const struct expression *expression,
                   const struct plan *plan, bool has_threads, runnel_error *err)
{
    struct binder binder = { arena, plan, has_threads, err };
    filter->rest =
        both(&binder, filter->rest, take_guard(&binder, &filter->guard, bind(&binder, expression)));
    return !failed(err);
}
