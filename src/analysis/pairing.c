/* What one event does to the open spans. */
#include "analysis/pairer_private.h"
#include "system/syscalls.h"

#include <stdlib.h>

/* How far down a stack an event looks, so that ends with no begin cannot make pairing quadratic. */
enum { MOST_SEARCHED = 1024 };

/* One event being paired. */
struct pairing {
    struct pairer *pairer;
    struct field_access *access;
    const runnel_event *event;
    const struct event_thread *own;
    runnel_error *err;
    const struct host
        *host; /* Of the last event outside the range, with the time at which its range begins. */
    int64_t range_begin;
};

static ALWAYS_INLINE void release(struct pairer *pairer, struct open_span *span)
{
    pairer->open_count--;
    if (span->fields)
        free(span->fields);
}

static void discard(const struct pairing *pairing, struct open_span *span)
{
    struct pairer *pairer = pairing->pairer;
    bool counts = span->is_selected && !span->is_early;
    pairer->unmatched_begins += counts && !span_is_exit(span);
    if (counts && pairer->listener.discarded)
        pairer->listener.discarded(pairer->listener.context, span, pairing->err);
    if (pairer->listener.discarded_by && pairing->own->is_in_range &&
        (span->is_selected || pairing->own->is_selected))
        pairer->listener.discarded_by(pairer->listener.context, span,
                                      &(struct span_end){ pairing->event, .time = TIME_NONE }, pairing->err);
    release(pairer, span);
}

static ALWAYS_INLINE uint32_t lowest_searched(const struct span_stack *stack)
{
    return stack->count - MIN(stack->count, MOST_SEARCHED);
}

/* Gives time that was counted for a name to the nearest span of that name below `index`. */
static ALWAYS_INLINE void pass_on_same_name_time(struct span_stack *stack, uint32_t index, uint64_t time)
{
    const struct open_span *span = &stack->items[index];
    for (uint32_t i = index; span->names_below & span_name_bit(span->name) && i-- > lowest_searched(stack);)
        if (stack->items[i].name == span->name) {
            stack->items[i].same_name_time += time;
            return;
        }
}

/* What had ended inside it now lies directly inside the span below. */
static void discard_at(const struct pairing *pairing, struct span_stack *stack, uint32_t index)
{
    struct open_span *span = &stack->items[index];
    if (index)
        span[-1].child_time += span->child_time;
    pass_on_same_name_time(stack, index, span->same_name_time);
    discard(pairing, span);
    span_stack_remove(stack, index, 1);
}

/* A thread is in one system call at a time, whatever recorded it. */
static ALWAYS_INLINE bool exclude_each_other(const struct span_action *a, const struct span_action *b)
{
    return a->family.is_syscall ? b->family.is_syscall : a->family_id == b->family_id;
}

static void discard_from(const struct pairing *pairing, struct span_stack *stack, uint32_t first,
                         const struct span_action *action)
{
    for (uint32_t i = stack->count; i-- > first;)
        if (exclude_each_other(action, stack->items[i].action))
            discard_at(pairing, stack, i);
}

NEVER_INLINE char *pairer_copy_fields(struct pairer *pairer, const runnel_event *event, runnel_error *err)
{
    const struct span_listener *listener = &pairer->listener;
    if (listener->note_begin)
        return listener->note_begin(listener->context, event, err);
    struct buffer *text = &pairer->text;
    text->size = 0;
    scope_add_json(&pairer->payloads, text, &pairer->evaluator.access, event, SCOPE_PAYLOAD);
    const char *json = buffer_text(text);
    char *copy = text->exhausted ? NULL : strdup(json);
    if (!copy)
        fail_memory(err);
    return copy;
}

static ALWAYS_INLINE void fill_span(const struct pairing *pairing, const struct span_action *action,
                                    struct open_span *span)
{
    struct pairer *pairer = pairing->pairer;
    const struct event_thread *own = pairing->own;
    enum span_naming naming = action->rule->naming;
    const struct span_name *name =
        naming ? span_name_of_event(&pairer->actions.names, naming, action->name, &action->label,
                                    action->keys, pairing->event, own, pairing->err)
               : NULL;
    span->action = action;
    span->name = name ? name : action->name;
    span->begin = pairing->event->time;
    span->has_key = probe_bits(action->keys, pairing->access, pairing->event, &span->key);
    span->child_time = span->same_name_time = span->names_below = 0;
    span->who = own->who;
    span->thread = own->thread;
    span->cpu = own->cpu;
    span->stream = own->stream;
    span->fields =
        pairer->listener.wants_fields ? pairer_copy_fields(pairer, pairing->event, pairing->err) : NULL;
    span->begin_event = pairing->event;
    span->depth = 0;
    span->boot = own->stream->boot;
    span->is_selected = own->is_selected;
    span->is_early = !own->is_in_range;
    span->has_twin = false;
    pairer->open_count++;
}

