/* Writing JSON. The writer adds commas, line breaks and escapes; buffer_check() tells of a failure. */
#ifndef BASE_JSON_WRITER_H
#define BASE_JSON_WRITER_H

#include "base/integer.h"
#include "base/number.h"

/* Start with `struct json_writer w = { .out = &buffer };` for metadata, or with json_result_writer(). */
struct json_writer {
    struct buffer *out;
    bool is_terse; /* No white space, except where json_break_line() asks for it. */

    /* Strings are escaped as in JSON Lines, with U+FFFD for a byte that is not valid UTF-8. Otherwise such a
     * byte is taken as Latin-1, so that different names in metadata stay different. */
    bool is_result;

    /* Private. */
    unsigned depth;
    unsigned one_line_depth; /* Of the outermost open container that stays on one line; 0 if none does. */
    bool after_value, after_key, wants_break;
};

/* A writer for what a command gives as its result. */
static inline struct json_writer json_result_writer(struct buffer *out)
{
    return (struct json_writer){ .out = out, .is_terse = true, .is_result = true };
}

enum json_layout { JSON_LINES, JSON_ONE_LINE };

/* `key` is NULL outside an object and after json_put_key(), here and below. */
void json_open_object(struct json_writer *w, const char *key, enum json_layout layout);
void json_open_array(struct json_writer *w, const char *key, enum json_layout layout);
void json_close_object(struct json_writer *w);
void json_close_array(struct json_writer *w);

/* The key of the next value, for one that may hold zero bytes. */
void json_put_key(struct json_writer *w, const char *key, size_t size);

/* Makes the next value of a terse writer start a line. */
void json_break_line(struct json_writer *w);

/* If `text` is NULL, the first writes nothing at all. */
void json_put_text(struct json_writer *w, const char *key, const char *text);
void json_put_sized_text(struct json_writer *w, const char *key, const char *text, size_t size);

void json_put_integer(struct json_writer *w, const char *key, const struct integer *value);
void json_put_bool(struct json_writer *w, const char *key, bool value);
void json_put_null(struct json_writer *w, const char *key);

/* Text that is JSON already. */
void json_put_written(struct json_writer *w, const char *key, const char *json);

/* Starts a value that the caller then appends to the buffer returned. */
struct buffer *json_begin_value(struct json_writer *w, const char *key);

/* Appends a string where a value has been begun. */
void json_add_quoted(struct json_writer *w, const char *text, size_t size);

/* A report may have a great many rows, so the rest is inline: a key that is a literal, which must need no
 * escapes, is then one copy of a known size. */

/* Room for a value of up to NUMBER_ROOM bytes, to be ended with buffer_commit(). NULL for lack of memory. */
static ALWAYS_INLINE char *json_reserve_value(struct json_writer *w, const char *key)
{
    if (!key || !__builtin_constant_p(strlen(key)) || !w->is_terse || w->wants_break)
        return buffer_reserve(json_begin_value(w, key), NUMBER_ROOM);
    char *to = buffer_reserve(w->out, strlen(key) + 4 + NUMBER_ROOM);
    if (!to)
        return NULL;
    *to = ',';
    to += w->after_value;
    w->after_value = true;
    *to++ = '"';
    to = stpcpy(to, key);
    *to++ = '"';
    *to++ = ':';
    return to;
}

static ALWAYS_INLINE void json_put_u64(struct json_writer *w, const char *key, uint64_t value)
{
    char *to = json_reserve_value(w, key);
    if (to)
        buffer_commit(w->out, put_u64(to, value));
}

static ALWAYS_INLINE void json_put_i64(struct json_writer *w, const char *key, int64_t value)
{
    char *to = json_reserve_value(w, key);
    if (to)
        buffer_commit(w->out, put_i64(to, value));
}

/* Writes null if `value` equals `absent`. */
static ALWAYS_INLINE void json_put_i64_or_null(struct json_writer *w, const char *key, int64_t value,
                                               int64_t absent)
{
    char *to = json_reserve_value(w, key);
    if (to)
        buffer_commit(w->out, value == absent ? stpcpy(to, "null") : put_i64(to, value));
}

static ALWAYS_INLINE void json_put_text_or_null(struct json_writer *w, const char *key, const char *text)
{
    char *to = json_reserve_value(w, key);
    if (to)
        buffer_commit(w->out, text ? to : stpcpy(to, "null"));
    if (text)
        json_add_quoted(w, text, strlen(text));
}

#endif
