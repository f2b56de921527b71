#include "analysis/unfinished.h"

#include "analysis/pairer_private.h"

struct span_visit {
    open_span_visitor *visit;
    void *context;
    runnel_error *err;
};

static void visit_stack(void *context, struct span_stack *stack)
{
    const struct span_visit *visit = context;
    for (uint32_t i = 0; i < stack->count && !failed(visit->err); i++)
        visit->visit(visit->context, &stack->items[i], visit->err);
}

void pairer_each_open_span(const struct pairer *pairer, open_span_visitor *visit, void *context,
                           runnel_error *err)
{
    pairer_each_stack(pairer, visit_stack, &(struct span_visit){ visit, context, err });
    for (const struct keyed_span *keyed = pairer->keyed.oldest; keyed && !failed(err); keyed = keyed->newer)
        visit(context, &keyed->span, err);
}

const struct current_state *states_current(const struct states *states, const struct thread *thread)
{
    const struct current_state *all = states->by_thread.items;
    return thread->index < states->by_thread.capacity && all[thread->index].state ? &all[thread->index]
                                                                                  : NULL;
}
