#include "output/sql/guard.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/tokens.h"

#include <ctype.h>

enum { MOST_SHOWN = 40 }; /* Digits of a value, in a message. */

static bool follow(struct sql_guard *guard, struct sqlite3 *database, const char *statement,
                   const char *script, runnel_error *err)
{
    struct bytecode code = { 0 };
    *guard = (struct sql_guard){ .relations = guard->relations, .arena = guard->arena };
    bool ok = bytecode_read(&code, database, statement, &guard->arena, err) &&
              guard_follow(guard, &code, statement, script, err);
    guard->reads_row_ids = code.reads_row_ids || guard->is_opaque;
    return ok;
}

const char *guard_examine(struct sql_guard *guard, struct sqlite3 *database, const char *statement,
                          const char *script, runnel_error *err)
{
    arena_free(&guard->arena);
    guard->arena = (struct arena){ 0 };
    if (!follow(guard, database, statement, script, err))
        return NULL;
    if (guard->compares_literal && !guard->uses_literal_otherwise && !guard->is_opaque) {
        struct buffer text = { 0 };
        sql_quote_wide_literals(&text, statement);
        const char *quoted = buffer_text(&text);
        statement = buffer_check(&text, err) ? arena_strdup(&guard->arena, quoted, err) : NULL;
        buffer_free(&text);
        if (!statement || !follow(guard, database, statement, script, err))
            return NULL;
    }
    /* This is wrong even if no value is wide. */
    for (size_t i = 0; guard->is_wrong_by_literal && i < guard->source_count && !failed(err); i++)
        if (guard->sources[i].hazards & HAZARD_COMPARISON)
            error_set(
                err, RUNNEL_USAGE,
                "\"%.60s\" is compared with a number past 2^63, which SQLite would misread here; put that "
                "number in quotes and in u64(), as in u64('0xffffffff81000000')",
                guard->sources[i].name);
    return failed(err) ? NULL : statement;
}

void guard_note_length(struct sql_guard *guard, size_t length)
{
    guard->text_length = !guard->text_length || guard->text_length == length ? length : SIZE_MAX;
}

