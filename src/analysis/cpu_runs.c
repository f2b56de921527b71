#include "analysis/cpu_runs.h"

static enum class_use use_of(void *context, const struct event_class *cls)
{
    struct cpu_runs *runs = context;
    struct class_facts facts;
    return conventions_class(&runs->system->conventions, cls, &facts, &runs->failure) && facts.sched &&
                   sched_kind_is_switch(facts.sched->kind)
               ? USE_IN_RANGE
               : USE_NEVER;
}

/* False if nothing is left of it. A run of no length is a run all the same. */
static ALWAYS_INLINE bool clip(struct cpu_run *run, struct traced_time time)
{
    bool was_empty = run->begin == run->end;
    run->begin = MAX(run->begin, time.begin);
    run->end = MIN(run->end, time.end);
    return run->begin < run->end || (was_empty && run->begin == run->end);
}

static ALWAYS_INLINE void take_switch(struct cpu_runs *runs, const runnel_event *event,
                                      const struct event_thread *own, runnel_error *err)
{
    if (!event_has_time(event)) {
        pass_count_untimed(runs->pass);
        return;
    }
    if (own->ran_since == TIME_NONE)
        return;
    struct cpu_run run = { own->leaving, own->cpu,          own->who,        own->ran_since,
                           event->time,  own->stream->boot, own->is_selected };
    if (UNLIKELY(own->leaving != own->thread)) {
        run.who = thread_describe(own->leaving, own->who.cpu);
        run.is_selected = pass_selects_thread(runs->pass, &run.who, err);
    }
    if (runs->host != own->cpu->host)
        runs->range = pass_range(runs->pass, runs->host = own->cpu->host);
    if (!clip(&run, runs->range))
        return;
    if (UNLIKELY(own->is_first_switch)) {
        ARENA_PUSH(&runs->arena, runs->first_runs, runs->first_run_count, run, err);
        return;
    }
    if (UNLIKELY(run.end < event->time))
        ARENA_PUSH(&runs->arena, runs->edges, runs->edge_count, run, err);
    runs->take(runs->context, &run, err);
}

static void take(void *context, const struct event_run *run, runnel_error *err)
{
    struct cpu_runs *runs = context;
    for (size_t i = 0; i < run->count; i++)
        if (sched_kind_is_switch(run->threads[i].sched_kind))
            take_switch(runs, run->events[i], &run->threads[i], err);
    if (failed(&runs->failure))
        fail_with(err, &runs->failure);
}

/* Only a CPU's next switch tells who held it at the range's end, or that switches are missing. */
static bool wants_more(void *context)
{
    const struct cpu_runs *runs = context;
    const struct system *system = runs->system;
    for (size_t i = 0; i < system->cpu_count; i++) {
        const struct cpu *cpu = system->cpus[i];
        if (cpu->switches ? cpu->since <= pass_range(runs->pass, cpu->host).end && !cpu->switches->has_ended
                          : cpu->is_scheduled)
            return true;
    }
    for (const struct stream_state *stream = system->streams; stream; stream = stream->next)
        if (stream->is_read && !stream->last_cpu && stream->model->has_switches &&
            stream->begin <= pass_range(runs->pass, stream->model->host).end)
            return true;
    return false;
}

static void give_edge(struct cpu_runs *runs, struct cpu_run run, runnel_error *err)
{
    const struct boot_times *times = system_boot(runs->system, run.cpu->host, run.boot, err);
    if (!times || !clip(&run, pass_clip(runs->pass, run.cpu->host, times->scheduled)) || run.begin == run.end)
        return;
    ARENA_PUSH(&runs->arena, runs->edges, runs->edge_count, run, err);
    runs->take(runs->context, &run, err);
}

static void give_last_run(struct cpu_runs *runs, const struct last_run *last, runnel_error *err)
{
    struct cpu_run run = { last->thread, last->cpu, thread_describe(last->thread, MAX(last->cpu->number, -1)),
                           last->begin,  last->end, .boot = last->boot };
    run.is_selected = pass_selects_thread(runs->pass, &run.who, err);
    give_edge(runs, run, err);
}

/* A stream has not ended if a limit stopped the reading, or if a checkpoint held all that it had. */
static void give_unended_runs(struct cpu_runs *runs, runnel_error *err)
{
    for (size_t i = 0; i < runs->system->cpu_count; i++) {
        const struct cpu *cpu = runs->system->cpus[i];
        const struct traced_time range = pass_range(runs->pass, cpu->host);
        if (cpu_running_at(cpu, cpu->since) && !cpu->switches->has_ended &&
            !pass_cut(runs->pass, cpu->host) && !cpu->switches->cut)
            give_last_run(runs,
                          &(struct last_run){ cpu->running, cpu, cpu->since,
                                              MIN(range.end, cpu->switches->losses.doubt_from),
                                              cpu->switches->boot },
                          err);
    }
}

static void give_own_edges(struct cpu_runs *runs, runnel_error *err)
{
    const struct system *system = runs->system;
    if (system_lacks_switches(system)) {
        pass_doubt(runs->pass,
                   "most switches are missing, as when a recording follows tasks and not CPUs, so most "
                   "CPU time is unknown; record all tasks (perf record -a, or trace-cmd without -F and -P), "
                   "or add perf's --switch-events");
        return;
    }
    for (size_t i = 0; i < runs->first_run_count; i++)
        give_edge(runs, runs->first_runs[i], err);
    for (size_t i = 0; i < system->last_run_count; i++)
        if (!pass_cut(runs->pass, system->last_runs[i].cpu->host))
            give_last_run(runs, &system->last_runs[i], err);
    give_unended_runs(runs, err);
}

