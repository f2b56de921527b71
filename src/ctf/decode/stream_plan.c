#include "ctf/decode/stream_plan.h"

#include "ctf/decode/clock.h"
#include "ctf/decode/payload_time.h"
#include "ctf/decode/strict.h"

enum { DENSE_IDS = 1 << 16 };

/* Without an id in the header, the only class is entry 0 whatever its id. */
static uint64_t entry_index(const struct event_class *cls)
{
    const struct stream_class *stream = cls->stream;
    return stream->event_count == 1 && !field_with_role(stream->event_header, ROLE_EVENT_CLASS_ID) ? 0
                                                                                                   : cls->id;
}

static bool add_entries(struct arena *arena, struct stream_plan *plan, runnel_error *err)
{
    const struct stream_class *stream = plan->cls;
    /* A table may be sparse, but many streams with one large id each must not each get a large one. */
    uint64_t most =
        MIN((uint64_t)DENSE_IDS, 1024 * (uint64_t)stream->event_count) + 4 * (uint64_t)stream->event_count;
    for (size_t i = 0; i < stream->event_count; i++)
        if (entry_index(stream->events[i]) < most)
            plan->entry_count = MAX(plan->entry_count, entry_index(stream->events[i]) + 1);
    plan->entries = ARENA_NEW(arena, struct class_entry, (size_t)plan->entry_count, err);
    plan->strides = ARENA_NEW(arena, struct strides, (size_t)plan->entry_count, err);
    plan->met = ARENA_NEW(arena, const struct plan *, (size_t)plan->entry_count, err);
    if (!plan->entries || !plan->strides || !plan->met)
        return false;
    memset(plan->strides, UINT8_MAX, (size_t)plan->entry_count * sizeof *plan->strides);
    for (size_t i = 0; i < plan->entry_count; i++)
        plan->entries[i].step.skip = STEPS_STOPPED;
    plan->is_packed = plan->header.align_mask == 7;
    if (plan->header.is_simple)
        plan->simple_count = MIN(plan->entry_count, add_saturating(plan->header.forms[0].span, 1));
    const bool suits_lengths = plan->header.is_simple && plan->header.align_mask / 8 < PHASES;
    return !suits_lengths || !CPU_HAS_BYTE_VECTORS() ||
           (plan->length_rules = ARENA_NEW(arena, struct length_rules, 1, err));
}

/* A narrow time that steps back a little looks like a step forward of nearly its whole period. A little is
 * 1/1024 of that: 4 ms of the 4.29 s that 32 bits of nanoseconds hold. Below 32 bits such long steps are
 * common. A header that has a form with the whole time, as LTTng's do, uses it wherever the short one is in
 * doubt. */
static void find_longest_step(struct stream_plan *plan)
{
    unsigned bits = plan->cls->payload_time ? payload_time_bits(plan->cls)
                                            : clock_field_bits(plan->cls->event_header, ROLE_TIMESTAMP);
    bool may_mislead = bits >= 32 && bits < 64;
    plan->stamp_mask = may_mislead ? low_mask(bits) : UINT64_MAX;
    plan->longest_step = plan->stamp_mask - (may_mislead ? plan->stamp_mask >> 10 : 0);
}

struct stream_plan *stream_plan_compile(struct arena *arena, const struct stream_class *cls, bool is_strict,
                                        runnel_error *err)
{
    struct stream_plan *plan = ARENA_NEW(arena, struct stream_plan, 1, err);
    if (!plan)
        return NULL;
    plan->cls = cls;
    plan->strict_order = is_strict ? strict_usual_order(cls->event_header) : ORDER_NONE;
    find_longest_step(plan);
    return header_compile(arena, cls, &plan->header, err) && add_entries(arena, plan, err) ? plan : NULL;
}

static struct lone_step find_lone_step(const struct plan *plan)
{
    const struct lone_step none = { .skip = STEPS_STOPPED };
    const struct step *step = plan->block.steps;
    struct lone_step lone = { .tail = (uint32_t)((plan->block.tail + 7) / 8) };
    if (!plan->block.step_count)
        return lone;
    if (plan->block.step_count > 1 || !step_is_string_or_sequence(step) || step->align_mask > 7 ||
        step->padding || (step->skip | step->stride | step->source_place.offset) % 8)
        return none;
    lone.skip = step->skip / 8;
    if (step->kind == STEP_STRING) {
        lone.string_mask = UINT32_MAX;
        lone.tail++;
        return lone;
    }
    const struct field_class *length = step->source;
    if (!length || length->bits - 1 >= 32 || length->is_signed || length->big_endian || length->reverse_bits)
        return none;
    lone.length_offset = step->source_place.offset / 8;
    lone.length_mask = (uint32_t)low_mask(length->bits);
    lone.stride = (uint32_t)(step->stride / 8);
    return lone;
}

