/* A stream class compiled for the walk: its event header, and tables of the classes met so far, by event id.
 */
#ifndef CTF_DECODE_STREAM_PLAN_H
#define CTF_DECODE_STREAM_PLAN_H

#include "ctf/decode/decoder.h"
#include "ctf/decode/header.h"
#include "ctf/decode/plan.h"

/* A fast path for a class whose only step is one string or one sequence, all in whole bytes. The end is
 * worked out for both cases and a mask picks one, because a branch between them could not be predicted. */
struct lone_step {
    uint32_t skip, tail;
    uint32_t string_mask;
    uint32_t length_offset, length_mask, stride;
};

struct class_entry {
    const struct plan *plan; /* NULL until the decoder has met the class, and if it must always handle it. */
    uint64_t align_mask;     /* Of its first field, in bytes. */
    uint32_t bits;           /* Its size, if that is fixed. */
    bool has_lone_step;
    struct lone_step step;
};

/* An event's phase is the offset at which its header ends, modulo this many bytes. It decides the padding. */
enum { PHASES = 8 };

/* For a small class of a fixed size, by phase: the bytes from the last of its header to the first of the
 * next, with the padding before and after its fields. 0 for any other class. */
struct strides {
    uint8_t bytes[PHASES];
};

struct stream_plan {
    const struct stream_class *cls;
    struct header_plan header;
    struct class_entry *entries;
    struct strides *strides;
    uint64_t entry_count;  /* Of both tables. */
    uint64_t simple_count; /* Ids below this have an entry and choose the first form. */
    /* The most cycles between two events that a timestamp can show, and the most that are not suspected of
     * being a small step back. */
    uint64_t stamp_mask, longest_step;
    bool is_packed;   /* Neither the header nor any class met so far is aligned on more than a byte. */
    struct map plans; /* By event id. */
    /* For a strict walk, the tables hold only classes that cannot break a rule after a number of this byte
     * order. ORDER_NONE for any other walk. */
    enum byte_order_seen strict_order;
};

struct stream_plan *stream_plan_compile(struct arena *arena, const struct stream_class *cls, bool is_strict,
                                        runnel_error *err);

/* The plan of one of the stream's classes. The first call compiles it, numbers it from `*plan_count`, and
 * enters it in the tables. */
const struct plan *stream_plan_meet(struct stream_plan *stream, struct arena *arena,
                                    const struct event_class *cls, size_t *plan_count, runnel_error *err);

#endif
