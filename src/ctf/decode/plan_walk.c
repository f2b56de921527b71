#include "ctf/decode/plan_walk_private.h"

#include "ctf/decode/hop_private.h"
#include "ctf/decode/lengths_private.h"
#include "ctf/decode/segments_private.h"

static ALWAYS_INLINE uint64_t read_any(const struct header_field *field, const uint8_t *base, uint64_t start,
                                       uint64_t option_start)
{
    if (!field->mask)
        return 0;
    return bits_read(base, (field->is_in_option ? option_start : start) + field->offset, field->bits,
                     field->big_endian);
}

static ALWAYS_INLINE bool read_header(const struct stream_plan *stream, const uint8_t *base, uint64_t start,
                                      struct header *header)
{
    const struct header_plan *plan = &stream->header;
    uint64_t selector = read_any(&plan->selector, base, start, start);
    for (size_t i = 0; i < plan->form_count; i++) {
        const struct header_form *form = &plan->forms[i];
        if (selector - form->low > form->span)
            continue;
        uint64_t option = (start + form->option_skip + form->option_align_mask) & ~form->option_align_mask;
        header->id = read_any(&form->id, base, start, option);
        header->stamp = read_any(&form->time, base, start, option);
        header->stamp_mask = form->time.mask;
        header->end = option + form->option_bits;
        return header->id < stream->entry_count;
    }
    return false;
}

/* What the hot loops keep in registers. */
struct walk_registers {
    runnel_event *events; /* NULL to count only. */
    const struct packet *packet;
    struct timescale scale;
    uint64_t position, clock;
    uint64_t fractions; /* The clock, as timescale_fractions() has it. */
    /* How far the clock may advance before it wraps, leaves the timescale's range, or passes the longest
     * step. */
    uint64_t cycles_left;
};

static ALWAYS_INLINE bool progress_begin(struct walk_registers *progress, const struct walk *walk,
                                         runnel_event *events, bool records)
{
    uint64_t last = records ? walk->scale.origin + walk->scale.reach : UINT64_MAX;
    /* A limit on the sum of the steps also limits each step, so no event needs a test of its own. */
    uint64_t cycles_left = MIN(last - walk->clock, walk->stream_plan->longest_step);
    *progress =
        (struct walk_registers){ events,         walk->packet, walk->scale,
                                 walk->position, walk->clock,  timescale_fractions(&walk->scale, walk->clock),
                                 cycles_left };
    return !records || timescale_reaches(&walk->scale, walk->clock);
}

/* Returns false, with the position and the clock unchanged, if the event's time needs the general decoder. */
static ALWAYS_INLINE bool take_event(struct walk_registers *progress, const struct header *header,
                                     const struct plan *plan, uint64_t body, uint64_t end, bool records)
{
    uint64_t elapsed = (header->stamp - progress->clock) & header->stamp_mask;
    if (UNLIKELY(elapsed > progress->cycles_left))
        return false;
    progress->cycles_left -= elapsed;
    uint64_t cycles = progress->clock += elapsed;
    if (records)
        *progress->events++ = (runnel_event){
            timescale_time_of(&progress->scale, progress->fractions += elapsed * progress->scale.numerator),
            cycles,
            plan,
            progress->packet,
            progress->position,
            body,
        };
    progress->position = end;
    return true;
}

/* The hot loop, for headers of whole bytes. It stops before any event that is unusual or may be damaged. */
static ALWAYS_INLINE size_t walk_bytes(struct walk *walk, runnel_event *events, size_t room, bool is_packed,
                                       bool records)
{
    const struct hopper hopper = hopper_for(walk->stream_plan, walk->packet, is_packed);
    const uint64_t stop = (MIN(walk->end, hopper.limit) + 7) / 8;
    struct walk_registers progress;
    if (!progress_begin(&progress, walk, events, records))
        return 0;
    size_t left = room;
    for (uint64_t start = hop_start(&hopper, progress.position); left && LIKELY(start < stop); left--) {
        struct hop hop;
        if (!hop_over(&hopper, start, is_packed, &hop) ||
            !take_event(&progress, &hop.header, hop.entry->plan, hop.body * 8, hop.end, records))
            break;
        start = hop.next;
    }
    walk->position = progress.position;
    walk->clock = progress.clock;
    return room - left;
}

