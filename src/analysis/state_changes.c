/* What the events of a scheduler do to the states of threads. */
#include "analysis/states_private.h"
#include "system/linux_sched.h"
#include "system/losses.h"

static NEVER_INLINE const struct sched_class *bind_class(struct states *states, const struct plan *plan,
                                                         runnel_error *err)
{
    struct sched_class *cls = PLAN_CACHE_ADD(&states->classes, struct sched_class, plan);
    struct class_facts facts;
    if (!cls || !conventions_class(&states->system->conventions, plan->cls, &facts, err)) {
        fail_memory(err);
        return NULL;
    }
    *cls = (struct sched_class){ true,
                                 linux_event_completes_wake_up(facts.sched->event),
                                 probe_for_payload(plan, facts.sched->prev_state),
                                 probe_for_payload(plan, LINUX_FLAGS_FIELD),
                                 probe_for_payload(plan, facts.sched->kind == SCHED_MIGRATE
                                                             ? LINUX_DESTINATION_FIELD
                                                             : LINUX_TARGET_FIELD),
                                 probe_for_payload(plan, LINUX_ORIGIN_FIELD),
                                 probe_for_payload(plan, LINUX_PREEMPTED_FIELD),
                                 facts.sched };
    states->follows_tasks |= (facts.model->traits & TRAIT_FOLLOWS_TASKS) != 0;
    states->has_interrupt_flags |= probe_exists(&cls->flags);
    return cls;
}

static ALWAYS_INLINE const struct sched_class *class_of(struct states *states, const struct plan *plan,
                                                        runnel_error *err)
{
    const struct sched_class *cls = plan_cache_has(&states->classes, plan)
                                        ? PLAN_CACHE_GET(&states->classes, struct sched_class, plan)
                                        : NULL;
    return LIKELY(cls && cls->is_bound) ? cls : bind_class(states, plan, err);
}

static ALWAYS_INLINE bool has_all_switches(const struct states *states, const struct thread *thread,
                                           int64_t time)
{
    const struct cut *cut = states->cut;
    return LIKELY(!cut) || cut_has_switches_at(cut, thread, MIN(time, states->range.end));
}

static ALWAYS_INLINE void give(struct states *states, struct state_interval *interval, bool is_at_edge,
                               runnel_error *err)
{
    if (!has_all_switches(states, interval->thread, interval->end))
        return;
    if (UNLIKELY(states->planned_cut)) {
        states_keep_for_cut(states, interval, is_at_edge, err);
        return;
    }
    interval->begin = MAX(interval->begin, states->range.begin);
    interval->end = MIN(interval->end, states->range.end);
    if (interval->begin < interval->end)
        states->listener.take(states->listener.context, interval, err);
}

void states_give(struct states *states, struct state_interval *interval, bool is_at_edge, runnel_error *err)
{
    give(states, interval, is_at_edge, err);
}

static ALWAYS_INLINE int64_t known_until(const struct states *states, const struct thread *thread,
                                         const struct current_state *current)
{
    int64_t since = MAX(current->since, states->loaded_at), until = current->lost_from;
    const struct stream_state *stream = current->stream;
    if (current->state == STATE_RUNNING) {
        until = MIN(until, stream->end);
        /* What other CPUs lose does not take this one from its thread. */
        if (LIKELY(!loss_window_overlaps(&stream->losses, since, INT64_MAX - 1)))
            return until;
        int64_t lost = stream_first_loss(stream, since);
        return MIN(until, lost);
    }
    /* A recording that follows other threads does not see this one run. */
    if (UNLIKELY(!current->has_left_cpu) && system_lacks_switches(states->system))
        return current->since;
    int64_t lost = system_first_loss(states->system, thread->key.host, since);
    return MIN(until, lost);
}

int64_t states_known_until(const struct states *states, const struct thread *thread,
                           const struct current_state *current)
{
    return known_until(states, thread, current);
}

/* How a state ends. */
struct ending {
    int64_t time;
    int64_t known_until;     /* From then on, the state is unknown. */
    enum thread_state state; /* What it has turned out to be. */
    const struct cpu *cpu;
    struct wake_up wake_up;
    bool is_at_edge;
    const char *name; /* The thread's at that time, if the event tells it. */
};

