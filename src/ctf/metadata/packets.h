/* Metadata that comes in packets, as every dialect but one may have it. */
#ifndef CTF_METADATA_PACKETS_H
#define CTF_METADATA_PACKETS_H

#include "ctf/model/model.h"

struct packet_key;

/* Starts each message about what is missing from a text that `may_lack_text`. */
#define METADATA_CUT_SHORT "the metadata is cut short, and "

enum framing_kind {
    FRAMING_NONE,
    FRAMING_RFC_1_1,
    FRAMING_PROPOSAL_1_6,
    FRAMING_PRE_1_8,
    FRAMING_1_8, /* Also around CTF 2, from LTTng. */
    FRAMING_2,
};

/* What the packets say besides their text. */
struct framing {
    enum framing_kind kind;
    bool big_endian;
    bool is_cut; /* After a failure: the file ends inside a packet, and the text has what is left of it. */
    bool may_lack_text;           /* The file ends early, so what it does not declare may have been lost. */
    uint8_t identity[UUID_BYTES]; /* The UUID, or the session id and then zeros. */
    size_t
        /* Bytes after the last packet that do not start another: too few for a header, or all zero. */
        stray_bytes;
};

/* Whether the metadata is in the packets of a draft that came before CTF 1.8. */
static inline bool framing_is_draft(const struct framing *framing)
{
    return framing->kind == FRAMING_RFC_1_1 || framing->kind == FRAMING_PROPOSAL_1_6 ||
           framing->kind == FRAMING_PRE_1_8;
}

/* Appends the contents of the packets, restored; or all the bytes if they do not start like a packet. */
bool packets_join(const char *file, const uint8_t *bytes, size_t size, const struct packet_key *key,
                  struct framing *framing, struct buffer *text, runnel_error *err);

#endif
