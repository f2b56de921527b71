/* Finding the thread of each event. */
#include "base/pattern.h"
#include "system/cut.h"
#include "system/follow_private.h"

enum { LONGEST_SWITCH_NS = 5000 };

/* Outside a kernel, a tracer's `tid` and `pid` are what the thread itself was told. */
static void treat_ids_as_local(struct part_source parts[PART_COUNT])
{
    if (part_is_known(parts[PART_TID]))
        parts[PART_LOCAL_TID] = parts[PART_TID];
    if (part_is_known(parts[PART_PID]))
        parts[PART_LOCAL_PID] = parts[PART_PID];
    parts[PART_TID] = parts[PART_PID] = (struct part_source){ 0 };
}

static void bind_sched_fields(struct class_fields *fields, const struct plan *plan)
{
    const struct sched_rule *rule = fields->sched;
    fields->subject_tid = probe_for_payload(plan, rule->tid);
    fields->subject_pid = probe_for_payload(plan, rule->pid);
    fields->subject_name = probe_for_payload(plan, rule->name);
    fields->subject_local_tid = probe_for_payload(plan, rule->local_tid);
    fields->subject_namespace = probe_for_payload(plan, rule->pid_namespace);
    fields->prev_tid = probe_for_payload(plan, rule->prev_tid);
    fields->prev_pid = probe_for_payload(plan, rule->prev_pid);
    fields->prev_name = probe_for_payload(plan, rule->prev_name);
    fields->prev_state = probe_for_payload(plan, rule->prev_state);
    fields->is_exec = probe_for_payload(plan, rule->is_exec);
    fields->is_of_perf |= rule->has_only_local_ids;
}

static const struct class_fields *make_fields(struct system *system, const struct plan *plan,
                                              struct class_facts facts, runnel_error *err)
{
    struct class_fields *fields = ARENA_NEW(&system->arena, struct class_fields, 1, err);
    if (!fields)
        return NULL;
    const struct host *host = facts.model->host;
    if (!host->has_host_ids)
        treat_ids_as_local(facts.parts);
    const struct field_class *local_tid = facts.parts[PART_LOCAL_TID].field;
    *fields = (struct class_fields){
        .id_use = facts.parts[PART_TID].field ? IDS_OF_HOST
                  : !local_tid                ? IDS_NONE
                  : host->has_host_ids        ? IDS_TRANSLATED
                                              : IDS_LOCAL,
        .is_of_perf = local_tid && local_tid->scope == SCOPE_PAYLOAD && facts.model->is_kernel,
        .model = facts.model,
        .host = host,
        .has_constant_pid = facts.parts[PART_LOCAL_PID].constant != NULL,
        .has_constant_namespace = facts.parts[PART_PID_NAMESPACE].constant != NULL,
        .has_constant_name = facts.parts[PART_NAME].constant != NULL,
        .sched = facts.sched,
    };
    for (enum thread_part part = 0; part < PART_COUNT; part++)
        fields->parts[part] = probe_for(plan, facts.parts[part].field);
    fields->is_anonymous = !part_is_known(facts.parts[PART_PID]) &&
                           !part_is_known(facts.parts[PART_LOCAL_PID]) &&
                           !part_is_known(facts.parts[PART_NAME]);
    if (fields->sched)
        bind_sched_fields(fields, plan);
    return failed(err) ? NULL : fields;
}

/* The classes of a stream that tell their thread only by its contexts or its environment have the same
 * fields. It is compared as bytes, and has no padding. */
struct fields_key {
    const struct stream_class *stream;
    size_t is_general, has_host_ids;
    struct part_source parts[PART_COUNT];
};

static const struct class_fields *find_fields(struct system *system, const struct plan *plan,
                                              const struct class_facts *facts, runnel_error *err)
{
    struct fields_key key = { .stream = plan->cls->stream,
                              .is_general = plan->is_general,
                              .has_host_ids = facts->model->host->has_host_ids };
    bool is_of_stream = !facts->sched;
    for (enum thread_part part = 0; part < PART_COUNT; part++) {
        key.parts[part] = facts->parts[part];
        is_of_stream &= !key.parts[part].field || key.parts[part].field->scope <= SCOPE_COMMON_CONTEXT;
    }
    const struct class_fields *fields =
        is_of_stream ? map_get(&system->stream_fields, &key, sizeof key) : NULL;
    if (fields || !(fields = make_fields(system, plan, *facts, err)) || !is_of_stream)
        return fields;
    const void *kept = arena_copy(&system->arena, &key, sizeof key, err);
    return kept && map_put(&system->stream_fields, &system->arena, kept, sizeof key, fields, err) ? fields
                                                                                                  : NULL;
}

static NEVER_INLINE const struct class_fields *bind_fields(struct system *system, const struct plan *plan,
                                                           runnel_error *err)
{
    const struct class_fields **slot =
        PLAN_CACHE_ADD(&system->class_fields, const struct class_fields *, plan);
    struct class_facts facts;
    if (!slot || !conventions_class(&system->conventions, plan->cls, &facts, err)) {
        fail_memory(err);
        return NULL;
    }
    return *slot = find_fields(system, plan, &facts, err);
}

