/* Getting from one event to the next, where headers take whole bytes. Where an event starts depends on the
 * event before it, so that chain of dependent loads is kept short: it counts in bytes, and for most classes
 * it is two loads, of the id and of the stride. */
#ifndef CTF_DECODE_HOP_PRIVATE_H
#define CTF_DECODE_HOP_PRIVATE_H

#include "ctf/decode/packet.h"
#include "ctf/decode/stream_plan.h"

struct header {
    uint64_t id, stamp, stamp_mask, end;
};

/* Here `header->end` counts bytes, and the stamp is not masked. */
static ALWAYS_INLINE void read_simple_form(const struct header_form *form, const uint8_t *base,
                                           uint64_t start, uint32_t id_shift, struct header *header)
{
    header->id = load_le64(base + form->id.byte + start) >> id_shift & form->id.mask;
    header->stamp = load_le64(base + form->time.byte + start) >> form->time.shift;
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
    read_simple_form(form, base, start, form->id.shift, header);
    return header->id < stream->entry_count;
}

static NEVER_INLINE uint64_t plan_end(const struct plan *plan, const uint8_t *base, uint64_t position,
                                      uint64_t limit)
{
    struct mark marks[PLAN_MOST_MARKS];
    return plan_run(plan, base, position, limit, marks);
}

/* What stays the same within a packet. It is a copy, so that a loop can keep it in registers. */
struct hopper {
    const struct stream_plan *stream;
    struct header_form form;
    const struct class_entry *entries;
    const struct strides *strides;
    const uint8_t *base;
    uint64_t limit;      /* In bits. */
    uint64_t align_mask; /* Of a header, in bytes. */
    uint64_t simple_count;
};

static ALWAYS_INLINE struct hopper hopper_for(const struct stream_plan *stream, const struct packet *packet,
                                              bool is_packed)
{
    return (struct hopper){
        .stream = stream,
        .form = stream->header.forms[0],
        .entries = stream->entries,
        .strides = stream->strides,
        .base = packet->base,
        .limit = packet->limit,
        .align_mask = is_packed ? 0 : stream->header.align_mask / 8,
        .simple_count = stream->simple_count,
    };
}

/* The byte at which a header starts, if the event before it ends at the bit `position`. */
static ALWAYS_INLINE uint64_t hop_start(const struct hopper *hopper, uint64_t position)
{
    return ((position + 7) / 8 + hopper->align_mask) & ~hopper->align_mask;
}

static ALWAYS_INLINE bool hop_read_header(const struct hopper *hopper, uint64_t start, struct header *header)
{
    read_simple_form(&hopper->form, hopper->base, start, 0, header);
    return LIKELY(header->id < hopper->simple_count) ||
           read_second_form(hopper->stream, hopper->base, start, header);
}

static ALWAYS_INLINE uint64_t hop_body(const struct class_entry *entry, uint64_t header_end, bool is_packed)
{
    return is_packed ? header_end : (header_end + entry->align_mask) & ~entry->align_mask;
}

struct hop {
    struct header header;
    const struct class_entry *entry;
    uint64_t body, next; /* The bytes at which its first field and the next header start. */
    uint64_t end;        /* In bits. */
};

/* `start` is a byte within the limit. False if the event there is unusual or may be damaged. */
static ALWAYS_INLINE bool hop_over(const struct hopper *hopper, uint64_t start, bool is_packed,
                                   struct hop *hop)
{
    struct header *header = &hop->header;
    if (!hop_read_header(hopper, start, header))
        return false;
    const struct class_entry *entry = hop->entry = &hopper->entries[header->id];
    uint64_t stride = hopper->strides[header->id].bytes[is_packed ? 0 : header->end % PHASES], end;
    hop->body = hop_body(entry, header->end, is_packed);
    if (stride != NO_STRIDE) {
        hop->end = hop->body * 8 + entry->bits;
        hop->next = header->end - hopper->form.simple_bytes + stride;
    } else if (LIKELY((end = lone_step_run(&entry->step, hopper->base, hop->body, hopper->limit / 8)) <=
                      hopper->limit / 8)) {
        hop->end = end * 8 - entry->spare_bits;
        hop->next = (end + hopper->align_mask) & ~hopper->align_mask;
    } else {
        hop->end =
            entry->plan ? plan_end(entry->plan, hopper->base, hop->body * 8, hopper->limit) : STEPS_STOPPED;
        hop->next = hop_start(hopper, hop->end);
    }
    return LIKELY(hop->end <= hopper->limit);
}

#endif
