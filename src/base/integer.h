/* Integers of any width, as sign and magnitude. */
#ifndef BASE_INTEGER_H
#define BASE_INTEGER_H

#include "base/arena.h"
#include "base/buffer.h"

struct integer {
    uint64_t low;         /* The magnitude's low 64 bits. */
    const uint64_t *high; /* Its other words, least significant first; the last is never zero. */
    uint32_t high_count;
    bool negative; /* Zero is never negative. */
};

static inline struct integer integer_from_u64(uint64_t value)
{
    return (struct integer){ .low = value };
}

static inline struct integer integer_from_i64(int64_t value)
{
    return (struct integer){ .low = value < 0 ? 0 - (uint64_t)value : (uint64_t)value,
                             .negative = value < 0 };
}

static inline bool integer_to_u64(const struct integer *value, uint64_t *out)
{
    *out = value->low;
    return !value->negative && !value->high_count;
}

static inline bool integer_to_i64(const struct integer *value, int64_t *out)
{
    *out = (int64_t)(value->negative ? 0 - value->low : value->low);
    return !value->high_count && value->low <= (uint64_t)INT64_MAX + value->negative;
}

/* Word `index` of the magnitude; zero past its end. */
static inline uint64_t integer_word(const struct integer *value, size_t index)
{
    return index == 0 ? value->low : index <= value->high_count ? value->high[index - 1] : 0;
}

/* Borrows `words`, a magnitude with its least significant word first. */
struct integer integer_from_words(const uint64_t *words, size_t count, bool negative);

int integer_compare(const struct integer *a, const struct integer *b);

/* Whether a field of `bits` bits can hold the value. */
bool integer_fits(const struct integer *value, uint64_t bits, bool is_signed);

/* The value of a digit of base 2 to 16; 16 for any other character. */
unsigned digit_value(char c);

/* Reads digits of base 2 to 16, with no sign or prefix. The arena is used only past 64 bits. */
bool integer_parse(const char *digits, size_t size, unsigned base, bool negative, struct arena *arena,
                   struct integer *out, runnel_error *err);

/* Appends the value in decimal. */
void integer_print(struct buffer *out, const struct integer *value);

#endif
