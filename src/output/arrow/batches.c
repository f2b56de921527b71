#include "output/arrow/batches.h"

bool batches_add(struct batches *batches, size_t table, struct column *root, runnel_error *err)
{
    if (!root->length)
        return true;
    struct batch *batch = ARRAY_AT(&batches->items, struct batch, batches->end);
    if (!batch)
        return fail_memory(err);
    const struct column *misfit = column_with_misfits(root);
    batch->table = table;
    batch->misfit = misfit ? misfit->shape : NULL;
    if (!column_export(root, root->length, &batch->array, err))
        return false;
    batches->end++;
    return true;
}

bool batches_take(struct batches *batches, struct batch *batch)
{
    if (batches->first == batches->end)
        return false;
    *batch = ((struct batch *)batches->items.items)[batches->first++];
    if (batches->first == batches->end)
        batches->first = batches->end = 0;
    return true;
}

void batches_free(struct batches *batches)
{
    for (struct batch batch; batches_take(batches, &batch);)
        batch.array.release(&batch.array);
    array_free(&batches->items);
}
