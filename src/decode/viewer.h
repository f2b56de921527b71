/* Getting at single fields of walked events: through the plan where it can, else through the decoder. */
#ifndef DECODE_VIEWER_H
#define DECODE_VIEWER_H

#include "decode/event.h"
#include "decode/locator.h"

/* Tells an event from every other that is in memory, or was. */
struct event_key {
    const struct packet_origin *origin;
    const uint8_t *base, *head;
    uint64_t offset, start;
};

/* One thread's. A zeroed viewer is ready. */
struct viewer {
    struct decoder decoder;
    struct event_key decoded, marked;
    struct mark marks[PLAN_MOST_MARKS];
    struct buffer scratch;
    struct arena texts; /* Converted for the public API, which also empties it. */
    bool is_exhausted;  /* A value was not given for lack of memory. */
};

/* Makes the decoder's scopes those of the event. */
bool viewer_decode(struct viewer *viewer, const runnel_event *event);

/* The bit after the event's last; 0 for lack of memory. */
uint64_t viewer_event_end(struct viewer *viewer, const runnel_event *event);

bool viewer_find(struct viewer *viewer, const runnel_event *event, const struct locator *locator,
                 struct value *value);

/* False if the event lacks the field. The value lasts until the viewer is given another event. */
static inline bool viewer_get(struct viewer *viewer, const runnel_event *event, const struct locator *locator,
                              struct value *value)
{
    if (locator->reach != REACH_OFFSET)
        return viewer_find(viewer, event, locator, value);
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

void viewer_free(struct viewer *viewer);

#endif
