/* Joining the ids that a thread sees, which are local to its PID namespace, to the host's. */
#include "system/follow_private.h"

/* Linux gives its first PID namespace this inode number. perf does not tell the number of its own. */
#define ROOT_NAMESPACE INT64_C(0xEFFFFFFC)
enum { UNKNOWN_NAMESPACE = -1, NAMESPACE_OF_PERF = 1 };

/* A program's event bears the CPU that it began on, and the thread may leave that CPU before the event gets
 * its time. The clocks of two traces also differ by a little. */
enum { LONGEST_SKEW_NS = 50000, KERNEL_NAME_BYTES = 15 };

enum namespace_use { USE_UNSEEN, USE_OF_HOST, USE_OF_CONTAINER };

static int64_t namespace_of(const struct event_context *context, struct local_ids ids)
{
    return context->fields->is_of_perf ? NAMESPACE_OF_PERF
           : ids.pid_namespace > 0     ? ids.pid_namespace
                                       : UNKNOWN_NAMESPACE;
}

static struct thread_key key_in_namespace(const struct host *host, int64_t pid_namespace, int64_t tid)
{
    /* Even, since the scopes of idle threads are odd. */
    return (struct thread_key){ host, ((uint64_t)pid_namespace + 2) << 1, tid };
}

struct thread_key local_key(const struct event_context *context, struct local_ids ids)
{
    const struct host *host = context->fields->host;
    return host->has_host_ids ? key_in_namespace(host, namespace_of(context, ids), ids.tid)
                              : key_without_kernel(context, ids);
}

static enum namespace_use perf_namespace_use(const struct event_context *context)
{
    const uint32_t *use =
        ARRAY_FIND(&context->system->namespace_use, uint32_t, (size_t)context->fields->host->index);
    return use ? *use : USE_UNSEEN;
}

static void note_perf_namespace(const struct event_context *context, bool has_host_ids)
{
    uint32_t *use = ARRAY_AT(&context->system->namespace_use, uint32_t, (size_t)context->fields->host->index);
    if (!use)
        fail_memory(context->err);
    else if (*use != USE_OF_CONTAINER)
        *use = has_host_ids ? USE_OF_HOST : USE_OF_CONTAINER;
}

/* The living thread of the host that has a local id, or NULL. */
static struct thread *host_thread_of(const struct event_context *context, struct thread_key key)
{
    const struct thread *local = threads_get(&context->system->threads, key);
    struct thread *thread = local && !local->has_ended && !local->is_ambiguous ? local->host_thread : NULL;
    const bool is_of_perf = key.scope == key_in_namespace(key.host, NAMESPACE_OF_PERF, 0).scope;
    if (!thread || (thread->local_tid != key.tid && !(is_of_perf && thread->key.tid == key.tid)))
        return NULL;
    /* A thread that calls execve() takes over its leader's ids in every namespace. */
    if (thread->has_ended && thread->led_process)
        thread = thread->led_process->leader;
    return thread->has_ended ? NULL : thread;
}

static struct thread *link_local_thread(const struct event_context *context, struct thread *thread,
                                        struct thread_key key)
{
    struct thread *local = threads_latest(&context->system->threads, key, context->err);
    if (!local)
        return NULL;
    local->is_ambiguous |= local->host_thread && local->host_thread != thread &&
                           !local->host_thread->has_ended &&
                           key.scope == key_in_namespace(key.host, UNKNOWN_NAMESPACE, 0).scope;
    local->host_thread = thread;
    return local;
}

/* A pid is not given out again while one of its threads lives, so a leader that has ended still counts for
 * a thread that was there before that. */
static const struct thread *find_leader(const struct event_context *context, const struct thread *thread,
                                        struct thread_key key)
{
    const struct thread *local = threads_get(&context->system->threads, key);
    const struct thread *living = host_thread_of(context, key);
    const struct thread *ended = local && !local->is_ambiguous ? local->host_thread : NULL;
    const int64_t since = thread->begin != TIME_NONE ? thread->begin : thread->first_seen;
    return living || !ended || ended->local_tid != key.tid || ended->end <= since ? living : ended;
}

