/* The part of a declaration that gives a type. */
#include "ctf/metadata/tsdl/grammar.h"

static struct type *parse_scalar(struct parser *p, enum field_kind kind, uint32_t offset)
{
    struct tsdl_value values[SCALAR_KEYS];
    struct attributes block = scalar_attributes(kind, values, offset);
    return tsdl_parse_attributes(p, &block, attribute_set) ? type_scalar(p, kind, &block) : NULL;
}

/* Tracers spell the same few integers out in full thousands of times. Text that was seen before is skipped.
 */
static struct type *parse_integer(struct parser *p, uint32_t offset)
{
    const char *start = p->at;
    size_t size = p->token.kind == '{' ? strcspn(start, "}/\"':") : 0;
    if (!size || start[size] != '}')
        return parse_scalar(p, FIELD_INTEGER, offset);
    struct type *type = map_get(&p->scalars, start, size);
    if (type) {
        p->at = start + size + 1;
        lexer_advance(p);
        return type;
    }
    type = parse_scalar(p, FIELD_INTEGER, offset);
    bool stands_alone = !memchr(start, '{', size);
    return type && (!stands_alone || map_put(&p->scalars, &p->scratch, start, size, type, p->err)) ? type
                                                                                                   : NULL;
}

static struct type *parse_body(struct parser *p, enum field_kind kind, const struct specifiers *specifiers)
{
    if (!token_expect(p, '{'))
        return NULL;
    p->alias_depth += specifiers->tag != NULL;
    struct type *type = compound_parse(p, kind, specifiers->offset, tsdl_parse_declaration);
    p->alias_depth -= specifiers->tag != NULL;
    return type;
}

static bool parse_tag(struct parser *p, enum name_space space, struct specifiers *specifiers)
{
    specifiers->tag = NULL;
    specifiers->tag_space = space;
    if (p->token.kind != TOKEN_NAME)
        return true;
    if (token_keyword(p) != KEYWORD_NONE)
        return parser_fail(p, p->token.offset, "the keyword \"%s\" cannot name a type",
                           p->token.symbol->text);
    specifiers->tag = p->token.symbol;
    return token_accept(p, TOKEN_NAME);
}

/* Takes a type with a body, and binds its tag if it has one. */
static bool define(struct parser *p, struct specifiers *specifiers, struct type *type)
{
    specifiers->type = type;
    return type && (!specifiers->tag ||
                    name_bind(p, specifiers->tag_space, specifiers->tag, type, specifiers->offset));
}

static bool starts_alignment(struct parser *p)
{
    return token_keyword(p) == KEYWORD_ALIGN && lexer_peek(p) == '(';
}

static bool parse_alignment(struct parser *p, struct type *structure)
{
    struct tsdl_value value;
    uint32_t alignment = 0;
    lexer_advance(p);
    if (!token_expect(p, '(') || !value_parse(p, "align", &value) || !value_alignment(p, &value, &alignment))
        return false;
    structure->cls.alignment = MAX(structure->cls.alignment, alignment);
    return token_expect(p, ')');
}

/* A copy of the type that a tag names, to be changed for this one use. */
static struct type *derive_tagged(struct parser *p, struct specifiers *specifiers)
{
    const struct type *base = tsdl_specified_type(p, specifiers, 0);
    specifiers->type = base ? type_derive(p, base, specifiers->offset) : NULL;
    return specifiers->type;
}

static bool parse_struct(struct parser *p, struct specifiers *specifiers)
{
    if (!parse_tag(p, NAMES_STRUCT, specifiers))
        return false;
    if (specifiers->tag && p->token.kind != '{')
        return !starts_alignment(p) || (derive_tagged(p, specifiers) && parse_alignment(p, specifiers->type));
    struct type *type = parse_body(p, FIELD_STRUCT, specifiers);
    return type && (!starts_alignment(p) || parse_alignment(p, type)) && define(p, specifiers, type);
}

