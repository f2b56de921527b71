/* Running a plan. The commonest steps are inline, since the walk and the templates run them for each event.
 */
#ifndef CTF_DECODE_STEPS_H
#define CTF_DECODE_STEPS_H

#include "base/scan.h"
#include "ctf/decode/plan.h"
#include "ctf/decode/value.h"

/* A position that means "the plan gave up". It is past every limit, and adding to it cannot overflow. */
#define STEPS_STOPPED (UINT64_C(1) << 62)

/* Runs the rarer kinds of step from `start`, and returns the end. */
uint64_t step_run_nested(const struct step *step, const uint8_t *base, uint64_t start, uint64_t limit,
                         struct mark *marks);

/* Reads a step's length or selector. That lies before the step's start, and so within the limit. A negative
 * length reads as a huge one. */
static ALWAYS_INLINE uint64_t step_source(const struct step *step, const uint8_t *base,
                                          const struct mark *marks)
{
    if (!step->source)
        return step->count;
    const struct mark *mark = &marks[step->source_place.mark];
    if (UNLIKELY(!field_has_fixed_bits(step->source)))
        return mark->count;
    return field_read(step->source, base, mark->end + step->source_place.offset);
}

static ALWAYS_INLINE uint64_t step_run_flat(const struct step *step, const uint8_t *base, uint64_t start,
                                            uint64_t limit, struct mark *marks)
{
    struct mark *mark = &marks[step->mark];
    if (step->kind == STEP_STRING) {
        mark->count = scan_zero(base + (start >> 3), (size_t)((limit - start) >> 3));
        return start + mark->count * 8 + 8;
    }
    if (step->kind == STEP_ALIGN)
        return start;
    uint64_t count = mark->count = step_source(step, base, marks);
    if (UNLIKELY(count > INT32_MAX))
        return STEPS_STOPPED;
    return start + count * step->stride - (count ? step->padding : 0);
}

/* Runs a plan whose first field is at `position`, and returns where the event ends. That is past `limit`,
 * with the marks unfinished, if the event does not fit or is not plainly valid. */
static ALWAYS_INLINE uint64_t plan_run(const struct plan *plan, const uint8_t *base, uint64_t position,
                                       uint64_t limit, struct mark marks[PLAN_MOST_MARKS])
{
    marks[0].end = position;
    const struct step *step = plan->block.steps;
    for (size_t left = plan->block.step_count; left; left--, step++) {
        uint64_t start = (position + step->skip + step->align_mask) & ~step->align_mask;
        if (UNLIKELY(start > limit))
            return STEPS_STOPPED;
        position = LIKELY(step_is_flat(step)) ? step_run_flat(step, base, start, limit, marks)
                                              : step_run_nested(step, base, start, limit, marks);
        marks[step->mark].start = start;
        marks[step->mark].end = position;
    }
    return position + plan->block.tail;
}

#endif
