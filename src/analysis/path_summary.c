#include "analysis/path_summary.h"

#include "base/text.h"

#include <stdlib.h>

static struct path_share *share_of(struct path_summary *summary, const struct critical_step *step,
                                   runnel_error *err)
{
    struct path_share **first = ARRAY_AT(&summary->by_thread, struct path_share *, step->thread->index);
    const char *syscall = thread_state_is_asleep(step->state) ? step->syscall : NULL;
    if (!first) {
        fail_memory(err);
        return NULL;
    }
    for (struct path_share *share = *first; share; share = share->next_of_thread)
        if (share->state == step->state && texts_are_equal(share->cause, step->cause) &&
            texts_are_equal(share->syscall, syscall))
            return share;
    struct path_share *share = ARENA_NEW(&summary->arena, struct path_share, 1, err);
    if (!share)
        return NULL;
    *share = (struct path_share){
        step->thread, step->state, step->cause, syscall, .next_of_thread = *first, .index = summary->count
    };
    *first = share;
    return ARENA_PUSH(&summary->arena, summary->shares, summary->count, share, err) ? share : NULL;
}

void path_summary_add_step(void *summary, const struct critical_step *step, runnel_error *err)
{
    struct path_share *share = share_of(summary, step, err);
    if (!share)
        return;
    share->time += (uint64_t)step->end - (uint64_t)step->begin;
    share->count++;
}

static struct path_holder *holder_of(struct path_summary *summary, struct path_share *share,
                                     const struct thread *thread, runnel_error *err)
{
    /* Each CPU has an idle thread of its own, but to the thread that waits they are all the same. */
    const size_t key[] = { share->index, thread->is_idle ? SIZE_MAX : thread->index };
    struct path_holder *holder = map_get(&summary->holders, key, sizeof key);
    if (holder)
        return holder;
    const void *copy = arena_copy(&summary->arena, key, sizeof key, err);
    holder = arena_copy(&summary->arena, &(struct path_holder){ .thread = thread }, sizeof *holder, err);
    return copy && holder && map_put(&summary->holders, &summary->arena, copy, sizeof key, holder, err) &&
                   ARENA_PUSH(&summary->arena, share->holders, share->holder_count, holder, err)
               ? holder
               : NULL;
}

void path_summary_add_holder(void *summary, const struct critical_step *step, const struct thread *holder,
                             uint64_t time, runnel_error *err)
{
    struct path_share *share = share_of(summary, step, err);
    if (share && (!share->last_holder || share->last_holder->thread != holder))
        share->last_holder = holder_of(summary, share, holder, err);
    if (share && share->last_holder)
        share->last_holder->time += time;
}

static int largest_share_first(const void *a, const void *b)
{
    const struct path_share *x = *(const struct path_share *const *)a,
                            *y = *(const struct path_share *const *)b;
    if (x->time != y->time)
        return COMPARE(y->time, x->time);
    if (x->thread != y->thread)
        return COMPARE(x->thread->utid, y->thread->utid);
    return x->state != y->state ? COMPARE(x->state, y->state) : COMPARE(x->index, y->index);
}

static int longest_holder_first(const void *a, const void *b)
{
    const struct path_holder *x = *(const struct path_holder *const *)a,
                             *y = *(const struct path_holder *const *)b;
    return x->time != y->time ? COMPARE(y->time, x->time) : COMPARE(x->thread->utid, y->thread->utid);
}

void path_summary_sort(struct path_summary *summary)
{
    if (summary->count)
        qsort((void *)summary->shares, summary->count, sizeof(struct path_share *), largest_share_first);
    for (size_t i = 0; i < summary->count; i++)
        if (summary->shares[i]->holder_count)
            qsort((void *)summary->shares[i]->holders, summary->shares[i]->holder_count,
                  sizeof(struct path_holder *), longest_holder_first);
}

void path_summary_free(struct path_summary *summary)
{
    array_free(&summary->by_thread);
    arena_free(&summary->arena);
}
