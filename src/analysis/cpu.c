#include "analysis/cpu.h"

#include <stdlib.h>

static const char history_title[] = "CPU history";

static void add_run(void *context, const struct cpu_run *run, runnel_error *err)
{
    struct cpu_usage *usage = context;
    uint64_t time = (uint64_t)run->end - (uint64_t)run->begin;
    if (UNLIKELY(usage->keeps_history))
        cpu_history_add(&usage->history, run, err);
    if (run->thread->is_idle || !run->is_selected) {
        uint64_t *total = run->thread->is_idle ? &usage->idle_time : &usage->unselected_time;
        *total = add_saturating(*total, time);
        return;
    }
    struct cpu_share **slot = ARRAY_AT(&usage->by_thread, struct cpu_share *, run->thread->index);
    if (!slot || (!*slot && !(*slot = ARENA_NEW(&usage->arena, struct cpu_share, 1, err)))) {
        fail_memory(err);
        return;
    }
    struct cpu_share *share = *slot;
    if (!share->runs++ || run->end >= share->last_end) {
        share->who = run->who;
        share->last_end = run->end;
    }
    share->thread = run->thread;
    share->time = add_saturating(share->time, time);
}

/* Reading goes on past the range, for the runs that it cuts, and a process may get another name there. */
static void note_process_names(void *context, runnel_error *err)
{
    struct cpu_usage *usage = context;
    const struct threads *threads = &pass_system(usage->pass)->threads;
    usage->leader_names = ARENA_NEW(&usage->arena, const char *, threads->process_count + 1, err);
    for (size_t i = 0; usage->leader_names && i < threads->process_count; i++)
        usage->leader_names[usage->leader_name_count++] = threads->processes[i]->leader->name;
}

/* Returns whether the share is now part of another. */
static bool join_process(const struct cpu_usage *usage, struct array *by_process, struct cpu_share *share,
                         const struct process *process, runnel_error *err)
{
    struct cpu_share **first = ARRAY_AT(by_process, struct cpu_share *, process->index);
    if (!first)
        return fail_memory(err);
    if (*first) {
        (*first)->time = add_saturating((*first)->time, share->time);
        (*first)->runs += share->runs;
        return true;
    }
    *first = share;
    share->who.tid = share->who.utid = -1;
    if (process->index < usage->leader_name_count && usage->leader_names[process->index])
        share->who.name = usage->leader_names[process->index];
    return false;
}

/* The largest first, and equals as they were. Sorting byte by byte, from the lowest, is several times as fast
 * as qsort() for thousands of threads. */
static bool sort_by_time(struct cpu_usage *usage, runnel_error *err)
{
    struct cpu_share **from = usage->shares, **to = calloc(usage->count + 1, sizeof(struct cpu_share *));
    if (!to)
        return fail_memory(err);
    uint64_t used_bits = 0;
    for (size_t i = 0; i < usage->count; i++)
        used_bits |= from[i]->time; /* NOLINT(clang-analyzer-core.NullDereference): these are set */
    for (unsigned shift = 0; shift < 64 && used_bits >> shift; shift += 8) {
        size_t ends[256] = { 0 };
        for (size_t i = 0; i < usage->count; i++)
            ends[from[i]->time >> shift & 0xFF]++;
        for (size_t byte = 255; byte--;)
            ends[byte] += ends[byte + 1];
        for (size_t i = usage->count; i--;)
            to[--ends[from[i]->time >> shift & 0xFF]] = from[i];
        usage->shares = to;
        to = from;
        from = usage->shares;
    }
    free((void *)to);
    return true;
}

static void list_shares(struct cpu_usage *usage, runnel_error *err)
{
    struct array by_process = { 0 };
    size_t room = usage->by_thread.capacity;
    usage->shares = (struct cpu_share **)usage->by_thread.items;
    usage->by_thread = (struct array){ 0 };
    for (size_t i = 0; i < room && !failed(err); i++) {
        struct cpu_share *share = usage->shares[i];
        if (!share)
            continue;
        /* A state dump may tell a thread's process after its last run. What only reading past the range has
         * told does not count, as that goes on for no certain time. */
        const struct process *process = share->thread->process;
        if (process && process->upid != share->who.upid)
            process = thread_process_at(share->thread, pass_end(usage->pass));
        if (process) {
            share->who.pid = process->pid;
            share->who.upid = process->upid;
        }
        share->who.cpu = -1;
        if (!usage->is_by_process || !process || !join_process(usage, &by_process, share, process, err))
            usage->shares[usage->count++] = share;
    }
    array_free(&by_process);
    sort_by_time(usage, err);
}

static void save(void *context, enum save_moment moment, struct buffer *out, runnel_error *err)
{
    struct cpu_usage *usage = context;
    if (moment == SAVE_SUMMARY && usage->keeps_history)
        checkpoint_save(out, history_title, pass_system(usage->pass), cpu_history_describe, &usage->history,
                        err);
}

/* A cut of some threads lacks the switches of the others, so its own runs do not tell how the `rest` of the
 * time was spent. */
