#include "input/formats/store.h"

#include "input/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_BYTES_IN_MEMORY = 4 << 20 };

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool make_file(struct store *store, runnel_error *err)
{
    store->descriptor = open(temporary_folder(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    store->has_file = store->descriptor >= 0;
    if (store->has_file)
        return true;
    /* Some file systems, such as NFS, cannot make a file that never has a name. */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.runnel-XXXXXX", temporary_folder());
    store->descriptor = mkostemp(path, O_CLOEXEC);
    if (store->descriptor < 0)
        return fail_errno(err, "make a temporary file", temporary_folder());
    unlink(path);
    store->has_file = true;
    return true;
}

bool store_add_bytes(struct store *store, const void *bytes, size_t size, runnel_error *err)
{
    if (!store->has_file && size < MOST_BYTES_IN_MEMORY - store->start.size) {
        buffer_add(&store->start, bytes, size);
        store->size = store->start.size;
        return buffer_check(&store->start, err);
    }
    if (!store->has_file && !make_file(store, err))
        return false;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(store->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return fail_errno(err, "write a temporary file", temporary_folder());
        done += written > 0 ? (size_t)written : 0;
    }
    store->size += size;
    return true;
}

bool store_read(const struct store *store, uint64_t offset, void *to, size_t size, runnel_error *err)
{
    const size_t kept = store->start.size;
    const size_t near = offset < kept ? MIN(size, kept - (size_t)offset) : 0;
    if (near)
        memcpy(to, store->start.data + offset, near);
    return near == size || descriptor_read(store->descriptor, temporary_folder(), offset + near - kept,
                                           (uint8_t *)to + near, size - near, store->size - kept, err);
}

void store_free(struct store *store)
{
    if (store->has_file)
        descriptor_close(store->descriptor);
    buffer_free(&store->start);
    *store = (struct store){ 0 };
}
