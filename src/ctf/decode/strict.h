/* The rules about data that only `check` applies. Events that break them can still be read. */
#ifndef CTF_DECODE_STRICT_H
#define CTF_DECODE_STRICT_H

#include "ctf/decode/decoder.h"

/* Checks a value whose children, if any, are all of a fixed size. Fails through `decoder->error`. */
bool strict_check(struct decoder *decoder, const struct value *value);

/* The byte order of the first number in an event header, which may be NULL. Little-endian if it has none. */
enum byte_order_seen strict_usual_order(const struct field_class *header);

/* Whether some data could make a field of this class, which may be NULL, break a rule. It assumes that a
 * number before the field, if that ends inside a byte, has the `usual` order; if the answer is no, the same
 * holds after the field. */
bool strict_may_fail(const struct field_class *cls, enum byte_order_seen usual);

#endif
