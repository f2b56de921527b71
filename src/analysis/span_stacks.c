/* Stacks of nested spans. When a span ends, the time since its stack's last end is shared out: each stretch
 * goes to the span that was innermost in it. */
#include "analysis/stacks_private.h"

static ALWAYS_INLINE const struct stack_frame *frame_of(struct stacks *stacks, const struct open_span *span,
                                                        runnel_error *err)
{
    const struct stack_frame **known =
        ARRAY_AT(&stacks->frames_by_index, const struct stack_frame *, span->name->index);
    if (!known) {
        fail_memory(err);
        return NULL;
    }
    if (UNLIKELY(!*known)) {
        bool is_kernel = span->action->family.is_syscall || span->action->family.owner == OWNED_BY_CPU;
        *known =
            stack_tree_frame(&stacks->tree, span->name->text, is_kernel ? FRAME_KERNEL : FRAME_CODE, err);
    }
    return *known;
}

/* Each span keeps its node, so a deep stack costs no more than a shallow one. */
static ALWAYS_INLINE struct stack_node *find_nodes(struct stacks *stacks, struct stack_node *base,
                                                   struct span_stack *stack, uint32_t first, uint32_t count,
                                                   runnel_error *err)
{
    struct open_span *spans = stack->items;
    struct stack_tree *tree = &stacks->tree;
    if (UNLIKELY(first)) {
        base = stack_tree_child(tree, base, stack_tree_frame(tree, "[unknown]", FRAME_UNKNOWN, err), err);
        for (; stack->steady_count < first; stack->steady_count++)
            spans[stack->steady_count].node = NULL;
    }
    if (first == count || !base)
        return base;
    if (stack->steady_count > first && (!spans[first].node || spans[first].node->parent != base))
        stack->steady_count = first;
    for (uint32_t i = stack->steady_count; i < count; i++) {
        spans[i].node = stack_tree_child(tree, i == first ? base : spans[i - 1].node,
                                         frame_of(stacks, &spans[i], err), err);
        if (!spans[i].node)
            return NULL;
        stack->steady_count = i + 1;
    }
    return spans[count - 1].node;
}

struct stack_node *span_stack_node(struct stacks *stacks, struct stack_node *base, struct span_stack *stack,
                                   uint32_t first_certain, uint32_t count, runnel_error *err)
{
    return find_nodes(stacks, base, stack, first_certain, count, err);
}

/* An interrupt is no part of the thread that it stopped. */
static ALWAYS_INLINE struct stack_node *base_of(struct stacks *stacks, const struct open_span *span,
                                                int64_t time, runnel_error *err)
{
    if (LIKELY(span->action->family.owner == OWNED_BY_THREAD))
        return stacks_base(stacks, stacks->timed, span->thread, &span->who, time, err);
    runnel_thread who = UNKNOWN_THREAD;
    who.cpu = span->who.cpu;
    who.host = span->who.host;
    return stacks_base(stacks, stacks->timed, NULL, &who, time, err);
}

static void share_out(void *context, struct span_stack *stack, const struct stack_change *change,
                      runnel_error *err)
{
    struct stacks *stacks = context;
    const struct open_span *top = &stack->items[stack->count - 1];
    /* A clock that was reset has left the last end in the future. */
    const int64_t last_end =
        stack->has_changed && stack->last_change <= change->time ? stack->last_change : INT64_MIN;
    const int64_t since = MAX(last_end, pass_range(stacks->pass, top->cpu->host).begin);
    stack->has_changed = true;
    stack->last_change = change->time;
    stacks->doubted_count += change->first_certain != 0;
    if (change->time <= since || change->first_certain == stack->count ||
        !find_nodes(stacks, base_of(stacks, top, change->time, err), stack, change->first_certain,
                    stack->count, err))
        return;
    int64_t until = change->time;
    for (uint32_t i = stack->count; i-- > change->first_certain && until > since;) {
        const struct open_span *span = &stack->items[i];
        const int64_t begin = MIN(MAX(span->begin, since), until);
        if (span->is_selected || span == change->selected)
            span->node->self = weights_add(span->node->self, (uint64_t)until - (uint64_t)begin);
        until = begin;
    }
}

static void count_endless(void *context, const struct open_span *span, runnel_error *err)
{
    (void)err;
    ((struct stacks *)context)->endless_count += !span_owner_is_key(span->action->family.owner);
}

bool span_stacks_weigh(struct stacks *stacks, runnel_error *err)
{
    const struct span_listener listener = { stacks, .discarded = count_endless, .changing = share_out };
    return pairer_begin(&stacks->pairer, stacks->pass, &listener, err);
}
