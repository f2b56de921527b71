#include "base/store.h"

#include "base/file.h"

#include <unistd.h>

enum { MOST_BYTES_IN_MEMORY = 4 << 20 };

bool store_add_bytes(struct store *store, const void *bytes, size_t size, runnel_error *err)
{
    if (!store->has_file && size < MOST_BYTES_IN_MEMORY - store->start.size) {
        buffer_add(&store->start, bytes, size);
        store->size = store->start.size;
        return buffer_check(&store->start, err);
    }
    if (!store->has_file && (store->descriptor = file_open_nameless(err)) < 0)
        return false;
    store->has_file = true;
    if (!file_write_all(store->descriptor, bytes, size))
        return fail_errno(err, "write a temporary file", temporary_parent());
    store->size += size;
    return true;
}

bool store_read(const struct store *store, uint64_t offset, void *to, size_t size, runnel_error *err)
{
    const size_t kept = store->start.size;
    const size_t near = offset < kept ? MIN(size, kept - (size_t)offset) : 0;
    if (near)
        memcpy(to, store->start.data + offset, near);
    return near == size || file_read_at(store->descriptor, temporary_parent(), offset + near - kept,
                                        (uint8_t *)to + near, size - near, store->size - kept, err);
}

void store_free(struct store *store)
{
    if (store->has_file)
        close(store->descriptor);
    buffer_free(&store->start);
    *store = (struct store){ 0 };
}