/* The span's own end, and the begin that this end belongs to, may both be missing. If its thread may have
 * left the CPU, any stream may have lost them. With no scheduler to ask, only a change of stream tells of
 * that. */
static ALWAYS_INLINE bool may_have_lost(const struct pairing *pairing, const struct open_span *span)
{
    const struct event_thread *own = pairing->own;
    int64_t begin = span->begin, end = pairing->event->time;
    if (LIKELY(!loss_window_overlaps(&pairing->pairer->system->all_losses, begin, end)))
        return false;
    bool may_have_left =
        own->cpu->host->has_switches ? own->running_since > begin : own->stream != span->stream;
    return (may_have_left && span->action->family.owner == OWNED_BY_THREAD) ||
           loss_window_overlaps(&span->stream->losses, begin, end) ||
           loss_window_overlaps(&own->stream->losses, begin, end);
}

static ALWAYS_INLINE bool can_pair(const struct pairing *pairing, const struct open_span *span)
{
    return pairing->event->time >= span->begin && span->boot == span->stream->boot &&
           !may_have_lost(pairing, span);
}

/* Returns whether the span counts as a whole one. */
static ALWAYS_INLINE bool report_end(const struct pairing *pairing, const struct open_span *span,
                                     uint64_t child_time, bool is_nested)
{
    struct pairer *pairer = pairing->pairer;
    const struct span_listener *listener = &pairer->listener;
    const struct event_thread *own = pairing->own;
    uint64_t duration = (uint64_t)pairing->event->time - (uint64_t)span->begin;
    const struct span_end end = { pairing->event, pairing->event->time, duration - MIN(child_time, duration),
                                  is_nested };
    if (!own->is_in_range || !(span->is_selected || own->is_selected))
        return false;
    pairer->unmatched_ends += span->is_early && own->is_selected;
    if (span->is_early ? listener->open : listener->whole)
        (span->is_early ? listener->open : listener->whole)(listener->context, span, &end, pairing->err);
    return !span->is_early;
}

static NEVER_INLINE void report_change(const struct pairing *pairing, struct span_stack *stack,
                                       uint32_t index)
{
    const struct span_listener *listener = &pairing->pairer->listener;
    const struct open_span *lowest = stack->items;
    struct stack_change change = { pairing->event->time, 0,
                                   pairing->own->is_selected ? &stack->items[index] : NULL };
    if (UNLIKELY(loss_window_overlaps(&pairing->pairer->system->all_losses, lowest->begin, change.time) ||
                 lowest->boot != lowest->stream->boot)) {
        change.first_certain = stack->count;
        while (change.first_certain > lowest_searched(stack) &&
               can_pair(pairing, &stack->items[change.first_certain - 1]))
            change.first_certain--;
    }
    listener->changing(listener->context, stack, &change, pairing->err);
}

static ALWAYS_INLINE bool end_at(const struct pairing *pairing, struct span_stack *stack, uint32_t index)
{
    struct open_span *span = &stack->items[index];
    bool is_nested = index + 1 == stack->count;
    if (UNLIKELY(!can_pair(pairing, span))) {
        discard_at(pairing, stack, index);
        return false;
    }
    if (pairing->pairer->listener.changing)
        report_change(pairing, stack, index);
    uint64_t child_time = span->child_time, duration = (uint64_t)pairing->event->time - (uint64_t)span->begin;
    for (uint32_t i = index + 1; i < stack->count; i++)
        child_time += stack->items[i].child_time;
    bool is_counted = report_end(pairing, span, child_time, is_nested);
    /* A span that overlaps this one will give the span below the rest of the time. */
    if (index)
        span[-1].child_time +=
            is_nested ? duration : (uint64_t)span[1].begin - (uint64_t)MIN(span->begin, span[1].begin);
    pass_on_same_name_time(stack, index, is_counted ? duration : span->same_name_time);
    stack->awaits_twin_end = span->has_twin;
    release(pairing->pairer, span);
    span_stack_remove(stack, index, 1);
    return true;
}

static ALWAYS_INLINE bool has_other_key(const struct open_span *span, bool has_key, uint64_t key)
{
    /* rt_sigreturn() restores the registers, so it returns with the number -1. */
    return has_key && span->has_key && span->key != key &&
           !(key == UINT64_MAX && span->action->family.is_syscall);
}

