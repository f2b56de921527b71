/* Opening, reading and writing files, with the retries that the system's calls need. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/buffer.h"

/* Opens what should be a regular file, for reading. It does not wait if someone has put a FIFO in its place.
 * -1 with `errno` set. */
int file_open(const char *path);
/* Reads all `size` bytes of a file that was seen to have `file_size`. `path` is for messages. */
bool file_read_at(int descriptor, const char *path, uint64_t offset, uint8_t *to, size_t size,
                  uint64_t file_size, runnel_error *err);
/* False with `errno` set. */
bool file_write_all(int descriptor, const void *data, size_t size);

/* Reads a small file whole, and appends the content. More than `limit` bytes is an error. */
bool file_read(const char *path, size_t limit, struct buffer *out, runnel_error *err);
bool file_read_descriptor(int descriptor, const char *path, size_t limit, struct buffer *out,
                          runnel_error *err);

/* The failure of those two for a file past the limit. */
bool fail_too_large(runnel_error *err, const char *path, size_t limit);
/* Writes in place, so it is for files that no one reads yet. A result needs result/result.h. */
bool file_replace(const char *path, const void *data, size_t size, runnel_error *err);

/* Whether both paths exist and lead to one file. */
bool file_is_same(const char *a, const char *b);

/* Where temporary files go: TMPDIR, or else /tmp. */
const char *temporary_parent(void);
/* Makes a file there that has no name, so that no exit leaves it behind. -1 with `err` set. */
int file_open_nameless(runnel_error *err);

#endif
