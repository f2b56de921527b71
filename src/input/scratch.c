#include "input/scratch.h"

#include "input/files.h"

#include <limits.h>
#include <stdlib.h>

bool scratch_encrypt(const struct packet_key *key, const char *path, uint64_t offset, uint8_t *bytes,
                     size_t size, runnel_error *err)
{
    /* The cipher depends on the path, which the writer and the reader may spell differently. */
    char real[PATH_MAX];
    return !key || ((realpath(path, real) || fail_errno(err, "open", path)) &&
                    cipher_apply_at(key, real, offset, bytes, size, err));
}

static bool read_decrypted(const struct data_file *file, uint64_t offset, uint8_t *to, size_t size,
                           runnel_error *err)
{
    int descriptor = descriptor_open_file(file->path);
    if (descriptor < 0)
        return fail_errno(err, "open", file->path);
    bool ok = descriptor_read(descriptor, file->path, offset, to, size, file->size, err);
    descriptor_close(descriptor);
    return ok && scratch_encrypt(file->keeper, file->path, offset, to, size, err);
}

void scratch_attach(struct data_file *file, const struct packet_key *key)
{
    file->read = read_decrypted;
    file->is_renamed = true;
    file->keeper = (void *)key;
}
