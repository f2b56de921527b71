/* What the events of a scheduler do to threads and CPUs. */
#include "system/cut.h"
#include "system/follow_private.h"
#include "system/losses.h"

enum { KERNEL_NAME_BYTES = 15 };

/* The values of a switch's prev_state that may mean a dead thread. */
enum { STATE_EXIT_DEAD = 16, STATE_EXIT_ZOMBIE = 32, STATE_OLD_TASK_DEAD = 64, STATE_TASK_DEAD = 128 };

void rename_thread(const struct event_context *context, struct thread *thread, const char *text, size_t size)
{
    const struct host *host = thread->key.host;
    struct process *renamed = thread->led_process                         ? thread->led_process
                              : thread->process && !thread->process->name ? thread->process
                                                                          : NULL;
    if (renamed)
        threads_note_renaming(&context->system->threads, renamed, context->event->time, context->err);
    thread->name = name_pool_add_padded(context->system->names, text, size, context->err);
    thread->name_size = size;
    if (thread->process && !thread->process->name)
        thread->process->name = thread->name;
    if (thread->name && host->has_switches && !host->is_linux)
        thread->is_idle = conventions_name_is_idle(&context->system->conventions, thread->name);
}

struct thread *add_idle_thread(const struct event_context *context)
{
    struct threads *threads = &context->system->threads;
    struct cpu *cpu = context->cpu;
    const struct thread_key key = { cpu->host, ~(uint64_t)cpu->number << 1 | 1, 0 };
    struct thread *idle = threads_living(threads, key, context->event->time, context->err);
    struct thread *leader =
        idle ? threads_latest(threads, (struct thread_key){ cpu->host, 0, 0 }, context->err) : NULL;
    if (!leader || !(idle->process = threads_led_process(threads, leader, context->err)))
        return NULL;
    idle->is_idle = true;
    idle->local_tid = 0;
    return cpu->idle = idle;
}

/* Since Linux 4.14, 64 is a parked thread and 128 an idle one, unless the tracer gives the raw state. */
static NEVER_INLINE bool is_dead_state(const struct thread *thread, int64_t state)
{
    if (state == STATE_OLD_TASK_DEAD)
        return thread->is_exiting || thread->key.host->is_before_linux_4_14;
    return state == STATE_EXIT_DEAD || state == STATE_EXIT_ZOMBIE ||
           (state == STATE_TASK_DEAD && thread->is_exiting);
}

/* Where processes are not known, it is enough that nothing else can have brought the tid back. */
static bool could_succeed(const struct event_context *context, const struct thread *running,
                          const struct thread *leader)
{
    const struct system *system = context->system;
    if (running->process)
        return running->process->pid == leader->key.tid;
    /* A leader that has not been seen to die may only have come back by a switch that is missing. */
    if (!leader->has_ended && system->unexplained_switch_count)
        return false;
    return leader->key.host->has_forks && !system_lacks_switches(system) &&
           !loss_window_overlaps(&system->all_losses, leader->end, context->event->time);
}

bool has_become_leader(const struct event_context *context, struct thread *running, int64_t tid)
{
    struct threads *threads = &context->system->threads;
    const struct thread *leader = threads_get(threads, (struct thread_key){ running->key.host, 0, tid });
    return leader && (leader->is_exiting || leader->has_ended) && running->key.host->is_linux &&
           !running->is_idle && !running->is_exiting && could_succeed(context, running, leader) &&
           threads_make_leader(threads, running, tid, context->event->time, context->err);
}

/* The two threads swap their tids, so a leader that is still on its way out leaves under the other's. */
static NEVER_INLINE bool has_changed_tid(const struct event_context *context, struct thread *running,
                                         int64_t tid)
{
    if (running->is_exiting && running->led_process)
        return is_dead_state(running, read_id(context, &context->fields->prev_state));
    return has_become_leader(context, running, tid);
}

