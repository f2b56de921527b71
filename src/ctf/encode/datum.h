/* Reading a datum as what a field needs. A failure names the source field `cls`. */
#ifndef CTF_ENCODE_DATUM_H
#define CTF_ENCODE_DATUM_H

#include "ctf/encode/put.h"

#include <runnel/datum.h>

/* Whether it is an integer, which is then stored. The arena is used only past 64 bits; check `err`. */
bool datum_is_integer(const runnel_datum *datum, struct arena *arena, struct integer *value,
                      runnel_error *err);

/* Also takes a label, and a list with an item named "value", as JSON Lines shows an enumeration. */
bool datum_to_integer(const runnel_datum *datum, const struct field_class *cls, struct arena *arena,
                      struct integer *value, runnel_error *err);

bool datum_put_float(const runnel_datum *datum, const struct field_class *cls, const struct field_class *to,
                     struct bit_writer *out, runnel_error *err);

/* The bytes of a string in its encoding, or of a BLOB. They may be in `scratch`. */
bool datum_to_bytes(const runnel_datum *datum, const struct field_class *cls, struct buffer *scratch,
                    runnel_datum *bytes, runnel_error *err);

/* `wanted` is, for example, "a string". */
COLD void report_mismatch(runnel_error *err, const struct field_class *cls, const char *wanted,
                          const runnel_datum *datum);
#define fail_mismatch(...) (report_mismatch(__VA_ARGS__), false)

#endif
