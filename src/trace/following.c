/* A cursor that follows threads. It selects after the merge, since events that are not wanted may tell who
 * runs.
 */
#include "system/replay.h"
#include "trace/cursor_private.h"

/* The parts of a thread that an event's own fields do not tell. */
static unsigned inferred_parts(struct conventions *conventions, runnel_error *err)
{
    unsigned parts = 0;
    for (enum thread_part part = PART_TID; part <= PART_NAME; part++)
        parts |= conventions_part_is_plain(conventions, part, err) ? 0 : 1U << part;
    return parts;
}

/* A part of a trace lacks the other streams and the earlier packets, so what it infers of a thread may be
 * stale. Its keys of threads would differ from those of the whole trace. */
static void hide_parts(struct cursor *cursor, size_t count)
{
    const unsigned hidden = cursor->hidden_parts;
    for (size_t i = 0; i < count; i++) {
        runnel_thread *who = &cursor->threads[i].who;
        who->tid = hidden & 1U << PART_TID ? -1 : who->tid;
        who->pid = hidden & 1U << PART_PID ? -1 : who->pid;
        who->name = hidden & 1U << PART_NAME ? NULL : who->name;
        who->utid = who->upid = -1;
    }
}

bool following_restart(struct cursor *cursor, runnel_error *err)
{
    const struct catalog *catalog = &cursor->trace->catalog;
    const struct checkpoint *checkpoint = cursor->opts.checkpoint;
    system_free(cursor->system);
    cursor->system = system_new(catalog, &cursor->query.rules,
                                cursor->opts.names ? cursor->opts.names : &cursor->names, err);
    if (!cursor->system)
        return false;
    cursor->filter.conventions = &cursor->system->conventions;
    cursor->needs_history =
        conventions_need_history(&cursor->system->conventions, err) || cursor->wants_history;
    cursor->hidden_parts = catalog->is_part ? inferred_parts(&cursor->system->conventions, err) : 0;
    for (size_t i = 0; cursor->lanes && i < cursor->trace->layouts.count; i++)
        cursor->lanes[i].state = NULL;
    for (size_t i = 0; i < catalog->cut_count; i++)
        if (catalog->cuts[i]->is_usable)
            replay_load(cursor->system, catalog->cuts[i], checkpoint ? checkpoint->time : INT64_MIN, err);
    if (checkpoint) {
        cursor->system->ignores_losses_before = checkpoint->time;
        return system_load(cursor->system, checkpoint, err);
    }
    for (size_t i = 0; i < catalog->cut_count && !failed(err); i++)
        if (catalog->cuts[i]->is_usable)
            system_load(cursor->system, &catalog->cuts[i]->state, err);
    return !failed(err);
}

/* Copies the events that are used to `kept`, which may be `events`. The last always stays, so that the next
 * batch's losses are learnt when their time comes. With no `learner`, a new class makes it give up with 0. */
static ALWAYS_INLINE size_t keep_used(struct plan_cache uses, struct class_filter *learner,
                                      enum class_use least, const runnel_event *events, size_t count,
                                      runnel_event *kept, runnel_error *err)
{
    const runnel_event *last = &events[count - 1];
    runnel_event *to = kept;
    for (const runnel_event *event = events; event < last; event++) {
        enum class_use use =
            plan_cache_has(&uses, event->plan) ? *PLAN_CACHE_GET(&uses, uint8_t, event->plan) : USE_UNKNOWN;
        if (UNLIKELY(use == USE_UNKNOWN)) {
            if (!learner || (use = class_filter_learn_use(learner, event->plan, err)) == USE_UNKNOWN)
                return 0;
            uses = learner->uses;
        }
        *to = *event;
        to += use >= least;
    }
    *to++ = *last;
    return (size_t)(to - kept);
}

/* The least use for which an event of a batch that ends with `last` is kept. USE_NEVER keeps every one. */
static enum class_use least_use(const struct cursor *cursor, const struct time_range *range,
                                const runnel_event *last)
{
    if (wide_less(event_wide_time(last), range->begin))
        return USE_ALWAYS;
    return query_filters(&cursor->query) || cursor->opts.classes.use_of ? USE_IN_RANGE : USE_NEVER;
}

/* The checkpoint holds what those events did. */
static size_t drop_before(int64_t time, runnel_event *events, size_t count)
{
    size_t early = 0;
    while (early < count && events[early].time < time)
        early++;
    memmove(events, events + early, (count - early) * sizeof *events);
    return count - early;
}

bool following_add_batch(struct cursor *cursor, struct stream_state **state, const runnel_event *events,
                         size_t count, runnel_error *err)
{
    notice_kinds kinds = cursor->recent_notices;
    cursor->recent_notices = 0;
    return count ? system_add_batch(cursor->system, state, kinds, events, count, err)
                 : system_end_stream(cursor->system, *state, kinds, err);
}

