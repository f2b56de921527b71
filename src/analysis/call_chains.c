/* Call chains: the return addresses that a tracer found on the stack at an event. */
#include "analysis/stacks_private.h"
#include "base/pattern.h"
#include "trace/learn_symbols.h"

#include <inttypes.h>

/* In perf's chains, numbers from the last of these on say whose addresses follow. LTTng ends a chain that it
 * cut short with -1. */
#define MARK_OF_KERNEL ((uint64_t)-128)
#define MARK_OF_USER ((uint64_t)-512)
#define LEAST_MARK ((uint64_t)-4095)

enum code_owner { CODE_OF_OTHER, CODE_OF_KERNEL, CODE_OF_USER };

struct chain_class {
    bool is_bound, has_chain;
    struct probe kernel, user, marked, ip;
    struct stack_source *source; /* NULL until it has a sample. */
};

/* One event's chain being read. */
struct chain_reading {
    struct stacks *stacks;
    const runnel_event *event;
    struct address_space space;
    bool lacks_programs;
    size_t count;
    int64_t begin, end; /* When its addresses meant these frames. */
    runnel_error *err;
};

static const struct field_class *chain_field(const struct event_class *cls, const struct chain_rule *rule,
                                             const char *name)
{
    const struct field_class *field = !name                       ? NULL
                                      : rule->place == IN_CONTEXT ? context_member(cls, name)
                                                                  : field_at_path(cls->payload, name);
    return field && field->kind == FIELD_ARRAY && field_is_narrow_number(field_element(field)) ? field : NULL;
}

static const struct chain_rule *chain_rule_of(const struct event_class *cls)
{
    for (const struct vocabulary *const *each = tracer_vocabularies; *each; each++) {
        const struct chain_rule *rule = (*each)->chain_rule;
        if (rule && (chain_field(cls, rule, rule->kernel) || chain_field(cls, rule, rule->user) ||
                     chain_field(cls, rule, rule->marked)))
            return rule;
    }
    return NULL;
}

bool class_has_call_chain(const struct event_class *cls)
{
    return chain_rule_of(cls) != NULL;
}

static struct chain_class *class_of(struct stacks *stacks, const struct plan *plan, runnel_error *err)
{
    struct chain_class *own = PLAN_CACHE_ADD(&stacks->chain_classes, struct chain_class, plan);
    if (!own)
        fail_memory(err);
    if (!own || own->is_bound)
        return own;
    const struct chain_rule *rule = chain_rule_of(plan->cls);
    *own = (struct chain_class){ .is_bound = true, .has_chain = rule != NULL };
    if (rule) {
        own->kernel = probe_for(plan, chain_field(plan->cls, rule, rule->kernel));
        own->user = probe_for(plan, chain_field(plan->cls, rule, rule->user));
        own->marked = probe_for(plan, chain_field(plan->cls, rule, rule->marked));
        own->ip = probe_for_payload(plan, rule->ip);
    }
    return own;
}

static NEVER_INLINE const struct stack_frame *make_frame(struct stacks *stacks,
                                                         const struct function *function, runnel_error *err)
{
    enum frame_kind kind = function->is_in_kernel ? FRAME_KERNEL
                           : function->name       ? FRAME_CODE
                                                  : FRAME_UNKNOWN;
    const char *file = function->file ? function->file : "unknown";
    const char *name = function->name   ? function->name
                       : file[0] == '[' ? file
                                        : arena_printf(&stacks->tree.arena, err, "[%s]", file);
    return name ? stack_tree_frame(&stacks->tree, name, kind, err) : NULL;
}

static NEVER_INLINE const struct stack_frame *frame_of_address(struct chain_reading *reading,
                                                               uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "%#" PRIx64, address);
    return stack_tree_frame(&reading->stacks->tree, text, FRAME_CODE, reading->err);
}

/* A return address is that of the instruction after a call, which may be in the next function. */
static ALWAYS_INLINE bool add_frame(struct chain_reading *reading, enum code_owner owner, uint64_t address,
                                    bool is_return)
{
    struct stacks *stacks = reading->stacks;
    const struct function *function =
        owner == CODE_OF_KERNEL
            ? function_find_in_kernel(&stacks->finder, reading->event, address - is_return)
            : function_find_lasting(&stacks->finder, &reading->space, address - is_return, &reading->begin,
                                    &reading->end);
    const struct stack_frame **known =
        function ? ARRAY_AT(&stacks->frames_by_index, const struct stack_frame *, function->index) : NULL;
    const struct stack_frame **slot = ARRAY_AT(&stacks->chain, const struct stack_frame *, reading->count);
    if (!known || !slot)
        return fail_memory(reading->err);
    if (UNLIKELY(!*known))
        *known = make_frame(stacks, function, reading->err);
    /* With no maps at all, the addresses are all that a person has to go by. */
    *slot = reading->lacks_programs && owner == CODE_OF_USER ? frame_of_address(reading, address) : *known;
    /* Nothing tells a file's nameless functions apart, so a run of them is one frame. */
    reading->count += function->name || !reading->count || slot[-1] != *slot;
    return *slot != NULL;
}

