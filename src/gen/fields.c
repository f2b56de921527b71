#include "gen/fields.h"

#include "base/bits.h"
#include "gen/cursor.h"
#include "gen/roles.h"
#include "gen/types.h"

#include <inttypes.h>

static struct integer least_of(const struct field_class *cls)
{
    unsigned bits = field_is_leb128(cls) ? 64 : cls->bits;
    return (struct integer){ .low = cls->is_signed ? UINT64_C(1) << (bits - 1) : 0,
                             .negative = cls->is_signed };
}

static struct integer greatest_of(const struct field_class *cls)
{
    return integer_from_u64(low_mask(field_is_leb128(cls) ? 64 : cls->bits) >> cls->is_signed);
}

static const char *literal(struct generator *g, const struct field_class *cls, const struct integer *value)
{
    if (!cls->is_signed)
        return gen_number(g, value->low);
    if (value->low <= INT32_MAX)
        return gen_printf(g, "%s%" PRIu64, value->negative ? "-" : "", value->low);
    if (value->negative)
        return gen_printf(g, "(-(int64_t)%s - 1)", gen_number(g, value->low - 1));
    return gen_printf(g, "(int64_t)%s", gen_number(g, value->low));
}

/* Leaves out each comparison that the field's width decides, since compilers warn of those. NULL if no value
 * is in the range. */
static const char *in_range(struct generator *g, const struct field_class *cls, const char *value,
                            const struct range *range)
{
    struct integer least = least_of(cls), greatest = greatest_of(cls);
    if (integer_compare(&range->low, &greatest) > 0 || integer_compare(&range->high, &least) < 0)
        return NULL;
    if (!integer_compare(&range->low, &range->high))
        return gen_printf(g, "%s == %s", value, literal(g, cls, &range->low));
    const char *low = NULL, *high = NULL;
    if (integer_compare(&range->low, &least) > 0)
        low = gen_printf(g, "%s >= %s", value, literal(g, cls, &range->low));
    if (integer_compare(&range->high, &greatest) < 0)
        high = gen_printf(g, "%s <= %s", value, literal(g, cls, &range->high));
    if (low && high)
        return gen_printf(g, "%s && %s", low, high);
    return low ? low : high ? high : gen_printf(g, "(void)%s, 1", value);
}

const char *gen_in_ranges(struct generator *g, const struct field_class *cls, const char *value,
                          const struct range_set *set)
{
    struct buffer all = { 0 };
    for (size_t i = 0; i < set->count; i++) {
        const char *test = in_range(g, cls, value, &set->ranges[i]);
        if (test)
            buffer_printf(&all, set->count > 1 ? "%s(%s)" : "%s%s", all.size ? " || " : "", test);
    }
    if (!all.size)
        buffer_printf(&all, "(void)%s, 0", value);
    return gen_take_text(g, &all);
}

/* Whether `target` is written whenever `cls` is. */
static bool is_always_before(const struct field_class *target, const struct field_class *cls)
{
    for (; target->parent && !field_encloses(target, cls); target = target->parent)
        if (target->parent->kind == FIELD_VARIANT || target->parent->kind == FIELD_OPTIONAL)
            return false;
    return true;
}

const char *pass_located(struct gen_pass *pass, const struct field_class *cls,
                         const struct field_class **target)
{
    const struct location *location = cls->location;
    *target = cls->inline_length            ? cls->inline_length
              : location->target_count == 1 ? location->targets[0]
                                            : cls;
    const struct gen_value *value = map_get(&pass->targets, &(*target)->index, sizeof(*target)->index);
    if (value && is_always_before(*target, cls))
        return pass_use(*value);
    gen_refuse(pass->g, cls,
               "its length or selector must be one field of the same event, which is always there");
    return "0";
}

/* Reads a length or a selector into a local variable. The caller's memory may change, and the value that is
 * stored must be the one that sizes were computed from. */
static struct gen_value read_once(struct gen_pass *pass, const struct field_class *cls,
                                  struct gen_value value)
{
    if (!value.is_indirect)
        return value;
    if (!pass->is_writing) {
        pass->record->write_may_fail = true;
        return value;
    }
    const char *name = gen_printf(pass->g, "v%zu", pass->locals.text.size);
    code_line(&pass->locals, "%s %s;", gen_type(pass->g, cls, ""), name);
    cursor_flush(pass);
    code_line(&pass->body, "%s = %s;", name, pass_use(value));
    return (struct gen_value){ .text = name };
}

/* Refuses a length or a selector that is too large for its field. Truncating it would make the rest of the
 * packet unreadable. */
