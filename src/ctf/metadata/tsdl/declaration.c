/* Declarators, and the statements that they are part of. */
#include "ctf/metadata/tsdl/grammar.h"

/* `*name[2][n]`. Its arrays are linked from the outermost inward, and the innermost has no element yet. */
struct declarator {
    struct declared_name *name; /* NULL if it is abstract. */
    uint32_t offset;
    unsigned stars;
    struct type *outermost, *innermost;
};

static bool parse_brackets(struct parser *p, struct declarator *declarator)
{
    while (p->token.kind == '[') {
        struct type *array = type_array(p, declarator->offset);
        lexer_advance(p);
        if (!array || !tsdl_parse_length(p, array) || !token_expect(p, ']'))
            return false;
        if (declarator->innermost)
            array_set_element(declarator->innermost, array);
        else
            declarator->outermost = array;
        declarator->innermost = array;
    }
    return true;
}

static bool parse_declarator(struct parser *p, struct declarator *declarator)
{
    *declarator = (struct declarator){ 0 };
    size_t parentheses = 0;
    while (p->token.kind == '*' || p->token.kind == '(' ||
           (declarator->stars && token_keyword(p) == KEYWORD_CONST)) {
        declarator->stars += p->token.kind == '*';
        parentheses += p->token.kind == '(';
        lexer_advance(p);
    }
    declarator->offset = p->token.offset;
    if (p->token.kind == TOKEN_NAME)
        declarator->name = token_expect_name(p, "a name");
    for (; parentheses; parentheses--)
        if (!parse_brackets(p, declarator) || !token_expect(p, ')'))
            return false;
    return parse_brackets(p, declarator);
}

static struct type *wrap(const struct declarator *declarator, struct type *element)
{
    if (!element || !declarator->innermost)
        return element;
    array_set_element(declarator->innermost, element);
    return declarator->outermost;
}

static struct type *declared_type(struct parser *p, const struct specifiers *specifiers,
                                  const struct declarator *declarator)
{
    struct type *type = tsdl_specified_type(p, specifiers, declarator->stars);
    bool is_used =
        declarator->innermost || (p->frame->compound && !specifiers->is_typedef && declarator->name);
    if (type && is_used && type->cls.kind == FIELD_VARIANT && !type->cls.location)
        return parser_fail_null(p, specifiers->offset,
                                "this variant has no tag, such as <name>, to choose its option");
    return wrap(declarator, type);
}

static bool check_member_name(struct parser *p, const struct declarator *declarator)
{
    const struct declared_name *name = declarator->name;
    if (name->keyword == KEYWORD_NONE || (keyword_opens_block(name->keyword) && parser_relax(p)))
        return true;
    if (name->keyword == KEYWORD_C_TYPE)
        return parser_tolerate(p, TOLERATE_QUIETLY, declarator->offset, "the keyword \"%s\" names a member",
                               name->text);
    return parser_fail(p, declarator->offset,
                       "the keyword \"%s\" cannot name a member; did you mean \"_%s\"?", name->text,
                       name->text);
}

static bool declare_member(struct parser *p, const struct declarator *declarator, struct type *type)
{
    bool is_structure = p->frame->compound->cls.kind == FIELD_STRUCT;
    if (is_structure && token_accept(p, ':'))
        type = type_parse_bitfield(p, type, declarator->name != NULL);
    else if (!declarator->name)
        return parser_fail_expected(p, "a member's name");
    return type && (!declarator->name || check_member_name(p, declarator)) &&
           compound_add(p, declarator->name, type, declarator->offset);
}

static bool declare_type(struct parser *p, const struct declarator *declarator, struct type *type)
{
    if (!declarator->name)
        return parser_fail_expected(p, "the new type's name");
    if (declarator->name->keyword != KEYWORD_NONE)
        return parser_fail(p, declarator->offset, "a typedef cannot define the keyword \"%s\"",
                           declarator->name->text);
    return name_bind(p, NAMES_TYPE, declarator->name, type, declarator->offset);
}

static bool parse_declarators(struct parser *p, const struct specifiers *specifiers)
{
    do {
        struct declarator declarator;
        p->alias_depth += specifiers->is_typedef;
        bool parsed = parse_declarator(p, &declarator);
        p->alias_depth -= specifiers->is_typedef;
        struct type *type = parsed ? declared_type(p, specifiers, &declarator) : NULL;
        if (!type || !(specifiers->is_typedef ? declare_type : declare_member)(p, &declarator, type))
            return false;
    } while (token_accept(p, ','));
    return true;
}

static bool parse_abstract_declarator(struct parser *p, struct declarator *declarator)
{
    return parse_declarator(p, declarator) &&
           (!declarator->name || parser_fail(p, declarator->offset, "the name \"%s\" is out of place here",
                                             declarator->name->text));
}

