/* What RFC 1.1 and proposal 1.6 have in common: layouts that are fixed, and names that need no declaration.
 */
#ifndef CTF_METADATA_TSDL_DRAFTS_H
#define CTF_METADATA_TSDL_DRAFTS_H

#include "ctf/metadata/packets.h"
#include "ctf/metadata/tsdl/classes.h"
#include "ctf/metadata/tsdl/types.h"

/* Starts a parser and its model. The metadata's own packets give the byte order and the trace's identity. */
void draft_init(struct parser *p, struct model *model, const struct framing *framing, runnel_error *err);

/* The X of `uintX_t`, or 32 for `uint`; 0 for any other name. */
uint32_t draft_predefined_bits(const char *name);

/* Whether a name is that of a built-in header, whose declaration changes nothing. */
bool draft_is_header_name(const char *name);

struct fixed_member {
    const char *name;
    uint32_t bits;
};

/* A structure of byte-packed unsigned integers. A member named `identity` holds the trace's, as bytes. */
struct field_class *draft_fixed_structure(struct parser *p, const struct fixed_member *members, size_t count);

enum { WORD_16, WORD_32, WORD_64, WORD_COUNT };

struct header_choice {
    int compact, extended; /* Type 1 or 2. */
    bool has_missing_fields;
    uint32_t alignments[WORD_COUNT]; /* Of the types that draft_word_name() names. */
    uint32_t offset;
};

const char *draft_word_name(int word);
struct field_class *draft_event_header(struct parser *p, const struct header_choice *choice);

#endif
