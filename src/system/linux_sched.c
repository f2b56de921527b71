#include "system/linux_sched.h"

#include "base/pattern.h"

bool linux_event_completes_wake_up(const char *name)
{
    return name_matches(name, "*sched_wakeup");
}

bool linux_event_is_side_band(const char *name)
{
    return name && !strchr(name, ':') && (name_matches(name, "perf_*") || name_matches(name, "ftrace_*"));
}

const struct linux_interrupt *linux_interrupt_of(const char *name, bool *is_end)
{
    static const struct linux_interrupt interrupts[] = {
        { "*timer_expire_entry", "*timer_expire_exit", true },
        { "*local_timer_entry", "*local_timer_exit", true },
        { "*irq_vectors[_:]*_entry", "*irq_vectors[_:]*_exit", false },
        { "*ipi_entry", "*ipi_exit", false },
    };
    for (size_t i = 0; name && i < COUNT_OF(interrupts); i++)
        if ((*is_end = name_matches(name, interrupts[i].end)) || name_matches(name, interrupts[i].begin))
            return &interrupts[i];
    return NULL;
}
