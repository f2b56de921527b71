#include "ctf/decode/segments_private.h"

#include "ctf/decode/hop_private.h"

enum {
    LEAST_EVENTS = 128,
    MOST_BYTES = NO_STRIDE - 2 * READ_SLACK, /* So NO_STRIDE leads past every segment's stop. */
    SEARCH_BYTES = 256,                      /* How far a guess looks for a header. */
    TRIAL_EVENTS = 3,
    MANY_OF_256 = 48,
};

/* Places count bytes from the origin, which is a multiple of PHASES, to the end of a header of the first
 * form. */
struct segment {
    uint16_t *places; /* Its first, then the one after each event. */
    size_t count;
    uint64_t stop;
};

struct segmenter {
    struct hopper hopper;
    struct found_events *found;
    uint64_t origin, limit; /* In bytes. */
    uint64_t shift;         /* From the byte at which a header starts to its place. */
    const uint8_t *ids;     /* A header's id is at this plus its place. */
    struct segment segments[SEGMENTS];
};

/* What guesses know of the time. */
struct guessed_clock {
    uint64_t now, latest;
};

static void learn(unsigned *share, bool is_so)
{
    *share = *share - (*share + 31) / 32 + 8 * is_so;
}

/* If a few events decode from `start` on, close together in time, gives the start of the next; otherwise 0.
 * That is the better guess, since hops from a wrong place often fall into step with the true events. */
static NEVER_INLINE uint64_t try_start(const struct hopper *hopper, uint64_t start,
                                       struct guessed_clock *clock, struct stream_habits *habits)
{
    struct stream_habits learnt = *habits;
    uint64_t now = clock->now, first = 0;
    struct hop hop = { .next = start };
    for (unsigned i = 0; i < TRIAL_EVENTS; i++) {
        start = hop.next;
        if (!hop_over(hopper, start, false, &hop))
            return 0;
        uint64_t elapsed = (hop.header.stamp - now) & hop.header.stamp_mask;
        if (elapsed > clock->latest - now || (i && elapsed > hop.header.stamp_mask / 4))
            return 0;
        now += elapsed;
        first = i ? first : now;
        learn(&learnt.varying, hopper->strides[hop.header.id].bytes[0] == NO_STRIDE);
        learn(&learnt.irregular,
              hop.entry->step.skip == STEPS_STOPPED || hop.header.end != start + hopper->form.simple_bytes);
    }
    /* A run of zeros would pass every other test. */
    if (now == first && hop.header.stamp_mask)
        return 0;
    clock->now = now;
    *habits = learnt;
    return hop.next;
}

static uint64_t guess_start(const struct hopper *hopper, uint64_t from, uint64_t to,
                            struct guessed_clock *clock, struct stream_habits *habits)
{
    for (uint64_t start = hop_start(hopper, from * 8), next; start < to; start += hopper->align_mask + 1) {
        struct header header;
        read_simple_form(&hopper->form, hopper->base, start, 0, &header);
        uint64_t elapsed = (header.stamp - clock->now) & header.stamp_mask;
        if (((header.id < hopper->simple_count) & (elapsed <= clock->latest - clock->now)) &&
            (next = try_start(hopper, start, clock, habits)) != 0)
            return next;
    }
    return 0;
}

static bool cut(struct segmenter *segmenter, const struct stretch *stretch, uint64_t start, uint64_t bytes)
{
    const struct packet_facts *facts = &stretch->packet->facts;
    const uint64_t share = bytes / SEGMENTS, shift = segmenter->shift;
    bool has_end = facts->end_mask == UINT64_MAX && facts->end > stretch->clock;
    struct guessed_clock clock = { stretch->clock, has_end ? facts->end : UINT64_MAX };
    for (uint64_t i = 0, first = start, next; i < SEGMENTS; i++, first = next) {
        uint64_t from = start + (i + 1) * share;
        next = i + 1 == SEGMENTS
                   ? start + bytes
                   : guess_start(&segmenter->hopper, from, from + MIN(share, (uint64_t)SEARCH_BYTES), &clock,
                                 &stretch->stream_plan->habits);
        if (next <= first || next > start + bytes)
            return false;
        uint16_t *places = segmenter->found->header_ends + i * (SEGMENT_EVENTS + 1);
        *places = (uint16_t)(first + shift);
        segmenter->segments[i] = (struct segment){ places, 0, next + shift };
    }
    return true;
}

/* Each of these gives the next place, or one past every stop if it cannot. */

static NEVER_INLINE uint64_t hop_by_plan(const struct segmenter *segmenter, uint64_t place)
{
    const struct hopper *hopper = &segmenter->hopper;
    const uint64_t origin = segmenter->found->origin - hopper->form.simple_bytes;
    struct hop hop;
    if (!hop_over(hopper, origin + place, false, &hop) ||
        (!hopper->align_mask && hop.end != hop.next * 8 - hop.entry->spare_bits))
        return STEPS_STOPPED;
    segmenter->found->has_second_form |= hop.header.end != segmenter->found->origin + place;
    return hop.next - origin;
}

static ALWAYS_INLINE uint64_t hop_by_lone_step(const struct segmenter *segmenter, uint64_t place, uint64_t id,
                                               bool is_packed)
{
    const struct hopper *hopper = &segmenter->hopper;
    const struct class_entry *entry = &hopper->entries[id];
    const uint64_t origin = segmenter->origin;
    const uint64_t end = lone_step_run(&entry->step, hopper->base, hop_body(entry, origin + place, is_packed),
                                       segmenter->limit);
    return (is_packed ? end : (end + hopper->align_mask) & ~hopper->align_mask) + segmenter->shift;
}