static ALWAYS_INLINE const struct class_fields *fields_of(struct system *system, const struct plan *plan,
                                                          runnel_error *err)
{
    const struct plan_cache *cache = &system->class_fields;
    const struct class_fields *fields =
        plan_cache_has(cache, plan) ? *PLAN_CACHE_GET(cache, const struct class_fields *, plan) : NULL;
    return LIKELY(fields) ? fields : bind_fields(system, plan, err);
}

/* Streams may share a file, so the one that was last in it is only a good guess. */
static ALWAYS_INLINE struct stream_state *stream_of(const struct system *system, const struct packet *packet)
{
    struct stream_state *guess =
        ((struct stream_state **)system->streams_by_file.items)[packet->origin->index];
    if (LIKELY(stream_state_is_in(guess, packet)))
        return guess;
    struct stream_state *stream = system->streams;
    while (stream && !stream_state_is_in(stream, packet))
        stream = stream->next;
    return stream ? stream : guess;
}

static NEVER_INLINE struct cpu *change_cpu(const struct event_context *context, int64_t number)
{
    struct cpu *cpu = system_cpu(context->system, context->fields->host, number, context->err);
    if (cpu && number >= 0)
        cpu->is_scheduled |= context->fields->model->has_switches;
    return context->stream->last_cpu = cpu;
}

static ALWAYS_INLINE struct cpu *find_cpu(const struct event_context *context, int64_t told)
{
    struct stream_state *stream = context->stream;
    int64_t number = told < 0 ? stream->spare_cpu : told;
    return LIKELY(stream->last_cpu && stream->last_cpu->number == number) ? stream->last_cpu
                                                                          : change_cpu(context, number);
}

static ALWAYS_INLINE void learn_pid(const struct event_context *context, struct thread *thread, int64_t pid)
{
    if (pid >= 0 && UNLIKELY(!thread->process || thread->process->pid != pid))
        threads_set_pid(&context->system->threads, thread, pid, context->event->time, context->err);
}

static ALWAYS_INLINE struct thread *by_local_ids(const struct event_context *context)
{
    const struct local_ids ids = read_local_ids(context);
    const struct thread_key key = key_without_kernel(context, ids);
    struct thread *thread =
        ids.tid < 0 ? NULL
        : ids.tid || !key.host->is_linux
            ? threads_living(&context->system->threads, key, context->event->time, context->err)
            : host_thread(context, 0);
    if (!thread)
        return NULL;
    /* The namespace finds the process's address map where no event is at hand. */
    if (UNLIKELY(!thread->process) && ids.pid_namespace > 0 && !key.host->has_host_ids)
        thread->pid_namespace = (uint64_t)ids.pid_namespace;
    learn_pid(context, thread, ids.pid);
    return thread;
}

/* Linux records a switch a moment before it makes it, so the next events may still be of the thread that
 * leaves, even if that is dead. The switch's stack is one of them, however long it took to unwind. */
static bool is_still_leaving(const struct event_context *context, const struct thread *thread)
{
    if (!thread || thread->left_cpu != context->cpu || thread->left_time != context->cpu->since)
        return false;
    const char *name = context->event->plan->cls->identity.name;
    return (uint64_t)context->event->time - (uint64_t)thread->left_time < LONGEST_SWITCH_NS ||
           (name && name_matches(name, "ftrace:*_stack"));
}

/* For an event whose tid is not that of the thread that holds its CPU. */
static NEVER_INLINE struct thread *find_other_than(const struct event_context *context,
                                                   struct thread *running, int64_t tid)
{
    struct thread *named =
        threads_get(&context->system->threads, (struct thread_key){ context->fields->host, 0, tid });
    if (is_still_leaving(context, named))
        return named;
    return running && has_become_leader(context, running, tid) ? running : host_thread(context, tid);
}

/* `known` is the thread that a switch names, or NULL. */
static ALWAYS_INLINE struct thread *by_host_ids(const struct event_context *context, struct thread *running,
                                                struct thread *known)
{
    const struct class_fields *fields = context->fields;
    struct thread *thread = known;
    if (!known && fields->id_use == IDS_OF_HOST) {
        int64_t tid = read_id(context, &fields->parts[PART_TID]);
        thread = tid < 0 || (running && running->key.tid == tid) ? running
                 : context->cpu->has_switched                    ? find_other_than(context, running, tid)
                                                                 : host_thread(context, tid);
    } else if (!known) {
        const struct local_ids ids = read_local_ids(context);
        bool is_running = running && running->local_tid == ids.tid && running->process &&
                          (ids.pid_namespace < 0 || running->pid_namespace == (uint64_t)ids.pid_namespace);
        thread = is_running ? running : translate_local_ids(context, running, ids);
    }
    if (!thread || thread->is_idle)
        return thread;
    learn_pid(context, thread, read_id(context, &fields->parts[PART_PID]));
    if (known || fields->id_use == IDS_OF_HOST) {
        int64_t local_tid = read_id(context, &fields->parts[PART_LOCAL_TID]);
        if (local_tid >= 0 && UNLIKELY(local_tid != thread->local_tid || !thread->process))
            learn_local_ids(context, thread, read_local_ids(context));
    }
    return thread;
}