static ALWAYS_INLINE struct thread *find_leaving(const struct event_context *context, struct thread *running)
{
    const struct class_fields *fields = context->fields;
    int64_t tid = read_id(context, &fields->prev_tid);
    bool is_running = running && (running->key.tid == tid || has_changed_tid(context, running, tid));
    struct thread *leaving = is_running ? running : host_thread(context, tid);
    if (!leaving)
        return NULL;
    learn_name(context, leaving, &fields->prev_name);
    leaving->left_cpu = context->cpu;
    leaving->left_time = context->event->time;
    int64_t state = read_id(context, &fields->prev_state);
    if (UNLIKELY(state >= STATE_EXIT_DEAD) && fields->host->is_linux && tid && is_dead_state(leaving, state))
        thread_end(leaving, context->event->time);
    return leaving;
}

/* An exiting thread may run again, but not under another name. */
static ALWAYS_INLINE struct thread *find_entering(const struct event_context *context)
{
    struct thread *thread = host_thread(context, read_id(context, &context->fields->subject_tid));
    const char *text;
    size_t size;
    if (!thread || !read_name(context, &context->fields->subject_name, &text, &size) ||
        thread_is_named(thread, text, size))
        return thread;
    if (thread->is_exiting && thread->name &&
        !(thread =
              threads_add(&context->system->threads, thread->key, 0, context->event->time, context->err)))
        return NULL;
    rename_thread(context, thread, text, size);
    return thread;
}

/* When the thread that leaves took the CPU, or TIME_NONE. Before a CPU's first switch nothing took it away,
 * so it has run since the stream began. A cut keeps what it knows of that time by itself. */
static ALWAYS_INLINE int64_t find_run_begin(const struct event_context *context, const struct thread *running,
                                            const struct thread *leaving)
{
    const struct stream_state *stream = context->stream;
    if (LIKELY(leaving && leaving == running))
        return context->cpu->since;
    if (running && leaving && !stream->cut)
        system_note_unexplained_switch(context->system, stream->model, running);
    bool is_whole = leaving && !context->cpu->switches && !stream->cut &&
                    !loss_window_overlaps(&stream->losses, stream->begin, context->event->time);
    return is_whole ? stream->begin : TIME_NONE;
}

static ALWAYS_INLINE void apply_switch(const struct event_context *context, const struct thread *running,
                                       struct thread *leaving, struct thread *entering,
                                       struct event_thread *result)
{
    struct cpu *cpu = context->cpu;
    result->leaving = leaving;
    result->subject = entering;
    result->entering_name = entering ? entering->name : NULL;
    result->ran_since = find_run_begin(context, running, leaving);
    result->is_first_switch = !cpu->switches;
    context->system->switch_count++;
    cpu->running = entering;
    cpu->since = context->event->time;
    cpu->switches = context->stream;
    cpu->has_switched = true;
}

/* In a container, the local id of a thread that has just begun to run may not yet be tied to the host's. */
static ALWAYS_INLINE bool is_known_only_locally(const struct thread *thread)
{
    return thread && thread->key.scope && !thread->is_idle;
}

/* `running` may be NULL. perf gives -1 for a thread that has exited. */
static struct thread *thread_of_record(const struct event_context *context, struct thread *running,
                                       int64_t tid, int64_t pid)
{
    if (tid < 0)
        return running;
    if (context->fields->host->has_host_ids)
        return translate_local_ids(context, running, (struct local_ids){ tid, pid, -1 });
    struct thread *thread = host_thread(context, tid);
    if (thread && pid > 0 && !thread->process)
        threads_set_pid(&context->system->threads, thread, pid, context->event->time, context->err);
    return thread;
}

