#include "ctf/decode/walk.h"

#include "ctf/decode/hop_private.h"
#include "ctf/decode/segments_private.h"

void walker_free(struct walker *walker)
{
    decoder_free(&walker->decoder);
    arena_free(&walker->arena);
    *walker = (struct walker){ 0 };
}

static struct stream_plan *find_stream_plan(struct walker *walker, const struct stream_class *cls,
                                            runnel_error *err)
{
    const size_t key_size = sizeof(const struct stream_class *);
    struct stream_plan *plan = map_get(&walker->streams, &cls, key_size);
    if (plan)
        return plan;
    plan = stream_plan_compile(&walker->arena, cls, walker->decoder.is_strict, err);
    const struct model *original = cls->model->original;
    if (plan && original && !(plan->original = find_stream_plan(walker, original->streams[cls->index], err)))
        return NULL;
    return plan && map_put(&walker->streams, &walker->arena, &plan->cls, key_size, plan, err) ? plan : NULL;
}

bool walk_begin(struct walker *walker, struct walk *walk, const struct packet *packet, runnel_error *err)
{
    const struct stream_class *cls = packet->facts.stream;
    if (!walk->stream_plan || walk->stream != cls) {
        const struct model *lender = cls->payload_time ? NULL : cls->model->lender;
        walk->stream = cls;
        walk->stream_plan = find_stream_plan(walker, lender ? lender->streams[cls->index] : cls, err);
        timescale_init(&walk->scale, cls->clock, packet->origin->shift);
    }
    walk->packet = packet;
    walk->position = packet->facts.head_bits;
    walk->last_order = packet->facts.last_order;
    return walk->stream_plan != NULL;
}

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
    *progress = (struct walk_registers){ events,         walk->packet, walk->scale,
                                         walk->position, walk->clock,  cycles_left };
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
            timescale_within_reach(&progress->scale, cycles),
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
    struct hopper hopper = hopper_for(walk->stream_plan, walk->packet, true);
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
    hop_read_header(&hopper, origin + place[-1], &header);
    walk->position = (origin + *place) * 8 - hopper.entries[header.id].spare_bits;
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

