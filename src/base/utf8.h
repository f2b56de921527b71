/* Writing UTF-8. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/buffer.h"
#include "base/utf8_check.h"

#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* False, with nothing added, for a surrogate or a number past U+10FFFF. */
bool utf8_add(struct buffer *text, uint32_t code);

/* Converts the whole units of UTF-16 or UTF-32 text. Each invalid unit becomes U+FFFD. */
void utf8_add_units(struct buffer *text, const void *units, size_t size, unsigned unit_bytes,
                    bool big_endian);

/* Appends the text, with U+FFFD for each byte that is not part of a character. */
void add_valid_text(struct buffer *out, const void *text, size_t size);

#endif
