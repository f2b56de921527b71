/* An event class compiled for skipping: fields of a fixed size fuse into one constant, and only what the
 * data decides costs a step. Running a plan leaves a mark for each step, and a field is a constant offset
 * from a mark. A plan reports nothing: where it stops, the general decoder takes over. */
#ifndef CTF_DECODE_PLAN_H
#define CTF_DECODE_PLAN_H

#include "ctf/model/model.h"

enum { PLAN_MOST_MARKS = 128 };

/* Mark 0 ends where the event's first field starts. */
struct mark {
    uint64_t start, end;
    uint64_t count; /* As `count` in struct value; for a variable-length integer, its value. */
};

/* Where a field lies. One of a fixed size starts `offset` bits after the end of a mark. Any other has a mark
 * of its own. */
struct place {
    uint32_t mark, offset;
};

#define PLACE_NONE UINT32_MAX

enum step_kind { STEP_STRING, STEP_SEQUENCE, STEP_ALIGN, STEP_LEB128, STEP_REPEAT, STEP_CHOICE };

/* Steps in a row, and the bits after the last. */
struct block {
    struct step *steps;
    size_t step_count;
    uint64_t tail;
};

/* A selector from `low` to `low + span` runs `block`. */
struct branch {
    uint64_t low, span;
    const struct block *block;
};

struct step {
    enum step_kind kind;
    uint32_t mark;
    uint64_t skip;       /* Bits of fixed-size fields to skip before the step. */
    uint64_t align_mask; /* The alignment that follows the skip, minus one. */

    /* Its length or selector. With no source, the length is `count`. */
    const struct field_class *source;
    struct place source_place;
    uint64_t count;

    uint64_t stride, padding; /* STEP_SEQUENCE: the last element has no padding. */
    uint64_t weight;          /* STEP_REPEAT: values in one element. */
    struct block body;
    struct branch *branches; /* STEP_CHOICE. */
    size_t branch_count;
    bool is_optional;
};

static inline bool step_is_string_or_sequence(const struct step *step)
{
    return step->kind == STEP_STRING || step->kind == STEP_SEQUENCE;
}

/* Whether it is one of the common kinds, which step_run_flat() runs inline. */
static ALWAYS_INLINE bool step_is_flat(const struct step *step)
{
    return step_is_string_or_sequence(step) || step->kind == STEP_ALIGN;
}

struct plan {
    const struct event_class *cls;
    /* The plans of one walker are numbered from 0, so that others can keep data for each in an array. */
    size_t number;
    /* The same, but the plans of classes that share their fields have one number between them. */
    size_t shared_number;
    bool is_general; /* The class has something that only the general decoder handles. */
    bool may_be_empty;
    const struct field_class *time_field; /* Of the payload; NULL unless the user's rules name one. */
    uint64_t align_mask;                  /* Of the first field. */
    struct block block;
    uint32_t first_index;
    struct place *places; /* By field index, from `first_index`. */
};

/* How many numbers of each kind a walker has given. */
struct plan_count {
    size_t all, shared;
};

struct plan *plan_compile(struct arena *arena, const struct event_class *cls, runnel_error *err);

/* The place of a field that no array, variant or optional encloses; its mark is PLACE_NONE if it has none. */
static inline struct place plan_place(const struct plan *plan, const struct field_class *cls)
{
    if (plan->is_general || cls->index < plan->first_index)
        return (struct place){ PLACE_NONE, 0 };
    return plan->places[cls->index - plan->first_index];
}

/* The values of a range that a 64-bit field can hold, as `low` to `low + span` in wrapping arithmetic.
 * False if there are none. */
bool range_to_span(const struct range *range, bool is_signed, uint64_t *low, uint64_t *span);

#endif