static ALWAYS_INLINE void end_state(struct states *states, struct thread *thread,
                                    struct current_state *current, const struct ending *ending,
                                    runnel_error *err)
{
    const char *name = current->name  ? current->name
                       : ending->name ? ending->name
                       : thread->name ? thread->name
                                      : thread->woken_name;
    int64_t known = MAX(current->since, MIN(ending->known_until, ending->time));
    bool is_whole = known >= ending->time, is_at_edge = ending->is_at_edge || states->now > states->range.end;
    struct state_interval interval = {
        thread, name, current->since, known, ending->state, ending->cpu, .syscall = current->syscall
    };
    if (is_whole)
        interval.wake_up = ending->wake_up;
    if (ending->state != STATE_UNKNOWN)
        give(states, &interval, is_at_edge, err);
    if (LIKELY(is_whole && ending->state != STATE_UNKNOWN) || thread->is_idle)
        return;
    kernel_calls_forget(&states->calls, thread);
    interval = (struct state_interval){ thread, name, ending->state == STATE_UNKNOWN ? current->since : known,
                                        ending->time, .state = STATE_UNKNOWN };
    give(states, &interval, is_at_edge, err);
}

static ALWAYS_INLINE void begin_state(const struct state_change *change, struct current_state *current,
                                      enum thread_state state)
{
    /* Events that are out of order must not make two states overlap. */
    current->since = current->state ? MAX(current->since, change->event->time) : change->event->time;
    current->lost_from = INT64_MAX;
    current->state = (uint8_t)state;
    current->cpu = change->own->cpu;
    current->stream = change->own->stream;
    current->boot = change->own->stream->boot;
}

static enum thread_state state_at_edge(const struct current_state *current)
{
    return current->state == STATE_OFF_CPU ? STATE_UNKNOWN : current->state;
}

void states_end_at_edge(struct states *states, struct thread *thread, runnel_error *err)
{
    struct current_state *current = current_state_of(states, thread, err);
    const struct boot_times *times =
        current && current->state ? system_boot(states->system, thread->key.host, current->boot, err) : NULL;
    if (!times)
        return;
    struct ending ending = { times->scheduled.end, known_until(states, thread, current),
                             state_at_edge(current), .is_at_edge = true };
    bool is_running = current->state == STATE_RUNNING;
    if (is_running ? system_lacks_switches(states->system) : states->follows_tasks && !current->has_left_cpu)
        ending.state = STATE_UNKNOWN;
    /* Nothing shows that it stayed away from the CPUs that were not recorded. */
    if (!is_running && states->has_unrecorded_cpus && states_see_all_tasks(states))
        ending.state = STATE_UNKNOWN;
    /* Its last switch is missing, so it ended somewhere after its exit began. */
    if (thread->has_ended && thread->end != TIME_NONE) {
        ending.time = MIN(ending.time, thread->end);
        ending.state = STATE_UNKNOWN;
    }
    ending.cpu = is_running || current->state == STATE_PREEMPTED ? current->cpu : NULL;
    states_choose_host(states, thread->key.host);
    end_state(states, thread, current, &ending, err);
    current->state = STATE_UNSEEN;
}

/* NULL for lack of memory. */
static ALWAYS_INLINE struct current_state *find_state(const struct state_change *change,
                                                      struct thread *thread)
{
    struct current_state *current = current_state_of(change->states, thread, change->err);
    if (current && UNLIKELY(current->boot != change->own->stream->boot))
        states_end_at_edge(change->states, thread, change->err);
    return current;
}

bool states_set_holder(struct states *states, const struct cpu *cpu, struct thread *thread, runnel_error *err)
{
    struct thread **holder = ARRAY_AT(&states->holders, struct thread *, cpu->index);
    if (!holder)
        return fail_memory(err);
    *holder = thread;
    return true;
}

static ALWAYS_INLINE struct thread *holder_of(const struct states *states, const struct cpu *cpu)
{
    struct thread **holder = ARRAY_FIND(&states->holders, struct thread *, cpu->index);
    return holder ? *holder : NULL;
}

/* For a state whose end the trace lacks. It is known up to a loss that explains that, and else not at all. */
static NEVER_INLINE void end_unseen(const struct state_change *change, struct thread *thread,
                                    struct current_state *current, int64_t time)
{
    int64_t known = known_until(change->states, thread, current);
    bool has_cpu = current->state == STATE_RUNNING || current->state == STATE_PREEMPTED;
    const struct ending ending = { time, known, known < time ? state_at_edge(current) : STATE_UNKNOWN,
                                   .cpu = has_cpu ? current->cpu : NULL,
                                   .name =
                                       thread == change->own->subject ? change->own->entering_name : NULL };
    end_state(change->states, thread, current, &ending, change->err);
}

