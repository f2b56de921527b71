#include "trace/filter/expression.h"

#include "base/integer.h"
#include "base/limits.h"
#include "base/text.h"

#include <locale.h>
#include <stdlib.h>

enum { MOST_HEIGHT = 1000 };

struct expression_parser {
    struct arena *arena;
    const struct source_text *source;
    const char *at; /* The source ends in a null byte. */
    unsigned depth;
    runnel_error *err;
};

/* Longer spellings come first. Unlike in C, bit operations bind more tightly than comparisons. */
static const struct binary_operator {
    const char *spelling;
    enum operation operation;
    unsigned strength;
} binaries[] = {
    { "||", DO_OR, 1 },      { "&&", DO_AND, 2 },        { "==", DO_EQUAL, 3 },
    { "!=", DO_DIFFER, 3 },  { "<<", DO_SHIFT_LEFT, 8 }, { ">>", DO_SHIFT_RIGHT, 8 },
    { "<=", DO_AT_MOST, 4 }, { ">=", DO_AT_LEAST, 4 },   { "<", DO_LESS, 4 },
    { ">", DO_GREATER, 4 },  { "|", DO_BIT_OR, 5 },      { "^", DO_BIT_XOR, 6 },
    { "&", DO_BIT_AND, 7 },
};

static size_t offset_of(const struct expression_parser *parser)
{
    return (size_t)(parser->at - parser->source->text);
}

static bool refuse(struct expression_parser *parser, const char *message)
{
    return fail_in_filter(parser->err, RUNNEL_USAGE, parser->source, offset_of(parser), "%s", message);
}

static char peek(struct expression_parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    return *parser->at;
}

static bool accept(struct expression_parser *parser, char wanted)
{
    bool is_there = peek(parser) == wanted;
    parser->at += is_there;
    return is_there;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c)
{
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c & 0x80;
}

static const char *parse_name(struct expression_parser *parser)
{
    peek(parser);
    const char *start = parser->at;
    while (is_name_character(*parser->at))
        parser->at++;
    if (parser->at == start)
        refuse(parser, "expected a name");
    return failed(parser->err) ? NULL
                               : arena_copy(parser->arena, start, (size_t)(parser->at - start), parser->err);
}

static bool parse_integer(struct expression_parser *parser, uint64_t *number)
{
    const char *at = parser->at;
    unsigned base = at[0] != '0' ? 10 : at[1] == 'x' || at[1] == 'X' ? 16 : 8;
    const char *digits = at += base == 16 ? 2 : 0;
    for (*number = 0; digit_value(*at) < base; at++)
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit_value(*at), number))
            return refuse(parser, "this number does not fit in 64 bits");
    if (at == digits)
        return refuse(parser, "expected a number");
    parser->at = at + strspn(at, "uUlL");
    return true;
}

static bool parse_real(struct expression_parser *parser, double *number)
{
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_memory(parser->err);
    locale_t before = uselocale(plain);
    char *end;
    *number = strtod(parser->at, &end);
    parser->at = end;
    uselocale(before);
    freelocale(plain);
    return true;
}

static bool parse_number(struct expression_parser *parser, struct scalar *number)
{
    char after = parser->at[strspn(parser->at, "0123456789")];
    bool is_real = after == '.' || after == 'e' || after == 'E';
    number->kind = is_real ? SCALAR_REAL : SCALAR_INTEGER;
    return (is_real ? parse_real(parser, &number->real) : parse_integer(parser, &number->bits)) &&
           (!is_name_character(*parser->at) || refuse(parser, "this is no part of a number"));
}

static bool parse_escape(struct expression_parser *parser, char *meant)
{
    static const char letters[] = "\\*\"'nrt", meanings[] = "\\*\"'\n\r\t";
    const char *found = parser->at[1] ? strchr(letters, parser->at[1]) : NULL;
    if (!found)
        return refuse(parser, "after a backslash, expected one of \\ * \" ' n r t");
    *meant = meanings[found - letters];
    parser->at++;
    return true;
}