static NEVER_INLINE size_t count_simple(struct walk *walk, size_t room)
{
    return walk->stream_plan->is_packed ? walk_bytes(walk, NULL, room, true, false)
                                        : walk_bytes(walk, NULL, room, false, false);
}

static NEVER_INLINE size_t record_simple(struct walk *walk, runnel_event *events, size_t room)
{
    return walk->stream_plan->is_packed ? walk_bytes(walk, events, room, true, true)
                                        : walk_bytes(walk, events, room, false, true);
}

/* Takes events whose places are known, so that only the clock depends on the event before. */
static ALWAYS_INLINE size_t walk_found(struct walk *walk, const struct found_events *found,
                                       runnel_event *events, bool has_second_form, bool records)
{
    const struct hopper hopper = hopper_for(walk->stream_plan, walk->packet, false);
    const uint64_t origin = found->origin - hopper.form.simple_bytes;
    const uint16_t *place = found->header_ends, *const last = place + found->count;
    struct walk_registers progress;
    if (!progress_begin(&progress, walk, events, records))
        return 0;
    struct header header;
    for (; place != last; place++) {
        if (has_second_form)
            hop_read_header(&hopper, origin + *place, &header);
        else
            read_simple_form(&hopper.form, hopper.base, origin + *place, 0, &header);
        const struct class_entry *entry = &hopper.entries[header.id];
        if (!take_event(&progress, &header, entry->plan, hop_body(entry, header.end, false) * 8,
                        records ? (origin + place[1]) * 8 - entry->spare_bits : 0, records))
            break;
    }
    if (place == found->header_ends)
        return 0;
    struct hop taken = { 0 };
    hop_over(&hopper, origin + place[-1], false, &taken);
    walk->position = taken.end;
    walk->clock = progress.clock;
    return (size_t)(place - found->header_ends);
}

static NEVER_INLINE size_t count_found(struct walk *walk, const struct found_events *found)
{
    return found->has_second_form ? walk_found(walk, found, NULL, true, false)
                                  : walk_found(walk, found, NULL, false, false);
}

static NEVER_INLINE size_t record_found(struct walk *walk, const struct found_events *found,
                                        runnel_event *events)
{
    return found->has_second_form ? walk_found(walk, found, events, true, true)
                                  : walk_found(walk, found, events, false, true);
}

/* Takes events for as long as their lengths are known. Those must cover the first. */
static ALWAYS_INLINE size_t walk_lengths(struct walk *walk, const struct lengths *lengths,
                                         runnel_event *events, size_t room, bool has_padding, bool records)
{
    const struct hopper hopper = hopper_for(walk->stream_plan, walk->packet, !has_padding);
    const uint64_t origin = lengths->start;
    struct walk_registers progress;
    if (!progress_begin(&progress, walk, events, records))
        return 0;
    size_t left = room;
    uint64_t start = hop_start(&hopper, progress.position) - origin, last = 0;
    for (uint64_t length; LIKELY(left) && LIKELY((length = lengths->lengths[start]) != 0); left--) {
        const struct class_entry *entry = &hopper.entries[lengths->ids[start]];
        struct header header;
        read_simple_form(&hopper.form, hopper.base, origin + start, 0, &header);
        if (!take_event(&progress, &header, entry->plan, hop_body(entry, header.end, false) * 8,
                        records ? (origin + start + length) * 8 - entry->spare_bits : 0, records))
            break;
        last = start;
        start = (start + hopper.align_mask + length) & ~hopper.align_mask;
    }
    if (left == room)
        return 0;
    walk->position = records ? progress.position
                             : (origin + last + lengths->lengths[last]) * 8 -
                                   hopper.entries[lengths->ids[last]].spare_bits;
    walk->clock = progress.clock;
    return room - left;
}

static FOR_NEWER_CPU NEVER_INLINE size_t count_by_lengths(struct walk *walk, const struct lengths *lengths,
                                                          size_t room)
{
    return walk->stream_plan->header.align_mask == 7 ? walk_lengths(walk, lengths, NULL, room, false, false)
                                                     : walk_lengths(walk, lengths, NULL, room, true, false);
}

