/* The pass that builds an index: its frontier and its checkpoints. */
#include "rt/timing.h"
#include "system/symbols.h"
#include "trace/seek_table.h"
#include "view/index/cache.h"
#include "view/index/indexer_private.h"

#include <inttypes.h>

enum {
    FRONTIER_NANOSECONDS = 100 * 1000 * 1000,
    LEAST_KEPT_NANOSECONDS = 1000 * 1000 * 1000,
    STEPS_PER_CLOCK_READING = 32,
    LEAST_CHECKPOINT_EVENTS = 1 << 16,
    LEAST_SEEK_TABLE_EVENTS = 1 << 23, /* The packet headers of a smaller trace are read in a moment. */
    EVENTS_PER_CHECKPOINT_BYTE = 2,    /* So that the state of many threads does not outweigh their items. */
};

struct building {
    struct indexer indexer;
    int64_t latest_time; /* Of any event, selected or not. */
    bool has_stepped_back;
    uint64_t events_to_checkpoint;
    struct buffer checkpoint;
};

/* It is the last observer. Once the clock has stepped back, a time no longer tells where to read from. */
static void end_run(void *context, const struct event_run *run, runnel_error *err)
{
    struct building *building = context;
    int64_t latest = building->latest_time;
    bool steps_back = false;
    (void)err;
    for (size_t i = 0; i < run->count; i++) {
        steps_back |= run->events[i]->time < latest;
        latest = run->events[i]->time;
    }
    building->latest_time = latest;
    building->events_to_checkpoint -= MIN(building->events_to_checkpoint, run->count);
    if (steps_back && !building->has_stepped_back) {
        index_begin_change(building->indexer.index);
        building->indexer.index->checkpoint_count = 0;
        index_end_change(building->indexer.index);
        building->has_stepped_back = true;
    }
}

static bool is_checkpoint_due(const struct building *building)
{
    const int64_t time = building->latest_time;
    return !building->events_to_checkpoint && !building->has_stepped_back && time != TIME_NONE &&
           time != TIME_WIDE && time < pass_end(building->indexer.pass) - 1 &&
           !trace_is_one_pass(building->indexer.index->trace);
}

static void save_checkpoint(struct building *building, runnel_error *err)
{
    struct view_index *index = building->indexer.index;
    struct buffer *bytes = &building->checkpoint;
    struct stored_checkpoint stored = { .time = building->latest_time + 1 };
    bytes->size = 0;
    if (!pass_save_at(building->indexer.pass, stored.time, NULL, bytes, err) || !buffer_check(bytes, err) ||
        building->has_stepped_back)
        return;
    building->events_to_checkpoint =
        MAX((uint64_t)bytes->size * EVENTS_PER_CHECKPOINT_BYTE, LEAST_CHECKPOINT_EVENTS);
    index_begin_change(index);
    if (page_store_add(&index->store, bytes->data, bytes->size, &stored.page, err))
        ARENA_PUSH(&index->arena, index->checkpoints, index->checkpoint_count, stored, err);
    index_end_change(index);
}

/* The queue has been drained, and the lock is held. */
static void publish(struct indexer *indexer, bool is_at_end, runnel_error *err)
{
    struct view_index *index = indexer->index;
    struct index_status *status = &index->status;
    const struct event_density *density = &indexer->density;
    status->version++;
    status->event_count = indexer->event_count;
    index->overview = density->overview;
    if (density->overview.bin_count) {
        status->begin = density->first_time;
        status->frontier = density->last_time;
        status->end = is_at_end ? density->last_time : MAX(indexer->guessed_end, density->last_time);
    }
    index->open_version++;
    if (failed(err))
        return;
    if (!is_at_end && density->overview.bin_count) {
        indexer_show_open_items(indexer, err);
        activity_show_open_items(indexer, err);
    }
    indexer_update_tracks(indexer, err);
}

static void move_frontier(struct indexer *indexer, runnel_error *err)
{
    item_queue_drain(&indexer->queue, err);
    index_begin_change(indexer->index);
    publish(indexer, false, err);
    index_end_change(indexer->index);
}

static void read_trace(struct building *building, runnel_error *err)
{
    struct indexer *indexer = &building->indexer;
    const bool may_wait = trace_is_one_pass(indexer->index->trace);
    uint64_t due = 0;
    for (unsigned step = 0; pass_step(indexer->pass, err); step++) {
        if (is_checkpoint_due(building))
            save_checkpoint(building, err);
        if (may_wait || (step % STEPS_PER_CLOCK_READING == 0 && monotonic_now() >= due)) {
            move_frontier(indexer, err);
            due = monotonic_now() + FRONTIER_NANOSECONDS;
        }
    }
}