/* perf may record a system call twice, by its number and by its name. The record with the name has the
 * arguments by their names too, so that one is kept. */
static NEVER_INLINE bool merge_twin(const struct pairing *pairing, const struct span_action *action,
                                    struct open_span *first)
{
    uint64_t key = 0;
    bool has_key = probe_bits(action->keys, pairing->access, pairing->event, &key);
    if (!first->action->rule->may_have_twin || first->has_twin ||
        first->action->family.is_numbered == action->family.is_numbered || has_other_key(first, has_key, key))
        return false;
    if (first->action->family.is_numbered) {
        const struct open_span old = *first;
        release(pairing->pairer, first);
        fill_span(pairing, action, first);
        first->begin = old.begin;
        first->depth = old.depth;
        first->names_below = old.names_below;
        first->is_early = old.is_early;
        first->is_selected |= old.is_selected;
    }
    first->is_selected |= pairing->own->is_selected;
    return first->has_twin = true;
}

static NEVER_INLINE void discard_oldest(const struct pairing *pairing, struct span_stack *stack)
{
    for (uint32_t i = 0; i < MOST_NESTED_SPANS / 2; i++)
        discard(pairing, &stack->items[i]);
    span_stack_remove(stack, 0, MOST_NESTED_SPANS / 2);
    pairing->pairer->overflow_count += MOST_NESTED_SPANS / 2;
}

static ALWAYS_INLINE bool begin_on(const struct pairing *pairing, const struct span_action *action,
                                   struct span_stack *stack)
{
    if (stack->count && action->family.order == SPANS_FOLLOW) {
        if (action->rule->may_have_twin && merge_twin(pairing, action, &stack->items[stack->count - 1]))
            return true;
        discard_from(pairing, stack, lowest_searched(stack), action);
    }
    if (UNLIKELY(stack->count == MOST_NESTED_SPANS))
        discard_oldest(pairing, stack);
    struct open_span *span = span_stack_push(stack);
    if (!span)
        return fail_memory(pairing->err);
    fill_span(pairing, action, span);
    stack->awaits_twin_end = false;
    if (stack->count > 1) {
        span->depth = stack->count - 1;
        span->names_below = span[-1].names_below | span_name_bit(span[-1].name);
    }
    return true;
}

static ALWAYS_INLINE bool end_on(const struct pairing *pairing, const struct span_action *action,
                                 struct span_stack *stack)
{
    uint64_t key = 0;
    bool has_key = probe_bits(action->keys, pairing->access, pairing->event, &key);
    for (uint32_t i = stack->count, last = lowest_searched(stack); i-- > last;) {
        const struct open_span *span = &stack->items[i];
        bool is_alike =
            span->action->family_id == action->family_id || (span->has_twin && action->rule->may_have_twin);
        if (!is_alike || has_other_key(span, has_key, key))
            continue;
        if (i + 1 < stack->count && action->family.order == SPANS_NEST)
            discard_from(pairing, stack, i + 1, action);
        return end_at(pairing, stack, i);
    }
    bool is_twin = stack->awaits_twin_end && action->rule->may_have_twin;
    stack->awaits_twin_end = false;
    return is_twin;
}

/* Until the scheduler tells which thread of the host has a local id, its spans are on a stack of their own.
 */
static NEVER_INLINE bool end_on_local_thread(const struct pairing *pairing, const struct span_action *action)
{
    struct span_stack *stack = pairer_stack(pairing->pairer, pairing->own->thread->local_thread, NULL);
    return stack ? end_on(pairing, action, stack) : fail_memory(pairing->err);
}

/* Interrupts are short, so one that may have lost its end does not hold the next. */
static NEVER_INLINE void discard_lost_interrupts(const struct pairing *pairing, struct span_stack *stack)
{
    while (stack->count && span_is_interrupt(&stack->items[stack->count - 1]) &&
           may_have_lost(pairing, &stack->items[stack->count - 1]))
        discard_at(pairing, stack, stack->count - 1);
}

