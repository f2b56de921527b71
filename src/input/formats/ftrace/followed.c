#include "input/formats/ftrace/followed.h"

#include "base/buffer.h"
#include "input/formats/declare.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_THREADS = 1 << 15, MOST_PAIRS = 1 << 17 };

struct task_evidence {
    uint32_t tid;
    uint64_t switch_count, missing_count; /* The switches that name it, and those that should. */
    bool makes_calls, is_followed, lacks_switch;
};

/* Two threads that a switch names. */
struct switch_pair {
    uint32_t tids[2];
    struct task_evidence *threads[2];
};

/* NULL past the limit, and for lack of memory. */
static struct task_evidence *evidence_of(struct followed_tasks *tasks, uint32_t tid, runnel_error *err)
{
    struct task_evidence *thread = map_get(&tasks->threads, &tid, sizeof tid);
    if (thread)
        return thread;
    tasks->is_full |= tasks->threads.count >= MOST_THREADS;
    if (tasks->is_full || !(thread = ARENA_NEW(&tasks->arena, struct task_evidence, 1, err)))
        return NULL;
    thread->tid = tid;
    return map_put(&tasks->threads, &tasks->arena, &thread->tid, sizeof tid, thread, err) ? thread : NULL;
}

static void note_missing_switch(struct followed_tasks *tasks, uint32_t tid, runnel_error *err)
{
    struct task_evidence *thread = evidence_of(tasks, tid, err);
    if (thread)
        thread->missing_count++;
    tasks->has_gap = true;
}

/* NULL past the limit, and for lack of memory. */
static const struct switch_pair *add_pair(struct followed_tasks *tasks, const uint32_t tids[2],
                                          runnel_error *err)
{
    const struct switch_pair pair = {
        { tids[0], tids[1] }, { evidence_of(tasks, tids[0], err), evidence_of(tasks, tids[1], err) }
    };
    tasks->is_full |= tasks->pairs.count >= MOST_PAIRS;
    struct switch_pair *kept =
        tasks->is_full || failed(err) ? NULL : arena_copy(&tasks->arena, &pair, sizeof pair, err);
    return kept && map_put(&tasks->pairs, &tasks->arena, kept->tids, sizeof kept->tids, kept, err) ? kept
                                                                                                   : NULL;
}

bool followed_see_switch(struct followed_tasks *tasks, uint32_t prev_tid, uint32_t next_tid,
                         runnel_error *err)
{
    if (tasks->is_full)
        return true;
    if (tasks->knows_running && tasks->running != prev_tid) {
        note_missing_switch(tasks, tasks->running, err);
        note_missing_switch(tasks, prev_tid, err);
    }
    tasks->running = next_tid;
    tasks->knows_running = true;
    const uint32_t tids[2] = { MIN(prev_tid, next_tid), MAX(prev_tid, next_tid) };
    const struct switch_pair *pair = map_get(&tasks->pairs, tids, sizeof tids);
    pair = pair ? pair : add_pair(tasks, tids, err);
    for (size_t side = 0; pair && side < 2; side++)
        pair->threads[side]->switch_count++;
    return !failed(err);
}

bool followed_see_call(struct followed_tasks *tasks, uint32_t tid, runnel_error *err)
{
    if (tasks->is_full || (tasks->last_caller && tasks->last_caller->tid == tid))
        return true;
    struct task_evidence *thread = evidence_of(tasks, tid, err);
    if (thread)
        thread->makes_calls = true;
    tasks->last_caller = thread;
    return !failed(err);
}

static void follow_partners(const struct map *pairs)
{
    for (size_t i = 0; i < pairs->capacity; i++) {
        const struct switch_pair *pair = pairs->entries[i].key ? pairs->entries[i].value : NULL;
        for (size_t side = 0; pair && side < 2; side++)
            pair->threads[side]->is_followed |= pair->threads[!side]->lacks_switch;
    }
}

/* In a recording of all threads that lacks a switch for another reason, one of these fails. */
static bool explains_switches(const struct map *pairs)
{
    for (size_t i = 0; i < pairs->capacity; i++) {
        const struct switch_pair *pair = pairs->entries[i].key ? pairs->entries[i].value : NULL;
        if (!pair)
            continue;
        const struct task_evidence *a = pair->threads[0], *b = pair->threads[1];
        if ((!a->is_followed && !b->is_followed) || (a->is_followed && a->lacks_switch) ||
            (b->is_followed && b->lacks_switch))
            return false;
    }
    return true;
}

/* Some kernels leave out a few switches of followed threads too. A tolerant guess allows for that, in a
 * thread that makes system calls or lacks only a small share. Nobody follows the idle thread. */
static bool guess_followed(struct followed_tasks *tasks, bool is_tolerant)
{
    enum { SMALL_SHARE = 8 };
    for (size_t i = 0; i < tasks->threads.capacity; i++) {
        struct task_evidence *thread = tasks->threads.entries[i].key ? tasks->threads.entries[i].value : NULL;
        if (!thread)
            continue;
        const bool is_excused =
            thread->makes_calls || thread->missing_count < thread->switch_count / SMALL_SHARE;
        thread->is_followed = thread->makes_calls;
        thread->lacks_switch =
            is_tolerant ? !thread->tid || (thread->missing_count && !is_excused) : thread->missing_count;
    }
    follow_partners(&tasks->pairs);
    return explains_switches(&tasks->pairs);
}

static int compare_tids(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

bool followed_declare(struct followed_tasks *tasks, struct model *model, runnel_error *err)
{
    if (!tasks->has_gap || tasks->is_full || !(guess_followed(tasks, false) || guess_followed(tasks, true)))
        return true;
    uint32_t *tids = ARENA_NEW(&tasks->arena, uint32_t, tasks->threads.count, err);
    if (!tids)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < tasks->threads.capacity; i++) {
        const struct map_entry *entry = &tasks->threads.entries[i];
        const struct task_evidence *thread = entry->key ? entry->value : NULL;
        if (thread && thread->is_followed)
            tids[count++] = thread->tid;
    }
    qsort(tids, count, sizeof *tids, compare_tids);
    struct buffer list = { 0 };
    for (size_t i = 0; i < count; i++)
        buffer_printf(&list, "%s%" PRIu32, i ? " " : "", tids[i]);
    const char *text = buffer_text(&list);
    const bool ok = buffer_check(&list, err) && declare_env(model, "followed_tids", text, err);
    buffer_free(&list);
    return ok;
}

void followed_free(struct followed_tasks *tasks)
{
    arena_free(&tasks->arena);
}
