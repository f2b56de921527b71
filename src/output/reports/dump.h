/* Rows that show where each field of a decoded scope lies, and its bytes. */
#ifndef OUTPUT_REPORTS_DUMP_H
#define OUTPUT_REPORTS_DUMP_H

#include "ctf/decode/decoder.h"
#include "output/text/text_value.h"

struct dump {
    struct pen pen;
    const struct decoder *decoder; /* It may have failed, and then shows what came before that. */
    uint64_t offset;               /* Of the packet, in its file. */
    uint64_t position;             /* Where the last field shown ends. */
    struct buffer path;
};

void dump_add_titles(struct buffer *out);

/* The scopes from `first` to `last`, as far as they were decoded. */
void dump_scopes(struct dump *dump, enum scope first, enum scope last);

/* A row for bytes whose meaning is not known. */
void dump_bytes(struct buffer *out, uint64_t offset, const uint8_t *bytes, size_t size);

#endif
