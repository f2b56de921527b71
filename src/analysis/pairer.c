#include "analysis/pairer.h"

#include <stdlib.h>

/* How far down a stack an end looks for its begin, so that ends with none cannot make pairing quadratic. */
enum { MOST_SEARCHED = 1024 };

/* One event being paired. */
struct turn {
    struct pairer *pairer;
    struct field_access *access;
    const runnel_event *event;
    const struct actor *actor;
    bool is_selected;
    runnel_error *err;
};

static bool heeds(void *context, const struct event_class *cls)
{
    const struct pairer *pairer = context;
    return pairer->listener.saw || span_rules_heed(&pairer->rules, cls);
}

/* Names are given when a program starts, which is before most ranges of time. */
static void read_from_start_for_names(struct pairer *pairer)
{
    const struct catalog *catalog = &pairer->rules.reader->catalog;
    struct wide *begin = &pairer->rules.reader->selection.range.begin;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count && wide_fits_i64(*begin); j++)
            if (class_gives_span_names(&pairer->rules, catalog->models[i]->events[j])) {
                pairer->first_time = (int64_t)begin->low;
                *begin = WIDE_MIN;
            }
}

bool pairer_init(struct pairer *pairer, runnel_reader *reader, const struct span_listener *listener,
                 runnel_error *err)
{
    *pairer = (struct pairer){ .listener = *listener, .first_time = INT64_MIN };
    if (!runnel_reader_track_threads(reader, err) || !span_rules_init(&pairer->rules, reader, err))
        return false;
    struct selection *selection = &reader->selection;
    selection->heeds = heeds;
    selection->heeds_context = pairer;
    selection->is_deferred = true;
    pairer->limit = pairer->left = selection->limit;
    selection->limit = UINT64_MAX;
    return true;
}

static void give_up(struct pairer *pairer, const struct open_span *span, runnel_error *err)
{
    pairer->unmatched_begins += span->is_selected;
    if (pairer->listener.given_up)
        pairer->listener.given_up(pairer->listener.context, span, err);
}

static void give_up_oldest(struct pairer *pairer, struct span_stack *stack, uint32_t count, runnel_error *err)
{
    for (uint32_t i = 0; i < count; i++)
        give_up(pairer, &stack->items[i], err);
    span_stack_remove(stack, 0, count);
}

/* Those of one rule, from `first` up. */
static void give_up_above(const struct turn *turn, struct span_stack *stack, uint32_t first,
                          const struct span_rule *rule)
{
    for (uint32_t i = stack->count; i-- > first;)
        if (stack->items[i].part->rule == rule) {
            give_up(turn->pairer, &stack->items[i], turn->err);
            span_stack_remove(stack, i, 1);
        }
}

static void give_up_keyed(struct pairer *pairer, size_t left, runnel_error *err)
{
    while (pairer->keyed.count > left) {
        give_up(pairer, &pairer->keyed.oldest->span, err);
        keyed_spans_remove(&pairer->keyed, pairer->keyed.oldest);
    }
}

static ALWAYS_INLINE void fill_span(const struct turn *turn, const struct span_part *part,
                                    struct open_span *span, uint32_t depth)
{
    struct pairer *pairer = turn->pairer;
    const struct span_name *name =
        part->rule->naming ? span_name_of_event(&pairer->rules, part, turn->event, turn->actor, turn->err)
                           : NULL;
    span->part = part;
    span->name = name ? name : part->name;
    span->begin = turn->event->time;
    span->has_key = probe_bits(&part->key, turn->access, turn->event, &span->key);
    span->actor = *turn->actor;
    span->depth = depth;
    span->is_selected = turn->is_selected;
    span->note = NULL;
    if (pairer->listener.began)
        pairer->listener.began(pairer->listener.context, span, turn->event, turn->err);
}

/* The span's own end, and the begin that this end belongs to, may both be missing. If its thread may have
 * left the processor, any stream may have lost them. With no scheduler to ask, only a change of stream tells
 * of that. */