/* Threads are looked up only now, so that those that the cut's own events make come to be in the usual way.
 */
static void describe_edges(struct section *section, void *context)
{
    struct cpu_runs *runs = context;
    bool is_saving = section_is_saving(section);
    for (size_t i = 0;; i++) {
        struct cpu_run run = is_saving && i < runs->edge_count ? runs->edges[i] : (struct cpu_run){ 0 };
        if (run.thread && !run.thread->is_saved)
            continue;
        section_thread(section, &run.thread);
        if (!run.thread)
            return;
        section_cpu(section, &run.cpu);
        section_who(section, &run.who, run.thread);
        serialize_i64(&section->serializer, &run.begin);
        serialize_i64(&section->serializer, &run.end);
        bool is_idle = run.thread->is_idle;
        serialize_bool(&section->serializer, &is_idle);
        if (is_saving || !run.cpu)
            continue;
        /* The switch that ends the run, which is not in the cut, may be the first to tell the process. */
        if (run.who.pid >= 0 && !run.thread->process &&
            threads_set_pid(&section->system->threads, run.thread, run.who.pid, INT64_MAX, section->err))
            run.who.upid = run.thread->process->upid;
        run.thread->is_idle = is_idle;
        run.is_selected = pass_selects_thread(runs->pass, &run.who, section->err);
        give_edge(runs, run, section->err);
    }
}

/* A cut may have no event of some CPUs. */
static void describe_cpus(struct section *section, void *context)
{
    struct system *system = section->system;
    (void)context;
    for (size_t i = 0;; i++) {
        const struct cpu *cpu = section_is_saving(section) && i < system->cpu_count ? system->cpus[i] : NULL;
        if (cpu && !cpu->is_scheduled && !cpu->has_switched)
            continue;
        section_cpu(section, &cpu);
        if (!cpu)
            return;
        system->cpus[cpu->index]->is_scheduled = true;
    }
}

static void save(void *context, enum save_moment moment, struct buffer *out, runnel_error *err)
{
    struct cpu_runs *runs = context;
    if (moment != SAVE_SUMMARY)
        return;
    checkpoint_save(out, "CPUs", runs->system, describe_cpus, runs, err);
    checkpoint_save(out, "runs at the edges", runs->system, describe_edges, runs, err);
}

static void give_stored_edges(struct cpu_runs *runs, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(pass_trace(runs->pass));
    bool lacks_switches = false;
    for (size_t i = 0; i < catalog->cut_count; i++) {
        const struct cut *cut = catalog->cuts[i];
        lacks_switches |= cut->lacks_switches;
        if (!cut->is_usable)
            continue;
        checkpoint_load(&cut->state, "CPUs", runs->system, describe_cpus, runs, err);
        checkpoint_load(&cut->state, "runs at the edges", runs->system, describe_edges, runs, err);
    }
    if (lacks_switches)
        pass_doubt(runs->pass,
                   "a filter left switches out of this trace, so CPU time is unknown; cut a trace by time, "
                   "thread or process to keep them");
}

static struct scheduled_time find_scheduled_time(struct cpu_runs *runs, runnel_error *err)
{
    const struct system *system = runs->system;
    struct scheduled_time total = { .begin = TIME_NONE };
    struct traced_time *boots = ARENA_NEW(&runs->arena, struct traced_time, system->boot_count + 1, err);
    for (size_t i = 0; boots && i < system->boot_count; i++)
        boots[i] = (struct traced_time){ INT64_MAX, INT64_MIN };
    for (size_t i = 0; boots && i < system->boot_count; i++) {
        const struct boot_times *times = system->boots[i];
        const struct traced_time own = pass_clip(runs->pass, times->host, times->scheduled);
        struct traced_time *all = &boots[MIN(times->boot, system->boot_count)];
        if (own.begin <= own.end)
            *all = (struct traced_time){ MIN(all->begin, own.begin), MAX(all->end, own.end) };
    }
    for (size_t i = 0; boots && i < system->boot_count; i++) {
        if (boots[i].end < boots[i].begin)
            continue;
        total.begin = total.boot_count++ ? total.begin : boots[i].begin;
        total.elapsed = add_saturating(total.elapsed, (uint64_t)boots[i].end - (uint64_t)boots[i].begin);
    }
    for (size_t i = 0; i < system->cpu_count; i++)
        total.cpu_count += system->cpus[i]->is_scheduled || system->cpus[i]->has_switched;
    return total;
}

static void finish(void *context, runnel_error *err)
{
    struct cpu_runs *runs = context;
    give_own_edges(runs, err);
    give_stored_edges(runs, err);
    const struct scheduled_time time = find_scheduled_time(runs, err);
    if (runs->finish && !failed(err))
        runs->finish(runs->context, &time, err);
}

bool cpu_runs_begin(struct cpu_runs *runs, struct pass *pass, runnel_error *err)
{
    if (failed(err))
        return false;
    runs->pass = pass;
    runs->system = pass_system(pass);
    return pass_add(pass, &(struct observer){ runs, use_of, take, finish, wants_more, .save = save }, err);
}

void cpu_runs_free(struct cpu_runs *runs)
{
    arena_free(&runs->arena);
}
