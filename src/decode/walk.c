#include "decode/walk.h"

#include "decode/header.h"
#include "decode/steps.h"

enum { DENSE_IDS = 1 << 16 };

/* A class whose only step is one string or one sequence, all in whole bytes. Both ends are worked out and one
 * is masked away, since which it is cannot be predicted. */
struct lone_step {
    uint32_t skip, tail;
    uint32_t string_mask;
    uint32_t length_offset, length_mask, stride;
};

enum class_shape { SHAPE_OTHER, SHAPE_FIXED, SHAPE_LONE_STEP };

/* What the walk needs of a class, by event id. */
struct class_entry {
    const struct plan *plan; /* NULL until the decoder has met the class, and if it must always handle it. */
    uint64_t align_mask, bytes; /* In bytes, rounded up. The size is that of a fixed shape. */
    uint64_t bits;
    enum class_shape shape;
    struct lone_step step;
};

struct stream_plan {
    const struct stream_class *cls;
    struct header_plan header;
    struct class_entry *entries;
    uint64_t entry_count;
    uint64_t simple_count; /* Ids below this have an entry and choose the first form. */
    bool is_packed;        /* Neither the header nor any class met so far is aligned on more than a byte. */
    struct map plans;      /* By event id. */
};

struct header {
    uint64_t id, stamp, stamp_mask, end;
};

void walker_free(struct walker *walker)
{
    decoder_free(&walker->decoder);
    arena_free(&walker->arena);
    *walker = (struct walker){ 0 };
}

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
    if (!plan->entries)
        return false;
    plan->is_packed = plan->header.align_mask == 7;
    if (plan->header.is_simple)
        plan->simple_count = MIN(plan->entry_count, add_saturating(plan->header.forms[0].span, 1));
    return true;
}

static struct stream_plan *find_stream_plan(struct walker *walker, const struct stream_class *cls,
                                            runnel_error *err)
{
    const size_t key_size = sizeof(const struct stream_class *);
    struct stream_plan *plan = map_get(&walker->streams, &cls, key_size);
    if (plan)
        return plan;
    plan = ARENA_NEW(&walker->arena, struct stream_plan, 1, err);
    if (!plan)
        return NULL;
    plan->cls = cls;
    bool ok = header_compile(&walker->arena, cls, &plan->header, err) &&
              add_entries(&walker->arena, plan, err) &&
              map_put(&walker->streams, &walker->arena, &plan->cls, key_size, plan, err);
    return ok ? plan : NULL;
}

static bool find_lone_step(const struct plan *plan, struct lone_step *lone)
{
    const struct step *step = plan->block.steps;
    if (plan->block.step_count != 1 || step->kind > STEP_SEQUENCE || step->align_mask > 7 || step->padding ||
        (step->skip | step->stride | step->source_place.offset | plan->block.tail) % 8)
        return false;
    *lone =
        (struct lone_step){ .skip = (uint32_t)(step->skip / 8), .tail = (uint32_t)(plan->block.tail / 8) };
    if (step->kind == STEP_STRING) {
        lone->string_mask = UINT32_MAX;
        lone->tail++;
        return true;
    }
    const struct field_class *length = step->source;
    if (!length || length->bits - 1 >= 32 || length->is_signed || length->big_endian || length->reverse_bits)
        return false;
    lone->length_offset = step->source_place.offset / 8;
    lone->length_mask = (uint32_t)low_mask(length->bits);
    lone->stride = (uint32_t)(step->stride / 8);
    return true;
}

static struct class_entry entry_for(const struct plan *plan)
{
    struct class_entry entry = {
        plan, plan->align_mask / 8, (plan->block.tail + 7) / 8, plan->block.tail, SHAPE_FIXED, { 0 }
    };
    if (plan->block.step_count)
        entry.shape = find_lone_step(plan, &entry.step) ? SHAPE_LONE_STEP : SHAPE_OTHER;
    return entry;
}

