/* Escaping strings for each output format. Text from a trace stays text: it cannot end its quotes, send
 * commands to a terminal, or run as a formula in a spreadsheet. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/buffer.h"
#include "base/scan.h"

enum escaping { ESCAPE_TEXT, ESCAPE_JSON, ESCAPE_CSV };

/* These write no quotes, except CSV where it needs them. */
void escape_add(struct buffer *out, enum escaping escaping, const void *text, size_t size);

static inline void escape_add_text(struct buffer *out, enum escaping escaping, const char *text)
{
    escape_add(out, escaping, text, strlen(text));
}

/* In quotes; `null` for NULL. */
void json_add_string(struct buffer *out, const char *text);

/* For text that is shown with no quotes: only ASCII's control characters are escaped. */
void escape_add_name(struct buffer *out, const char *name);

/* The same, but tabs and line feeds stay, as babeltrace2 leaves them. */
void escape_add_loose_name(struct buffer *out, const char *name);

/* One byte in the form \x1b, or one character of two or three bytes in the form \u009b. */
void escape_add_code(struct buffer *out, const uint8_t *character, size_t size);

/* Marks the bytes of the vector that may need an escape, and any zero byte. */
static ALWAYS_INLINE byte_vector escape_candidates(enum escaping escaping, byte_vector bytes)
{
    byte_vector common = (bytes < 0x20) | (bytes == 0x7F) | (bytes == '"');
    if (escaping == ESCAPE_CSV)
        return common | (bytes == ',');
    common |= bytes == '\\';
    return escaping == ESCAPE_JSON ? common : common | (bytes == '\'') | (bytes == '?');
}

static inline bool csv_starts_formula(uint8_t first)
{
    return first == '=' || first == '+' || first == '-' || first == '@' || first == '\t' || first == '\r' ||
           first == '\n';
}

#endif