static NEVER_INLINE runnel_thread describe_unknown_thread(const struct event_context *context, int64_t cpu)
{
    const struct class_fields *fields = context->fields;
    int64_t pid =
        fields->host->has_host_ids ? read_id(context, &fields->parts[PART_PID]) : read_local_ids(context).pid;
    const char *name = fields->has_constant_name ? context->stream->process.name : NULL, *text;
    size_t size;
    if (read_name(context, &fields->parts[PART_NAME], &text, &size))
        name = name_pool_add_padded(context->system->names, text, size, context->err);
    struct process *process = NULL;
    if (pid >= 0) {
        struct local_ids ids = read_local_ids(context);
        ids.tid = pid;
        struct threads *threads = &context->system->threads;
        struct thread *leader =
            threads_latest(threads,
                           fields->host->has_host_ids ? (struct thread_key){ fields->host, 0, pid }
                                                      : key_without_kernel(context, ids),
                           context->err);
        process = leader ? threads_led_process(threads, leader, context->err) : NULL;
    }
    if (process) {
        if (name && name != process->name &&
            threads_note_renaming(&context->system->threads, process, context->event->time, context->err))
            process->name = name;
        process->has_events = true;
    }
    return (runnel_thread){ -1, pid, cpu, name, -1, process ? process->upid : -1, fields->host->name };
}

/* A cut lacks the switches of other threads, but has those of one that has a selected tid before or after
 * execve(). */
static NEVER_INLINE bool cut_knows_run_of(const struct event_context *context, struct thread *running)
{
    const struct class_fields *fields = context->fields;
    const struct cut *cut = context->stream->cut;
    if (!cut->lacks_switches && cut_may_have_thread(cut, running) &&
        (running->process || !cut->pids.is_limited))
        return true;
    const bool is_switch = fields->sched && sched_kind_is_switch(fields->sched->kind);
    const int64_t tid = read_id(context, is_switch ? &fields->prev_tid : &fields->parts[PART_TID]);
    return !cut->lacks_switches && cut->tids.is_limited && running->process && tid != running->key.tid &&
           id_set_has(&cut->tids, tid) && has_become_leader(context, running, tid);
}

static ALWAYS_INLINE bool follow_event(struct event_context *context, struct event_thread *result)
{
    const struct class_fields *fields = context->fields;
    int64_t cpu_number = read_id(context, &fields->parts[PART_CPU]);
    struct cpu *cpu = context->cpu = find_cpu(context, cpu_number);
    if (!cpu)
        return false;
    struct thread *running = cpu_running_at(cpu, context->event->time);
    const struct thread *doubted = NULL;
    if (UNLIKELY(context->stream->cut) && running && !cut_knows_run_of(context, running)) {
        doubted = running;
        running = NULL;
    }
    struct thread *thread = running, *switched = NULL;
    int64_t since = cpu->since;
    result->sched_kind = SCHED_NONE;
    if (fields->sched) {
        thread = follow_sched_event(context, running, result);
        switched = sched_kind_is_switch(result->sched_kind) ? thread : NULL;
    }
    if (fields->id_use == IDS_LOCAL && !switched)
        thread = by_local_ids(context);
    else if (fields->id_use == IDS_OF_HOST || fields->id_use == IDS_TRANSLATED)
        thread = by_host_ids(context, thread, switched);
    /* A switch may be the first event to tell that its thread is of a process that the cut has. */
    if (UNLIKELY(doubted) && switched && result->leaving == doubted &&
        cut_has_switches_of(context->stream->cut, doubted))
        result->ran_since = since;
    result->thread = thread;
    result->cpu = cpu;
    result->stream = context->stream;
    result->running_since = running && thread == running ? since : INT64_MAX;
    result->is_in_range = result->is_selected = true;
    if (UNLIKELY(!thread)) {
        result->who = fields->is_anonymous
                          ? (runnel_thread){ -1, -1, cpu_number, NULL, -1, -1, fields->host->name }
                          : describe_unknown_thread(context, cpu_number);
        return true;
    }
    learn_name(context, thread, &fields->parts[PART_NAME]);
    if (UNLIKELY(!thread->name && fields->has_constant_name))
        rename_thread(context, thread, context->stream->process.name, strlen(context->stream->process.name));
    result->who = thread_describe(thread, cpu_number);
    return true;
}

bool system_follow(struct system *system, const runnel_event *const *events, size_t count,
                   struct event_thread *threads, runnel_error *err)
{
    struct event_context context = { .system = system, .err = err };
    threads_forget_renamings(&system->threads);
    for (size_t i = 0; i < count; i++) {
        context.event = events[i];
        context.fields = fields_of(system, context.event->plan, err);
        context.stream = stream_of(system, context.event->packet);
        if (!context.fields || !follow_event(&context, &threads[i]))
            return false;
    }
    return !failed(err) && (!system->access.is_exhausted || fail_memory(err));
}
