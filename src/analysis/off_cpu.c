/* Time off the CPU. The time from a thread's switch out to its next switch in goes to the stack that it left
 * with: the call chain of the switch or of a sample of it, the stack entry that follows it, or else its open
 * spans. */
#include "analysis/stacks_private.h"

struct absence {
    struct thread *thread;             /* NULL unless it is away. */
    const struct event_class *told_by; /* NULL if a checkpoint did. */
    const struct stream_state *stream;
    uint32_t boot;
    int64_t since;
    struct stack_node *node;    /* NULL if it is not selected. */
    struct stack_node *base;    /* Of its thread's stacks, while the switch's stack entry may still come. */
    struct stack_node *sampled; /* The call chain of a switch whose record is still to come. */
};

static bool uses_spans(const struct stacks *stacks)
{
    return stacks->pairer.pass != NULL;
}

static struct stack_node *node_of_spans(struct stacks *stacks, struct stack_node *base,
                                        const struct thread *thread, int64_t time, runnel_error *err)
{
    struct span_stack *stack = pairer_thread_stack(&stacks->pairer, thread);
    if (!stack || !stack->count)
        return base;
    const struct loss_window *losses = &pass_system(stacks->pass)->all_losses;
    uint32_t first = loss_window_overlaps(losses, stack->items[0].begin, time) ? stack->count : 0;
    while (first && !loss_window_overlaps(losses, stack->items[first - 1].begin, time))
        first--;
    stacks->doubted_count += first != 0;
    return span_stack_node(stacks, base, stack, first, stack->count, err);
}

/* The thread may have run on any CPU whose events were lost. */
static void come_back(struct stacks *stacks, struct absence *absence, int64_t time)
{
    const struct traced_time range = pass_range(stacks->pass, absence->thread->key.host);
    const int64_t begin = MAX(absence->since, range.begin), end = MIN(time, range.end);
    absence->thread = NULL;
    if (!absence->node || end <= begin)
        return;
    if (absence->boot != absence->stream->boot ||
        loss_window_overlaps(&pass_system(stacks->pass)->all_losses, absence->since, end))
        stacks->unreturned_count++;
    else
        absence->node->self = weights_add(absence->node->self, (uint64_t)end - (uint64_t)begin);
}

/* NULL if the thread is not selected. */
static struct stack_node *base_of_leaving(struct stacks *stacks, const struct event_thread *own, int64_t time,
                                          runnel_error *err)
{
    const struct thread *thread = own->leaving;
    const runnel_thread who = own->thread == thread ? own->who : thread_describe(thread, own->who.cpu);
    if (!(own->thread == thread ? own->is_selected : pass_selects_thread(stacks->pass, &who, err)))
        return NULL;
    return stacks_base(stacks, stacks->timed, thread, &who, time, err);
}

static void leave(struct stacks *stacks, struct absence *absence, const runnel_event *event,
                  const struct event_thread *own, runnel_error *err)
{
    /* perf may tell of one switch twice: by the tracepoint, which has the chain, and by a record of its own.
     */
    if (absence->thread && absence->told_by && absence->told_by != event->plan->cls &&
        !class_has_call_chain(event->plan->cls))
        return;
    stacks->unreturned_count +=
        absence->thread && absence->node && absence->told_by == event->plan->cls && own->is_in_range;
    struct stack_node *base = base_of_leaving(stacks, own, event->time, err);
    struct stack_node *node = !base ? NULL
                              : uses_spans(stacks)
                                  ? node_of_spans(stacks, base, own->leaving, event->time, err)
                                  : call_chain_node(stacks, base, event, own->leaving, err);
    if (node && absence->sampled && !class_has_call_chain(event->plan->cls))
        node = absence->sampled;
    *absence = (struct absence){ own->leaving,
                                 event->plan->cls,
                                 own->stream,
                                 own->stream->boot,
                                 event->time,
                                 node,
                                 .base = stacks->wants_spans ? NULL : base };
}

static bool is_return(const struct event_class *cls)
{
    for (const struct vocabulary *const *each = tracer_vocabularies; cls->identity.name && *each; each++)
        if ((*each)->return_event && strcmp((*each)->return_event, cls->identity.name) == 0)
            return true;
    return false;
}

/* A switch's stack entry is the next event of the thread that leaves, in the same stream. */
static void take_other_event(struct stacks *stacks, const runnel_event *event, const struct event_thread *own,
                             runnel_error *err)
{
    struct absence *absence =
        own->thread ? ARRAY_FIND(&stacks->absences, struct absence, own->thread->index) : NULL;
    if (!absence || !absence->thread)
        return;
    if (is_return(event->plan->cls)) {
        come_back(stacks, absence, event->time);
    } else if (absence->base && absence->stream == own->stream && class_is_stack_entry(event->plan->cls)) {
        struct stack_node *node = stack_entry_node(stacks, absence->base, event, err);
        absence->node = node ? node : absence->node;
    }
    absence->base = NULL;
}

static void take_switch_sample(struct stacks *stacks, const runnel_event *event,
                               const struct event_thread *own, runnel_error *err)
{
    struct absence *absence = ARRAY_AT(&stacks->absences, struct absence, own->thread->index);
    if (!absence) {
        fail_memory(err);
        return;
    }
    struct stack_node *base =
        own->is_selected ? stacks_base(stacks, stacks->timed, own->thread, &own->who, event->time, err)
                         : NULL;
    absence->sampled = base ? call_chain_node(stacks, base, event, own->thread, err) : NULL;
}

