/* What Linux's scheduler events mean beyond who runs, whichever tracer recorded them. */
#ifndef SYSTEM_LINUX_SCHED_H
#define SYSTEM_LINUX_SCHED_H

#include "system/conventions.h"

/* The field in which perf and ftrace tell an event's context, and its bits. */
#define LINUX_FLAGS_FIELD "common_flags"
enum { LINUX_IN_HARD_IRQ = 0x08 | 0x40, LINUX_IN_SOFT_IRQ = 0x10 };

/* Of a wake-up: the CPU that the thread last ran on, or that it goes to. */
#define LINUX_TARGET_FIELD "target_cpu"

/* Of a migration: the CPUs that the thread leaves and goes to. */
#define LINUX_ORIGIN_FIELD "orig_cpu"
#define LINUX_DESTINATION_FIELD "dest_cpu"

/* Of perf's own record of a switch, which has no prev_state. */
#define LINUX_PREEMPTED_FIELD "preempted"

enum linux_sleep { LINUX_AWAKE, LINUX_INTERRUPTIBLE, LINUX_UNINTERRUPTIBLE };

/* What a switch's prev_state means. A preemption is a bit above all states, which moved up whenever Linux
 * gained one. An idle worker is uninterruptible, but waits for no device. */
static ALWAYS_INLINE enum linux_sleep linux_sleep_of(const struct host *host, uint64_t prev_state)
{
    enum { UNINTERRUPTIBLE = 2, STATE_BITS = 0xFF, OLD_PARKED = 0x200, NO_LOAD = 0x400 };
    if (prev_state & UNINTERRUPTIBLE)
        return prev_state & NO_LOAD ? LINUX_INTERRUPTIBLE : LINUX_UNINTERRUPTIBLE;
    bool is_parked = prev_state == OLD_PARKED && host->is_before_linux_4_14 && !host->is_before_linux_3_9;
    return prev_state & STATE_BITS || is_parked ? LINUX_INTERRUPTIBLE : LINUX_AWAKE;
}

/* sched_waking comes from the waker. sched_wakeup follows it, and may come from the CPU that the thread goes
 * to. */
bool linux_event_completes_wake_up(const char *name);

/* Whether it is one of the records that perf and ftrace add of their own, about names, mappings or forks. */
bool linux_event_is_side_band(const char *name);

/* An event of an interrupt that is neither a device's handler nor a softirq. */
struct linux_interrupt {
    const char *begin, *end; /* Patterns. */
    bool is_timer;
};

/* NULL if it is none. */
const struct linux_interrupt *linux_interrupt_of(const char *name, bool *is_end);

#endif
