#include "trace/query.h"

#include "base/pattern.h"
#include "base/suggest.h"
#include "trace/field_check.h"
#include "trace/filter/filter.h"

#include <inttypes.h>

bool class_matches(const struct event_class *cls, const char *pattern)
{
    return name_matches(event_class_name(cls), pattern);
}

bool pattern_check(const struct catalog *catalog, const char *pattern, runnel_error *err)
{
    struct suggestion suggestion = { .typed = pattern };
    if (catalog->is_part)
        return true;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++)
            if (class_matches(catalog->models[i]->events[j], pattern))
                return true;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const char *name = catalog->models[i]->events[j]->identity.name;
            const char *colon = name ? strchr(name, ':') : NULL;
            /* People leave out the provider. */
            if (colon && strcmp(colon + 1, pattern) == 0)
                return fail(err, RUNNEL_NOT_FOUND, "no event is named \"%s\"; did you mean \"%s\"?", pattern,
                            name);
            if (name)
                suggest(&suggestion, name);
        }
    return fail(err, RUNNEL_NOT_FOUND, "no event is named \"%s\"%s", pattern,
                strchr(pattern, ',') ? "; give each pattern by itself, with no commas"
                                     : suggestion_hint(&suggestion));
}

bool query_add_pattern(struct query *query, struct arena *arena, struct trace *trace,
                       struct name_pattern pattern, runnel_error *err)
{
    if (!pattern_check(trace_catalog(trace), pattern.text, err) && !trace_excuse(trace, err))
        return false;
    pattern.text = arena_strdup(arena, pattern.text, err);
    return pattern.text && ARENA_PUSH(arena, query->patterns, query->pattern_count, pattern, err);
}

bool query_wants_class(const struct query *query, const struct event_class *cls)
{
    bool is_included = false, must_be_included = false;
    for (size_t i = 0; i < query->pattern_count; i++) {
        const struct name_pattern *pattern = &query->patterns[i];
        bool matches = class_matches(cls, pattern->text);
        if (matches && pattern->excludes)
            return false;
        is_included |= matches;
        must_be_included |= !pattern->excludes;
    }
    return is_included || !must_be_included;
}

static bool add_filter(struct query *query, struct arena *arena, struct trace *trace, enum filter_kind kind,
                       const char *text, runnel_error *err)
{
    const struct source_text source = { "filter", text, strlen(text) };
    const struct expression *expression = expression_parse(arena, &source, err);
    if (!expression || (kind == FILTER_WHERE &&
                        !filter_check(expression, trace_catalog(trace), NULL, &query->rules, &source, err) &&
                        !trace_excuse(trace, err)))
        return false;
    expression =
        expression_join(arena, kind == FILTER_WHERE ? DO_AND : DO_OR, query->filters[kind], expression, err);
    query->filters[kind] = expression ? expression : query->filters[kind];
    return expression != NULL;
}

bool query_add_filter(struct query *query, struct arena *arena, struct trace *trace, const char *text,
                      runnel_error *err)
{
    return add_filter(query, arena, trace, FILTER_WHERE, text, err);
}

bool query_add_id(struct query *query, struct arena *arena, struct trace *trace, enum filter_kind kind,
                  int64_t id, runnel_error *err)
{
    struct id_set *set = kind == FILTER_TID ? &query->tids : &query->pids;
    const char *name = kind == FILTER_TID ? "tid" : "pid";
    char text[64];
    if (id < 0)
        return fail(err, RUNNEL_USAGE, "a %s is never negative", name);
    if (!set->is_limited &&
        !catalog_tells(trace_catalog(trace), &query->rules, kind == FILTER_TID ? PART_TID : PART_PID, err))
        error_set(err, RUNNEL_NOT_FOUND,
                  "the events of this trace have no %s; record the context v%s, or the kernel's sched_switch",
                  name, name);
    if (failed(err) && !trace_excuse(trace, err))
        return false;
    snprintf(text, sizeof text, "$ctx.%s == %" PRId64, name, id);
    set->is_limited = true;
    return add_filter(query, arena, trace, kind, text, err) &&
           ARENA_PUSH(arena, set->ids, set->count, id, err);
}

/* A key is an integer or a string. */
static bool check_span_side(struct trace *trace, const char *pattern, const char *key, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(trace);
    runnel_error as_string = { 0 };
    if (pattern_check(catalog, pattern, err) && key &&
        !field_check(catalog, pattern, key, RUNNEL_STRING, &as_string)) {
        if (as_string.code == RUNNEL_USAGE)
            field_check(catalog, pattern, key, RUNNEL_U64, err);
        else
            fail_with(err, &as_string);
    }
    return !failed(err) || trace_excuse(trace, err);
}

/* A rule of a file may say more than these do, and then has spans of its own. */
static bool is_same_rule(const struct span_rule *rule, const char *begin, const char *end, const char *key)
{
    bool has_same_key = rule->keys[0] && key ? strcmp(rule->keys[0], key) == 0 : rule->keys[0] == key;
    return strcmp(rule->begin, begin) == 0 && strcmp(rule->end, end) == 0 && has_same_key && !rule->keys[1] &&
           !rule->name && !rule->where && rule->owner == (key ? OWNED_BY_KEY : OWNED_BY_THREAD);
}

bool query_add_span_rule(struct query *query, struct arena *arena, struct trace *trace, const char *begin,
                         const char *end, const char *key, runnel_error *err)
{
    const struct span_rule *old = query->rules.span_rules;
    size_t count = 0;
    if (!begin || !end)
        return fail(err, RUNNEL_USAGE, "a rule needs the names of its begin and of its end");
    if (!check_span_side(trace, begin, key, err) || !check_span_side(trace, end, key, err))
        return false;
    for (; old && old[count].begin; count++)
        if (is_same_rule(&old[count], begin, end, key))
            return true;
    struct span_rule *rules = ARENA_NEW(arena, struct span_rule, count + 2, err);
    if (!rules)
        return false;
    for (size_t i = 0; i < count; i++)
        rules[i] = old[i];
    rules[count] = (struct span_rule){ arena_strdup(arena, begin, err), arena_strdup(arena, end, err),
                                       .owner = key ? OWNED_BY_KEY : OWNED_BY_THREAD,
                                       .keys = { key ? arena_strdup(arena, key, err) : NULL } };
    query->rules.span_rules = failed(err) ? old : rules;
    return !failed(err);
}
