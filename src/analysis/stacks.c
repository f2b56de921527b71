/* Choosing what a trace's stacks are made of, and saying what they lack. */
#include "analysis/stacks_private.h"
#include "trace/learn_symbols.h"

#include <inttypes.h>

/* What the classes of a trace can give. */
struct material {
    bool has_spans, has_chains, has_switches, has_chains_of_switches;
};

static void survey_class(struct material *material, struct pass *pass, const struct event_class *cls,
                         runnel_error *err)
{
    struct conventions *conventions = &pass_system(pass)->conventions;
    struct class_facts facts;
    if (!conventions_class(conventions, cls, &facts, err))
        return;
    bool is_switch = facts.sched && sched_kind_is_switch(facts.sched->kind);
    for (const struct span_role *role = span_roles_of(&conventions->spans, cls, err); role; role = role->next)
        material->has_spans |= !span_owner_is_key(role->family->owner);
    material->has_switches |= is_switch;
    if (class_has_call_chain(cls)) {
        material->has_chains |= query_wants_class(pass_query(pass), cls);
        material->has_chains_of_switches |= is_switch || class_samples_switches(cls);
    }
}

static struct material survey(struct pass *pass, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(pass_trace(pass));
    /* A source that grows may declare its events later. */
    bool grows = trace_hub(pass_trace(pass)) != NULL;
    struct material material = { .has_spans = grows, .has_switches = grows };
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count && !failed(err); j++)
            survey_class(&material, pass, catalog->models[i]->events[j], err);
    return material;
}

static void tell_doubts(const struct stacks *stacks)
{
    struct pass *pass = stacks->pass;
    if (stacks->endless_count && !stacks->is_optional)
        pass_doubt(pass,
                   "the end of %" PRIu64
                   " span%s is not known, so some time counts for a caller, or not at all",
                   stacks->endless_count, plural(stacks->endless_count));
    if (stacks->doubted_count)
        pass_doubt(pass, "spans that were open while events were lost are shown as [unknown]");
    if (stacks->chainless_count)
        pass_doubt(pass,
                   "%" PRIu64 " sample%s no callers; build with -fno-omit-frame-pointer, and record with "
                   "`perf record --call-graph fp`",
                   stacks->chainless_count, stacks->chainless_count == 1 ? " has" : "s have");
    if (stacks->unreturned_count)
        pass_doubt(
            pass,
            "%" PRIu64
            " wait%s left out, as switches were lost or not recorded; record all tasks (perf record -a, or "
            "trace-cmd without -F and -P), or add perf's --switch-events",
            stacks->unreturned_count, stacks->unreturned_count == 1 ? " is" : "s are");
    if (stacks->tree.has_overflowed)
        pass_doubt(pass, "some stacks lack their inner frames, past a depth of %d or past %d frames in all",
                   MOST_STACK_DEPTH, MOST_STACK_NODES);
    if (stacks->finder.symbols)
        symbols_tell_gaps(stacks->finder.symbols, pass_trace(pass));
}

static void finish(void *context, runnel_error *err)
{
    struct stacks *stacks = context;
    for (size_t i = 0; i < stacks->source_count; i++)
        stack_node_sort(&stacks->sources[i]->root);
    for (size_t i = 0; i < stacks->owner_count; i++)
        stack_node_sort(&stacks->owners[i]->root);
    tell_doubts(stacks);
    if (stacks->finish)
        stacks->finish(stacks, err);
}

static bool check_material(const struct stacks *stacks, const struct material *material, runnel_error *err)
{
    if (stacks->is_off_cpu ? material->has_switches
                           : material->has_spans || (material->has_chains && !stacks->wants_spans))
        return true;
    if (stacks->is_optional)
        return false;
    if (stacks->is_off_cpu)
        return fail(
            err, RUNNEL_NOT_FOUND,
            "this trace has no scheduler's events; record with `perf record -a -g -e sched:sched_switch`, "
            "with `trace-cmd record -T -e sched_switch`, or with `lttng enable-event -k sched_switch` and "
            "`lttng add-context -k -t callstack-kernel`");
    return fail(err, RUNNEL_NOT_FOUND,
                "this trace has no %snested spans; record with `perf record -g` or `trace-cmd record -p "
                "function_graph`, or build with -finstrument-functions and use `runnel record --functions`. "
                "With LTTng, preload liblttng-ust-cyg-profile.so and `lttng enable-event -u 'lttng_ust_*'`",
                stacks->wants_spans ? "" : "call chains and no ");
}

bool stacks_begin(struct stacks *stacks, struct pass *pass, runnel_error *err)
{
    if (failed(err))
        return false;
    const struct material material = survey(pass, err);
    stacks->pass = pass;
    stacks->wants_spans |= pass_query(pass)->rules.span_rules != NULL;
    if (failed(err) || !check_material(stacks, &material, err))
        return !failed(err);
    bool uses_chains =
        !stacks->wants_spans && (stacks->is_off_cpu ? material.has_chains_of_switches : material.has_chains);
    if (uses_chains && !call_chains_begin(stacks, err))
        return false;
    if (stacks->is_off_cpu || !uses_chains) {
        if (!(stacks->timed = stacks_source(stacks, stacks->is_off_cpu ? "off-cpu" : "spans", err)))
            return false;
        stacks->timed->is_timed = true;
    }
    bool is_ready = stacks->is_off_cpu ? off_cpu_weigh(stacks, uses_chains, err)
                    : uses_chains      ? call_chains_sample(stacks, err)
                                       : span_stacks_weigh(stacks, err);
    return is_ready && pass_add(pass, &(struct observer){ stacks, .finish = finish }, err);
}

static bool is_better_source(const struct stack_source *a, const struct stack_source *b)
{
    return a->is_tracepoint != b->is_tracepoint ? b->is_tracepoint : a->root.total > b->root.total;
}

const struct stack_source *stacks_choose_source(const struct stacks *stacks)
{
    const struct stack_source *best = NULL;
    for (size_t i = 0; i < stacks->source_count; i++)
        if (stacks->sources[i]->root.total && (!best || is_better_source(stacks->sources[i], best)))
            best = stacks->sources[i];
    if (best && stacks->source_count > 1)
        pass_doubt(
            stacks->pass,
            "%zu kinds of event have call chains, and only the samples of \"%s\" are shown; select an event "
            "to see its own",
            stacks->source_count, best->name);
    return best;
}

void stacks_free(struct stacks *stacks)
{
    struct array *arrays[] = { &stacks->frames_by_index, &stacks->chain, &stacks->bases, &stacks->absences };
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        array_free(arrays[i]);
    plan_cache_free(&stacks->chain_classes);
    pairer_free(&stacks->pairer);
    recent_chains_free(&stacks->recent_chains);
    symbol_finder_free(&stacks->finder);
    symbols_free(stacks->own_symbols);
    field_access_free(&stacks->access);
    stack_tree_free(&stacks->tree);
}
