#include "metadata/text.h"

#include "base/utf8.h"

static bool starts_with(const struct buffer *text, const char *mark)
{
    return text->size >= strlen(mark) && memcmp(text->data, mark, strlen(mark)) == 0;
}

/* By its byte order mark, or by two ASCII characters: every dialect starts with those. */
static bool is_utf16(const struct buffer *text, bool big_endian)
{
    const char *at = text->data;
    return starts_with(text, big_endian ? "\xFE\xFF" : "\xFF\xFE") ||
           (text->size >= 4 && !at[!big_endian] && !at[2 + !big_endian] && at[big_endian] &&
            at[2 + big_endian]);
}

bool text_decode(struct buffer *text, runnel_error *err)
{
    bool big_endian = is_utf16(text, true);
    if (big_endian || is_utf16(text, false)) {
        struct buffer decoded = { 0 };
        utf8_add_units(&decoded, text->data, text->size, 2, big_endian);
        buffer_free(text);
        *text = decoded;
    }
    if (starts_with(text, "\xEF\xBB\xBF")) {
        text->size -= 3;
        memmove(text->data, text->data + 3, text->size);
    }
    return buffer_check(text, err);
}
