#include "system/thread_changes.h"

#include "system/cut.h"

#include <stdlib.h>

static const char section_title[] = "changes of threads";

/* Changes of one time are made in this order. */
enum change_kind { THREAD_APPEARS, THREAD_JOINS_PROCESS, THREAD_BECOMES_LEADER, PROCESS_IS_NAMED };

struct thread_change {
    int64_t time;
    uint32_t kind;
    struct thread_key key; /* With the generation: the thread's at that time, or the process's leader's. */
    uint32_t generation;
    int64_t begin;
    bool is_hidden;
    int64_t pid;
    struct process_names names;
};

static void describe_change(struct section *section, struct thread_change *change)
{
    struct serializer *serializer = &section->serializer;
    serialize_i64(serializer, &change->time);
    serialize_u32(serializer, &change->kind);
    section_key(section, &change->key, &change->generation);
    if (change->kind == THREAD_APPEARS) {
        serialize_i64(serializer, &change->begin);
        serialize_bool(serializer, &change->is_hidden);
    } else if (change->kind == PROCESS_IS_NAMED) {
        section_name(section, &change->names.of_leader);
        section_name(section, &change->names.of_any);
    } else {
        serialize_i64(serializer, &change->pid);
    }
    serializer->is_bad |= change->kind > PROCESS_IS_NAMED || change->pid < 0;
}

static void save_change(struct section *section, struct thread_change change)
{
    const struct cut *cut = section->system->cut_being_saved;
    if (change.time == TIME_NONE || change.time < cut->begin || change.time > cut->end)
        return;
    section_more(section, true);
    describe_change(section, &change);
}

/* That is so of every leader that a saved process has had. */
static bool is_related(const struct thread *thread)
{
    return thread && (thread->is_saved || (thread->led_process && thread->led_process->is_saved));
}

/* The thread that had its first tid before it, or NULL. */
static const struct thread *find_predecessor(const struct threads *threads, const struct thread *thread,
                                             struct thread_key first_key)
{
    const struct thread *older =
        thread->tid_since == TIME_NONE ? thread->older : threads_get(threads, first_key);
    while (older && older->generation >= thread->first_generation)
        older = older->older;
    return older;
}

static void save_joining(struct section *section, const struct thread *thread, const struct process *process,
                         int64_t time)
{
    struct thread_change change = { time, THREAD_JOINS_PROCESS, thread->key, thread->generation,
                                    .pid = process->pid };
    if (time <= thread->tid_since) {
        change.key.tid = thread->first_tid;
        change.generation = thread->first_generation;
    }
    save_change(section, change);
}

static void save_thread(struct section *section, const struct thread *thread)
{
    struct thread_change change = { thread->begin != TIME_NONE ? thread->begin : thread->first_seen,
                                    THREAD_APPEARS,
                                    { thread->key.host, thread->key.scope, thread->first_tid },
                                    thread->first_generation,
                                    thread->begin,
                                    .is_hidden = thread->is_hidden || !is_related(thread) };
    /* What holds the old tid of a thread after its execve() is made again by that change. */
    if (thread->is_hidden && thread->has_ended && !thread->led_process)
        return;
    /* The cut may show the next thread of a tid, and must not take that for the one before. */
    if (is_related(thread) || is_related(find_predecessor(&section->system->threads, thread, change.key)))
        save_change(section, change);
    if (!is_related(thread) || !thread->process)
        return;
    if (thread->former_process)
        save_joining(section, thread, thread->former_process, thread->former_process_since);
    save_joining(section, thread, thread->process, thread->process_since);
    change.pid = thread->key.tid;
    change.kind = THREAD_BECOMES_LEADER;
    change.time = thread->tid_since;
    save_change(section, change);
}

static void save_names(struct section *section, const struct process *process)
{
    const struct threads *threads = &section->system->threads;
    struct thread_change change = { .kind = PROCESS_IS_NAMED,
                                    process->leader->key,
                                    process->generation,
                                    .names = { process->leader->name, process->name } };
    int64_t later = TIME_NONE;
    for (const struct renaming *renaming = threads_last_renaming(threads, process); renaming;
         renaming = threads_earlier_renaming(threads, renaming)) {
        change.time = renaming->time;
        if (change.time != later)
            save_change(section, change);
        later = change.time;
        change.names = renaming->before;
    }
}

static void save_changes(struct section *section, void *unused)
{
    const struct threads *threads = &section->system->threads;
    (void)unused;
    for (size_t i = 0; i < threads->count; i++)
        save_thread(section, threads->list[i]);
    for (size_t i = 0; i < threads->process_count; i++)
        if (threads->processes[i]->is_saved)
            save_names(section, threads->processes[i]);
    section_more(section, false);
}

bool thread_changes_save(struct system *system, struct buffer *out, runnel_error *err)
{
    return checkpoint_save(out, section_title, system, save_changes, NULL, err);
}

static void load_changes(struct section *section, void *since)
{
    struct system *system = section->system;
    while (section_more(section, false)) {
        struct thread_change change = { 0 };
        describe_change(section, &change);
        if (change.time >= *(const int64_t *)since && change.key.host && !section->serializer.is_bad)
            ARENA_PUSH(&system->arena, system->due_changes, system->due_change_count, change, section->err);
    }
}

static int later_first(const void *left, const void *right)
{
    const struct thread_change *a = right, *b = left;
    return a->time != b->time   ? COMPARE(a->time, b->time)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->generation, b->generation);
}

bool thread_changes_load(struct system *system, const struct cut *cut, int64_t since, runnel_error *err)
{
    checkpoint_load(&cut->state, section_title, system, load_changes, &since, err);
    if (system->due_change_count)
        qsort(system->due_changes, system->due_change_count, sizeof *system->due_changes, later_first);
    return !failed(err);
}

static void name_process(struct threads *threads, const struct thread_change *change, runnel_error *err)
{
    const struct thread *leader = threads_get(threads, change->key);
    while (leader && !(leader->led_process && leader->led_process->generation == change->generation))
        leader = leader->older;
    struct process *process = leader ? leader->led_process : NULL;
    if (!process || !threads_note_renaming(threads, process, change->time, err))
        return;
    process->name = change->names.of_any;
    if (change->names.of_leader) {
        process->leader->name = change->names.of_leader;
        process->leader->name_size = strlen(change->names.of_leader);
    }
}

static void apply(struct threads *threads, const struct thread_change *change, runnel_error *err)
{
    if (change->kind == PROCESS_IS_NAMED) {
        name_process(threads, change, err);
        return;
    }
    struct thread *thread = threads_of_generation(threads, change->key, change->generation, err);
    if (!thread)
        return;
    thread_end_if_living(thread->older, change->time);
    if (change->kind == THREAD_APPEARS) {
        thread->first_seen = change->time;
        thread->begin = change->begin;
        thread->is_hidden &= change->is_hidden;
    } else if (change->kind == THREAD_JOINS_PROCESS) {
        threads_set_pid(threads, thread, change->pid, change->time, err);
    } else if (thread->key.tid != change->pid) {
        thread->is_hidden = false;
        threads_make_leader(threads, thread, change->pid, change->time, err);
    }
}

int64_t thread_changes_apply(struct system *system, int64_t time, runnel_error *err)
{
    size_t left = system->due_change_count;
    for (; left && system->due_changes[left - 1].time <= time && !failed(err); left--)
        apply(&system->threads, &system->due_changes[left - 1], err);
    system->due_change_count = left;
    return left ? system->due_changes[left - 1].time : INT64_MAX;
}
