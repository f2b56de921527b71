#include "view/index/store.h"

#include "base/bits.h"
#include "base/file.h"
#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_RECENT_BYTES = 1 << 20, BLOCK_BYTES = 16 << 10 };

/* Block by block, so that a page can be hashed in pieces. */
static uint64_t hash_blocks(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += BLOCK_BYTES)
        hash = hash_bytes(hash, (const unsigned char *)bytes + done, MIN(size - done, (size_t)BLOCK_BYTES));
    return hash;
}

/* A failure shows when the folder is used. */
static void make_folders(const char *folder)
{
    char path[PATH_MAX];
    for (size_t size = 1; size <= strlen(folder); size++) {
        if (folder[size] && folder[size] != '/')
            continue;
        snprintf(path, sizeof path, "%.*s", (int)size, folder);
        mkdir(path, 0700);
    }
}

/* A cache that cannot be written to is no reason to show nothing. */
static bool make_file(struct page_store *store, runnel_error *err)
{
    const char *scratch = temporary_parent();
    if (store->cache_folder)
        make_folders(store->cache_folder);
    if (store->cache_folder && !temporary_make(&store->draft, store->cache_folder))
        store->cache_folder = NULL;
    if (!store->cache_folder && !temporary_make(&store->draft, scratch))
        return fail_errno(err, "make a temporary folder for the index", scratch);
    temporary_entry(store->draft.path, "index", store->path);
    store->descriptor = open(store->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (store->descriptor < 0)
        fail_errno(err, "create the index", store->path);
    if (!store->cache_folder || store->descriptor < 0) {
        temporary_remove(&store->draft);
        store->draft.path[0] = 0;
    }
    return store->descriptor >= 0;
}

bool page_store_flush(struct page_store *store, runnel_error *err)
{
    if (store->descriptor < 0 && !make_file(store, err))
        return false;
    for (size_t done = 0; done < store->recent.size;) {
        ssize_t written = pwrite(store->descriptor, store->recent.data + done, store->recent.size - done,
                                 (off_t)(store->file_size + done));
        if (written < 0 && errno != EINTR)
            return fail_errno(err, "write the index", store->path);
        done += (size_t)MAX(written, 0);
    }
    store->file_size += store->recent.size;
    store->recent.size = 0;
    return true;
}

struct open_page page_store_begin(const struct page_store *store)
{
    return (struct open_page){ { store->file_size + store->recent.size, 0, 0 }, HASH_MULTIPLIER };
}

static bool append(struct page_store *store, struct open_page *open, const void *bytes, size_t size,
                   runnel_error *err)
{
    if (size > INT32_MAX - open->page.size)
        return fail(err, RUNNEL_LIMIT, "a part of the index is larger than 2 GiB");
    if (store->recent.size >= MOST_RECENT_BYTES && !store->stays_in_memory && !page_store_flush(store, err))
        return false;
    open->hash = hash_blocks(open->hash, bytes, size);
    open->page.size += (uint32_t)size;
    open->page.checksum = (uint32_t)open->hash;
    buffer_add(&store->recent, bytes, size);
    return buffer_check(&store->recent, err);
}

bool page_store_add(struct page_store *store, const void *bytes, size_t size, struct page *page,
                    runnel_error *err)
{
    struct open_page open = page_store_begin(store);
    const bool is_added = append(store, &open, bytes, size, err);
    *page = open.page;
    return is_added;
}

bool page_store_extend(struct page_store *store, struct open_page *open, struct buffer *bytes, bool is_last,
                       runnel_error *err)
{
    const size_t size = is_last ? bytes->size : bytes->size - bytes->size % BLOCK_BYTES;
    if (!buffer_check(bytes, err) || !size || !append(store, open, bytes->data, size, err))
        return !failed(err);
    bytes->size -= size;
    memmove(bytes->data, bytes->data + size, bytes->size);
    return true;
}

static bool fail_damaged(const struct page_store *store, const struct page *page, runnel_error *err)
{
    error_set(err, RUNNEL_INVALID, "the index is damaged, and has to be built again");
    error_locate(err, store->path, page->offset);
    return false;
}

bool page_store_read(const struct page_store *store, const struct page *page, struct buffer *bytes,
                     runnel_error *err)
{
    const uint64_t total = store->file_size + store->recent.size;
    bytes->size = 0;
    if (page->offset > total || page->size > total - page->offset)
        return fail_damaged(store, page, err);
    char *to = buffer_reserve(bytes, page->size);
    if (!to)
        return fail_memory(err);
    if (page->offset >= store->file_size) {
        if (page->size)
            buffer_add(bytes, store->recent.data + (page->offset - store->file_size), page->size);
        return true;
    }
    const ssize_t size = pread(store->descriptor, to, page->size, (off_t)page->offset);
    if (size < 0)
        return fail_errno(err, "read the index", store->path);
    if ((size_t)size != page->size ||
        (uint32_t)hash_blocks(HASH_MULTIPLIER, to, page->size) != page->checksum)
        return fail_damaged(store, page, err);
    bytes->size = page->size;
    return true;
}

void page_store_free(struct page_store *store)
{
    if (store->descriptor >= 0)
        close(store->descriptor);
    temporary_remove(&store->draft);
    buffer_free(&store->recent);
}
