/* Events that keep their time in a field of the payload, which no metadata can say. */
#ifndef CTF_DECODE_PAYLOAD_TIME_H
#define CTF_DECODE_PAYLOAD_TIME_H

#include "ctf/model/model.h"

struct payload_time {
    const char *events; /* A pattern. */
    const char *field;
    uint64_t frequency;
};

/* Gives each stream class in which some event has the field a new clock, which only that field advances. No
 * packet of the model may have been decoded yet. */
bool model_take_payload_time(struct model *model, const struct payload_time *time, runnel_error *err);

/* The field that holds the time of the class's events. If it is NULL, the header decides as usual. */
const struct field_class *payload_time_field(const struct event_class *cls);

/* The width of the widest such field of the stream class. */
unsigned payload_time_bits(const struct stream_class *stream);

#endif
