#include "rt/view.h"

#include <fcntl.h>
#include <inttypes.h>
#include <runnel_rt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void trace_name(const struct ring_header *header, char name[TRACE_NAME_BYTES])
{
    char program[sizeof header->program], tag[9];
    copy_plain_name(program, sizeof program, header->program);
    copy_plain_name(tag, sizeof tag, header->uuid);
    snprintf(name, TRACE_NAME_BYTES, "%s-%" PRIu32 "-%s", *program ? program : "program",
             le32_get(&header->pid), tag);
}

bool is_ring_name(const char *file_name)
{
    const char *suffix = strrchr(file_name, '.');
    return file_name[0] != '.' && suffix && !strcmp(suffix, RING_SUFFIX);
}

static bool map_descriptor(struct view *view, int descriptor, runnel_error *err)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return rt_fail_errno(err, "read", view->path);
    if (!S_ISREG(status.st_mode) || status.st_size < (off_t)sizeof(struct ring_header))
        return rt_fail(err, RUNNEL_INVALID, view->path, "this is not a ring file: it is %s",
                       S_ISREG(status.st_mode) ? "too short" : "not a regular file");
    size_t size = (size_t)status.st_size;
    if (view->file && (status.st_ino != view->inode || size < view->file_bytes))
        return rt_fail(err, RUNNEL_INVALID, view->path, "the ring file was replaced while it was being read");
    if ((off_t)size != status.st_size)
        return rt_fail(err, RUNNEL_LIMIT, view->path, "the ring file is too large for a 32-bit host");
    void *file =
        mmap(NULL, size, PROT_READ | (view->is_writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (file == MAP_FAILED)
        return rt_fail_errno(err, "map the ring file", view->path);
    madvise(file, size, MADV_DONTFORK);
    if (view->file)
        munmap(view->file, view->file_bytes);
    view->file = file;
    view->file_bytes = size;
    view->inode = status.st_ino;
    return true;
}

static bool map_file(struct view *view, runnel_error *err)
{
    if (view->is_copy)
        return true;
    int descriptor = open(view->path, (view->is_writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return rt_fail_errno(err, "open", view->path);
    bool ok = map_descriptor(view, descriptor, err);
    close(descriptor);
    return ok;
}

static const char *header_fault(const struct view *view)
{
    const struct geometry *geometry = &view->geometry;
    uint32_t ring = geometry->ring_bytes, packet = geometry->packet_bytes,
             mode = le32_get(&view->header.mode);
    if (mode < RUNNEL_RT_DISCARD || mode > RUNNEL_RT_OVERWRITE)
        return "mode";
    if (ring < LEAST_RING_BYTES || ring > MOST_RING_BYTES || ring & (ring - 1))
        return "ring size";
    if (packet < LEAST_PACKET_BYTES || packet > MOST_PACKET_BYTES || packet > ring / LEAST_PACKETS_IN_RING)
        return "packet size";
    uint32_t metadata = le32_get(&view->header.metadata_bytes);
    if (!metadata || metadata > geometry->metadata_room || metadata > MOST_METADATA_BYTES)
        return "metadata size";
    return NULL;
}

static bool read_header(struct view *view, runnel_error *err)
{
    const struct ring_header *header = &view->header;
    memcpy(&view->header, view->file, sizeof view->header);
    if (memcmp(header->magic, RING_MAGIC, sizeof header->magic) != 0)
        return rt_fail(err, RUNNEL_INVALID, view->path,
                       "this is not a ring file: it does not begin with \"" RING_MAGIC "\"");
    if (le32_get(&header->version) < FIXED_RING_VERSION || le32_get(&header->version) > RING_VERSION)
        return rt_fail(err, RUNNEL_UNSUPPORTED, view->path,
                       "the ring file has format version %" PRIu32 ", and this runnel reads up to version %d",
                       le32_get(&header->version), RING_VERSION);
    view->geometry = geometry_of(header);
    const char *fault = header_fault(view);
    if (fault)
        return rt_fail(err, RUNNEL_INVALID, view->path, "the ring file's header has an impossible %s", fault);
    /* The metadata may have grown since the file was mapped. */
    const size_t end = sizeof *header + le32_get(&header->metadata_bytes);
    if (end > view->file_bytes && (!map_file(view, err) || end > view->file_bytes))
        return rt_fail(err, RUNNEL_INVALID, view->path, "the ring file ends inside its metadata");
    return true;
}

bool view_map(struct view *view, runnel_error *err)
{
    return map_file(view, err) && read_header(view, err);
}

static bool copy_metadata(struct view *view, size_t size, runnel_error *err)
{
    struct metadata_text *text = &view->metadata;
    char *bytes = realloc(text->bytes, size);
    if (!bytes)
        return rt_fail_errno(err, "read", view->path);
    memcpy(bytes + text->size, view->file + sizeof view->header + text->size, size - text->size);
    *text = (struct metadata_text){ bytes, size };
    return true;
}

bool view_open(struct view *view, const char *path, bool is_writable, runnel_error *err)
{
    *view = (struct view){ .path = strdup(path), .is_writable = is_writable };
    if (!view->path)
        return rt_fail_errno(err, "open", path);
    return view_map(view, err) && copy_metadata(view, le32_get(&view->header.metadata_bytes), err);
}

bool view_open_copy(struct view *view, const char *path, int descriptor, runnel_error *err)
{
    *view = (struct view){ .path = strdup(path), .is_copy = true };
    if (!view->path)
        return rt_fail_errno(err, "open", path);
    return map_descriptor(view, descriptor, err) && read_header(view, err) &&
           copy_metadata(view, le32_get(&view->header.metadata_bytes), err);
}

/* Lanes come after the metadata's room, so a mapping that is too short for the text has no event either. */
bool view_follow_metadata(struct view *view, runnel_error *err)
{
    const size_t size = le32_get(&view_live_header(view)->metadata_bytes);
    return size <= view->metadata.size || size > view->geometry.metadata_room ||
           size > view->file_bytes - sizeof view->header || copy_metadata(view, size, err);
}

static void count_lanes(struct view *view, uint32_t most)
{
    while (view->lane_count < most && view->lane_count < MOST_LANES &&
           lane_offset(&view->geometry, view->lane_count) + lane_bytes(&view->geometry) <= view->file_bytes)
        view->lane_count++;
}

bool view_refresh(struct view *view, runnel_error *err)
{
    uint32_t wanted = le32_get(&view_live_header(view)->lane_count);
    count_lanes(view, wanted);
    if (view->lane_count >= wanted)
        return true;
    if (!map_file(view, err))
        return false;
    count_lanes(view, wanted);
    return view->lane_count >= wanted ||
           rt_fail(err, RUNNEL_INVALID, view->path,
                   "the ring file is cut short: it holds %" PRIu32 " of its %" PRIu32 " rings",
                   view->lane_count, wanted);
}

void view_close(struct view *view)
{
    if (view->file)
        munmap(view->file, view->file_bytes);
    free(view->metadata.bytes);
    free(view->path);
    *view = (struct view){ 0 };
}
