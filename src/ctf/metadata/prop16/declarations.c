/* The types of proposal 1.6. It has no keywords, and a type's name may be several words. */
#include "ctf/metadata/prop16/parser.h"

enum { WORD_SIZED = 1 };

static const struct c_type {
    const char *name;
    uint32_t bits;
    bool is_signed;
    uint32_t exponent_bits;
} c_types[] = {
    { "char", 8, true, 0 },          { "unsigned char", 8, false, 0 },
    { "short", 16, true, 0 },        { "unsigned short", 16, false, 0 },
    { "int", 32, true, 0 },          { "unsigned int", 32, false, 0 },
    { "long", WORD_SIZED, true, 0 }, { "unsigned long", WORD_SIZED, false, 0 },
    { "long long", 64, true, 0 },    { "unsigned long long", 64, false, 0 },
    { "float", 32, false, 8 },       { "double", 64, false, 11 },
    { "unsigned", 32, false, 0 },
};

static const struct c_type *find_c_type(const struct declared_name *name)
{
    for (size_t i = 0; i < COUNT_OF(c_types); i++)
        if (strcmp(c_types[i].name, name->text) == 0)
            return &c_types[i];
    return NULL;
}

static bool names_type(const struct declared_name *name)
{
    return name && (name_find(name, NAMES_TYPE) || find_c_type(name) || draft_predefined_bits(name->text) ||
                    strcmp(name->text, "string") == 0);
}

static struct type *named_type(struct prop16 *draft, const struct declared_name *name, uint32_t offset)
{
    struct parser *p = &draft->parser;
    if (!name)
        return NULL;
    if (!names_type(name)) {
        name_report_unknown(p, NAMES_TYPE, name->text, offset);
        return NULL;
    }
    if (name_find(name, NAMES_TYPE))
        return name_find(name, NAMES_TYPE);
    if (draft_predefined_bits(name->text))
        return type_plain_integer(p, draft_predefined_bits(name->text), false, offset);
    const struct c_type *c_type = find_c_type(name);
    if (!c_type)
        return type_plain_string(p, offset);
    if (c_type->exponent_bits)
        return type_plain_float(p, c_type->exponent_bits, c_type->bits, offset);
    uint32_t bits = c_type->bits == WORD_SIZED ? (uint32_t)draft->word_bits : c_type->bits;
    if (!bits)
        return parser_fail_null(p, offset, "\"%s\" has no size until the trace block sets \"word_size\"",
                                name->text);
    return type_plain_integer(p, bits, c_type->is_signed, offset);
}

static bool parse_words(struct parser *p, struct words *words, uint32_t offsets[MOST_WORDS])
{
    for (words->count = 0; p->token.kind == TOKEN_NAME; words->count++) {
        if (words->count == MOST_WORDS)
            return parser_fail(p, p->token.offset, "a declaration can have at most %d words", MOST_WORDS);
        offsets[words->count] = p->token.offset;
        words->items[words->count] = token_expect_name(p, "a name");
    }
    return true;
}

static struct type *parse_scalar(struct prop16 *draft, enum field_kind kind, uint32_t offset)
{
    static const char *const integer_keys[SCALAR_KEYS] = { [SCALAR_SIZE] = "size",
                                                           [SCALAR_ALIGN] = "align",
                                                           [SCALAR_SIGNED] = "signed",
                                                           [SCALAR_BYTE_ORDER] = "byte_order" };
    struct tsdl_value values[SCALAR_KEYS];
    struct attributes block = scalar_attributes(kind, values, offset);
    if (kind == FIELD_INTEGER)
        block.keys = integer_keys;
    return prop16_parse_attributes(draft, &block) ? type_scalar(&draft->parser, kind, &block) : NULL;
}

/* Arrays, sequences and bitfields each need the two attributes that `keys` names. */
static bool parse_pair(struct prop16 *draft, const char *owner, const char *const keys[2],
                       struct tsdl_value values[2], uint32_t offset)
{
    values[0] = values[1] = (struct tsdl_value){ 0 };
    struct attributes block = { owner, keys, 2, values, offset, NULL };
    return prop16_parse_attributes(draft, &block) && attribute_require(&draft->parser, &block, 0) &&
           attribute_require(&draft->parser, &block, 1);
}

