/* What the text of a statement tells and its bytecode does not. */
#ifndef OUTPUT_SQL_TOKENS_H
#define OUTPUT_SQL_TOKENS_H

#include "base/buffer.h"

struct sql_token {
    const char *text;
    size_t size; /* 0 at the end. */
};

size_t sql_count_word(const char *text, const char *word);

/* The most arguments that the text passes to a function of this name. */
size_t sql_most_arguments(const char *text, const char *function);

/* Whether the text is an integer in plain decimal digits that does not fit in SQLite's. */
bool is_wide_integer(const char *text, size_t size);

/* An integer literal from 2^63 up. SQLite would take it as negative if it is hexadecimal, and round it if
 * not. */
struct wide_literal {
    struct sql_token token;
    bool is_hexadecimal;
    uint64_t bits; /* If it is hexadecimal. */
};

/* Finds the next that is not beside an arithmetic or bit operator. Start with an empty token at the text. */
bool sql_next_wide_literal(struct wide_literal *literal);

/* Appends the text with those literals written as digits, which is how a column gives such a value. */
void sql_quote_wide_literals(struct buffer *out, const char *text);

#endif
