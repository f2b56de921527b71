#include "view/index/item_queue.h"

#include "view/index/lane_writer.h"

#include <stdlib.h>

/* Alone, a batch should stay in the fastest cache. For a second thread it should be worth the wake-up. */
enum { OWN_BATCH_ITEMS = 256, SHARED_BATCH_ITEMS = 8192, ITEMS_PER_LOCKING = 256 };

static ALWAYS_INLINE bool takes_early_item(const struct item_lane *lane)
{
    return (lane->kind == LANE_RUNS || lane->kind == LANE_STATES) && !lane->has_early;
}

/* Takes the first lane from `depth` on that is free. False if there is none, or with `err` set. */
static ALWAYS_INLINE bool track_add_item(struct view_index *index, struct track *track, enum lane_group group,
                                         size_t depth, const struct index_item *item, runnel_error *err)
{
    for (const struct lane_rows *rows = &track->groups[group];; depth++) {
        struct item_lane *lane = LIKELY(depth < rows->count) ? rows->lanes[depth] : NULL;
        if (UNLIKELY(!lane) &&
            (depth == group_most_lanes(group) || !(lane = track_lane(index, track, group, depth, err))))
            return false;
        if (LIKELY(item_lane_is_free_at(lane, item->begin)))
            return item_lane_append(lane, &index->store, item, err);
        if (takes_early_item(lane) && item->end <= lane->begin) {
            lane->early = *item;
            return lane->has_early = true;
        }
    }
}

static NEVER_INLINE void store_without_lane(struct item_batch *batch, const struct queued_item *queued)
{
    const struct index_item end = {
        .begin = queued->end, .end = queued->end, .name = queued->end_name, .related_track = NO_TRACK
    };
    if (end.name != NO_NAME && !failed(&batch->error) &&
        track_add_item(batch->index, queued->track, GROUP_INSTANTS, 0, &end, &batch->error))
        batch->shortened_count++;
    else
        batch->left_out_count++;
}

static ALWAYS_INLINE void store_item(struct item_batch *batch, const struct queued_item *queued)
{
    const struct index_item item = { .begin = queued->begin,
                                     .end = queued->group == GROUP_COUNTER ? queued->begin : queued->end,
                                     .name = queued->name,
                                     .is_open = queued->is_open,
                                     .value = queued->value,
                                     .related_track = queued->related_track };
    if (UNLIKELY(
            !track_add_item(batch->index, queued->track, queued->group, queued->depth, &item, &batch->error)))
        store_without_lane(batch, queued);
}

static void store_batch(struct task *task, unsigned worker)
{
    struct item_batch *batch = (struct item_batch *)task;
    const struct queued_item *next = batch->items, *const end = next + batch->count;
    (void)worker;
    while (next < end && !failed(&batch->error)) {
        index_lock(batch->index);
        for (const struct queued_item *last = next + MIN(end - next, ITEMS_PER_LOCKING);
             next < last && !failed(&batch->error); next++)
            store_item(batch, next);
        index_unlock(batch->index);
    }
}

bool item_queue_begin(struct item_queue *queue, struct view_index *index, runnel_error *err)
{
    const bool is_shared = trace_threads(index->trace) > 1;
    queue->room = is_shared ? SHARED_BATCH_ITEMS : OWN_BATCH_ITEMS;
    queue->batch = (struct item_batch){ .task.run = store_batch, .index = index };
    if (failed(err) || (is_shared && !(queue->pool = pool_new(2, err))))
        return false;
    queue->batch.items = malloc(queue->room * sizeof *queue->next);
    queue->next = queue->filled = malloc(queue->room * sizeof *queue->next);
    if (!queue->filled || !queue->batch.items)
        return fail_memory(err);
    queue->end = queue->filled + queue->room;
    return true;
}

static void wait_for_batch(struct item_queue *queue)
{
    if (queue->pool)
        pool_wait(queue->pool, &queue->batch.task);
}

static void swap_batches(struct item_queue *queue)
{
    struct queued_item *stored = queue->batch.items;
    queue->batch.items = queue->filled;
    queue->batch.count = (size_t)(queue->next - queue->filled);
    queue->next = queue->filled = stored;
    queue->end = stored + queue->room;
}

void item_queue_drain(struct item_queue *queue, runnel_error *err)
{
    wait_for_batch(queue);
    swap_batches(queue);
    store_batch(&queue->batch.task, 0);
    if (failed(&queue->batch.error))
        fail_with(err, &queue->batch.error);
}

void item_queue_hand_over(struct item_queue *queue, runnel_error *err)
{
    wait_for_batch(queue);
    if (!queue->pool || failed(&queue->batch.error)) {
        item_queue_drain(queue, err);
        return;
    }
    swap_batches(queue);
    pool_submit(queue->pool, &queue->batch.task);
}

void item_queue_free(struct item_queue *queue)
{
    wait_for_batch(queue);
    pool_free(queue->pool);
    free(queue->filled);
    free(queue->batch.items);
}
