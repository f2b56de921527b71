#include "rt/threads.h"

#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RARE __attribute__((noinline, cold))

/* A signal handler that interrupts an event writes to a lane of its own, one for each depth. */
enum { MOST_DEPTH = 8 };

#define ROOM_PAUSE (MILLISECOND / 10)
#define LONGEST_ROOM_PAUSE (2 * MILLISECOND)
#define COLLECTOR_CHECK_PERIOD (100 * MILLISECOND)

RT_THREAD_LOCAL struct thread_state this_thread;

static pthread_key_t exit_key;
static uint32_t arriving; /* Threads that may hold a ring's address and no reference to it yet. */

void save_thread_state(struct saved_state *saved, bool blocks_signals)
{
    sigset_t all;
    saved->error_number = errno;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, blocks_signals ? &all : NULL, &saved->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancel_state);
}

void restore_thread_state(const struct saved_state *saved)
{
    pthread_setcancelstate(saved->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &saved->signals, NULL);
    errno = saved->error_number;
}

static void leave_slots(bool only_finished)
{
    for (struct writer_slot *volatile *link = &this_thread.slots, *slot; (slot = *link);) {
        if (only_finished && !le32_get(&slot->ring->header->is_finished)) {
            link = &slot->next;
            continue;
        }
        *link = slot->next;
        ring_leave_slot(slot);
    }
}

RARE void thread_leave_for_good(void *unused)
{
    (void)unused;
    struct saved_state saved;
    save_thread_state(&saved, true);
    this_thread.is_exiting = true;
    leave_slots(false);
    restore_thread_state(&saved);
}

bool threads_prepare(void)
{
    return pthread_key_create(&exit_key, thread_leave_for_good) == 0;
}

struct ring *tracer_ring(const runnel_rt_tracer *tracer)
{
    return __atomic_load_n(&tracer->own[0], __ATOMIC_SEQ_CST);
}

void tracer_set_ring(runnel_rt_tracer *tracer, struct ring *ring)
{
    __atomic_store_n(&tracer->own[0], ring, __ATOMIC_SEQ_CST);
    __atomic_store_n(&tracer->recording, ring ? ring->id : 0, __ATOMIC_SEQ_CST);
    while (!ring && __atomic_load_n(&arriving, __ATOMIC_SEQ_CST))
        pause_for(ROOM_PAUSE);
}

bool threads_forget(void)
{
    arriving = 0;
    this_thread.slots = NULL;
    this_thread.has_forked = true;
    this_thread.own_scopes = 0;
    return this_thread.depth;
}

static struct writer_slot *take_slot(struct ring *ring, uint32_t depth)
{
    struct writer_slot *slot = depth <= MOST_DEPTH ? ring_take_slot(ring) : NULL;
    if (!slot) {
        le64_increment(&ring->header->laneless);
        le64_set(&ring->header->laneless_time, monotonic_now());
        return NULL;
    }
    slot->writer.tid = (uint32_t)syscall(SYS_gettid);
    prctl(PR_GET_NAME, slot->writer.thread_name);
    slot->ring_id = ring->id;
    slot->depth = depth;
    slot->next = this_thread.slots;
    this_thread.slots = slot;
    if (!this_thread.is_exiting)
        pthread_setspecific(exit_key, &exit_key);
    return slot;
}

RARE struct writer_slot *thread_arrive(const runnel_rt_tracer *tracer, uint32_t depth)
{
    struct saved_state saved;
    save_thread_state(&saved, true);
    /* Only in an outermost event, since code that a signal interrupted may be using a slot. */
    if (depth == 1)
        leave_slots(true);
    __atomic_add_fetch(&arriving, 1, __ATOMIC_SEQ_CST);
    struct ring *ring = tracer_ring(tracer);
    struct writer_slot *slot = ring ? thread_find_slot(ring->id, depth) : NULL;
    if (ring && !slot)
        slot = take_slot(ring, depth);
    __atomic_sub_fetch(&arriving, 1, __ATOMIC_SEQ_CST);
    restore_thread_state(&saved);
    return slot;
}

runnel_rt_room *runnel_rt_begin(runnel_rt_tracer *tracer)
{
    return (runnel_rt_room *)thread_begin_event(tracer);
}

static RARE enum room_result wait_for_room(struct writer_slot *slot, uint32_t bits)
{
    struct ring *ring = slot->ring;
    struct saved_state saved;
    enum room_result result = ROOM_LATER;
    save_thread_state(&saved, false);
    for (uint64_t checked = monotonic_now(), pause = ROOM_PAUSE;
         result == ROOM_LATER && !__atomic_load_n(&ring->has_no_collector, __ATOMIC_RELAXED);) {
        pause_for(pause);
        pause = pause < LONGEST_ROOM_PAUSE / 2 ? 2 * pause : LONGEST_ROOM_PAUSE;
        if (monotonic_now() - checked > COLLECTOR_CHECK_PERIOD) {
            checked = monotonic_now();
            if (!is_locked(ring->folder))
                __atomic_store_n(&ring->has_no_collector, true, __ATOMIC_RELAXED);
        }
        result = writer_advance(&slot->writer, bits);
    }
    restore_thread_state(&saved);
    return result;
}

bool runnel_rt_make_room(runnel_rt_room *room, uint32_t end)
{
    struct writer_slot *slot = (struct writer_slot *)room;
    const struct ring *ring = slot->ring;
    uint32_t bits = end - room->at;
    enum room_result result = writer_advance(&slot->writer, bits);
    if (result == ROOM_LATER && ring->mode == RUNNEL_RT_BLOCK &&
        !__atomic_load_n(&ring->has_no_collector, __ATOMIC_RELAXED))
        result = wait_for_room(slot, bits);
    if (result == ROOM_MADE)
        return true;
    writer_discard(&slot->writer);
    thread_end_event();
    return false;
}

void runnel_rt_commit(runnel_rt_room *room, uint32_t end)
{
    struct writer *writer = (struct writer *)room;
    if (__builtin_expect(end <= room->limit, true))
        writer_commit(writer, end);
    else
        writer_discard(writer);
    thread_end_event();
}