/* perf's own records of switches, whose ids are local. */
static NEVER_INLINE struct thread *follow_switch_record(const struct event_context *context,
                                                        struct thread *running, struct event_thread *result)
{
    const struct class_fields *fields = context->fields;
    const enum sched_kind kind = result->sched_kind;
    struct thread *leaving = NULL, *entering = NULL;
    if (kind != SCHED_SWITCH_IN)
        leaving = thread_of_record(context, running, read_id(context, &fields->prev_tid),
                                   read_local_ids(context).pid);
    if (kind != SCHED_SWITCH_OUT)
        entering = thread_of_record(context, NULL, read_id(context, &fields->subject_tid),
                                    read_id(context, &fields->subject_pid));
    const bool is_second = fields->sched->is_second_record;
    if (is_second && (!entering || entering == running || (running && entering->local_thread == running))) {
        result->sched_kind = SCHED_NONE;
        return running;
    }
    if (leaving && is_known_only_locally(running) && leaving->local_thread == running)
        running = leaving;
    /* If the records name no CPU, those of threads that ran at the same time are mixed. */
    context->system->unexplained_switch_count +=
        kind == SCHED_SWITCH_IN && !is_second && running && !context->stream->cut;
    apply_switch(context, running, leaving, entering, result);
    if (leaving && fields->sched->is_exit) {
        leaving->is_exiting = true;
        thread_end(leaving, context->event->time);
    }
    struct thread *own = kind == SCHED_SWITCH_IN ? entering : leaving;
    return is_known_only_locally(own) ? NULL : own;
}

/* A thread that is not followed comes and goes unseen, so the switches that do name it tell nothing of it. */
static struct thread *if_followed(const struct event_context *context, struct thread *thread)
{
    return thread && model_follows_thread(context->stream->model, thread->key.tid) ? thread : NULL;
}

static ALWAYS_INLINE struct thread *follow_switch(const struct event_context *context, struct thread *running,
                                                  struct event_thread *result)
{
    struct cpu *cpu = context->cpu;
    enum sched_kind kind = result->sched_kind;
    struct thread *leaving = kind != SCHED_SWITCH_IN ? find_leaving(context, running) : NULL;
    struct thread *entering = kind != SCHED_SWITCH_OUT ? find_entering(context) : NULL;
    if (context->fields->is_of_perf && entering && UNLIKELY(!entering->process))
        learn_recorded_process(context, entering);
    /* Where leaving is an event of its own, a thread that is replaced without one left at an unknown time. */
    if (kind == SCHED_SWITCH_IN && (!cpu->host->has_switch_out || entering == running))
        leaving = running;
    if (kind == SCHED_SWITCH_OUT && leaving && is_known_only_locally(running))
        running = leaving;
    if (UNLIKELY(context->stream->model->followed_count))
        apply_switch(context, running, if_followed(context, leaving), if_followed(context, entering), result);
    else
        apply_switch(context, running, leaving, entering, result);
    return kind == SCHED_SWITCH_IN ? entering : leaving;
}

/* LTTng lists a new thread's tid in each namespace that it is in, the innermost last. */
static int64_t read_innermost_id(const struct event_context *context, const struct probe *probe)
{
    struct value value;
    int64_t id;
    if (!probe_value(probe, &context->system->access, context->event, &value))
        return -1;
    if (value.cls->kind == FIELD_ARRAY && value.count)
        value = value_child(&value, value.count - 1);
    return value_is_whole_number(&value) && value_i64(&value, &id) ? id : -1;
}

static void learn_program_name(const struct event_context *context, struct thread *thread)
{
    const char *path;
    size_t size;
    if (!read_name(context, &context->fields->subject_name, &path, &size))
        return;
    const char *slash = memrchr(path, '/', size), *name = slash ? slash + 1 : path;
    rename_thread(context, thread, name, MIN(size - (size_t)(name - path), KERNEL_NAME_BYTES));
}

static void learn_facts(const struct event_context *context, struct thread *subject)
{
    const struct class_fields *fields = context->fields;
    int64_t pid = read_id(context, &fields->subject_pid);
    if (fields->sched->kind == SCHED_EXEC)
        learn_program_name(context, subject);
    else
        learn_name(context, subject, &fields->subject_name);
    if (subject->key.host->is_linux && !subject->key.tid)
        return;
    if (pid >= 0)
        threads_set_pid(&context->system->threads, subject, pid, context->event->time, context->err);
    const struct local_ids ids = { read_innermost_id(context, &fields->subject_local_tid), -1,
                                   read_id(context, &fields->subject_namespace) };
    if (ids.tid > 0 && subject->local_tid < 0)
        learn_local_ids(context, subject, ids);
}

