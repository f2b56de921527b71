/* Getting at single fields of walked events: through the plan where it can, else through the decoder. */
#ifndef CTF_DECODE_FIELD_ACCESS_H
#define CTF_DECODE_FIELD_ACCESS_H

#include "ctf/decode/event.h"
#include "ctf/decode/locator.h"

/* Identifies an event among all that have been read, even if its memory has been used again. */
struct event_key {
    const struct packet_origin *origin;
    const uint8_t *base, *head;
    uint64_t offset, start;
};

/* It belongs to one thread. Start with a zeroed one. */
struct field_access {
    struct decoder decoder;
    struct event_key decoded, marked;
    struct mark marks[PLAN_MOST_MARKS];
    struct buffer scratch;
    struct arena texts; /* Converted for the public API, which also empties it. */
    bool is_exhausted;  /* An allocation failed, so some value could not be given. */
};

/* Makes the decoder's scopes those of the event. */
bool field_access_decode(struct field_access *access, const runnel_event *event);

/* The bit after the event's last; 0 for lack of memory. */
uint64_t field_access_event_end(struct field_access *access, const runnel_event *event);

bool field_access_find(struct field_access *access, const runnel_event *event, const struct locator *locator,
                       struct value *value);

/* False if the event lacks the field. The value lasts until a call is made for another event. */
static inline bool field_access_get(struct field_access *access, const runnel_event *event,
                                    const struct locator *locator, struct value *value)
{
    if (locator->reach != REACH_OFFSET)
        return field_access_find(access, event, locator, value);
    *value = value_at(locator->cls, event->packet->base, event->body + locator->place.offset);
    return true;
}

/* The value of a locator of REACH_STEP. */
static inline struct value value_from_mark(const struct field_class *cls, const uint8_t *base,
                                           const struct mark *mark)
{
    uint64_t count = field_is_leb128(cls) ? (mark->end - mark->start) / 8 : mark->count;
    return (struct value){ cls, base, mark->start, count, NULL };
}

void field_access_free(struct field_access *access);

#endif