static const struct plan *find_plan(struct walker *walker, struct stream_plan *stream,
                                    const struct event_class *cls)
{
    runnel_error *err = &walker->decoder.error;
    struct plan *plan = map_get(&stream->plans, &cls->id, sizeof cls->id);
    if (plan)
        return plan;
    plan = plan_compile(&walker->arena, cls, err);
    if (!plan || !map_put(&stream->plans, &walker->arena, &cls->id, sizeof cls->id, plan, err))
        return NULL;
    plan->number = walker->plan_count++;
    const struct field_class *header = cls->stream->event_header;
    bool may_take_no_bits = plan->may_be_empty && (!header || !header->fixed_bits);
    if (!plan->is_general && !may_take_no_bits && entry_index(cls) < stream->entry_count)
        stream->entries[entry_index(cls)] = entry_for(plan);
    stream->is_packed &= plan->align_mask <= 7;
    return plan;
}

bool walk_begin(struct walker *walker, struct walk *walk, const struct packet *packet, runnel_error *err)
{
    const struct stream_class *cls = packet->facts.stream;
    if (!walk->stream_plan || walk->stream_plan->cls != cls) {
        walk->stream_plan = find_stream_plan(walker, cls, err);
        timescale_init(&walk->scale, cls->clock, packet->origin->shift);
    }
    walk->packet = packet;
    walk->position = packet->facts.head_bits;
    walk->last_order = packet->facts.last_order;
    return walk->stream_plan != NULL;
}

