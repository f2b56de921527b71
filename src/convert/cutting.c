#include "convert/cutting.h"

#include "analysis/cpu.h"
#include "analysis/late_fields.h"
#include "analysis/presence.h"
#include "analysis/ros2/tracker.h"
#include "analysis/stacks.h"
#include "analysis/states.h"
#include "base/bits.h"
#include "base/file.h"
#include "ctf/packet/protection.h"
#include "system/process_ends.h"
#include "system/replay.h"
#include "trace/learn_symbols.h"

static const char is_selected_thread, is_only_leader;

struct planning {
    struct cutting *cutting;
    struct pass *pass;
    struct pairer pairer;
    struct cpu_usage usage;
    struct states states;
    struct ros2_tracker ros2;
    struct process_ends ends;
    struct array was_selected; /* By thread: whether an event of it was, in a cut by threads. */
    bool lacks_old_threads; /* The state at the cut's start was saved without some that turned out to matter.
                             */
};

static void add_key(struct cutting *cutting, struct map *map, uint64_t key, const void *value,
                    runnel_error *err)
{
    const void *copy = arena_copy(&cutting->arena, &key, sizeof key, err);
    if (copy)
        map_put(map, &cutting->arena, copy, sizeof key, value, err);
}

static uint64_t packed_tid(const struct thread *thread)
{
    return ((uint64_t)thread->key.host->index << 32) + (uint64_t)thread->key.tid;
}

static bool is_named(const struct cutting *cutting, const struct thread *thread)
{
    uint64_t key = packed_tid(thread);
    return map_get(&cutting->named_tids, &key, sizeof key) != NULL;
}

static void note_named(struct cutting *cutting, const struct thread *thread, runnel_error *err)
{
    if (thread && !is_named(cutting, thread))
        add_key(cutting, &cutting->named_tids, packed_tid(thread), cutting, err);
}

/* A span of a thread does not keep the place of its begin, so that is known by its thread and time. */
static uint64_t begin_key(const struct thread *thread, int64_t time)
{
    return (uint64_t)thread->utid * HASH_MULTIPLIER + (uint64_t)time;
}

static void add_id(struct id_set *set, int64_t id, struct arena *arena, runnel_error *err)
{
    set->is_limited = true;
    if (!id_set_has(set, id))
        ARENA_PUSH(arena, set->ids, set->count, id, err);
}

/* `is_saved` still tells what was saved at the cut's start. */
static void add_heir(struct planning *planning, const struct thread *thread, runnel_error *err)
{
    struct cutting *cutting = planning->cutting;
    add_id(&cutting->cut.heirs, cut_heir_id(thread), &cutting->arena, err);
    planning->lacks_old_threads |= !thread->is_saved && thread->begin < cutting->cut.begin;
}

static void add_partner(struct cutting *cutting, uint64_t key, runnel_error *err)
{
    if (!map_get(&cutting->partners, &key, sizeof key))
        add_key(cutting, &cutting->partners, key, cutting, err);
}

/* Until when a thread's events may have had other ids than now; TIME_NONE if they never did. */
static int64_t last_change_of_ids(const struct cut *cut, const struct thread *thread)
{
    if (thread->host_thread)
        return INT64_MAX;
    return MAX(thread->tid_since, cut->pids.is_limited ? thread->process_since : TIME_NONE);
}

/* The events of a thread's span, and of those that it is inside, are selected apart if the ids changed. */
static void note_partners_in_thread(struct planning *planning, const struct open_span *span,
                                    const struct span_end *end, runnel_error *err)
{
    struct cutting *cutting = planning->cutting;
    const struct thread *thread = span->thread;
    const int64_t change = last_change_of_ids(&cutting->cut, thread);
    const struct span_stack *stack = pairer_thread_stack(&planning->pairer, thread);
    if (end->event && span->begin <= change)
        add_partner(cutting, event_place(end->event), err);
    /* Only the switches of the host's thread tell which events go on with the span. */
    if (thread->host_thread)
        add_heir(planning, thread->host_thread, err);
    for (uint32_t i = 0; stack && i < stack->count && stack->items[i].begin <= change; i++)
        if (!stack->items[i].is_selected && (&stack->items[i] == span || !cutting->cut.lacks_events))
            add_partner(cutting, begin_key(thread, stack->items[i].begin), err);
}

