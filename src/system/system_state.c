/* The system's sections of a checkpoint. Each function saves or loads. */
#include "system/cut.h"

void system_choose_saved(struct system *system, const struct cut *cut)
{
    const struct threads *threads = &system->threads;
    bool saves_all = !cut || !cut_selects_threads(cut);
    system->cut_being_saved = cut;
    for (size_t i = 0; i < threads->process_count; i++)
        threads->processes[i]->is_saved =
            saves_all || (!cut->tids.is_limited && id_set_has(&cut->pids, threads->processes[i]->pid));
    for (size_t i = 0; i < threads->count; i++) {
        struct thread *thread = threads->list[i];
        const struct thread *of_host = thread->host_thread ? thread->host_thread : thread;
        struct process *led = thread->led_process;
        const bool is_late = !saves_all && cut->late_upids.count &&
                             id_set_has(&cut->late_upids, led ? led->upid : thread->utid);
        thread->is_saved = saves_all || (is_late && !led) || cut_may_have_thread(cut, of_host);
        if (thread->is_saved && thread->process)
            thread->process->is_saved = true;
        if (thread->is_saved && thread->former_process)
            thread->former_process->is_saved = true;
        if (is_late && led)
            led->is_saved = true;
    }
    for (size_t i = 0; i < threads->process_count; i++)
        threads->processes[i]->leader->is_saved |= threads->processes[i]->is_saved;
}

/* The next thread to save from `*index` on, or the next that is loaded. NULL after the last. */
static struct thread *next_thread(struct section *section, size_t *index)
{
    const struct threads *threads = &section->system->threads;
    struct thread *thread = NULL;
    for (; section_is_saving(section) && !thread && *index < threads->count; ++*index)
        thread = threads->list[*index]->is_saved ? threads->list[*index] : NULL;
    section_thread(section, &thread);
    return thread;
}

static void describe_thread(struct section *section, struct thread *thread)
{
    struct serializer *serializer = &section->serializer;
    bool *const flags[] = { &thread->is_idle, &thread->is_exiting, &thread->has_ended, &thread->is_hidden,
                            &thread->is_ambiguous };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        serialize_bool(serializer, flags[i]);
    section_name(section, &thread->name);
    section_name(section, &thread->woken_name);
    serialize_i64(serializer, &thread->local_tid);
    serialize_u64(serializer, &thread->pid_namespace);
    serialize_i64(serializer, &thread->begin);
    serialize_i64(serializer, &thread->end);
    section_cpu(section, &thread->left_cpu);
    serialize_i64(serializer, &thread->left_time);
    serialize_i64(serializer, &thread->first_tid);
    serialize_u32(serializer, &thread->first_generation);
    serializer->is_bad |= thread->first_tid < 0;
    thread->name_size = thread->name ? strlen(thread->name) : 0;
    thread->utid = thread_unique_id(
        (struct thread_key){ thread->key.host, thread->key.scope, MAX(thread->first_tid, 0) },
        thread->first_generation);
}

static void describe_threads(struct section *section)
{
    struct thread *thread;
    for (size_t i = 0; (thread = next_thread(section, &i)) != NULL;)
        describe_thread(section, thread);
}

/* Links come after all the threads and processes, so that those keep their order. */
static void describe_links(struct section *section)
{
    struct thread *thread;
    for (size_t i = 0; (thread = next_thread(section, &i)) != NULL;) {
        section_process(section, &thread->process);
        /* It was the leader until another thread called execve(). */
        if (!section_is_saving(section) && !thread->led_process && thread->process &&
            thread->process->pid == thread->key.tid && !thread->is_idle)
            thread->led_process = thread->process;
        section_thread(section, &thread->host_thread);
        section_thread(section, &thread->local_thread);
    }
}

/* A local id of a leader goes to the thread that replaced it in execve(). The links tell the process of such
 * a leader only if it was known to be in that. */
static void describe_replaced_leaders(struct section *section, void *unused)
{
    const struct threads *threads = &section->system->threads;
    (void)unused;
    for (size_t i = 0;; i++) {
        struct thread *thread = section_is_saving(section) && i < threads->count ? threads->list[i] : NULL;
        const struct process *led = thread ? thread->led_process : NULL;
        if (thread && !(thread->is_saved && led && led->is_saved && led->leader != thread))
            continue;
        section_thread(section, &thread);
        if (!thread)
            return;
        struct process *process = thread->led_process;
        section_process(section, &process);
        thread->led_process = process ? process : thread->led_process;
    }
}

static void describe_processes(struct section *section)
{
    const struct threads *threads = &section->system->threads;
    for (size_t i = 0;; i++) {
        bool has_more = section_is_saving(section) && i < threads->process_count;
        struct process *process = has_more ? threads->processes[i] : NULL;
        if (process && !process->is_saved)
            continue;
        section_process(section, &process);
        if (!process)
            return;
        section_name(section, &process->name);
        serialize_i64(&section->serializer, &process->begin);
        serialize_u32(&section->serializer, &process->generation);
        process->upid = thread_unique_id(process->leader->key, process->generation);
    }
}

/* Doubt that begins before the time is a loss that lasts until then. Later doubt is learnt again. */
static void describe_streams(struct section *section, int64_t time)
{
    struct system *system = section->system;
    struct serializer *serializer = &section->serializer;
    for (struct stream_state *stream = system->streams;; stream = stream->next) {
        const struct stream_state *named = stream;
        section_stream(section, &named);
        if (!named || !(stream = system_stream(system, named->id, section->err)))
            return;
        struct loss_window losses = stream->losses;
        if (!stream->has_ended)
            losses =
                (struct loss_window){ MAX(losses.lost_until, losses.doubt_from < time ? time : INT64_MIN),
                                      INT64_MAX };
        serialize_i64(serializer, &losses.lost_until);
        serialize_i64(serializer, &losses.doubt_from);
        serialize_i64(serializer, &stream->begin);
        serialize_i64(serializer, &stream->end);
        serialize_i64(serializer, &stream->spare_cpu);
        serialize_bool(serializer, &stream->has_ended);
        serializer->is_bad |= stream->spare_cpu >= 0;
        stream->losses = section_is_saving(section) ? stream->losses : losses;
    }
}