static void read_chain(struct chain_reading *reading, const struct probe *probe, enum code_owner owner,
                       bool has_marks)
{
    struct value chain;
    if (!probe_value(probe, &reading->stacks->access, reading->event, &chain))
        return;
    const struct field_class *element = field_element(chain.cls);
    const uint64_t stride = field_stride(element);
    bool is_return = false;
    for (uint64_t i = 0; i < chain.count && !failed(reading->err); i++) {
        const uint64_t address = field_read(element, chain.base, chain.position + i * stride);
        if (address >= LEAST_MARK && has_marks) {
            owner = address == MARK_OF_KERNEL ? CODE_OF_KERNEL
                    : address == MARK_OF_USER ? CODE_OF_USER
                                              : CODE_OF_OTHER;
            is_return = false;
        } else if (address && address < LEAST_MARK && owner != CODE_OF_OTHER) {
            add_frame(reading, owner, address, is_return);
            is_return = true;
        }
    }
}

/* `key` is NULL for a chain that cannot be remembered. */
static NEVER_INLINE struct stack_node *look_up_frames(struct chain_reading *reading,
                                                      const struct chain_class *own, struct stack_node *node,
                                                      const struct chain_key *key)
{
    struct stacks *stacks = reading->stacks;
    uint64_t ip;
    reading->lacks_programs = symbols_lack_programs(stacks->finder.symbols);
    read_chain(reading, &own->kernel, CODE_OF_KERNEL, false);
    read_chain(reading, &own->user, CODE_OF_USER, false);
    read_chain(reading, &own->marked, CODE_OF_USER, true);
    const bool is_empty = !reading->count;
    if (is_empty && probe_bits(&own->ip, &stacks->access, reading->event, &ip)) {
        stacks->chainless_count++;
        add_frame(reading, ip >> 63 ? CODE_OF_KERNEL : CODE_OF_USER, ip, false);
    }
    if (stacks->access.is_exhausted)
        fail_memory(reading->err);
    const struct stack_frame *const *frames = (const struct stack_frame *const *)stacks->chain.items;
    while (reading->count)
        node = stack_tree_child(&stacks->tree, node, frames[--reading->count], reading->err);
    if (key && !is_empty && !failed(reading->err))
        recent_chains_add(&stacks->recent_chains, key, node, reading->begin, reading->end, reading->err);
    return failed(reading->err) ? NULL : node;
}

/* False if the addresses are not in whole bytes. */
static bool find_bytes(const struct chain_reading *reading, const struct probe *probe,
                       struct chain_part *part)
{
    struct value chain;
    if (!probe_value(probe, &reading->stacks->access, reading->event, &chain))
        return true;
    const struct field_class *element = field_element(chain.cls);
    *part = (struct chain_part){ chain.base + chain.position / 8, (size_t)(chain.count * element->bits / 8) };
    return (chain.position | element->bits) % 8 == 0 && field_stride(element) == element->bits;
}

static struct stack_node *node_of_chain(struct stacks *stacks, const struct chain_class *own,
                                        struct stack_node *base, const runnel_event *event,
                                        const struct thread *thread, runnel_error *err)
{
    struct chain_reading reading = { stacks, event, .begin = INT64_MIN, .end = INT64_MAX, .err = err };
    if (!address_space_of_event(&stacks->finder, &stacks->access, event, thread, &reading.space))
        fail_memory(err);
    if (failed(err))
        return NULL;
    struct chain_key key = { base, event->plan, event->packet->origin->model, reading.space.map,
                             .maps_version = symbols_maps(stacks->finder.symbols)->version };
    const bool has_key = find_bytes(&reading, &own->kernel, &key.parts[0]) &&
                         find_bytes(&reading, &own->user, &key.parts[1]) &&
                         find_bytes(&reading, &own->marked, &key.parts[2]);
    struct stack_node *known = has_key ? recent_chains_find(&stacks->recent_chains, &key, event->time) : NULL;
    return known ? known : look_up_frames(&reading, own, base, has_key ? &key : NULL);
}

