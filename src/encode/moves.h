/* An event class compiled for re-encoding: a flat list of moves from the places of its plan to written
 * fields. It spares the usual classes the general decoder and a walk through their structures. */
#ifndef ENCODE_MOVES_H
#define ENCODE_MOVES_H

#include "decode/event.h"
#include "encode/transcode.h"

/* Zeroed, it is not compiled yet. */
struct moves {
    bool is_compiled, is_usable;
    struct move *items;
    size_t count;
    uint64_t most_bits; /* That its numbers and alignments take. */
};

bool moves_compile(struct moves *moves, struct arena *arena, const struct event_translation *cls,
                   const struct plan *plan, runnel_error *err);

/* Writes what follows the header of the event whose plan left the marks. The transcoder's scope is ignored.
 */
bool moves_run(const struct moves *moves, const uint8_t *base, const struct mark *marks,
               const struct transcoder *job);

#endif
