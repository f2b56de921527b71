/* A model as one short line, so that a test of a metadata parser is a row: this text, that outline.
 *
 *   u8 s16 f8.24 bool8 bits8   fixed-length fields; uv, sv, boolv and bitsv are of variable length
 *   u8be@16#2/32~c             big-endian, alignment unless usual, base, bitfield unit, clock
 *   u8(A=0 B=1..2|5)           an enumeration
 *   text text[4] blob[16]      strings and bytes
 *   {a:u8 b:u8[a]}             a structure with a sequence; "union" or "null" in front makes it that
 *   u8[<u16>]                  a length stored before the elements
 *   <tag>{A=0:u8}              a variant; with "optional" in front, an optional
 *   u32!magic                  a role */
#ifndef SUPPORT_OUTLINE_H
#define SUPPORT_OUTLINE_H

#include "ctf/metadata/metadata.h"
#include "support/test.h"

void outline_field(struct buffer *out, const struct field_class *cls);
void outline_model(struct buffer *out, const struct model *model);

struct outline_row {
    const char *why, *text, *want;
};

/* How a table's rows become metadata, and what is wanted of each. */
struct outline_table {
    const char *before, *after;                           /* Around each row's text. */
    void (*frame)(struct buffer *file, const char *text); /* NULL for plain text. */
    bool whole_model;                                     /* Otherwise only the last event's payload. */
};

/* A wanted text that starts with "error: ", "lenient: " or "warning: " is part of the message instead of an
 * outline. The first "^" in such a row's text is left out, and marks where the report must point. */
void check_outlines(const struct outline_table *table, const struct outline_row *rows, size_t count);
#define CHECK_OUTLINES(table, rows) check_outlines(table, rows, COUNT_OF(rows))

/* A frame for JSON that is written with ' for " and | for the record separator. */
void frame_json(struct buffer *file, const char *text);

/* The forms of a metadata packet's header. */
enum packet_form { FORM_RFC_1_1, FORM_PROPOSAL_1_6, FORM_PRE_1_8, FORM_1_8, FORM_2 };

void add_metadata_packet(struct buffer *file, enum packet_form form, bool big_endian, const char *text,
                         size_t padding);

#endif