struct stack_node *call_chain_node(struct stacks *stacks, struct stack_node *base, const runnel_event *event,
                                   const struct thread *thread, runnel_error *err)
{
    const struct chain_class *own = class_of(stacks, event->plan, err);
    return !own ? NULL : own->has_chain ? node_of_chain(stacks, own, base, event, thread, err) : base;
}

bool class_samples_switches(const struct event_class *cls)
{
    static const char *const patterns[] = { "sched:sched_switch", "context-switches*", "cs", "cs:*", "cs/*" };
    for (size_t i = 0; cls->identity.name && i < COUNT_OF(patterns); i++)
        if (name_matches(cls->identity.name, patterns[i]))
            return class_has_call_chain(cls);
    return false;
}

bool class_is_stack_entry(const struct event_class *cls)
{
    return cls->identity.name && strcmp(cls->identity.name, "ftrace:kernel_stack") == 0;
}

/* The recording has named the functions already, if it has the kernel's symbols. */
struct stack_node *stack_entry_node(struct stacks *stacks, struct stack_node *base, const runnel_event *event,
                                    runnel_error *err)
{
    const struct probe probe = probe_for_payload(event->plan, "caller_symbols");
    struct value names;
    if (!probe_value(&probe, &stacks->access, event, &names) || names.cls->kind != FIELD_ARRAY ||
        field_element(names.cls)->kind != FIELD_STRING) {
        if (stacks->access.is_exhausted)
            fail_memory(err);
        return NULL;
    }
    struct buffer scratch = { 0 }, name = { 0 };
    struct stack_node *node = base;
    for (uint64_t i = names.count; node && i--;) {
        const struct value text = value_child(&names, i);
        size_t size;
        const uint8_t *bytes = value_text(&text, &scratch, &size);
        name.size = 0;
        buffer_add(&name, bytes, size);
        const struct stack_frame *frame =
            stack_tree_frame(&stacks->tree, buffer_text(&name), FRAME_KERNEL, err);
        node = frame && buffer_check(&scratch, err) && buffer_check(&name, err)
                   ? stack_tree_child(&stacks->tree, node, frame, err)
                   : NULL;
    }
    buffer_free(&scratch);
    buffer_free(&name);
    return node;
}

static bool add_source(struct stacks *stacks, struct chain_class *own, const struct event_class *cls,
                       runnel_error *err)
{
    own->source = stacks_source(stacks, event_class_name(cls), err);
    if (own->source)
        own->source->is_tracepoint =
            !probe_exists(&own->marked) || field_at_path(cls->payload, "common_type");
    return own->source != NULL;
}

static void take_samples(void *context, const struct event_run *run, runnel_error *err)
{
    struct stacks *stacks = context;
    for (size_t i = 0; i < run->count && !failed(err); i++) {
        const runnel_event *event = run->events[i];
        const struct event_thread *by = &run->threads[i];
        struct chain_class *own =
            by->is_selected && by->is_in_range ? class_of(stacks, event->plan, err) : NULL;
        if (!own || !own->has_chain || (!own->source && !add_source(stacks, own, event->plan->cls, err)))
            continue;
        struct stack_node *base = stacks_base(stacks, own->source, by->thread, &by->who, event->time, err);
        struct stack_node *node = node_of_chain(stacks, own, base, event, by->thread, err);
        if (node)
            node->self++;
    }
}

static enum class_use use_of_samples(void *unused, const struct event_class *cls)
{
    (void)unused;
    return class_has_call_chain(cls) ? USE_IN_RANGE : USE_NEVER;
}

bool call_chains_sample(struct stacks *stacks, runnel_error *err)
{
    return pass_add(stacks->pass, &(struct observer){ stacks, use_of_samples, .take = take_samples }, err);
}

static enum class_use use_of_loads(void *unused, const struct event_class *cls)
{
    (void)unused;
    return class_tells_loads(cls) ? USE_ALWAYS : USE_NEVER;
}

static void take_loads(void *symbols, const struct event_run *run, runnel_error *err)
{
    symbols_observe(symbols, run->events, run->count, err);
}

bool call_chains_begin(struct stacks *stacks, runnel_error *err)
{
    struct trace *trace = pass_trace(stacks->pass);
    struct symbols *symbols = pass_query(stacks->pass)->symbols;
    if (!symbols) {
        symbols = stacks->own_symbols = symbols_new(&(struct symbol_settings){ .is_optional = true }, err);
        if (!symbols || !symbols_learn(symbols, trace, err))
            return false;
    }
    stacks->finder.symbols = symbols;
    const struct observer loads = { symbols, use_of_loads, take_loads, .needs_history = true };
    return !trace_is_one_pass(trace) || pass_add(stacks->pass, &loads, err);
}
