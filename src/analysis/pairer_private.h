/* What the pairer's files share. pairing.c takes events, and pairer.c has what happens before and after. */
#ifndef ANALYSIS_PAIRER_PRIVATE_H
#define ANALYSIS_PAIRER_PRIVATE_H

#include "analysis/pairer.h"

void pairer_take(void *context, const struct event_run *run, runnel_error *err);

/* The payload as JSON, for the caller to free. NULL for lack of memory. */
char *pairer_copy_fields(struct pairer *pairer, const runnel_event *event, runnel_error *err);

/* The stack of a thread or, with none, of a CPU. NULL for lack of memory. */
static ALWAYS_INLINE struct span_stack *pairer_stack(struct pairer *pairer, const struct thread *thread,
                                                     const struct cpu *cpu)
{
    return thread ? ARRAY_AT(&pairer->thread_stacks, struct span_stack, thread->index)
                  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): one of the two is given */
                  : ARRAY_AT(&pairer->cpu_stacks, struct span_stack, cpu->index);
}

static inline bool span_is_interrupt(const struct open_span *span)
{
    return span->action->family.owner == OWNED_BY_CPU && !span->action->family.is_users;
}

/* Whether it is a system call that never returns. */
bool span_is_exit(const struct open_span *span);

/* Calls `visit` for each stack. */
void pairer_each_stack(const struct pairer *pairer, void (*visit)(void *context, struct span_stack *stack),
                       void *context);

/* Reports the lowest `count` spans of a stack as open until that time, and removes them. */
void pairer_end_as_open(struct pairer *pairer, struct span_stack *stack, uint32_t count, int64_t until,
                        runnel_error *err);

/* From pairer_execs.c: these end the spans of programs that have been replaced, as an event shows or as a cut
 * has kept. */
void pairer_follow_program(struct pairer *pairer, enum exec_sign sign, int64_t time,
                           const struct event_thread *own, runnel_error *err);
void pairer_take_stored_execs(struct pairer *pairer, int64_t until, runnel_error *err);

/* From pairer_state.c: saves or loads the open spans. */
void pairer_describe(struct section *section, void *context);

#endif
