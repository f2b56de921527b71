/* Who or what made a wake-up, and where it goes. */
#include "analysis/states_private.h"
#include "base/text.h"
#include "system/linux_sched.h"

static bool is_timed_sleep(const char *syscall)
{
    return syscall && strstr(syscall, "nanosleep");
}

/* The second event of a wake-up may come from an interrupt or the idle thread of the CPU that the thread goes
 * to, which only deliver it. */
static NEVER_INLINE const char *unnamed_cause(const struct state_change *change,
                                              const struct current_state *woken, bool is_soft)
{
    if (is_soft)
        return "softirq";
    if (is_timed_sleep(woken->syscall))
        return TIMER_CAUSE;
    return change->cls->completes_wake_up || !change->own->cpu->host->is_linux ? NULL : UNNAMED_INTERRUPT;
}

struct wake_up wake_up_of(const struct state_change *change, const struct current_state *woken)
{
    struct states *states = change->states;
    const struct event_thread *own = change->own;
    const char *interrupt = kernel_calls_interrupt(&states->calls, change->event, own);
    uint64_t flags = 0;
    probe_bits(&change->cls->flags, &states->access, change->event, &flags);
    bool is_hard = flags & LINUX_IN_HARD_IRQ;
    if (UNLIKELY(interrupt)) {
        /* An interrupt that has no events may come in the middle of a softirq. */
        bool is_other = is_hard && starts_with(interrupt, "softirq");
        bool is_named = !is_other && strcmp(interrupt, UNNAMED_INTERRUPT) != 0;
        return (struct wake_up){ .cause = is_named ? interrupt : unnamed_cause(change, woken, false) };
    }
    if (UNLIKELY(is_hard || flags & LINUX_IN_SOFT_IRQ || (own->thread && own->thread->is_idle)))
        return (struct wake_up){ .cause =
                                     unnamed_cause(change, woken, !is_hard && flags & LINUX_IN_SOFT_IRQ) };
    /* Only an interrupt can wake the thread that it runs on top of. */
    if (!own->thread || own->thread == own->subject)
        return (struct wake_up){ 0 };
    states->has_wakers = true;
    return (struct wake_up){ own->thread, .waker_tid = own->who.tid };
}

static NEVER_INLINE bool search_recorded_cpus(struct states *states, const struct host *host, uint64_t number)
{
    const struct system *system = states->system;
    if (states->cut && states_know_unrecorded_cpu(states, host, number))
        return false;
    for (size_t i = 0; i < system->cpu_count; i++)
        if (system->cpus[i]->host == host && (uint64_t)system->cpus[i]->number == number) {
            states->recorded_cpus[number % COUNT_OF(states->recorded_cpus)] = system->cpus[i];
            return true;
        }
    for (const struct stream_state *stream = system->streams; stream; stream = stream->next)
        if (!stream->last_cpu && stream->model && stream->model->host == host && stream->model->has_switches)
            return true;
    if (states->planned_cut && !states->cut)
        states_keep_unrecorded_cpu(states, host, number);
    return states->cut != NULL;
}

bool names_unrecorded_cpu(const struct state_change *change, const struct probe *field)
{
    struct states *states = change->states;
    const struct cpu *own = change->own->cpu;
    uint64_t number;
    if (own->number < 0 || !probe_bits(field, &states->access, change->event, &number))
        return false;
    const struct cpu *known = states->recorded_cpus[number % COUNT_OF(states->recorded_cpus)];
    return !(known && (uint64_t)known->number == number && known->host == own->host) &&
           !search_recorded_cpus(states, own->host, number);
}
