/* The syntax of filters, which is LTTng's. */
#ifndef TRACE_FILTER_EXPRESSION_H
#define TRACE_FILTER_EXPRESSION_H

#include "base/arena.h"

enum scalar_kind { SCALAR_ABSENT, SCALAR_INTEGER, SCALAR_REAL, SCALAR_TEXT };

struct scalar {
    enum scalar_kind kind;
    bool is_negative; /* The 65th bit of an integer, in two's complement. */
    union {
        uint64_t bits;
        double real;
        size_t size;
    };
    const char *text;
};

static inline struct scalar scalar_from_bits(uint64_t bits, bool is_signed)
{
    return (struct scalar){ SCALAR_INTEGER, is_signed && bits >> 63, .bits = bits };
}

enum operation {
    DO_LITERAL,
    DO_FIELD,
    DO_NOT,
    DO_PLUS,
    DO_NEGATE,
    DO_COMPLEMENT,
    DO_SHIFT_LEFT,
    DO_SHIFT_RIGHT,
    DO_BIT_AND,
    DO_BIT_XOR,
    DO_BIT_OR,
    DO_LESS,
    DO_AT_MOST,
    DO_GREATER,
    DO_AT_LEAST,
    DO_EQUAL,
    DO_DIFFER,
    DO_AND,
    DO_OR,

    /* Only once it is bound to a class. */
    DO_WITHIN,
    DO_MATCH,
    DO_THREAD,
    DO_ENVIRONMENT,
};

/* A member's name, or with no name an index. */
struct path_step {
    const char *name;
    uint64_t index;
};

/* In a string, it stands for any text. No other byte of a string is zero. */
#define WILDCARD '\0'

struct expression {
    enum operation operation;
    size_t offset, end; /* In the source. */
    unsigned height;
    const struct expression *left, *right;

    struct scalar literal;
    bool has_wildcard;

    bool is_context; /* A field after $ctx or $app. */
    struct path_step *steps;
    size_t step_count;
};

/* NULL, with RUNNEL_USAGE and a place in `source`, if it is no expression. */
const struct expression *expression_parse(struct arena *arena, const struct source_text *source,
                                          runnel_error *err);

/* Joins two by DO_AND or DO_OR. `left` may be NULL. */
const struct expression *expression_join(struct arena *arena, enum operation operation,
                                         const struct expression *left, const struct expression *right,
                                         runnel_error *err);

/* Whether all of the text matches a string literal. */
bool literal_matches(const struct expression *literal, const char *text, size_t size);

static inline bool expression_is_text(const struct expression *expression)
{
    return expression->operation == DO_LITERAL && expression->literal.kind == SCALAR_TEXT;
}

static inline bool operation_compares(enum operation operation)
{
    return operation >= DO_LESS && operation <= DO_DIFFER;
}

#define fail_in_filter(err, code, source, offset, ...)                                                       \
    (error_set(err, code, __VA_ARGS__), error_locate_in_text(err, source, offset), false)

#endif