static void find_strides(const struct header_plan *header, const struct plan *plan, struct strides *strides)
{
    if (!header->is_simple || plan->block.step_count || (plan->align_mask | header->align_mask) / 8 >= PHASES)
        return;
    for (uint64_t phase = 0; phase < PHASES; phase++) {
        uint64_t end = align_up(phase * 8, plan->align_mask + 1) + plan->block.tail;
        uint64_t bytes = align_up(end, header->align_mask + 1) / 8 + header->forms[0].simple_bytes - phase;
        strides->bytes[phase] = (uint16_t)MIN(bytes, (uint64_t)NO_STRIDE);
    }
}

static void add_length_rule(struct stream_plan *stream, uint64_t id)
{
    const struct class_entry *entry = &stream->entries[id];
    const struct lone_step *step = &entry->step;
    if (id >= MIN(stream->simple_count, (uint64_t)LENGTHS_IDS) || step->skip == STEPS_STOPPED ||
        step->length_mask || entry->align_mask >= PHASES)
        return;
    /* A string must start by the end of the next block, and is found only if it ends there. */
    const uint64_t head = stream->header.forms[0].simple_bytes + entry->align_mask;
    if (step->string_mask ? head + step->skip > LENGTHS_BLOCK || step->tail > LENGTHS_BLOCK
                          : head + step->tail > LONGEST_LENGTH)
        return;
    struct length_rules *rules = stream->length_rules;
    rules->align_masks[id] = (uint8_t)entry->align_mask;
    rules->strings[id] = (uint8_t)(step->string_mask ? HAS_STRING + step->skip : 0);
    rules->tails[id] = (uint8_t)(step->tail + 1);
}

static void enter(struct stream_plan *stream, uint64_t index, const struct plan *plan)
{
    const uint64_t tail = plan->block.tail;
    stream->entries[index] =
        (struct class_entry){ plan, plan->align_mask / 8, -tail % 8, tail, find_lone_step(plan) };
    find_strides(&stream->header, plan, &stream->strides[index]);
    if (stream->length_rules)
        add_length_rule(stream, index);
}

static bool may_break_rule(const struct stream_plan *stream, const struct event_class *cls)
{
    for (enum scope scope = SCOPE_EVENT_HEADER; stream->strict_order != ORDER_NONE && scope < SCOPE_COUNT;
         scope++)
        if (strict_may_fail(event_scope(cls, scope), stream->strict_order))
            return true;
    return false;
}

static struct plan *compile(struct arena *arena, const struct event_class *cls, struct plan_count *count,
                            runnel_error *err)
{
    struct plan *plan = plan_compile(arena, cls, err);
    if (plan)
        plan->shared_number = count->shared++;
    return plan;
}

/* Classes that share their fields share their steps and places too. Each has a plan that leads to itself. */
static struct plan *compile_or_share(struct stream_plan *stream, struct arena *arena,
                                     const struct event_class *cls, struct plan_count *count,
                                     runnel_error *err)
{
    if (!stream->original)
        return compile(arena, cls, count, err);
    struct map *plans = &stream->original->shared_plans;
    const struct plan *shared = map_get(plans, &cls->id, sizeof cls->id);
    if (!shared && (!(shared = compile(arena, cls, count, err)) ||
                    !map_put(plans, arena, &cls->id, sizeof cls->id, shared, err)))
        return NULL;
    struct plan *plan = ARENA_NEW(arena, struct plan, 1, err);
    if (plan) {
        *plan = *shared;
        plan->cls = cls;
    }
    return plan;
}

const struct plan *stream_plan_meet(struct stream_plan *stream, struct arena *arena,
                                    const struct event_class *cls, struct plan_count *plan_count,
                                    runnel_error *err)
{
    cls = stream->cls->model->events[cls->index]; /* The lender's, if there is one. */
    const uint64_t index = entry_index(cls);
    const bool has_entry = index < stream->entry_count;
    const struct plan *known =
        has_entry ? stream->met[index] : map_get(&stream->plans, &cls->id, sizeof cls->id);
    if (known)
        return known;
    struct plan *plan = compile_or_share(stream, arena, cls, plan_count, err);
    if (!plan || (!has_entry && !map_put(&stream->plans, arena, &cls->id, sizeof cls->id, plan, err)))
        return NULL;
    if (has_entry)
        stream->met[index] = plan;
    plan->number = plan_count->all++;
    plan->time_field = payload_time_field(cls);
    const struct field_class *header = cls->stream->event_header;
    bool may_take_no_bits = plan->may_be_empty && (!header || !header->fixed_bits);
    if (!plan->is_general && !plan->time_field && !may_take_no_bits && has_entry &&
        !may_break_rule(stream, cls))
        enter(stream, index, plan);
    stream->is_packed &= plan->align_mask <= 7;
    return plan;
}
