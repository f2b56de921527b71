/* The syntax of RFC 1.1. Its only copy lost some punctuation, so commas, and semicolons after a brace, are
 * optional, and a list may open with "[". */
#include "ctf/metadata/rfc11/parser.h"

struct block_body {
    struct attributes *block;
    struct type_spec *spec; /* NULL unless it is a type's. */
    struct type_spec *parent;
};

static bool parse_body(struct rfc11 *draft, const struct block_body *body);

static bool open_list(struct parser *p)
{
    return token_accept(p, '[') || token_expect(p, '{');
}

static bool starts_list(const struct parser *p)
{
    return p->token.kind == '{' || p->token.kind == '[';
}

/* `name` may be NULL. A built-in class may be declared again, with no parent, to give it attributes. */
static bool parse_type_spec(struct rfc11 *draft, const struct declared_name *name, uint32_t offset,
                            struct type_spec *spec)
{
    *spec = (struct type_spec){ .offset = offset };
    struct attributes block = type_spec_attributes(spec);
    struct type_spec parent = { 0 };
    if (!parse_body(draft, &(struct block_body){ &block, spec, &parent }))
        return false;
    if (name && spec->values[RFC_PARENT].kind == VALUE_ABSENT)
        type_spec_find(draft, name->text, offset, &parent);
    type_spec_inherit(spec, &parent);
    return true;
}

static bool accept_nameless(struct parser *p)
{
    return token_is_word(p, "type") && lexer_peek(p) == '{' && token_accept(p, TOKEN_NAME);
}

static struct type *parse_type(struct rfc11 *draft)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    if (accept_nameless(p)) {
        struct type_spec spec;
        return parse_type_spec(draft, NULL, offset, &spec) ? type_spec_build(p, &spec) : NULL;
    }
    const struct declared_name *name = token_expect_name(p, "a type");
    return name ? type_spec_build_named(draft, name->text, offset) : NULL;
}

static bool parse_parent(struct rfc11 *draft, struct type_spec *parent)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    if (accept_nameless(p))
        return parse_type_spec(draft, NULL, offset, parent);
    const struct declared_name *name = token_expect_name(p, "a type");
    if (name && !type_spec_find(draft, name->text, offset, parent))
        type_spec_report_unknown(draft, name->text, offset);
    return !failed(p->err);
}

/* The end of one pair of a list: `, } ,`. */
static bool close_pair(struct parser *p)
{
    token_accept(p, ',');
    bool is_closed = token_expect(p, '}');
    token_accept(p, ',');
    return is_closed;
}

static bool parse_field(struct parser *p)
{
    struct type *type = open_list(p) ? parse_type(rfc11_of(p)) : NULL;
    token_accept(p, ',');
    uint32_t offset = p->token.offset;
    struct declared_name *name = type ? token_expect_name(p, "a field's name") : NULL;
    return name && compound_add(p, name, type, offset) && close_pair(p);
}

static struct type *parse_fields(struct parser *p)
{
    uint32_t offset = p->token.offset;
    return open_list(p) ? compound_parse(p, FIELD_STRUCT, offset, parse_field) : NULL;
}

static bool parse_label(struct parser *p, struct type_spec *spec)
{
    struct rfc_label *label =
        ARENA_APPEND(&p->scratch, struct rfc_label, spec->labels, spec->label_count, p->err);
    if (!label || !open_list(p) || !value_parse(p, "value", &label->value))
        return false;
    token_accept(p, ',');
    struct tsdl_value text;
    return value_parse(p, "label", &text) && value_name_or_string(p, &text, &label->text) && close_pair(p);
}

static bool parse_map(struct parser *p, struct type_spec *spec)
{
    bool parsed = open_list(p);
    while (parsed && !token_accept(p, '}'))
        parsed = parse_label(p, spec);
    return parsed;
}

