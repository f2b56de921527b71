#include "ctf/metadata/json/writer.h"

#include "base/utf8.h"

static void add_string(struct buffer *out, const char *text, size_t size)
{
    buffer_add_char(out, '"');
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
    buffer_add_char(out, '"');
}

static void break_line(struct json_writer *w)
{
    if (w->is_terse)
        return;
    buffer_add_char(w->out, '\n');
    for (unsigned i = 0; i < w->depth; i++)
        buffer_add_text(w->out, "  ");
}

static void begin_sized(struct json_writer *w, const char *key, size_t key_size)
{
    if (w->depth && w->after_value)
        buffer_add_text(w->out, w->one_line_depth && !w->is_terse ? ", " : ",");
    if (w->depth && !w->one_line_depth)
        break_line(w);
    if (key) {
        add_string(w->out, key, key_size);
        buffer_add_text(w->out, w->is_terse ? ":" : ": ");
    }
    w->after_value = true;
}

static void begin(struct json_writer *w, const char *key)
{
    begin_sized(w, key, key ? strlen(key) : 0);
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
    begin(w, key);
    enter(w, '{', layout);
}

void json_open_array(struct json_writer *w, const char *key, enum json_layout layout)
{
    begin(w, key);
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

void json_put_text(struct json_writer *w, const char *key, const char *text)
{
    if (!text)
        return;
    begin(w, key);
    add_string(w->out, text, strlen(text));
}

void json_put_integer(struct json_writer *w, const char *key, const struct integer *value)
{
    begin(w, key);
    integer_print(w->out, value);
}

void json_put_u64(struct json_writer *w, const char *key, uint64_t value)
{
    struct integer number = integer_from_u64(value);
    json_put_integer(w, key, &number);
}

void json_put_written(struct json_writer *w, const char *key, const char *json)
{
    begin(w, key);
    buffer_add_text(w->out, json);
}

void json_put_tree(struct json_writer *w, const struct json *value, bool with_key)
{
    begin_sized(w, with_key ? value->key : NULL, value->key_size);
    if (value->kind == JSON_STRING) {
        add_string(w->out, value->text, value->size);
    } else if (value->kind == JSON_ARRAY || value->kind == JSON_OBJECT) {
        bool is_object = value->kind == JSON_OBJECT;
        enter(w, is_object ? '{' : '[', JSON_ONE_LINE);
        JSON_FOR_EACH (child, value)
            json_put_tree(w, child, is_object);
        leave(w, is_object ? '}' : ']');
    } else {
        buffer_add_text(w->out, value->kind == JSON_NUMBER ? value->text : json_kind_name(value->kind));
    }
}
