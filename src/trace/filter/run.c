/* The value of a bound term for one event. Terms of literals alone need no evaluator. */
#include "trace/filter/filter.h"

#include <math.h>

enum truth { IS_FALSE, IS_TRUE, IS_UNKNOWN };
enum order { BEFORE = -1, SAME, AFTER, UNORDERED };

#define TWO_TO_64 18446744073709551616.0

static const struct scalar nothing = { .kind = SCALAR_ABSENT };

static bool take_step(struct value *value, const struct path_step *step)
{
    if (value->cls->kind == FIELD_VARIANT && step->name) {
        const struct member *option = field_member(value->cls, step->name);
        *value = value_child(value, 0);
        return option ? option->cls == value->cls : take_step(value, step);
    }
    if (value->cls->kind == FIELD_VARIANT || value->cls->kind == FIELD_OPTIONAL) {
        if (!value->count)
            return false;
        *value = value_child(value, 0);
        return take_step(value, step);
    }
    const struct member *member = step->name ? field_member(value->cls, step->name) : NULL;
    if (!member && (step->name || value->cls->kind != FIELD_ARRAY || step->index >= value->count))
        return false;
    *value = value_child(value, member ? (uint64_t)(member - value->cls->members) : step->index);
    return true;
}

/* An index into a string or a BLOB gives a byte. */
static bool take_byte(struct value *value, const struct path_step *step)
{
    static const struct field_class byte = { .kind = FIELD_INTEGER, .bits = 8 };
    if ((value->cls->kind != FIELD_BLOB && value->cls->kind != FIELD_STRING) || step->name ||
        step->index >= value->count)
        return false;
    *value = value_at(&byte, value->base, value->position + step->index * 8);
    return true;
}

static bool find(const struct term *field, struct evaluator *evaluator, struct value *value)
{
    if (!field_access_get(&evaluator->access, evaluator->event, &field->probe.locator, value))
        return false;
    for (size_t i = 0; i < field->step_count; i++)
        if (!take_byte(value, &field->steps[i]) && !take_step(value, &field->steps[i]))
            return false;
    return value_unwrap(value);
}

/* One of more than 64 bits is beyond every literal, and stays so as a real number. */
static NEVER_INLINE struct scalar from_wide_number(const struct value *value)
{
    struct value_words room;
    const struct integer number = value_integer(value, &room);
    struct scalar scalar = { SCALAR_INTEGER, number.negative,
                             .bits = number.negative ? 0 - number.low : number.low };
    if (number.high_count) {
        scalar.kind = SCALAR_REAL;
        value_as_double(value, &scalar.real);
    }
    return scalar;
}

static struct scalar from_value(const struct value *value, struct evaluator *evaluator,
                                struct buffer *scratch)
{
    const struct field_class *cls = value->cls;
    struct scalar text = { .kind = SCALAR_TEXT };
    if (field_is_boolean(cls))
        return scalar_from_bits(value_is_true(value), false);
    if (field_is_narrow_number(cls))
        return scalar_from_bits(field_read(cls, value->base, value->position), cls->is_signed);
    if (cls->kind == FIELD_FLOAT)
        return (struct scalar){ SCALAR_REAL, .real = value_double(value) };
    if (!field_is_text(cls))
        return value_is_whole_number(value) ? from_wide_number(value) : nothing;
    text.text = (const char *)value_text(value, scratch, &text.size);
    evaluator->access.is_exhausted |= scratch->exhausted;
    return text;
}

static struct scalar from_field(const struct term *field, struct evaluator *evaluator, struct buffer *scratch)
{
    struct value value;
    return find(field, evaluator, &value) ? from_value(&value, evaluator, scratch) : nothing;
}

static struct scalar from_thread(const runnel_thread *thread, enum thread_part part)
{
    if (part == PART_NAME)
        return thread->name
                   ? (struct scalar){ SCALAR_TEXT, .size = strlen(thread->name), .text = thread->name }
                   : nothing;
    int64_t number = part == PART_TID ? thread->tid : part == PART_PID ? thread->pid : thread->cpu;
    return number == -1 ? nothing : scalar_from_bits((uint64_t)number, false);
}

