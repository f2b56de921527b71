/* Arithmetic on sets of ranges. */
#include "ctf/metadata/lower/steps.h"

bool range_of_values(const struct field_class *cls, struct range *range)
{
    unsigned bits = field_has_fixed_bits(cls) ? cls->bits : 64;
    if (bits > 64)
        return false;
    uint64_t high = low_mask(bits) >> cls->is_signed;
    range->high = integer_from_u64(high);
    range->low = cls->is_signed ? (struct integer){ .low = high + 1, .negative = true } : integer_from_u64(0);
    return true;
}

/* Adds or subtracts one. False past 64 bits. */
static bool step(struct integer *value, bool upward)
{
    bool grows = upward ? !value->negative : value->negative || !value->low;
    if (value->high_count || (grows && value->low == UINT64_MAX))
        return false;
    value->low = grows ? value->low + 1 : value->low - 1;
    value->negative = value->low && (grows ? !upward : value->negative);
    return true;
}

static bool add_range(struct lowering *l, struct range_set *set, struct range range)
{
    return ARENA_PUSH(&l->arena, set->ranges, set->count, range, l->err);
}

static bool meet(const struct range *a, const struct range *b)
{
    return integer_compare(&a->low, &b->high) <= 0 && integer_compare(&b->low, &a->high) <= 0;
}

static bool cut_out(struct lowering *l, const struct field_class *cls, struct range_set *set,
                    const struct range *cut)
{
    struct range_set rest = { 0 };
    for (size_t i = 0; i < set->count; i++) {
        const struct range *range = &set->ranges[i];
        if (!meet(range, cut)) {
            if (!add_range(l, &rest, *range))
                return false;
            continue;
        }
        struct range below = { range->low, cut->low };
        struct range above = { cut->high, range->high };
        bool has_below = integer_compare(&range->low, &cut->low) < 0;
        bool has_above = integer_compare(&cut->high, &range->high) < 0;
        if ((has_below && !step(&below.high, false)) || (has_above && !step(&above.low, true)))
            return refuse(l, cls, "its ranges have to be split, and are wider than 64 bits");
        if ((has_below && !add_range(l, &rest, below)) || (has_above && !add_range(l, &rest, above)))
            return false;
    }
    *set = rest;
    return true;
}

bool ranges_subtract(struct lowering *l, const struct field_class *cls, struct range_set *set,
                     const struct range_set *removed)
{
    for (size_t i = 0; i < removed->count; i++) {
        bool touches = false;
        for (size_t j = 0; j < set->count; j++)
            touches |= meet(&set->ranges[j], &removed->ranges[i]);
        if (!lowering_spend(l, set->count + 1) || (touches && !cut_out(l, cls, set, &removed->ranges[i])))
            return false;
    }
    return true;
}

static bool check_narrow(struct lowering *l, const struct piece *holder, const struct range_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->ranges[i].low.high_count || set->ranges[i].high.high_count)
            return refuse(l, holder->source, "a label needs a constant of more than 64 bits");
    return true;
}

bool ranges_fit(struct lowering *l, const struct piece *holder, struct range_set *set)
{
    struct range all;
    if (language_has(l, HAS_ANY_RANGE))
        return true;
    if (!range_of_values(&holder->cls, &all))
        return check_narrow(l, holder, set);
    struct range_set kept = { 0 };
    for (size_t i = 0; i < set->count; i++) {
        struct range range = set->ranges[i];
        if (!meet(&range, &all))
            continue;
        if (integer_compare(&range.low, &all.low) < 0)
            range.low = all.low;
        if (integer_compare(&range.high, &all.high) > 0)
            range.high = all.high;
        if (!add_range(l, &kept, range))
            return false;
    }
    *set = kept;
    return true;
}