static bool parse_alias_names(struct parser *p, struct type *target)
{
    struct specifiers alias;
    if (token_keyword(p) > KEYWORD_CONST && lexer_peek(p) == ';')
        return parser_fail(p, p->token.offset, "the keyword \"%s\" cannot name a type",
                           p->token.symbol->text);
    if (!tsdl_parse_specifiers(p, false, &alias))
        return false;
    if (alias.type || alias.is_typedef)
        return parser_fail(p, alias.offset, "the right side of a typealias must be a name");
    for (bool is_first = true; is_first || token_accept(p, ','); is_first = false) {
        struct declarator declarator;
        if (!(is_first ? parse_abstract_declarator : parse_declarator)(p, &declarator))
            return false;
        struct declared_name *name =
            declarator.name ? declarator.name : tsdl_type_name(p, &alias, declarator.stars);
        if (!name || !name_bind(p, NAMES_TYPE, name, wrap(&declarator, target), alias.offset))
            return false;
    }
    return true;
}

static bool parse_typealias(struct parser *p)
{
    struct specifiers specifiers;
    struct declarator declarator;
    if (!tsdl_parse_specifiers(p, false, &specifiers) || !parse_abstract_declarator(p, &declarator))
        return false;
    struct type *target = declared_type(p, &specifiers, &declarator);
    return target && (token_accept(p, TOKEN_DEFINE) || parser_fail_expected(p, "\":=\"")) &&
           parse_alias_names(p, target);
}

/* A declaration with no declarator. It is of use only if it gives a type a tag. */
static bool check_bare(struct parser *p, const struct specifiers *specifiers)
{
    if (specifiers->tag || (specifiers->type && !p->frame->compound))
        return true;
    if (p->frame->compound)
        return parser_fail_expected(p, "a member's name");
    return tsdl_specified_type(p, specifiers, 0) &&
           parser_fail(p, specifiers->offset, "this declares nothing");
}

static bool parse_statement(struct parser *p)
{
    if (p->token.kind == ';')
        return parser_tolerate(p, TOLERATE_QUIETLY, p->token.offset, "this \";\" ends nothing");
    if (token_keyword(p) == KEYWORD_TYPEALIAS) {
        lexer_advance(p);
        p->alias_depth++;
        bool parsed = parse_typealias(p);
        p->alias_depth--;
        return parsed;
    }
    struct specifiers specifiers;
    if (!tsdl_parse_specifiers(p, true, &specifiers))
        return false;
    if (specifiers.is_typedef || (p->frame->compound && p->token.kind != ';'))
        return parse_declarators(p, &specifiers);
    return check_bare(p, &specifiers);
}

bool tsdl_parse_declaration(struct parser *p)
{
    return parse_statement(p) && token_expect(p, ';');
}

static bool parse_type_value(struct parser *p, const char *key, struct tsdl_value *value)
{
    *value = (struct tsdl_value){ .kind = VALUE_TYPE, .key = key, .offset = p->token.offset };
    struct specifiers specifiers;
    value->type =
        tsdl_parse_specifiers(p, false, &specifiers) ? tsdl_specified_type(p, &specifiers, 0) : NULL;
    return value->type != NULL;
}

/* Whether what follows a plain `=` is a type, as the pre-1.8 draft has it in one place. */
static bool assigns_type(struct parser *p, const struct declared_name *key)
{
    if (!p->may_relax || p->token.kind != TOKEN_NAME)
        return false;
    if (token_keyword(p) == KEYWORD_STRUCT)
        return lexer_peek(p) != ';' && parser_relax(p);
    bool is_scope =
        strstr(key->text, "context") || strstr(key->text, "header") || strstr(key->text, "fields");
    const struct declared_name *name = p->token.symbol;
    return is_scope && (name->bindings[NAMES_TYPE] || name->bindings[NAMES_STRUCT]) && parser_relax(p);
}

static bool parse_attribute(struct parser *p, struct attributes *block, attribute_taker *take)
{
    uint32_t key_offset = p->token.offset;
    const struct declared_name *key = value_parse_path(p, "an attribute or \"}\"");
    if (!key)
        return false;
    bool is_type = token_accept(p, TOKEN_DEFINE);
    if (!is_type && !token_expect(p, '='))
        return false;
    is_type = is_type || assigns_type(p, key);
    if (!is_type && token_keyword(p) == KEYWORD_STRUCT && lexer_peek(p) != ';')
        return parser_fail(p, p->token.offset, "an attribute that is a type is written with \":=\"");
    struct tsdl_value value;
    if (!(is_type ? parse_type_value : value_parse)(p, key->text, &value))
        return false;
    return take(p, block, &value, key_offset) &&
           ((p->token.kind == '}' && parser_relax(p)) || token_expect(p, ';'));
}

static bool starts_declaration(struct parser *p)
{
    if (token_keyword(p) < KEYWORD_TYPEALIAS)
        return p->token.kind == ';';
    int next = lexer_peek(p);
    return next != '=' && next != TOKEN_DEFINE && next != '.';
}

bool tsdl_parse_attributes(struct parser *p, struct attributes *block, attribute_taker *take)
{
    struct parse_frame frame;
    if (!token_expect(p, '{') || !frame_enter(p, &frame, NULL))
        return false;
    bool parsed = true;
    while (parsed && p->token.kind != '}')
        parsed = starts_declaration(p) ? tsdl_parse_declaration(p) : parse_attribute(p, block, take);
    frame_leave(p);
    return parsed && token_expect(p, '}');
}
