#include "base/encoding.h"

#include "base/utf8.h"

#include <errno.h>

enum { LONGEST_MARK = 4 };

/* The mark of UTF-32LE starts with that of UTF-16LE, so it comes first. */
static const struct byte_order_mark {
    const char *bytes;
    size_t size, unit_bytes;
    const char *encoding;
} marks[] = {
    { "\xFF\xFE\0\0", 4, 4, "UTF-32LE" }, { "\0\0\xFE\xFF", 4, 4, "UTF-32BE" },
    { "\xFF\xFE", 2, 2, "UTF-16LE" },     { "\xFE\xFF", 2, 2, "UTF-16BE" },
    { "\xEF\xBB\xBF", 3, 0, "UTF-8" },
};

static const struct byte_order_mark *find_mark(const void *bytes, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (size >= marks[i].size && memcmp(bytes, marks[i].bytes, marks[i].size) == 0)
            return &marks[i];
    return NULL;
}

static bool open_converter(struct text_decoder *decoder, const struct byte_order_mark *mark,
                           runnel_error *err)
{
    decoder->converter = iconv_open("UTF-8", mark->encoding);
    if ((intptr_t)decoder->converter != -1) {
        decoder->unit_bytes = mark->unit_bytes;
        return true;
    }
    if (errno == ENOMEM)
        return fail_memory(err);
    return fail(err, RUNNEL_UNSUPPORTED,
                "the text is in %s, which this system's iconv lacks; save it as UTF-8", mark->encoding);
}

static size_t convert(struct text_decoder *decoder, const char *bytes, size_t size, bool is_last,
                      struct buffer *text)
{
    char *from = (char *)bytes;
    size_t left = size;
    while (left) {
        size_t room = left + left / 2; /* Two bytes become at most three. */
        char *to = buffer_reserve(text, room);
        if (!to)
            break;
        size_t result = iconv(decoder->converter, &from, &left, &to, &room);
        buffer_commit(text, to);
        if (result != (size_t)-1 || (errno == EINVAL && !is_last))
            break;
        size_t skipped = MIN(left, decoder->unit_bytes);
        buffer_add_text(text, UTF8_REPLACEMENT);
        from += skipped;
        left -= skipped;
    }
    return size - left;
}

size_t text_decoder_add(struct text_decoder *decoder, const void *bytes, size_t size, bool is_last,
                        struct buffer *text, runnel_error *err)
{
    if (!size || (!decoder->has_started && size < LONGEST_MARK && !is_last))
        return 0;
    const struct byte_order_mark *mark = decoder->has_started ? NULL : find_mark(bytes, size);
    decoder->has_started = true;
    if (mark && mark->unit_bytes && !open_converter(decoder, mark, err))
        return 0;
    size_t start = mark ? mark->size : 0, taken = size - start;
    if (decoder->unit_bytes)
        taken = convert(decoder, (const char *)bytes + start, taken, is_last, text);
    else
        buffer_add(text, (const char *)bytes + start, taken);
    return buffer_check(text, err) ? start + taken : 0;
}

void text_decoder_free(struct text_decoder *decoder)
{
    if (decoder->unit_bytes)
        iconv_close(decoder->converter);
    *decoder = (struct text_decoder){ 0 };
}

bool text_decode(struct buffer *file, runnel_error *err)
{
    if (!buffer_check(file, err) || !find_mark(file->data, file->size))
        return !failed(err);
    struct text_decoder decoder = { 0 };
    struct buffer text = { 0 };
    text_decoder_add(&decoder, file->data, file->size, true, &text, err);
    text_decoder_free(&decoder);
    buffer_free(file);
    *file = text;
    return !failed(err);
}
