#include "record/collected.h"

#include "base/buffer.h"
#include "base/text.h"
#include "base/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static FILE *open_regular(const char *path, runnel_error *err)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_other = descriptor >= 0 && fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode);
    FILE *file = descriptor < 0 || is_other ? NULL : fdopen(descriptor, "rb");
    if (!file && !is_other)
        fail_errno(err, "open", path);
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

/* A last packet that is cut short is no fault: its events are still in the ring. */
static void copy_stream(const char *path, struct snapshot *snapshot, runnel_error *err)
{
    FILE *file = open_regular(path, err);
    struct buffer events = { 0 };
    struct packet_head head;
    size_t bytes;
    for (uint64_t offset = 0; file && fread(&head, sizeof head, 1, file) == 1; offset += bytes) {
        if (!packet_head_is_sound(&head, &bytes)) {
            error_set(err, RUNNEL_INVALID,
                      "this is no packet of the runtime; the rest of the file is left out");
            error_locate(err, path, offset);
            break;
        }
        size_t size = bytes - sizeof head;
        char *room = buffer_reserve(&events, size);
        if (!buffer_check(&events, err) || fread(room, 1, size, file) != size ||
            !store_packet(&snapshot->store, &head, room, size) ||
            !drain_resume_after(&snapshot->drain, &head, err))
            break;
    }
    if (file && ferror(file))
        fail_errno(err, "read", path);
    if (file)
        fclose(file);
    buffer_free(&events);
}

/* Shorter names first, which puts numbers in order. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
    size_t a_size = strlen((*a)->d_name), b_size = strlen((*b)->d_name);
    return a_size != b_size ? COMPARE(a_size, b_size) : strcmp((*a)->d_name, (*b)->d_name);
}

static void copy_folder(const char *folder, bool has_chunks, struct snapshot *snapshot, runnel_error *err)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, compare_names);
    if (count < 0) {
        fail_errno(err, "list", folder);
        return;
    }
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char path[PATH_MAX];
        if (starts_with(name, STREAM_PREFIX) && rt_path(path, err, "%s/%s", folder, name))
            copy_stream(path, snapshot, err);
        else if (has_chunks && starts_with(name, CHUNK_PREFIX) && rt_path(path, err, "%s/%s", folder, name))
            copy_folder(path, false, snapshot, err);
        free(entries[i]);
    }
    free((void *)entries);
}

bool collected_copy(const char *folder, struct snapshot *snapshot, runnel_error *err)
{
    copy_folder(folder, true, snapshot, err);
    return !failed(err);
}

static void copy_file(const char *path, const char *copy, runnel_error *err)
{
    char block[BUFSIZ];
    FILE *from = open_regular(path, err), *to = from ? fopen(copy, "wbe") : NULL;
    for (size_t size; to && !ferror(to) && (size = fread(block, 1, sizeof block, from));)
        fwrite(block, 1, size, to);
    if (from && ferror(from))
        fail_errno(err, "read", path);
    if (from && (!to || ferror(to)))
        fail_errno(err, "write", copy);
    if (to && fclose(to) != 0)
        fail_errno(err, "write", copy);
    if (from)
        fclose(from);
}

static bool copy_entry(void *folder, const char *path, const char *name, runnel_error *err)
{
    char copy[PATH_MAX];
    if (!rt_path(copy, err, "%s/%s", (const char *)folder, name))
        return false;
    if (starts_with(name, CHUNK_PREFIX))
        return collected_copy_whole(path, copy, err);
    if ((starts_with(name, STREAM_PREFIX) || !strcmp(name, "metadata")) && tree_make(folder, err))
        copy_file(path, copy, err);
    return !failed(err);
}

bool collected_copy_whole(const char *folder, const char *copy, runnel_error *err)
{
    struct stat status;
    return lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
           tree_visit(folder, copy_entry, (void *)copy, err);
}
