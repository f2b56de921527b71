#include "metadata/text.h"

#include "base/utf8.h"

bool text_add_code_point(struct buffer *text, uint32_t code)
{
    if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000))
        return false;
    static const uint8_t leads[] = { 0x00, 0xC0, 0xE0, 0xF0 };
    unsigned following = (unsigned)((code >= 0x80) + (code >= 0x800) + (code >= 0x10000));
    buffer_add_char(text, (char)(leads[following] | code >> 6 * following));
    while (following--)
        buffer_add_char(text, (char)(0x80 | (code >> 6 * following & 0x3F)));
    return true;
}

bool text_is_one_character(const char *text, size_t size, uint32_t *code)
{
    if (size == 0 || (size > 1 && utf8_character_size(text, size) != size))
        return false;
    *code = (uint8_t)text[0] & (size == 1 ? 0xFFU : 0x7FU >> size);
    for (size_t i = 1; i < size; i++)
        *code = *code << 6 | ((uint8_t)text[i] & 0x3FU);
    return true;
}

static uint32_t load_unit(const char *at, bool big_endian)
{
    return (uint32_t)(uint8_t)at[!big_endian] << 8 | (uint8_t)at[big_endian];
}

static void add_utf16(struct buffer *to, const char *from, size_t size, bool big_endian)
{
    for (size_t at = 0; at + 2 <= size; at += 2) {
        uint32_t code = load_unit(from + at, big_endian);
        uint32_t next = at + 4 <= size ? load_unit(from + at + 2, big_endian) : 0;
        if ((code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        if (!text_add_code_point(to, code))
            buffer_add_text(to, UTF8_REPLACEMENT);
    }
}

static bool starts_with(const struct buffer *text, const char *mark)
{
    return text->size >= strlen(mark) && memcmp(text->data, mark, strlen(mark)) == 0;
}

bool text_decode(struct buffer *text, runnel_error *err)
{
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF")) {
        struct buffer decoded = { 0 };
        add_utf16(&decoded, text->data, text->size, text->data[0] == '\xFE');
        buffer_free(text);
        *text = decoded;
    }
    if (starts_with(text, "\xEF\xBB\xBF")) {
        text->size -= 3;
        memmove(text->data, text->data + 3, text->size);
    }
    return buffer_check(text, err);
}
