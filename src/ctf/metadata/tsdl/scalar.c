/* Integers, floating point numbers and strings, from their attributes. */
#include "base/text.h"
#include "ctf/metadata/tsdl/types.h"

enum { ORDER_NATIVE, ORDER_LITTLE, ORDER_BIG };

static const char *const integer_keys[SCALAR_KEYS] = {
    [SCALAR_SIZE] = "size",         [SCALAR_ALIGN] = "align", [SCALAR_SIGNED] = "signed",
    [SCALAR_ENCODING] = "encoding", [SCALAR_BASE] = "base",   [SCALAR_BYTE_ORDER] = "byte_order",
    [SCALAR_MAP] = "map",
};
static const char *const float_keys[SCALAR_KEYS] = {
    [SCALAR_ALIGN] = "align",
    [SCALAR_BYTE_ORDER] = "byte_order",
    [SCALAR_EXP_DIG] = "exp_dig",
    [SCALAR_MANT_DIG] = "mant_dig",
};
static const char *const string_keys[SCALAR_KEYS] = { [SCALAR_ENCODING] = "encoding" };

/* The trace itself cannot say "native", so that comes first. */
static const struct choice byte_orders[] = {
    { "native", ORDER_NATIVE }, { "le", ORDER_LITTLE }, { "be", ORDER_BIG }, { "network", ORDER_BIG }, { 0 },
};

static const struct choice encodings[] = {
    { "none", ENCODING_NONE }, { "UTF8", ENCODING_UTF8 },  { "ASCII", ENCODING_UTF8 },
    { "utf8", ENCODING_UTF8 }, { "ascii", ENCODING_UTF8 }, { 0 },
};

static const struct choice bases[] = {
    { "decimal", 10 }, { "dec", 10 },   { "d", 10 },  { "i", 10 }, { "u", 10 },    { "hexadecimal", 16 },
    { "hex", 16 },     { "x", 16 },     { "X", 16 },  { "p", 16 }, { "octal", 8 }, { "oct", 8 },
    { "o", 8 },        { "binary", 2 }, { "bin", 2 }, { "b", 2 },  { 0 },
};

struct attributes scalar_attributes(enum field_kind kind, struct tsdl_value values[SCALAR_KEYS],
                                    uint32_t offset)
{
    for (size_t i = 0; i < SCALAR_KEYS; i++)
        values[i].kind = VALUE_ABSENT;
    struct attributes block = { "this integer", integer_keys, SCALAR_KEYS, values, offset, NULL };
    if (kind == FIELD_INTEGER)
        return block;
    block.owner = kind == FIELD_FLOAT ? "this floating point number" : "this string";
    block.keys = kind == FIELD_FLOAT ? float_keys : string_keys;
    return block;
}

static struct type *new_number(struct parser *p, enum field_kind kind, uint32_t bits, uint32_t offset)
{
    struct type *type = type_new(p, kind, offset);
    if (!type)
        return NULL;
    type->cls.bits = bits;
    type->cls.alignment = bits % 8 ? 1 : 8;
    type->is_native = true;
    type_defer(p, type);
    return type;
}

struct type *type_plain_integer(struct parser *p, uint32_t bits, bool is_signed, uint32_t offset)
{
    struct type *type = new_number(p, FIELD_INTEGER, bits, offset);
    if (type)
        type->cls.is_signed = is_signed;
    return type;
}

struct type *type_plain_float(struct parser *p, uint32_t exponent_bits, uint32_t bits, uint32_t offset)
{
    struct type *type = new_number(p, FIELD_FLOAT, bits, offset);
    if (type)
        type->cls.exponent_bits = exponent_bits;
    return type;
}

struct type *type_plain_string(struct parser *p, uint32_t offset)
{
    struct type *type = type_new(p, FIELD_STRING, offset);
    if (!type)
        return NULL;
    type->cls.length_kind = LENGTH_TERMINATED;
    type->cls.encoding = ENCODING_UTF8;
    return type;
}

bool scalar_set_native_order(struct parser *p, const struct tsdl_value *value)
{
    int order = ORDER_LITTLE;
    if (!value_choice(p, value, byte_orders + 1, "le, be or network", &order))
        return false;
    p->big_endian = order == ORDER_BIG;
    return true;
}