/* In a container, the process is that of the thread whose local tid is the local pid, once that is known. */
static void learn_process(const struct event_context *context, struct thread *thread, struct local_ids ids)
{
    struct threads *threads = &context->system->threads;
    struct local_ids of_leader = { ids.pid, ids.pid, ids.pid_namespace };
    if (ids.pid <= 0 || thread->process)
        return;
    /* A thread in a container may have the same tid there by chance. */
    bool is_in_container = context->fields->is_of_perf
                               ? perf_namespace_use(context) == USE_OF_CONTAINER
                               : ids.pid_namespace > 0 && ids.pid_namespace != ROOT_NAMESPACE;
    bool is_outside_containers = thread->key.scope || (thread->key.tid == ids.tid && !is_in_container);
    const struct thread *leader =
        ids.pid == ids.tid ? thread : find_leader(context, thread, local_key(context, of_leader));
    if (!is_outside_containers && !leader)
        return;
    if (!threads_set_pid(threads, thread, is_outside_containers ? ids.pid : leader->key.tid,
                         context->event->time, context->err))
        return;
    /* perf names a process's first thread even if that never runs. */
    const struct thread *named = threads_get(threads, local_key(context, of_leader));
    if (named && named->name && context->fields->is_of_perf)
        thread->process->name = named->name;
}

void learn_recorded_process(const struct event_context *context, struct thread *thread)
{
    const struct thread *local =
        perf_namespace_use(context) == USE_OF_HOST
            ? threads_get(&context->system->threads,
                          key_in_namespace(thread->key.host, NAMESPACE_OF_PERF, thread->key.tid))
            : NULL;
    if (local && local->process && !local->is_exiting && !local->has_ended)
        learn_process(context, thread, (struct local_ids){ thread->key.tid, local->process->pid, -1 });
}

static void link_ids(const struct event_context *context, struct thread *thread, struct local_ids ids)
{
    const struct host *host = thread->key.host;
    int64_t pid_namespace = namespace_of(context, ids);
    thread->local_tid = ids.tid;
    if (ids.pid_namespace > 0)
        thread->pid_namespace = (uint64_t)ids.pid_namespace;
    /* Outside containers the host's number finds the thread, and perf's facts are all that a link adds. */
    if (pid_namespace == ROOT_NAMESPACE || (ids.tid == thread->key.tid && pid_namespace == UNKNOWN_NAMESPACE))
        return;
    if (pid_namespace != UNKNOWN_NAMESPACE && ids.tid != thread->key.tid)
        link_local_thread(context, thread, key_in_namespace(host, UNKNOWN_NAMESPACE, ids.tid));
    struct thread *local = link_local_thread(context, thread, key_in_namespace(host, pid_namespace, ids.tid));
    if (!local)
        return;
    thread->local_thread = local;
    if (!thread->name && local->name)
        rename_thread(context, thread, local->name, local->name_size);
    if (thread->begin == TIME_NONE && !host->has_forks)
        thread->begin = local->begin;
}

void learn_local_ids(const struct event_context *context, struct thread *thread, struct local_ids ids)
{
    /* A tracer writes 0 for a thread that has exited, or that is outside its namespace. */
    if (context->fields->is_of_perf && ids.tid >= 0 && ids.tid < INT32_MAX && !thread->is_exiting &&
        !thread->has_ended)
        note_perf_namespace(context, ids.tid == thread->key.tid);
    if (ids.tid <= 0 || ids.tid >= INT32_MAX)
        return;
    bool has_new_namespace = ids.pid_namespace > 0 && thread->pid_namespace != (uint64_t)ids.pid_namespace;
    /* perf on the host gives the host's tid, which must not replace the one that a container's tracer gave.
     */
    if (context->fields->is_of_perf && ids.tid == thread->key.tid && thread->local_tid >= 0 &&
        thread->local_tid != ids.tid)
        link_local_thread(context, thread, local_key(context, ids));
    else if (thread->local_tid != ids.tid || has_new_namespace)
        link_ids(context, thread, ids);
    learn_process(context, thread, ids);
}

enum likeness { UNLIKE = -1, UNTOLD, ALIKE };

static enum likeness compare_name(const struct event_context *context, const struct thread *thread)
{
    const char *text;
    size_t size;
    if (!thread->name || !read_name(context, &context->fields->parts[PART_NAME], &text, &size))
        return UNTOLD;
    return thread_is_named(thread, text, MIN(size, KERNEL_NAME_BYTES)) ? ALIKE : UNLIKE;
}

