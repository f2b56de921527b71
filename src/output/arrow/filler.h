/* Filling columns straight from packets. Events of one class are taken in blocks, a column at a time. */
#ifndef OUTPUT_ARROW_FILLER_H
#define OUTPUT_ARROW_FILLER_H

#include "ctf/decode/plan_cache.h"
#include "output/arrow/batches.h"
#include "output/arrow/design.h"

/* One thread's, for the events of one reader. Zeroed but for `design`, it is ready. */
struct filler {
    const struct design *design;
    struct arena arena;
    struct plan_cache bindings;
    struct column *roots; /* By table; each is zeroed until it is needed. */
    struct mark *marks;
    struct field_access access;
};

/* Takes up to RUN_ROOM events, and adds each batch that they complete to `done`. `threads` has one for each
 * event, or is NULL if the design shows none. */
bool filler_add(struct filler *filler, const runnel_event *const *events, const runnel_thread *const *threads,
                size_t count, struct batches *done, runnel_error *err);

/* Ends the batch of every table. */
bool filler_flush(struct filler *filler, struct batches *done, runnel_error *err);

void filler_free(struct filler *filler);

#endif
