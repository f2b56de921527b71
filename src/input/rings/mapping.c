#include "input/rings/mapping.h"

#include "base/file.h"
#include "input/files.h"

#include <unistd.h>

enum { STEP_BYTES = 32 << 10 };

static bool copy_member(const char *path, uint64_t size, int copy, runnel_error *err)
{
    const int member = descriptor_open_file(path);
    if (member < 0)
        return fail_errno(err, "open", path);
    uint8_t bytes[STEP_BYTES];
    for (uint64_t done = 0; done < size && !failed(err); done += sizeof bytes) {
        const size_t step = (size_t)MIN(size - done, sizeof bytes);
        if (descriptor_read(member, path, done, bytes, step, size, err) && !file_write_all(copy, bytes, step))
            fail_errno(err, "write a temporary file", temporary_parent());
    }
    descriptor_close(member);
    return !failed(err);
}

/* Only a file can be mapped, so a member of an archive is first copied to one. */
bool ring_view_open(struct view *view, const char *path, runnel_error *err)
{
    struct entry entry;
    if (!entry_is_file(path, &entry) || !entry_is_member(&entry))
        return view_open(view, path, false, err);

    *view = (struct view){ 0 };
    const int copy = file_open_nameless(err);
    if (copy < 0)
        return false;
    const bool ok = copy_member(path, entry.size, copy, err) && view_open_copy(view, path, copy, err);
    close(copy);
    return ok;
}