static struct type *parse_array(struct prop16 *draft, bool is_sequence, uint32_t offset)
{
    const char *const keys[] = { "elem_type", is_sequence ? "length_type" : "length" };
    struct tsdl_value values[2];
    return parse_pair(draft, is_sequence ? "this sequence" : "this array", keys, values, offset)
               ? type_array_of(&draft->parser, values[0].type, &values[1], offset)
               : NULL;
}

static struct type *parse_bitfield(struct prop16 *draft, uint32_t offset)
{
    static const char *const keys[] = { "unit_type", "size" };
    struct tsdl_value values[2];
    return parse_pair(draft, "this bitfield", keys, values, offset)
               ? type_bitfield(&draft->parser, values[0].type, &values[1], true)
               : NULL;
}

static struct type *parse_struct_body(struct parser *p, uint32_t offset)
{
    return token_expect(p, '{') ? compound_parse(p, FIELD_STRUCT, offset, prop16_parse_declaration) : NULL;
}

static struct type *parse_enum_body(struct prop16 *draft, const struct type *container, uint32_t offset)
{
    struct parser *p = &draft->parser;
    if (!container)
        container = named_type(draft, symbol_intern(p, "int", strlen("int")), offset);
    return container ? enumeration_parse(p, container, offset) : NULL;
}

/* What follows `struct` or `enum`. */
static struct type *parse_tagged(struct prop16 *draft, enum name_space space, uint32_t offset)
{
    struct parser *p = &draft->parser;
    struct type *container = NULL;
    if (space == NAMES_ENUM && token_accept(p, '<')) {
        container = prop16_parse_type(draft);
        if (!container || !token_expect(p, '>'))
            return NULL;
    }
    struct declared_name *tag = p->token.kind == TOKEN_NAME ? token_expect_name(p, "a name") : NULL;
    if (tag && !container && p->token.kind != '{') {
        if (!name_find(tag, space))
            name_report_unknown(p, space, tag->text, offset);
        return name_find(tag, space);
    }
    struct type *type =
        space == NAMES_ENUM ? parse_enum_body(draft, container, offset) : parse_struct_body(p, offset);
    return type && (!tag || name_bind(p, space, tag, type, offset)) ? type : NULL;
}

static bool starts_spelled_type(struct parser *p)
{
    return token_is_word(p, "struct") || token_is_word(p, "enum") ||
           (p->token.kind == TOKEN_NAME && lexer_peek(p) == '{');
}

static struct type *dispatch_spelled_type(struct prop16 *draft)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    if (token_accept_word(p, "struct"))
        return parse_tagged(draft, NAMES_STRUCT, offset);
    if (token_accept_word(p, "enum"))
        return parse_tagged(draft, NAMES_ENUM, offset);
    if (token_accept_word(p, "integer"))
        return parse_scalar(draft, FIELD_INTEGER, offset);
    if (token_accept_word(p, "floating_point"))
        return parse_scalar(draft, FIELD_FLOAT, offset);
    if (token_accept_word(p, "string"))
        return parse_scalar(draft, FIELD_STRING, offset);
    if (token_accept_word(p, "gcc_bitfield"))
        return parse_bitfield(draft, offset);
    bool is_sequence = token_accept_word(p, "sequence");
    if (is_sequence || token_accept_word(p, "array"))
        return parse_array(draft, is_sequence, offset);
    parser_report_expected(p, "a kind of type, such as \"integer\" or \"array\"");
    return NULL;
}

/* One that starts with its kind, and not with a name of its own. */
static struct type *parse_spelled_type(struct prop16 *draft)
{
    if (!parser_descend(&draft->parser))
        return NULL;
    struct type *type = dispatch_spelled_type(draft);
    draft->parser.depth--;
    return type;
}

struct type *prop16_parse_type(struct prop16 *draft)
{
    struct parser *p = &draft->parser;
    if (starts_spelled_type(p))
        return parse_spelled_type(draft);
    struct words words;
    uint32_t offsets[MOST_WORDS];
    if (!parse_words(p, &words, offsets) || (!words.count && !parser_fail_expected(p, "a type")))
        return NULL;
    return named_type(draft, symbol_join(p, words.items, words.count), offsets[0]);
}

static bool parse_length(struct prop16 *draft, struct tsdl_value *length)
{
    struct parser *p = &draft->parser;
    if (p->token.kind != TOKEN_NAME)
        return value_parse(p, "length", length);
    *length = (struct tsdl_value){ .kind = VALUE_TYPE, .offset = p->token.offset };
    length->type = prop16_parse_type(draft);
    return length->type != NULL;
}