static void note_partners(void *context, const struct open_span *span, const struct span_end *end,
                          runnel_error *err)
{
    struct planning *planning = context;
    struct cutting *cutting = planning->cutting;
    const enum span_owner owner = span->action->family.owner;
    if (!cut_selects_threads(&cutting->cut))
        return;
    if (owner == OWNED_BY_THREAD && span->thread) {
        note_partners_in_thread(planning, span, end, err);
    } else if (span_owner_is_key(owner) && end->event) {
        add_partner(cutting, event_place(end->event), err);
        if (!span->is_selected)
            add_partner(cutting, span->key, err);
    }
}

/* A thread that has no selected tid yet has only those spans in the cut that last until it gets one. */
static bool saves_span(void *context, const struct open_span *span)
{
    const struct cutting *cutting = ((struct planning *)context)->cutting;
    const struct id_set *tids = &cutting->cut.tids;
    const struct thread *thread =
        span->thread && span->thread->host_thread ? span->thread->host_thread : span->thread;
    if (span->action->family.owner != OWNED_BY_THREAD || !thread || span->is_selected ||
        id_set_has(tids, thread->key.tid) || id_set_has(tids, thread->first_tid))
        return true;
    const uint64_t begin = begin_key(span->thread, span->begin);
    return map_get(&cutting->partners, &begin, sizeof begin) != NULL;
}

/* Reading goes on past the range, where a thread that is exiting gets a later end. */
static void note_process_ends(void *context, runnel_error *err)
{
    struct planning *planning = context;
    struct system *system = pass_system(planning->pass);
    planning->ends.times = process_ends(system, &planning->cutting->arena, err);
    planning->ends.count = planning->ends.times ? system->threads.process_count : 0;
}

static void note_selected_threads(void *context, const struct event_run *run, runnel_error *err)
{
    struct planning *planning = context;
    /* A cut has some events of other threads, without their switches. */
    if (!trace_catalog(pass_trace(planning->pass))->cut_count)
        mark_selected_threads(&planning->was_selected, run, err);
}

static void note_dropped_switches(void *context, const struct event_run *run, runnel_error *err)
{
    struct cut *cut = &((struct planning *)context)->cutting->cut;
    (void)err;
    for (const struct event_thread *own = run->threads; own < run->threads + run->count; own++)
        cut->lacks_switches |= sched_kind_is_switch(own->sched_kind) && own->is_in_range && !own->is_selected;
}

static void note_threads(struct cutting *cutting, const struct system *system, runnel_error *err)
{
    const struct threads *threads = &system->threads;
    for (size_t i = 0; cut_selects_threads(&cutting->cut) && i < threads->count; i++) {
        const struct thread *thread = threads->list[i];
        const struct thread *of_host = thread->host_thread ? thread->host_thread : thread;
        bool is_selected = cut_may_have_thread(&cutting->cut, of_host) &&
                           (of_host->process || !cutting->cut.pids.is_limited);
        bool leads = thread->led_process && thread->led_process->is_saved;
        if (is_selected || leads)
            add_key(cutting, &cutting->threads, (uint64_t)thread->utid,
                    is_selected ? &is_selected_thread : &is_only_leader, err);
    }
}

/* Following the events that hold addresses shows which processes the selected threads are of. */
static enum class_use use_of_addresses(void *unused, const struct event_class *cls)
{
    (void)unused;
    return class_has_call_chain(cls) || context_member(cls, "ip") ? USE_IN_RANGE : USE_NEVER;
}

static enum class_use use_of_threads(void *unused, const struct event_class *cls)
{
    (void)unused;
    return class_shows_thread(cls) ? USE_ALWAYS : USE_NEVER;
}

static bool save_address_maps(const struct cut *cut, struct pass *pass, struct buffer *out, runnel_error *err)
{
    struct address_maps maps = { 0 };
    if (address_maps_learn(&maps, pass_trace(pass), err))
        address_maps_save(&maps, pass_system(pass), cut, out, err);
    address_maps_free(&maps);
    return !failed(err);
}

static bool has_clock_reset(const struct system *system)
{
    for (size_t i = 0; i < system->boot_count; i++)
        if (system->boots[i]->boot)
            return true;
    return false;
}

