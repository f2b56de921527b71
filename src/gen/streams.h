/* What the roles of a stream class's fields ask of its tracer. */
#ifndef GEN_STREAMS_H
#define GEN_STREAMS_H

#include "gen/generator.h"

/* Whether the beginning of a stream's packets has a field with one of these roles. */
bool packet_has_role(const struct stream_class *stream, uint32_t roles);
const struct field_class *packet_field(const struct stream_class *stream, uint32_t roles);

/* Whether a stream's clock may be narrower than one of its timestamps, so that the tracer counts its wraps.
 */
bool stream_counts_wraps(const struct generator *g, const struct stream_class *stream);

/* Whether the form of a stream's event headers depends on the last time written. */
bool stream_tracks_time(const struct stream_class *stream);

/* Whether a packet begins with the whole time, so that its first event can have a short header. */
bool packet_tells_time(const struct stream_class *stream);

/* The roles of the fields that sealing fills in. */
uint32_t packet_late_roles(const struct stream_class *stream);

/* How many bits of a value an integer field holds, from 1 to 64. */
unsigned gen_value_bits(const struct field_class *cls);

#endif
