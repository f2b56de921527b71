/* A ring file, as the process that writes it has it. */
#ifndef RT_RING_H
#define RT_RING_H

#include "rt/system.h"
#include "rt/writer.h"

#include <sys/types.h>

enum { CACHE_LINE_PAIR = 128 };

/* A lane, with the state of the thread that is using it. */
struct writer_slot {
    /* It comes first, so that a pointer to it is also a pointer to the slot. */
    _Alignas(CACHE_LINE_PAIR) struct writer writer;
    struct ring *ring;
    bool is_taken;

    /* The thread's. */
    uint32_t ring_id, depth;
    struct writer_slot *next;
};

struct ring {
    uint32_t id;         /* Not 0, and never used again in this process. */
    uint32_t references; /* One for the tracer, and one for each slot that is taken. */
    uint32_t mode;
    /* The ring is closed, or its collector has died, so waiting for room is of no use. */
    bool has_no_collector;
    struct geometry geometry;
    struct ring_header *header;
    int descriptor;
    dev_t device;
    ino_t inode;
    char folder[PATH_MAX], path[PATH_MAX];
    struct writer_slot slots[MOST_LANES];
};

/* `settings->rings` must be an absolute path. `epoch` is the Unix time, in nanoseconds, of the clock's 0. */
struct ring *ring_create(const runnel_rt_tracer *tracer, const runnel_rt_opts *settings, int64_t epoch,
                         runnel_error *err);

/* Tells the collector that nothing more will come, and gives up the tracer's reference. */
void ring_close(struct ring *ring);

/* In the child of a fork: lets go of the parent's ring. An event that the fork interrupted goes nowhere. */
void ring_disown(struct ring *ring, bool is_in_event);

/* Appends to the metadata of the macros' ring. One thread at a time may call it, even in a signal handler. On
 * failure, errno says why. */
bool ring_add_metadata(struct ring *ring, const char *text, size_t size);

/* These two are safe in a signal handler. A slot is NULL if there is no lane to be had. */
struct writer_slot *ring_take_slot(struct ring *ring);
void ring_leave_slot(struct writer_slot *slot);

#endif
