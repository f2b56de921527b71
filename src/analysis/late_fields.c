#include "analysis/late_fields.h"

#include "analysis/pairer_private.h"

static bool copy_fields(struct pairer *pairer, struct open_span *span, runnel_error *err)
{
    if (!span->fields)
        span->fields = pairer_copy_fields(pairer, span->begin_event, err);
    return span->fields != NULL;
}

/* The spans that began in this run are on top, as only those have no fields yet. */
static void copy_new_fields(struct pairer *pairer, const struct array *stacks, size_t index,
                            runnel_error *err)
{
    const struct span_stack *stack = ARRAY_FIND(stacks, struct span_stack, index);
    for (uint32_t i = stack ? stack->count : 0; i-- && !stack->items[i].fields;)
        if (!copy_fields(pairer, &stack->items[i], err))
            return;
}

static void take(void *context, const struct event_run *run, runnel_error *err)
{
    struct pairer *pairer = context;
    const struct event_thread *last = NULL;
    for (const struct event_thread *own = run->threads; own < run->threads + run->count; last = own++) {
        if (own->thread && (!last || own->thread != last->thread))
            copy_new_fields(pairer, &pairer->thread_stacks, own->thread->index, err);
        if (!last || own->cpu != last->cpu)
            copy_new_fields(pairer, &pairer->cpu_stacks, own->cpu->index, err);
    }
    for (struct keyed_span *keyed = pairer->keyed.newest; keyed && !keyed->span.fields; keyed = keyed->older)
        if (!copy_fields(pairer, &keyed->span, err))
            return;
}

bool late_fields_begin(struct pairer *pairer, runnel_error *err)
{
    return pass_add(pairer->pass, &(struct observer){ pairer, .take = take }, err);
}
