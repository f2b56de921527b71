/* What the walk records of an event. Its fields stay in the packet until someone asks for them. */
#ifndef CTF_DECODE_EVENT_H
#define CTF_DECODE_EVENT_H

#include "base/bits.h"
#include "ctf/decode/clock.h"
#include "ctf/decode/packet.h"
#include "ctf/decode/plan.h"

struct runnel_event {
    int64_t time; /* Nanoseconds, TIME_NONE or TIME_WIDE. */
    uint64_t cycles;
    const struct plan *plan;
    const struct packet *packet;
    uint64_t start; /* In bits: where the event before it ends. */
    uint64_t body;  /* Its first field after the header. */
};

typedef struct runnel_event runnel_event;

/* The time at any width; WIDE_MIN if it has none. */
static inline struct wide event_wide_time(const runnel_event *event)
{
    if (event->time == TIME_WIDE)
        return clock_time(event->packet->facts.stream->clock, event->packet->origin->shift, event->cycles);
    return event->time == TIME_NONE ? WIDE_MIN : wide_from_i64(event->time);
}

/* An entry in the environment of the event's class, as the event's own trace has it. */
static inline const struct env_entry *event_env_entry(const runnel_event *event,
                                                      const struct env_entry *entry)
{
    return &event->packet->facts.stream->model->env[entry - event->plan->cls->stream->model->env];
}

/* A number that tells an event from the others of its trace. A file, a packet and a bit do not fit in 64
 * bits, so packets are scattered over them. */
static inline uint64_t event_place(const runnel_event *event)
{
    struct wide product = wide_product(
        event->packet->offset + (event->packet->origin->index + 1) * HASH_MULTIPLIER, HASH_MULTIPLIER);
    return (product.high ^ product.low) + event->start;
}

/* Fills all six of the decoder's scopes, and leaves its position at the event's end. A walked event fails
 * only for lack of memory. */
static inline bool decoder_load_event(struct decoder *decoder, const runnel_event *event)
{
    if (!decoder_enter_packet(decoder, event->packet))
        return false;
    const struct event_class *cls = event->plan->cls;
    decoder_begin(decoder, SCOPE_EVENT_HEADER);
    decoder->position = event->start;
    return decoder_scope(decoder, cls->stream->event_header) && decoder_event_body(decoder, cls);
}

#endif
