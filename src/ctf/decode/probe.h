/* Reading one known field from many events of a class. */
#ifndef CTF_DECODE_PROBE_H
#define CTF_DECODE_PROBE_H

#include "base/scan.h"
#include "ctf/decode/field_access.h"

enum probe_way {
    PROBE_ABSENT,
    PROBE_WORD, /* A little-endian number that one load holds, at a constant place in the event or its packet.
                 */
    PROBE_BITS, /* Any other number of up to 64 bits at such a place. */
    PROBE_STRING, /* Bytes of UTF-8 that start at a constant place in the event. */
    PROBE_GENERAL,
};

/* A zeroed probe is of a field that the class lacks. */
struct probe {
    struct locator locator;
    enum probe_way way;
    uint64_t mask, sign; /* Of PROBE_WORD: its bits, and the highest of them if it is signed. */
    uint32_t start;      /* Of PROBE_STRING: in bits, from the event's body. */
    size_t room;         /* And the most bytes that it can have. */
};

static inline bool field_is_narrow_number(const struct field_class *cls)
{
    return field_is_fixed_integral(cls) && cls->bits - 1 < 64;
}

/* `cls` may be NULL. */
struct probe probe_for(const struct plan *plan, const struct field_class *cls);

/* `name` may be NULL. */
static inline struct probe probe_for_payload(const struct plan *plan, const char *name)
{
    return probe_for(plan, name ? field_at_path(plan->cls->payload, name) : NULL);
}

static inline bool probe_exists(const struct probe *probe)
{
    return probe->way != PROBE_ABSENT;
}

/* Goes into variants and optionals. False if that leaves nothing. */
static inline bool value_unwrap(struct value *value)
{
    while (value->cls->kind == FIELD_OPTIONAL || value->cls->kind == FIELD_VARIANT) {
        if (!value->count)
            return false;
        *value = value_child(value, 0);
    }
    return value->cls->kind != FIELD_NULL;
}

/* Each of these gives false if the event has no such value. */

static inline bool probe_value(const struct probe *probe, struct field_access *access,
                               const runnel_event *event, struct value *value)
{
    return probe_exists(probe) && field_access_get(access, event, &probe->locator, value) &&
           value_unwrap(value);
}

bool probe_find_bits(const struct probe *probe, struct field_access *access, const runnel_event *event,
                     uint64_t *bits);

/* A whole number of 64 bits, signed or not. */
static ALWAYS_INLINE bool probe_bits(const struct probe *probe, struct field_access *access,
                                     const runnel_event *event, uint64_t *bits)
{
    const struct locator *locator = &probe->locator;
    if (probe->way != PROBE_WORD && probe->way != PROBE_BITS)
        return probe_exists(probe) && probe_find_bits(probe, access, event, bits);
    bool is_in_head = locator->reach == REACH_HEAD;
    const uint8_t *base = is_in_head ? event->packet->head : event->packet->base;
    uint64_t position = locator->place.offset + (is_in_head ? 0 : event->body);
    if (LIKELY(probe->way == PROBE_WORD))
        *bits = extend_sign_bit(load_from_bit(base, position) & probe->mask, probe->sign);
    else
        *bits = field_read(locator->cls, base, position);
    return true;
}

bool probe_find_text(const struct probe *probe, struct field_access *access, const runnel_event *event,
                     const char **text, size_t *size);

/* The text lasts until the field access is used again, and has READ_SLACK readable bytes after it. */
static ALWAYS_INLINE bool probe_text(const struct probe *probe, struct field_access *access,
                                     const runnel_event *event, const char **text, size_t *size)
{
    if (probe->way != PROBE_STRING)
        return probe_find_text(probe, access, event, text, size);
    const uint8_t *bytes = event->packet->base + ((event->body + probe->start) >> 3);
    size_t zero = scan_zero(bytes, probe->room);
    *text = (const char *)bytes;
    *size = MIN(zero, probe->room);
    return true;
}

#endif
