/* What SQL gains: percentiles, and sums, an order and conversions that stay exact past 63 bits. */
#include "output/sql/sql.h"

#if RUNNEL_HAVE_SQLITE
#include "analysis/durations.h"
#include "output/sql/session.h"
#include "output/times.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

struct sql_function {
    struct session *session;
    const char *name;
};

static int order_digits(void *unused, int a_size, const void *a, int b_size, const void *b)
{
    bool a_is_negative = a_size && *(const char *)a == '-', b_is_negative = b_size && *(const char *)b == '-';
    (void)unused;
    if (a_is_negative != b_is_negative)
        return b_is_negative - a_is_negative;
    int order = a_size != b_size ? a_size - b_size : a_size ? memcmp(a, b, (size_t)a_size) : 0;
    return a_is_negative ? (order < 0) - (order > 0) : order;
}

int sql_add_digits_collation(sqlite3 *database)
{
    return sqlite3_create_collation(database, DIGITS_COLLATION, SQLITE_UTF8, NULL, order_digits);
}

/* An integer, or the digits of an unsigned one of 64 bits. */
static bool read_exactly(sqlite3_value *value, struct wide *number)
{
    const char *text =
        sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    uint64_t whole = 0;
    if (text && *text && !text[strspn(text, "0123456789")]) {
        for (; *text; text++)
            if (__builtin_mul_overflow(whole, 10, &whole) ||
                __builtin_add_overflow(whole, *text - '0', &whole))
                return false;
        *number = wide_from_u64(whole);
        return true;
    }
    *number = wide_from_i64(sqlite3_value_int64(value));
    return sqlite3_value_numeric_type(value) == SQLITE_INTEGER;
}

static double wide_to_double(struct wide number)
{
    if (wide_fits_i64(number))
        return (double)(int64_t)number.low;
    return ldexp((double)(int64_t)number.high, 64) + (double)number.low;
}

static void give_exactly(sqlite3_context *context, struct wide number)
{
    const struct sql_function *function = sqlite3_user_data(context);
    struct session *session = function->session;
    struct buffer digits = { 0 };
    if (wide_fits_i64(number)) {
        sqlite3_result_int64(context, (int64_t)number.low);
        return;
    }
    time_add_nanoseconds(&digits, number);
    if (digits.exhausted)
        sqlite3_result_error_nomem(context);
    else if (!guard_check_result(&session->guard, function->name, digits.data, digits.size, session->err))
        sqlite3_result_error(context, session->err->message, -1);
    else
        sqlite3_result_text(context, digits.data, (int)digits.size, COPY_IT);
    buffer_free(&digits);
}

/* The 64 bits of an integer, or of its decimal or hexadecimal digits. */
static bool read_bits(sqlite3_context *context, sqlite3_value *value, uint64_t *bits)
{
    const struct sql_function *function = sqlite3_user_data(context);
    int type = sqlite3_value_type(value);
    *bits = (uint64_t)sqlite3_value_int64(value);
    if (type == SQLITE_INTEGER || type == SQLITE_NULL)
        return type == SQLITE_INTEGER;
    const char *text = (const char *)sqlite3_value_text(value);
    if (type == SQLITE_TEXT && text && digit_value(*text) <= 9) {
        char *end;
        errno = 0;
        *bits = strtoull(text, &end, (text[1] | 0x20) == 'x' ? 16 : 10);
        if (!*end && !errno)
            return true;
    }
    char message[160];
    snprintf(message, sizeof message, "%s() takes an integer of 64 bits, or its digits in quotes, and got %s",
             function->name,
             type == SQLITE_FLOAT ? "a real number; SQLite rounds decimal numbers from 2^63 up"
                                  : "something else");
    sqlite3_result_error(context, message, -1);
    return false;
}

static void give_unsigned(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t bits;
    (void)count;
    if (read_bits(context, values[0], &bits))
        give_exactly(context, wide_from_u64(bits));
}

static void give_signed(sqlite3_context *context, int count, sqlite3_value **values)
{
    uint64_t bits;
    (void)count;
    if (read_bits(context, values[0], &bits))
        sqlite3_result_int64(context, (int64_t)bits);
}

/* SQLite aligns an aggregate's memory for 8 bytes, and zeroes it. */
struct sum {
    struct wide whole;
    double real;
    int64_t count, real_count;
};

static void change_sum(sqlite3_context *context, sqlite3_value *value, int sign)
{
    struct sum *sum = sqlite3_aggregate_context(context, sizeof *sum);
    struct wide number;
    if (!sum)
        sqlite3_result_error_nomem(context);
    if (!sum || sqlite3_value_type(value) == SQLITE_NULL)
        return;
    sum->count += sign;
    if (read_exactly(value, &number)) {
        sum->whole = wide_add(sum->whole, sign < 0 ? wide_negate(number) : number);
    } else {
        sum->real += sign * sqlite3_value_double(value);
        sum->real_count += sign;
    }
}

static void add_to_sum(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    change_sum(context, values[0], 1);
}

static void take_from_sum(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    change_sum(context, values[0], -1);
}

