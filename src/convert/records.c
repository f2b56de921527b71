#include "convert/records.h"

#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, LONGEST_RECORD = 64 << 20, END_OF_TEXT = -1 };

bool records_open(struct records *records, const char *path, runnel_error *err)
{
    bool is_standard = strcmp(path, "-") == 0;
    *records = (struct records){ .name = is_standard ? "standard input" : path, .line = 1, .column = 1 };
    records->descriptor =
        is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    return records->descriptor >= 0 || fail_errno(err, "open", records->name);
}

static struct source_text current(const struct records *records)
{
    const char *text = records->text.data ? records->text.data + records->start : "";
    return (struct source_text){ records->name, text, records->size };
}

void records_locate(const struct records *records, runnel_error *err)
{
    const struct source_text record = current(records);
    error_locate_in_text(err, &record, 0);
    err->column += err->line == 1 ? records->column - 1 : 0;
    err->line += records->line - 1;
}

static bool refuse(const struct records *records, const char *message, runnel_error *err)
{
    if (failed(err))
        return false;
    error_set(err, RUNNEL_INVALID, "%s", message);
    records_locate(records, err);
    return false;
}

static void drop_front(struct buffer *buffer, size_t size)
{
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer->size -= size;
}

/* Keeps the text from `start` on. False if there is no more, or with `err` set. */
static bool read_more(struct records *records, runnel_error *err)
{
    struct buffer *raw = &records->raw;
    if (records->has_ended || failed(err))
        return false;
    drop_front(&records->text, records->start);
    records->start = 0;
    if (records->text.size > LONGEST_RECORD) {
        error_set(err, RUNNEL_LIMIT, "this event is longer than the limit of %d MiB", LONGEST_RECORD >> 20);
        records_locate(records, err);
        return false;
    }
    char *room = buffer_reserve(raw, READ_BYTES);
    if (!room)
        return fail_memory(err);
    ssize_t count = read(records->descriptor, room, READ_BYTES);
    /* A signal that interrupts the read is a request to stop, so the read is not tried again. */
    if (count < 0)
        return fail_errno(err, "read", records->name);
    raw->size += (size_t)count;
    records->bytes_read += (size_t)count;
    records->has_ended = !count;
    drop_front(raw, text_decoder_add(&records->decoder, raw->data, raw->size, !count, &records->text, err));
    error_locate(err, records->name, RUNNEL_NO_OFFSET);
    return !failed(err);
}

/* The byte at this distance from `start`. A failure counts as the end. */
static inline int peek(struct records *records, size_t distance, runnel_error *err)
{
    while (UNLIKELY(records->start + distance >= records->text.size))
        if (!read_more(records, err))
            return END_OF_TEXT;
    return (unsigned char)records->text.data[records->start + distance];
}

static void pass(struct records *records, size_t size)
{
    for (; size; size--) {
        char byte = records->text.data[records->start++];
        records->line += byte == '\n';
        records->column = byte == '\n' ? 1 : records->column + ((byte & 0xC0) != 0x80);
    }
}

static bool is_space(int byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

/* Returns the byte that follows. */
static int pass_spaces(struct records *records, runnel_error *err)
{
    int byte;
    while (is_space(byte = peek(records, 0, err)))
        pass(records, 1);
    return byte;
}

static size_t measure_line(struct records *records, runnel_error *err)
{
    size_t size = 0;
    while (peek(records, size, err) != END_OF_TEXT) {
        const char *line = records->text.data + records->start;
        size_t known = records->text.size - records->start;
        const char *end = memchr(line + size, '\n', known - size);
        if (end)
            return (size_t)(end - line);
        size = known;
    }
    return size;
}

/* Finds the end of a JSON value by matching brackets and quotes only. The parser checks the rest. */
static size_t measure_value(struct records *records, runnel_error *err)
{
    size_t size = 0, depth = 0;
    bool is_in_string = false, is_escaped = false;
    for (int byte; (byte = peek(records, size, err)) != END_OF_TEXT; size++) {
        if (is_in_string && byte == '\n')
            return size + 1;
        if (is_in_string) {
            is_in_string = is_escaped || byte != '"';
            is_escaped = !is_escaped && byte == '\\';
        } else if (byte == '"') {
            is_in_string = true;
        } else if (byte == '{' || byte == '[') {
            depth++;
        } else if (!depth && (byte == ',' || byte == ']' || byte == '}' || is_space(byte))) {
            return MAX(size, 1);
        } else if ((byte == '}' || byte == ']') && !--depth) {
            return size + 1;
        }
    }
    return size;
}

/* Passes the "]". Always false, as no event follows. */
static bool end_array(struct records *records, runnel_error *err)
{
    pass(records, 1);
    if (pass_spaces(records, err) != END_OF_TEXT)
        refuse(records, "the array of events has ended, but more text follows it", err);
    return false;
}

/* Passes the "[" or the "," that comes next. False if no event follows. */
static bool pass_separator(struct records *records, runnel_error *err)
{
    int separator = pass_spaces(records, err);
    bool is_first = records->layout == LAYOUT_UNKNOWN;
    records->layout = LAYOUT_ARRAY;
    if (separator == ']')
        return end_array(records, err);
    if (separator != END_OF_TEXT && !is_first && separator != ',')
        return refuse(records, "expected \",\" or \"]\" after an event", err);
    pass(records, separator != END_OF_TEXT);
    int next = pass_spaces(records, err);
    if (next == ']' && is_first)
        return end_array(records, err);
    if (next == ']' || next == ',')
        return refuse(records, "expected an event here", err);
    return next != END_OF_TEXT || refuse(records, "the file ends inside its array of events", err);
}

/* Moves `start` to the next record. False if there is none. */
static bool find_record(struct records *records, runnel_error *err)
{
    int first = pass_spaces(records, err);
    if (records->layout == LAYOUT_ARRAY || (records->layout == LAYOUT_UNKNOWN && first == '['))
        return pass_separator(records, err);
    if (records->layout == LAYOUT_UNKNOWN && first != END_OF_TEXT) {
        int second = peek(records, 1, err);
        records->layout = first == '{' && (second == '\n' || second == '\r') ? LAYOUT_INDENTED : LAYOUT_LINES;
    }
    return first != END_OF_TEXT;
}

bool records_next(struct records *records, struct source_text *record, runnel_error *err)
{
    /* A line is followed by its end, so its columns need no counting. */
    if (records->layout == LAYOUT_LINES)
        records->start += records->size;
    else
        pass(records, records->size);
    records->size = 0;
    if (!find_record(records, err))
        return false;
    records->size =
        records->layout == LAYOUT_LINES ? measure_line(records, err) : measure_value(records, err);
    *record = current(records);
    return !failed(err);
}

void records_close(struct records *records)
{
    if (records->descriptor >= 0)
        close(records->descriptor);
    text_decoder_free(&records->decoder);
    buffer_free(&records->raw);
    buffer_free(&records->text);
}
