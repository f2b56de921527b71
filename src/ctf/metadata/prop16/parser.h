/* What the two halves of the parser of proposal 1.6 share. */
#ifndef CTF_METADATA_PROP16_PARSER_H
#define CTF_METADATA_PROP16_PARSER_H

#include "ctf/metadata/tsdl/drafts.h"

struct prop16 {
    struct parser parser;
    bool has_trace;
    uint64_t word_bits; /* 0 until the trace block gives it. */
};

static inline struct prop16 *prop16_of(struct parser *p)
{
    return (struct prop16 *)p;
}

/* Parses `{ key = value; group { key = value; }; }`. A key inside a group is known as "group.key". */
bool prop16_parse_attributes(struct prop16 *draft, struct attributes *block);

/* A type where no name follows it. */
struct type *prop16_parse_type(struct prop16 *draft);

/* A typedef, a type alone, or members if a structure is open; and the semicolon. */
bool prop16_parse_declaration(struct parser *p);

#endif
