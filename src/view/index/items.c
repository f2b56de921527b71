/* Makes items of events, spans, runs and states. */
#include "analysis/pairer.h"
#include "analysis/states.h"
#include "view/index/indexer_private.h"

struct indexed_class {
    bool is_known, has_counters;
    uint32_t name;
    struct track *track; /* NULL until an event of it has no thread. */
};

static ALWAYS_INLINE struct index_item item_of(int64_t begin, int64_t end, uint32_t name)
{
    return (struct index_item){ .begin = begin, .end = end, .name = name, .related_track = NO_TRACK };
}

/* `track` is NULL after a failure. `end_name` is as in a queued item. */
static ALWAYS_INLINE void add_at_depth(struct indexer *indexer, struct track *track, enum lane_group group,
                                       size_t depth, const struct index_item *item, uint32_t end_name,
                                       runnel_error *err)
{
    if (UNLIKELY(!track))
        return;
    struct queued_item *queued = item_queue_add(&indexer->queue, err);
    *queued = (struct queued_item){ track,
                                    item->begin,
                                    { item->end },
                                    item->name,
                                    item->related_track,
                                    end_name,
                                    (uint8_t)group,
                                    (uint8_t)MIN(depth, SHARED_DEPTH),
                                    item->is_open };
    if (group == GROUP_COUNTER)
        queued->value = item->value;
}

static ALWAYS_INLINE void add_item(struct indexer *indexer, struct track *track, enum lane_group group,
                                   const struct index_item *item, runnel_error *err)
{
    add_at_depth(indexer, track, group, 0, item, NO_NAME, err);
}

/* Linux has an idle thread for each CPU, which is no thread to its users. */
static ALWAYS_INLINE bool has_own_track(const struct thread *thread)
{
    return thread && !(thread->is_idle && thread->key.host->is_linux);
}

static ALWAYS_INLINE struct track *track_of_thread(struct indexer *indexer, const struct thread *thread,
                                                   runnel_error *err)
{
    const struct indexed_thread *own = indexer_thread(indexer, thread, err);
    return own ? own->track : NULL;
}

static ALWAYS_INLINE struct track *track_of(struct indexer *indexer, const struct thread *thread,
                                            const struct cpu *cpu, runnel_error *err)
{
    return has_own_track(thread) ? track_of_thread(indexer, thread, err)
                                 : indexer_cpu_track(indexer, cpu, TRACK_EVENTS, err);
}

/* `text` may be NULL. It outlasts the indexer, so its address tells whether it has been seen. */
static ALWAYS_INLINE uint32_t number_of_name(struct indexer *indexer, struct known_name *recent,
                                             const char *text, runnel_error *err)
{
    text = text ? text : "";
    if (recent->text != text)
        *recent = (struct known_name){ text, index_add_name(indexer->index, text, err) };
    return recent->number;
}

/* Events. */

static NEVER_INLINE const struct indexed_class *learn_class(struct indexer *indexer, const struct plan *plan,
                                                            runnel_error *err)
{
    struct indexed_class *own = PLAN_CACHE_ADD(&indexer->classes, struct indexed_class, plan);
    if (!own) {
        fail_memory(err);
        return NULL;
    }
    const char *name = plan->cls->identity.name;
    *own = (struct indexed_class){ true, class_has_counters(&indexer->counter_reader, plan->cls),
                                   .name = index_add_name(indexer->index, name ? name : "", err) };
    return failed(err) ? NULL : own;
}

static ALWAYS_INLINE const struct indexed_class *class_of(struct indexer *indexer, const struct plan *plan,
                                                          runnel_error *err)
{
    const struct plan_cache *classes = &indexer->classes;
    if (plan_cache_has(classes, plan) &&
        LIKELY(PLAN_CACHE_GET(classes, struct indexed_class, plan)->is_known))
        return PLAN_CACHE_GET(classes, struct indexed_class, plan);
    return learn_class(indexer, plan, err);
}

struct sampled_event {
    struct indexer *indexer;
    int64_t time;
    const struct thread *thread;
};

static void take_sample(void *context, const struct counter_sample *sample, runnel_error *err)
{
    const struct sampled_event *event = context;
    struct indexer *indexer = event->indexer;
    struct buffer *name = &indexer->text;
    name->size = 0;
    buffer_add_text(name, sample->name);
    if (sample->key)
        buffer_printf(name, " %s", sample->key);
    struct index_item item =
        item_of(event->time, event->time, index_add_name(indexer->index, buffer_text(name), err));
    item.value = sample->value;
    const struct process *process = event->thread ? event->thread->process : NULL;
    if (buffer_check(name, err) && !failed(err))
        add_item(indexer, indexer_counter_track(indexer, item.name, process, err), GROUP_COUNTER, &item, err);
}