size_t following_keep(struct cursor *cursor, struct stream_state **state, const struct time_range *range,
                      runnel_event *events, size_t count, runnel_error *err)
{
    if (!following_add_batch(cursor, state, events, count, err) || !count)
        return 0;
    if (cursor->opts.checkpoint && !(count = drop_before(cursor->opts.checkpoint->time, events, count)))
        return 0;
    enum class_use least = least_use(cursor, range, &events[count - 1]);
    return least == USE_NEVER
               ? count
               : keep_used(cursor->filter.uses, &cursor->filter, least, events, count, events, err);
}

size_t following_keep_known(const struct cursor *cursor, const struct time_range *range,
                            const runnel_event *events, size_t count, runnel_event *kept)
{
    if (cursor->opts.checkpoint && events->time < cursor->opts.checkpoint->time)
        return 0;
    enum class_use least = least_use(cursor, range, &events[count - 1]);
    if (least != USE_NEVER)
        return keep_used(cursor->filter.uses, NULL, least, events, count, kept, NULL);
    memcpy(kept, events, count * sizeof *events);
    return count;
}

/* The range that holds for every folder, or NULL if they differ. */
static const struct time_range *common_range(const struct cursor *cursor, struct time_range *room)
{
    if (cursor->trace->intersections && !cursor->opts.is_silent)
        return NULL;
    *room = cursor_range(cursor, NULL);
    return room;
}

static ALWAYS_INLINE bool is_in_range(const struct cursor *cursor, const struct time_range *common,
                                      const runnel_event *event)
{
    if (common)
        return !range_is_bounded(common) || range_holds(common, event);
    const struct time_range own = cursor_range(cursor, packet_file(event->packet)->folder);
    return !range_is_bounded(&own) || range_holds(&own, event);
}

static void mark_range(struct cursor *cursor, const struct time_range *range, size_t count)
{
    const int64_t begin = MAX(time_clamp(range->begin), TIME_NONE + 1), end = time_clamp(range->end);
    for (size_t i = 0; i < count; i++) {
        const runnel_event *event = cursor->run[i];
        cursor->threads[i].is_in_range = UNLIKELY(event->time == TIME_WIDE)
                                             ? range_holds(range, event)
                                             : event->time >= begin && event->time <= end;
    }
}

static size_t follow_and_select(struct cursor *cursor, size_t count, runnel_error *err)
{
    struct class_filter *filter = &cursor->filter;
    struct time_range room;
    const struct time_range *common = common_range(cursor, &room);
    const bool keeps_all = cursor->opts.gives_unselected;
    if (!system_follow(cursor->system, cursor->run, count, cursor->threads, err))
        return 0;
    if (common && !query_filters(&cursor->query) &&
        (keeps_all || !(range_is_bounded(common) || filter->wishes.use_of))) {
        if (range_is_bounded(common))
            mark_range(cursor, common, count);
        return count;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const runnel_event *event = cursor->run[i];
        struct event_thread *thread = &cursor->threads[i];
        const struct class_test *test = class_filter_test(filter, event->plan, err);
        if (!test)
            return 0;
        thread->is_in_range = is_in_range(cursor, common, event);
        thread->is_selected = class_test_holds(test, filter, event, &thread->who) &&
                              query_admits_thread(&cursor->query, &thread->who);
        if (keeps_all || !thread->is_in_range || !thread->is_selected)
            continue;
        cursor->run[kept] = event;
        cursor->threads[kept++] = *thread;
    }
    return !class_filter_check(filter, err) ? 0 : keeps_all ? count : kept;
}

size_t following_select(struct cursor *cursor, size_t count, runnel_error *err)
{
    count = follow_and_select(cursor, count, err);
    if (cursor->trace->catalog.is_part && !cursor->opts.gives_unselected)
        hide_parts(cursor, count);
    return count;
}

struct system *cursor_system(const struct cursor *cursor)
{
    return cursor->system;
}

const struct event_thread *cursor_threads(const struct cursor *cursor, const runnel_event *const *run)
{
    return cursor->system ? cursor->threads + (run - cursor->run) : NULL;
}

/* Events are mostly asked about in order, so the search goes on from the last one. */
const struct event_thread *cursor_thread_of(struct cursor *cursor, const runnel_event *event)
{
    size_t place = cursor->last_asked;
    for (size_t left = cursor->system ? cursor->run_count : 0; left; left--, place++) {
        place = place < cursor->run_count ? place : 0;
        if (cursor->run[place] == event) {
            cursor->last_asked = place;
            return &cursor->threads[place];
        }
    }
    return NULL;
}

bool cursor_selects_thread(struct cursor *cursor, const runnel_thread *thread, runnel_error *err)
{
    return query_admits_thread(&cursor->query, thread) &&
           class_filter_selects_thread(&cursor->filter, thread, err);
}