static void refuse_overflow(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    if (cls->kind != FIELD_INTEGER || cls->bits == gen_type_bits(cls) ||
        (pass->is_writing && !pass->is_checked))
        return;
    struct generator *g = pass->g;
    struct integer least = least_of(cls), greatest = greatest_of(cls);
    const char *text = pass_use(value);
    cursor_flush(pass);
    code_line(&pass->body, "if (%s > %s%s)\n    return @TOO_BIG;", text, literal(g, cls, &greatest),
              cls->is_signed ? gen_printf(g, " || %s < %s", text, literal(g, cls, &least)) : "");
}

static void remember_target(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    struct generator *g = pass->g;
    map_put(&pass->targets, &g->arena, &cls->index, sizeof cls->index,
            arena_copy(&g->arena, &value, sizeof value, g->err), g->err);
}

static const char *as_integer(struct generator *g, const struct field_class *cls, const char *value)
{
    if (field_is_boolean(cls))
        return gen_printf(g, "(%s != 0)", value);
    const char *type = cls->kind == FIELD_FLOAT ? gen_type(g, cls, "") : "uint";
    if (type[0] == 'u')
        return value;
    g->helpers |= HELPER_REALS;
    return gen_printf(g, "$%s_bits(%s)", type, value);
}

static void pass_leb128(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    struct generator *g = pass->g;
    const char *number =
        gen_printf(g, "(uint64_t)%s, %d", as_integer(g, cls, pass_use(value)), cls->is_signed);
    g->helpers |= HELPER_LEB128;
    cursor_settle(pass);
    if (pass->is_checked)
        code_line(&pass->body, "if (at + $leb128_bits(%s) > %s)\n    return @TOO_BIG;", number,
                  pass_use(pass_input(pass, INPUT_LIMIT)));
    if (pass->is_writing)
        code_line(&pass->body, "at = $put_leb128(%s, at, %s);", pass_use(pass_input(pass, INPUT_BUFFER)),
                  number);
    else
        code_line(&pass->body, "at += $leb128_bits(%s);", number);
    cursor_moved(pass, 8);
}

static void pass_fixed(struct gen_pass *pass, const struct field_class *cls, struct gen_value value,
                       bool is_late)
{
    bool on_byte = cursor_alignment(&pass->cursor) >= 8;
    if (pass->is_writing && !on_byte && pass->cursor.orders & ~order_flag(cls))
        gen_refuse(pass->g, cls,
                   "it may share a byte with a field of the other byte order; align it to 8 bits");
    pass->cursor.orders = order_flag(cls);
    if (!pass->is_writing || (is_late && on_byte && cls->bits % 8 == 0))
        cursor_skip(pass, cls->bits);
    else
        cursor_put(pass, cls, value.text ? as_integer(pass->g, cls, pass_use(value)) : "0");
}

static void pass_number(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    if (field_has_fixed_bits(cls) && cls->bits > 64)
        gen_refuse(pass->g, cls, "it is wider than 64 bits");
    if (field_has_fixed_bits(cls) && (cls->bits > 64 || !cls->bits))
        return;
    bool is_late = false;
    if (field_is_automatic(cls)) {
        value = pass_role_value(pass, cls);
        is_late = !value.text;
    } else if (value.text && (field_decides_size(cls) || field_is_leb128(cls))) {
        value = read_once(pass, cls, value);
        if (field_decides_size(cls))
            refuse_overflow(pass, cls, value);
    }
    if (field_decides_size(cls) && !is_late)
        remember_target(pass, cls, value);
    if (field_is_leb128(cls))
        pass_leb128(pass, cls, value);
    else
        pass_fixed(pass, cls, value, is_late);
}

void pass_place(struct gen_pass *pass, const struct field_class *cls, uint64_t *used)
{
    if (cls->unit_bits && (*used == FIELD_SIZE_VARIES || cls->unit_bits > 64))
        gen_refuse(pass->g, cls,
                   "a bit field needs a unit of at most 64 bits, and a fixed place in its structure");
    if (*used == FIELD_SIZE_VARIES || failed(pass->g->err))
        return;
    uint64_t start = field_place(cls, *used, 0), aligned = align_up(*used, cls->alignment);
    if (start > aligned) { /* Written as zeros, since the unit may start inside a byte. */
        const struct field_class padding = { .bits = (uint32_t)(start - aligned),
                                             .big_endian = cls->big_endian };
        cursor_align(pass, cls->alignment);
        if (pass->is_writing)
            cursor_put(pass, &padding, "0");
        else
            cursor_skip(pass, padding.bits);
    }
    *used = add_saturating(start, cls->fixed_bits);
}

struct gen_value value_member(struct generator *g, struct gen_value whole, const char *name)
{
    if (!whole.text)
        return whole;
    const char *text = gen_printf(g, "%s%s%s", whole.text, whole.is_pointer ? "->" : ".", name);
    return (struct gen_value){ .text = text, .root = whole.root, .is_indirect = true };
}

