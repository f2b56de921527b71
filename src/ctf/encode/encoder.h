/* Writing data as the fields of a source class, checked against it. */
#ifndef CTF_ENCODE_ENCODER_H
#define CTF_ENCODE_ENCODER_H

#include "ctf/encode/datum.h"
#include "ctf/encode/keys.h"

/* The encoder of one stream. Its keys remember the values of the packet context. Start with a zeroed one. */
struct encoder {
    struct bit_writer *out;
    const struct scope_translation *scope;
    struct keys keys;
    struct arena arena; /* For wide numbers. */
    struct buffer scratch;
    uint64_t value_count, empty_elements; /* As a reader counts them against its limits. */
};

/* Before a packet context or an event. */
bool encoder_begin(struct encoder *encoder, size_t field_end, runnel_error *err);

/* Writes to the encoder's `out`. */
bool encode_scope(struct encoder *encoder, const struct scope_translation *scope, enum scope which,
                  const runnel_datum *members, runnel_error *err);

/* Matches the items of a list with the members of a structure, which must be asked for in order. */
struct member_pairing {
    const struct field_class *cls;
    const runnel_datum *list;
    size_t next, used;
};

/* For a structure that is written member by member: a packet context. */
bool pairing_begin(struct encoder *encoder, struct member_pairing *pairing, const struct field_class *cls,
                   const runnel_datum *list, runnel_error *err);
bool encode_member(struct encoder *encoder, struct member_pairing *pairing, size_t index, runnel_error *err);
bool pairing_end(const struct member_pairing *pairing, runnel_error *err);

void encoder_free(struct encoder *encoder);

#endif