struct scalar scalar_from_entry(const struct env_entry *entry)
{
    return entry->text ? (struct scalar){ SCALAR_TEXT, .size = strlen(entry->text), .text = entry->text }
                       : scalar_from_bits(entry->number.low, false);
}

static enum order order_integers(struct scalar a, struct scalar b)
{
    if (a.is_negative != b.is_negative)
        return a.is_negative ? BEFORE : AFTER;
    return a.bits < b.bits ? BEFORE : a.bits > b.bits ? AFTER : SAME;
}

static enum order order_reals(double a, double b)
{
    return a < b ? BEFORE : a > b ? AFTER : a == b ? SAME : UNORDERED;
}

/* Exactly, though the integer may not be a double. */
static enum order order_mixed(struct scalar integer, double real)
{
    if (!(fabs(real) < TWO_TO_64))
        return order_reals(0, real);
    double whole = trunc(real);
    uint64_t magnitude = (uint64_t)fabs(whole);
    enum order order = order_integers(
        integer, (struct scalar){ SCALAR_INTEGER, whole < 0, .bits = whole < 0 ? 0 - magnitude : magnitude });
    return order == SAME ? order_reals(whole, real) : order;
}

static enum order order_of(struct scalar a, struct scalar b)
{
    if (a.kind == SCALAR_TEXT) {
        int sign = memcmp(a.text, b.text, MIN(a.size, b.size));
        sign = sign ? sign : COMPARE(a.size, b.size);
        return sign < 0 ? BEFORE : sign ? AFTER : SAME;
    }
    if (a.kind == b.kind)
        return a.kind == SCALAR_REAL ? order_reals(a.real, b.real) : order_integers(a, b);
    enum order order = a.kind == SCALAR_INTEGER ? order_mixed(a, b.real) : order_mixed(b, a.real);
    return a.kind == SCALAR_INTEGER || order == UNORDERED ? order : (enum order)(0 - order);
}

static enum truth compare(const struct term *term, struct evaluator *evaluator)
{
    struct scalar a = term_value(term->left, evaluator);
    struct scalar b = term->right->operation == DO_FIELD
                          ? from_field(term->right, evaluator, &evaluator->other_text)
                          : term_value(term->right, evaluator);
    if (!a.kind || !b.kind || (a.kind == SCALAR_TEXT) != (b.kind == SCALAR_TEXT))
        return IS_UNKNOWN;
    enum order order = order_of(a, b);
    switch (term->operation) {
    case DO_LESS:
        return order == BEFORE;
    case DO_AT_MOST:
        return order == BEFORE || order == SAME;
    case DO_GREATER:
        return order == AFTER;
    case DO_AT_LEAST:
        return order == AFTER || order == SAME;
    default:
        return (order == SAME) == (term->operation == DO_EQUAL);
    }
}

static NEVER_INLINE bool has_label(const struct value *value, const struct expression *pattern)
{
    struct value_words room;
    const struct integer number = value_integer(value, &room);
    for (size_t i = 0; i < value->cls->mapping_count; i++) {
        const struct mapping *mapping = &value->cls->mappings[i];
        if (value_has_label(value, &number, mapping) &&
            literal_matches(pattern, mapping->label, strlen(mapping->label)))
            return true;
    }
    return false;
}

static NEVER_INLINE enum truth match_any_value(const struct term *term, struct evaluator *evaluator)
{
    struct value value;
    struct scalar subject;
    if (term->left->operation != DO_FIELD)
        subject = term_value(term->left, evaluator);
    else if (!find(term->left, evaluator, &value))
        return IS_UNKNOWN;
    else if (value.cls->mapping_count)
        return has_label(&value, term->pattern);
    else
        subject = from_value(&value, evaluator, &evaluator->access.scratch);
    return subject.kind == SCALAR_TEXT ? literal_matches(term->pattern, subject.text, subject.size)
                                       : IS_UNKNOWN;
}

static enum truth match(const struct term *term, struct evaluator *evaluator)
{
    const struct term *field = term->left;
    if (field->operation != DO_FIELD || field->step_count || field->probe.locator.cls->kind != FIELD_STRING)
        return match_any_value(term, evaluator);
    const char *text;
    size_t size;
    return probe_text(&field->probe, &evaluator->access, evaluator->event, &text, &size)
               ? literal_matches(term->pattern, text, size)
               : IS_UNKNOWN;
}

