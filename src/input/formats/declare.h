/* Building a recording's model. Every field is aligned on a byte, so a spooled event has no padding.
 *
 * Names are not copied, and must be constants or in the model's arena. Each call does nothing once `err` has
 * failed, so a run of them needs one check. */
#ifndef INPUT_FORMATS_DECLARE_H
#define INPUT_FORMATS_DECLARE_H

#include "ctf/model/model.h"

struct integer_type {
    unsigned bytes;
    bool is_signed, is_hexadecimal, big_endian;
};

struct field_class *declare_integer(struct model *model, struct integer_type type, runnel_error *err);

/* UTF-8 that ends in a zero byte. */
struct field_class *declare_string(struct model *model, runnel_error *err);

struct field_class *declare_array(struct model *model, struct field_class *element, uint64_t length,
                                  runnel_error *err);
/* An array whose length is the earlier member `length_name` of the same structure. */
struct field_class *declare_sequence(struct model *model, struct field_class *element,
                                     const char *length_name, runnel_error *err);

struct field_class *declare_structure(struct model *model, runnel_error *err);
bool declare_member(struct model *model, struct field_class *structure, const char *name,
                    struct field_class *cls, runnel_error *err);

/* The text is copied. If it is NULL or empty, or the entry exists, nothing is added. */
bool declare_env(struct model *model, const char *name, const char *text, runnel_error *err);

/* These two declare the packets and the event header that a spool makes. `clock` is from model_add_clock().
 */
bool declare_packet_header(struct model *model, runnel_error *err);
const struct stream_class *declare_stream_class(struct model *model, const struct clock_class *clock,
                                                bool has_cpu, runnel_error *err);

#endif