/* Whether the host's thread of that number could be the one that sees it as its own. */
static bool could_have_ids(const struct event_context *context, const struct thread *thread,
                           struct local_ids ids)
{
    if (thread->local_tid >= 0 && thread->local_tid != ids.tid)
        return false;
    if (ids.pid > 0 && thread->process && thread->process->pid != ids.pid)
        return false;
    return compare_name(context, thread) != UNLIKE;
}

/* Whether a thread that has that tid as its own left this CPU a moment ago. It may be NULL. */
static bool has_just_left(const struct event_context *context, const struct thread *thread, int64_t tid)
{
    return thread && !thread->has_ended && thread->local_tid == tid && thread->left_cpu == context->cpu &&
           (uint64_t)context->event->time - (uint64_t)thread->left_time < LONGEST_SKEW_NS;
}

/* Whether the event is more likely of the host's thread of that number, seen a moment off, than of a thread
 * in a container that holds the CPU. */
static bool is_of_namesake(const struct event_context *context, const struct thread *running,
                           struct local_ids ids)
{
    const struct thread *namesake =
        threads_get(&context->system->threads, (struct thread_key){ running->key.host, 0, ids.tid });
    if (!namesake || namesake->has_ended || !could_have_ids(context, namesake, ids))
        return false;
    if (compare_name(context, namesake) == ALIKE && compare_name(context, running) == UNLIKE)
        return true;
    return has_just_left(context, namesake, ids.tid);
}

static bool are_host_ids(const struct event_context *context, struct local_ids ids)
{
    return context->fields->is_of_perf ? perf_namespace_use(context) == USE_OF_HOST
                                       : ids.pid_namespace == ROOT_NAMESPACE;
}

/* Whether only perf, from the host, has told a thread's tid. It may see another itself. */
static bool is_known_only_to_perf(const struct event_context *context, const struct thread *thread)
{
    return !context->fields->is_of_perf && thread->local_tid == thread->key.tid &&
           thread->pid_namespace != ROOT_NAMESPACE && perf_namespace_use(context) == USE_OF_HOST;
}

/* With no namespace to go by, the names must agree, and the host's thread of that number must not be known to
 * have the event's pid and name too. */
static bool is_named_like_running(const struct event_context *context, const struct thread *running,
                                  struct local_ids ids)
{
    const struct thread *namesake =
        threads_get(&context->system->threads, (struct thread_key){ running->key.host, 0, ids.tid });
    const bool fits_namesake = namesake && !namesake->has_ended && could_have_ids(context, namesake, ids) &&
                               (ids.pid <= 0 || namesake->process) &&
                               compare_name(context, namesake) == ALIKE;
    return compare_name(context, running) == ALIKE && !fits_namesake;
}

static bool is_of_running(const struct event_context *context, const struct thread *running,
                          struct local_ids ids)
{
    if (!running || running->is_idle)
        return false;
    bool is_in_other_namespace = ids.pid_namespace > 0 && running->pid_namespace &&
                                 running->pid_namespace != (uint64_t)ids.pid_namespace;
    const bool has_own_tid = running->local_tid >= 0 && !is_known_only_to_perf(context, running);
    if (has_own_tid || running->key.tid == ids.tid)
        return (has_own_tid ? running->local_tid : running->key.tid) == ids.tid && !is_in_other_namespace;
    /* Switches may be missing with no loss to show it, and then the names mostly differ. */
    if (namespace_of(context, ids) != UNKNOWN_NAMESPACE)
        return !host_thread_of(context, local_key(context, ids)) &&
               (running->local_tid < 0 || !is_in_other_namespace) &&
               (context->fields->model->is_kernel || compare_name(context, running) != UNLIKE);
    if (running->local_tid >= 0)
        return is_named_like_running(context, running, ids);
    return context->fields->model->is_kernel || !is_of_namesake(context, running, ids);
}

/* Whether some thread in a container is known to have that tid, and could have made the event. */
static bool could_be_in_container(const struct event_context *context, struct local_ids ids)
{
    const struct thread_key key = local_key(context, ids);
    const struct thread *local = threads_get(&context->system->threads, key);
    const struct thread *known = host_thread_of(context, key);
    if (!known)
        return local && local->is_ambiguous;
    const struct thread *leader = known->process ? known->process->leader : NULL;
    return compare_name(context, known) != UNLIKE &&
           (ids.pid <= 0 || !leader || leader->local_tid < 0 || leader->local_tid == ids.pid);
}

