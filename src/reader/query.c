/* The public calls that select by fields and by threads. */
#include "reader/query.h"

#include "reader/live.h"

#include <inttypes.h>

_Static_assert((int)RUN_ROOM <= (int)TRACKER_ROOM, "the tracker must hold a run");

bool runnel_reader_track_threads(runnel_reader *reader, runnel_error *err)
{
    if (!reader_may_select(reader, err))
        return false;
    struct selection *selection = &reader->selection;
    selection->follows_scheduler = catalog_has_scheduler(&reader->catalog);
    if (!selection->tracker)
        selection->tracker = tracker_new(&reader->sieve, err);
    return !failed(err);
}

static bool add_filter(runnel_reader *reader, enum filter_kind kind, const char *text, runnel_error *err)
{
    struct selection *selection = &reader->selection;
    const struct catalog *catalog = &reader->catalog;
    const struct source_text source = { "filter", text, strlen(text) };
    const struct expression *expression = expression_parse(&selection->arena, &source, err);
    if (!expression || (kind == FILTER_WHERE && !filter_check(expression, catalog, &source, err) &&
                        !live_excuse(reader, err)))
        return false;
    bool needs_tracker = reader->live
                             ? filter_wants_tracker(expression, NULL)
                             : filter_wants_tracker(expression, catalog) && catalog_has_scheduler(catalog);
    expression = expression_join(&selection->arena, kind == FILTER_WHERE ? DO_AND : DO_OR,
                                 selection->filters[kind], expression, err);
    if (!expression || (needs_tracker && !runnel_reader_track_threads(reader, err)))
        return false;
    selection->filters[kind] = expression;
    selection->filters_need_tracker |= needs_tracker;
    return true;
}

bool runnel_reader_select_where(runnel_reader *reader, const char *expression, runnel_error *err)
{
    return reader_may_select(reader, err) &&
           add_filter(reader, FILTER_WHERE, expression ? expression : "", err);
}

static bool select_id(runnel_reader *reader, enum thread_part part, int64_t id, runnel_error *err)
{
    const char *name = part == PART_TID ? "tid" : "pid";
    char text[64];
    if (!reader_may_select(reader, err))
        return false;
    if (id < 0)
        return fail(err, RUNNEL_USAGE, "a %s is never negative", name);
    if (!catalog_tells(&reader->catalog, part))
        error_set(err, RUNNEL_NOT_FOUND,
                  "the events of this trace have no %s; record the context v%s, or the kernel's sched_switch",
                  name, name);
    if (failed(err) && !live_excuse(reader, err))
        return false;
    snprintf(text, sizeof text, "$ctx.%s == %" PRId64, name, id);
    return add_filter(reader, part == PART_TID ? FILTER_TID : FILTER_PID, text, err);
}

bool runnel_reader_select_tid(runnel_reader *reader, int64_t tid, runnel_error *err)
{
    return select_id(reader, PART_TID, tid, err);
}

bool runnel_reader_select_pid(runnel_reader *reader, int64_t pid, runnel_error *err)
{
    return select_id(reader, PART_PID, pid, err);
}

/* Events are mostly asked about in order, so the search goes on from the last one. */
const runnel_thread *reader_thread_of(runnel_reader *reader, const runnel_event *event)
{
    static const runnel_thread unknown = { -1, -1, -1, NULL };
    size_t place = reader->last_asked;
    for (size_t left = reader->selection.tracker ? reader->run_count : 0; left; left--, place++) {
        place = place < reader->run_count ? place : 0;
        if (reader->run[place] == event) {
            reader->last_asked = place;
            return &reader_actors(reader, &reader->run[place])->who;
        }
    }
    return &unknown;
}

bool reader_rewind(runnel_reader *reader, runnel_error *err)
{
    struct selection *selection = &reader->selection;
    reader_close_lanes(reader);
    tracker_free(selection->tracker);
    selection->tracker = NULL;
    selection->follows_scheduler = false;
    sieve_forget(&reader->sieve);
    reader->next = reader->end = reader->run;
    reader->has_started = reader->is_merging = false;
    reader->taken = 0;
    return reader_check(reader, err) &&
           (!selection->filters_need_tracker || runnel_reader_track_threads(reader, err));
}

void reader_skip_to(runnel_reader *reader, struct wide time)
{
    tracker_skip_to(reader->selection.tracker, time);
    while (reader->next != reader->end && wide_less(event_wide_time(*reader->next), time))
        reader->next++;
}