static bool read_layout(struct parser *p, const struct tsdl_value *values, struct type *type)
{
    int order = ORDER_NATIVE;
    if (!value_choice(p, &values[SCALAR_BYTE_ORDER], byte_orders, "native, le, be or network", &order))
        return false;
    type->is_native = order == ORDER_NATIVE;
    type->cls.big_endian = order == ORDER_BIG;
    return value_alignment(p, &values[SCALAR_ALIGN], &type->cls.alignment);
}

static bool read_encoding(struct parser *p, const struct tsdl_value *value, enum encoding *encoding)
{
    int meaning = ENCODING_NONE;
    bool is_known = value_choice(p, value, encodings, "none, UTF8 or ASCII", &meaning);
    *encoding = (enum encoding)meaning;
    return is_known;
}

static bool read_base(struct parser *p, const struct tsdl_value *value, uint8_t *base)
{
    uint64_t number = value->kind == VALUE_NUMBER && !value->number.negative ? value->number.low : 0;
    int meaning = 10;
    if (number == 2 || number == 8 || number == 10 || number == 16)
        meaning = (int)number;
    else if (!value_choice(p, value, bases, "2, 8, 10, 16 or a name such as hex", &meaning))
        return false;
    *base = (uint8_t)meaning;
    return true;
}

static bool read_clock(struct parser *p, const struct tsdl_value *value, struct type *type)
{
    static const char prefix[] = "clock.";
    if (value->kind == VALUE_ABSENT)
        return true;
    bool has_prefix = value->kind == VALUE_NAME && starts_with(value->text, prefix);
    const char *name = has_prefix ? value->text + strlen(prefix) : "";
    size_t size = strcspn(name, ".");
    if (strcmp(name + size, ".value") != 0)
        return parser_fail(p, value->offset, "\"map\" must have the form clock.NAME.value");
    type->clock_name = arena_copy(&p->scratch, name, size, p->err);
    type->pending_offset = value->offset;
    return type->clock_name != NULL;
}

static struct type *build_integer(struct parser *p, const struct attributes *block)
{
    const struct tsdl_value *values = block->values;
    uint64_t bits = 0;
    if (!attribute_require(p, block, SCALAR_SIZE) ||
        !value_unsigned(p, &values[SCALAR_SIZE], 1, LIMIT_FIELD_BITS, &bits))
        return NULL;
    struct type *type = type_plain_integer(p, (uint32_t)bits, false, block->offset);
    bool built = type && read_layout(p, values, type) &&
                 value_boolean(p, &values[SCALAR_SIGNED], &type->cls.is_signed) &&
                 read_encoding(p, &values[SCALAR_ENCODING], &type->cls.encoding) &&
                 read_base(p, &values[SCALAR_BASE], &type->cls.base) &&
                 read_clock(p, &values[SCALAR_MAP], type);
    return built ? type : NULL;
}

/* The mantissa's digits include the hidden bit. That is not stored but the sign is, so the digits add up to
 * the size. */
static struct type *build_float(struct parser *p, const struct attributes *block)
{
    uint64_t exponent = 0;
    uint64_t mantissa = 0;
    if (!attribute_require(p, block, SCALAR_EXP_DIG) || !attribute_require(p, block, SCALAR_MANT_DIG) ||
        !value_unsigned(p, &block->values[SCALAR_EXP_DIG], 1, LIMIT_FIELD_BITS, &exponent) ||
        !value_unsigned(p, &block->values[SCALAR_MANT_DIG], 1, LIMIT_FIELD_BITS, &mantissa))
        return NULL;
    struct type *type =
        type_plain_float(p, (uint32_t)exponent, (uint32_t)(exponent + mantissa), block->offset);
    return type && read_layout(p, block->values, type) ? type : NULL;
}

struct type *type_scalar(struct parser *p, enum field_kind kind, const struct attributes *block)
{
    if (kind == FIELD_INTEGER)
        return build_integer(p, block);
    if (kind == FIELD_FLOAT)
        return build_float(p, block);
    enum encoding encoding; /* ASCII is part of UTF-8, and a string with no encoding is still text. */
    return read_encoding(p, &block->values[SCALAR_ENCODING], &encoding) ? type_plain_string(p, block->offset)
                                                                        : NULL;
}