/* The value of an attribute that nothing reads. */
static bool skip_braces(struct parser *p)
{
    size_t depth = 0;
    do {
        if (p->token.kind == TOKEN_END)
            return parser_fail_expected(p, "\"}\"");
        depth += starts_list(p);
        depth -= p->token.kind == '}';
        lexer_advance(p);
    } while (depth);
    return true;
}

static bool parse_value(struct rfc11 *draft, const struct block_body *body, const char *key,
                        struct tsdl_value *value)
{
    struct parser *p = &draft->parser;
    size_t index = attribute_index(body->block, key);
    *value = (struct tsdl_value){ .kind = VALUE_OTHER, .key = key, .offset = p->token.offset };
    if (body->spec && index == RFC_PARENT)
        return parse_parent(draft, body->parent);
    if (body->spec && index == RFC_MAP)
        return parse_map(p, body->spec);
    bool is_fields = strcmp(key, "fields") == 0;
    if (is_fields || (body->spec && (index == RFC_LENGTH_TYPE || index == RFC_ELEM_TYPE))) {
        value->kind = VALUE_TYPE;
        value->type = is_fields && starts_list(p) ? parse_fields(p) : parse_type(draft);
        return value->type != NULL;
    }
    return accept_nameless(p) || starts_list(p) ? skip_braces(p) : value_parse(p, key, value);
}

static bool parse_item(struct rfc11 *draft, const struct block_body *body)
{
    struct parser *p = &draft->parser;
    if (rfc11_starts_declaration(p))
        return rfc11_parse_declaration(draft, body->block->offset + 1);
    token_accept(p, '.');
    uint32_t offset = p->token.offset;
    const struct declared_name *key = token_expect_name(p, "an attribute or \"}\"");
    if (!key)
        return false;
    if (!body->spec && p->token.kind == '{')
        return rfc11_parse_block(draft, body->block);
    if (!token_expect(p, '='))
        return false;
    bool ends_in_brace = starts_list(p) || token_is_word(p, "type");
    struct tsdl_value value;
    return parse_value(draft, body, key->text, &value) && attribute_set(p, body->block, &value, offset) &&
           (token_accept(p, ';') || ends_in_brace || token_expect(p, ';'));
}

static bool parse_body(struct rfc11 *draft, const struct block_body *body)
{
    struct parser *p = &draft->parser;
    if (!token_expect(p, '{') || !parser_descend(p))
        return false;
    bool parsed = true;
    while (parsed && !token_accept(p, '}'))
        parsed = parse_item(draft, body);
    p->depth--;
    return parsed;
}

bool rfc11_parse_block(struct rfc11 *draft, struct attributes *block)
{
    bool parsed = parse_body(draft, &(struct block_body){ .block = block });
    token_accept(&draft->parser, ';');
    return parsed;
}

bool rfc11_starts_declaration(struct parser *p)
{
    return (token_is_word(p, "type") || token_is_word(p, "abstract_type")) && lexer_peek(p) == TOKEN_NAME;
}

bool rfc11_parse_declaration(struct rfc11 *draft, uint32_t block_offset)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    lexer_advance(p);
    const struct declared_name *name = token_expect_name(p, "the new type's name");
    struct type_spec *spec = name ? ARENA_NEW(&p->scratch, struct type_spec, 1, p->err) : NULL;
    if (!spec)
        return false;
    const struct type_spec *earlier = map_get_text(&draft->type_specs, name->text);
    if (earlier && earlier->block_offset == block_offset)
        return parser_fail(p, offset, "the type \"%s\" is already declared here", name->text);
    if (!parse_type_spec(draft, name, offset, spec))
        return false;
    token_accept(p, ';');
    spec->block_offset = block_offset;
    bool is_structure = spec->class == RFC_STRUCT && spec->values[RFC_FIELDS].kind != VALUE_ABSENT;
    if (block_offset && is_structure && !draft_is_header_name(name->text))
        draft->last_structure = type_spec_build(p, spec);
    return !failed(p->err) && map_put_text(&draft->type_specs, &p->scratch, name->text, spec, p->err);
}