/* Another thread is on its CPU, though no switch took this one off. */
static NEVER_INLINE void lose_holder(const struct state_change *change, struct thread *thread)
{
    struct current_state *current = find_state(change, thread);
    if (!current || current->state != STATE_RUNNING || current->cpu != change->own->cpu)
        return;
    int64_t known = known_until(change->states, thread, current);
    /* It keeps the state, with the time from which that is unknown, until its next event. */
    current->lost_from = known < change->event->time ? known : current->since;
    if (thread->is_idle)
        current->state = STATE_UNSEEN;
}

static int64_t find_recording_begin(const struct state_change *change)
{
    const struct event_thread *own = change->own;
    const struct boot_times *times =
        system_boot(change->states->system, own->cpu->host, own->stream->boot, change->err);
    return times ? MAX(own->stream->begin, times->scheduled.begin) : TIME_NONE;
}

/* A thread that is on a CPU before that CPU's first switch has run there since the stream began. Does
 * nothing, and returns false, if `begin` is TIME_NONE. */
static NEVER_INLINE bool begin_first_run(const struct state_change *change, struct thread *thread,
                                         struct current_state *current, int64_t begin)
{
    const struct event_thread *own = change->own;
    if (begin == TIME_NONE)
        return false;
    const bool is_first_state = !current->state;
    if (!is_first_state) {
        end_unseen(change, thread, current, begin);
        begin = MAX(begin, current->since);
    }
    begin_state(change, current, STATE_RUNNING);
    current->since = begin;
    current->syscall = NULL;
    states_set_holder(change->states, own->cpu, thread, change->err);
    const struct state_interval run = { thread, .begin = begin, .end = change->event->time, .cpu = own->cpu };
    if (change->states->planned_cut)
        states_keep_first_run(change->states, &run, is_first_state, change->err);
    return true;
}

static ALWAYS_INLINE enum thread_state state_after_switch(const struct state_change *change)
{
    uint64_t bits;
    if (!probe_bits(&change->cls->prev_state, &change->states->access, change->event, &bits))
        return !probe_bits(&change->cls->preempted, &change->states->access, change->event, &bits)
                   ? STATE_OFF_CPU
               : bits ? STATE_PREEMPTED
                      : STATE_SLEEPING;
    const struct sched_rule *rule = change->cls->rule;
    if (UNLIKELY(rule->preempted_states | rule->blocked_states)) {
        uint64_t bit = bits < 64 ? UINT64_C(1) << bits : 0;
        return rule->preempted_states & bit ? STATE_PREEMPTED
               : rule->blocked_states & bit ? STATE_BLOCKED
                                            : STATE_SLEEPING;
    }
    enum linux_sleep sleep = linux_sleep_of(change->own->cpu->host, bits);
    return sleep == LINUX_AWAKE           ? STATE_PREEMPTED
           : sleep == LINUX_INTERRUPTIBLE ? STATE_SLEEPING
                                          : STATE_BLOCKED;
}

static ALWAYS_INLINE void switch_out(const struct state_change *change, struct thread *thread)
{
    const struct event_thread *own = change->own;
    struct states *states = change->states;
    struct current_state *current = find_state(change, thread);
    int64_t time = change->event->time;
    if (!current)
        return;
    bool is_running = current->state == STATE_RUNNING && current->cpu == own->cpu;
    if (UNLIKELY(!is_running))
        is_running = begin_first_run(change, thread, current,
                                     own->is_first_switch && own->ran_since != TIME_NONE
                                         ? find_recording_begin(change)
                                         : states_stored_run_begin(states, own->cpu, time));
    if (own->thread == thread)
        current->name = own->who.name;
    if (LIKELY(is_running))
        end_state(
            states, thread, current,
            &(struct ending){ time, known_until(states, thread, current), STATE_RUNNING, .cpu = own->cpu },
            change->err);
    else if (current->state)
        end_unseen(change, thread, current, time);
    begin_state(change, current, state_after_switch(change));
    current->syscall = kernel_calls_syscall(&states->calls, thread);
    current->has_left_cpu = true;
    if (UNLIKELY(thread->is_idle || (thread->has_ended && thread->end == time)))
        current->state = STATE_UNSEEN;
}

