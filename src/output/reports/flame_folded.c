#include "output/reports/flame.h"

#include <inttypes.h>

bool flame_write_folded(struct sink *sink, const struct stack_source *source, runnel_error *err)
{
    struct buffer out = { 0 };
    for (const struct stack_node *node = &source->root;
         sink_offer(sink, &out, err) && (node = stack_node_next(node)) != NULL;) {
        if (!node->self)
            continue;
        stack_node_add_path(&out, node);
        buffer_printf(&out, " %" PRIu64 "\n", node->self);
    }
    if (!failed(err))
        sink_write(sink, &out, err);
    buffer_free(&out);
    return !failed(err);
}