static bool add_observers(struct planning *planning, runnel_error *err)
{
    const struct cut *cut = &planning->cutting->cut;
    struct pass *pass = planning->pass;
    /* The open spans of an earlier cut have no event to take their fields from later. */
    const struct span_listener listener = { planning,
                                            note_partners,
                                            note_partners,
                                            .saves = saves_span,
                                            .discarded_by = note_partners,
                                            .wants_fields = trace_catalog(pass_trace(pass))->cut_count };
    const struct observer own = cut_selects_threads(cut)
                                    ? (struct observer){ planning, use_of_addresses, note_selected_threads,
                                                         .finish = note_process_ends }
                                    : (struct observer){ planning, .take = note_dropped_switches };
    const struct observer of_threads = { .use_of = use_of_threads,
                                         .needs_history = catalog_has_class(trace_catalog(pass_trace(pass)),
                                                                            class_shows_thread) };
    const struct ros2_listener of_ros2 = { .is_optional = true, .plans_cut = true };
    planning->usage.is_optional = true;
    planning->usage.keeps_history = cut_selects_threads(cut);
    return pairer_begin(&planning->pairer, pass, &listener, err) &&
           (listener.wants_fields || late_fields_begin(&planning->pairer, err)) &&
           cpu_usage_begin(&planning->usage, pass, err) &&
           states_begin_for_cut(&planning->states, pass, cut, err) &&
           ros2_tracker_begin(&planning->ros2, pass, &of_ros2, err) && pass_add(pass, &own, err) &&
           pass_add(pass, &of_threads, err);
}

/* A cut by time of a trace with no scheduler learns nothing from its own events but whether more follow. */
static bool needs_own_events(struct pass *pass, runnel_error *err)
{
    const struct query *query = pass_query(pass);
    struct conventions *conventions = &pass_system(pass)->conventions;
    return query_filters(query) || query->limit != UINT64_MAX ||
           conventions_have_switches(conventions, err) || conventions->host_count != 1 ||
           trace_catalog(pass_trace(pass))->cut_count || !pass_is_in_order(pass);
}

static void note_later_events(struct pass *pass, const struct cut *cut, runnel_error *err)
{
    struct system *system = pass_system(pass);
    struct query later = QUERY_ALL;
    const runnel_event *const *events;
    later.range.begin = wide_from_i64(cut->end);
    struct cursor *cursor =
        cursor_open(pass_trace(pass), &later, &(struct cursor_opts){ .is_silent = true }, err);
    struct boot_times *times = cursor && cursor_take(cursor, &events, err)
                                   ? system_boot(system, system->conventions.hosts[0], 0, err)
                                   : NULL;
    if (times)
        times->all.end = MAX(times->all.end, cut->end);
    cursor_close(cursor);
}

static void note_late_process(struct planning *planning, const struct process *process, runnel_error *err)
{
    struct cutting *cutting = planning->cutting;
    if (!process || process->is_saved || process->begin >= cutting->cut.begin)
        return;
    add_id(&cutting->cut.late_upids, process->upid, &cutting->arena, err);
    planning->lacks_old_threads = true;
}

/* A thread may get a selected tid or pid later, and a selected thread may be forked into an older process. */
static void note_late_threads(struct planning *planning, runnel_error *err)
{
    const struct cut *cut = &planning->cutting->cut;
    const struct threads *threads = &pass_system(planning->pass)->threads;
    for (size_t i = 0; cut_selects_threads(cut) && i < threads->count; i++) {
        const struct thread *thread = threads->list[i];
        const bool *was_selected = ARRAY_FIND(&planning->was_selected, bool, i);
        /* Losses may make a thread seem to change its process more often than it remembers. */
        if (was_selected && *was_selected && thread->former_process && !thread->host_thread &&
            !cut_may_have_thread(cut, thread))
            add_heir(planning, thread, err);
        if (!cut_may_have_thread(cut, thread->host_thread ? thread->host_thread : thread))
            continue;
        if ((thread->tid_since != TIME_NONE && !id_set_has(&cut->tids, thread->first_tid)) ||
            (thread->former_process && !id_set_has(&cut->pids, thread->former_process->pid)))
            add_heir(planning, thread, err);
        note_late_process(planning, thread->process, err);
        note_late_process(planning, thread->former_process, err);
    }
}

static bool read_state(struct planning *planning, runnel_error *err)
{
    struct cutting *cutting = planning->cutting;
    struct pass *pass = planning->pass;
    if (!query_filters(pass_query(pass)))
        pass_learn_order(pass);
    cutting->state.size = 0;
    if (!add_observers(planning, err) ||
        !pass_save_at(pass, cutting->cut.begin, &cutting->cut, &cutting->state, err))
        return false;
    const struct threads *threads = &pass_system(pass)->threads;
    for (size_t i = 0; cut_selects_threads(&cutting->cut) && i < threads->count; i++)
        if (threads->list[i]->is_saved)
            note_named(cutting, threads->list[i], err);
    return !failed(err);
}