static ALWAYS_INLINE void switch_in(const struct state_change *change, struct thread *thread)
{
    struct states *states = change->states;
    struct current_state *current = find_state(change, thread);
    if (!current)
        return;
    struct ending ending = { change->event->time, .state = current->state,
                             .name = change->own->entering_name };
    if (UNLIKELY(current->state == STATE_RUNNING)) {
        end_unseen(change, thread, current, ending.time);
    } else if (current->state) {
        if (current->state == STATE_OFF_CPU)
            ending.state = states->has_wake_ups ? STATE_PREEMPTED : STATE_UNKNOWN;
        ending.known_until = known_until(states, thread, current);
        ending.cpu = ending.state == STATE_PREEMPTED                                       ? current->cpu
                     : ending.state == STATE_RUNNABLE && ending.known_until >= ending.time ? change->own->cpu
                                                                                           : NULL;
        end_state(states, thread, current, &ending, change->err);
    }
    begin_state(change, current, STATE_RUNNING);
    current->syscall = NULL;
    current->early_wake_up = (struct wake_up){ 0 };
}

static ALWAYS_INLINE void take_switch(const struct state_change *change)
{
    const struct event_thread *own = change->own;
    struct states *states = change->states;
    struct thread *holder = holder_of(states, own->cpu);
    if (UNLIKELY(own->leaving == own->subject && holder == own->subject))
        return;
    kernel_calls_take_switch(&states->calls, own->cpu);
    if (UNLIKELY(holder && holder != own->leaving))
        lose_holder(change, holder);
    if (own->leaving)
        switch_out(change, own->leaving);
    if (!states_set_holder(states, own->cpu, NULL, change->err) || !own->subject)
        return;
    switch_in(change, own->subject);
    ((struct thread **)states->holders.items)[own->cpu->index] = own->subject;
}

static ALWAYS_INLINE void note_waker_runs(const struct state_change *change, struct thread *waker)
{
    const struct event_thread *own = change->own;
    const struct stream_state *stream = own->stream;
    if (LIKELY(holder_of(change->states, own->cpu)))
        return;
    struct current_state *current = find_state(change, waker);
    bool has_switched = own->cpu->has_switched && own->cpu->since <= change->event->time;
    if (current && !current->state && !has_switched && !stream->cut && waker->begin == TIME_NONE &&
        own->cpu->host->is_linux && model_follows_thread(stream->model, waker->key.tid) &&
        !loss_window_overlaps(&stream->losses, stream->begin, change->event->time))
        begin_first_run(change, waker, current, find_recording_begin(change));
}

static void give_unseen(const struct state_change *change, struct thread *thread, struct thread *waker)
{
    struct states *states = change->states;
    struct state_interval before = { thread, NULL, INT64_MIN, change->event->time, .wake_up.waker = waker };
    if (states->listener.wants_unseen && waker && !waker->is_idle)
        states_give(states, &before, false, change->err);
}

static void end_sleep(const struct state_change *change, struct thread *thread, struct current_state *current,
                      const struct wake_up *wake_up)
{
    struct states *states = change->states;
    struct ending ending = { change->event->time, .state = current->state, .wake_up = *wake_up,
                             .name = change->own->entering_name };
    if (current->state == STATE_OFF_CPU)
        ending.state = STATE_SLEEPING;
    if (UNLIKELY(states->cut) && (cut_selects_threads(states->cut) || states->cut->lacks_events))
        ending.wake_up = states_stored_wake_up(states, thread, ending.time);
    if (LIKELY(current->state)) {
        ending.known_until = known_until(states, thread, current);
        end_state(states, thread, current, &ending, change->err);
    } else if (thread->begin != TIME_NONE ||
               system_first_loss(states->system, thread->key.host, INT64_MIN) > ending.time) {
        give_unseen(change, thread, ending.wake_up.waker);
    }
}

