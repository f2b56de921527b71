#include "job/lines.h"

#include "base/utf8.h"

#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, LONGEST_LINE = 64 << 20, LONGEST_MARK = 3 };

bool lines_open(struct lines *lines, const char *path, runnel_error *err)
{
    bool is_standard = strcmp(path, "-") == 0;
    *lines = (struct lines){ .name = is_standard ? "standard input" : path };
    lines->descriptor =
        is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    return lines->descriptor >= 0 || fail_errno(err, "open", lines->name);
}

static void drop_front(struct buffer *buffer, size_t size)
{
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer->size -= size;
}

static bool take_mark(struct buffer *raw, const char *mark)
{
    size_t size = strlen(mark);
    bool is_there = raw->size >= size && memcmp(raw->data, mark, size) == 0;
    drop_front(raw, is_there ? size : 0);
    return is_there;
}

static void decode(struct lines *lines)
{
    struct buffer *raw = &lines->raw;
    if (lines->encoding == LINES_UNKNOWN) {
        if (raw->size < LONGEST_MARK && !lines->has_ended)
            return;
        lines->encoding = take_mark(raw, "\xFF\xFE")   ? LINES_UTF16LE
                          : take_mark(raw, "\xFE\xFF") ? LINES_UTF16BE
                                                       : LINES_UTF8;
        if (lines->encoding == LINES_UTF8)
            take_mark(raw, "\xEF\xBB\xBF");
    }
    size_t size = raw->size;
    if (lines->encoding == LINES_UTF8) {
        buffer_add(&lines->text, raw->data, size);
    } else {
        bool big_endian = lines->encoding == LINES_UTF16BE;
        size -= size % 2;
        /* The first half of a surrogate pair waits for the second. */
        if (size && !lines->has_ended && (raw->data[size - 1 - big_endian] & 0xFC) == 0xD8)
            size -= 2;
        utf8_add_units(&lines->text, raw->data, size, 2, big_endian);
    }
    drop_front(raw, size);
}

static bool read_more(struct lines *lines, runnel_error *err)
{
    drop_front(&lines->text, lines->next);
    lines->searched = lines->text.size;
    lines->next = 0;
    if (lines->text.size > LONGEST_LINE) {
        error_set(err, RUNNEL_LIMIT, "this line is longer than the limit of %d MiB", LONGEST_LINE >> 20);
        error_locate(err, lines->name, RUNNEL_NO_OFFSET);
        err->line = lines->number + 1;
        err->column = 1;
        return false;
    }
    char *room = buffer_reserve(&lines->raw, READ_BYTES);
    if (!room)
        return fail_memory(err);
    ssize_t count = read(lines->descriptor, room, READ_BYTES);
    /* A signal that interrupts the wait ends the reading: its handler asked for that. */
    if (count < 0)
        return fail_errno(err, "read", lines->name);
    lines->raw.size += (size_t)count;
    lines->bytes_read += (size_t)count;
    lines->has_ended = !count;
    decode(lines);
    return buffer_check(&lines->text, err);
}

bool lines_next(struct lines *lines, struct source_text *line, runnel_error *err)
{
    const struct buffer *text = &lines->text;
    const char *end = NULL;
    while (!end) {
        size_t left = text->size - lines->searched;
        end = left ? memchr(text->data + lines->searched, '\n', left) : NULL;
        if (!end && lines->has_ended && lines->next < text->size)
            end = text->data + text->size;
        if (!end && (lines->has_ended || !read_more(lines, err)))
            return false;
    }
    *line = (struct source_text){ lines->name, text->data + lines->next,
                                  (size_t)(end - text->data) - lines->next };
    lines->next = lines->searched = MIN(lines->next + line->size + 1, text->size);
    line->size -= line->size && end[-1] == '\r';
    lines->number++;
    return true;
}

void lines_close(struct lines *lines)
{
    if (lines->descriptor >= 0)
        close(lines->descriptor);
    buffer_free(&lines->raw);
    buffer_free(&lines->text);
}
