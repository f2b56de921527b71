/* An event class compiled for re-encoding, as flat lists of moves. A move copies bits from a place in the
 * class's plan to a written field, so the usual classes need neither the general decoder nor a walk through
 * their structures. */
#ifndef CTF_ENCODE_MOVES_H
#define CTF_ENCODE_MOVES_H

#include "base/array.h"
#include "ctf/decode/event.h"
#include "ctf/encode/packer.h"
#include "ctf/encode/transcode.h"

enum {
    MOST_MOVED_BYTES = 32, /* A copy of a constant size takes no branch on the length. */
    MOST_MOVED_BITS = 57,  /* So many bits fit in one word, wherever in a byte they start. */
};

/* The first two kinds are whole bytes on both sides, and count in bytes. The others count in bits. */
enum move_kind {
    MOVE_BYTES,          /* Up to MOST_MOVED_BYTES, of any number of fields. */
    MOVE_REVERSED_BYTES, /* One number that changes its bit order. */
    MOVE_BITS,           /* Up to MOST_MOVED_BITS, little-endian on both sides. */
    MOVE_NUMBER,         /* Any other number of up to 64 bits. */
};

struct move {
    enum move_kind kind;
    uint32_t from, to, size; /* From the end of its stretch's mark, and from its stretch's start. */
    bool reads_big_endian, writes_big_endian, reverses;
};

static inline bool move_counts_bytes(const struct move *move)
{
    return move->kind == MOVE_BYTES || move->kind == MOVE_REVERSED_BYTES;
}

/* A run of fields that lie at constant offsets in both the source and the result. It may end in one field
 * whose size varies. */
struct stretch {
    uint32_t align_mask, mark, bits;
    struct move *moves;
    size_t move_count;
    const struct field_class *last;
    struct place last_place;
    const struct scope_translation *last_scope; /* NULL if `last` is whole bytes that stay as they are. */
};

/* Zeroed, it is not compiled yet. */
struct moves {
    bool is_compiled, is_usable;
    uint64_t id;
    const struct header_recipe *form; /* The smallest. */
    struct stretch *stretches;
    size_t stretch_count;
    /* The most bits that a header and the stretches write, not counting the last field of each stretch. */
    uint64_t most_bits;
};

bool moves_compile(struct moves *moves, struct arena *arena, const struct event_translation *cls,
                   const struct plan *plan, runnel_error *err);

/* In both calls below, the transcoder's scope is ignored. */

/* Writes what follows the header of the event whose plan left the marks. */
bool moves_run(const struct moves *moves, const uint8_t *base, const struct mark *marks,
               const struct transcoder *job);

/* The hot loop. Writes events of one source packet, in order of time, each under a new header, and returns
 * how many. It stops at `stop_bits`, at a failure, and before any event that needs more care. `table` holds
 * moves by class index, and the transcoder writes to the packer. */
size_t moves_write_events(const struct array *table, const runnel_event *events, size_t count,
                          struct packer *packer, uint64_t stop_bits, const struct transcoder *job);

#endif
