#include "base/integer.h"

#include "base/bits.h"
#include "base/limits.h"

#include <inttypes.h>
#include <stdlib.h>

struct integer integer_from_words(const uint64_t *words, size_t count, bool negative)
{
    while (count && !words[count - 1])
        count--;
    if (!count)
        return integer_from_u64(0);
    return (struct integer){ words[0], count > 1 ? words + 1 : NULL, (uint32_t)(count - 1), negative };
}

static int compare_magnitudes(const struct integer *a, const struct integer *b)
{
    for (size_t i = (size_t)MAX(a->high_count, b->high_count) + 1; i-- > 0;)
        if (integer_word(a, i) != integer_word(b, i))
            return integer_word(a, i) < integer_word(b, i) ? -1 : 1;
    return 0;
}

int integer_compare(const struct integer *a, const struct integer *b)
{
    if (a->negative != b->negative)
        return a->negative ? -1 : 1;
    return a->negative ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}

static bool magnitude_is_power_of_two(const struct integer *value)
{
    for (size_t i = 0; i < value->high_count; i++)
        if (integer_word(value, i))
            return false;
    return is_power_of_two(integer_word(value, value->high_count));
}

bool integer_fits(const struct integer *value, uint64_t bits, bool is_signed)
{
    uint64_t top = integer_word(value, value->high_count);
    uint64_t width = top ? (uint64_t)value->high_count * 64 + 64 - (unsigned)__builtin_clzll(top) : 0;
    if (!is_signed)
        return !value->negative && width <= bits;
    return width < bits || (width == bits && value->negative && magnitude_is_power_of_two(value));
}

/* words = words * factor + carry, in halves so that no 128-bit type is needed. Returns what spills over. */
static uint64_t multiply_add(uint64_t *words, size_t count, uint32_t factor, uint64_t carry)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t low = (words[i] & UINT32_MAX) * factor + carry;
        uint64_t high = (words[i] >> 32) * factor + (low >> 32);
        words[i] = high << 32 | (low & UINT32_MAX);
        carry = high >> 32;
    }
    return carry;
}

unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    int lower = c | 0x20;
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

bool integer_parse(const char *digits, size_t size, unsigned base, bool negative, struct arena *arena,
                   struct integer *out, runnel_error *err)
{
    uint64_t words[LIMIT_FIELD_BITS / 64];
    size_t count = 1;
    words[0] = 0;
    if (!size)
        return fail(err, RUNNEL_INVALID, "expected digits in base %u", base);
    for (size_t i = 0; i < size;) {
        /* Several digits for each pass over the words. */
        uint32_t factor = 1;
        uint32_t group = 0;
        for (; i < size && factor <= UINT32_MAX / 16; i++, factor *= base) {
            if (digit_value(digits[i]) >= base)
                return fail(err, RUNNEL_INVALID, "'%c' is not a digit in base %u", digits[i], base);
            group = group * base + digit_value(digits[i]);
        }
        uint64_t carry = multiply_add(words, count, factor, group);
        if (carry && count == COUNT_OF(words))
            return fail(err, RUNNEL_LIMIT, "this number is wider than the limit of %d bits",
                        LIMIT_FIELD_BITS);
        if (carry)
            words[count++] = carry;
    }
    const uint64_t *kept = count > 1 ? arena_copy(arena, words, count * sizeof *words, err) : words;
    if (!kept)
        return false;
    *out = integer_from_words(kept, count, negative);
    return true;
}

/* words /= 10^9; returns the remainder. */
static uint32_t divide_by_billion(uint64_t *words, size_t count)
{
    const uint64_t billion = 1000000000;
    uint64_t rest = 0;
    for (size_t i = count; i-- > 0;) {
        uint64_t high = rest << 32 | words[i] >> 32;
        uint64_t low = high % billion << 32 | (words[i] & UINT32_MAX);
        words[i] = high / billion << 32 | low / billion;
        rest = low % billion;
    }
    return (uint32_t)rest;
}

static void print_wide(struct buffer *out, uint64_t *words, size_t count)
{
    size_t room = count * 20 + 9;
    char *start = buffer_reserve(out, room);
    if (!start)
        return;
    char *digit = start + room;
    while (count) {
        uint32_t group = divide_by_billion(words, count);
        for (int i = 0; i < 9; i++, group /= 10)
            *--digit = (char)('0' + group % 10);
        count -= !words[count - 1];
    }
    while (*digit == '0')
        digit++;
    size_t size = (size_t)(start + room - digit);
    memmove(start, digit, size);
    out->size += size;
}

void integer_print(struct buffer *out, const struct integer *value)
{
    if (value->negative)
        buffer_add_char(out, '-');
    if (!value->high_count) {
        buffer_printf(out, "%" PRIu64, value->low);
        return;
    }
    size_t count = (size_t)value->high_count + 1;
    uint64_t *words = calloc(count, sizeof *words);
    if (!words) {
        out->exhausted = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        words[i] = integer_word(value, i);
    print_wide(out, words, count);
    free(words);
}
