/* The code that measures and writes one record: an event, or the beginning of a packet.
 *
 * It knows nothing of contexts, callbacks or locks. A record becomes two static functions, which work on a
 * buffer and a position in bits, and return the position after the record:
 *
 *     uint32_t STEM_measure(uint32_t at, ...);
 *     uint32_t STEM_write(uint8_t *buf, uint32_t at, ...);
 *
 * The first gives more than @MAX_BITS for arguments that cannot be written at all. */
#ifndef GEN_RECORD_CODE_H
#define GEN_RECORD_CODE_H

#include "gen/record.h"

/* Writes the two functions. `inputs` are C expressions, for the calls. */
void record_define(struct generator *g, struct record *record, const char *const inputs[INPUT_COUNT],
                   struct code *out);

/* Defines a function that fills in what is known only at a packet's end, and may be called again as it grows:
 *     void STEM_seal(uint8_t *buf, uint32_t content, uint64_t now, uint32_t discarded); */
void record_define_seal(struct generator *g, const struct record *packet, struct code *out);

#endif
