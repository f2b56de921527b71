/* Metadata text as editors and shells leave it. */
#ifndef METADATA_TEXT_H
#define METADATA_TEXT_H

#include "base/buffer.h"

/* Turns UTF-16 into UTF-8, and drops a byte order mark. */
bool text_decode(struct buffer *text, runnel_error *err);

#endif
