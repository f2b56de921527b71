/* What the files that weigh stacks share. Each call gives NULL or false only with `err` set. */
#ifndef ANALYSIS_STACKS_PRIVATE_H
#define ANALYSIS_STACKS_PRIVATE_H

#include "analysis/stacks.h"

/* From stack_owners.c. */

struct stack_source *stacks_source(struct stacks *stacks, const char *name, runnel_error *err);

/* The node under which a thread's stacks go at that time. `thread` may be NULL. */
struct stack_node *stacks_base(struct stacks *stacks, struct stack_source *source,
                               const struct thread *thread, const runnel_thread *who, int64_t time,
                               runnel_error *err);

/* From call_chains.c. */

/* Gives the stacks symbols if the query has none. */
bool call_chains_begin(struct stacks *stacks, runnel_error *err);

/* Weighs the chain of each selected event as one sample. */
bool call_chains_sample(struct stacks *stacks, runnel_error *err);

/* The node of an event's chain; `base` itself if it has none. */
struct stack_node *call_chain_node(struct stacks *stacks, struct stack_node *base, const runnel_event *event,
                                   const struct thread *thread, runnel_error *err);

/* Whether its events are call chains that perf takes as a thread is about to leave its CPU. They need not say
 * who runs next, and simpleperf's do not. */
bool class_samples_switches(const struct event_class *cls);

/* Whether its events hold the kernel's stack at the event before them, as ftrace's do. */
bool class_is_stack_entry(const struct event_class *cls);

/* The node of such an event's stack. NULL also if its functions have no names. */
struct stack_node *stack_entry_node(struct stacks *stacks, struct stack_node *base, const runnel_event *event,
                                    runnel_error *err);

/* From span_stacks.c. */

/* Weighs nested spans by their self time. */
bool span_stacks_weigh(struct stacks *stacks, runnel_error *err);

/* The node of the first `count` spans of a stack. Those below `first_certain` become one unknown frame. */
struct stack_node *span_stack_node(struct stacks *stacks, struct stack_node *base, struct span_stack *stack,
                                   uint32_t first_certain, uint32_t count, runnel_error *err);

/* From off_cpu.c. */

bool off_cpu_weigh(struct stacks *stacks, bool uses_chains, runnel_error *err);

#endif
