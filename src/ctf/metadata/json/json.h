/* JSON as a tree in an arena, with exact numbers and the place of every value. */
#ifndef CTF_METADATA_JSON_JSON_H
#define CTF_METADATA_JSON_JSON_H

#include "base/arena.h"

enum json_kind { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_kind kind;
    uint32_t offset; /* Of its first character in the source. */
    /* A string's UTF-8, or a number as it was written. A null byte follows; a string may also hold some. */
    const char *text;
    size_t size;        /* Bytes of `text`, or the number of children. */
    struct json *first; /* The children of an array or an object, in order. Keys may repeat. */
    struct json *next;
    const char *key; /* In an object. */
    uint32_t key_size, key_offset;
};

#define JSON_FOR_EACH(child, parent)                                                                         \
    for (struct json * (child) = (parent)->first; (child); (child) = (child)->next)

enum json_syntax { JSON_STRICT, JSON_TRAILING_COMMAS };

/* Parses the one value between two offsets of `source`, which is below 4 GiB. The tree borrows nothing, and
 * the arena's limit bounds all the memory used. NULL with `err` set and located on failure. */
struct json *json_parse(const struct source_text *source, size_t start, size_t end, enum json_syntax syntax,
                        struct arena *arena, runnel_error *err);

/* The last member with this key. NULL if there is none, or if `object` is NULL or no object. */
struct json *json_get(const struct json *object, const char *key);

/* The same, and every member with that key leaves the object. */
struct json *json_take(struct json *object, const char *key);

/* Borrows `key`. */
void json_rename(struct json *member, const char *key);

bool json_has_key(const struct json *member, const char *key);

/* Whether `value`, which may be NULL, is this string. */
bool json_is_text(const struct json *value, const char *text);

/* A number with no fraction and no exponent. */
bool json_is_integer(const struct json *value);

/* In words: "an array", "true". */
const char *json_kind_name(enum json_kind kind);

#endif
