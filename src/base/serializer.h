/* Saving state as bytes, and loading it again. One function describes a structure for both directions: each
 * call below writes the value that it points to, or replaces it with the one that was written. */
#ifndef BASE_SERIALIZER_H
#define BASE_SERIALIZER_H

#include "base/buffer.h"

struct serializer {
    struct buffer *out; /* NULL when loading. */
    const uint8_t *next, *end;
    bool is_bad; /* The bytes ended early, or made no sense. Every later value is zero. */
};

static inline struct serializer serializer_saving(struct buffer *out)
{
    return (struct serializer){ .out = out };
}

static inline struct serializer serializer_loading(const void *bytes, size_t size)
{
    return (struct serializer){ .next = bytes, .end = size ? (const uint8_t *)bytes + size : bytes };
}

void serialize_u64(struct serializer *serializer, uint64_t *value);
void serialize_i64(struct serializer *serializer, int64_t *value);
void serialize_u32(struct serializer *serializer, uint32_t *value);
void serialize_bool(struct serializer *serializer, bool *value);

/* Loaded bytes and texts point into the input. A text may be NULL. */
void serialize_bytes(struct serializer *serializer, const void **bytes, size_t *size);
void serialize_text(struct serializer *serializer, const char **text);

/* For a list: pass true before saving each item and false after the last. When loading, it returns whether an
 * item follows. */
bool serialize_more(struct serializer *serializer, bool has_more);

#endif
