#include "analysis/span_rules.h"

#include "reader/live.h"

#define SYSTEM_CALL "syscall:", OWNED_BY_THREAD, SPANS_FOLLOW
#define INTERRUPT "irq:", OWNED_BY_CPU, SPANS_NEST, "irq", NAME_TEXT, "name"
#define SOFT_INTERRUPT "softirq:", OWNED_BY_CPU, SPANS_FOLLOW, "vec", NAME_SOFTIRQ, "vec"
#define FUNCTION "", OWNED_BY_THREAD, SPANS_NEST, "addr", NAME_FUNCTION, "addr"
#define NO_FIELDS NULL, NAME_PLAIN, NULL
#define SUFFIX "", OWNED_BY_THREAD, SPANS_OVERLAP, NO_FIELDS

/* The first that fits a class, and whose other class is in the trace too, counts. */
static const struct span_rule built_in[] = {
    /* LTTng's kernel tracer, now and before 2.6. */
    { "syscall_entry_*", "syscall_exit_*", SYSTEM_CALL, NO_FIELDS },
    { "compat_syscall_entry_*", "compat_syscall_exit_*", SYSTEM_CALL, NO_FIELDS },
    { "sys_*", "exit_syscall", SYSTEM_CALL, NO_FIELDS },
    { "irq_handler_entry", "irq_handler_exit", INTERRUPT },
    { "irq_softirq_entry", "irq_softirq_exit", SOFT_INTERRUPT },
    { "softirq_entry", "softirq_exit", SOFT_INTERRUPT },
    /* perf. */
    { "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", SYSTEM_CALL, "id", NAME_NUMBER, "id" },
    { "syscalls:sys_enter_*", "syscalls:sys_exit_*", SYSTEM_CALL, NO_FIELDS },
    { "irq:irq_handler_entry", "irq:irq_handler_exit", INTERRUPT },
    { "irq:softirq_entry", "irq:softirq_exit", SOFT_INTERRUPT },
    /* -finstrument-functions. */
    { "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit", FUNCTION },
    { "lttng_ust_cyg_profile_fast:func_entry", "lttng_ust_cyg_profile_fast:func_exit", FUNCTION },
    /* ROS 2. */
    { "ros2:callback_start", "ros2:callback_end", "callback:", OWNED_BY_THREAD, SPANS_NEST, "callback",
      NAME_CALLBACK, "callback" },
    /* Zephyr, whose other events have the usual suffixes. */
    { "isr_enter", "isr_exit*", "isr", OWNED_BY_CPU, SPANS_NEST, NO_FIELDS },
    { "start_call", "end_call", "call:", OWNED_BY_THREAD, SPANS_NEST, "id", NAME_NUMBER, "id" },

    { "*_entry", "*_exit", SUFFIX },
    { "*_enter", "*_exit", SUFFIX },
    { "*_begin", "*_end", SUFFIX },
    { "*_start", "*_end", SUFFIX },
};

/* A built-in rule, as it fits one name. */
struct fit {
    const struct span_rule *rule;
    bool is_end;
    const char *stem; /* What the `*` stands for. */
    int stem_size;
};

enum { NAME_ROOM = 512 };

static bool fits(const char *pattern, const char *name, struct fit *fit)
{
    size_t size = strlen(name), before = strcspn(pattern, "*");
    size_t after = pattern[before] ? strlen(pattern + before + 1) : 0;
    if (size < before + after || size >= NAME_ROOM / 2 || strncmp(pattern, name, before) != 0)
        return false;
    fit->stem = name + before;
    fit->stem_size = (int)(size - before - after);
    return pattern[before] ? strcmp(pattern + before + 1, name + size - after) == 0 : size == before;
}

static void spell(char name[NAME_ROOM], const char *pattern, const struct fit *fit)
{
    size_t before = strcspn(pattern, "*");
    bool has_stem = pattern[before];
    snprintf(name, NAME_ROOM, "%.*s%.*s%s", (int)before, pattern, has_stem ? fit->stem_size : 0, fit->stem,
             pattern + before + has_stem);
}

static bool suits_any_begin(const struct span_rule *rule)
{
    return !strchr(rule->begin, '*') || !strchr(rule->end, '*');
}

static bool is_taken_by_user(const struct span_rules *rules, const char *begin, const char *end)
{
    for (size_t i = 0; i < rules->own_count; i++)
        if (name_matches(begin, rules->own[i]->begin) && name_matches(end, rules->own[i]->end))
            return true;
    return false;
}

/* A source that grows has classes that came after the rules. A tracer declares the two of a pair together. */
static bool has_class(const struct span_rules *rules, const struct model *model, const char *name)
{
    for (size_t i = 0; rules->reader->live && i < model->event_count; i++)
        if (model->events[i]->identity.name && strcmp(model->events[i]->identity.name, name) == 0)
            return true;
    return map_get_text(&rules->class_names, name) != NULL;
}

static bool is_in_force(const struct span_rules *rules, const struct model *model, const struct fit *fit)
{
    char begin[NAME_ROOM], end[NAME_ROOM];
    spell(begin, fit->rule->begin, fit);
    spell(end, fit->rule->end, fit);
    bool has_partner =
        has_class(rules, model, fit->is_end ? begin : end) || (fit->is_end && suits_any_begin(fit->rule));
    return has_partner && !is_taken_by_user(rules, begin, end);
}