static ALWAYS_INLINE void take_wake_up(const struct state_change *change, struct thread *thread)
{
    struct states *states = change->states;
    if (change->own->thread && change->own->thread != thread)
        note_waker_runs(change, change->own->thread);
    struct current_state *current = find_state(change, thread);
    if (!current)
        return;
    int64_t time = change->event->time;
    bool is_second = change->cls->completes_wake_up;
    bool is_elsewhere = names_unrecorded_cpu(change, &change->cls->target_cpu);
    if (UNLIKELY(is_elsewhere) && current->state != STATE_RUNNING) {
        current->lost_from = current->since;
        states->has_unrecorded_cpus = true;
    }
    bool is_awake = current->state == STATE_RUNNING || thread_state_is_ready(current->state);
    if (is_awake && LIKELY(known_until(states, thread, current) >= time)) {
        bool is_early = !is_second && current->state == STATE_RUNNING;
        current->early_wake_up = is_early ? wake_up_of(change, current) : (struct wake_up){ 0 };
        return;
    }
    if (UNLIKELY(thread == change->own->thread && !current->state))
        return;
    bool has_begun = is_second && (current->early_wake_up.waker || current->early_wake_up.cause);
    const struct wake_up wake_up = has_begun ? current->early_wake_up : wake_up_of(change, current);
    if (UNLIKELY(is_awake))
        end_unseen(change, thread, current, time);
    else
        end_sleep(change, thread, current, &wake_up);
    begin_state(change, current, STATE_RUNNABLE);
    if (UNLIKELY(is_elsewhere))
        current->lost_from = current->since;
}

/* A thread that comes from a CPU that was not recorded went there unseen, and may have run there. */
static NEVER_INLINE void take_migration(const struct state_change *change, struct thread *thread)
{
    const bool was_away = names_unrecorded_cpu(change, &change->cls->origin_cpu);
    if (!was_away && !names_unrecorded_cpu(change, &change->cls->target_cpu))
        return;
    struct current_state *current = find_state(change, thread);
    change->states->has_unrecorded_cpus = true;
    if (current && current->state && current->state != STATE_RUNNING)
        current->lost_from = MIN(current->lost_from, was_away ? current->since : change->event->time);
}

/* A new thread's past is its parent's. */
static void take_fork(const struct state_change *change)
{
    const struct event_thread *own = change->own;
    states_choose_host(change->states, own->cpu->host);
    change->states->now = change->event->time;
    if (own->thread != own->subject)
        give_unseen(change, own->subject, own->thread);
}

static ALWAYS_INLINE void take_event(struct state_change *change)
{
    struct states *states = change->states;
    const struct event_thread *own = change->own;
    bool is_switch = sched_kind_is_switch(own->sched_kind);
    if (!is_switch && !sched_kind_is_queuing(own->sched_kind)) {
        if (!own->sched_kind && event_has_time(change->event))
            kernel_calls_take(&states->calls, change->event, own, change->err);
        else if (own->sched_kind == SCHED_FORK && own->subject && event_has_time(change->event))
            take_fork(change);
        return;
    }
    if (UNLIKELY(!event_has_time(change->event))) {
        pass_count_untimed(states->pass);
        return;
    }
    if (!(change->cls = class_of(states, change->event->plan, change->err)))
        return;
    states_choose_host(states, own->cpu->host);
    states->now = change->event->time;
    if (is_switch)
        take_switch(change);
    else if (!own->subject || own->subject->is_idle)
        return;
    else if (UNLIKELY(own->sched_kind == SCHED_MIGRATE))
        take_migration(change, own->subject);
    else
        take_wake_up(change, own->subject);
}

void states_take(void *context, const struct event_run *run, runnel_error *err)
{
    struct state_change change = { context, .err = err };
    change.states->host = NULL; /* A limit may have moved the end of its range. */
    for (size_t i = 0; i < run->count && !failed(err); i++) {
        change.event = run->events[i];
        change.own = &run->threads[i];
        take_event(&change);
    }
    if (change.states->access.is_exhausted)
        fail_memory(err);
    if (failed(&change.states->failure))
        fail_with(err, &change.states->failure);
}

int64_t states_running_since(const struct states *states, const struct thread *thread)
{
    const struct current_state *current = states_current(states, thread);
    if (!current || !has_all_switches(states, thread, states->now))
        return INT64_MAX;
    return current->state == STATE_RUNNING && known_until(states, thread, current) >= states->now
               ? current->since
               : INT64_MAX;
}

struct thread *states_holder(const struct states *states, const struct cpu *cpu)
{
    struct thread *holder = holder_of(states, cpu);
    return holder && states_running_since(states, holder) != INT64_MAX ? holder : NULL;
}