static bool parse_string(struct expression_parser *parser, struct expression *string)
{
    const char *start = parser->at, *end = start + 1;
    while (*end && *end != *start)
        end += *end == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return refuse(parser, "this string has no closing quote");
    char *text = ARENA_NEW(parser->arena, char, (size_t)(end - start), parser->err);
    size_t size = 0;
    for (parser->at++; text && parser->at < end; parser->at++, size++) {
        bool is_wildcard = *parser->at == '*';
        string->has_wildcard |= is_wildcard;
        if (!is_wildcard)
            text[size] = *parser->at;
        if (*parser->at == '\\' && !parse_escape(parser, &text[size]))
            return false;
    }
    parser->at = end + 1;
    string->literal = (struct scalar){ SCALAR_TEXT, .size = size, .text = text };
    return text != NULL;
}

/* LTTng records $app.provider:name as the context app_provider_name. */
static const char *parse_application_context(struct expression_parser *parser)
{
    const char *name = "app";
    do {
        const char *part = parse_name(parser);
        name = part ? arena_printf(parser->arena, parser->err, "%s_%s", name, part) : NULL;
    } while (name && strlen(name) < 1024 && (accept(parser, '.') || accept(parser, ':')));
    return name;
}

static const char *parse_first_name(struct expression_parser *parser, struct expression *field)
{
    field->is_context = *parser->at == '$';
    if (!field->is_context)
        return parse_name(parser);
    bool is_application = strncmp(parser->at, "$app.", 5) == 0;
    if (!is_application && strncmp(parser->at, "$ctx.", 5) != 0) {
        refuse(parser, "expected $ctx.NAME or $app.PROVIDER:NAME");
        return NULL;
    }
    parser->at += 5;
    return is_application ? parse_application_context(parser) : parse_name(parser);
}

static bool parse_field(struct expression_parser *parser, struct expression *field)
{
    field->operation = DO_FIELD;
    for (struct path_step step = { parse_first_name(parser, field), 0 }; !failed(parser->err);) {
        if (!ARENA_PUSH(parser->arena, field->steps, field->step_count, step, parser->err))
            return false;
        field->end = offset_of(parser);
        step = (struct path_step){ 0 };
        if (accept(parser, '.'))
            step.name = parse_name(parser);
        else if (!accept(parser, '['))
            return true;
        else if (peek(parser), parse_integer(parser, &step.index) && !accept(parser, ']'))
            refuse(parser, "expected \"]\"");
    }
    return false;
}

static struct expression *new_node(struct expression_parser *parser, enum operation operation)
{
    struct expression *node = ARENA_NEW(parser->arena, struct expression, 1, parser->err);
    if (node)
        *node = (struct expression){ .operation = operation, .offset = offset_of(parser) };
    return node;
}

static const struct expression *parse_leaf(struct expression_parser *parser)
{
    struct expression *leaf = new_node(parser, DO_LITERAL);
    char first = *parser->at;
    if (!leaf)
        return NULL;
    if (is_digit(first) || (first == '.' && is_digit(parser->at[1])))
        parse_number(parser, &leaf->literal);
    else if (first == '"' || first == '\'')
        parse_string(parser, leaf);
    else if (first == '$' || is_name_character(first))
        parse_field(parser, leaf);
    else
        refuse(parser, "expected a field's name, a number or a string in quotes");
    return failed(parser->err) ? NULL : leaf;
}

static const struct expression *join(struct expression_parser *parser, struct expression *node,
                                     const struct expression *left, const struct expression *right)
{
    if (failed(parser->err) || !node || !left)
        return NULL;
    node->left = left;
    node->right = right;
    node->height = 1 + MAX(left->height, right ? right->height : 0);
    return node->height <= MOST_HEIGHT || refuse(parser, "the filter has too many operators") ? node : NULL;
}

