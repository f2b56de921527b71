#include "output/sql/tokens.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *after(const char *text, const char *closer)
{
    const char *found = strstr(text, closer);
    return found ? found + strlen(closer) : text + strlen(text);
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '.' || c & 0x80;
}

/* The first token at or after `at`. Space and comments are skipped. A quote that is doubled makes two tokens
 * of one string, which does no harm here. */
static struct sql_token token_at(const char *at)
{
    for (at += strspn(at, " \t\n\f\r"); !strncmp(at, "--", 2) || !strncmp(at, "/*", 2);
         at += strspn(at, " \t\n\f\r"))
        at = after(at + 2, *at == '-' ? "\n" : "*/");
    const char *end = at;
    if (*at && strchr("'\"`[", *at))
        end = after(at + 1, *at == '[' ? "]" : (const char[]){ *at, 0 });
    else if (is_in_word(*at))
        while (is_in_word(*end))
            end++;
    else if (*at)
        end += (*at == '<' || *at == '>') && at[1] == *at ? 2 : 1;
    return (struct sql_token){ at, (size_t)(end - at) };
}

static struct sql_token next_token(struct sql_token token)
{
    return token_at(token.text + token.size);
}

static bool is_word(struct sql_token token, const char *word)
{
    size_t quotes = strchr("\"`[", *token.text) ? 1 : 0;
    return token.size == strlen(word) + 2 * quotes &&
           strncasecmp(token.text + quotes, word, strlen(word)) == 0;
}

size_t sql_count_word(const char *text, const char *word)
{
    size_t count = 0;
    for (struct sql_token token = token_at(text); token.size; token = next_token(token))
        count += is_word(token, word);
    return count;
}

static size_t count_arguments(struct sql_token token)
{
    size_t count = 1, depth = 1;
    if (*token.text != '(' || *next_token(token).text == ')')
        return 0;
    while (depth && (token = next_token(token)).size) {
        depth += *token.text == '(';
        depth -= *token.text == ')';
        count += depth == 1 && *token.text == ',';
    }
    return count;
}

size_t sql_most_arguments(const char *text, const char *function)
{
    size_t most = 0;
    for (struct sql_token token = token_at(text); token.size; token = next_token(token)) {
        size_t count = is_word(token, function) ? count_arguments(next_token(token)) : 0;
        most = MAX(most, count);
    }
    return most;
}

bool is_wide_integer(const char *text, size_t size)
{
    size_t sign = size && *text == '-';
    const char *most = sign ? "-9223372036854775808" : "9223372036854775807";
    if (size < strlen(most) || text[sign] == '0')
        return false;
    for (size_t i = sign; i < size; i++)
        if (!isdigit((unsigned char)text[i]))
            return false;
    return size > strlen(most) || memcmp(text, most, size) > 0;
}

static bool is_operator(struct sql_token token)
{
    return (token.size == 1 && strchr("&|~+-*/%", *token.text)) || is_word(token, "<<") ||
           is_word(token, ">>");
}

bool sql_next_wide_literal(struct wide_literal *literal)
{
    struct sql_token before = literal->token;
    for (struct sql_token token = next_token(before); token.size; before = token, token = next_token(token)) {
        bool is_hexadecimal = strncasecmp(token.text, "0x", 2) == 0;
        uint64_t bits = is_hexadecimal ? strtoull(token.text, NULL, 16) : 0;
        if ((bits >> 63 || is_wide_integer(token.text, token.size)) && !is_operator(before) &&
            !is_operator(next_token(token))) {
            *literal = (struct wide_literal){ token, is_hexadecimal, bits };
            return true;
        }
    }
    return false;
}

void sql_quote_wide_literals(struct buffer *out, const char *text)
{
    for (struct wide_literal literal = { .token.text = text }; sql_next_wide_literal(&literal);) {
        buffer_add(out, text, (size_t)(literal.token.text - text));
        buffer_add_text(out, "('");
        if (literal.is_hexadecimal)
            buffer_printf(out, "%" PRIu64, literal.bits);
        else
            buffer_add(out, literal.token.text, literal.token.size);
        buffer_add_text(out, "' COLLATE digits)");
        text = literal.token.text + literal.token.size;
    }
    buffer_add_text(out, text);
}
