/* The tokens of TSDL, which are those of C. The null byte after the text stops every scan. */
#include "ctf/metadata/tsdl/parser.h"

#include "base/utf8.h"

static uint32_t offset_of(const struct parser *p, const char *at)
{
    return (uint32_t)(at - p->model->source.text);
}

static bool is_end(const struct parser *p, const char *at)
{
    return offset_of(p, at) == p->model->source.size;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_no_break_space(const char *at)
{
    return at[0] == '\xC2' && at[1] == '\xA0';
}

static bool is_curly_quote(const char *at)
{
    return at[0] == '\xE2' && at[1] == '\x80' && ((unsigned char)at[2] & 0xF8) == 0x98;
}

static bool is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26 || c == '_';
}

static bool is_name_character(char c)
{
    return is_letter(c) || is_digit(c) || (unsigned char)c >= 0x80;
}

static bool continues_name(const char *at)
{
    return is_name_character(*at) && !is_no_break_space(at);
}

/* A token that is only peeked at is read again, and reported then. */
static bool tolerate_text(struct parser *p, const char *at, const char *message)
{
    return p->is_peeking || parser_tolerate(p, TOLERATE_QUIETLY, offset_of(p, at), "%s", message);
}

/* Returns where it ends, or NULL. */
static const char *skip_comment(struct parser *p, const char *start)
{
    const char *at = start + 2;
    if (start[1] == '/')
        return at + strcspn(at, "\r\n");
    for (; *at; at++)
        if (at[0] == '*' && at[1] == '/')
            return at + 2;
    if (!is_end(p, at))
        return at;
    return parser_fail_null(p, offset_of(p, start), "this comment has no end");
}

static const char *skip_white_space(const char *at)
{
    while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
        at++;
    return at;
}

/* Skips comments too. NULL on failure. */
static const char *skip_space(struct parser *p, const char *at)
{
    while (at) {
        at = skip_white_space(at);
        if (at[0] == '/' && (at[1] == '*' || at[1] == '/'))
            at = skip_comment(p, at);
        else if (UNLIKELY(is_no_break_space(at))) /* Text copied from a web page has them. */
            at = tolerate_text(p, at, "this is a no-break space") ? at + 2 : NULL;
        else
            break;
    }
    return at;
}

static bool starts_universal_character(const char *at)
{
    return at[0] == '\\' && (at[1] | 0x20) == 'u';
}

/* Adds the character that \uXXXX or \UXXXXXXXX names to `p->text`. NULL if it names none. */
static const char *read_universal_character(struct parser *p, const char *at)
{
    const int digits = at[1] == 'u' ? 4 : 8;
    uint32_t code = 0;
    for (int i = 0; i < digits; i++) {
        unsigned digit = digit_value(at[2 + i]);
        if (digit >= 16)
            return NULL;
        code = code << 4 | digit;
    }
    return code && utf8_add(&p->text, code) ? at + 2 + digits : NULL;
}

/* Takes as many digits as still make one byte. */
static const char *read_numeric_escape(struct parser *p, const char *at, unsigned base, size_t most_digits)
{
    unsigned value = 0;
    for (size_t i = 0; i < most_digits && digit_value(*at) < base; i++, at++) {
        if (value * base + digit_value(*at) > UINT8_MAX)
            break;
        value = value * base + digit_value(*at);
    }
    buffer_add_char(&p->text, (char)value);
    return at;
}

static const char *read_escape(struct parser *p, const char *at)
{
    static const char letters[] = "'\"?\\abfnrtv";
    static const char meanings[] = "'\"?\\\a\b\f\n\r\t\v";
    const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        buffer_add_char(&p->text, meanings[letter - letters]);
        return at + 2;
    }
    if (digit_value(at[1]) < 8)
        return read_numeric_escape(p, at + 1, 8, 3);
    if ((at[1] | 0x20) == 'x' && digit_value(at[2]) < 16)
        return read_numeric_escape(p, at + 2, 16, SIZE_MAX);
    const char *end = starts_universal_character(at) ? read_universal_character(p, at) : NULL;
    if (end)
        return end;
    /* Most likely a Windows path, which is best kept as it is. */
    buffer_add_char(&p->text, '\\');
    return tolerate_text(p, at, "this is not an escape sequence") ? at + 1 : NULL;
}