/* Returns whether its values are all that the event holds. */
static NEVER_INLINE bool add_samples(struct indexer *indexer, const runnel_event *event,
                                     const struct event_thread *own, runnel_error *err)
{
    /* A kernel's counter is the machine's, whichever process was running. */
    struct sampled_event sampled = { indexer, event->time,
                                     own->stream->model->is_kernel ? NULL : own->thread };
    return counters_read(&indexer->counter_reader, event, take_sample, &sampled, err);
}

/* With neither threads nor a scheduler, as in most firmware, a track for each name says more than one for
 * all. The plan's class is known. */
static ALWAYS_INLINE struct track *track_of_instant(struct indexer *indexer, const struct plan *plan,
                                                    const struct event_thread *own, runnel_error *err)
{
    if (has_own_track(own->thread) || own->cpu->host->has_switches)
        return track_of(indexer, own->thread, own->cpu, err);
    struct indexed_class *cls = PLAN_CACHE_ADD(&indexer->classes, struct indexed_class, plan);
    if (UNLIKELY(!cls->track))
        cls->track = indexer_class_track(indexer, cls->name, own->cpu->host, err);
    return cls->track;
}

static void take_event(void *context, const runnel_event *event, const struct event_thread *own,
                       bool is_in_span, runnel_error *err)
{
    struct indexer *indexer = context;
    if (!event_has_time(event) || (!event->cycles && event_is_made_up(event)))
        return;
    if (UNLIKELY(sched_kind_is_switch(own->sched_kind)))
        activity_take_switch(indexer, own, event->time, err);
    if (!own->is_selected)
        return;
    indexer->event_count++;
    density_count(&indexer->density, event->time);
    if (own->thread && !own->cpu->host->has_switches)
        activity_take_event(indexer, own, event->time, is_in_span, err);
    const struct indexed_class *cls = class_of(indexer, event->plan, err);
    if (!cls || (UNLIKELY(cls->has_counters) && add_samples(indexer, event, own, err)) || is_in_span)
        return;
    const struct index_item item = item_of(event->time, event->time, cls->name);
    add_item(indexer, track_of_instant(indexer, event->plan, own, err), GROUP_INSTANTS, &item, err);
}

/* Spans. */

static ALWAYS_INLINE uint32_t name_of_span(struct indexer *indexer, const struct open_span *span,
                                           runnel_error *err)
{
    uint32_t *after = ARRAY_AT(&indexer->span_names, uint32_t, span->name->index);
    if (UNLIKELY(!after)) {
        fail_memory(err);
        return 0;
    }
    if (UNLIKELY(!*after))
        *after = index_add_name(indexer->index, span->name->text, err) + 1;
    return *after - 1;
}

static ALWAYS_INLINE struct track *track_of_span(struct indexer *indexer, const struct open_span *span,
                                                 runnel_error *err)
{
    return span->action->family.owner == OWNED_BY_CPU
               ? indexer_cpu_track(indexer, span->cpu, TRACK_INTERRUPTS, err)
               : track_of(indexer, span->thread, span->cpu, err);
}

static ALWAYS_INLINE enum lane_group group_of_span(const struct open_span *span)
{
    return span_owner_is_key(span->action->family.owner) ? GROUP_KEYED_SPANS : GROUP_NESTED_SPANS;
}

/* The events of a span that finds no lane can still be shown, as instants. Only its end comes in order. */
static void take_span(void *context, const struct open_span *span, const struct span_end *end,
                      runnel_error *err)
{
    struct indexer *indexer = context;
    struct track *track = track_of_span(indexer, span, err);
    struct index_item item = item_of(span->begin, end->time, name_of_span(indexer, span, err));
    item.is_open = !end->event;
    const struct indexed_class *cls = end->event ? class_of(indexer, end->event->plan, err) : NULL;
    add_at_depth(indexer, track, group_of_span(span), span->depth, &item, cls ? cls->name : NO_NAME, err);
}

/* Its length is not known, so it is shown as the event that began it. */
static void take_lone_begin(void *context, const struct open_span *span, runnel_error *err)
{
    struct indexer *indexer = context;
    if (span->is_early)
        return;
    struct track *track = track_of_span(indexer, span, err);
    const char *name = span->action->event_name;
    const struct index_item item =
        item_of(span->begin, span->begin, number_of_name(indexer, &indexer->lone_begin_name, name, err));
    add_at_depth(indexer, track, group_of_span(span), span->depth, &item, NO_NAME, err);
}

static void take_open_span(void *context, const struct open_span *span, const struct span_end *end,
                           runnel_error *err)
{
    if (end->time == TIME_NONE)
        take_lone_begin(context, span, err);
    else
        take_span(context, span, end, err);
}

/* Runs and states. */

