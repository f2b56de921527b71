/* Text files as editors and shells save them: UTF-8, unless a byte order mark names another encoding. */
#ifndef BASE_ENCODING_H
#define BASE_ENCODING_H

#include "base/buffer.h"

#include <iconv.h>

/* Decodes one file that arrives in pieces. Zeroed, it is ready. */
struct text_decoder {
    bool has_started;
    size_t unit_bytes; /* 0 for UTF-8, which needs no converter. */
    iconv_t converter;
};

/* Appends the bytes to `text` as UTF-8, without the mark. An invalid unit of UTF-16 or UTF-32 becomes U+FFFD.
 * Returns how many bytes it took: unless they are the last, the rest must be given again with what follows.
 */
size_t text_decoder_add(struct text_decoder *decoder, const void *bytes, size_t size, bool is_last,
                        struct buffer *text, runnel_error *err);

void text_decoder_free(struct text_decoder *decoder);

/* Replaces the bytes of a whole file by its text. */
bool text_decode(struct buffer *file, runnel_error *err);

#endif
