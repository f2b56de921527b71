#include "ctf/encode/trace_files.h"

#include "base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 240,
    LONGEST_STEM = 200,
    INDEX_RECORD_WORDS = 9,
};

bool stream_name_is_valid(const char *name)
{
    return name[0] && name[0] != '.' && !strchr(name, '/') && strlen(name) <= LONGEST_NAME &&
           strcmp(name, "metadata") != 0 && strcmp(name, "index") != 0;
}

const char *stream_name_from(struct arena *arena, const char *text, runnel_error *err)
{
    char *name = arena_copy(arena, text, strnlen(text, LONGEST_STEM), err);
    if (!name)
        return NULL;
    for (char *at = name; *at; at++)
        if (*at == '/' || (unsigned char)*at < ' ')
            *at = '_';
    return stream_name_is_valid(name) ? name : arena_printf(arena, err, "stream%s%s", *name ? "_" : "", name);
}

static bool write_and_close(int descriptor, const char *path, uint64_t offset, const struct buffer *bytes,
                            runnel_error *err)
{
    if (descriptor < 0)
        return fail_errno(err, "write", path);
    bool ok = true;
    for (size_t done = 0; ok && done < bytes->size;) {
        ssize_t count = pwrite(descriptor, bytes->data + done, bytes->size - done, (off_t)(offset + done));
        ok = count >= 0 || errno == EINTR || fail_errno(err, "write", path);
        done += count > 0 ? (size_t)count : 0;
    }
    if (!ok && ftruncate(descriptor, (off_t)offset) != 0)
        error_set_errno(err, "shorten", path);
    return (close(descriptor) == 0 || fail_errno(err, "write", path)) && ok;
}

bool file_write_at(const char *path, uint64_t offset, const struct buffer *bytes, runnel_error *err)
{
    return write_and_close(open(path, O_WRONLY | O_CLOEXEC), path, offset, bytes, err);
}

static bool create(const char *path, int flags, const struct buffer *bytes, runnel_error *err)
{
    return write_and_close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666), path, 0, bytes, err);
}

static void add_big_endian(struct buffer *out, uint64_t word)
{
    uint8_t bytes[sizeof word];
    store_be64(bytes, word);
    buffer_add(out, bytes, sizeof bytes);
}

/* LTTng's index, version 1.1: a magic number, the version and the size of a record, 32 bits each. */
static bool create_index(struct stream_file *file, runnel_error *err)
{
    struct buffer header = { 0 };
    add_big_endian(&header, (uint64_t)INDEX_MAGIC << 32 | 1);
    add_big_endian(&header, UINT64_C(1) << 32 | INDEX_RECORD_WORDS * sizeof(uint64_t));
    bool ok = buffer_check(&header, err) && create(file->index_path, O_EXCL, &header, err);
    file->index_size = header.size;
    buffer_free(&header);
    return ok;
}

bool stream_file_create(struct stream_file *file, struct arena *arena, const char *folder, const char *name,
                        bool has_index, runnel_error *err)
{
    *file = (struct stream_file){ .path = arena_printf(arena, err, "%s/%s", folder, name) };
    if (!file->path || !create(file->path, O_EXCL, &(struct buffer){ 0 }, err))
        return false;
    if (!has_index)
        return true;
    const char *indexes = arena_printf(arena, err, "%s/index", folder);
    file->index_path = arena_printf(arena, err, "%s/index/%s.idx", folder, name);
    return indexes && file->index_path && tree_make(indexes, err) && create_index(file, err);
}

void index_add_records(struct buffer *out, const struct buffer *entries, uint64_t offset, uint64_t class_id,
                       uint64_t stream_id)
{
    for (size_t i = 0; i < entries->size / sizeof(struct packet_entry); i++) {
        const struct packet_entry *entry = (const struct packet_entry *)(const void *)entries->data + i;
        const uint64_t words[INDEX_RECORD_WORDS] = {
            offset,           entry->total_bits, entry->content_bits, entry->begin,    entry->end,
            entry->discarded, class_id,          stream_id,           entry->sequence,
        };
        for (size_t j = 0; j < INDEX_RECORD_WORDS; j++)
            add_big_endian(out, words[j]);
        offset += entry->total_bits / 8;
    }
}

bool metadata_file_replace(const char *folder, const struct buffer *text, runnel_error *err)
{
    struct arena arena = { 0 };
    const char *path = arena_printf(&arena, err, "%s/metadata", folder);
    const char *part = arena_printf(&arena, err, "%s/.metadata.part", folder);
    bool ok = path && part && create(part, O_TRUNC, text, err) &&
              (rename(part, path) == 0 || fail_errno(err, "write", path));
    if (!ok && part)
        unlink(part);
    arena_free(&arena);
    return ok;
}