/* False with `err` set. */
static bool describe_run(struct indexer *indexer, const struct thread *thread, const char *name,
                         struct index_item *item, runnel_error *err)
{
    struct indexed_thread *own = indexer_thread(indexer, thread, err);
    if (!own)
        return false;
    item->name = number_of_name(indexer, &own->run_name, name, err);
    item->related_track = own->track->number;
    return !failed(err);
}

static void take_run(void *context, const struct cpu_run *run, runnel_error *err)
{
    struct indexer *indexer = context;
    struct index_item item = item_of(run->begin, run->end, 0);
    struct track *track = indexer_cpu_track(indexer, run->cpu, TRACK_CPU, err);
    if (run->is_selected && !run->thread->is_idle &&
        describe_run(indexer, run->thread, run->who.name, &item, err))
        add_item(indexer, track, GROUP_RUNS, &item, err);
}

static uint32_t name_of_state(struct indexer *indexer, enum thread_state state, runnel_error *err)
{
    if (UNLIKELY(!indexer->state_names[state]))
        indexer->state_names[state] = index_add_name(indexer->index, thread_state_name(state), err) + 1;
    return indexer->state_names[state] - 1;
}

static uint32_t track_of_waker(struct indexer *indexer, const struct thread *waker, runnel_error *err)
{
    if (!has_own_track(waker) || waker->index == SIZE_MAX)
        return NO_TRACK;
    const struct state_interval run = { (struct thread *)waker, .name = waker->name };
    const struct indexed_thread *own =
        states_select(&indexer->states, &run, err) ? indexer_thread(indexer, waker, err) : NULL;
    return own ? own->track->number : NO_TRACK;
}

static void take_state(void *context, const struct state_interval *interval, runnel_error *err)
{
    struct indexer *indexer = context;
    if (!states_select(&indexer->states, interval, err))
        return;
    struct index_item item =
        item_of(interval->begin, interval->end, name_of_state(indexer, interval->state, err));
    item.related_track = track_of_waker(indexer, interval->wake_up.waker, err);
    add_item(indexer, track_of_thread(indexer, interval->thread, err), GROUP_STATES, &item, err);
}

bool indexer_listen(struct indexer *indexer, runnel_error *err)
{
    const struct span_listener spans = { indexer,         take_span,  take_open_span,
                                         take_lone_begin, take_event, .needs_times = true };
    const struct state_listener states = { indexer, take_state, .is_optional = true };
    indexer->counter_reader.rules = indexer->index->query.rules.counter_rules;
    indexer->runs = (struct cpu_runs){ indexer, .take = take_run };
    return pairer_begin(&indexer->pairer, indexer->pass, &spans, err) &&
           cpu_runs_begin(&indexer->runs, indexer->pass, err) &&
           states_begin(&indexer->states, indexer->pass, &states, err);
}

/* What has not ended at the frontier. */

static void show_open_span(void *context, const struct open_span *span, runnel_error *err)
{
    struct indexer *indexer = context;
    if (!span->is_selected || span->depth >= SHARED_DEPTH)
        return;
    struct track *track = track_of_span(indexer, span, err);
    const struct index_item item = item_of(span->begin, span->begin, name_of_span(indexer, span, err));
    if (track)
        track_show_open_item(indexer->index, track, group_of_span(span), span->depth, &item, err);
}

static void show_open_run(struct indexer *indexer, const struct cpu *cpu, const struct thread *thread,
                          int64_t since, runnel_error *err)
{
    struct track *track = indexer_cpu_track(indexer, cpu, TRACK_CPU, err);
    struct index_item item = item_of(since, since, 0);
    if (track && describe_run(indexer, thread, thread->name, &item, err))
        track_show_open_item(indexer->index, track, GROUP_RUNS, 0, &item, err);
}

static void show_open_state(struct indexer *indexer, struct thread *thread, runnel_error *err)
{
    const struct current_state *current = states_current(&indexer->states, thread);
    if (!current ||
        !states_select(&indexer->states, &(struct state_interval){ thread, .name = thread->name }, err))
        return;
    const int64_t since = MAX(current->since, pass_range(indexer->pass, thread->key.host).begin);
    struct track *track = track_of_thread(indexer, thread, err);
    const struct index_item item = item_of(since, since, name_of_state(indexer, current->state, err));
    if (track)
        track_show_open_item(indexer->index, track, GROUP_STATES, 0, &item, err);
    if (current->state == STATE_RUNNING && current->cpu && current->cpu->running == thread)
        show_open_run(indexer, current->cpu, thread, since, err);
}

void indexer_show_open_items(struct indexer *indexer, runnel_error *err)
{
    const struct threads *threads = &indexer->system->threads;
    pairer_each_open_span(&indexer->pairer, show_open_span, indexer, err);
    for (size_t i = 0; i < threads->count && !failed(err); i++)
        show_open_state(indexer, threads->list[i], err);
}