static ALWAYS_INLINE uint64_t read_simple(const struct header_field *field, const uint8_t *header)
{
    return load_le64(header + field->byte) >> field->shift & field->mask;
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

/* Here `header->end` counts bytes. */
static ALWAYS_INLINE void read_simple_form(const struct header_form *form, const uint8_t *base,
                                           uint64_t start, struct header *header)
{
    header->id = read_simple(&form->id, base + start);
    header->stamp = read_simple(&form->time, base + start);
    header->stamp_mask = form->time.mask;
    header->end = start + form->simple_bytes;
}

/* `header` holds the selector, as the first form's id. */
static ALWAYS_INLINE bool read_second_form(const struct stream_plan *stream, const uint8_t *base,
                                           uint64_t start, struct header *header)
{
    const struct header_form *form = &stream->header.forms[1];
    if (!stream->header.is_second_simple || header->id - form->low > form->span)
        return false;
    read_simple_form(form, base, start, header);
    return header->id < stream->entry_count;
}

/* The byte after the event; 0 where the plan must be run after all. */
static ALWAYS_INLINE uint64_t run_lone_step(const struct lone_step *step, const uint8_t *base, uint64_t body,
                                            uint64_t limit)
{
    uint64_t start = body + step->skip;
    if (UNLIKELY(start * 8 > limit))
        return 0;
    uint64_t count = load_le64(base + body + step->length_offset) & step->length_mask;
    uint64_t length = scan_short(base + start) & step->string_mask;
    uint64_t end = start + step->tail + count * step->stride + length;
    return UNLIKELY(length == SCAN_SHORT || end > limit / 8) ? 0 : end;
}

/* What the hot loops keep in registers. */
struct progress {
    runnel_event *events; /* NULL to count only. */
    const struct packet *packet;
    uint64_t position, clock;
};

/* False, with nothing changed, if the event's time needs more care. */
static ALWAYS_INLINE bool take_event(struct progress *progress, const struct timescale *scale,
                                     const struct header *header, const struct plan *plan, uint64_t body,
                                     uint64_t end, bool records)
{
    uint64_t cycles = clock_advance(progress->clock, header->stamp, header->stamp_mask);
    if (UNLIKELY(cycles < progress->clock) || (records && UNLIKELY(!timescale_reaches(scale, cycles))))
        return false;
    if (records)
        *progress->events++ = (runnel_event){
            timescale_within_reach(scale, cycles), cycles, plan, progress->packet, progress->position, body,
        };
    progress->position = end;
    progress->clock = cycles;
    return true;
}

/* The hot loop, for headers of whole bytes. Each event's place hangs on the one before, so it counts in bytes
 * to keep that chain short. It stops before any event that is not plainly good. */
static ALWAYS_INLINE size_t walk_bytes(struct walk *walk, runnel_event *events, size_t room, bool is_packed,
                                       bool records)
{
    const struct stream_plan *stream = walk->stream_plan;
    const struct header_form form = stream->header.forms[0];
    const struct class_entry *entries = stream->entries;
    const uint8_t *base = walk->packet->base;
    const uint64_t limit = walk->packet->limit, stop = (MIN(walk->end, limit) + 7) / 8;
    const uint64_t align_mask = is_packed ? 0 : stream->header.align_mask / 8;
    struct progress progress = { events, walk->packet, walk->position, walk->clock };
    struct mark marks[PLAN_MOST_MARKS];
    size_t left = room;
    for (uint64_t next = (progress.position + 7) / 8; left; left--) {
        uint64_t start = (next + align_mask) & ~align_mask;
        struct header header;
        if (UNLIKELY(start >= stop))
            break;
        read_simple_form(&form, base, start, &header);
        if (header.id >= stream->simple_count && !read_second_form(stream, base, start, &header))
            break;
        const struct class_entry *entry = &entries[header.id];
        uint64_t body = is_packed ? header.end : (header.end + entry->align_mask) & ~entry->align_mask;
        uint64_t end = body * 8 + entry->bits;
        next = body + entry->bytes;
        if (entry->shape == SHAPE_LONE_STEP &&
            LIKELY(next = run_lone_step(&entry->step, base, body, limit))) {
            end = next * 8;
        } else if (entry->shape != SHAPE_FIXED) {
            end = entry->plan ? plan_run(entry->plan, base, body * 8, limit, marks) : STEPS_STOPPED;
            next = (end + 7) / 8;
        }
        if (UNLIKELY(end > limit) ||
            !take_event(&progress, &walk->scale, &header, entry->plan, body * 8, end, records))
            break;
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

/* The same for any header that was compiled. */
static NEVER_INLINE size_t walk_any_form(struct walk *walk, runnel_event *events, size_t room)
{
    const struct stream_plan *stream = walk->stream_plan;
    const uint8_t *base = walk->packet->base;
    const uint64_t limit = walk->packet->limit, stop = MIN(walk->end, limit);
    struct progress progress = { events, walk->packet, walk->position, walk->clock };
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
        if (end > limit || !take_event(&progress, &walk->scale, &header, plan, body, end, events != NULL))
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
        done = events ? record_simple(walk, events, room) : count_simple(walk, room);
    if (header->is_simple && !done && header->form_count > 1)
        done = walk_any_form(walk, events, 1);
    if (done)
        walk->last_cycles = walk->clock;
    return done;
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
    const struct plan *plan = cls ? find_plan(walker, walk->stream_plan, cls) : NULL;
    if (!plan)
        return false;
    *event = (runnel_event){
        .cycles = decoder->clock,
        .plan = plan,
        .packet = walk->packet,
        .start = walk->position,
        .body = align_up(decoder->position, plan->align_mask + 1),
    };
    return decoder_event_body(decoder, cls) &&
           (decoder->position > walk->position ||
            fail(&decoder->error, RUNNEL_INVALID, "it takes no bits, so the packet would never end"));
}

/* WALK_FULL if it took one event. */
static enum walk_result walk_with_decoder(struct walker *walker, struct walk *walk, runnel_event *out)
{
    runnel_event event;
    if (!decode_event(walker, walk, &event))
        return WALK_FAILED;
    if (event.cycles < walk->last_cycles) {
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
        /* Plans compare an event with the clock, which stands for the last event only if it is no earlier. */
        bool has_plans = !walker->decoder.is_strict && walk->clock >= walk->last_cycles;
        size_t taken = has_plans ? walk_with_plans(walk, events ? events + done : NULL, room - done) : 0;
        if (!taken) {
            result = walk_with_decoder(walker, walk, events ? events + done : NULL);
            taken = result == WALK_FULL;
        }
        done += taken;
    }
    *count += done;
    return walk->position >= walk->end && result == WALK_FULL ? WALK_ENDED : result;
}