static void give_sum(sqlite3_context *context)
{
    const struct sum *sum = sqlite3_aggregate_context(context, 0);
    if (sum && sum->real_count)
        sqlite3_result_double(context, wide_to_double(sum->whole) + sum->real);
    else if (sum && sum->count)
        give_exactly(context, sum->whole);
}

/* Values are kept as keys that sort as they do. Each kind has its own list. */
enum { NEGATIVE, NATURAL, REAL, KINDS };

struct sample {
    struct array keys[KINDS];
    size_t counts[KINDS];
    double percent;
};

static uint64_t key_of_real(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static bool add_key(struct sample *sample, int kind, uint64_t key)
{
    uint64_t *slot = ARRAY_AT(&sample->keys[kind], uint64_t, sample->counts[kind]);
    if (slot)
        *slot = key;
    sample->counts[kind] += slot != NULL;
    return slot != NULL;
}

static void add_to_sample(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct sample *sample = sqlite3_aggregate_context(context, sizeof *sample);
    int type = sqlite3_value_type(values[0]);
    double percent = count > 1 ? sqlite3_value_double(values[1]) : 50;
    struct wide number;
    if (count > 1 && (sqlite3_value_numeric_type(values[1]) > SQLITE_FLOAT || percent < 0 || percent > 100)) {
        sqlite3_result_error(context, "the second argument of percentile() is a number from 0 to 100", -1);
    } else if (type != SQLITE_NULL) {
        bool is_whole = read_exactly(values[0], &number);
        if (!is_whole && type != SQLITE_FLOAT)
            sqlite3_result_error(context, "a percentile is of numbers", -1);
        else if (!sample ||
                 !(is_whole ? add_key(sample, wide_is_negative(number) ? NEGATIVE : NATURAL, number.low)
                            : add_key(sample, REAL, key_of_real(sqlite3_value_double(values[0])))))
            sqlite3_result_error_nomem(context);
        else
            sample->percent = percent;
    }
}

static bool make_real(struct sample *sample)
{
    for (int kind = NEGATIVE; kind < REAL; kind++)
        for (; sample->counts[kind]; sample->counts[kind]--) {
            uint64_t key = ((uint64_t *)sample->keys[kind].items)[sample->counts[kind] - 1];
            if (!add_key(sample, REAL, key_of_real(kind == NEGATIVE ? (double)(int64_t)key : (double)key)))
                return false;
        }
    return true;
}

static void give_rank(sqlite3_context *context, struct sample *sample, size_t rank)
{
    int kind = NEGATIVE;
    for (; rank >= sample->counts[kind]; kind++)
        rank -= sample->counts[kind];
    uint64_t key = value_of_rank(sample->keys[kind].items, sample->counts[kind], rank);
    if (kind == REAL)
        sqlite3_result_double(context, double_from_bits(key >> 63 ? key & INT64_MAX : ~key));
    else
        give_exactly(context, kind == NEGATIVE ? wide_from_i64((int64_t)key) : wide_from_u64(key));
}

static void give_percentile(sqlite3_context *context)
{
    struct sample *sample = sqlite3_aggregate_context(context, 0);
    if (!sample)
        return;
    size_t count = sample->counts[NEGATIVE] + sample->counts[NATURAL] + sample->counts[REAL];
    /* 99.9 is no double, and a hair too much would mean the next rank. */
    size_t rank = (size_t)ceil((double)count * sample->percent / 100 * (1 - 1e-14));
    if (sample->counts[REAL] && !make_real(sample))
        sqlite3_result_error_nomem(context);
    else if (count)
        give_rank(context, sample, MAX(rank, 1) - 1);
    for (int kind = 0; kind < KINDS; kind++)
        array_free(&sample->keys[kind]);
}

bool sql_add_functions(struct session *session, runnel_error *err)
{
    static const struct {
        const char *name;
        int argument_count;
        void (*scalar)(sqlite3_context *, int, sqlite3_value **);
        void (*step)(sqlite3_context *, int, sqlite3_value **);
        void (*final)(sqlite3_context *);
        void (*inverse)(sqlite3_context *, int, sqlite3_value **);
    } rows[] = {
        { "u64", 1, .scalar = give_unsigned },
        { "i64", 1, .scalar = give_signed },
        { "median", 1, .step = add_to_sample, .final = give_percentile },
        { "percentile", 2, .step = add_to_sample, .final = give_percentile },
        { "sum", 1, .step = add_to_sum, .final = give_sum, .inverse = take_from_sum },
    };
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3 *database = session->database;
    struct sql_function *functions =
        ARENA_NEW(&session->schema.arena, struct sql_function, COUNT_OF(rows), err);
    int status = sql_add_digits_collation(database);
    for (size_t i = 0; functions && i < COUNT_OF(rows) && status == SQLITE_OK; i++) {
        functions[i] = (struct sql_function){ session, rows[i].name };
        if (rows[i].inverse)
            status = sqlite3_create_window_function(database, rows[i].name, rows[i].argument_count, flags,
                                                    &functions[i], rows[i].step, rows[i].final, rows[i].final,
                                                    rows[i].inverse, NULL);
        else
            status = sqlite3_create_function(database, rows[i].name, rows[i].argument_count, flags,
                                             &functions[i], rows[i].scalar, rows[i].step, rows[i].final);
    }
    return sql_check(database, status, err);
}

#endif