static ALWAYS_INLINE bool pair_by_owner(const struct pairing *pairing, const struct span_action *action)
{
    struct pairer *pairer = pairing->pairer;
    const struct event_thread *own = pairing->own;
    const struct thread *thread = action->family.owner == OWNED_BY_THREAD ? own->thread : NULL;
    if (UNLIKELY(action->family.owner == OWNED_BY_THREAD && !thread)) {
        /* Under a kernel many threads share a CPU, so that is no guess at one. Nor is it for an event whose
         * local tid fits several of the host's threads. */
        const struct host *host = own->cpu->host;
        if (own->stream->model->is_kernel ||
            (host->has_host_ids && (host->has_switches || host->told_parts & 1U << PART_LOCAL_TID))) {
            pairer->threadless_count += own->is_in_range && !own->cpu->host->has_switches;
            return false;
        }
        pairer->has_guessed_threads |= own->who.cpu >= 0 && own->is_in_range;
    }
    struct span_stack *stack = pairer_stack(pairer, thread, own->cpu);
    if (!stack)
        return fail_memory(pairing->err);
    if (!thread && stack->count && !action->is_end)
        discard_lost_interrupts(pairing, stack);
    if (!action->is_end)
        return begin_on(pairing, action, stack);
    return end_on(pairing, action, stack) ||
           (thread && thread->local_thread && end_on_local_thread(pairing, action));
}

/* Joins the event's keys in `pairer->text`. False if it lacks one. */
static bool read_keys(const struct pairing *pairing, const struct span_action *action)
{
    struct buffer *out = &pairing->pairer->text;
    out->size = 0;
    for (size_t i = 0; i < action->key_count; i++) {
        uint64_t number;
        const char *text;
        size_t size;
        if (probe_bits(&action->keys[i], pairing->access, pairing->event, &number)) {
            store_le64((uint8_t *)&number, number);
            buffer_add(out, &number, sizeof number);
        } else if (probe_text(&action->keys[i], pairing->access, pairing->event, &text, &size)) {
            buffer_add(out, text, size);
            buffer_add_char(out, 0);
        } else {
            return false;
        }
    }
    const char *host = pairing->own->who.host;
    if (action->family.owner == OWNED_BY_HOST_KEY && host)
        buffer_add_text(out, host);
    return buffer_check(out, pairing->err);
}

static void discard_keyed(const struct pairing *pairing, struct keyed_span *keyed)
{
    discard(pairing, &keyed->span);
    keyed_spans_remove(&pairing->pairer->keyed, keyed);
}

static bool begin_keyed(const struct pairing *pairing, const struct span_action *action,
                        struct keyed_span *alike)
{
    struct pairer *pairer = pairing->pairer;
    struct open_span span;
    if (alike)
        discard_keyed(pairing, alike);
    if (pairer->keyed.count == MOST_KEYED_SPANS) {
        discard_keyed(pairing, pairer->keyed.oldest);
        pairer->overflow_count++;
    }
    fill_span(pairing, action, &span);
    span.key = event_place(pairing->event);
    if (read_keys(pairing, action) &&
        keyed_spans_add(&pairer->keyed, &span, buffer_text(&pairer->text), pairer->text.size))
        return true;
    release(pairer, &span);
    return fail_memory(pairing->err);
}

static bool end_keyed(const struct pairing *pairing, const struct span_action *action,
                      struct keyed_span *newest)
{
    struct pairer *pairer = pairing->pairer;
    struct keyed_span *keyed = newest;
    int64_t upid = pairing->own->who.upid;
    if (action->family.owner == OWNED_BY_KEY && upid >= 0 && newest->span.who.upid != upid) {
        keyed = keyed_spans_find_of_process(&pairer->keyed, newest, upid, pairing->err);
        pairer->has_missed_history = !keyed && !pass_has_history(pairer->pass);
        if (pairer->has_missed_history)
            return false;
        keyed = keyed ? keyed : newest;
    }
    if (!can_pair(pairing, &keyed->span)) {
        discard_keyed(pairing, keyed);
        return false;
    }
    report_end(pairing, &keyed->span, 0, false);
    release(pairer, &keyed->span);
    keyed_spans_remove(&pairer->keyed, keyed);
    return true;
}

static bool pair_by_key(const struct pairing *pairing, const struct span_action *action)
{
    struct pairer *pairer = pairing->pairer;
    bool seeks_alike = action->is_end || action->family.order == SPANS_FOLLOW;
    if (!read_keys(pairing, action))
        return false;
    struct keyed_span *alike = seeks_alike ? keyed_spans_find(&pairer->keyed, action->family_id,
                                                              buffer_text(&pairer->text), pairer->text.size)
                                           : NULL;
    return action->is_end ? alike && end_keyed(pairing, action, alike) : begin_keyed(pairing, action, alike);
}