static struct thread *find_executing(const struct event_context *context, struct thread *running, int64_t tid)
{
    int64_t old_tid = read_id(context, &context->fields->prev_tid);
    struct threads *threads = &context->system->threads;
    bool has_new_tid = tid > 0 && old_tid > 0 && old_tid != tid;
    const struct thread *old =
        has_new_tid ? threads_get(threads, (struct thread_key){ context->fields->host, 0, old_tid }) : NULL;
    if (!old)
        return host_thread(context, tid);
    /* A switch or a cut may have told the new tid already, which leaves the old one with a hidden thread. */
    const bool is_leader = old->has_ended && old->is_hidden;
    struct thread *thread = is_leader                                ? host_thread(context, tid)
                            : running && running->key.tid == old_tid ? running
                                                                     : host_thread(context, old_tid);
    if (!thread ||
        !(is_leader || threads_make_leader(threads, thread, tid, context->event->time, context->err)))
        return NULL;
    /* A switch that had the new tid was taken for another thread's. */
    if (context->cpu->running && context->cpu->running->key.tid == tid)
        context->cpu->running = thread;
    return thread;
}

/* After a loss, the tid may have had a thread that only some classes of event show. A generation is left for
 * that one, so that utids do not depend on which classes are read. */
static uint32_t least_generation(const struct event_context *context, const struct thread *older)
{
    const bool may_lack_one =
        older && older->has_ended &&
        system_first_loss(context->system, older->key.host, older->end) <= context->event->time;
    return may_lack_one ? older->generation + 2 : 1;
}

static struct thread *add_forked(const struct event_context *context, struct thread_key key)
{
    int64_t time = context->event->time;
    if (!event_has_real_time(context->event))
        return threads_latest(&context->system->threads, key, context->err);
    struct thread *thread = threads_get(&context->system->threads, key);
    const bool is_stored = context->stream->cut && thread && thread->begin == time && !thread->has_ended;
    if (!is_stored && !(thread = threads_add(&context->system->threads, key,
                                             least_generation(context, thread), time, context->err)))
        return NULL;
    const struct thread *older = thread->older;
    thread->begin = time;
    thread->is_hidden = false;
    /* Where only perf's own records tell of forks, they end the host's thread too. */
    if (older && older->host_thread && !key.host->has_forks && !older->host_thread->has_ended)
        thread_end(older->host_thread, time);
    return thread;
}

/* The only thread of a process that has not begun to exit, or NULL. The search is bounded, so that records
 * which name the dead cannot make it quadratic. */
static struct thread *find_survivor(const struct threads *threads, const struct process *process)
{
    enum { MOST_SEARCHED = 4096 };
    struct thread *survivor = NULL;
    for (size_t i = threads->count, last = i - MIN(i, (size_t)MOST_SEARCHED); i-- > last;) {
        struct thread *thread = threads->list[i];
        if (thread->process != process || thread->is_exiting || thread->has_ended)
            continue;
        if (survivor)
            return NULL;
        survivor = thread;
    }
    return survivor;
}

/* perf's record of execve() names the leader. If that has exited, the call was another thread's, and it ended
 * all the rest. */
static struct thread *find_described(const struct event_context *context, struct thread_key key)
{
    struct threads *threads = &context->system->threads;
    struct thread *named = threads_latest(threads, key, context->err);
    if (!named || !named->led_process || !(named->is_exiting || named->has_ended) || key.host->has_host_ids ||
        read_id(context, &context->fields->is_exec) <= 0)
        return named;
    struct thread *survivor = find_survivor(threads, named->led_process);
    return survivor && threads_make_leader(threads, survivor, key.tid, context->event->time, context->err)
               ? survivor
               : named;
}