/* Goes on from where read_state() stopped. */
static void read_summary(struct planning *planning, struct buffer *out, runnel_error *err)
{
    struct cutting *cutting = planning->cutting;
    struct cut *cut = &cutting->cut;
    struct pass *pass = planning->pass;
    /* A cut with every thread has all the events of the spans in it. */
    if (!cut_selects_threads(cut))
        pass_drop(pass, &planning->pairer);
    if (needs_own_events(pass, err)) {
        replay_start_recording(pass_system(pass), cut, err);
        pass_run(pass, err);
    } else if (cut->end != INT64_MAX) {
        note_later_events(pass, cut, err);
    }
    cut->has_losses = pass_system(pass)->loss_change_count != 0;
    if (failed(err))
        return;
    cut->end = MIN(cut->end, pass_end(pass));
    note_late_threads(planning, err);
    if (pass_save_summary(pass, cut, out, err) &&
        process_ends_save(pass_system(pass), &planning->ends, out, err) &&
        save_address_maps(cut, pass, out, err))
        note_threads(cutting, pass_system(pass), err);
}

static bool planning_open(struct planning *planning, struct cutting *cutting, struct trace *trace,
                          const struct query *query, runnel_error *err)
{
    *planning =
        (struct planning){ cutting,
                           .pass = pass_open(trace, query, &(struct pass_opts){ .is_silent = true }, err) };
    return planning->pass != NULL;
}

static void planning_close(struct planning *planning)
{
    array_free(&planning->was_selected);
    ros2_tracker_free(&planning->ros2);
    states_free(&planning->states);
    cpu_usage_free(&planning->usage);
    pairer_free(&planning->pairer);
    pass_close(planning->pass);
}

static bool read_original(struct cutting *cutting, struct trace *trace, const struct query *query,
                          runnel_error *err)
{
    struct planning planning;
    struct buffer summary = { 0 };
    if (planning_open(&planning, cutting, trace, query, err) && read_state(&planning, err))
        read_summary(&planning, &summary, err);
    const bool is_usable = !failed(err) && !has_clock_reset(pass_system(planning.pass));
    planning_close(&planning);
    if (is_usable && planning.lacks_old_threads) {
        if (planning_open(&planning, cutting, trace, query, err))
            read_state(&planning, err);
        planning_close(&planning);
    }
    if (!failed(err))
        buffer_add(&cutting->state, summary.data, summary.size);
    buffer_free(&summary);
    if (is_usable && buffer_check(&cutting->state, err))
        cutting->cut.state =
            (struct checkpoint){ cutting->cut.begin, cutting->state.data, cutting->state.size };
    return !failed(err);
}

static bool intersect_ids(struct id_set *set, const struct id_set *other, struct arena *arena,
                          runnel_error *err)
{
    const struct id_set first = set->is_limited ? *set : *other;
    *set = (struct id_set){ .is_limited = first.is_limited };
    for (size_t i = 0; i < first.count; i++)
        if (id_set_has(other, first.ids[i]) && !ARENA_PUSH(arena, set->ids, set->count, first.ids[i], err))
            return false;
    return true;
}

/* A cut of a cut lacks all that either left out. */
static bool add_earlier_cut(struct cut *cut, const struct cut *earlier, struct arena *arena,
                            runnel_error *err)
{
    cut->begin = MAX(cut->begin, earlier->begin);
    cut->end = MIN(cut->end, earlier->end);
    cut->lacks_events |= earlier->lacks_events;
    cut->lacks_switches |= earlier->lacks_switches;
    return intersect_ids(&cut->tids, &earlier->tids, arena, err) &&
           intersect_ids(&cut->pids, &earlier->pids, arena, err);
}

/* The cut that every folder is; NULL if they are none, or differ. */
static const struct cut *common_cut(const struct catalog *catalog)
{
    for (size_t i = 1; i < catalog->folder_count; i++)
        if (catalog->folders[i]->cut != catalog->folders[0]->cut)
            return NULL;
    return catalog->folder_count ? catalog->folders[0]->cut : NULL;
}

static bool has_state_to_keep(struct trace *trace, const struct query *query, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(trace);
    struct conventions conventions = conventions_of(catalog, &query->rules);
    bool has_switches = conventions_have_switches(&conventions, err);
    bool has_spans = false;
    for (size_t i = 0; i < catalog->model_count && !has_spans && !has_switches; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count && !has_spans; j++)
            has_spans = span_roles_of(&conventions.spans, catalog->models[i]->events[j], err) != NULL;
    bool has_history = has_spans || catalog_has_class(catalog, class_shows_thread) ||
                       conventions_need_history(&conventions, err);
    conventions_free(&conventions);
    return has_switches || catalog->cut_count || catalog_tells_loads(catalog) ||
           (has_history &&
            (range_is_bounded(&query->range) || query_selects_threads(query) || query->limit != UINT64_MAX));
}