static void use_stored_history(struct cpu_usage *usage, uint64_t rest, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(pass_trace(usage->pass));
    const struct cut *cut = catalog->cut_count == 1 ? catalog->cuts[0] : NULL;
    struct cpu_history *history = &usage->history;
    uint64_t idle = 0, busy = 0;
    for (size_t i = 0; cut && i < catalog->folder_count; i++)
        cut = catalog->folders[i]->cut == cut ? cut : NULL;
    if (!cut || !cut->is_usable || !cut_selects_threads(cut) || cut->lacks_switches)
        return;
    cpu_history_free(history);
    checkpoint_load(&cut->state, history_title, pass_system(usage->pass), cpu_history_describe, history, err);
    cpu_history_clip(history, (struct traced_time){ time_clamp(pass_query(usage->pass)->range.begin),
                                                    pass_end(usage->pass) });
    for (size_t i = 0; i < history->count; i++) {
        idle = add_saturating(idle, history->stretches[i].idle);
        busy = add_saturating(busy, history->stretches[i].busy);
    }
    for (size_t i = 0; i < usage->count; i++)
        busy -= MIN(busy, usage->shares[i]->time);
    if (add_saturating(idle, busy) > rest)
        return;
    usage->idle_time = idle;
    usage->unselected_time = busy;
    usage->unknown_time = rest - idle - busy;
}

static enum class_use use_of_interrupts(void *context, const struct event_class *cls)
{
    struct cpu_usage *usage = context;
    return kernel_calls_want(&usage->calls, cls, &usage->failure) ? USE_ALWAYS : USE_NEVER;
}

static void add_interrupt(void *context, const struct event_thread *thread, int64_t begin, int64_t end)
{
    struct cpu_usage *usage = context;
    const struct traced_time time =
        pass_clip(usage->pass, thread->cpu->host, (struct traced_time){ begin, end });
    uint64_t length = time.begin < time.end ? (uint64_t)time.end - (uint64_t)time.begin : 0;
    usage->interrupt_time += (int64_t)MIN(length, (uint64_t)(INT64_MAX - usage->interrupt_time));
}

static void take_interrupts(void *context, const struct event_run *run, runnel_error *err)
{
    struct cpu_usage *usage = context;
    for (size_t i = 0; usage->calls.has_interrupts && i < run->count; i++)
        if (sched_kind_is_switch(run->threads[i].sched_kind))
            kernel_calls_take_switch(&usage->calls, run->threads[i].cpu);
        else if (event_has_time(run->events[i]))
            kernel_calls_take(&usage->calls, run->events[i], &run->threads[i], err);
    if (failed(&usage->failure))
        fail_with(err, &usage->failure);
}

static bool knows_interrupts(const struct cpu_usage *usage)
{
    const struct catalog *catalog = trace_catalog(pass_trace(usage->pass));
    for (size_t i = 0; i < catalog->cut_count; i++)
        if (catalog->cuts[i]->lacks_events || cut_selects_threads(catalog->cuts[i]))
            return false;
    return usage->calls.has_interrupts && !query_selects_threads(pass_query(usage->pass));
}

static void finish(void *context, const struct scheduled_time *time, runnel_error *err)
{
    struct cpu_usage *usage = context;
    uint64_t rest;
    usage->time = *time;
    list_shares(usage, err);
    if (__builtin_mul_overflow(time->elapsed, (uint64_t)time->cpu_count, &rest))
        rest = UINT64_MAX;
    for (size_t i = 0; i < usage->count; i++)
        rest -= MIN(rest, usage->shares[i]->time);
    usage->unknown_time = rest - MIN(rest, add_saturating(usage->idle_time, usage->unselected_time));
    use_stored_history(usage, rest, err);
    if (!knows_interrupts(usage))
        usage->interrupt_time = -1;
    if (usage->finish && !failed(err))
        usage->finish(usage, err);
}

bool cpu_usage_begin(struct cpu_usage *usage, struct pass *pass, runnel_error *err)
{
    if (failed(err))
        return false;
    usage->pass = pass;
    usage->time.begin = TIME_NONE;
    if (!conventions_have_switches(&pass_system(pass)->conventions, err) && !trace_hub(pass_trace(pass)))
        return (usage->is_optional && !failed(err)) ||
               fail(err, RUNNEL_NOT_FOUND,
                    "this trace has no scheduler's events; record "
                    "sched_switch with LTTng, or sched:sched_switch "
                    "with perf or trace-cmd. For another scheduler, give rules that name its events");
    usage->runs = (struct cpu_runs){ usage, add_run, .finish = finish };
    usage->calls = (struct kernel_calls){ .context = usage, .interrupted = add_interrupt };
    kernel_calls_init(&usage->calls, pass);
    if (usage->counts_interrupts)
        pass_add(pass, &(struct observer){ usage, use_of_interrupts, .take = take_interrupts }, err);
    return pass_add(pass, &(struct observer){ usage, .finish = note_process_names, .save = save }, err) &&
           cpu_runs_begin(&usage->runs, pass, err);
}

void cpu_usage_free(struct cpu_usage *usage)
{
    cpu_runs_free(&usage->runs);
    cpu_history_free(&usage->history);
    kernel_calls_free(&usage->calls);
    free((void *)usage->shares);
    array_free(&usage->by_thread);
    arena_free(&usage->arena);
}
