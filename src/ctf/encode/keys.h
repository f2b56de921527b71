/* The lengths and selectors, here called keys, of what is being encoded. A key that was given no value is
 * written blank, and the first field that depends on it fills it in. */
#ifndef CTF_ENCODE_KEYS_H
#define CTF_ENCODE_KEYS_H

#include "base/array.h"
#include "ctf/encode/put.h"

/* The field of one source class that was written last. It is still valid if it was written after the fields
 * that enclose it were entered, which their ticks tell. */
struct key {
    uint64_t tick;
    struct integer value;         /* At most 64 bits and a sign. */
    const struct field_class *to; /* Set if it was written blank, at `position`. */
    uint64_t position;
    bool is_blank;
};

/* Zeroed, it is ready. */
struct keys {
    struct array by_index;
    uint64_t tick;
    struct buffer filled; /* The indexes of those filled in, in order. */
};

bool keys_reserve(struct keys *keys, size_t field_end, runnel_error *err);
void keys_free(struct keys *keys);

/* The class must be below the end that was reserved. */
static inline struct key *keys_at(const struct keys *keys, const struct field_class *cls)
{
    return (struct key *)keys->by_index.items + cls->index;
}

/* Call it for each field, before the fields that it holds. */
static inline void keys_enter(struct keys *keys, const struct field_class *cls)
{
    keys_at(keys, cls)->tick = ++keys->tick;
}

/* The length or selector of `user`. NULL if it is absent, or is the writer's own, such as a header's field.
 */
struct key *keys_find(const struct keys *keys, const struct field_class *user);

bool keys_fill(struct keys *keys, struct key *key, const struct integer *value, struct bit_writer *out,
               runnel_error *err);

/* Undoes the filling of keys, back to when `filled` had the size `mark`. */
void keys_undo(struct keys *keys, size_t mark, struct bit_writer *out);

/* The option of a variant, or the content of an optional, that a selector's value chooses; NULL for none. */
const struct member *choice_by_value(const struct field_class *cls, const struct integer *value);

/* The reverse: a value that the selector `to` can hold. */
bool value_for_choice(const struct field_class *cls, const struct member *option,
                      const struct field_class *to, struct integer *value);

#endif
