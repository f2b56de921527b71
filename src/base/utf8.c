#include "base/utf8.h"

#include "base/bits.h"

bool utf8_add(struct buffer *text, uint32_t code)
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

void utf8_add_units(struct buffer *text, const void *units, size_t size, unsigned unit_bytes, bool big_endian)
{
    const uint8_t *bytes = units;
    for (size_t at = 0; at + unit_bytes <= size; at += unit_bytes) {
        uint32_t code = (uint32_t)load_unsigned(bytes + at, unit_bytes, big_endian);
        uint32_t next =
            unit_bytes == 2 && at + 4 <= size ? (uint32_t)load_unsigned(bytes + at + 2, 2, big_endian) : 0;
        if ((code & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        if (!utf8_add(text, code))
            buffer_add_text(text, UTF8_REPLACEMENT);
    }
}

void add_valid_text(struct buffer *out, const void *text, size_t size)
{
    const char *run = text, *end = run + size;
    for (const char *next = run; next < end;) {
        size_t step = utf8_character_size(next, (size_t)(end - next));
        if (!step) {
            buffer_add(out, run, (size_t)(next - run));
            buffer_add_text(out, UTF8_REPLACEMENT);
            run = next + 1;
        }
        next += MAX(step, 1);
    }
    buffer_add(out, run, (size_t)(end - run));
}
