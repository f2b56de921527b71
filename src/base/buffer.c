#include "base/buffer.h"

#include <stdlib.h>

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    if (buffer->exhausted || extra > SIZE_MAX / 4 - buffer->size) {
        buffer->exhausted = true;
        return false;
    }
    size_t capacity = MAX(buffer->size + extra + 64, buffer->capacity + buffer->capacity / 2);
    char *data = realloc(buffer->data, capacity);
    if (!data) {
        buffer->exhausted = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *to = buffer_reserve(buffer, size);
    if (!to)
        return;
    vsnprintf(to, size + 1, format, args);
    buffer->size += size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

const char *buffer_text(struct buffer *buffer)
{
    char *end = buffer_reserve(buffer, 1);
    if (!end || buffer->exhausted)
        return "";
    *end = '\0';
    return buffer->data;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}
