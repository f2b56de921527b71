/* Batches that are finished, and wait to be taken. */
#ifndef OUTPUT_ARROW_BATCHES_H
#define OUTPUT_ARROW_BATCHES_H

#include "base/array.h"
#include "output/arrow/column.h"

/* A batch that has grown to this size is ended early. */
enum { BATCH_BYTES = 64 << 20 };

struct batch {
    struct ArrowArray array;
    size_t table;
    const struct shape *misfit; /* A column that could not hold some value; else NULL. */
};

/* A queue. Zeroed, it is empty. */
struct batches {
    struct array items;
    size_t first, end;
};

/* Makes a batch of the rows of a table's root, if it has any. */
bool batches_add(struct batches *batches, size_t table, struct column *root, runnel_error *err);

bool batches_take(struct batches *batches, struct batch *batch);
void batches_free(struct batches *batches);

#endif
