#include "rt/store.h"

#include "rt/words.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static bool chunk_path(const struct store *store, uint32_t chunk, char path[PATH_MAX])
{
    if (!store->rotate_bytes)
        return rt_path(path, store->err, "%s/%s", store->parent, store->name);
    return rt_path(path, store->err, "%s/%s/" CHUNK_PREFIX "%06" PRIu32, store->parent, store->name, chunk);
}

static bool append(const struct store *store, const char *path, int flags, struct iovec *parts, int count)
{
    runnel_error *err = store->err;
    mode_t mode = store->is_private ? S_IRUSR | S_IWUSR : 0666;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | flags, mode);
    if (descriptor < 0)
        return rt_fail_errno(err, "write", path);
    off_t size = lseek(descriptor, 0, SEEK_END);
    bool ok = write_parts(descriptor, parts, count) || rt_fail_errno(err, "write", path);
    if (!ok && ftruncate(descriptor, size) != 0)
        rt_fail_errno(err, "remove part of a packet", path);
    return (close(descriptor) == 0 || rt_fail_errno(err, "write", path)) && ok;
}

static bool begin_chunk(struct store *store)
{
    char wanted[PATH_MAX], folder[PATH_MAX], draft[PATH_MAX], path[PATH_MAX];
    struct iovec text = { (void *)store->metadata, store->metadata_bytes };
    runnel_error *err = store->err;
    if (!chunk_path(store, store->chunk_count + 1, wanted) || !rt_make_folder(wanted, folder, err) ||
        !rt_path(draft, err, "%s/.metadata.part", folder) || !rt_path(path, err, "%s/metadata", folder) ||
        !append(store, draft, O_TRUNC, &text, 1))
        return false;
    if (store->is_private)
        chmod(folder, S_IRWXU);
    if (rename(draft, path) != 0)
        return rt_fail_errno(err, "write", path);
    store->chunk_count++;
    store->chunk_bytes = 0;
    return true;
}

bool store_begin(struct store *store)
{
    return store->chunk_count || begin_chunk(store);
}

bool store_append(struct store *store, uint32_t stream, struct iovec *parts, int count)
{
    char folder[PATH_MAX], path[PATH_MAX];
    uint64_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    bool is_full =
        store->rotate_bytes && store->chunk_bytes && store->chunk_bytes + size > store->rotate_bytes;
    if (!(is_full ? begin_chunk(store) : store_begin(store)) ||
        !chunk_path(store, store->chunk_count, folder) ||
        !rt_path(path, store->err, "%s/" STREAM_PREFIX "%" PRIu32, folder, stream) ||
        !append(store, path, 0, parts, count))
        return false;
    store->chunk_bytes += size;
    return true;
}

bool store_packet(void *store, const struct packet_head *head, const void *events, size_t size)
{
    struct iovec parts[] = { { (void *)head, sizeof *head }, { (void *)events, size } };
    return store_append(store, le32_get(&head->stream), parts, 2);
}

void store_remove(const struct store *store)
{
    char path[PATH_MAX];
    DIR *folder = chunk_path(store, 0, path) ? opendir(path) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(path);
}
