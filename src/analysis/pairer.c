/* Setting the pairer up, and what is still open at the end. */
#include "analysis/pairer_private.h"
#include "system/syscalls.h"
#include "trace/learn_symbols.h"

#include <inttypes.h>
#include <stdlib.h>

static enum class_use use_of(void *context, const struct event_class *cls)
{
    struct pairer *pairer = context;
    if (span_actions_want(&pairer->actions, cls, &pairer->failure))
        return pairer->pairs_early ? USE_ALWAYS : USE_IN_RANGE;
    return pairer->listener.saw ? USE_IN_RANGE : USE_NEVER;
}

void pairer_each_stack(const struct pairer *pairer, void (*visit)(void *context, struct span_stack *stack),
                       void *context)
{
    const struct array *tables[] = { &pairer->thread_stacks, &pairer->cpu_stacks };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (size_t j = 0; j < tables[i]->capacity; j++)
            visit(context, (struct span_stack *)tables[i]->items + j);
}

bool span_is_exit(const struct open_span *span)
{
    const char *colon = span->action->family.is_syscall ? strchr(span->name->text, ':') : NULL;
    return colon && syscall_exits(colon + 1);
}

struct finishing {
    struct pairer *pairer;
    int64_t until; /* TIME_NONE at the end of the reading. */
    runnel_error *err;
};

/* The streams that could have lost the span's end: its own if its owner cannot have moved, and else any. */
static const struct loss_window *losses_for(const struct pairer *pairer, const struct open_span *span,
                                            int64_t until)
{
    const struct cpu *cpu = span->cpu;
    bool has_stayed = cpu->host->has_switches ? span->thread && cpu_running_at(cpu, until) == span->thread &&
                                                    cpu->since <= span->begin
                                              : cpu->number < 0;
    enum span_owner owner = span->action->family.owner;
    return owner == OWNED_BY_CPU || (owner == OWNED_BY_THREAD && has_stayed) ? &span->stream->losses
                                                                             : &pairer->system->all_losses;
}

/* With no scheduler's events, only this tells that a thread is gone. INT64_MAX if it has made none. */
static int64_t find_exit_call(const struct pairer *pairer, const struct thread *thread)
{
    const struct span_stack *stack = pairer_thread_stack(pairer, thread);
    const struct open_span *top = stack && stack->count ? &stack->items[stack->count - 1] : NULL;
    return top && span_is_exit(top) ? top->begin : INT64_MAX;
}

/* Until when the span can have been open: the end of its program, of its host's trace or of the range, or its
 * thread's exit. */
static int64_t find_edge(const struct finishing *finishing, const struct open_span *span)
{
    const struct pairer *pairer = finishing->pairer;
    const struct host *host = span->cpu->host;
    const struct boot_times *times = system_boot(pairer->system, host, span->boot, finishing->err);
    int64_t edge = finishing->until;
    if (edge == TIME_NONE || span->boot != span->stream->boot)
        edge = times ? pass_clip(pairer->pass, host, times->all).end : span->begin;
    const struct thread *thread =
        span->thread && span->thread->host_thread ? span->thread->host_thread : span->thread;
    if (span->action->family.owner == OWNED_BY_THREAD && thread && thread->end != TIME_NONE)
        edge = MIN(edge, thread->end);
    else if (span->action->family.owner == OWNED_BY_THREAD && thread && !host->has_switches)
        edge = MIN(edge, find_exit_call(pairer, span->thread));
    return MAX(edge, span->begin);
}

/* A cut by a filter may lack any end, and one by threads lacks those of other threads. */
static bool cut_may_lack_end(const struct open_span *span)
{
    const struct cut *cut = span->stream->cut;
    return cut &&
           (cut->lacks_events || (cut_selects_threads(cut) && span->action->family.owner != OWNED_BY_THREAD &&
                                  (span->action->family.is_users || !cut->is_usable)));
}

/* A disk's interrupt comes in any task, so a recording that follows some has few ends of block requests. */
static bool tasks_may_lack_end(const struct pairer *pairer, const struct open_span *span)
{
    const struct model_facts *model = span->stream->model;
    return span->action->family.owner == OWNED_BY_HOST_KEY &&
           (system_lacks_switches(pairer->system) ||
            (model && (model->traits & TRAIT_FOLLOWS_TASKS || model->followed_count)));
}

/* Until when a span is known to have been open; TIME_NONE if it may have ended at any time. */
static int64_t find_open_end(const struct finishing *finishing, const struct open_span *span)
{
    const struct pairer *pairer = finishing->pairer;
    int64_t until = find_edge(finishing, span);
    const struct loss_window *losses = losses_for(pairer, span, until);
    bool is_known = span->begin >= losses->lost_until && span->begin < losses->doubt_from &&
                    !cut_may_lack_end(span) && !tasks_may_lack_end(pairer, span);
    return !is_known ? TIME_NONE : losses->doubt_from <= until ? losses->doubt_from - 1 : until;
}

