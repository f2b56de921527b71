/* Symbols, and what they name in each lexical scope. */
#include "ctf/metadata/tsdl/parser.h"

#include "base/suggest.h"

static const struct {
    const char *text;
    enum keyword keyword;
} keywords[] = {
    { "_Bool", KEYWORD_C_TYPE },      { "_Complex", KEYWORD_C_TYPE },
    { "_Imaginary", KEYWORD_C_TYPE }, { "align", KEYWORD_ALIGN },
    { "callsite", KEYWORD_CALLSITE }, { "char", KEYWORD_C_TYPE },
    { "clock", KEYWORD_CLOCK },       { "const", KEYWORD_CONST },
    { "double", KEYWORD_C_TYPE },     { "enum", KEYWORD_ENUM },
    { "env", KEYWORD_ENV },           { "event", KEYWORD_EVENT },
    { "float", KEYWORD_C_TYPE },      { "floating_point", KEYWORD_FLOATING_POINT },
    { "int", KEYWORD_C_TYPE },        { "integer", KEYWORD_INTEGER },
    { "long", KEYWORD_C_TYPE },       { "short", KEYWORD_C_TYPE },
    { "signed", KEYWORD_C_TYPE },     { "stream", KEYWORD_STREAM },
    { "string", KEYWORD_STRING },     { "struct", KEYWORD_STRUCT },
    { "trace", KEYWORD_TRACE },       { "typealias", KEYWORD_TYPEALIAS },
    { "typedef", KEYWORD_TYPEDEF },   { "unsigned", KEYWORD_C_TYPE },
    { "variant", KEYWORD_VARIANT },   { "void", KEYWORD_C_TYPE },
};

static const char *const space_names[NAMES_COUNT] = { "type", "structure", "variant", "enumeration",
                                                      "member" };

static NEVER_INLINE struct declared_name *find_or_add_symbol(struct parser *p, const char *text, size_t size)
{
    struct declared_name *symbol = map_get(&p->symbols, text, size);
    if (symbol)
        return symbol;
    symbol = ARENA_NEW(&p->scratch, struct declared_name, 1, p->err);
    if (!symbol)
        return NULL;
    symbol->text = arena_copy(p->arena, text, size, p->err);
    symbol->size = size;
    return symbol->text && map_put(&p->symbols, &p->scratch, symbol->text, size, symbol, p->err) ? symbol
                                                                                                 : NULL;
}

struct declared_name *symbol_intern(struct parser *p, const char *text, size_t size)
{
    size_t hash = size ? (unsigned char)text[size / 2] * 31U + (unsigned char)text[size - 1] * 7U + size : 0;
    struct declared_name **recent = &p->recent[hash % RECENT_SYMBOLS];
    if (!*recent || (*recent)->size != size || memcmp((*recent)->text, text, size) != 0)
        *recent = find_or_add_symbol(p, text, size);
    return *recent;
}

struct declared_name *symbol_from_text(struct parser *p)
{
    const char *text = buffer_text(&p->text);
    if (!buffer_check(&p->text, p->err) || !parser_spend_on_name(p, p->token.offset, text))
        return NULL;
    return symbol_intern(p, text, p->text.size);
}

struct declared_name *symbol_join(struct parser *p, struct declared_name *const *words, size_t count)
{
    if (count == 1)
        return words[0];
    p->text.size = 0;
    for (size_t i = 0; i < count; i++) {
        buffer_add(&p->text, " ", i > 0);
        buffer_add(&p->text, words[i]->text, words[i]->size);
    }
    return symbol_from_text(p);
}

bool tsdl_is_keyword(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcmp(keywords[i].text, text) == 0)
            return true;
    return false;
}

bool symbol_add_keywords(struct parser *p)
{
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        struct declared_name *symbol = symbol_intern(p, keywords[i].text, strlen(keywords[i].text));
        if (!symbol)
            return false;
        symbol->keyword = keywords[i].keyword;
    }
    return true;
}

bool frame_enter(struct parser *p, struct parse_frame *frame, struct type *compound)
{
    if (!parser_descend(p))
        return false;
    *frame = (struct parse_frame){ .outer = p->frame, .compound = compound, .first_member = p->members.size };
    p->frame = frame;
    return true;
}

void frame_leave(struct parser *p)
{
    struct parse_frame *frame = p->frame;
    while (frame->bindings) {
        struct name_binding *binding = frame->bindings;
        frame->bindings = binding->previous;
        binding->symbol->bindings[binding->space] = binding->hidden;
        binding->previous = p->free_bindings;
        p->free_bindings = binding;
    }
    p->members.size = frame->first_member;
    p->frame = frame->outer;
    p->depth--;
}

bool name_bind(struct parser *p, enum name_space space, struct declared_name *name, struct type *type,
               uint32_t offset)
{
    if (name_is_local(p, name, space))
        return parser_fail(p, offset, "the %s \"%s\" is already declared here", space_names[space],
                           name->text);
    struct name_binding *binding = p->free_bindings;
    if (binding)
        p->free_bindings = binding->previous;
    else
        binding = ARENA_NEW(&p->scratch, struct name_binding, 1, p->err);
    if (!binding)
        return false;
    *binding =
        (struct name_binding){ type, p->frame, name, space, name->bindings[space], p->frame->bindings };
    name->bindings[space] = p->frame->bindings = binding;
    return true;
}

void name_report_unknown(struct parser *p, enum name_space space, const char *name, uint32_t offset)
{
    struct suggestion suggestion = { .typed = name };
    for (const struct parse_frame *frame = p->frame; frame; frame = frame->outer)
        for (const struct name_binding *binding = frame->bindings; binding; binding = binding->previous)
            if (binding->space == space)
                suggest(&suggestion, binding->symbol->text);
    for (size_t i = 0; space == NAMES_TYPE && i < COUNT_OF(keywords); i++)
        if (!keyword_may_name_type(keywords[i].keyword))
            suggest(&suggestion, keywords[i].text);
    parser_report(p, offset, "no %s named \"%s\" is declared before this%s", space_names[space], name,
                  suggestion_hint(&suggestion));
}