static bool parse_variant(struct parser *p, struct specifiers *specifiers)
{
    if (!parse_tag(p, NAMES_VARIANT, specifiers))
        return false;
    struct location *selector = NULL;
    if (token_accept(p, '<')) {
        bool is_declared_alone = specifiers->tag && !p->frame->compound;
        p->alias_depth += is_declared_alone;
        selector = tsdl_parse_tag(p);
        p->alias_depth -= is_declared_alone;
        if (!selector || !token_expect(p, '>'))
            return false;
    }
    bool has_body = !specifiers->tag || p->token.kind == '{';
    if (!has_body && !selector)
        return true;
    struct type *type = has_body ? parse_body(p, FIELD_VARIANT, specifiers) : derive_tagged(p, specifiers);
    if (!type)
        return false;
    if (!type->cls.member_count)
        return parser_fail(p, specifiers->offset, "a variant needs at least one option");
    type->cls.location = selector;
    return !has_body || define(p, specifiers, type);
}

static struct type *parse_container(struct parser *p, uint32_t offset)
{
    if (!token_accept(p, ':')) {
        const struct declared_name *name = map_get_text(&p->symbols, "int");
        struct type *type = name_find(name, NAMES_TYPE);
        return type ? type
                    : parser_fail_null(p, offset, "an enumeration with no container needs a type \"int\"");
    }
    if (!parser_descend(p))
        return NULL;
    struct specifiers container;
    bool parsed = tsdl_parse_specifiers(p, false, &container);
    p->depth--;
    return parsed ? tsdl_specified_type(p, &container, 0) : NULL;
}

static bool parse_enum(struct parser *p, struct specifiers *specifiers)
{
    if (!parse_tag(p, NAMES_ENUM, specifiers))
        return false;
    bool is_nameless_bitfield = p->token.kind == ':' && lexer_peek(p) == TOKEN_NUMBER;
    if (specifiers->tag && p->token.kind != '{' && (p->token.kind != ':' || is_nameless_bitfield))
        return true;
    const struct type *container = parse_container(p, specifiers->offset);
    return container && define(p, specifiers, enumeration_parse(p, container, specifiers->offset));
}

static bool parse_type(struct parser *p, struct specifiers *specifiers)
{
    enum keyword keyword = token_keyword(p);
    specifiers->has_several = specifiers->type || specifiers->tag;
    specifiers->type = NULL;
    specifiers->offset = p->token.offset;
    lexer_advance(p);
    if (keyword == KEYWORD_STRUCT)
        return parse_struct(p, specifiers);
    if (keyword == KEYWORD_VARIANT)
        return parse_variant(p, specifiers);
    if (keyword == KEYWORD_ENUM)
        return parse_enum(p, specifiers);
    if (keyword == KEYWORD_INTEGER)
        specifiers->type = parse_integer(p, specifiers->offset);
    else if (keyword == KEYWORD_FLOATING_POINT)
        specifiers->type = parse_scalar(p, FIELD_FLOAT, specifiers->offset);
    else if (p->token.kind == '{')
        specifiers->type = parse_scalar(p, FIELD_STRING, specifiers->offset);
    else
        specifiers->type = type_plain_string(p, specifiers->offset);
    return specifiers->type != NULL;
}

/* Whether the current word, which follows a type or some of its name, is the name being declared. */
static bool is_declared_name(struct parser *p, const struct words *words)
{
    int next = lexer_peek(p);
    if (next == ':')
        return token_keyword(p) != KEYWORD_C_TYPE;
    if (next == ';' || next == ',' || next == '[')
        return true;
    /* A name has at most one word that is not a keyword, so the mistake is after this one. */
    return token_keyword(p) == KEYWORD_NONE && words->count &&
           words->items[words->count - 1]->keyword != KEYWORD_CONST;
}

/* Whether the current token belongs to the specifiers that have been read so far. */
static bool continues(struct parser *p, bool before_name, const struct specifiers *specifiers,
                      const struct words *words)
{
    enum keyword keyword = token_keyword(p);
    bool has_type = specifiers->type || specifiers->tag;
    if (p->token.kind != TOKEN_NAME || keyword_ends_specifiers(keyword))
        return false;
    if (has_type && (keyword == KEYWORD_NONE || keyword == KEYWORD_C_TYPE))
        return false;
    bool only_qualified = !words->count || (words->count == 1 && words->items[0]->keyword == KEYWORD_CONST);
    if (keyword_starts_type(keyword) && !only_qualified)
        return false;
    return !before_name || (!has_type && only_qualified) || !is_declared_name(p, words);
}

