/* Small files, read or written whole. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"

/* Appends the content. More than `limit` bytes is an error. */
bool file_read(const char *path, size_t limit, struct buffer *out, runnel_error *err);
bool file_read_descriptor(int descriptor, const char *path, size_t limit, struct buffer *out,
                          runnel_error *err);

/* Writes in place, so it is for files that no one reads yet. A result needs result/result.h. */
bool file_replace(const char *path, const void *data, size_t size, runnel_error *err);

/* Whether both paths exist and lead to one file. */
bool file_is_same(const char *a, const char *b);

#endif
