/* Constant expressions, and the blocks of attributes that hold them. */
#ifndef CTF_METADATA_TSDL_VALUE_H
#define CTF_METADATA_TSDL_VALUE_H

#include "ctf/metadata/tsdl/parser.h"

enum value_kind { VALUE_ABSENT, VALUE_NUMBER, VALUE_STRING, VALUE_NAME, VALUE_TYPE, VALUE_OTHER };

struct tsdl_value {
    enum value_kind kind;
    uint32_t offset;
    const char *key; /* What it is the value of, for messages. */
    struct integer number;
    const char *text;             /* Of a string or a name. */
    struct declared_name *symbol; /* Of a name. A path is one name, dots included. */
    struct type *type;
};

/* A number, a string or a name. */
bool value_parse(struct parser *p, const char *key, struct tsdl_value *value);

/* Names joined by dots, perhaps with one in front. */
struct declared_name *value_parse_path(struct parser *p, const char *wanted);

struct choice {
    const char *word;
    int meaning;
};

/* Each checks a value's kind and range. If it is absent, each succeeds and leaves `out` alone. */
bool value_unsigned(struct parser *p, const struct tsdl_value *value, uint64_t least, uint64_t most,
                    uint64_t *out);
bool value_signed(struct parser *p, const struct tsdl_value *value, int64_t *out);
bool value_boolean(struct parser *p, const struct tsdl_value *value, bool *out);
bool value_alignment(struct parser *p, const struct tsdl_value *value, uint32_t *out);
bool value_name_or_string(struct parser *p, const struct tsdl_value *value, const char **out);
bool value_string(struct parser *p, const struct tsdl_value *value, const char **out);
bool value_uuid(struct parser *p, const struct tsdl_value *value, uint8_t out[UUID_BYTES], const char **text);
bool value_trace_uuid(struct parser *p, const struct tsdl_value *value); /* Into the model. */
bool value_structure(struct parser *p, const struct tsdl_value *value, struct field_class **out);

/* `choices` ends with a NULL word; `wanted` says what they are. */
bool value_choice(struct parser *p, const struct tsdl_value *value, const struct choice *choices,
                  const char *wanted, int *out);

/* The attributes of one block. */
struct attributes {
    const char *owner;       /* Such as "this integer". */
    const char *const *keys; /* A NULL is a key that this kind of block lacks. */
    size_t count;
    struct tsdl_value *values; /* One for each key. */
    uint32_t offset;
    const char *stray_key; /* The last unknown one, which may be a misspelling. */
};

/* `count` if there is no such key. */
size_t attribute_index(const struct attributes *block, const char *key);

/* Keeps a value under its key. A repeated key is an error, and an unknown one a warning. */
bool attribute_set(struct parser *p, struct attributes *block, const struct tsdl_value *value,
                   uint32_t key_offset);

bool attribute_require(struct parser *p, const struct attributes *block, size_t index);

#endif