/* Leaves what is between the quotes in `p->text`. */
static const char *read_quoted(struct parser *p, const char *start)
{
    p->text.size = 0;
    const char *at = start + 1;
    while (at && *at != *start) {
        if (!*at || *at == '\n')
            return parser_fail_null(p, offset_of(p, start), "this %s has no closing quote",
                                    *start == '"' ? "string" : "character");
        size_t plain = strcspn(at, *start == '"' ? "\"\\\n" : "'\\\n");
        buffer_add(&p->text, at, plain);
        at = plain ? at + plain : read_escape(p, at);
    }
    return at && buffer_check(&p->text, p->err) ? at + 1 : NULL;
}

static const char *read_string(struct parser *p, const char *start)
{
    const char *end = read_quoted(p, start);
    p->token.kind = TOKEN_STRING;
    p->token.text = end ? arena_copy(p->arena, p->text.data, p->text.size, p->err) : NULL;
    return p->token.text ? end : NULL;
}

/* Whether the text is one byte, or one character in UTF-8. */
static bool is_one_character(const char *text, size_t size, uint32_t *code)
{
    if (size == 0 || (size > 1 && utf8_character_size(text, size) != size))
        return false;
    *code = (uint8_t)text[0] & (size == 1 ? 0xFFU : 0x7FU >> size);
    for (size_t i = 1; i < size; i++)
        *code = *code << 6 | ((uint8_t)text[i] & 0x3FU);
    return true;
}

static const char *read_character(struct parser *p, const char *start)
{
    const char *end = read_quoted(p, start);
    if (!end)
        return NULL;
    uint32_t code;
    if (!is_one_character(p->text.data, p->text.size, &code))
        return parser_fail_null(p, p->token.offset, "a character constant must hold one character");
    p->token.kind = TOKEN_NUMBER;
    p->token.number = code;
    return end;
}

static const char *skip_integer_suffix(const char *at)
{
    bool is_unsigned = (*at | 0x20) == 'u';
    at += is_unsigned;
    if ((*at | 0x20) == 'l')
        at += at[1] == at[0] ? 2 : 1;
    return at + (!is_unsigned && (*at | 0x20) == 'u');
}

static const char *read_number(struct parser *p, const char *at)
{
    unsigned base = at[0] == '0' ? 8 : 10;
    if (at[0] == '0' && (at[1] | 0x20) == 'x' && digit_value(at[2]) < 16)
        base = 16;
    if (at[0] == '0' && (at[1] | 0x20) == 'b' && digit_value(at[2]) < 2) {
        base = 2;
        if (!tolerate_text(p, at, "TSDL has no binary numbers"))
            return NULL;
    }
    uint64_t value = 0;
    at += base == 16 || base == 2 ? 2 : 0;
    for (unsigned digit; (digit = digit_value(*at)) < base; at++)
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            return parser_fail_null(p, p->token.offset, "this number does not fit in 64 bits");
    at = skip_integer_suffix(at);
    if (continues_name(at) || (at[0] == '.' && at[1] != '.'))
        return parser_fail_null(p, p->token.offset, "this is not a well-formed integer");
    p->token.kind = TOKEN_NUMBER;
    p->token.number = value;
    return at;
}

static const char *read_escaped_name(struct parser *p, const char *at)
{
    p->text.size = 0;
    while (continues_name(at) || starts_universal_character(at)) {
        const char *next = *at == '\\' ? read_universal_character(p, at) : at + 1;
        if (!next || (*at == '\\' && p->text.size && !is_name_character(p->text.data[p->text.size - 1])))
            return parser_fail_null(p, offset_of(p, at), "this is not a character that a name can hold");
        if (*at != '\\')
            buffer_add_char(&p->text, *at);
        at = next;
    }
    p->token.symbol = symbol_from_text(p);
    return p->token.symbol ? at : NULL;
}

static const char *read_name(struct parser *p, const char *start)
{
    const char *at = start;
    while (continues_name(at))
        at++;
    p->token.kind = TOKEN_NAME;
    if (UNLIKELY(starts_universal_character(at)))
        return read_escaped_name(p, start);
    p->token.symbol = symbol_intern(p, start, (size_t)(at - start));
    return p->token.symbol ? at : NULL;
}