/* A thread that is gone may still be spoken of, which makes no new one. */
static struct thread *find_subject(const struct event_context *context, struct thread *running)
{
    const struct class_fields *fields = context->fields;
    enum sched_kind kind = fields->sched->kind;
    int64_t tid = read_id(context, &fields->subject_tid);
    struct thread_key key = { fields->host, 0, tid };
    if (fields->sched->has_only_local_ids)
        key = local_key(context, (struct local_ids){ tid, read_id(context, &fields->subject_pid), -1 });
    if (tid < 0 || (!tid && fields->host->is_linux))
        return NULL;
    if (kind == SCHED_FORK)
        return add_forked(context, key);
    if (kind == SCHED_EXEC)
        return find_executing(context, running, tid);
    if (kind == SCHED_DESCRIBE)
        return find_described(context, key);
    bool is_living = kind == SCHED_EXIT && !fields->sched->has_only_local_ids;
    return is_living ? host_thread(context, tid)
                     : threads_latest(&context->system->threads, key, context->err);
}

/* perf tells a child's parent, but not its name. */
static void inherit_name(const struct event_context *context, struct thread *child)
{
    const struct local_ids ids = { read_id(context, &context->fields->prev_tid),
                                   read_id(context, &context->fields->prev_pid), -1 };
    const struct thread *parent =
        ids.tid > 0 ? threads_get(&context->system->threads, local_key(context, ids)) : NULL;
    if (parent && parent->name && !child->name)
        rename_thread(context, child, parent->name, parent->name_size);
}

static struct thread *follow_life_event(const struct event_context *context, struct thread *running,
                                        struct event_thread *result)
{
    const struct sched_rule *rule = context->fields->sched;
    struct thread *subject = result->subject = find_subject(context, running);
    if (!subject)
        return running;
    if (rule->kind == SCHED_FREE) {
        if (subject->is_exiting && !subject->has_ended)
            thread_end(subject, subject->end);
        return running;
    }
    learn_facts(context, subject);
    if (rule->kind == SCHED_EXIT && !subject->is_exiting) {
        subject->is_exiting = true;
        subject->end = context->event->time;
    }
    if (!rule->has_only_local_ids) {
        subject->first_seen = subject->is_hidden ? context->event->time : subject->first_seen;
        subject->is_hidden = false;
    } else if (subject->host_thread) {
        /* After an execve() by another thread, this is the leader that it replaced. */
        if (!subject->host_thread->is_exiting)
            learn_name(context, subject->host_thread, &context->fields->subject_name);
    } else {
        subject->is_hidden |= rule->kind == SCHED_FORK && subject->key.host->has_host_ids;
        inherit_name(context, subject);
    }
    return rule->kind == SCHED_EXEC || (rule->kind == SCHED_EXIT && !rule->has_only_local_ids) ? subject
                                                                                               : running;
}

/* Wake-ups are followed only for those who want them, so they must not change what other events are given. */
static void follow_wake_up(const struct event_context *context, struct event_thread *result)
{
    struct thread *subject = host_thread(context, read_id(context, &context->fields->subject_tid));
    result->subject =
        UNLIKELY(context->stream->model->followed_count) ? if_followed(context, subject) : subject;
    const char *text;
    size_t size;
    if (subject && !subject->name && !subject->woken_name &&
        read_name(context, &context->fields->subject_name, &text, &size))
        subject->woken_name = name_pool_add_padded(context->system->names, text, size, context->err);
    result->entering_name = !subject ? NULL : subject->name ? subject->name : subject->woken_name;
}

struct thread *follow_sched_event(const struct event_context *context, struct thread *running,
                                  struct event_thread *result)
{
    enum sched_kind kind = context->fields->sched->kind;
    result->sched_kind = (uint8_t)kind;
    if (LIKELY(sched_kind_is_switch(kind)))
        return UNLIKELY(context->fields->sched->has_only_local_ids)
                   ? follow_switch_record(context, running, result)
                   : follow_switch(context, running, result);
    result->leaving = NULL;
    if (!sched_kind_is_queuing(kind))
        return follow_life_event(context, running, result);
    follow_wake_up(context, result);
    return running;
}
