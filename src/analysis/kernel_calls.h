/* Which interrupt each CPU is in, and which system call each thread is in. Unlike the pairer, this goes on
 * past the end of the range, where the wake-ups of sleeping threads may lie. */
#ifndef ANALYSIS_KERNEL_CALLS_H
#define ANALYSIS_KERNEL_CALLS_H

#include "analysis/span_actions.h"

enum { MOST_NESTED_INTERRUPTS = 8 };

/* The cause of a wake-up by an interrupt that has no span. */
#define TIMER_CAUSE "timer"
#define UNNAMED_INTERRUPT "irq"

struct interrupt_stack {
    const char *names[MOST_NESTED_INTERRUPTS];
    uint32_t count;
    int64_t begin; /* Of the outermost. */
};

struct kernel_calls {
    /* The caller sets these in a zeroed structure, before kernel_calls_init(). */
    bool follows_syscalls;
    void *context;
    /* Gets the time for which a CPU was in interrupts without a break. May be NULL. */
    void (*interrupted)(void *context, const struct event_thread *thread, int64_t begin, int64_t end);

    bool has_interrupts, has_timers; /* Some class that kernel_calls_want() was asked about begins one. */

    /* Private. */
    struct system *system;
    struct span_actions actions;
    struct plan_cache classes;
    struct array interrupts; /* By CPU. */
    struct array syscalls;   /* By thread. */
};

void kernel_calls_init(struct kernel_calls *calls, struct pass *pass);
void kernel_calls_free(struct kernel_calls *calls);

bool kernel_calls_want(struct kernel_calls *calls, const struct event_class *cls, runnel_error *err);

/* Takes any event that has a time and is no switch. */
void kernel_calls_take(struct kernel_calls *calls, const runnel_event *event,
                       const struct event_thread *thread, runnel_error *err);

/* A CPU that switches is in no interrupt, whatever end is missing. */
static ALWAYS_INLINE void kernel_calls_take_switch(struct kernel_calls *calls, const struct cpu *cpu)
{
    struct interrupt_stack *stack = ARRAY_FIND(&calls->interrupts, struct interrupt_stack, cpu->index);
    if (stack)
        stack->count = 0;
}

/* The innermost interrupt that an event is in; NULL if it is in none that the trace shows. */
const char *kernel_calls_interrupt(const struct kernel_calls *calls, const runnel_event *event,
                                   const struct event_thread *thread);

/* The name of the call's span; NULL if it is in none that the trace shows. */
static ALWAYS_INLINE const char *kernel_calls_syscall(const struct kernel_calls *calls,
                                                      const struct thread *thread)
{
    const char **name = ARRAY_FIND(&calls->syscalls, const char *, thread->index);
    return name ? *name : NULL;
}

/* After a loss. */
void kernel_calls_forget(struct kernel_calls *calls, const struct thread *thread);

/* Saves or loads them. */
void kernel_calls_describe(struct section *section, void *context);

#endif