static const struct expression *parse_binary(struct expression_parser *parser, unsigned least_strength);

static const struct expression *parse_operand(struct expression_parser *parser)
{
    static const char signs[] = "!+-~";
    const char *sign = peek(parser) ? strchr(signs, *parser->at) : NULL;
    const struct expression *operand = NULL;
    if (++parser->depth > LIMIT_NESTING) {
        refuse(parser, "the filter is nested too deeply");
    } else if (sign) {
        struct expression *node = new_node(parser, (enum operation)(DO_NOT + (sign - signs)));
        parser->at++;
        operand = join(parser, node, parse_operand(parser), NULL);
    } else if (!accept(parser, '(')) {
        operand = parse_leaf(parser);
    } else if ((operand = parse_binary(parser, 0)) != NULL && !accept(parser, ')')) {
        refuse(parser, "expected an operator or \")\"");
    }
    parser->depth--;
    return failed(parser->err) ? NULL : operand;
}

static const struct binary_operator *next_binary(struct expression_parser *parser)
{
    char first = peek(parser);
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        if (starts_with(parser->at, binaries[i].spelling))
            return &binaries[i];
    if (first == '=')
        refuse(parser, "write \"==\" to compare");
    else if (first && strchr("+-*/%", first))
        refuse(parser, "filters have no arithmetic; \"runnel sql\" has");
    return NULL;
}

static const struct expression *parse_binary(struct expression_parser *parser, unsigned least_strength)
{
    const struct expression *left = parse_operand(parser);
    for (const struct binary_operator *binary;
         left && (binary = next_binary(parser)) != NULL && binary->strength >= least_strength;) {
        struct expression *node = new_node(parser, binary->operation);
        parser->at += strlen(binary->spelling);
        left = join(parser, node, left, parse_binary(parser, binary->strength + 1));
    }
    return failed(parser->err) ? NULL : left;
}

const struct expression *expression_parse(struct arena *arena, const struct source_text *source,
                                          runnel_error *err)
{
    struct expression_parser parser = { arena, source, source->text, 0, err };
    const struct expression *expression = parse_binary(&parser, 0);
    if (expression && peek(&parser))
        refuse(&parser, "expected an operator such as \"==\", \"&&\" or \"||\"");
    return failed(err) ? NULL : expression;
}

const struct expression *expression_join(struct arena *arena, enum operation operation,
                                         const struct expression *left, const struct expression *right,
                                         runnel_error *err)
{
    if (!left)
        return right;
    const struct expression node = {
        .operation = operation, .height = 1 + MAX(left->height, right->height), .left = left, .right = right
    };
    if (node.height > MOST_HEIGHT)
        error_set(err, RUNNEL_USAGE, "there are too many filters, threads or processes to select by");
    return failed(err) ? NULL : arena_copy(arena, &node, sizeof node, err);
}

bool literal_matches(const struct expression *literal, const char *text, size_t size)
{
    const char *pattern = literal->literal.text;
    size_t length = literal->literal.size;
    if (!literal->has_wildcard)
        return size == length && memcmp(text, pattern, size) == 0;
    /* After a mismatch, the last wildcard takes all up to the next place where what follows it may start. */
    size_t used = 0, after_wildcard = 0, resume = 0;
    for (size_t done = 0; done < size;) {
        if (used < length && pattern[used] == WILDCARD) {
            after_wildcard = ++used;
            resume = done;
            if (used == length)
                return true;
        } else if (used < length && pattern[used] == text[done]) {
            used++, done++;
        } else if (after_wildcard) {
            const char *next = memchr(text + resume + 1, pattern[after_wildcard], size - resume - 1);
            if (!next)
                return false;
            used = after_wildcard;
            done = resume = (size_t)(next - text);
        } else {
            return false;
        }
    }
    while (used < length && pattern[used] == WILDCARD)
        used++;
    return used == length;
}
