#include "metadata/text.h"

#include "base/utf8.h"

bool text_is_one_character(const char *text, size_t size, uint32_t *code)
{
    if (size == 0 || (size > 1 && utf8_character_size(text, size) != size))
        return false;
    *code = (uint8_t)text[0] & (size == 1 ? 0xFFU : 0x7FU >> size);
    for (size_t i = 1; i < size; i++)
        *code = *code << 6 | ((uint8_t)text[i] & 0x3FU);
    return true;
}

static bool starts_with(const struct buffer *text, const char *mark)
{
    return text->size >= strlen(mark) && memcmp(text->data, mark, strlen(mark)) == 0;
}

bool text_decode(struct buffer *text, runnel_error *err)
{
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF")) {
        struct buffer decoded = { 0 };
        utf8_add_units(&decoded, text->data, text->size, 2, text->data[0] == '\xFE');
        buffer_free(text);
        *text = decoded;
    }
    if (starts_with(text, "\xEF\xBB\xBF")) {
        text->size -= 3;
        memmove(text->data, text->data + 3, text->size);
    }
    return buffer_check(text, err);
}