static FOR_NEWER_CPU NEVER_INLINE size_t record_by_lengths(struct walk *walk, const struct lengths *lengths,
                                                           runnel_event *events, size_t room)
{
    return walk->stream_plan->header.align_mask == 7 ? walk_lengths(walk, lengths, events, room, false, true)
                                                     : walk_lengths(walk, lengths, events, room, true, true);
}

static struct stretch stretch_of(const struct walk *walk, const runnel_event *events)
{
    return (struct stretch){ walk->stream_plan, walk->packet, walk->position,
                             walk->end,         walk->clock,  events != NULL };
}

/* An event with no known length is taken the usual way, and the lengths then serve again. */
static NEVER_INLINE size_t walk_small(struct walk *walk, runnel_event *events, size_t room)
{
    struct stream_habits *habits = &walk->stream_plan->habits;
    const struct stretch stretch = stretch_of(walk, events);
    struct lengths lengths;
    if (!lengths_find(&stretch, room, &lengths))
        return 0;
    size_t done = 0, unknown = 0;
    while (done < room && lengths_cover(&lengths, walk->position)) {
        done += events ? record_by_lengths(walk, &lengths, events + done, room - done)
                       : count_by_lengths(walk, &lengths, room - done);
        if (done == room || !lengths_cover(&lengths, walk->position) ||
            !(events ? record_simple(walk, events + done, 1) : count_simple(walk, 1)))
            break;
        unknown++;
        done++;
    }
    lengths_learn(habits, &lengths, walk->position / 8, done, unknown);
    return done;
}

static size_t walk_segments(struct walk *walk, runnel_event *events, size_t room)
{
    const struct stretch stretch = stretch_of(walk, events);
    struct found_events found;
    size_t done = 0;
    if (segments_find(&stretch, room, &found))
        done = events ? record_found(walk, &found, events) : count_found(walk, &found);
    /* A stream whose time often needs the general decoder would waste most of what is found. */
    if (done < found.count)
        backoff_fail(&walk->stream_plan->habits.segments);
    return done;
}

static size_t walk_simple(struct walk *walk, runnel_event *events, size_t room)
{
    size_t done = walk->stream_plan->length_rules ? walk_small(walk, events, room) : 0;
    done = done ? done : walk_segments(walk, events, room);
    return done ? done : events ? record_simple(walk, events, room) : count_simple(walk, room);
}

/* The same for any header that was compiled. */
static NEVER_INLINE size_t walk_any_form(struct walk *walk, runnel_event *events, size_t room)
{
    const struct stream_plan *stream = walk->stream_plan;
    const uint8_t *base = walk->packet->base;
    const uint64_t limit = walk->packet->limit, stop = MIN(walk->end, limit);
    struct walk_registers progress;
    if (!progress_begin(&progress, walk, events, events != NULL))
        return 0;
    struct mark marks[PLAN_MOST_MARKS];
    size_t done = 0;
    for (; done < room; done++) {
        uint64_t start = align_up(progress.position, stream->header.align_mask + 1);
        struct header header;
        if (start >= stop || !read_header(stream, base, start, &header) || !stream->entries[header.id].plan)
            break;
        const struct plan *plan = stream->entries[header.id].plan;
        uint64_t body = align_up(header.end, plan->align_mask + 1),
                 end = plan_run(plan, base, body, limit, marks);
        if (end > limit || !take_event(&progress, &header, plan, body, end, events != NULL))
            break;
    }
    walk->position = progress.position;
    walk->clock = progress.clock;
    return done;
}

size_t walk_with_plans(struct walk *walk, runnel_event *events, size_t room)
{
    const struct header_plan *header = &walk->stream_plan->header;
    size_t done = 0;
    if (!header->is_simple)
        done = header->form_count ? walk_any_form(walk, events, room) : 0;
    else
        done = walk_simple(walk, events, room);
    /* The hot loop stopped at once: the event may be of a form that it does not try. */
    if (header->is_simple && !done && header->form_count > 1U + header->is_second_simple)
        done = walk_any_form(walk, events, 1);
    if (done) {
        walk->last_cycles = walk->clock;
        walk->last_order = walk->stream_plan->strict_order;
    }
    return done;
}
