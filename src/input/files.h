/* The only calls that reading a finished trace makes to the file system: what a path leads to, the names in a
 * folder, and the bytes at an offset. They also serve the members of an archive that is mounted. */
#ifndef INPUT_FILES_H
#define INPUT_FILES_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/tree.h"

#include <limits.h>

enum entry_kind {
    ENTRY_FILE,
    ENTRY_FOLDER,
    ENTRY_OTHER,     /* A pipe, a device or a socket. */
    ENTRY_ABSENT,    /* Nothing is there, or only a link to nothing. */
    ENTRY_LOOP,      /* A link that leads back to itself. */
    ENTRY_FORBIDDEN, /* The system refused to say. */
};

struct entry {
    enum entry_kind kind;
    uint64_t size;
    uint64_t id[2]; /* The same for all the paths of one entry. */
};

/* The id of an archive's member is this, and its descriptor. */
#define DEVICE_OF_MEMBERS UINT64_MAX

static inline bool entry_is_member(const struct entry *entry)
{
    return entry->id[0] == DEVICE_OF_MEMBERS;
}

/* Follows links; "" is the current folder. For the last three kinds it fails. `err` may be NULL. */
bool entry_examine(const char *path, struct entry *entry, runnel_error *err);

/* Whether the path leads to a regular file. */
static inline bool entry_is_file(const char *path, struct entry *entry)
{
    return entry_examine(path, entry, NULL) && entry->kind == ENTRY_FILE;
}

/* Whether the path leads to a member of an archive. */
static inline bool path_is_in_archive(const char *path)
{
    struct entry entry;
    return entry_examine(path, &entry, NULL) && entry_is_member(&entry);
}

/* As realpath(). A member's path is that of its archive, and then its own within that. */
bool entry_real_path(const char *path, char real[PATH_MAX]);

/* As tree_visit(). */
bool folder_visit(const char *path, tree_visitor *visit, void *context, runnel_error *err);

struct listing {
    const char **names;
    size_t count;
};

/* The names that do not start with a dot, sorted. */
bool folder_list(const char *path, struct arena *arena, struct listing *listing, runnel_error *err);

/* Each of these two returns a descriptor that is only for the calls below, or -1 with `errno` set. The pipe
 * "-" is standard input. */
int descriptor_open_file(const char *path);
int descriptor_open_pipe(const char *path);

void descriptor_close(int descriptor);

/* Reads all `size` bytes of a file that was seen to have `file_size`. */
bool descriptor_read(int descriptor, const char *path, uint64_t offset, uint8_t *to, size_t size,
                     uint64_t file_size, runnel_error *err);

/* Waits for up to `*size` bytes of a pipe, and sets `*size` to how many came: 0 at its end. */
bool descriptor_read_next(int descriptor, const char *path, uint8_t *to, size_t *size, runnel_error *err);

/* Fills `start` with a file's first `size` bytes, or as many as it has. False if it cannot be read. */
bool entry_read_start(const char *path, uint64_t file_size, uint8_t *start, size_t size);

/* As file_read(). */
bool entry_read(const char *path, size_t limit, struct buffer *bytes, runnel_error *err);

/* Reads a metadata file, a pipe or "-" whole, within the limit on its size. */
bool metadata_file_read(const char *path, struct buffer *bytes, runnel_error *err);

#endif