static bool find_built_in(const struct span_rules *rules, const struct event_class *cls, struct fit *fit)
{
    const char *name = cls->identity.name;
    for (size_t i = 0; name && i < 2 * COUNT_OF(built_in); i++) {
        *fit = (struct fit){ .rule = &built_in[i / 2], .is_end = i % 2 };
        if (fits(fit->is_end ? fit->rule->end : fit->rule->begin, name, fit) &&
            is_in_force(rules, cls->stream->model, fit))
            return true;
    }
    return false;
}

bool span_rules_init(struct span_rules *rules, runnel_reader *reader, runnel_error *err)
{
    const struct catalog *catalog = &reader->catalog;
    *rules = (struct span_rules){ .reader = reader };
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const char *name = catalog->models[i]->events[j]->identity.name;
            if (name && !map_put_text(&rules->class_names, &rules->arena, name, name, err))
                return false;
        }
    return true;
}

void span_rules_free(struct span_rules *rules)
{
    arena_free(&rules->arena);
    symbol_finder_free(&rules->finder);
    array_free(&rules->classes);
    buffer_free(&rules->text);
}

/* A key is an integer or a string. */
static bool check_side(runnel_reader *reader, const char *pattern, const char *key, runnel_error *err)
{
    runnel_error as_string = { 0 };
    if (!key)
        return pattern_check(&reader->catalog, pattern, err) || live_excuse(reader, err);
    if (runnel_reader_field(reader, pattern, key, RUNNEL_STRING, &as_string))
        return true;
    return as_string.code == RUNNEL_USAGE ? runnel_reader_field(reader, pattern, key, RUNNEL_U64, err) != NULL
                                          : fail_with(err, &as_string);
}

/* What the two names start with, if the rest is one word in each; else both names. */
static const char *name_for(struct arena *arena, const char *begin, const char *end, runnel_error *err)
{
    const char *cut = strrchr(begin, '_');
    size_t size = cut ? (size_t)(cut - begin) : 0;
    if (size && strcmp(begin, end) != 0 && strncmp(begin, end, size + 1) == 0 && !strchr(end + size + 1, '_'))
        return arena_copy(arena, begin, size, err);
    return arena_printf(arena, err, "%s..%s", begin, end);
}

bool span_rules_add(struct span_rules *rules, const char *begin, const char *end, const char *key,
                    runnel_error *err)
{
    struct arena *arena = &rules->arena;
    if (!begin || !end)
        return fail(err, RUNNEL_USAGE, "a rule needs the names of its begin and of its end");
    if (!check_side(rules->reader, begin, key, err) || !check_side(rules->reader, end, key, err))
        return false;
    const struct span_rule rule = {
        .begin = arena_strdup(arena, begin, err),
        .end = arena_strdup(arena, end, err),
        .name = name_for(arena, begin, end, err),
        .owner = key ? OWNED_BY_KEY : OWNED_BY_THREAD,
        .key = key ? arena_strdup(arena, key, err) : NULL,
    };
    struct span_rule *copy = arena_copy(arena, &rule, sizeof rule, err);
    return !failed(err) && ARENA_PUSH(arena, rules->own, rules->own_count, copy, err);
}

bool span_rules_set_up(struct span_rules *rules, const struct span_setup *setup, runnel_error *err)
{
    rules->finder.symbols = setup->symbols;
    for (const struct span_rule *own = setup->rules; !failed(err) && own->begin; own++)
        span_rules_add(rules, own->begin, own->end, own->key, err);
    return !failed(err);
}

bool span_rules_heed(const struct span_rules *rules, const struct event_class *cls)
{
    struct fit fit;
    for (size_t i = 0; i < rules->own_count; i++)
        if (class_matches(cls, rules->own[i]->begin) || class_matches(cls, rules->own[i]->end))
            return true;
    return class_gives_span_names(rules, cls) || find_built_in(rules, cls, &fit);
}

static void add_part(struct span_rules *rules, const struct plan *plan, const struct fit *fit,
                     struct class_parts *parts, runnel_error *err)
{
    const struct span_rule *rule = fit->rule;
    rules->text.size = 0;
    buffer_printf(&rules->text, "%s%.*s", rule->name, fit->stem_size, fit->stem);
    const struct span_part part = {
        .next = parts->first,
        .rule = rule,
        .is_end = fit->is_end,
        .name = fit->is_end && suits_any_begin(rule) ? NULL : span_name_of_text(rules, err),
        .key = probe_for(plan, rule->key ? event_field_at_path(plan->cls, rule->key) : NULL),
        .label = probe_for_payload(plan, rule->label),
    };
    parts->first = arena_copy(&rules->arena, &part, sizeof part, err);
}

const struct class_parts *span_rules_bind(struct span_rules *rules, const struct plan *plan,
                                          runnel_error *err)
{
    struct class_parts *parts = ARRAY_AT(&rules->classes, struct class_parts, plan->number);
    struct fit fit;
    bool is_built_in = find_built_in(rules, plan->cls, &fit);
    if (!parts) {
        fail_memory(err);
        return NULL;
    }
    for (int is_end = 0; is_end <= 1; is_end++) {
        if (is_built_in && fit.is_end == is_end)
            add_part(rules, plan, &fit, parts, err);
        for (size_t i = 0; i < rules->own_count; i++)
            if (class_matches(plan->cls, is_end ? rules->own[i]->end : rules->own[i]->begin))
                add_part(rules, plan, &(struct fit){ rules->own[i], is_end, "", 0 }, parts, err);
    }
    parts->gives_names = class_gives_span_names(rules, plan->cls);
    parts->is_bound = !failed(err);
    return parts->is_bound ? parts : NULL;
}
