/* The number becomes a fraction in [1, 10), and long division gives one digit at a time.
 *
 * The power of five in that fraction keeps only its leading 2p + GUARD_BITS bits, for a significand of p
 * bits, so the cost hardly depends on the exponent. Nothing is dropped within the range of a double, nor from
 * any power small enough to make a tie. Past that, the error is below 2^-(p + 950) of the last digit. */
#include "base/float_exact.h"

enum {
    GUARD_BITS = 1024,
    LIMB_BITS = 32,
    MOST_LIMBS = 2 * (2 * SIGNIFICAND_WORDS * 64 + GUARD_BITS) / LIMB_BITS + 8,
};

struct natural {
    size_t count; /* The last limb is not zero. */
    uint32_t limbs[MOST_LIMBS];
};

static void set_small(struct natural *n, uint32_t value)
{
    n->limbs[0] = value;
    n->count = value != 0;
}

static void trim(struct natural *n)
{
    while (n->count && !n->limbs[n->count - 1])
        n->count--;
}

static int compare(const struct natural *a, const struct natural *b)
{
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    for (size_t i = a->count; i-- > 0;)
        if (a->limbs[i] != b->limbs[i])
            return a->limbs[i] < b->limbs[i] ? -1 : 1;
    return 0;
}

static void multiply_small(struct natural *n, uint32_t factor)
{
    uint64_t carry = 0;
    for (size_t i = 0; i < n->count; i++) {
        carry += (uint64_t)n->limbs[i] * factor;
        n->limbs[i] = (uint32_t)carry;
        carry >>= LIMB_BITS;
    }
    if (carry)
        n->limbs[n->count++] = (uint32_t)carry;
}

static void multiply(struct natural *n, const struct natural *factor)
{
    struct natural product = { .count = n->count + factor->count };
    for (size_t i = 0; i < n->count; i++) {
        uint64_t carry = 0;
        for (size_t j = 0; j < factor->count; j++) {
            carry += (uint64_t)n->limbs[i] * factor->limbs[j] + product.limbs[i + j];
            product.limbs[i + j] = (uint32_t)carry;
            carry >>= LIMB_BITS;
        }
        product.limbs[i + factor->count] = (uint32_t)carry;
    }
    trim(&product);
    *n = product;
}

static void shift_left(struct natural *n, uint32_t bits)
{
    size_t limbs = bits / LIMB_BITS;
    memmove(n->limbs + limbs, n->limbs, n->count * sizeof n->limbs[0]);
    memset(n->limbs, 0, limbs * sizeof n->limbs[0]);
    n->count += limbs;
    multiply_small(n, UINT32_C(1) << bits % LIMB_BITS);
}

static void subtract(struct natural *n, const struct natural *smaller)
{
    uint64_t borrow = 0;
    for (size_t i = 0; i < n->count; i++) {
        uint64_t difference = n->limbs[i] - borrow - (i < smaller->count ? smaller->limbs[i] : 0);
        n->limbs[i] = (uint32_t)difference;
        borrow = difference >> 63;
    }
    trim(n);
}

/* Sets `power` to the leading limbs of 5^exponent, and returns how many bits were dropped after them. */
static int32_t power_of_five(struct natural *power, uint32_t exponent, size_t kept_limbs)
{
    int32_t dropped = 0;
    set_small(power, 1);
    for (int bit = 31 - __builtin_clz(exponent | 1); bit >= 0; bit--) {
        multiply(power, power);
        if (exponent >> bit & 1)
            multiply_small(power, 5);
        size_t excess = power->count - MIN(power->count, kept_limbs);
        power->count -= excess;
        memmove(power->limbs, power->limbs + excess, power->count * sizeof power->limbs[0]);
        dropped = dropped * 2 + (int32_t)excess * LIMB_BITS;
    }
    return dropped;
}

int32_t significand_width(const struct binary_number *number)
{
    for (int32_t i = SIGNIFICAND_WORDS; i-- > 0;)
        if (number->significand[i])
            return i * 64 + 64 - __builtin_clzll(number->significand[i]);
    return 0;
}

/* The number is rest / unit. Those within `below` and `above` of it read back as the same. */
struct division {
    struct natural rest, unit, below, above;
};

static void next_place(struct division *d)
{
    multiply_small(&d->rest, 10);
    multiply_small(&d->below, 10);
    multiply_small(&d->above, 10);
}

/* Returns the power of ten that was divided out. */
static int32_t start_division(struct division *d, const struct binary_number *number)
{
    const int64_t log10_of_2 = 1292913986; /* In units of 2^-32. */
    int32_t width = significand_width(number);
    int32_t tens = (int32_t)((width + number->exponent) * log10_of_2 >> 32) + 1;
    size_t kept_limbs = (size_t)(2 * width + GUARD_BITS) / LIMB_BITS;

    /* `below` starts as a quarter of the gap between neighbours. */
    int32_t twos = number->exponent - 2 - tens;
    set_small(&d->unit, 1);
    set_small(&d->below, 1);
    if (tens > 0)
        twos -= power_of_five(&d->unit, (uint32_t)tens, kept_limbs);
    else
        twos += power_of_five(&d->below, (uint32_t)-tens, kept_limbs);
    shift_left(twos > 0 ? &d->below : &d->unit, (uint32_t)(twos > 0 ? twos : -twos));

    d->rest.count = 2 * (size_t)SIGNIFICAND_WORDS;
    for (size_t i = 0; i < d->rest.count; i++)
        d->rest.limbs[i] = (uint32_t)(number->significand[i / 2] >> i % 2 * LIMB_BITS);
    trim(&d->rest);
    multiply_small(&d->rest, 4);
    multiply(&d->rest, &d->below);
    d->above = d->below;
    multiply_small(&d->above, 2);
    if (!number->gap_below_is_half)
        d->below = d->above;
    for (; compare(&d->rest, &d->unit) < 0; tens--)
        next_place(d);
    return tens;
}

static void round_up(struct decimal_number *out)
{
    while (out->count && out->digits[out->count - 1] == '9')
        out->digits[--out->count] = '0';
    if (!out->count) {
        out->count = 1;
        out->exponent++;
    }
    out->digits[out->count - 1]++;
}

void exact_digits(const struct binary_number *number, int32_t precision, struct decimal_number *out)
{
    struct division d;
    memset(out->digits, '0', sizeof out->digits);
    out->count = 0;
    out->exponent = start_division(&d, number);
    int reach = !(number->significand[0] & 1); /* A midpoint reads back as the even neighbour. */
    for (;; next_place(&d)) {
        char *digit = &out->digits[out->count++];
        for (; compare(&d.rest, &d.unit) >= 0; ++*digit)
            subtract(&d.rest, &d.unit);
        struct natural lack = d.unit;
        subtract(&lack, &d.rest);
        bool may_stay = precision ? out->count == precision : compare(&d.rest, &d.below) < reach;
        bool may_rise = precision ? out->count == precision : compare(&lack, &d.above) < reach;
        if (may_rise && (!may_stay || compare(&lack, &d.rest) < (*digit & 1)))
            round_up(out);
        if (may_stay || may_rise)
            break;
    }
    while (out->digits[out->count - 1] == '0')
        out->count--;
}
