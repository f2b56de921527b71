#include "system/threads.h"

#include "base/wide.h"

#include <stdlib.h>

/* A kernel hands out tids in a row, so those of the first host are kept in pages and not hashed. */
enum { PAGE_TIDS = 64, PAGED_TIDS = 1 << 22 };

/* Where no switch tells that an exiting thread is dead, its tid means another thread after this long. */
#define LONGEST_EXIT ((int64_t)NS_PER_SECOND)

static bool is_paged(struct thread_key key)
{
    return !key.host->index && !key.scope && key.tid > 0 && key.tid < PAGED_TIDS;
}

/* A key without padding, for hashing. */
struct packed_key {
    int64_t host, tid;
    uint64_t scope;
};

static struct packed_key pack(struct thread_key key)
{
    return (struct packed_key){ key.host->index, key.tid, key.scope };
}

struct thread *threads_get(const struct threads *threads, struct thread_key key)
{
    const struct packed_key packed = pack(key);
    if (!is_paged(key))
        return map_get(&threads->by_key, &packed, sizeof packed);
    size_t index = (size_t)key.tid / PAGE_TIDS;
    struct thread **page =
        index < threads->pages.capacity ? ((struct thread ***)threads->pages.items)[index] : NULL;
    return page ? page[key.tid % PAGE_TIDS] : NULL;
}

static bool put(struct threads *threads, struct thread *thread, runnel_error *err)
{
    if (!is_paged(thread->key)) {
        const struct packed_key packed = pack(thread->key);
        const void *key = arena_copy(&threads->arena, &packed, sizeof packed, err);
        return key && map_put(&threads->by_key, &threads->arena, key, sizeof packed, thread, err);
    }
    struct thread ***page = ARRAY_AT(&threads->pages, struct thread **, (size_t)thread->key.tid / PAGE_TIDS);
    if (!page || (!*page && !(*page = ARENA_NEW(&threads->arena, struct thread *, PAGE_TIDS, err))))
        return fail_memory(err);
    (*page)[thread->key.tid % PAGE_TIDS] = thread;
    return true;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    struct wide product =
        wide_product(hash ^ word ^ UINT64_C(0x2545F4914F6CDD1D), UINT64_C(0x9E3779B97F4A7C15));
    return product.high ^ product.low;
}

/* The usual thread gets a number that shows its tid in the last digits, and any other gets a hash. Both fit
 * in a double, which is what data frames and browsers turn them into. */
int64_t thread_unique_id(struct thread_key key, uint32_t generation)
{
    const int64_t tids = 10000000, generations = 1000000, hosts = 400, first_hash = INT64_C(1) << 52;
    if (!key.scope && key.tid < tids && generation < generations && key.host->index < hosts)
        return (key.host->index * generations + generation) * tids + key.tid;
    uint64_t hash =
        mix(mix(mix(mix(0, (uint64_t)key.host->index), key.scope), (uint64_t)key.tid), generation);
    return first_hash + (int64_t)(mix(hash, 0) >> 12);
}

void thread_end(struct thread *thread, int64_t time)
{
    thread->has_ended = true;
    thread->end = time;
}

/* An exit that has begun is a better end than the time at which its tid is seen again. */
void thread_end_if_living(struct thread *thread, int64_t time)
{
    if (thread && !thread->has_ended)
        thread_end(thread, thread->is_exiting ? thread->end : time);
}

static struct thread *new_thread(struct threads *threads, struct thread_key key, uint32_t generation,
                                 struct thread *older, runnel_error *err)
{
    struct thread *thread = ARENA_NEW(&threads->arena, struct thread, 1, err);
    if (!thread || !ARRAY_RESERVE(threads->list, threads->capacity, threads->count, err))
        return NULL;
    thread->key = key;
    thread->first_tid = key.tid;
    thread->generation = thread->first_generation = generation;
    thread->utid = thread_unique_id(key, thread->generation);
    thread->local_tid = -1;
    thread->begin = thread->end = TIME_NONE;
    thread->first_seen = thread->process_since = thread->tid_since = TIME_NONE;
    thread->older = older;
    thread->index = threads->count;
    threads->list[threads->count++] = thread;
    return thread;
}

struct thread *threads_add(struct threads *threads, struct thread_key key, uint32_t least_generation,
                           int64_t time, runnel_error *err)
{
    struct thread *older = threads_get(threads, key);
    struct thread *thread =
        new_thread(threads, key, MAX(older ? older->generation + 1 : 0, least_generation), older, err);
    thread_end_if_living(older, time);
    if (thread)
        thread->first_seen = time;
    return thread && put(threads, thread, err) ? thread : NULL;
}

struct thread *threads_of_generation(struct threads *threads, struct thread_key key, uint32_t generation,
                                     runnel_error *err)
{
    struct thread *newer = NULL, *older = threads_get(threads, key);
    for (; older && older->generation > generation; older = older->older)
        newer = older;
    if (older && older->generation == generation)
        return older;
    struct thread *thread = new_thread(threads, key, generation, older, err);
    if (!thread)
        return NULL;
    thread->is_hidden = true;
    if (newer)
        newer->older = thread;
    return newer || put(threads, thread, err) ? thread : NULL;
}

struct thread *threads_latest(struct threads *threads, struct thread_key key, runnel_error *err)
{
    struct thread *thread = threads_get(threads, key);
    if (!thread && (thread = threads_add(threads, key, 0, TIME_NONE, err)) != NULL)
        thread->is_hidden = true;
    return thread;
}

