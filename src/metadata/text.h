/* Metadata text as editors and shells leave it. */
#ifndef METADATA_TEXT_H
#define METADATA_TEXT_H

#include "base/buffer.h"

/* Turns UTF-16 that has a byte order mark into UTF-8, and drops the mark of either. */
bool text_decode(struct buffer *text, runnel_error *err);

/* Whether the text is one byte, or one character in UTF-8. */
bool text_is_one_character(const char *text, size_t size, uint32_t *code);

#endif
