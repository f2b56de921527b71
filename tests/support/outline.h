/* A model as one short line, so that a test of a metadata parser is a row: this text, that outline.
 *
 *   u8 s16 f8.24       numbers, then "be", "@alignment" unless usual, "#base", "/unit" of a bitfield,
 * "~clock" u8(A=0 B=1..2|5)   an enumeration            text text[4] blob[16]   strings and bytes {a:u8
 * b:u8[a]}     a structure, a sequence   u8[<u16>]               a length stored before the elements
 *   <tag>{A=0:u8}      a variant                 u32!magic               a role */
#ifndef SUPPORT_OUTLINE_H
#define SUPPORT_OUTLINE_H

#include "metadata/metadata.h"
#include "support/test.h"

struct outline_row {
    const char *why, *text, *want;
};

/* How a table's rows become metadata, and what is wanted of each. */
struct outline_table {
    const char *before, *after;                           /* Around each row's text. */
    void (*frame)(struct buffer *file, const char *text); /* NULL for plain text. */
    bool whole_model;                                     /* Otherwise only the last event's payload. */
};

/* A wanted text that starts with "error: " or "lenient: " is part of the message instead of an outline. The
 * first "^" in such a row's text is left out, and marks where the report must point. */
void check_outlines(const struct outline_table *table, const struct outline_row *rows, size_t count);
#define CHECK_OUTLINES(table, rows) check_outlines(table, rows, COUNT_OF(rows))

/* The forms of a metadata packet's header. */
enum packet_form { FORM_RFC_1_1, FORM_PROPOSAL_1_6, FORM_PRE_1_8, FORM_1_8, FORM_2 };

void add_metadata_packet(struct buffer *file, enum packet_form form, bool big_endian, const char *text,
                         size_t padding);

#endif
