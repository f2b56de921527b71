/* Items on their way into lanes. Where the trace may use a second thread, that stores one batch while the
 * indexer fills the next. The indexer must not hold the index's lock when it calls any of this. */
#ifndef VIEW_INDEX_ITEM_QUEUE_H
#define VIEW_INDEX_ITEM_QUEUE_H

#include "base/pool.h"
#include "view/index/index_private.h"

#define NO_NAME UINT32_MAX

struct queued_item {
    struct track *track;
    int64_t begin;
    union {
        int64_t end;
        double value; /* In GROUP_COUNTER. */
    };
    uint32_t name, related_track;
    uint32_t end_name; /* Of the event that is shown in its place if no lane is free; or NO_NAME. */
    uint8_t group, depth;
    bool is_open;
};

struct item_batch {
    struct task task;
    struct view_index *index;
    struct queued_item *items;
    size_t count;
    uint64_t shortened_count, left_out_count; /* Of all its items so far that found no lane. */
    runnel_error error;
};

/* A zeroed one can be freed. It must not move. */
struct item_queue {
    struct queued_item *next, *end; /* The room in the batch that is being filled. */
    struct queued_item *filled;
    size_t room;
    struct pool *pool;
    struct item_batch batch; /* The other one. It is the second thread's until the queue is drained. */
};

bool item_queue_begin(struct item_queue *queue, struct view_index *index, runnel_error *err);

void item_queue_hand_over(struct item_queue *queue, runnel_error *err);

/* The room for one more item, which the caller fills in. `err` may be set by a failure of an earlier item. */
static ALWAYS_INLINE struct queued_item *item_queue_add(struct item_queue *queue, runnel_error *err)
{
    if (UNLIKELY(queue->next == queue->end))
        item_queue_hand_over(queue, err);
    return queue->next++;
}

/* Returns once every item is in its lane, even if `err` was set before. */
void item_queue_drain(struct item_queue *queue, runnel_error *err);

void item_queue_free(struct item_queue *queue);

#endif
