/* Setting the states up, and those that are current at the end. */
#include "analysis/states_private.h"

#define HOW_TO_RECORD(lttng, perf)                                                                           \
    "record with: lttng enable-event -k " lttng ", or: perf record -a -e " perf                              \
    ", or: trace-cmd record -e sched"

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_RUNNING] = "running",   [STATE_RUNNABLE] = "runnable", [STATE_PREEMPTED] = "preempted",
        [STATE_SLEEPING] = "sleeping", [STATE_BLOCKED] = "blocked",
    };
    return names[state] ? names[state] : "unknown";
}

runnel_thread state_interval_who(const struct state_interval *interval)
{
    runnel_thread who =
        thread_describe(interval->thread, interval->cpu ? MAX(interval->cpu->number, -1) : -1);
    who.name = interval->name;
    /* The system may have followed later events already. */
    const int64_t time = interval->begin < interval->end ? interval->end : INT64_MAX;
    who.tid = thread_tid_at(interval->thread, time);
    const struct process *process = thread_process_at(interval->thread, time);
    who.pid = process ? process->pid : -1;
    who.upid = process ? process->upid : -1;
    return who;
}

bool states_select(struct states *states, const struct state_interval *interval, runnel_error *err)
{
    if (interval->thread->is_idle || !query_filters(pass_query(states->pass)))
        return !interval->thread->is_idle;
    const runnel_thread who = state_interval_who(interval);
    return pass_selects_thread(states->pass, &who, err);
}

static enum class_use use_of(void *context, const struct event_class *cls)
{
    struct states *states = context;
    struct class_facts facts;
    if (!conventions_class(&states->system->conventions, cls, &facts, &states->failure) ||
        !facts.model->host->has_switches)
        return USE_NEVER;
    states->has_wake_ups |= facts.sched && facts.sched->kind == SCHED_WAKE;
    bool is_wanted = facts.sched
                         ? sched_kind_is_queuing(facts.sched->kind) || sched_kind_is_switch(facts.sched->kind)
                         : kernel_calls_want(&states->calls, cls, &states->failure);
    return is_wanted ? USE_ALWAYS : USE_NEVER;
}

static bool is_awaited(struct states *states, struct thread *thread)
{
    const struct current_state *current = states_current(states, thread);
    if (!current || current->since >= pass_range(states->pass, thread->key.host).end)
        return false;
    if (states->listener.awaits)
        return states->listener.awaits(states->listener.context, thread);
    return states_select(states, &(struct state_interval){ thread, .name = thread->name }, &states->failure);
}

bool states_await_any(struct states *states)
{
    const struct threads *threads = &states->system->threads;
    for (size_t i = 0; i < threads->count; i++)
        if (is_awaited(states, threads->list[i]))
            return true;
    return false;
}

/* Only a thread's next event tells what ended its sleep, or that events are missing. */
static bool wants_more(void *context)
{
    struct states *states = context;
    const struct threads *threads = &states->system->threads;
    for (size_t i = 0; i < states->system->cpu_count; i++)
        if (states->system->cpus[i]->is_scheduled && !states->system->cpus[i]->has_switched)
            return true;
    for (; states->awaited < MIN(threads->count, states->by_thread.capacity); states->awaited++)
        if (is_awaited(states, threads->list[states->awaited]))
            return true;
    return false;
}

