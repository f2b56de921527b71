/* A growing buffer of bytes. It remembers a failed allocation, so a writer checks only once, with
 * buffer_check(). */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"

#include <string.h>

struct buffer {
    char *data;
    size_t size, capacity;
    bool exhausted;
};

bool buffer_grow(struct buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and returns where they start, or NULL. The size stays as it is. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (UNLIKELY(extra >= buffer->capacity - buffer->size) && !buffer_grow(buffer, extra))
        return NULL;
    return buffer->data + buffer->size;
}

/* Ends the content at `end`, after writing into reserved room. */
static inline void buffer_commit(struct buffer *buffer, const char *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    char *to = buffer_reserve(buffer, size);
    if (!to || !size)
        return;
    memcpy(to, data, size);
    buffer->size += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    buffer_add(buffer, &c, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* The content as a C string; "" once an allocation has failed. */
const char *buffer_text(struct buffer *buffer);

static inline bool buffer_check(const struct buffer *buffer, runnel_error *err)
{
    return !buffer->exhausted || fail_memory(err);
}

void buffer_free(struct buffer *buffer);

#endif
