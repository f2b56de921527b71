/* An event header compiled to a few loads, by its shape and its roles. The shapes covered are a structure
 * of a fixed size, and one that ends in a variant of such: the compact and extended headers. */
#ifndef CTF_DECODE_HEADER_H
#define CTF_DECODE_HEADER_H

#include "ctf/model/model.h"

/* An unsigned field of up to 64 bits. With a mask of 0 it is absent, and reads as 0. */
struct header_field {
    uint64_t mask;
    uint32_t offset, bits;
    uint32_t byte, shift; /* The same place, for a little-endian load from a byte boundary. */
    bool big_endian;
    bool is_in_option; /* Its offset counts from the option's start, not from the header's. */
};

/* The layout for selectors from `low` to `low + span`. */
struct header_form {
    uint64_t low, span;
    uint64_t option_skip, option_align_mask, option_bits;
    struct header_field id, time;
    uint64_t simple_bytes; /* The size of the header in this form, if the form is simple. */
};

struct header_plan {
    uint64_t align_mask;
    struct header_field selector;
    /* The likeliest form is first. There are none if the header cannot be compiled. */
    struct header_form *forms;
    size_t form_count;
    /* The first form can be read with `byte` and `shift` alone, all from the header's start. Its id starts a
     * byte, and is its selector, if it has one. */
    bool is_simple;
    /* The second form can be read in that way too. Most events of a kernel trace have it. */
    bool is_second_simple;
};

bool header_compile(struct arena *arena, const struct stream_class *stream, struct header_plan *plan,
                    runnel_error *err);

#endif
