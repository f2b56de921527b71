/* The last step before a terminal: whatever a command wrote, no byte of it may move the cursor. */
#ifndef OUTPUT_TERMINAL_H
#define OUTPUT_TERMINAL_H

#include "base/buffer.h"

/* Says which control characters are the output's own. Only its writer can tell the line feeds of a name from
 * those that end lines, so it escapes the former itself. */
enum terminal_content {
    TERMINAL_LINES,    /* Line feeds. */
    TERMINAL_COLOURED, /* Also codes of colour. The writer has escaped every other ESC. */
    TERMINAL_CSV,      /* Line feeds outside quotes. */
    TERMINAL_METADATA, /* Line feeds, CRLF, tabs, and the record separators of CTF 2. */
};

/* Appends whole lines, with an escape in the form \x1b or \u009b for every other control character. */
void terminal_add(struct buffer *out, enum terminal_content content, const char *text, size_t size);

#endif