static ALWAYS_INLINE bool may_have_lost(const struct turn *turn, const struct open_span *span)
{
    const struct selection *selection = &turn->pairer->rules.reader->selection;
    const struct actor *actor = turn->actor;
    int64_t begin = span->begin, end = turn->event->time;
    if (LIKELY(!course_has_gap(&selection->tracker->all_streams, begin, end)))
        return false;
    bool may_have_left =
        selection->follows_scheduler ? actor->running_since > begin : actor->course != span->actor.course;
    return (may_have_left && span->part->rule->owner == OWNED_BY_THREAD) ||
           course_has_gap(span->actor.course, begin, end) || course_has_gap(actor->course, begin, end);
}

static ALWAYS_INLINE bool end_span(const struct turn *turn, const struct open_span *span, bool is_nested)
{
    struct pairer *pairer = turn->pairer;
    if (turn->event->time < span->begin || may_have_lost(turn, span)) {
        give_up(pairer, span, turn->err);
        return false;
    }
    const struct span_end end = { turn->event, span->is_selected || turn->is_selected, is_nested };
    pairer->listener.ended(pairer->listener.context, span, &end, turn->err);
    return true;
}

static bool pair_by_key(const struct turn *turn, const struct span_part *part)
{
    struct pairer *pairer = turn->pairer;
    uint64_t number;
    const char *key = (const char *)&number;
    size_t size = sizeof number;
    if (!probe_bits(&part->key, turn->access, turn->event, &number) &&
        !probe_text(&part->key, turn->access, turn->event, &key, &size))
        return false;
    if (part->is_end) {
        struct keyed_span *open = keyed_spans_find(&pairer->keyed, part->rule, key, size);
        bool is_paired = open && end_span(turn, &open->span, false);
        if (open)
            keyed_spans_remove(&pairer->keyed, open);
        return is_paired;
    }
    give_up_keyed(pairer, MOST_KEYED_SPANS - 1, turn->err);
    struct keyed_span *open = keyed_spans_add(&pairer->keyed, part, key, size);
    if (open)
        fill_span(turn, part, &open->span, 0);
    return open || fail_memory(turn->err);
}

static ALWAYS_INLINE bool begin_on(const struct turn *turn, const struct span_part *part,
                                   struct span_stack *stack)
{
    if (part->rule->order == SPANS_FOLLOW && stack->count)
        give_up_above(turn, stack, stack->count - MIN(stack->count, MOST_SEARCHED), part->rule);
    if (UNLIKELY(stack->count == MOST_NESTED_SPANS))
        give_up_oldest(turn->pairer, stack, MOST_NESTED_SPANS / 2, turn->err);
    struct open_span *span = span_stack_push(stack);
    if (span)
        fill_span(turn, part, span, stack->count - 1);
    return span || fail_memory(turn->err);
}

static ALWAYS_INLINE bool end_on(const struct turn *turn, const struct span_part *part,
                                 struct span_stack *stack)
{
    const struct span_rule *rule = part->rule;
    uint64_t key;
    bool has_key = probe_bits(&part->key, turn->access, turn->event, &key);
    for (uint32_t i = stack->count, last = i - MIN(i, MOST_SEARCHED); i-- > last;) {
        const struct open_span *span = &stack->items[i];
        const struct span_rule *other = span->part->rule;
        /* Two rules may share their end, as _begin and _start do. */
        bool is_alike = part->name ? span->part->name == part->name && other->order == rule->order &&
                                         (other == rule || rule->order == SPANS_OVERLAP)
                                   : other == rule;
        if (!is_alike || (has_key && span->has_key && span->key != key))
            continue;
        if (i + 1 < stack->count && rule->order == SPANS_NEST)
            give_up_above(turn, stack, i + 1, rule);
        bool is_paired = end_span(turn, span, i + 1 == stack->count);
        span_stack_remove(stack, i, 1);
        return is_paired;
    }
    return false;
}

/* NULL if the owner is not known. In a kernel many threads share a stream, so that is no guess at one. */
static ALWAYS_INLINE struct span_stack *stack_of(const struct turn *turn, enum span_owner owner)
{
    struct pairer *pairer = turn->pairer;
    const struct actor *actor = turn->actor;
    bool is_of_thread = owner == OWNED_BY_THREAD && actor->thread;
    if (UNLIKELY(owner == OWNED_BY_THREAD && !is_of_thread)) {
        if (actor->is_in_kernel)
            return NULL;
        pairer->has_guessed_threads |= actor->who.cpu >= 0;
    }
    struct span_stack *stack =
        is_of_thread ? ARRAY_AT(&pairer->thread_stacks, struct span_stack, actor->thread->index)
                     : ARRAY_AT(&pairer->cpu_stacks, struct span_stack, actor->processor->index);
    if (!stack)
        fail_memory(turn->err);
    return stack;
}

