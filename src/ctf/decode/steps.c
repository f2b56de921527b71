#include "ctf/decode/steps.h"

struct step_run {
    const uint8_t *base;
    uint64_t limit;
    struct mark *marks;
    /* How many more values the event may have. One with more is left to the decoder, which knows the exact
     * limit. */
    uint64_t budget;
};

static uint64_t run_step(struct step_run *run, const struct step *step, uint64_t start);

static uint64_t run_block(struct step_run *run, const struct block *block, uint64_t position)
{
    for (size_t i = 0; i < block->step_count; i++) {
        const struct step *step = &block->steps[i];
        uint64_t start = (position + step->skip + step->align_mask) & ~step->align_mask;
        if (start > run->limit)
            return STEPS_STOPPED;
        position = run_step(run, step, start);
        run->marks[step->mark].start = start;
        run->marks[step->mark].end = position;
    }
    return position + block->tail;
}

static uint64_t run_leb128(const struct step_run *run, const struct step *step, uint64_t start)
{
    const uint8_t *bytes = run->base + (start >> 3);
    uint64_t number = 0;
    for (unsigned i = 0; i < 10; i++) {
        number |= (uint64_t)(bytes[i] & 0x7F) << (i * 7);
        if (bytes[i] < (i < 9 ? 0x80 : 2)) {
            run->marks[step->mark].count = number;
            return start + (i + UINT64_C(1)) * 8;
        }
    }
    return STEPS_STOPPED;
}

static uint64_t run_repeat(struct step_run *run, const struct step *step, uint64_t position)
{
    uint64_t count = step_source(step, run->base, run->marks);
    uint64_t weight = multiply_saturating(count, step->weight);
    if (weight > run->budget)
        return STEPS_STOPPED;
    run->budget -= weight;
    run->marks[step->mark].count = count;
    for (; count; count--) {
        uint64_t end = run_block(run, &step->body, position);
        if (end > run->limit || end == position)
            return STEPS_STOPPED;
        position = end;
    }
    return position;
}

static uint64_t run_choice(struct step_run *run, const struct step *step, uint64_t start)
{
    uint64_t selector = step_source(step, run->base, run->marks);
    for (size_t i = 0; i < step->branch_count; i++)
        if (selector - step->branches[i].low <= step->branches[i].span)
            return run_block(run, step->branches[i].block, start);
    return step->is_optional ? start : STEPS_STOPPED;
}

static uint64_t run_step(struct step_run *run, const struct step *step, uint64_t start)
{
    switch (step->kind) {
    case STEP_LEB128:
        return run_leb128(run, step, start);
    case STEP_REPEAT:
        return run_repeat(run, step, start);
    case STEP_CHOICE:
        return run_choice(run, step, start);
    default:
        return step_run_flat(step, run->base, start, run->limit, run->marks);
    }
}

uint64_t step_run_nested(const struct step *step, const uint8_t *base, uint64_t start, uint64_t limit,
                         struct mark *marks)
{
    struct step_run run = { base, limit, marks, LIMIT_EVENT_VALUES / 2 / PLAN_MOST_MARKS };
    return run_step(&run, step, start);
}