static bool has_exited_by(const struct thread *thread, int64_t time)
{
    return thread->is_exiting && !thread->key.host->has_switches && time > thread->end &&
           (uint64_t)time - (uint64_t)thread->end > LONGEST_EXIT;
}

struct thread *threads_search_living(struct threads *threads, struct thread_key key, int64_t time,
                                     runnel_error *err)
{
    struct thread *thread = threads_get(threads, key);
    if ((!thread || thread->has_ended || has_exited_by(thread, time)) &&
        !(thread = threads_add(threads, key, 0, time, err)))
        return NULL;
    thread->first_seen = thread->is_hidden ? time : thread->first_seen;
    thread->is_hidden = false;
    return threads->recent[((uint64_t)key.tid + key.scope) % RECENT_THREADS] = thread;
}

static void join_process(struct thread *thread, struct process *process, int64_t time)
{
    if (thread->process == process)
        return;
    thread->former_process = thread->process;
    thread->former_process_since = thread->process_since;
    thread->process = process;
    thread->process_since = time;
}

bool threads_make_leader(struct threads *threads, struct thread *thread, int64_t tid, int64_t time,
                         runnel_error *err)
{
    const struct thread_key key = { thread->key.host, thread->key.scope, tid };
    struct thread *leader = threads_latest(threads, key, err);
    /* The latest of the key may be this thread itself, taken for another when it first showed its new tid. */
    struct process *process = !leader ? NULL
                              : thread->process && thread->process->pid == tid
                                  ? thread->process
                                  : threads_led_process(threads, leader, err);
    /* The old tid keeps a thread that has ended, so that its next thread gets a new generation. */
    struct thread *remains = process ? threads_add(threads, thread->key, 0, time, err) : NULL;
    if (!remains || !threads_note_renaming(threads, process, time, err))
        return false;
    remains->older = thread->older;
    remains->is_hidden = remains->has_ended = true;
    thread_end_if_living(leader, time);
    thread->has_ended = false;
    thread->end = TIME_NONE;
    thread->key = key;
    thread->tid_since = time;
    thread->local_tid = -1;
    thread->older = leader;
    thread->generation = leader->generation + 1;
    join_process(thread, process, time);
    thread->led_process = process;
    process->leader = thread;
    return put(threads, thread, err);
}

struct process *threads_led_process(struct threads *threads, struct thread *leader, runnel_error *err)
{
    struct process *process = leader->led_process;
    if (process || !(process = ARENA_NEW(&threads->arena, struct process, 1, err)))
        return process;
    *process =
        (struct process){ leader->utid, leader->key.tid,        threads->process_count,
                          leader,       .begin = leader->begin, .generation = leader->first_generation };
    leader->led_process = process;
    return ARENA_PUSH(&threads->arena, threads->processes, threads->process_count, process, err) ? process
                                                                                                 : NULL;
}

bool threads_set_pid(struct threads *threads, struct thread *thread, int64_t pid, int64_t time,
                     runnel_error *err)
{
    if (thread->process && thread->process->pid == pid)
        return true;
    const struct thread_key key = { thread->key.host, thread->key.scope, pid };
    struct thread *leader = pid == thread->key.tid ? thread : threads_latest(threads, key, err);
    struct process *process = leader ? threads_led_process(threads, leader, err) : NULL;
    if (!process || !threads_note_renaming(threads, process, time, err))
        return false;
    join_process(thread, process, time);
    process->name = process->name ? process->name : thread->name;
    return true;
}

const char *process_name(const struct process *process)
{
    if (!process->pid && process->leader->key.host->is_linux)
        return "swapper";
    return process->leader->name ? process->leader->name : process->name;
}

/* A process and a renaming refer to a renaming by its index plus one. */
const struct renaming *threads_last_renaming(const struct threads *threads, const struct process *process)
{
    const size_t index = process->last_renaming - 1;
    return index < threads->renaming_count && threads->renamings[index].process == process
               ? &threads->renamings[index]
               : NULL;
}

const struct renaming *threads_earlier_renaming(const struct threads *threads, const struct renaming *later)
{
    return later->earlier ? &threads->renamings[later->earlier - 1] : NULL;
}

bool threads_note_renaming(struct threads *threads, struct process *process, int64_t time, runnel_error *err)
{
    const size_t earlier = threads_last_renaming(threads, process) ? process->last_renaming : 0;
    if (!ARRAY_RESERVE(threads->renamings, threads->renaming_capacity, threads->renaming_count, err))
        return false;
    threads->renamings[threads->renaming_count++] =
        (struct renaming){ process, time, { process->leader->name, process->name }, earlier };
    process->last_renaming = threads->renaming_count;
    return true;
}

void threads_forget_renamings(struct threads *threads)
{
    if (!threads->keeps_renamings)
        threads->renaming_count = 0;
}

const char *process_name_at(const struct threads *threads, const struct process *process, int64_t time)
{
    const char *name = process_name(process);
    for (const struct renaming *renaming = threads_last_renaming(threads, process);
         renaming && renaming->time > time; renaming = threads_earlier_renaming(threads, renaming))
        name = renaming->before.of_leader ? renaming->before.of_leader : renaming->before.of_any;
    return name;
}

void threads_free(struct threads *threads)
{
    free(threads->renamings);
    array_free(&threads->pages);
    free((void *)threads->list);
    arena_free(&threads->arena);
}