static void tell_doubts(struct states *states)
{
    const struct catalog *catalog = trace_catalog(pass_trace(states->pass));
    const struct conventions *conventions = &states->system->conventions;
    bool is_linux = false, lacks_events = false;
    for (size_t i = 0; i < conventions->host_count; i++)
        is_linux |= conventions->hosts[i]->is_linux && conventions->hosts[i]->has_switches;
    for (size_t i = 0; i < catalog->cut_count; i++)
        lacks_events |= catalog->cuts[i]->lacks_events;
    if (lacks_events)
        pass_doubt(states->pass, "a filter may have left switches or wake-ups out of this trace; cut a trace "
                                 "by time, thread or process to keep them");
    if (system_lacks_switches(states->system))
        pass_doubt(
            states->pass,
            "most switches are missing, as when a recording follows tasks and not CPUs, "
            "so many states are unknown; record all tasks (perf record -a, or trace-cmd without -F and -P)");
    else if (states->follows_tasks && states->has_wake_ups)
        pass_doubt(states->pass,
                   "this recording follows tasks, and lacks the wake-ups that others made, so a sleep "
                   "may include the wait for a CPU after it; record with perf record -a");
    if (states->has_unrecorded_cpus && states_see_all_tasks(states))
        pass_doubt(states->pass, "threads used CPUs that this trace lacks, so some states are unknown, and a "
                                 "wait may include a run there; "
                                 "record all CPUs (perf record -a, or trace-cmd without -M)");
    if (!states->has_wake_ups && is_linux)
        pass_doubt(states->pass, "this trace has no wake-ups, so a sleep includes the wait for a CPU after "
                                 "it; " HOW_TO_RECORD("sched_waking", "sched:sched_waking"));
    else if (!states->has_wake_ups)
        pass_doubt(states->pass, "this trace has no event for a thread that becomes ready, so the state of "
                                 "a thread that is not running is unknown");
    if (states->has_wakers && is_linux && !states->has_interrupt_flags &&
        !(states->calls.has_interrupts && states->calls.has_timers))
        pass_doubt(
            states->pass,
            "this trace lacks the events of interrupts or of timers, so their wake-ups may be taken for "
            "those of the thread that they interrupted; record them with: lttng enable-event -k "
            "'irq_*,timer_hrtimer_expire_*'");
}

static bool fail_without_switches(runnel_error *err)
{
    return fail(err, RUNNEL_NOT_FOUND,
                "this trace has no scheduler's events; " HOW_TO_RECORD(
                    "'sched_*,irq_*,timer_hrtimer_expire_*'",
                    "'sched:sched_switch,sched:sched_wak*'") ". For another scheduler, give rules that name "
                                                             "its events");
}

static void finish(void *context, runnel_error *err)
{
    struct states *states = context;
    const struct threads *threads = &states->system->threads;
    states->host = NULL; /* A limit may have moved the end of its range. */
    states_give_stored(states, err);
    for (size_t i = 0; i < MIN(threads->count, states->by_thread.capacity) && !failed(err); i++)
        states_end_at_edge(states, threads->list[i], err);
    if (!states->system->switch_count && !states->listener.is_optional && !failed(err) &&
        !trace_catalog(pass_trace(states->pass))->cut_count && pass_end(states->pass) == INT64_MAX)
        fail_without_switches(err);
    if (!states->listener.tells_no_doubts && states->system->switch_count)
        tell_doubts(states);
    if (states->listener.finish && !failed(err))
        states->listener.finish(states->listener.context, err);
}

bool states_begin(struct states *states, struct pass *pass, const struct state_listener *listener,
                  runnel_error *err)
{
    *states = (struct states){ *listener, pass, .calls.follows_syscalls = true, .loaded_at = INT64_MIN };
    if (failed(err))
        return false;
    states->system = pass_system(pass);
    kernel_calls_init(&states->calls, pass);
    if (!conventions_have_switches(&states->system->conventions, err) && !trace_hub(pass_trace(pass)))
        return !failed(err) && (listener->is_optional || fail_without_switches(err));
    const struct observer observer = { states,      use_of,     states_take,
                                       finish,      wants_more, .needs_history = true,
                                       states_save, states_load };
    return pass_add(pass, &observer, err);
}

bool states_begin_for_cut(struct states *states, struct pass *pass, const struct cut *cut, runnel_error *err)
{
    const struct state_listener listener = { .is_optional = true, .tells_no_doubts = true };
    states_begin(states, pass, &listener, err);
    states->planned_cut = cut;
    return !failed(err);
}

void states_free(struct states *states)
{
    kernel_calls_free(&states->calls);
    field_access_free(&states->access);
    array_free(&states->by_thread);
    array_free(&states->holders);
    plan_cache_free(&states->classes);
    arena_free(&states->arena);
}