static const char *take(struct parser *p, int kind, const char *end)
{
    p->token.kind = kind;
    return end;
}

/* Any token but a punctuator. */
static const char *read_word(struct parser *p, const char *at)
{
    if (at[0] == 'L' && (at[1] == '"' || at[1] == '\''))
        at++;
    if (is_digit(*at))
        return read_number(p, at);
    if (UNLIKELY(is_curly_quote(at)))
        return parser_fail_null(p, p->token.offset, "this is a typographic quote; a string needs a plain \"");
    if (is_name_character(*at) || starts_universal_character(at))
        return read_name(p, at);
    if (*at == '"')
        return read_string(p, at);
    if (*at == '\'')
        return read_character(p, at);
    if (is_end(p, at))
        return take(p, TOKEN_END, at);
    if (*at > ' ' && *at < 0x7F)
        return parser_fail_null(p, p->token.offset, "the character \"%c\" has no meaning here", *at);
    return parser_fail_null(p, p->token.offset, "metadata text cannot hold the byte 0x%02X%s", (unsigned)*at,
                            *at ? "" : "; if it is UTF-16, it needs a byte order mark");
}

/* Those that no longer token starts with. */
static bool is_punctuator(char c)
{
    static const bool table[UINT8_MAX + 1] = {
        ['['] = true, [']'] = true, ['('] = true, [')'] = true, ['{'] = true, ['}'] = true, ['<'] = true,
        ['>'] = true, ['*'] = true, ['+'] = true, [';'] = true, ['='] = true, [','] = true,
    };
    return table[(unsigned char)c];
}

static const char *read_token(struct parser *p, const char *at)
{
    p->token.offset = offset_of(p, at);
    if (is_punctuator(*at))
        return take(p, *at, at + 1);
    if (*at == ':')
        return at[1] == '=' ? take(p, TOKEN_DEFINE, at + 2) : take(p, ':', at + 1);
    if (*at == '.')
        return at[1] == '.' && at[2] == '.' ? take(p, TOKEN_ELLIPSIS, at + 3) : take(p, '.', at + 1);
    if (*at == '-')
        return at[1] == '>' ? take(p, '.', at + 2) : take(p, '-', at + 1);
    return read_word(p, at);
}

static NEVER_INLINE void advance_to_any(struct parser *p, const char *at)
{
    at = skip_space(p, at);
    at = at ? read_token(p, at) : NULL;
    if (at)
        p->at = at;
    else
        p->token.kind = TOKEN_END;
}

static NEVER_INLINE void advance_to_name(struct parser *p, const char *start)
{
    const char *end = start + 1;
    while (is_letter(*end) || is_digit(*end))
        end++;
    bool is_plain = (unsigned char)*end < 0x80 && *end != '\\' && *start != 'L';
    if (UNLIKELY(!is_plain)) {
        advance_to_any(p, start);
        return;
    }
    p->at = end;
    p->token.offset = offset_of(p, start);
    p->token.symbol = symbol_intern(p, start, (size_t)(end - start));
    p->token.kind = p->token.symbol ? TOKEN_NAME : TOKEN_END;
}

/* Nearly every token is a punctuator or a name in ASCII, after white space alone. Those take a short way. */
void lexer_advance(struct parser *p)
{
    const char *at = skip_white_space(p->at);
    if (UNLIKELY(failed(p->err))) {
        p->token.kind = TOKEN_END;
    } else if (is_punctuator(*at)) {
        p->token.offset = offset_of(p, at);
        p->at = take(p, *at, at + 1);
    } else if (is_letter(*at)) {
        advance_to_name(p, at);
    } else {
        advance_to_any(p, at);
    }
}

int lexer_peek(struct parser *p)
{
    const char *at = p->at;
    struct token token = p->token;
    p->is_peeking = true;
    lexer_advance(p);
    p->is_peeking = false;
    int kind = p->token.kind;
    p->at = at;
    p->token = token;
    return kind;
}

struct declared_name *token_expect_name(struct parser *p, const char *wanted)
{
    struct declared_name *symbol = p->token.kind == TOKEN_NAME ? p->token.symbol : NULL;
    if (symbol)
        lexer_advance(p);
    else
        parser_report_expected(p, wanted);
    return symbol;
}
