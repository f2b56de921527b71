#include "rt/store.h"

#include "rt/words.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static bool chunk_path(const struct trace_store *store, uint32_t chunk, char path[PATH_MAX])
{
    if (!store->rotate_bytes)
        return rt_path(path, store->err, "%s/%s", store->parent, store->name);
    return rt_path(path, store->err, "%s/%s/" CHUNK_PREFIX "%06" PRIu32, store->parent, store->name, chunk);
}

static bool append(const struct trace_store *store, const char *path, int flags, struct iovec *parts,
                   int count)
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

/* Readers see the old file or the new, and never a part of one. */
static bool replace_file(const struct trace_store *store, const char *folder, const char *name,
                         struct iovec contents)
{
    char draft[PATH_MAX], path[PATH_MAX];
    runnel_error *err = store->err;
    return rt_path(draft, err, "%s/.%s.part", folder, name) && rt_path(path, err, "%s/%s", folder, name) &&
           append(store, draft, O_TRUNC, &contents, 1) &&
           (rename(draft, path) == 0 || rt_fail_errno(err, "write", path));
}

static bool store_metadata(struct trace_store *store, const char *folder)
{
    if (!replace_file(store, folder, "metadata",
                      (struct iovec){ store->metadata->bytes, store->metadata->size }))
        return false;
    store->metadata_bytes = store->metadata->size;
    return true;
}

static struct closed_chunk last_chunk(const struct trace_store *store)
{
    struct closed_chunk chunk = { .number = store->chunk_count,
                                  .bytes = store->chunk_bytes + store->metadata_bytes,
                                  .events = store->events };
    snprintf(chunk.trace_name, sizeof chunk.trace_name, "%s", store->name);
    return chunk;
}

static bool leave_to_quota(const struct trace_store *store, const struct closed_chunk *chunk)
{
    return !store->quota || !chunk->number || quota_add_chunk(store->quota, chunk, store->err);
}

static bool charge(const struct trace_store *store, uint64_t bytes)
{
    return !store->quota || quota_charge(store->quota, bytes, store->err);
}

static bool begin_chunk(struct trace_store *store)
{
    char wanted[PATH_MAX], folder[PATH_MAX];
    const struct closed_chunk former = last_chunk(store);
    if (!chunk_path(store, store->chunk_count + 1, wanted) || !rt_make_folder(wanted, folder, store->err))
        return false;
    if (store->is_private)
        chmod(folder, S_IRWXU);
    if (!store_metadata(store, folder))
        return false;
    store->chunk_count++;
    store->chunk_bytes = 0;
    store->events = (struct event_total){ 0 };
    return leave_to_quota(store, &former) && charge(store, store->metadata_bytes);
}

bool store_begin(struct trace_store *store)
{
    char folder[PATH_MAX];
    const size_t stored = store->metadata_bytes;
    if (!store->chunk_count)
        return begin_chunk(store);
    return stored == store->metadata->size ||
           (chunk_path(store, store->chunk_count, folder) && store_metadata(store, folder) &&
            charge(store, store->metadata_bytes - stored));
}

bool store_append(struct trace_store *store, uint32_t stream, struct iovec *parts, int count)
{
    char folder[PATH_MAX], path[PATH_MAX];
    uint64_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    bool is_full =
        store->rotate_bytes && store->chunk_bytes && store->chunk_bytes + size > store->rotate_bytes;
    if (!(is_full ? begin_chunk(store) : store_begin(store)) ||
        !chunk_path(store, store->chunk_count, folder) ||
        !rt_path(path, store->err, "%s/" STREAM_PREFIX "%" PRIu32, folder, stream) || !charge(store, size))
        return false;
    if (!append(store, path, 0, parts, count)) {
        if (store->quota)
            store->quota->bytes -= size;
        return false;
    }
    store->chunk_bytes += size;
    return true;
}

bool store_packet(void *context, const struct packet_head *head, const void *events, size_t size)
{
    struct trace_store *store = context;
    struct iovec parts[] = { { (void *)head, sizeof *head }, { (void *)events, size } };
    if (!store_append(store, le32_get(&head->stream), parts, 2))
        return false;
    store->events.count += le32_get(&head->event_count);
    if (le64_get(&head->end_time) > store->events.end_time)
        store->events.end_time = le64_get(&head->end_time);
    return true;
}

bool store_replace(struct trace_store *store, uint32_t stream, const void *bytes, size_t size)
{
    char folder[PATH_MAX], name[NAME_MAX];
    snprintf(name, sizeof name, STREAM_PREFIX "%" PRIu32, stream);
    return store_begin(store) && chunk_path(store, store->chunk_count, folder) &&
           replace_file(store, folder, name, (struct iovec){ (void *)bytes, size });
}

bool store_end(struct trace_store *store, uint64_t lost_events)
{
    struct closed_chunk chunk = last_chunk(store);
    chunk.lost_events = lost_events;
    return leave_to_quota(store, &chunk);
}

bool store_has_chunk(const struct trace_store *store, uint32_t chunk)
{
    char path[PATH_MAX];
    return chunk_path(store, chunk, path) && access(path, F_OK) == 0;
}

/* The folder is hidden first, so that no reader finds a part of it. */
void store_remove(const struct trace_store *store, uint32_t chunk)
{
    char path[PATH_MAX], hidden[PATH_MAX];
    if (!chunk_path(store, chunk, path) ||
        !rt_path(hidden, store->err, "%s/.%s.removed", store->parent, store->name))
        return;
    const char *doomed = rename(path, hidden) == 0 ? hidden : path;
    DIR *folder = opendir(doomed);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
    rmdir(doomed);
    if (store->rotate_bytes && rt_path(path, store->err, "%s/%s", store->parent, store->name))
        rmdir(path);
}