static ALWAYS_INLINE bool take_part(const struct turn *turn, const struct span_part *part)
{
    enum span_owner owner = part->rule->owner;
    struct span_stack *stack = owner == OWNED_BY_KEY ? NULL : stack_of(turn, owner);
    bool is_taken = owner == OWNED_BY_KEY ? pair_by_key(turn, part)
                    : !stack              ? false
                    : part->is_end        ? end_on(turn, part, stack)
                                          : begin_on(turn, part, stack);
    if (!is_taken)
        *(part->is_end ? &turn->pairer->unmatched_ends : &turn->pairer->unmatched_begins) +=
            turn->is_selected;
    return is_taken;
}

static ALWAYS_INLINE void take_event(struct turn *turn)
{
    struct pairer *pairer = turn->pairer;
    const runnel_event *event = turn->event;
    struct sieve *sieve = &pairer->rules.reader->sieve;
    const struct class_parts *parts = span_rules_of(&pairer->rules, event->plan, turn->err);
    const struct verdict *verdict = sieve_verdict(sieve, event->plan, turn->err);
    if (!parts || !verdict)
        return;
    if (UNLIKELY(parts->gives_names))
        span_names_learn(&pairer->rules, event, turn->actor, turn->err);
    if (event->time < pairer->first_time)
        return;
    turn->is_selected = verdict_holds(verdict, sieve, event, &turn->actor->who);
    pairer->left -= turn->is_selected;
    bool is_in_span = false, has_time = event->time != TIME_NONE && event->time != TIME_WIDE;
    for (const struct span_part *part = parts->first; part && has_time; part = part->next)
        is_in_span |= take_part(turn, part);
    if (pairer->listener.saw)
        pairer->listener.saw(pairer->listener.context, event, turn->actor, turn->is_selected, is_in_span,
                             turn->err);
}

static void give_up_all(struct pairer *pairer, runnel_error *err)
{
    const struct array *tables[] = { &pairer->thread_stacks, &pairer->cpu_stacks };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (size_t j = 0; j < tables[i]->capacity; j++) {
            struct span_stack *stack = (struct span_stack *)tables[i]->items + j;
            give_up_oldest(pairer, stack, stack->count, err);
            free(stack->items);
            *stack = (struct span_stack){ 0 };
        }
    give_up_keyed(pairer, 0, err);
}

bool pairer_step(struct pairer *pairer, runnel_error *err)
{
    runnel_reader *reader = pairer->rules.reader;
    const runnel_event *const *run;
    if (!reader->has_started)
        read_from_start_for_names(pairer);
    size_t count = pairer->left ? reader_take(reader, &run, err) : 0;
    if (!count) {
        give_up_all(pairer, err);
        return false;
    }
    const struct actor *actors = reader_actors(reader, run);
    struct turn turn = { .pairer = pairer, .access = &reader->sieve.evaluator.access, .err = err };
    for (size_t i = 0; i < count && pairer->left && !failed(err); i++) {
        turn.event = run[i];
        turn.actor = &actors[i];
        take_event(&turn);
    }
    return sieve_check(&reader->sieve, err);
}

void pairer_free(struct pairer *pairer)
{
    runnel_reader *reader = pairer->rules.reader;
    runnel_error over = { .code = RUNNEL_USAGE };
    give_up_all(pairer, &over);
    if (reader) {
        reader->selection.heeds = NULL;
        reader->selection.is_deferred = false;
        reader->selection.limit = pairer->limit;
        if (pairer->first_time != INT64_MIN)
            reader->selection.range.begin = wide_from_i64(pairer->first_time);
    }
    array_free(&pairer->thread_stacks);
    array_free(&pairer->cpu_stacks);
    keyed_spans_free(&pairer->keyed);
    span_rules_free(&pairer->rules);
}
