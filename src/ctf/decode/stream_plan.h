/* A stream class compiled for the walk: its event header, and tables of the classes met so far, by event id.
 */
#ifndef CTF_DECODE_STREAM_PLAN_H
#define CTF_DECODE_STREAM_PLAN_H

#include "ctf/decode/decoder.h"
#include "ctf/decode/header.h"
#include "ctf/decode/steps.h"

/* A fast path for a class whose only step, if it has any, is one string or one sequence in whole bytes. The
 * end is worked out for every case and masks pick one, because a branch between them could not be predicted.
 */
struct lone_step {
    uint64_t skip; /* Past every limit if the class has no such path. */
    uint32_t tail;
    uint32_t string_mask;
    uint32_t length_offset, length_mask, stride;
};

/* The offset of the byte after the event; STEPS_STOPPED if the whole plan must be run instead. `limit` is in
 * bytes. */
static ALWAYS_INLINE uint64_t lone_step_run(const struct lone_step *step, const uint8_t *base, uint64_t body,
                                            uint64_t limit)
{
    uint64_t start = body + step->skip;
    if (UNLIKELY(start > limit))
        return STEPS_STOPPED;
    uint64_t count = load_le64(base + body + step->length_offset) & step->length_mask;
    uint64_t length = scan_short(base + start) & step->string_mask;
    return UNLIKELY(length == SCAN_SHORT) ? STEPS_STOPPED
                                          : start + step->tail + count * step->stride + length;
}

struct class_entry {
    const struct plan *plan; /* NULL until the decoder has met the class, and if it must always handle it. */
    uint64_t align_mask;     /* Of its first field, in bytes. */
    uint64_t spare_bits;     /* In its last byte, if its last step ends with a byte. */
    uint64_t bits;           /* Its size, if that is fixed. */
    struct lone_step step;
};

/* An event's phase is the offset at which its header ends, modulo this many bytes. It decides the padding. */
enum { PHASES = 8 };

/* For a class of a fixed size, by phase: the bytes from the end of its header to the end of the next, if that
 * has the first form. NO_STRIDE for any other class. */
struct strides {
    uint16_t bytes[PHASES];
};

enum { NO_STRIDE = UINT16_MAX };

enum { LENGTHS_IDS = 128, LENGTHS_BLOCK = 64, LONGEST_LENGTH = 3 * LENGTHS_BLOCK, HAS_STRING = 128 };

/* The tables of lengths.c, by event id, for the classes that have a fixed size or one string. All count
 * bytes.
 */
struct length_rules {
    uint8_t align_masks[LENGTHS_IDS]; /* Of the first field. */
    uint8_t strings[LENGTHS_IDS];     /* From that field to the string, plus HAS_STRING; or 0. */
    /* One more than what is left from the string's zero on, or else from the first field on. 0 for any other
     * class. */
    uint8_t tails[LENGTHS_IDS];
};

/* How many walks go without a way of finding events after it next fails, and how many still do. */
struct backoff {
    unsigned penalty, pause;
};

/* What the walk has learnt of a stream's events. It decides how they are found, and never what is found. */
struct stream_habits {
    unsigned event_bytes; /* The mean size of an event, in sixteenths. */
    /* Out of 256 events: how many have no stride, and how many have no lone step or need the second form. */
    unsigned varying, irregular;
    struct backoff segments, lengths;
};

struct stream_plan {
    const struct stream_class *cls;
    struct header_plan header;
    struct class_entry *entries;
    struct strides *strides;
    struct length_rules *length_rules; /* NULL where lengths cannot be used. */
    uint64_t entry_count;              /* Of both tables. */
    uint64_t simple_count;             /* Ids below this have an entry and choose the first form. */
    /* The most cycles between two events that a timestamp can show, and the most that are not suspected of
     * being a small step back. */
    uint64_t stamp_mask, longest_step;
    bool is_packed; /* Neither the header nor any class met so far is aligned on more than a byte. */
    struct stream_habits habits;
    const struct plan **met;      /* For each entry, the plan of its class once that is compiled. */
    struct map plans;             /* The others, by event id. */
    struct stream_plan *original; /* That of the stream class whose fields this one shares, or NULL. */
    struct map shared_plans;      /* Of an original, by event id: what the classes that share it copy. */
    /* For a strict walk, the tables hold only classes that cannot break a rule after a number of this byte
     * order. ORDER_NONE for any other walk. */
    enum byte_order_seen strict_order;
};

struct stream_plan *stream_plan_compile(struct arena *arena, const struct stream_class *cls, bool is_strict,
                                        runnel_error *err);

/* The plan of one of the stream's classes. The first call compiles it, numbers it from `*plan_count`, and
 * enters it in the tables. */
const struct plan *stream_plan_meet(struct stream_plan *stream, struct arena *arena,
                                    const struct event_class *cls, struct plan_count *plan_count,
                                    runnel_error *err);

#endif
