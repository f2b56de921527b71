#include "ctf/metadata/tsdl/types.h"

#include <inttypes.h>

bool enumeration_start(struct parser *p, struct enumeration *enumeration, const struct type *container,
                       uint32_t offset)
{
    if (container->cls.kind != FIELD_INTEGER || container->cls.mapping_count)
        return parser_fail(p, offset, "the container of an enumeration must be an integer");
    *enumeration = (struct enumeration){ .type = type_derive(p, container, offset) };
    return enumeration->type != NULL;
}

static bool check_bound(struct parser *p, const struct field_class *cls, const char *label,
                        const struct tsdl_value *bound)
{
    if (bound->kind != VALUE_NUMBER)
        return parser_fail(p, bound->offset, "the value of the label \"%s\" must be a number", label);
    return integer_fits(&bound->number, cls->bits, cls->is_signed) ||
           parser_tolerate(p, TOLERATE_QUIETLY, bound->offset,
                           "the value of the label \"%s\" does not fit in %s integer of %" PRIu32 " bits",
                           label, cls->is_signed ? "a signed" : "an unsigned", cls->bits);
}

static struct mapping *find_or_add_mapping(struct parser *p, struct enumeration *enumeration,
                                           const char *label)
{
    struct field_class *cls = &enumeration->type->cls;
    const size_t *known = map_get_text(&enumeration->labels, label);
    if (known)
        return &cls->mappings[*known];
    size_t *index = ARENA_NEW(&p->scratch, size_t, 1, p->err);
    if (!index || !map_put_text(&enumeration->labels, &p->scratch, label, index, p->err))
        return NULL;
    *index = cls->mapping_count;
    struct mapping *mapping =
        ARENA_APPEND(p->arena, struct mapping, cls->mappings, cls->mapping_count, p->err);
    if (mapping)
        mapping->label = label;
    return mapping;
}

bool enumeration_add(struct parser *p, struct enumeration *enumeration, const char *label,
                     const struct tsdl_value *low, const struct tsdl_value *high)
{
    const struct field_class *cls = &enumeration->type->cls;
    if (!parser_spend_on_name(p, low->offset, label) || !check_bound(p, cls, label, low) ||
        (high->offset != low->offset && !check_bound(p, cls, label, high)))
        return false;
    if (integer_compare(&low->number, &high->number) > 0)
        return parser_fail(p, low->offset, "the range of the label \"%s\" ends before it starts", label);
    /* In the model, the labels of an unsigned integer are never negative. */
    if (!cls->is_signed && high->number.negative)
        return true;
    struct mapping *mapping = find_or_add_mapping(p, enumeration, label);
    struct range *range =
        mapping ? ARENA_APPEND(p->arena, struct range, mapping->set.ranges, mapping->set.count, p->err)
                : NULL;
    if (!range)
        return false;
    *range = (struct range){ low->number, high->number };
    if (!cls->is_signed && low->number.negative)
        range->low = integer_from_u64(0);
    return true;
}

/* `value` is a literal, or follows one by too few steps to pass 65 bits. */
static void increment(struct integer *value)
{
    static const uint64_t one = 1;
    if (value->negative) {
        value->negative = --value->low != 0;
    } else if (++value->low == 0) {
        value->high = &one;
        value->high_count = 1;
    }
}

/* `next` is the value of a label that has none of its own. */
static bool parse_enumerator(struct parser *p, struct enumeration *enumeration, struct integer *next)
{
    if (p->token.kind != TOKEN_NAME && p->token.kind != TOKEN_STRING)
        return parser_fail_expected(p, "a label");
    const char *label = p->token.kind == TOKEN_NAME ? p->token.symbol->text : p->token.text;
    struct tsdl_value low = { .kind = VALUE_NUMBER, .offset = p->token.offset, .number = *next };
    lexer_advance(p);
    bool has_value = token_accept(p, '=');
    if (has_value && !value_parse(p, label, &low))
        return false;
    struct tsdl_value high = low;
    if (has_value && token_accept(p, TOKEN_ELLIPSIS) && !value_parse(p, label, &high))
        return false;
    *next = high.number;
    increment(next);
    return enumeration_add(p, enumeration, label, &low, &high);
}

struct type *enumeration_parse(struct parser *p, const struct type *container, uint32_t offset)
{
    struct enumeration enumeration;
    if (!enumeration_start(p, &enumeration, container, offset) || !token_expect(p, '{'))
        return NULL;
    struct integer next = { 0 };
    do {
        if (!parse_enumerator(p, &enumeration, &next))
            return NULL;
    } while (token_accept(p, ',') && p->token.kind != '}');
    return token_expect(p, '}') ? enumeration.type : NULL;
}
