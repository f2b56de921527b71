#include "ctf/decode/probe.h"

/* Only fields of a fixed size come before a plan's first step, and their padding is fixed if the event is as
 * well aligned as the step. */
static bool is_first_string(const struct plan *plan, const struct locator *locator)
{
    const struct step *first = plan->block.steps;
    return locator->reach == REACH_STEP && first->mark == locator->place.mark && first->kind == STEP_STRING &&
           first->align_mask <= plan->align_mask && first->skip <= INT32_MAX;
}

static struct probe string_probe(struct locator locator, uint64_t start, uint64_t room)
{
    return (struct probe){ locator, PROBE_STRING, .start = (uint32_t)start, .room = (size_t)room };
}

struct probe probe_for(const struct plan *plan, const struct field_class *cls)
{
    if (!cls)
        return (struct probe){ 0 };
    struct probe probe = { locator_for(plan, cls), .way = PROBE_GENERAL };
    if (probe.locator.reach == REACH_OFFSET && field_is_byte_string(cls))
        return string_probe(probe.locator, probe.locator.place.offset, cls->length);
    /* This one needs no bound, since the walk has found its zero. */
    const struct step *first = plan->block.steps;
    if (is_first_string(plan, &probe.locator))
        return string_probe(probe.locator, align_up(first->skip, first->align_mask + 1), PTRDIFF_MAX);
    if ((probe.locator.reach != REACH_OFFSET && probe.locator.reach != REACH_HEAD) ||
        !field_is_narrow_number(cls))
        return probe;
    probe.way = field_takes_one_load(cls) ? PROBE_WORD : PROBE_BITS;
    probe.mask = low_mask(cls->bits);
    probe.sign = (uint64_t)cls->is_signed << (cls->bits - 1);
    return probe;
}

bool probe_find_bits(const struct probe *probe, struct field_access *access, const runnel_event *event,
                     uint64_t *bits)
{
    struct value value;
    int64_t number;
    if (!probe_value(probe, access, event, &value) || !value_is_whole_number(&value))
        return false;
    if (value_u64(&value, bits))
        return true;
    bool fits = value_i64(&value, &number);
    *bits = (uint64_t)number;
    return fits;
}

bool probe_find_text(const struct probe *probe, struct field_access *access, const runnel_event *event,
                     const char **text, size_t *size)
{
    struct value value;
    if (!probe_value(probe, access, event, &value) || !field_is_text(value.cls))
        return false;
    *text = (const char *)value_text(&value, &access->scratch, size);
    access->is_exhausted |= access->scratch.exhausted;
    return true;
}