/* A new thread returns from the call that its parent made, with the result 0. */
static bool is_childs_return(const struct pairing *pairing, const struct span_action *action)
{
    const runnel_event *event = pairing->event;
    const char *name = strrchr(action->event_name, '_');
    uint64_t number, result;
    name = name ? name + 1 : NULL;
    if (action->family.is_numbered && probe_bits(action->keys, pairing->access, event, &number))
        name = syscall_name(pairing->own->cpu->host->machine, number);
    if (!syscall_forks(name))
        return false;
    const struct probe probe = probe_for_payload(event->plan, "ret");
    return probe_bits(&probe, pairing->access, event, &result) && !result;
}

static NEVER_INLINE void count_unmatched(const struct pairing *pairing, const struct span_action *action)
{
    if (!action->is_end)
        pairing->pairer->unmatched_begins++;
    else if (!action->family.is_syscall || !is_childs_return(pairing, action))
        pairing->pairer->unmatched_ends++;
}

/* Returns whether the event is now part of a span. */
static ALWAYS_INLINE bool act(const struct pairing *pairing, const struct span_action *action)
{
    struct pairer *pairer = pairing->pairer;
    const struct event_thread *own = pairing->own;
    if (UNLIKELY(action->condition) &&
        !filter_holds(action->condition, &pairer->evaluator, pairing->event, &own->who))
        return false;
    bool is_keyed = span_owner_is_key(action->family.owner);
    bool is_taken = is_keyed ? pair_by_key(pairing, action) : pair_by_owner(pairing, action);
    if (!is_taken && own->is_selected && own->is_in_range)
        count_unmatched(pairing, action);
    return is_taken;
}

static NEVER_INLINE void learn_names(const struct pairing *pairing, const struct class_actions *actions)
{
    struct span_names *names = &pairing->pairer->actions.names;
    if (actions->name_rule)
        span_names_learn(names, actions->name_rule, pairing->event, pairing->own, pairing->err);
    else
        symbols_observe(names->finder.symbols, &pairing->event, 1, pairing->err);
}

/* Events before the range are paired too if all of them are read, so that spans which it cuts are known. */
static ALWAYS_INLINE bool is_paired_early(struct pairing *pairing)
{
    const struct host *host = pairing->own->cpu->host;
    if (UNLIKELY(pairing->host != host)) {
        pairing->host = host;
        pairing->range_begin = pass_range(pairing->pairer->pass, host).begin;
    }
    return pairing->pairer->pairs_early && pairing->event->time < pairing->range_begin;
}

static ALWAYS_INLINE void follow_program(struct pairing *pairing, enum exec_sign sign)
{
    const struct execs *execs = &pairing->pairer->actions.execs;
    const struct event_thread *own = pairing->own;
    const bool is_known =
        sign == SIGN_EXEC_ID && own->stream->model == execs->last_model && !execs->stored_count;
    if (!is_known && event_has_time(pairing->event) && (own->is_in_range || is_paired_early(pairing)))
        pairer_follow_program(pairing->pairer, sign, pairing->event->time, own, pairing->err);
}

static ALWAYS_INLINE void take_event(struct pairing *pairing)
{
    struct pairer *pairer = pairing->pairer;
    const runnel_event *event = pairing->event;
    const struct class_actions *actions = span_actions_of(&pairer->actions, event->plan, pairing->err);
    bool is_in_range = pairing->own->is_in_range, is_in_span = false;
    if (!actions)
        return;
    if (UNLIKELY(actions->name_rule || actions->tells_loads))
        learn_names(pairing, actions);
    if (UNLIKELY(actions->may_show_exec))
        follow_program(pairing, actions->exec_sign);
    if (UNLIKELY(!event_has_time(event))) {
        if (is_in_range && pairing->own->is_selected && (actions->first || pairer->listener.needs_times))
            pass_count_untimed(pairer->pass);
    } else if (actions->first && (LIKELY(is_in_range) || is_paired_early(pairing))) {
        for (const struct span_action *action = actions->first; action; action = action->next)
            is_in_span |= act(pairing, action);
    }
    if (pairer->listener.saw && (is_in_range || pairer->listener.sees_history))
        pairer->listener.saw(pairer->listener.context, event, pairing->own, is_in_span, pairing->err);
}

void pairer_take(void *context, const struct event_run *run, runnel_error *err)
{
    struct pairer *pairer = context;
    struct pairing pairing = { .pairer = pairer, .access = &pairer->evaluator.access, .err = err };
    for (size_t i = 0; i < run->count && !failed(err) && !pairer->has_missed_history; i++) {
        pairing.event = run->events[i];
        pairing.own = &run->threads[i];
        take_event(&pairing);
    }
    if (pairing.access->is_exhausted)
        fail_memory(err);
    if (failed(&pairer->failure))
        fail_with(err, &pairer->failure);
}