/* Its thread has begun to exit, and has not left its CPU for good. */
static bool is_still_exiting(const struct open_span *span)
{
    const struct thread *thread = span->action->family.owner == OWNED_BY_THREAD ? span->thread : NULL;
    return thread && thread->is_exiting && !thread->has_ended && thread->key.host->has_switches;
}

/* `open_child` is when the next span of its stack began, if that is open too; else INT64_MAX. */
static void report_open(const struct finishing *finishing, const struct open_span *span, int64_t open_child)
{
    struct pairer *pairer = finishing->pairer;
    const int64_t until = find_open_end(finishing, span);
    bool is_known = until != TIME_NONE;
    pairer->unmatched_begins += span->is_selected && !span->is_early && !span_is_exit(span);
    if (!span->is_selected || !pairer->listener.open || failed(finishing->err) ||
        (span_is_interrupt(span) && loss_window_overlaps(&span->stream->losses, span->begin, span->begin)) ||
        (is_known && until < pass_range(pairer->pass, span->cpu->host).begin && !is_still_exiting(span)))
        return;
    uint64_t own_time = (uint64_t)MAX(MIN(until, open_child), span->begin) - (uint64_t)span->begin;
    const struct span_end end = { NULL, until, own_time - MIN(span->child_time, own_time),
                                  span->action->family.owner == OWNED_BY_THREAD ||
                                      span->action->family.owner == OWNED_BY_CPU };
    pairer->doubted_count += !is_known;
    pairer->listener.open(pairer->listener.context, span, &end, finishing->err);
}

static void report_last_change(const struct finishing *finishing, struct span_stack *stack)
{
    const struct pairer *pairer = finishing->pairer;
    struct stack_change change = { find_open_end(finishing, &stack->items[stack->count - 1]), stack->count,
                                   NULL };
    while (change.first_certain &&
           find_open_end(finishing, &stack->items[change.first_certain - 1]) != TIME_NONE)
        change.first_certain--;
    pairer->listener.changing(pairer->listener.context, stack, &change, finishing->err);
}

static void report_lowest(const struct finishing *finishing, struct span_stack *stack, uint32_t count)
{
    if (count && finishing->pairer->listener.changing)
        report_last_change(finishing, stack);
    for (uint32_t i = 0; i < count; i++)
        report_open(finishing, &stack->items[i],
                    i + 1 < stack->count ? stack->items[i + 1].begin : INT64_MAX);
}

static void report_stack(void *finishing, struct span_stack *stack)
{
    report_lowest(finishing, stack, stack->count);
}

void pairer_end_as_open(struct pairer *pairer, struct span_stack *stack, uint32_t count, int64_t until,
                        runnel_error *err)
{
    if (until >= pass_range(pairer->pass, stack->items->cpu->host).begin)
        report_lowest(&(struct finishing){ pairer, until, err }, stack, count);
    for (uint32_t i = 0; i < count; i++)
        free(stack->items[i].fields);
    pairer->open_count -= count;
    span_stack_remove(stack, 0, count);
}

static void tell_doubts(const struct pairer *pairer)
{
    const uint64_t doubted_count = pairer->doubted_count;
    struct pass *pass = pairer->pass;
    if (pass_query(pass)->symbols)
        symbols_tell_gaps(pass_query(pass)->symbols, pass_trace(pass));
    if (pairer->has_guessed_threads)
        pass_doubt(
            pass,
            "events that name no thread were paired by CPU, which is wrong if threads share one or move; "
            "record the context vtid");
    if (pairer->threadless_count)
        pass_doubt(pass,
                   "%" PRIu64
                   " of the kernel's events could not be paired, as their thread is not known; record "
                   "sched_switch, or the context tid",
                   pairer->threadless_count);
    if (pairer->overflow_count)
        pass_doubt(pass, "%" PRIu64 " begins were given up to make room, as too many were open at once",
                   pairer->overflow_count);
    if (doubted_count)
        pass_doubt(pass,
                   "the length of %" PRIu64
                   " open span%s is not known, as events that could end %s are missing",
                   doubted_count, plural(doubted_count), doubted_count == 1 ? "it" : "them");
}

static void finish(void *context, runnel_error *err)
{
    struct pairer *pairer = context;
    struct finishing finishing = { pairer, TIME_NONE, err };
    pairer_take_stored_execs(pairer, pass_end(pairer->pass), err);
    pairer_each_stack(pairer, report_stack, &finishing);
    for (const struct keyed_span *keyed = pairer->keyed.oldest; keyed; keyed = keyed->newer)
        report_open(&finishing, &keyed->span, INT64_MAX);
    tell_doubts(pairer);
    if (pairer->listener.finish && !failed(err))
        pairer->listener.finish(pairer->listener.context, err);
}

/* Lists the user's rules. The context points to the first of them, and loading moves it past those that the
 * checkpoint was made with too. */
static void describe_own_rules(struct section *section, void *context)
{
    const struct span_rule **rule = context;
    bool is_saving = section_is_saving(section);
    while (section_more(section, is_saving && *rule && (*rule)->begin)) {
        const char *own = *rule && (*rule)->begin
                              ? span_matcher_user_id(&section->system->conventions.spans, *rule, section->err)
                              : NULL;
        const char *saved = own;
        serialize_text(&section->serializer, &saved);
        if (failed(section->err))
            return;
        *rule += own && saved && strcmp(own, saved) == 0;
    }
}

