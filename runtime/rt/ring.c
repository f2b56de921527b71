#include "rt/ring.h"

#include "rt/blanks.h"
#include "rt/view.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Maps memory that a forked child does not inherit. A child must not keep its parent's file locked, nor write
 * to it. */
static void *map_for_this_process(int descriptor, uint64_t offset, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

/* The program may have closed the descriptor, and opened a file of its own under that number. */
static bool is_ring_file(const struct ring *ring, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && status.st_dev == ring->device && status.st_ino == ring->inode;
}

static void close_file(const struct ring *ring)
{
    if (is_ring_file(ring, ring->descriptor))
        close(ring->descriptor);
}

static void drop_reference(struct ring *ring)
{
    if (__atomic_sub_fetch(&ring->references, 1, __ATOMIC_ACQ_REL))
        return;
    for (uint32_t i = 0, count = le32_get(&ring->header->lane_count); i < count && i < MOST_LANES; i++)
        if (ring->slots[i].writer.lane)
            munmap(ring->slots[i].writer.lane, lane_bytes(&ring->geometry));
    munmap(ring->header, sizeof *ring->header);
    munmap(ring, sizeof *ring);
}

static bool fill_header(struct ring_header *header, const runnel_rt_opts *settings, runnel_error *err)
{
    char uuid[UUID_CHARACTERS + 1];
    if (!random_uuid(uuid, err))
        return false;
    memcpy(header->magic, RING_MAGIC, sizeof header->magic);

    le32_set(&header->mode, settings->mode);
    le32_set(&header->ring_bytes, settings->ring_bytes);
    le32_set(&header->packet_bytes, settings->packet_bytes);
    le32_set(&header->pid, (uint32_t)getpid());
    le64_set(&header->start_time, monotonic_now());
    memcpy(header->uuid, uuid, UUID_CHARACTERS);
    copy_plain_name(header->program, sizeof header->program, program_invocation_short_name);
    return true;
}

/* The file gets its name only once it is whole and locked, so a collector never takes it for that of a dead
 * process. */
static bool create_file(struct ring *ring, struct ring_header *header, char *metadata, runnel_error *err)
{
    char name[TRACE_NAME_BYTES], draft[PATH_MAX];
    trace_name(header, name);
    if (!rt_path(draft, err, "%s/.%s", ring->folder, name) ||
        !rt_path(ring->path, err, "%s/%s" RING_SUFFIX, ring->folder, name))
        return false;
    ring->descriptor = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (ring->descriptor < 0)
        return rt_fail_errno(err, "make a ring file", ring->path);
    struct iovec parts[] = { { header, sizeof *header }, { metadata, le32_get(&header->metadata_bytes) } };
    struct stat status;
    if (flock(ring->descriptor, LOCK_EX) == 0 && fstat(ring->descriptor, &status) == 0 &&
        write_parts(ring->descriptor, parts, 2) &&
        (ring->header = map_for_this_process(ring->descriptor, 0, sizeof *header)) &&
        rename(draft, ring->path) == 0) {
        ring->device = status.st_dev;
        ring->inode = status.st_ino;
        return true;
    }
    rt_fail_errno(err, "write a ring file", ring->path);
    if (ring->header)
        munmap(ring->header, sizeof *header);
    close(ring->descriptor);
    unlink(draft);
    return false;
}

static bool set_up(struct ring *ring, const runnel_rt_tracer *tracer, const runnel_rt_opts *settings,
                   int64_t epoch, runnel_error *err)
{
    struct ring_header header = { 0 };
    size_t size;
    if (!rt_path(ring->folder, err, "%s", settings->rings) || !fill_header(&header, settings, err))
        return false;
    char *metadata = blanks_fill(tracer->metadata, header.uuid, epoch, &size, err);
    if (!metadata)
        return false;
    le32_set(&header.metadata_bytes, (uint32_t)size);
    le32_set(&header.version, tracer->version == MACRO_TRACER_VERSION ? RING_VERSION : FIXED_RING_VERSION);
    ring->geometry = geometry_of(&header);
    ring->mode = settings->mode;
    bool ok = create_file(ring, &header, metadata, err);
    munmap(metadata, size);
    return ok;
}

struct ring *ring_create(const runnel_rt_tracer *tracer, const runnel_rt_opts *settings, int64_t epoch,
                         runnel_error *err)
{
    static uint32_t last_id;
    struct ring *ring = map_zeros(sizeof *ring, err);
    if (!ring)
        return NULL;
    if (!set_up(ring, tracer, settings, epoch, err)) {
        munmap(ring, sizeof *ring);
        return NULL;
    }
    ring->id = ++last_id;
    ring->references = 1;
    return ring;
}

void ring_close(struct ring *ring)
{
    const struct ring_header *header = ring->header;
    __atomic_store_n(&ring->has_no_collector, true, __ATOMIC_RELAXED);
    le32_set(&ring->header->is_finished, true);
    if (!le32_get(&header->lane_count) && !le64_get(&header->laneless))
        unlink(ring->path);
    close_file(ring);
    drop_reference(ring);
}

void ring_disown(struct ring *ring, bool is_in_event)
{
    close_file(ring);
    if (!is_in_event) {
        munmap(ring, sizeof *ring);
        return;
    }
    ring->has_no_collector = true;
    for (size_t i = 0; i < MOST_LANES; i++)
        if (ring->slots[i].writer.lane)
            (void)mmap(ring->slots[i].writer.lane, lane_bytes(&ring->geometry), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

/* Passing the limit would raise SIGXFSZ. */
static bool may_grow_to(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

/* Returns a descriptor with which the file may be written up to `size`, or -1. Pass it to give_back(). */
static int borrow_descriptor(const struct ring *ring, uint64_t size)
{
    if (!may_grow_to(size)) {
        errno = EFBIG;
        return -1;
    }
    if (is_ring_file(ring, ring->descriptor))
        return ring->descriptor;
    int descriptor = open(ring->path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0 || is_ring_file(ring, descriptor))
        return descriptor;
    close(descriptor);
    return -1;
}

/* If it was opened anew under the ring's old number, it is the ring's again. */
static void give_back(const struct ring *ring, int descriptor)
{
    if (descriptor >= 0 && descriptor != ring->descriptor)
        close(descriptor);
}

bool ring_add_metadata(struct ring *ring, const char *text, size_t size)
{
    const uint32_t known = le32_get(&ring->header->metadata_bytes);
    const uint64_t offset = sizeof *ring->header + known;
    int descriptor = borrow_descriptor(ring, offset + size);
    bool ok = descriptor >= 0 && pwrite(descriptor, text, size, (off_t)offset) == (ssize_t)size;
    give_back(ring, descriptor);
    if (ok)
        le32_set(&ring->header->metadata_bytes, known + (uint32_t)size);
    return ok;
}

/* The space is allocated first, so that a full disk loses events and does not raise SIGBUS. */
static struct lane *map_lane(const struct ring *ring, uint32_t index)
{
    uint64_t offset = lane_offset(&ring->geometry, index);
    size_t size = lane_bytes(&ring->geometry);
    int descriptor = borrow_descriptor(ring, offset + size);
    struct lane *lane = NULL;
    if (descriptor >= 0 && posix_fallocate(descriptor, (off_t)offset, (off_t)size) == 0)
        lane = map_for_this_process(descriptor, offset, size);
    give_back(ring, descriptor);
#ifdef MADV_POPULATE_WRITE
    if (lane) /* Touching the pages now spares later events the page faults. */
        madvise(lane, size, MADV_POPULATE_WRITE);
#endif
    return lane;
}

static bool build_slot(struct ring *ring, uint32_t index)
{
    struct writer_slot *slot = &ring->slots[index];
    slot->ring = ring;
    slot->writer = (struct writer){
        .lane = map_lane(ring, index),
        .geometry = ring->geometry,
        .overwrites = ring->mode == RUNNEL_RT_OVERWRITE,
    };
    if (!slot->writer.lane)
        return false;
    for (uint32_t count; (count = le32_get(&ring->header->lane_count)) <= index;)
        le32_replace(&ring->header->lane_count, count, index + 1);
    return true;
}

struct writer_slot *ring_take_slot(struct ring *ring)
{
    for (uint32_t i = 0; i < MOST_LANES; i++) {
        struct writer_slot *slot = &ring->slots[i];
        if (__atomic_load_n(&slot->is_taken, __ATOMIC_RELAXED) ||
            __atomic_exchange_n(&slot->is_taken, true, __ATOMIC_ACQUIRE))
            continue;
        if (!slot->writer.lane && !build_slot(ring, i)) {
            __atomic_store_n(&slot->is_taken, false, __ATOMIC_RELEASE);
            return NULL;
        }
        __atomic_add_fetch(&ring->references, 1, __ATOMIC_RELAXED);
        slot->writer.room = (runnel_rt_room){ 0 }; /* The first event begins a segment. */
        return slot;
    }
    return NULL;
}

void ring_leave_slot(struct writer_slot *slot)
{
    struct ring *ring = slot->ring;
    __atomic_store_n(&slot->is_taken, false, __ATOMIC_RELEASE);
    drop_reference(ring);
}
