/* The code that measures and writes one record: an event, or the beginning of a packet.
 *
 * It knows nothing of contexts, callbacks or locks. A record becomes two static functions, which work on a
 * buffer and a position in bits, and return the position after the record:
 *
 *     uint32_t STEM_measure(uint32_t at, ...);
 *     uint32_t STEM_write(uint8_t *buf, uint32_t at, ...);
 *
 * The first gives more than @MAX_BITS for arguments that cannot be written at all. */
#ifndef GEN_RECORD_H
#define GEN_RECORD_H

#include "gen/generator.h"

/* What the code around a record supplies. */
enum input {
    INPUT_BUFFER,     /* The packet. */
    INPUT_AT,         /* Where an event starts. A packet's beginning starts at 0. */
    INPUT_LIMIT,      /* The position that writing must not pass; at most @MAX_BITS. */
    INPUT_TIME,       /* The clock's value. */
    INPUT_GAP,        /* That value, less the last that a reader has seen, as uint64_t. */
    INPUT_TOTAL_BITS, /* Of the packet. */
    INPUT_SEQUENCE,   /* The packet's number. */
    INPUT_COUNT,
};

struct parameter {
    const char *type, *name;
    const char *argument; /* What a call passes. */
    const struct member *member;
    struct parameter *length; /* Of a string: its length, taken once. */
    bool is_used;             /* By the function being written. */
    bool is_passed;           /* To either function. */
};

struct record {
    const struct stream_class *stream;
    const struct event_class *event; /* NULL for the beginning of a packet. */
    const char *stem;
    bool starts_on_byte; /* May be set before record_define(), if every record of the stream ends on one. */

    /* Set by record_declare(): what the traced program passes. */
    struct parameter *parameters;
    size_t parameter_count;

    /* Set by record_define(). */
    const char *measure_call, *write_call; /* Expressions. */
    bool write_may_fail;                   /* Sizes are read twice, so the result may be past the limit. */
    bool ends_on_byte;
    uint32_t alignment; /* The largest of any field. */
};

/* Works out the parameters, and defines their types. */
struct record record_declare(struct generator *g, const struct stream_class *stream,
                             const struct event_class *event);

/* ", TYPE NAME" or ", NAME" for each parameter. */
const char *record_parameter_list(struct generator *g, const struct record *record, bool with_types);

/* Writes the two functions. `inputs` are C expressions, for the calls. */
void record_define(struct generator *g, struct record *record, const char *const inputs[INPUT_COUNT],
                   struct code *out);

/* What a function that makes the calls needs: declarations, and then statements that come before both. */
void record_locals(const struct record *record, struct code *out);
void record_prepare(const struct record *record, struct code *out);

/* Defines a function that fills in what is known only at a packet's end, and may be called again as it grows:
 *     void STEM_seal(uint8_t *buf, uint32_t content, uint64_t now, uint32_t discarded); */
void record_define_seal(struct generator *g, const struct record *packet, struct code *out);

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

#endif
