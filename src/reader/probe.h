/* Reading one known field from many events of a class. */
#ifndef READER_PROBE_H
#define READER_PROBE_H

#include "reader/value.h"

/* A zeroed probe is of a field that the class lacks. */
struct probe {
    struct locator locator;
    bool is_direct; /* An integer of up to 64 bits at a constant place in the event or its packet. */
};

static inline bool field_is_narrow_number(const struct field_class *cls)
{
    return cls->kind < FIELD_FLOAT && cls->bits - 1 < 64;
}

/* `cls` may be NULL. */
static inline struct probe probe_for(const struct plan *plan, const struct field_class *cls)
{
    if (!cls)
        return (struct probe){ 0 };
    const struct locator locator = locator_for(plan, cls);
    return (struct probe){ locator, locator.reach <= REACH_HEAD && field_is_narrow_number(cls) };
}

/* `name` may be NULL. */
static inline struct probe probe_for_payload(const struct plan *plan, const char *name)
{
    return probe_for(plan, name ? field_at_path(plan->cls->payload, name) : NULL);
}

static inline bool probe_exists(const struct probe *probe)
{
    return probe->locator.cls != NULL;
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

static inline bool probe_value(const struct probe *probe, struct viewer *viewer, const runnel_event *event,
                               struct value *value)
{
    return probe_exists(probe) && viewer_get(viewer, event, &probe->locator, value) && value_unwrap(value);
}

bool probe_find_bits(const struct probe *probe, struct viewer *viewer, const runnel_event *event,
                     uint64_t *bits);

/* A whole number of 64 bits, signed or not. */
static ALWAYS_INLINE bool probe_bits(const struct probe *probe, struct viewer *viewer,
                                     const runnel_event *event, uint64_t *bits)
{
    const struct locator *locator = &probe->locator;
    if (!probe->is_direct)
        return probe_exists(probe) && probe_find_bits(probe, viewer, event, bits);
    *bits = locator->reach == REACH_HEAD
                ? field_read(locator->cls, event->packet->head, locator->place.offset)
                : field_read(locator->cls, event->packet->base, event->body + locator->place.offset);
    return true;
}

/* The text lasts until the viewer is used again. */
bool probe_text(const struct probe *probe, struct viewer *viewer, const runnel_event *event,
                const char **text, size_t *size);

#endif
