#include "ctf/encode/keys.h"

bool keys_reserve(struct keys *keys, size_t field_end, runnel_error *err)
{
    keys->filled.size = 0;
    keys->filled.exhausted = false;
    return ARRAY_AT(&keys->by_index, struct key, field_end) || fail_memory(err);
}

void keys_free(struct keys *keys)
{
    array_free(&keys->by_index);
    buffer_free(&keys->filled);
    *keys = (struct keys){ 0 };
}

static bool is_current(const struct keys *keys, const struct field_class *cls)
{
    for (; cls->parent; cls = cls->parent)
        if (keys_at(keys, cls)->tick <= keys_at(keys, cls->parent)->tick)
            return false;
    return true;
}

struct key *keys_find(const struct keys *keys, const struct field_class *user)
{
    for (size_t i = 0; user->location && i < user->location->target_count; i++)
        if (is_current(keys, user->location->targets[i]))
            return keys_at(keys, user->location->targets[i]);
    return NULL;
}

bool keys_fill(struct keys *keys, struct key *key, const struct integer *value, struct bit_writer *out,
               runnel_error *err)
{
    if (!fill_blank(out, key->to, key->position, value, err))
        return false;
    key->value = *value;
    key->is_blank = false;
    size_t index = (size_t)(key - (struct key *)keys->by_index.items);
    buffer_add(&keys->filled, &index, sizeof index);
    return buffer_check(&keys->filled, err);
}

void keys_undo(struct keys *keys, size_t mark, struct bit_writer *out)
{
    for (size_t index; keys->filled.size > mark; keys->filled.size -= sizeof index) {
        memcpy(&index, keys->filled.data + keys->filled.size - sizeof index, sizeof index);
        struct key *key = (struct key *)keys->by_index.items + index;
        runnel_error never = { 0 };
        key->value = integer_from_u64(0);
        key->is_blank = true;
        if (key->position < out->position)
            fill_blank(out, key->to, key->position, &key->value, &never);
    }
}

const struct member *choice_by_value(const struct field_class *cls, const struct integer *value)
{
    if (field_is_boolean(cls->location->targets[0]))
        return value->low ? cls->members : NULL;
    for (size_t i = 0; i < cls->member_count; i++)
        if (range_set_holds(&cls->members[i].selector, value))
            return &cls->members[i];
    return NULL;
}

static struct integer next_to(const struct integer *value, bool is_above)
{
    struct integer next = { .low = value->low, .negative = value->low ? value->negative : !is_above };
    next.low += next.negative == is_above ? UINT64_MAX : 1;
    next.negative &= next.low != 0;
    return next;
}

bool value_for_choice(const struct field_class *cls, const struct member *option,
                      const struct field_class *to, struct integer *value)
{
    const struct range_set *set = &(option ? option : cls->members)->selector;
    const struct range truth = { integer_from_u64(1), integer_from_u64(1) };
    for (size_t i = 0; i < MAX(set->count, 1); i++) {
        const struct range *range = set->count ? &set->ranges[i] : &truth;
        const struct integer candidates[] = {
            integer_from_u64(0),         range->low, range->high, next_to(&range->high, true),
            next_to(&range->low, false),
        };
        for (size_t j = 0; j < COUNT_OF(candidates); j++) {
            *value = candidates[j];
            if (!value->high_count && (field_is_leb128(to) || integer_fits(value, to->bits, to->is_signed)) &&
                (to->is_signed || !value->negative) && choice_by_value(cls, value) == option)
                return true;
        }
    }
    return false;
}