/* The trace is sound, so this is only for those who look at the timeline. */
static void remark(struct view_index *index, uint64_t count, const char *fate)
{
    runnel_notice notice = { RUNNEL_NOTICE_DOUBT, RUNNEL_REMARK, .begin = RUNNEL_NO_TIME,
                             .end = RUNNEL_NO_TIME };
    if (!count)
        return;
    error_set(&notice.report, RUNNEL_LIMIT, "tracks had no row left for %" PRIu64 " %s", count, fate);
    index_add_notice(index, &notice);
}

static void free_indexer(struct indexer *indexer)
{
    item_queue_free(&indexer->queue);
    states_free(&indexer->states);
    cpu_runs_free(&indexer->runs);
    pairer_free(&indexer->pairer);
    counter_reader_free(&indexer->counter_reader);
    buffer_free(&indexer->text);
    pass_close(indexer->pass);
    plan_cache_free(&indexer->classes);
    array_free(&indexer->threads);
    array_free(&indexer->processes);
    array_free(&indexer->cpus);
    array_free(&indexer->span_names);
    arena_free(&indexer->arena);
}

/* An index that is quick to build is not worth its room. */
static bool is_to_be_kept(const struct view_index *index, uint64_t building_time)
{
    return index->cache && !(index->is_provisional && *index->is_provisional) &&
           (index->needs_cache || building_time >= LEAST_KEPT_NANOSECONDS);
}

/* An index that cannot be kept can still be used. */
static void keep(struct view_index *index, runnel_error *err)
{
    runnel_error error = { 0 };
    struct cache_key key;
    /* A debugging file that is installed later could name them, and the key does not know of those. */
    if (index->query.symbols && symbols_have_had_gaps(index->query.symbols))
        error_set(&error, RUNNEL_NOT_FOUND, "an index is not kept while some functions have no names");
    else if (cache_key_make(&key, index->trace, &index->query) &&
             memcmp(&key, &index->cache->key, sizeof key) == 0)
        index->is_kept = index_cache_keep(index, &error);
    else
        error_set(&error, RUNNEL_IO, "the trace changed while it was being indexed");
    if (failed(&error) && index->needs_cache)
        fail_with(err, &error);
    else if (failed(&error) && error.code != RUNNEL_NOT_FOUND)
        trace_doubt(index->trace, "the index was not kept: %s", error.message);
}

static void finish(struct indexer *indexer, bool keeps, runnel_error *err)
{
    struct view_index *index = indexer->index;
    if (!failed(err))
        activity_finish(indexer, err);
    item_queue_drain(&indexer->queue, err);
    remark(index, indexer->queue.batch.shortened_count,
           "of the spans, which are shown only by the events that ended them");
    remark(index, indexer->queue.batch.left_out_count, "of the items, which are only in the tables");
    if (failed(&index->notice_failure))
        fail_with(err, &index->notice_failure);
    if (keeps && indexer->event_count >= LEAST_SEEK_TABLE_EVENTS)
        trace_prepare_seeking(index->trace, NULL, err);
    index_begin_change(index);
    publish(indexer, true, err);
    index->status.is_complete = !failed(err);
    if (index->status.is_complete && keeps)
        keep(index, err);
    index_end_change(index);
}

bool index_build(struct view_index *index, runnel_error *err)
{
    struct building building = { .indexer.index = index,
                                 .latest_time = INT64_MIN,
                                 .events_to_checkpoint = LEAST_CHECKPOINT_EVENTS };
    struct indexer *indexer = &building.indexer;
    const uint64_t start_time = monotonic_now();
    if (failed(err) || index->status.is_complete)
        return !failed(err);
    indexer->guessed_end = index_guess_end(index, err);
    indexer->pass = pass_open(index->trace, &index->query, NULL, err);
    if (!indexer->pass)
        return false;
    indexer->system = pass_system(indexer->pass);
    if (item_queue_begin(&indexer->queue, index, err)) {
        if (indexer_listen(indexer, err) &&
            pass_add(indexer->pass, &(struct observer){ &building, .take = end_run }, err))
            read_trace(&building, err);
        finish(indexer, is_to_be_kept(index, monotonic_now() - start_time), err);
    }
    free_indexer(indexer);
    buffer_free(&building.checkpoint);
    return !failed(err);
}
