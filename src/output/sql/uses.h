/* What is known of a value before a statement runs, and which hazards each use of it brings. */
#ifndef OUTPUT_SQL_USES_H
#define OUTPUT_SQL_USES_H

#include "output/sql/guard.h"

enum {
    MAY_BE_NUMBER = 1 << 0,  /* From its sources, and not text that was made of them. */
    MAY_BE_INEXACT = 1 << 1, /* A real number, an integer that overflowed, or a number in another spelling. */
    MAY_BE_OTHER = 1 << 2,   /* No number: it equals no integer, and has no place in their order. */
    MAY_BE_DIGITS = 1 << 3,  /* A wide integer that the statement writes as a string. */
    MAY_BE_LITERAL = 1 << 4, /* A `struct wide_literal`. */
    MAY_BE_HEXADECIMAL = 1 << 5, /* One that is hexadecimal. */
    MAY_BE_ROUNDED = 1 << 6,     /* A numeric affinity was applied to it. */
    MAY_BE_SMALL = 1 << 7,
};

enum { SEVERAL = -1 };

/* A zeroed one is NULL. */
struct vm_value {
    uint64_t sources; /* A bit for each of the guard's. Past 64 they share bits, which only adds hazards. */
    unsigned kinds;
    int origin; /* For a string or a record, the address of what made or holds it; otherwise 0, or SEVERAL. */
};

struct uses {
    struct sql_guard *guard;
    const struct bytecode *code;
    unsigned hazards[64];  /* By bit. */
    const char *collation; /* For the next function. */
    runnel_error *err;
};

/* Makes `into` cover `other` too. Returns whether it changed. */
bool vm_value_merge(struct vm_value *into, struct vm_value other);

struct vm_value vm_value_of_column(struct uses *uses, const struct sql_column *column);

/* Notes that a value is passed on as it is: into the result, or to something that is right for any. */
void use_as_is(struct uses *uses, struct vm_value value);
void use_with_hazard(struct uses *uses, struct vm_value value, unsigned hazard);
struct vm_value use_as_text(struct uses *uses, struct vm_value value);
void use_in_equality(struct uses *uses, struct vm_value a, struct vm_value b);
void use_in_order(struct uses *uses, struct vm_value a, struct vm_value b, const char *collation);

/* Returns the result. */
struct vm_value use_in_function(struct uses *uses, const char *name, const struct vm_value *arguments,
                                size_t count);

#endif
