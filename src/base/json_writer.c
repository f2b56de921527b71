#include "base/json_writer.h"

#include "base/escape.h"
#include "base/utf8.h"

static void add_metadata_text(struct buffer *out, const char *text, size_t size)
{
    for (size_t at = 0, step; at < size; at += step ? step : 1) {
        unsigned char byte = (unsigned char)text[at];
        step = utf8_character_size(text + at, size - at);
        if (!step)
            utf8_add(out, byte);
        else if (byte == '"' || byte == '\\')
            buffer_printf(out, "\\%c", byte);
        else if (byte < 0x20 || byte == 0x7F)
            buffer_printf(out, "\\u%04x", byte);
        else
            buffer_add(out, text + at, step);
    }
}

void json_add_quoted(struct json_writer *w, const char *text, size_t size)
{
    buffer_add_char(w->out, '"');
    if (w->is_result)
        escape_add(w->out, ESCAPE_JSON, text, size);
    else
        add_metadata_text(w->out, text, size);
    buffer_add_char(w->out, '"');
}

static void break_line(struct json_writer *w)
{
    if (w->is_terse)
        return;
    buffer_add_char(w->out, '\n');
    for (unsigned i = 0; i < w->depth; i++)
        buffer_add_text(w->out, "  ");
}

static void separate(struct json_writer *w)
{
    if (w->depth && w->after_value)
        buffer_add_text(w->out, w->one_line_depth && !w->is_terse ? ", " : ",");
    if (w->wants_break)
        buffer_add_char(w->out, '\n');
    else if (w->depth && !w->one_line_depth)
        break_line(w);
    w->wants_break = false;
}

void json_break_line(struct json_writer *w)
{
    w->wants_break = w->is_terse;
}

void json_put_key(struct json_writer *w, const char *key, size_t size)
{
    separate(w);
    json_add_quoted(w, key, size);
    buffer_add_text(w->out, w->is_terse ? ":" : ": ");
    w->after_key = true;
}

struct buffer *json_begin_value(struct json_writer *w, const char *key)
{
    if (key)
        json_put_key(w, key, strlen(key));
    else if (!w->after_key)
        separate(w);
    w->after_key = false;
    w->after_value = true;
    return w->out;
}

static void enter(struct json_writer *w, char bracket, enum json_layout layout)
{
    buffer_add_char(w->out, bracket);
    w->depth++;
    w->after_value = false;
    if (layout == JSON_ONE_LINE && !w->one_line_depth)
        w->one_line_depth = w->depth;
}

static void leave(struct json_writer *w, char bracket)
{
    w->depth--;
    if (w->after_value && !w->one_line_depth)
        break_line(w);
    if (w->one_line_depth > w->depth)
        w->one_line_depth = 0;
    buffer_add_char(w->out, bracket);
    w->after_value = true;
}

void json_open_object(struct json_writer *w, const char *key, enum json_layout layout)
{
    json_begin_value(w, key);
    enter(w, '{', layout);
}

void json_open_array(struct json_writer *w, const char *key, enum json_layout layout)
{
    json_begin_value(w, key);
    enter(w, '[', layout);
}

void json_close_object(struct json_writer *w)
{
    leave(w, '}');
}

void json_close_array(struct json_writer *w)
{
    leave(w, ']');
}

void json_put_sized_text(struct json_writer *w, const char *key, const char *text, size_t size)
{
    json_begin_value(w, key);
    json_add_quoted(w, text, size);
}

void json_put_text(struct json_writer *w, const char *key, const char *text)
{
    if (text)
        json_put_sized_text(w, key, text, strlen(text));
}

void json_put_integer(struct json_writer *w, const char *key, const struct integer *value)
{
    integer_print(json_begin_value(w, key), value);
}

void json_put_bool(struct json_writer *w, const char *key, bool value)
{
    json_put_written(w, key, value ? "true" : "false");
}

void json_put_null(struct json_writer *w, const char *key)
{
    json_put_written(w, key, "null");
}

void json_put_written(struct json_writer *w, const char *key, const char *json)
{
    buffer_add_text(json_begin_value(w, key), json);
}
