#include "analysis/presence.h"

bool class_shows_thread(const struct event_class *cls)
{
    return class_plain_part(cls, PART_TID).field != NULL;
}

static enum class_use use_of(void *unused, const struct event_class *cls)
{
    (void)unused;
    return class_shows_thread(cls) ? USE_ALWAYS : USE_IN_RANGE;
}

void mark_selected_threads(struct array *by_thread, const struct event_run *run, runnel_error *err)
{
    for (const struct event_thread *own = run->threads; own < run->threads + run->count; own++) {
        if (!own->thread || !own->is_in_range || !own->is_selected)
            continue;
        bool *has_event = ARRAY_AT(by_thread, bool, own->thread->index);
        if (!has_event) {
            fail_memory(err);
            return;
        }
        *has_event = true;
    }
}

static void take(void *context, const struct event_run *run, runnel_error *err)
{
    mark_selected_threads(&((struct presence *)context)->has_event, run, err);
}

static void finish(void *context, runnel_error *err)
{
    struct presence *presence = context;
    presence->finish(presence, err);
}

bool presence_begin(struct presence *presence, struct pass *pass,
                    void (*on_finish)(struct presence *presence, runnel_error *err), runnel_error *err)
{
    *presence = (struct presence){ pass, .finish = on_finish };
    /* A thread with an open span may have no event in the range, and must be listed all the same. */
    const struct observer observer = { presence, use_of, take, finish, .needs_history = true };
    return pass_add(pass, &observer, err);
}

int64_t presence_thread_end(const struct presence *presence, const struct thread *thread)
{
    return thread->end <= pass_range(presence->pass, thread->key.host).end ? thread->end : TIME_NONE;
}

bool presence_has_thread(const struct presence *presence, const struct thread *thread, runnel_error *err)
{
    const struct traced_time range = pass_range(presence->pass, thread->key.host);
    const runnel_thread who = thread_describe(thread, -1);
    const bool *has_event = ARRAY_FIND(&presence->has_event, bool, thread->index);
    if (has_event && *has_event)
        return true;
    const struct cut *cut = pass_cut(presence->pass, thread->key.host);
    bool has_ended_before = thread->has_ended && thread->end < range.begin;
    bool is_left_out = cut && cut_selects_threads(cut) && !cut_has_switches_of(cut, thread);
    return !thread->is_hidden && !has_ended_before && !is_left_out && range.begin <= range.end &&
           thread->begin <= range.end && !pass_query(presence->pass)->pattern_count &&
           pass_selects_thread(presence->pass, &who, err);
}

void presence_free(struct presence *presence)
{
    array_free(&presence->has_event);
}
