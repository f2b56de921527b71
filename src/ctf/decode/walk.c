#include "ctf/decode/walk.h"

#include "ctf/decode/plan_walk_private.h"
#include "ctf/decode/stream_plan.h"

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