/* Threads and CPUs refer to each other, so the CPUs are listed first to keep their order. */
static void describe_cpu_order(struct section *section)
{
    const struct system *system = section->system;
    const struct cpu *cpu;
    size_t i = 0;
    do {
        cpu = section_is_saving(section) && i < system->cpu_count ? system->cpus[i++] : NULL;
        section_cpu(section, &cpu);
    } while (cpu);
}

static void describe_cpus(struct section *section)
{
    struct system *system = section->system;
    for (size_t i = 0;; i++) {
        const struct cpu *named =
            section_is_saving(section) && i < system->cpu_count ? system->cpus[i] : NULL;
        section_cpu(section, &named);
        if (!named)
            return;
        struct cpu *cpu = system->cpus[named->index];
        struct thread *running = cpu->running && cpu->running->is_saved ? cpu->running : NULL;
        section_thread(section, &running);
        section_stream(section, &cpu->switches);
        serialize_i64(&section->serializer, &cpu->since);
        serialize_bool(&section->serializer, &cpu->has_switched);
        serialize_bool(&section->serializer, &cpu->is_scheduled);
        if (!section_is_saving(section))
            cpu->running = cpu->switches ? running : NULL;
    }
}

static void describe_last_runs(struct section *section)
{
    struct system *system = section->system;
    bool is_saving = section_is_saving(section);
    for (size_t i = 0;; i++) {
        struct last_run run =
            is_saving && i < system->last_run_count ? system->last_runs[i] : (struct last_run){ 0 };
        if (run.thread && !run.thread->is_saved)
            continue;
        section_thread(section, &run.thread);
        if (!run.thread)
            return;
        section_cpu(section, &run.cpu);
        serialize_i64(&section->serializer, &run.begin);
        serialize_i64(&section->serializer, &run.end);
        if (!is_saving && run.cpu)
            ARENA_PUSH(&system->arena, system->last_runs, system->last_run_count, run, section->err);
    }
}

static void describe_namespace_use(struct section *section)
{
    struct system *system = section->system;
    for (size_t i = 0; section_more(section, i < system->conventions.host_count); i++) {
        const struct host *host = section_is_saving(section) ? system->conventions.hosts[i] : NULL;
        section_host(section, &host);
        uint32_t *use = host ? ARRAY_AT(&system->namespace_use, uint32_t, (size_t)host->index) : NULL;
        if (use)
            serialize_u32(&section->serializer, use);
        else
            fail_memory(section->err);
    }
}

static void describe_system(struct section *section, void *time)
{
    describe_cpu_order(section);
    describe_threads(section);
    describe_processes(section);
    describe_links(section);
    describe_streams(section, *(const int64_t *)time);
    describe_cpus(section);
    describe_last_runs(section);
    describe_namespace_use(section);
    serialize_u64(&section->serializer, &section->system->switch_count);
    serialize_u64(&section->serializer, &section->system->unexplained_switch_count);
}

static void describe_times(struct section *section, void *unused)
{
    struct system *system = section->system;
    (void)unused;
    for (size_t i = 0; section_more(section, i < system->boot_count); i++) {
        const struct host *host = section_is_saving(section) ? system->boots[i]->host : NULL;
        section_host(section, &host);
        struct boot_times *times = host ? system_boot(system, host, 0, section->err) : NULL;
        if (!times)
            return;
        int64_t *const values[] = { &times->all.begin, &times->all.end, &times->scheduled.begin,
                                    &times->scheduled.end };
        for (size_t j = 0; j < COUNT_OF(values); j++)
            serialize_i64(&section->serializer, values[j]);
    }
}

/* The packets of a cut do not tell for how long their streams were recorded. */
static void describe_stream_ends(struct section *section, void *unused)
{
    (void)unused;
    for (struct stream_state *stream = section->system->streams;; stream = stream->next) {
        const struct stream_state *named = stream;
        section_stream(section, &named);
        if (!named || !(stream = system_stream(section->system, named->id, section->err)))
            return;
        serialize_i64(&section->serializer, &stream->end);
    }
}

bool system_save(struct system *system, int64_t time, struct buffer *out, runnel_error *err)
{
    return checkpoint_save(out, "threads", system, describe_system, &time, err) &&
           checkpoint_save(out, "replaced leaders", system, describe_replaced_leaders, NULL, err);
}

bool system_save_times(struct system *system, struct buffer *out, runnel_error *err)
{
    return checkpoint_save(out, "times", system, describe_times, NULL, err) &&
           checkpoint_save(out, "ends of streams", system, describe_stream_ends, NULL, err);
}

bool system_load(struct system *system, const struct checkpoint *checkpoint, runnel_error *err)
{
    int64_t time = checkpoint->time;
    checkpoint_load(checkpoint, "threads", system, describe_system, &time, err);
    checkpoint_load(checkpoint, "replaced leaders", system, describe_replaced_leaders, NULL, err);
    checkpoint_load(checkpoint, "ends of streams", system, describe_stream_ends, NULL, err);
    if (system->first_stream)
        system->all_losses = stream_state_update_subtree(system->first_stream);
    return checkpoint_load(checkpoint, "times", system, describe_times, NULL, err);
}