static size_t walk_simple(struct walk *walk, runnel_event *events, size_t room)
{
    const struct stretch stretch = { walk->stream_plan, walk->packet, walk->position,
                                     walk->end,         walk->clock,  events != NULL };
    struct found_events found;
    size_t done = 0;
    if (segments_find(&stretch, room, &found))
        done = events ? record_found(walk, &found, events) : count_found(walk, &found);
    /* A stream whose time often needs the general decoder would waste most of what is found. */
    if (done < found.count)
        segments_pause(&walk->stream_plan->habits);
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

static size_t walk_with_plans(struct walk *walk, runnel_event *events, size_t room)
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

/* By how many cycles the low bits of `to` are just below those of `from`; 0 if they are not. */
static uint64_t small_step_back(const struct stream_plan *stream, uint64_t from, uint64_t to)
{
    uint64_t step = to - from;
    return step > stream->longest_step && step <= stream->stamp_mask ? stream->stamp_mask - step + 1 : 0;
}

static bool may_use_plans(const struct walk *walk)
{
    const struct stream_plan *stream = walk->stream_plan;
    if (stream->strict_order != ORDER_NONE && walk->position % 8 && walk->last_order != stream->strict_order)
        return false;
    /* Plans detect a step back by comparing an event's time with the clock. That works only if the clock is
     * no earlier than the last event, and is not nearly a whole period after it. */
    return walk->clock >= walk->last_cycles && !small_step_back(stream, walk->last_cycles, walk->clock);
}

static COLD void take_payload_time(struct decoder *decoder, runnel_event *event)
{
    struct value value;
    uint64_t stamp;
    if (decoder_value(decoder, event->plan->time_field, &value) && value_is_whole_number(&value) &&
        (value_u64(&value, &stamp) || (value_width(&value) < 64 && value_i64(&value, (int64_t *)&stamp))))
        event->cycles = decoder->clock =
            clock_advance(decoder->clock, stamp & value_mask(&value), value_mask(&value));
}

static bool decode_event(struct walker *walker, struct walk *walk, runnel_event *event)
{
    struct decoder *decoder = &walker->decoder;
    walk->fault_event = NULL;
    if (!decoder_enter_packet(decoder, walk->packet))
        return false;
    decoder_begin(decoder, SCOPE_EVENT_HEADER);
    decoder->position = walk->position;
    decoder->clock = walk->clock;
    decoder->last_order = walk->last_order;
    if (!decoder_scope(decoder, decoder->stream->event_header))
        return false;
    const struct event_class *cls = walk->fault_event = decoder_event_class(decoder);
    const struct plan *plan =
        cls ? stream_plan_meet(walk->stream_plan, &walker->arena, cls, &walker->plan_count, &decoder->error)
            : NULL;
    if (!plan)
        return false;
    *event = (runnel_event){
        .cycles = decoder->clock,
        .plan = plan,
        .packet = walk->packet,
        .start = walk->position,
        .body = align_up(decoder->position, plan->align_mask + 1),
    };
    if (!decoder_event_body(decoder, cls))
        return false;
    if (UNLIKELY(plan->time_field))
        take_payload_time(decoder, event);
    return decoder->position > walk->position ||
           fail(&decoder->error, RUNNEL_INVALID, "it takes no bits, so the packet would never end");
}

/* The small step back from the last event to `cycles`, unless the packet's own times show that so much time
 * did pass. */
static COLD uint64_t narrow_step_back(const struct walk *walk, uint64_t cycles)
{
    const struct packet_facts *facts = &walk->packet->facts;
    const struct stream_plan *stream = walk->stream_plan;
    bool is_whole_begin = facts->begin_mask > stream->stamp_mask;
    if (facts->end_mask > stream->stamp_mask && cycles <= facts->end)
        return 0;
    uint64_t back = walk->last_cycles || facts->begin_mask ? small_step_back(stream, walk->clock, cycles) : 0;
    return back || is_whole_begin || !walk->last_cycles ? back
                                                        : small_step_back(stream, walk->last_cycles, cycles);
}

static ALWAYS_INLINE bool steps_back(struct walk *walk, uint64_t cycles)
{
    if (cycles < walk->last_cycles) {
        walk->narrow_step_back = 0;
        return true;
    }
    if (LIKELY(cycles - walk->last_cycles <= walk->stream_plan->longest_step))
        return false;
    walk->narrow_step_back = narrow_step_back(walk, cycles);
    return walk->narrow_step_back != 0;
}

/* WALK_FULL if it took one event. */
static enum walk_result walk_with_decoder(struct walker *walker, struct walk *walk, runnel_event *out)
{
    runnel_event event;
    if (!decode_event(walker, walk, &event))
        return WALK_FAILED;
    if (UNLIKELY(steps_back(walk, event.cycles))) {
        walk->last_cycles = event.cycles;
        return WALK_STEPPED_BACK;
    }
    walk->position = walker->decoder.position;
    walk->clock = walker->decoder.clock;
    walk->last_order = walker->decoder.last_order;
    walk->last_cycles = event.cycles;
    if (out) {
        event.time = timescale_time(&walk->scale, event.cycles);
        *out = event;
    }
    return WALK_FULL;
}

enum walk_result walk_events(struct walker *walker, struct walk *walk, runnel_event *events, size_t room,
                             size_t *count)
{
    size_t done = 0;
    enum walk_result result = WALK_FULL;
    while (result == WALK_FULL && done < room && walk->position < walk->end) {
        size_t taken =
            may_use_plans(walk) ? walk_with_plans(walk, events ? events + done : NULL, room - done) : 0;
        if (!taken) {
            result = walk_with_decoder(walker, walk, events ? events + done : NULL);
            taken = result == WALK_FULL;
        }
        done += taken;
    }
    *count += done;
    return walk->position >= walk->end && result == WALK_FULL ? WALK_ENDED : result;
}
