/* Writing JSON. Commas, line breaks and escapes are the writer's business; buffer_check() tells of failure.
 */
#ifndef CTF_METADATA_JSON_WRITER_H
#define CTF_METADATA_JSON_WRITER_H

#include "base/integer.h"
#include "ctf/metadata/json/json.h"

/* Start with `struct json_writer w = { .out = &buffer };`. */
struct json_writer {
    struct buffer *out;
    unsigned depth;
    unsigned one_line_depth; /* Of the outermost open container that stays on one line; 0 if none does. */
    bool after_value;
    bool is_terse; /* No white space at all. */
};

enum json_layout { JSON_LINES, JSON_ONE_LINE };

/* `key` is NULL outside an object, here and below. */
void json_open_object(struct json_writer *w, const char *key, enum json_layout layout);
void json_open_array(struct json_writer *w, const char *key, enum json_layout layout);
void json_close_object(struct json_writer *w);
void json_close_array(struct json_writer *w);

/* Writes nothing if `text` is NULL. Here and in keys, a byte that is not valid UTF-8 is taken as Latin-1:
 * U+FFFD would make different names equal. */
void json_put_text(struct json_writer *w, const char *key, const char *text);
void json_put_u64(struct json_writer *w, const char *key, uint64_t value);
void json_put_integer(struct json_writer *w, const char *key, const struct integer *value);

/* Text that is JSON already. */
void json_put_written(struct json_writer *w, const char *key, const char *json);

/* A tree, on one line. It keeps its own key if `with_key`. */
void json_put_tree(struct json_writer *w, const struct json *value, bool with_key);

#endif