/* Whether lost events may have hidden a fork since then, and the event's name does not show that it is of
 * this thread all the same. */
static bool may_be_of_unseen_thread(const struct event_context *context, const struct thread *thread,
                                    int64_t since)
{
    return loss_window_overlaps(&context->system->all_losses, since, context->event->time) &&
           !(thread && compare_name(context, thread) == ALIKE);
}

/* The scheduler cannot tell, so the id is taken for the host's unless something speaks against that. */
static struct thread *find_without_scheduler(const struct event_context *context,
                                             const struct thread *running, struct local_ids ids)
{
    struct threads *threads = &context->system->threads;
    const struct thread_key key = local_key(context, ids);
    const struct thread *namesake = threads_get(threads, (struct thread_key){ key.host, 0, ids.tid });
    struct thread *known = host_thread_of(context, key);
    bool has_namespace = namespace_of(context, ids) != UNKNOWN_NAMESPACE;
    bool could_be_namesake = !namesake || namesake->has_ended || could_have_ids(context, namesake, ids);
    if (known && has_namespace)
        return known;
    if (!has_namespace && could_be_in_container(context, ids)) {
        /* One that holds this CPU is a rival whatever its local tid was, since a lost execve() may have
         * changed that. */
        bool has_rival =
            namesake && !namesake->has_ended && (could_be_namesake || namesake == context->cpu->running);
        bool is_named_so = has_rival && compare_name(context, namesake) == ALIKE;
        if (known && !has_rival &&
            may_be_of_unseen_thread(context, known, namesake ? namesake->end : TIME_NONE))
            return NULL;
        return known && !has_rival ? known : !known && is_named_so ? host_thread(context, ids.tid) : NULL;
    }
    bool is_in_container =
        context->fields->is_of_perf ? perf_namespace_use(context) == USE_OF_CONTAINER : has_namespace;
    /* The thread that holds the CPU may be a new one in a container, and not the one that had its tid. */
    if (!has_namespace && running && !running->is_idle && !has_just_left(context, namesake, ids.tid) &&
        may_be_of_unseen_thread(context, namesake, running->begin))
        return NULL;
    if (!is_in_container && could_be_namesake)
        return host_thread(context, ids.tid);
    struct thread *local = threads_living(threads, key, context->event->time, context->err);
    if (local)
        learn_process(context, local, ids);
    return local && !local->is_ambiguous ? local : NULL;
}

/* The tid 0 is an idle thread's, but also that of any thread that has exited or is outside the namespace. */
static struct thread *find_for_zero(const struct event_context *context, struct thread *running)
{
    const char *name;
    size_t size;
    if (context->fields->is_of_perf && perf_namespace_use(context) != USE_OF_CONTAINER)
        return host_thread(context, 0);
    bool is_idle = read_name(context, &context->fields->parts[PART_NAME], &name, &size) && size >= 7 &&
                   memcmp(name, "swapper", 7) == 0;
    return running || !is_idle ? running : host_thread(context, 0);
}

static bool has_ids_of_leader(const struct event_context *context, struct thread *running,
                              struct local_ids ids)
{
    const struct thread *leader = running && running->process ? running->process->leader : NULL;
    return leader && leader != running && leader->local_tid == ids.tid && context->fields->model->is_kernel &&
           has_become_leader(context, running, leader->key.tid);
}

struct thread *translate_local_ids(const struct event_context *context, struct thread *running,
                                   struct local_ids ids)
{
    if (ids.tid <= 0 || ids.tid >= INT32_MAX)
        return ids.tid ? running : find_for_zero(context, running);
    bool is_running = has_ids_of_leader(context, running, ids) ||
                      (is_of_running(context, running, ids) &&
                       (running->key.tid == ids.tid || !are_host_ids(context, ids)));
    struct thread *thread = is_running                   ? running
                            : are_host_ids(context, ids) ? host_thread(context, ids.tid)
                                                         : NULL;
    if (thread) {
        learn_local_ids(context, thread, ids);
        return thread;
    }
    thread = find_without_scheduler(context, running, ids);
    if (thread && !thread->key.scope && context->fields->is_of_perf && thread->local_tid < 0)
        link_ids(context, thread, ids);
    if (thread)
        learn_process(context, thread, ids);
    return thread;
}