bool tsdl_parse_specifiers(struct parser *p, bool before_name, struct specifiers *specifiers)
{
    *specifiers = (struct specifiers){ .offset = p->token.offset };
    struct words words;
    words.count = 0;
    unsigned outer_alias_depth = p->alias_depth;
    bool parsed = true;
    while (parsed && words.count < MOST_WORDS && continues(p, before_name, specifiers, &words)) {
        enum keyword keyword = token_keyword(p);
        if (keyword_starts_type(keyword)) {
            parsed = parse_type(p, specifiers);
            continue;
        }
        if (keyword == KEYWORD_TYPEDEF) {
            specifiers->is_typedef = true;
            p->alias_depth++;
        } else {
            words.items[words.count++] = p->token.symbol;
        }
        lexer_advance(p);
    }
    p->alias_depth = outer_alias_depth;
    if (!parsed || specifiers->type || specifiers->tag)
        return parsed;
    if (!words.count)
        return parser_fail_expected(p, "a type");
    specifiers->name = symbol_join(p, words.items, words.count);
    return specifiers->name != NULL;
}

struct declared_name *tsdl_type_name(struct parser *p, const struct specifiers *specifiers, unsigned stars)
{
    static const char *const tag_words[] = {
        [NAMES_STRUCT] = "struct", [NAMES_VARIANT] = "variant", [NAMES_ENUM] = "enum"
    };
    if (specifiers->name && !stars)
        return specifiers->name;
    if (!specifiers->name && !specifiers->tag)
        return parser_fail_null(p, specifiers->offset, "only a type that has a name can be pointed to");
    p->text.size = 0;
    if (specifiers->name)
        buffer_add_text(&p->text, specifiers->name->text);
    else
        buffer_printf(&p->text, "%s %s", tag_words[specifiers->tag_space], specifiers->tag->text);
    for (unsigned i = 0; i < stars; i++)
        buffer_add_text(&p->text, " *");
    return symbol_from_text(p);
}

/* `const` changes no layout, so a name that has it may mean the type declared without it. */
static struct type *find_unqualified(struct parser *p, const struct declared_name *name)
{
    static const char qualifier[] = "const";
    p->text.size = 0;
    for (const char *word = name->text; *word; word += *word == ' ') {
        size_t size = strcspn(word, " ");
        if (size != strlen(qualifier) || memcmp(word, qualifier, size) != 0) {
            buffer_add(&p->text, " ", p->text.size > 0);
            buffer_add(&p->text, word, size);
        }
        word += size;
    }
    const struct declared_name *unqualified = symbol_from_text(p);
    return unqualified ? name_find(unqualified, NAMES_TYPE) : NULL;
}

struct type *tsdl_specified_type(struct parser *p, const struct specifiers *specifiers, unsigned stars)
{
    if (specifiers->has_several)
        return parser_fail_null(p, specifiers->offset,
                                "a second type starts here; is a \";\" missing before it?");
    if (specifiers->type && !stars)
        return specifiers->type;
    bool is_tag = specifiers->tag && !stars;
    struct type *type = is_tag ? name_find(specifiers->tag, specifiers->tag_space) : NULL;
    if (type)
        return type;
    const struct declared_name *name = tsdl_type_name(p, specifiers, stars);
    if (!name)
        return NULL;
    type = name->bindings[NAMES_TYPE] ? name_find(name, NAMES_TYPE) : find_unqualified(p, name);
    if (!type && name->bindings[NAMES_STRUCT] && parser_relax(p))
        type = name_find(name, NAMES_STRUCT);
    if (!type)
        name_report_unknown(p, is_tag ? specifiers->tag_space : NAMES_TYPE,
                            is_tag ? specifiers->tag->text : name->text, specifiers->offset);
    return type;
}
