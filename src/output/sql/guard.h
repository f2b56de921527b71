/* Keeps SQL exact on wide integers: those that do not fit in SQLite's, and are given as digits in text.
 *
 * Before a statement runs, its bytecode is searched for what it does with each value that may be wide. Most
 * never are, and then nothing more happens. When a wide one does come up that the statement would get wrong,
 * the statement fails before SQLite sees the value. */
#ifndef OUTPUT_SQL_GUARD_H
#define OUTPUT_SQL_GUARD_H

#include "output/sql/bytecode.h"
#include "output/sql/schema.h"

/* What a statement does that is wrong for some wide integers. */
enum hazard {
    HAZARD_ARITHMETIC = 1 << 0, /* For all. */
    HAZARD_COMPARISON = 1 << 1, /* For all: the other side is not known to be an exact integer. */
    HAZARD_STORAGE = 1 << 2,    /* For all: SQLite rounds it, or later statements could. */
    HAZARD_TEXT_ORDER = 1 << 3, /* If they differ in length. */
    HAZARD_ORDER = 1 << 4,      /* For negative ones, as SQLite puts text after numbers. */
    HAZARD_SUM = 1 << 5,        /* For those that are not unsigned and of 64 bits. */
};

/* Where wide integers may come from: a column, or else a function. */
struct wide_source {
    const struct sql_column *column;
    const char *name;
    const char *member; /* Of a JSON column; NULL for any. */
    unsigned hazards;
};

struct sql_guard {
    struct map relations; /* By how EXPLAIN names their virtual tables. Not in the arena. */

    /* Of the current statement. */
    struct arena arena;
    struct wide_source *sources;
    size_t source_count;
    bool is_opaque;     /* The bytecode could not be followed, so every wide integer is refused. */
    bool knows_a_table; /* False if it reads none, or if EXPLAIN names them in another way. */
    bool reads_row_ids; /* Or may do so. */
    size_t text_length; /* Of the wide integers that are ordered as text; SIZE_MAX if they differ. */
    bool compares_literal, uses_literal_otherwise, is_wrong_by_literal; /* See `struct wide_literal`. */
};

/* From flow.c. Sets the members of the current statement. `script` is all statements, for the views in it. */
bool guard_follow(struct sql_guard *guard, const struct bytecode *code, const char *statement,
                  const char *script, runnel_error *err);

/* Examines a statement. Returns the text to run, which is `statement` itself unless literals had to be
 * written in another way. It lasts until the next call. NULL with `err` set on failure. */
const char *guard_examine(struct sql_guard *guard, struct sqlite3 *database, const char *statement,
                          const char *script, runnel_error *err);

/* These fail if the text is, or holds, a wide integer that the statement would get wrong. */
bool guard_check_cell(struct sql_guard *guard, const struct sql_column *column, const char *text, size_t size,
                      runnel_error *err);
bool guard_check_result(struct sql_guard *guard, const char *function, const char *text, size_t size,
                        runnel_error *err);

void guard_note_length(struct sql_guard *guard, size_t length);

#endif