/* Any brackets after a name. `x[2][3]` is two arrays of three. */
static struct type *parse_dimensions(struct prop16 *draft, struct type *element)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    if (!element || !token_accept(p, '['))
        return element;
    struct tsdl_value length = { 0 };
    bool counts_fields = token_accept_word(p, "NR_FIELDS");
    if ((!counts_fields && !parse_length(draft, &length)) || !token_expect(p, ']') || !parser_descend(p))
        return NULL;
    element = parse_dimensions(draft, element);
    p->depth--;
    struct type *array = element ? type_array_of(p, element, &length, offset) : NULL;
    /* Only the built-in headers have this length. The model refuses the array if anything uses it. */
    if (array && counts_fields)
        array->cls.length_kind = LENGTH_DYNAMIC;
    return array;
}

/* A type, and the words after it. */
struct head {
    struct type *type;
    struct words words;
    uint32_t offsets[MOST_WORDS];
    size_t used; /* The words that name the type. */
};

/* How many words name the type: in a typedef as many as can, in a member all but its name. */
static size_t count_type_words(struct parser *p, const struct words *words, bool is_typedef)
{
    size_t count = words->count;
    if (count == 1 || (p->token.kind == ':' && names_type(symbol_join(p, words->items, count))))
        return count;
    for (size_t used = count - 1; is_typedef && used > 0; used--)
        if (names_type(symbol_join(p, words->items, used)))
            return used;
    return count - 1;
}

static bool parse_head(struct prop16 *draft, bool is_typedef, struct head *head)
{
    struct parser *p = &draft->parser;
    head->used = 0;
    if (starts_spelled_type(p)) {
        head->type = parse_spelled_type(draft);
        return head->type && parse_words(p, &head->words, head->offsets);
    }
    if (!parse_words(p, &head->words, head->offsets))
        return false;
    if (!head->words.count)
        return parser_fail_expected(p, "a type");
    head->used = count_type_words(p, &head->words, is_typedef);
    head->type = named_type(draft, symbol_join(p, head->words.items, head->used), head->offsets[0]);
    return head->type != NULL;
}

static bool parse_typedef(struct prop16 *draft)
{
    struct parser *p = &draft->parser;
    struct head head;
    if (!parse_head(draft, true, &head))
        return false;
    if (head.used == head.words.count)
        return parser_fail_expected(p, "the new type's name");
    struct declared_name *name = symbol_join(p, head.words.items + head.used, head.words.count - head.used);
    struct type *type = name ? parse_dimensions(draft, head.type) : NULL;
    return type && name_bind(p, NAMES_TYPE, name, type, head.offsets[head.used]);
}

static bool finish_member(struct prop16 *draft, struct type *type, struct declared_name *name,
                          uint32_t offset)
{
    struct parser *p = &draft->parser;
    if (token_accept(p, ':'))
        type = type_parse_bitfield(p, type, name != NULL);
    else if (name)
        type = parse_dimensions(draft, type);
    else
        return parser_fail_expected(p, "a member's name");
    return type && compound_add(p, name, type, offset);
}

static bool parse_members(struct prop16 *draft)
{
    struct parser *p = &draft->parser;
    struct head head;
    if (!parse_head(draft, false, &head))
        return false;
    size_t names = head.words.count - head.used;
    if (names > 1)
        return parser_fail(p, head.offsets[1], "a member's name is one word");
    if (!finish_member(draft, head.type, names ? head.words.items[head.used] : NULL,
                       names ? head.offsets[head.used] : p->token.offset))
        return false;
    while (token_accept(p, ',')) {
        uint32_t offset = p->token.offset;
        struct declared_name *name = p->token.kind == TOKEN_NAME ? token_expect_name(p, "a name") : NULL;
        if (!finish_member(draft, head.type, name, offset))
            return false;
    }
    return true;
}

bool prop16_parse_declaration(struct parser *p)
{
    struct prop16 *draft = prop16_of(p);
    bool parsed = token_accept_word(p, "typedef") ? parse_typedef(draft)
                  : p->frame->compound            ? parse_members(draft)
                                                  : prop16_parse_type(draft) != NULL;
    return parsed && token_expect(p, ';');
}