static void pass_member(struct gen_pass *pass, const struct field_class *cls, const struct member *member,
                        struct gen_value whole)
{
    if (!member_has_value(cls, member))
        whole = (struct gen_value){ 0 };
    pass_field(pass, member->cls, value_member(pass->g, whole, gen_member(pass->g, member)));
}

static void pass_structure(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    uint64_t used = 0;
    for (size_t i = 0; i < cls->member_count; i++) {
        pass_place(pass, cls->members[i].cls, &used);
        pass_member(pass, cls, &cls->members[i], value);
    }
}

void pass_end_branch(struct gen_pass *pass, struct write_position *joined)
{
    cursor_settle(pass);
    joined->known = MIN(joined->known, pass->cursor.known);
    if (pass->cursor.known < 8)
        joined->orders |= pass->cursor.orders;
}

void pass_join(struct gen_pass *pass, struct write_position joined)
{
    code_line(&pass->body, "}");
    pass->cursor = joined;
}

static void pass_variant(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    if (pass->header_option && pass->header_option->cls->parent == cls) {
        pass_member(pass, cls, pass->header_option, value);
        return;
    }
    const struct field_class *selector;
    const char *choice = pass_located(pass, cls, &selector);
    cursor_flush(pass);
    const struct write_position start = pass->cursor;
    struct write_position joined = NO_BRANCH;
    for (size_t i = 0; i < cls->member_count && !failed(pass->g->err); i++) {
        code_line(&pass->body, "%sif (%s) {", i ? "} else " : "",
                  gen_in_ranges(pass->g, selector, choice, &cls->members[i].selector));
        pass->cursor = start;
        pass_member(pass, cls, &cls->members[i], value);
        pass_end_branch(pass, &joined);
    }
    code_line(&pass->body, "%s{\nreturn @TOO_BIG;", cls->member_count ? "} else " : "");
    pass_join(pass, joined);
}

static void pass_optional(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    const struct field_class *selector;
    const char *choice = pass_located(pass, cls, &selector);
    if (failed(pass->g->err))
        return;
    if (!field_is_boolean(selector))
        choice = gen_in_ranges(pass->g, selector, choice, &cls->members[0].selector);
    cursor_flush(pass);
    const struct write_position start = pass->cursor;
    struct write_position joined = NO_BRANCH;
    code_line(&pass->body, "if (%s) {", choice);
    pass_field(pass, field_element(cls), value);
    pass_end_branch(pass, &joined);
    pass->cursor = start;
    if (start.offset)
        code_line(&pass->body, "} else {");
    pass_end_branch(pass, &joined);
    pass_join(pass, joined);
}

static void refuse_null(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    if (!value.is_pointer || cls->kind == FIELD_OPTIONAL || cls->kind == FIELD_UNION ||
        (pass->is_writing && !pass->is_checked))
        return;
    cursor_flush(pass);
    code_line(&pass->body, "if (!%s)\n    return @TOO_BIG;", pass_use(value));
}

void pass_field(struct gen_pass *pass, const struct field_class *cls, struct gen_value value)
{
    if (failed(pass->g->err))
        return;
    refuse_null(pass, cls, value);
    cursor_align(pass, cls->alignment);
    if (pass_uuid(pass, cls))
        return;
    switch (cls->kind) {
    case FIELD_STRING:
    case FIELD_BLOB:
        pass_bytes(pass, cls, value);
        break;
    case FIELD_ARRAY:
        pass_array(pass, cls, value);
        break;
    case FIELD_STRUCT:
        pass_structure(pass, cls, value);
        break;
    case FIELD_VARIANT:
        pass_variant(pass, cls, value);
        break;
    case FIELD_OPTIONAL:
        pass_optional(pass, cls, value);
        break;
    case FIELD_UNION:
        if (cls->fixed_bits == FIELD_SIZE_VARIES)
            gen_refuse(pass->g, cls, "the views of a union must all have one fixed size");
        else if (cls->member_count)
            pass_field(pass, field_element(cls), value);
        break;
    case FIELD_NULL:
        break;
    default:
        pass_number(pass, cls, value);
    }
}

void pass_scope(struct gen_pass *pass, const struct field_class *root)
{
    if (!root)
        return;
    struct parameter *next = pass->record->parameters,
                     *end = next ? next + pass->record->parameter_count : NULL;
    while (next != end && next->member->cls->scope < root->scope)
        next++;
    cursor_align(pass, root->alignment);
    uint64_t used = 0;
    for (size_t i = 0; i < root->member_count; i++) {
        const struct member *member = &root->members[i];
        pass_place(pass, member->cls, &used);
        struct gen_value value = { 0 };
        if (next != end && next->member == member) {
            value = (struct gen_value){ next->name, next, false, field_is_aggregate(member->cls) };
            next++;
        }
        pass_field(pass, member->cls, value);
    }
}
