#include "input/formats/source.h"

#include "input/files.h"

#include <inttypes.h>
#include <sys/stat.h>

bool path_is_pipe(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

bool source_open(struct source *source, const char *path, runnel_error *err)
{
    struct entry entry = { .kind = ENTRY_OTHER };
    *source = (struct source){ .path = path };
    if (strcmp(path, "-") != 0 && !entry_examine(path, &entry, err))
        return false;
    source->is_pipe = entry.kind == ENTRY_OTHER;
    source->size = source->is_pipe ? 0 : entry.size;
    source->descriptor = source->is_pipe ? descriptor_open_pipe(path) : descriptor_open_file(path);
    source->is_open = source->descriptor >= 0;
    return source->is_open || fail_errno(err, "open", path);
}

void source_close(struct source *source)
{
    if (source->is_open)
        descriptor_close(source->descriptor);
    source->is_open = false;
    store_free(&source->copy);
}

bool source_peek(struct source *source, uint8_t *start, size_t size, runnel_error *err)
{
    if (!source->is_pipe)
        return source_read(source, 0, start, (size_t)MIN(source->size, size), err);
    for (size_t got = 1; got && source->size < size; source->size += got) {
        got = size - (size_t)source->size;
        if (!descriptor_read_next(source->descriptor, source->path, start + source->size, &got, err))
            return false;
    }
    return true;
}

bool source_store(struct source *source, const uint8_t *start, runnel_error *err)
{
    if (!source->is_pipe)
        return true;
    uint8_t bytes[1 << 16];
    size_t got = (size_t)source->size;
    memcpy(bytes, start, got);
    while (got && store_add_bytes(&source->copy, bytes, got, err)) {
        got = sizeof bytes;
        if (!descriptor_read_next(source->descriptor, source->path, bytes, &got, err))
            return false;
    }
    source->size = source->copy.size;
    return !failed(err);
}

bool source_read(const struct source *source, uint64_t offset, void *to, size_t size, runnel_error *err)
{
    if (!source_holds(source, offset, size)) {
        error_set(err, RUNNEL_INVALID,
                  "the file is cut short: it has %" PRIu64 " bytes, and %zu are wanted here", source->size,
                  size);
        error_locate(err, source->path, offset);
        return false;
    }
    return source->is_pipe
               ? store_read(&source->copy, offset, to, size, err)
               : descriptor_read(source->descriptor, source->path, offset, to, size, source->size, err);
}