static void save(void *context, enum save_moment moment, struct buffer *out, runnel_error *err)
{
    struct pairer *pairer = context;
    struct span_names *names = &pairer->actions.names;
    if (moment == SAVE_STATE) {
        checkpoint_save(out, "span names", pairer->system, span_names_describe, names, err);
        checkpoint_save(out, "open spans", pairer->system, pairer_describe, pairer, err);
        checkpoint_save(out, "programs", pairer->system, execs_describe_programs, &pairer->actions.execs,
                        err);
        const struct span_rule *rule = pass_query(pairer->pass)->rules.span_rules;
        if (rule)
            checkpoint_save(out, "own rules", pairer->system, describe_own_rules, (void *)&rule, err);
    } else if (query_selects_threads(pass_query(pairer->pass)) || names->final_names.count) {
        checkpoint_save(out, "final span names", pairer->system, span_names_describe_final, names, err);
    }
    if (moment == SAVE_SUMMARY && query_selects_threads(pass_query(pairer->pass)))
        checkpoint_save(out, "execs", pairer->system, execs_describe_found, &pairer->actions.execs, err);
}

static void load(void *context, const struct checkpoint *checkpoint, runnel_error *err)
{
    struct pairer *pairer = context;
    checkpoint_load(checkpoint, "final span names", pairer->system, span_names_describe_final,
                    &pairer->actions.names, err);
    checkpoint_load(checkpoint, "span names", pairer->system, span_names_describe, &pairer->actions.names,
                    err);
    checkpoint_load(checkpoint, "open spans", pairer->system, pairer_describe, pairer, err);
    checkpoint_load(checkpoint, "programs", pairer->system, execs_describe_programs, &pairer->actions.execs,
                    err);
    checkpoint_load(checkpoint, "execs", pairer->system, execs_describe_found, &pairer->actions.execs, err);
    const struct span_rule *new_rule = pass_query(pairer->pass)->rules.span_rules;
    if (new_rule)
        checkpoint_load(checkpoint, "own rules", pairer->system, describe_own_rules, (void *)&new_rule, err);
    if (new_rule && new_rule->begin && pairer->listener.open && checkpoint->time != INT64_MIN &&
        trace_catalog(pass_trace(pairer->pass))->cut_count)
        pass_doubt(pairer->pass,
                   "spans of your own rules that began before this trace was cut are not known");
}

/* The first function or callback of a name gets it as it is, so names depend on what came before. */
static bool names_need_history(const struct pass *pass)
{
    const struct catalog *catalog = trace_catalog(pass_trace(pass));
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++)
            if (span_name_rule_of(catalog->models[i]->events[j]))
                return true;
    return pass_query(pass)->symbols != NULL;
}

bool pairer_begin(struct pairer *pairer, struct pass *pass, const struct span_listener *listener,
                  runnel_error *err)
{
    *pairer = (struct pairer){ .pass = pass, .listener = *listener };
    if (failed(err))
        return false;
    pairer->system = pass_system(pass);
    pairer->pairs_early = !listener->may_skip_history || names_need_history(pass);
    span_actions_init(&pairer->actions, pass);
    const struct observer observer = {
        pairer, use_of, pairer_take, finish, .needs_history = pairer->pairs_early, .save = save, .load = load
    };
    return pass_add(pass, &observer, err);
}

struct span_stack *pairer_thread_stack(const struct pairer *pairer, const struct thread *thread)
{
    return ARRAY_FIND(&pairer->thread_stacks, struct span_stack, thread->index);
}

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

struct span_search {
    int64_t begin, end;
    bool is_found;
};

static void note_if_sought(void *context, const struct open_span *span, runnel_error *err)
{
    struct span_search *search = context;
    (void)err;
    search->is_found |= span->begin >= search->begin && span->begin <= search->end;
}

bool pairer_has_open_span(const struct pairer *pairer, int64_t begin, int64_t end)
{
    struct span_search search = { begin, end, false };
    pairer_each_open_span(pairer, note_if_sought, &search, &(runnel_error){ 0 });
    return search.is_found;
}

static void free_stack(void *unused, struct span_stack *stack)
{
    (void)unused;
    for (uint32_t i = 0; i < stack->count; i++)
        free(stack->items[i].fields);
    free(stack->items);
}

void pairer_free(struct pairer *pairer)
{
    pairer_each_stack(pairer, free_stack, NULL);
    for (const struct keyed_span *keyed = pairer->keyed.oldest; keyed; keyed = keyed->newer)
        free(keyed->span.fields);
    keyed_spans_free(&pairer->keyed);
    array_free(&pairer->thread_stacks);
    array_free(&pairer->cpu_stacks);
    evaluator_free(&pairer->evaluator);
    scope_writer_free(&pairer->payloads);
    buffer_free(&pairer->text);
    span_actions_free(&pairer->actions);
}