/* How a query would write the source. */
static void spell(char *out, size_t room, const struct wide_source *source)
{
    bool is_plain = !isdigit((unsigned char)*source->name);
    for (const char *at = source->name; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || *at == '_';
    const char *quote = is_plain ? "" : "\"";
    if (!source->column)
        snprintf(out, room, "%s(...)", source->name);
    else if (source->member)
        snprintf(out, room, "%s%s%s->>'%s'", quote, source->name, quote, source->member);
    else
        snprintf(out, room, "%s%s%s%s", quote, source->name, quote,
                 source->column->type == SQL_JSON ? "->>PATH" : "");
}

static bool refuse(const struct wide_source *source, unsigned hazards, bool is_u64, const char *digits,
                   size_t size, runnel_error *err)
{
    char x[64];
    spell(x, sizeof x, source);
    if (!is_u64 && hazards != HAZARD_TEXT_ORDER)
        return fail(
            err, RUNNEL_USAGE,
            "%s has %.*s%s, which is beyond 64 bits; compare it for equality with its digits in quotes, "
            "or round it with CAST(%s AS REAL)",
            x, (int)MIN(size, (size_t)MOST_SHOWN), digits, size > MOST_SHOWN ? "..." : "", x);
    if (hazards & HAZARD_ARITHMETIC)
        return fail(err, RUNNEL_USAGE,
                    "%s has %.*s, too large for SQLite to compute with; write i64(%s) for its bits in masks, "
                    "differences and printf('%%x'), or CAST(%s AS REAL) to round it",
                    x, (int)size, digits, x, x);
    if (hazards & HAZARD_COMPARISON)
        return fail(
            err, RUNNEL_USAGE,
            "%s has %.*s, which SQLite would not compare exactly here; put both sides in u64(), as in "
            "u64(%s) COLLATE digits >= u64('%.*s')",
            x, (int)size, digits, x, (int)size, digits);
    if (hazards & HAZARD_STORAGE)
        return fail(
            err, RUNNEL_USAGE,
            "%s has %.*s, which may not stay exact in this statement; write i64(%s) for its bits, and "
            "u64() of those to get it back",
            x, (int)size, digits, x);
    return fail(err, RUNNEL_USAGE,
                "%s has integers past 2^63, which SQLite would order as text here; write (%s) COLLATE digits",
                x, x);
}

static bool check_digits(struct sql_guard *guard, const struct wide_source *source, const char *digits,
                         size_t size, runnel_error *err)
{
    static const char most[] = "18446744073709551615";
    unsigned hazards = source->hazards;
    if (!is_wide_integer(digits, size))
        return true;
    bool is_u64 =
        *digits != '-' && (size < strlen(most) || (size == strlen(most) && memcmp(digits, most, size) <= 0));
    if (hazards & HAZARD_TEXT_ORDER)
        guard_note_length(guard, size);
    if (guard->text_length != SIZE_MAX)
        hazards &= ~(unsigned)HAZARD_TEXT_ORDER;
    if (*digits != '-')
        hazards &= ~(unsigned)HAZARD_ORDER;
    if (is_u64)
        hazards &= ~(unsigned)HAZARD_SUM;
    return !hazards || refuse(source, hazards, is_u64, digits, size, err);
}

/* Checks the strings that are, or are inside, the value of a member with the source's name. */
static bool check_json(struct sql_guard *guard, const struct wide_source *source, const char *at,
                       const char *end, runnel_error *err)
{
    size_t depth = 0, member_depth = SIZE_MAX;
    for (; at < end; at++) {
        if (depth == member_depth && (*at == ',' || *at == '}'))
            member_depth = SIZE_MAX;
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        if (*at != '"')
            continue;
        const char *text = ++at;
        while (at < end - 1 && *at != '"')
            at += *at == '\\' && at < end - 2 ? 2 : 1;
        size_t size = (size_t)(at - text);
        if (at < end - 1 && at[1] == ':') {
            if (source->member && strlen(source->member) == size && memcmp(source->member, text, size) == 0)
                member_depth = MIN(member_depth, depth);
        } else if ((!source->member || member_depth != SIZE_MAX) &&
                   !check_digits(guard, source, text, size, err)) {
            return false;
        }
    }
    return true;
}

/* Any 19 digits in a row include one of every 19th byte, so most text is passed over quickly. */
static bool may_hold_wide_integer(const char *text, size_t size)
{
    enum { LEAST_DIGITS = 19 };
    for (size_t last = LEAST_DIGITS - 1; last < size;) {
        size_t digits = 0;
        while (digits < LEAST_DIGITS && (unsigned)(text[last - digits] - '0') < 10)
            digits++;
        if (digits == LEAST_DIGITS)
            return true;
        last += LEAST_DIGITS - digits;
    }
    return false;
}

static bool check_text(struct sql_guard *guard, const struct wide_source *source, const char *text,
                       size_t size, runnel_error *err)
{
    if (!source->hazards || !may_hold_wide_integer(text, size))
        return true;
    return *text == '{' || *text == '[' ? check_json(guard, source, text, text + size, err)
                                        : check_digits(guard, source, text, size, err);
}

bool guard_check_cell(struct sql_guard *guard, const struct sql_column *column, const char *text, size_t size,
                      runnel_error *err)
{
    if (column->type == SQL_TEXT)
        return true;
    if (guard->is_opaque || !guard->knows_a_table)
        return check_text(guard, &(struct wide_source){ column, column->name, NULL, HAZARD_STORAGE }, text,
                          size, err);
    for (size_t i = 0; i < guard->source_count; i++)
        if (guard->sources[i].column == column && !check_text(guard, &guard->sources[i], text, size, err))
            return false;
    return true;
}

bool guard_check_result(struct sql_guard *guard, const char *function, const char *text, size_t size,
                        runnel_error *err)
{
    if (guard->is_opaque)
        return check_text(guard, &(struct wide_source){ NULL, function, NULL, HAZARD_STORAGE }, text, size,
                          err);
    for (size_t i = 0; i < guard->source_count; i++) {
        const struct wide_source *source = &guard->sources[i];
        if (!source->column && strcmp(source->name, function) == 0)
            return check_text(guard, source, text, size, err);
    }
    return true;
}

#endif