bool cutting_plan(struct cutting *cutting, struct trace *trace, const struct query *query, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(trace);
    const struct cut *earlier = common_cut(catalog);
    struct cut *cut = &cutting->cut;
    *cutting =
        (struct cutting){ .cut = { time_clamp(query->range.begin), time_clamp(query->range.end), query->tids,
                                   query->pids,
                                   .lacks_events = query->pattern_count || query->filters[FILTER_WHERE] } };
    cutting->is_cut = range_is_bounded(&query->range) || query_filters(query) || query->limit != UINT64_MAX;
    if (failed(err) || (!cutting->is_cut && !catalog->cut_count) ||
        (earlier && !add_earlier_cut(cut, earlier, &cutting->arena, err)))
        return !failed(err);
    if (!has_state_to_keep(trace, query, err)) {
        cutting->is_cut = cut->lacks_events;
        *cut = (struct cut){ INT64_MIN, INT64_MAX, .lacks_events = true };
        return !failed(err);
    }
    if (trace_is_one_pass(trace) || (catalog->cut_count && !(earlier && earlier->is_usable))) {
        cut->lacks_switches |= cut->lacks_events && !cut_selects_threads(cut);
        return true;
    }
    return read_original(cutting, trace, query, err);
}

static const void *role_of(const struct cutting *cutting, const struct thread *thread)
{
    if (!thread)
        return NULL;
    if (!cutting->state.size)
        return cut_may_have_thread(&cutting->cut, thread) ? &is_selected_thread : NULL;
    return map_get(&cutting->threads, &thread->utid, sizeof thread->utid);
}

static bool needs_sched_event(const struct cutting *cutting, const struct event_thread *thread)
{
    enum sched_kind kind = thread->sched_kind;
    const void *subject = role_of(cutting, thread->subject);
    if (subject == &is_selected_thread || role_of(cutting, thread->leaving) == &is_selected_thread)
        return true;
    /* These name a process. They also keep a tid that the cut has shown from being taken for its last thread.
     */
    if (kind == SCHED_FORK || kind == SCHED_EXEC)
        return subject || (thread->subject && is_named(cutting, thread->subject));
    return subject && kind == SCHED_DESCRIBE;
}

static bool is_partner(const struct cutting *cutting, const runnel_event *event, const struct thread *thread)
{
    const uint64_t place = event_place(event), begin = thread ? begin_key(thread, event->time) : place;
    return map_get(&cutting->partners, &place, sizeof place) ||
           map_get(&cutting->partners, &begin, sizeof begin);
}

bool cutting_keeps(struct cutting *cutting, const runnel_event *event, const struct event_thread *thread,
                   runnel_error *err)
{
    if (thread->sched_kind == SCHED_NONE)
        return thread->is_selected || (cutting->partners.count && is_partner(cutting, event, thread->thread));
    if (!thread->is_selected && !needs_sched_event(cutting, thread))
        return false;
    note_named(cutting, thread->thread, err);
    note_named(cutting, thread->subject, err);
    return true;
}

bool cutting_write(const struct cutting *cutting, const struct trace_folder *original, const char *folder,
                   struct sealer *sealer, runnel_error *err)
{
    struct buffer bytes = { 0 }, path = { 0 };
    struct arena arena = { 0 };
    struct cut cut = cutting->cut;
    if (!cutting->is_cut && !original->cut)
        return !failed(err);
    if (original->cut)
        add_earlier_cut(&cut, original->cut, &arena, err);
    cut_encode(&cut, &bytes);
    sealer->has_cut = true;
    if (sealer->key && !failed(err) && buffer_check(&bytes, err))
        seal_encrypt_cut(sealer->key, sealer->trace_id, &bytes, err);
    buffer_printf(&path, "%s/%s", folder, CUT_FILE_NAME);
    if (!failed(err) && buffer_check(&bytes, err) && buffer_check(&path, err))
        file_replace(buffer_text(&path), bytes.data, bytes.size, err);
    buffer_free(&bytes);
    buffer_free(&path);
    arena_free(&arena);
    return !failed(err);
}

void cutting_free(struct cutting *cutting)
{
    buffer_free(&cutting->state);
    arena_free(&cutting->arena);
}