static enum truth truth_of(const struct term *term, struct evaluator *evaluator)
{
    enum operation operation = term->operation;
    uint64_t bits;
    if (operation == DO_WITHIN)
        return probe_bits(&term->probe, &evaluator->access, evaluator->event, &bits)
                   ? bits - term->low <= term->span
                   : IS_UNKNOWN;
    if (operation == DO_MATCH)
        return match(term, evaluator);
    if (operation == DO_AND || operation == DO_OR) {
        enum truth decisive = operation == DO_OR, left = truth_of(term->left, evaluator);
        enum truth right = left == decisive ? left : truth_of(term->right, evaluator);
        return right == decisive || left != IS_UNKNOWN ? right : IS_UNKNOWN;
    }
    if (operation == DO_NOT) {
        enum truth truth = truth_of(term->left, evaluator);
        return truth == IS_UNKNOWN ? truth : truth == IS_FALSE;
    }
    if (operation_compares(operation))
        return compare(term, evaluator);
    struct scalar value = term_value(term, evaluator);
    return value.kind == SCALAR_INTEGER ? value.bits || value.is_negative
           : value.kind == SCALAR_REAL  ? value.real != 0
                                        : IS_UNKNOWN;
}

static struct scalar apply_sign(enum operation operation, struct scalar value)
{
    if (value.kind == SCALAR_REAL && operation != DO_COMPLEMENT)
        return (struct scalar){ SCALAR_REAL, .real = operation == DO_NEGATE ? -value.real : value.real };
    if (value.kind != SCALAR_INTEGER)
        return nothing;
    if (operation == DO_COMPLEMENT)
        return (struct scalar){ SCALAR_INTEGER, !value.is_negative, .bits = ~value.bits };
    if (operation == DO_NEGATE && value.bits)
        return (struct scalar){ SCALAR_INTEGER, !value.is_negative, .bits = 0 - value.bits };
    return value;
}

static struct scalar apply_bits(enum operation operation, struct scalar a, struct scalar b)
{
    if (a.kind != SCALAR_INTEGER || b.kind != SCALAR_INTEGER)
        return nothing;
    if (operation == DO_BIT_AND)
        return (struct scalar){ SCALAR_INTEGER, a.is_negative && b.is_negative, .bits = a.bits & b.bits };
    if (operation == DO_BIT_OR)
        return (struct scalar){ SCALAR_INTEGER, a.is_negative || b.is_negative, .bits = a.bits | b.bits };
    if (operation == DO_BIT_XOR)
        return (struct scalar){ SCALAR_INTEGER, a.is_negative != b.is_negative, .bits = a.bits ^ b.bits };
    if (b.is_negative || b.bits > 63)
        return nothing;
    return scalar_from_bits(operation == DO_SHIFT_LEFT ? a.bits << b.bits : a.bits >> b.bits, false);
}

struct scalar term_value(const struct term *term, struct evaluator *evaluator)
{
    enum operation operation = term->operation;
    if (operation == DO_LITERAL)
        return term->literal;
    if (operation == DO_FIELD)
        return from_field(term, evaluator, &evaluator->access.scratch);
    if (operation == DO_THREAD)
        return from_thread(evaluator->thread, term->part);
    if (operation == DO_ENVIRONMENT)
        return scalar_from_entry(event_env_entry(evaluator->event, term->entry));
    if (operation >= DO_PLUS && operation <= DO_COMPLEMENT)
        return apply_sign(operation, term_value(term->left, evaluator));
    if (operation >= DO_SHIFT_LEFT && operation <= DO_BIT_OR)
        return apply_bits(operation, term_value(term->left, evaluator), term_value(term->right, evaluator));
    enum truth truth = truth_of(term, evaluator);
    return truth == IS_UNKNOWN ? nothing : scalar_from_bits(truth == IS_TRUE, false);
}

bool term_is_true(const struct term *term, struct evaluator *evaluator)
{
    return truth_of(term, evaluator) == IS_TRUE;
}

void evaluator_free(struct evaluator *evaluator)
{
    field_access_free(&evaluator->access);
    buffer_free(&evaluator->other_text);
}