static void take_event(void *context, const runnel_event *event, const struct event_thread *own,
                       bool is_in_span, runnel_error *err)
{
    struct stacks *stacks = context;
    (void)is_in_span;
    if (!event_has_time(event))
        return;
    if (!sched_kind_is_switch(own->sched_kind)) {
        take_other_event(stacks, event, own, err);
        if (!uses_spans(stacks) && own->thread && !own->thread->is_idle &&
            class_samples_switches(event->plan->cls))
            take_switch_sample(stacks, event, own, err);
        return;
    }
    const struct cut *cut = own->stream->cut;
    const struct thread *threads[] = { own->leaving, own->subject };
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        if (!threads[i] || threads[i]->is_idle || (cut && !cut_has_switches_of(cut, threads[i])))
            continue;
        struct absence *absence = ARRAY_AT(&stacks->absences, struct absence, threads[i]->index);
        if (!absence)
            fail_memory(err);
        else if (!i)
            leave(stacks, absence, event, own, err);
        else if (absence->thread)
            come_back(stacks, absence, event->time);
    }
}

static void take_run(void *stacks, const struct event_run *run, runnel_error *err)
{
    for (size_t i = 0; i < run->count && !failed(err); i++)
        take_event(stacks, run->events[i], &run->threads[i], false, err);
}

/* Whether a thread that a checkpoint has had left its CPU by then. */
static bool is_away(struct stacks *stacks, const struct thread *thread)
{
    const struct system *system = pass_system(stacks->pass);
    const struct stream_state *stream = thread->left_cpu ? thread->left_cpu->switches : NULL;
    const struct cut *cut = pass_cut(stacks->pass, thread->key.host);
    if (!stream || thread->is_idle || thread->has_ended || (cut && !cut_has_switches_of(cut, thread)))
        return false;
    for (size_t i = 0; i < system->cpu_count; i++)
        if (system->cpus[i]->running == thread)
            return false;
    const struct catalog *catalog = trace_catalog(pass_trace(stacks->pass));
    runnel_error ignored = { 0 };
    for (size_t i = 0; i < catalog->model_count; i++) {
        const struct model_facts *facts =
            conventions_model(&pass_system(stacks->pass)->conventions, catalog->models[i], &ignored);
        if (facts && facts->host == thread->key.host && !model_follows_thread(facts, thread->key.tid))
            return false;
    }
    return true;
}

/* A checkpoint has the open spans of the threads that are away, but not the call chains that they left with.
 */
static void load(void *context, const struct checkpoint *checkpoint, runnel_error *err)
{
    struct stacks *stacks = context;
    const struct threads *threads = &pass_system(stacks->pass)->threads;
    (void)checkpoint;
    for (size_t i = 0; i < threads->count && !failed(err); i++) {
        struct thread *thread = threads->list[i];
        if (!is_away(stacks, thread))
            continue;
        struct absence *absence = ARRAY_AT(&stacks->absences, struct absence, i);
        if (!absence) {
            fail_memory(err);
            return;
        }
        const struct event_thread own = { .who.cpu = MAX(thread->left_cpu->number, -1), .leaving = thread };
        struct stack_node *node = base_of_leaving(stacks, &own, INT64_MAX, err);
        if (node && uses_spans(stacks))
            node = node_of_spans(stacks, node, thread, thread->left_time, err);
        else if (node)
            node = stack_tree_child(&stacks->tree, node,
                                    stack_tree_frame(&stacks->tree, "[unknown]", FRAME_UNKNOWN, err), err);
        const struct stream_state *stream = thread->left_cpu->switches;
        *absence = (struct absence){ thread, NULL, stream, stream->boot, thread->left_time, .node = node };
    }
}

/* A thread that is still away has been so up to the end of the trace or of the range, unless it has exited.
 */
static void finish(void *context, runnel_error *err)
{
    struct stacks *stacks = context;
    struct absence *absences = stacks->absences.items;
    for (size_t i = 0; i < stacks->absences.capacity; i++) {
        const struct thread *thread = absences[i].thread;
        if (!thread || (thread->end != TIME_NONE && thread->end <= absences[i].since))
            continue;
        /* To exit, it must have run again. */
        if (thread->end != TIME_NONE && thread->end <= pass_end(stacks->pass)) {
            stacks->unreturned_count += absences[i].node != NULL;
            continue;
        }
        const struct boot_times *times =
            system_boot(pass_system(stacks->pass), thread->key.host, absences[i].boot, err);
        if (times)
            come_back(stacks, &absences[i], times->scheduled.end);
    }
}

static enum class_use use_of(void *context, const struct event_class *cls)
{
    struct stacks *stacks = context;
    struct class_facts facts;
    runnel_error err = { 0 };
    bool is_known = conventions_class(&pass_system(stacks->pass)->conventions, cls, &facts, &err);
    return !is_known || is_return(cls) || class_is_stack_entry(cls) || class_samples_switches(cls) ||
                   (facts.sched && sched_kind_is_switch(facts.sched->kind))
               ? USE_ALWAYS
               : USE_NEVER;
}

bool off_cpu_weigh(struct stacks *stacks, bool uses_chains, runnel_error *err)
{
    /* The pairer shows each switch itself, while the thread's spans are as they were at that moment. */
    const struct span_listener listener = { stacks, .saw = take_event, .sees_history = true };
    const struct observer observer = {
        stacks, use_of, uses_chains ? take_run : NULL, finish, .needs_history = true, .load = load
    };
    return (uses_chains || pairer_begin(&stacks->pairer, stacks->pass, &listener, err)) &&
           pass_add(stacks->pass, &observer, err);
}