/* A stride is the cheapest hop, but where many events have none, a branch between the two costs more than it
 * saves. */
static ALWAYS_INLINE bool hop_on(const struct segmenter *segmenter, uint64_t *place, uint64_t stop,
                                 bool tries_stride, bool is_packed)
{
    const struct hopper *hopper = &segmenter->hopper;
    uint64_t id = load_le64(segmenter->ids + *place) & hopper->form.id.mask, next = 0;
    bool is_usual =
        LIKELY(id < hopper->simple_count) &&
        ((tries_stride &&
          LIKELY((next = *place + hopper->strides[id].bytes[is_packed ? 0 : *place % PHASES]) <= stop)) ||
         LIKELY((next = hop_by_lone_step(segmenter, *place, id, is_packed)) <= stop));
    if (UNLIKELY(!is_usual) && (next = hop_by_plan(segmenter, *place)) > stop)
        return false;
    *place = next;
    return true;
}

static ALWAYS_INLINE void hop_together(struct segmenter *segmenter, bool tries_stride, bool is_packed)
{
    struct segment *segments = segmenter->segments;
    uint16_t *const first = segments[0].places, *last = first;
    uint64_t places[SEGMENTS];
#pragma GCC unroll 8
    for (size_t i = 0; i < SEGMENTS; i++)
        places[i] = *segments[i].places;
    for (; last != first + SEGMENT_EVENTS; last++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < SEGMENTS; i++) {
            if (UNLIKELY(!hop_on(segmenter, &places[i], segments[i].stop, tries_stride, is_packed)))
                goto stopped;
            last[i * (SEGMENT_EVENTS + 1) + 1] = (uint16_t)places[i];
        }
    }
stopped:
    for (size_t i = 0; i < SEGMENTS; i++)
        segments[i].count = (size_t)(last - first);
}

static NEVER_INLINE void hop_by_strides(struct segmenter *segmenter, bool is_packed)
{
    if (is_packed)
        hop_together(segmenter, true, true);
    else
        hop_together(segmenter, true, false);
}

static NEVER_INLINE void hop_by_lone_steps(struct segmenter *segmenter, bool is_packed)
{
    if (is_packed)
        hop_together(segmenter, false, true);
    else
        hop_together(segmenter, false, false);
}

/* Finishes each segment alone, and appends it to those before. False if one did not arrive at the next. */
static NEVER_INLINE bool join(struct segmenter *segmenter)
{
    struct found_events *found = segmenter->found;
    for (size_t i = 0; i < SEGMENTS; i++) {
        const struct segment segment = segmenter->segments[i];
        size_t count = segment.count;
        uint64_t place = segment.places[count];
        while (place != segment.stop && count < SEGMENT_EVENTS &&
               hop_on(segmenter, &place, segment.stop, true, false))
            segment.places[++count] = (uint16_t)place;
        memmove(found->header_ends + found->count, segment.places, (count + 1) * sizeof *segment.places);
        found->count += count;
        if (place != segment.stop)
            return i + 1 == SEGMENTS;
    }
    return true;
}

static NEVER_INLINE bool find(const struct stretch *stretch, uint64_t start, uint64_t bytes,
                              struct found_events *found)
{
    struct stream_plan *stream = stretch->stream_plan;
    struct segmenter segmenter;
    segmenter.hopper = hopper_for(stream, stretch->packet, false);
    segmenter.found = found;
    segmenter.origin = found->origin = start - start % PHASES;
    segmenter.shift = segmenter.hopper.form.simple_bytes - found->origin;
    segmenter.limit = stretch->packet->limit / 8;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may be just before the window. */
    segmenter.ids = (const uint8_t *)((uintptr_t)stretch->packet->base +
                                      (uintptr_t)(segmenter.hopper.form.id.byte - segmenter.shift));
    found->has_second_form = false;
    if (!cut(&segmenter, stretch, start, bytes) || stream->habits.irregular > 2 * MANY_OF_256)
        return false;
    /* Where most events have a stride, one chain of hops takes no longer than recording the events beside it.
     */
    const bool varies = stream->habits.varying > MANY_OF_256;
    if (stretch->is_recorded && !varies)
        return false;
    (varies ? hop_by_lone_steps : hop_by_strides)(&segmenter, stream->is_packed);
    return join(&segmenter);
}

size_t segments_find(const struct stretch *stretch, size_t room, struct found_events *found)
{
    struct stream_habits *habits = &stretch->stream_plan->habits;
    const uint64_t align_mask = stretch->stream_plan->header.align_mask;
    /* A record has the exact end of the event before, which padding would hide. */
    const bool suits = align_mask == 7 || (!stretch->is_recorded && align_mask / 8 < PHASES);
    const uint64_t start = align_up(stretch->position, align_mask + 1) / 8,
                   stop = MIN(stretch->end, stretch->packet->limit) / 8;
    const uint64_t event_bytes = stretch_event_bytes(stretch);
    const uint64_t wanted = MIN(room, (size_t)SEGMENTS * SEGMENT_EVENTS * 2 / 3) * event_bytes / 16;
    const uint64_t bytes = MIN(MIN(wanted, stop - MIN(stop, start)), (uint64_t)MOST_BYTES);
    found->count = 0;
    if (bytes * 16 < LEAST_EVENTS * event_bytes || !suits || !backoff_allows(&habits->segments))
        return 0;
    if (find(stretch, start, bytes, found))
        backoff_succeed(&habits->segments);
    else
        backoff_fail(&habits->segments);
    if (found->count)
        habits->event_bytes = (unsigned)((found->header_ends[found->count] - found->header_ends[0]) *
                                         (size_t)16 / found->count);
    return found->count = MIN(found->count, room);
}
