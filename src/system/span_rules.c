#include "system/span_rules.h"

#include "base/pattern.h"
#include "ctf/decode/locator.h"

enum { NAME_ROOM = 512 };

/* A tracer's rule, as it fits the name of one class. */
struct fit {
    const struct span_rule *rule;
    bool is_end;
    char begin[NAME_ROOM], end[NAME_ROOM]; /* The rule's, with the stem in place of the `*`. */
    const char *stem;
    int stem_size;
    const struct event_class *partner;
};

static const char *const correlation_keys[MOST_SPAN_KEYS] = { "correlation_id" };

/* The length of a name without a version such as "_V1". */
static size_t unversioned_size(const char *name)
{
    size_t size = strlen(name), end = size;
    while (end && name[end - 1] >= '0' && name[end - 1] <= '9')
        end--;
    return end < size && end > 2 && name[end - 2] == '_' && name[end - 1] == 'V' ? end - 2 : size;
}

static void index_model(struct span_matcher *matcher, const struct model *model, runnel_error *err)
{
    if (map_get(&matcher->models, (const void *)&model, sizeof(void *)))
        return;
    const void *key = arena_copy(&matcher->arena, (const void *)&model, sizeof(void *), err);
    if (key)
        map_put(&matcher->models, &matcher->arena, key, sizeof(void *), model, err);
    for (size_t i = 0; i < model->event_count && !failed(err); i++) {
        const char *name = event_class_name(model->events[i]);
        map_put(&matcher->classes_by_name, &matcher->arena, name, unversioned_size(name), model->events[i],
                err);
    }
}

/* A source that grows gains models, so this is done again when their number has changed. */
static void index_catalog(struct span_matcher *matcher, runnel_error *err)
{
    const struct catalog *catalog = matcher->catalog;
    for (size_t i = 0; matcher->models.count < catalog->model_count && i < catalog->model_count; i++)
        index_model(matcher, catalog->models[i], err);
}

const struct event_class *span_matcher_class(struct span_matcher *matcher, const char *name,
                                             runnel_error *err)
{
    index_catalog(matcher, err);
    return map_get(&matcher->classes_by_name, name, unversioned_size(name));
}

static bool find_stem(const char *pattern, const char *name, size_t size, struct fit *fit)
{
    size_t before = 0;
    while (pattern[before] && pattern[before] != '*' && pattern[before] == name[before])
        before++;
    if (pattern[before] != '*') {
        fit->stem = "";
        fit->stem_size = 0;
        return !pattern[before] && before == size;
    }
    size_t after = strlen(pattern + before + 1);
    fit->stem = name + before;
    fit->stem_size = (int)(size - before - after);
    return size >= before + after && memcmp(pattern + before + 1, name + size - after, after) == 0;
}

static bool has_stem_on_both_sides(const struct span_rule *rule)
{
    return strchr(rule->begin, '*') && strchr(rule->end, '*');
}

static void spell(char name[NAME_ROOM], const char *pattern, const struct fit *fit)
{
    const char *star = strchr(pattern, '*');
    char *to = mempcpy(name, pattern, star ? (size_t)(star - pattern) : 0);
    strcpy(mempcpy(to, fit->stem, star ? (size_t)fit->stem_size : 0), /* NOLINT: stems are short enough. */
           star ? star + 1 : pattern);
}

static const struct span_rule *user_rules_of(const struct span_matcher *matcher)
{
    static const struct span_rule none = { 0 };
    return matcher->user_rules && matcher->user_rules->span_rules ? matcher->user_rules->span_rules : &none;
}

static bool is_taken_by_user(const struct span_matcher *matcher, const char *begin, const char *end)
{
    for (const struct span_rule *rule = user_rules_of(matcher); rule->begin; rule++)
        if (name_matches(begin, rule->begin) && name_matches(end, rule->end))
            return true;
    return false;
}

/* A rule counts only if the trace has its other class too, and no rule of the user's pairs the two. An end
 * that many begins share counts in any case. */
static bool is_in_force(const struct span_matcher *matcher, const char *name, struct fit *fit)
{
    spell(fit->begin, fit->rule->begin, fit);
    spell(fit->end, fit->rule->end, fit);
    fit->partner = map_get_text(&matcher->classes_by_name, fit->is_end ? fit->begin : fit->end);
    const char *other = fit->partner ? event_class_name(fit->partner) : fit->is_end ? fit->begin : fit->end;
    if (fit->rule->needs_key && !(fit->partner && event_field_at_path(fit->partner, fit->rule->keys[0])))
        return false;
    return (fit->partner || (fit->is_end && !has_stem_on_both_sides(fit->rule))) &&
           !is_taken_by_user(matcher, fit->is_end ? other : name, fit->is_end ? name : other);
}

static bool find_fit(const struct span_matcher *matcher, const char *name, struct fit *fit)
{
    size_t size = unversioned_size(name);
    for (const struct vocabulary *const *tracer = tracer_vocabularies; *tracer && size < NAME_ROOM / 2;
         tracer++)
        for (fit->rule = (*tracer)->span_rules; fit->rule && fit->rule->begin; fit->rule++)
            for (int side = 0; side < 2; side++) {
                fit->is_end = side;
                if (find_stem(side ? fit->rule->end : fit->rule->begin, name, size, fit) &&
                    is_in_force(matcher, name, fit))
                    return true;
            }
    return false;
}

/* How long the stem is that a user's two names share, if the rest is one word in each; else 0. */
static size_t shared_stem_size(const struct span_rule *rule)
{
    const char *cut = strrchr(rule->begin, '_');
    size_t size = cut ? (size_t)(cut - rule->begin) : 0;
    bool is_shared = size && strcmp(rule->begin, rule->end) != 0 &&
                     strncmp(rule->begin, rule->end, size + 1) == 0 && !strchr(rule->end + size + 1, '_');
    return is_shared ? size : 0;
}

/* How many rules would be named after the stem alone. */
static size_t count_rules_of_stem(const struct span_matcher *matcher, const char *stem, size_t size)
{
    struct fit wanted = { .stem = stem, .stem_size = (int)size }, found;
    const struct span_rule *counted = NULL;
    size_t count = 0;
    for (const struct span_rule *rule = user_rules_of(matcher); rule->begin; rule++)
        count += !rule->name && shared_stem_size(rule) == size && memcmp(rule->begin, stem, size) == 0;
    for (const struct vocabulary *const *tracer = tracer_vocabularies; *tracer && size < NAME_ROOM / 2;
         tracer++)
        for (const struct span_rule *rule = (*tracer)->span_rules; rule && rule->begin; rule++) {
            if (*rule->name || !has_stem_on_both_sides(rule))
                continue;
            spell(wanted.begin, rule->begin, &wanted);
            const struct event_class *cls = map_get_text(&matcher->classes_by_name, wanted.begin);
            if (cls && find_fit(matcher, event_class_name(cls), &found) && found.rule == rule &&
                rule != counted)
                count++, counted = rule;
        }
    return count;
}

static const struct span_family *find_family(struct span_matcher *matcher, const struct span_family *wanted,
                                             runnel_error *err)
{
    struct span_family *family = wanted->id ? map_get_text(&matcher->families, wanted->id) : NULL;
    if (family || !wanted->id || !(family = arena_copy(&matcher->arena, wanted, sizeof *wanted, err)))
        return family;
    return map_put_text(&matcher->families, &matcher->arena, family->id, family, err) ? family : NULL;
}

static bool has_correlation_id(const struct event_class *cls)
{
    return cls && event_field_at_path(cls, correlation_keys[0]);
}

static struct span_role role_by_tracer(struct span_matcher *matcher, const struct event_class *cls,
                                       const struct fit *fit, runnel_error *err)
{
    struct arena *arena = &matcher->arena;
    const struct span_rule *rule = fit->rule;
    bool is_named_by_stem = !*rule->name && has_stem_on_both_sides(rule);
    bool is_correlated = is_named_by_stem && has_correlation_id(cls) && has_correlation_id(fit->partner);
    const struct span_family family = {
        .id = arena_printf(arena, err, "%s%s", has_stem_on_both_sides(rule) ? fit->end : rule->end,
                           is_correlated ? " by correlation_id" : ""),
        .owner = is_correlated ? OWNED_BY_KEY : rule->owner,
        .order = rule->order,
        .is_syscall = rule->is_syscall,
        .is_numbered = rule->naming == NAME_SYSCALL,
    };
    bool is_ambiguous =
        is_named_by_stem && !fit->is_end &&
        (!fit->stem_size || count_rules_of_stem(matcher, fit->stem, (size_t)fit->stem_size) > 1);
    return (struct span_role){
        .rule = rule,
        .family = find_family(matcher, &family, err),
        .partner = fit->partner,
        .name = is_ambiguous ? arena_printf(arena, err, "%s..%s", fit->begin, fit->end)
                             : arena_printf(arena, err, "%s%.*s", rule->name, fit->stem_size, fit->stem),
        .keys = is_correlated ? correlation_keys : rule->keys,
        .is_end = fit->is_end,
    };
}

static const char *name_by_user(struct span_matcher *matcher, const struct span_rule *rule, runnel_error *err)
{
    size_t stem_size = shared_stem_size(rule), twins = 0;
    if (rule->name)
        return rule->name;
    if (stem_size && count_rules_of_stem(matcher, rule->begin, stem_size) == 1)
        return arena_copy(&matcher->arena, rule->begin, stem_size, err);
    for (const struct span_rule *other = user_rules_of(matcher); other->begin; other++)
        twins += strcmp(other->begin, rule->begin) == 0 && strcmp(other->end, rule->end) == 0;
    bool shows_key = twins > 1 && rule->keys[0];
    return arena_printf(&matcher->arena, err, "%s..%s%s%s", rule->begin, rule->end, shows_key ? " by " : "",
                        shows_key ? rule->keys[0] : "");
}

static const struct event_class *first_class_like(const struct model *model, const char *pattern)
{
    for (size_t i = 0; i < model->event_count; i++)
        if (name_matches(event_class_name(model->events[i]), pattern))
            return model->events[i];
    return NULL;
}

/* A cut stores the id with its open spans, and may be read with other rules. So it holds all that the rule
 * says. */
const char *span_matcher_user_id(struct span_matcher *matcher, const struct span_rule *rule,
                                 runnel_error *err)
{
    const char *const words[] = { rule->begin, rule->end, rule->name, rule->label, rule->where };
    struct buffer id = { 0 };
    buffer_printf(&id, "rule %td %d", rule - user_rules_of(matcher), (int)rule->owner);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        buffer_printf(&id, "\n%s", words[i] ? words[i] : "");
    for (size_t i = 0; i < MOST_SPAN_KEYS && rule->keys[i]; i++)
        buffer_printf(&id, "\n%s %s", rule->keys[i], rule->end_keys[i] ? rule->end_keys[i] : rule->keys[i]);
    const char *copy = buffer_check(&id, err) ? arena_copy(&matcher->arena, id.data, id.size, err) : NULL;
    buffer_free(&id);
    return copy;
}

static struct span_role role_by_user(struct span_matcher *matcher, const struct event_class *cls,
                                     const struct span_rule *rule, bool is_end, runnel_error *err)
{
    const struct span_family family = {
        .id = span_matcher_user_id(matcher, rule, err),
        .owner = rule->owner,
        .order = rule->order,
        .is_users = true,
    };
    return (struct span_role){
        .rule = rule,
        .family = find_family(matcher, &family, err),
        .partner = first_class_like(cls->stream->model, is_end ? rule->begin : rule->end),
        .name = name_by_user(matcher, rule, err),
        .keys = is_end && rule->end_keys[0] ? rule->end_keys : rule->keys,
        .is_end = is_end,
    };
}

static void push_role(struct span_matcher *matcher, const struct span_role **first, struct span_role role,
                      runnel_error *err)
{
    role.next = *first;
    *first = failed(err) ? NULL : arena_copy(&matcher->arena, &role, sizeof role, err);
}

struct class_roles {
    const struct event_class *cls;
    const struct span_role *first;
};

const struct span_role *span_roles_of(struct span_matcher *matcher, const struct event_class *cls,
                                      runnel_error *err)
{
    cls = event_original(cls);
    struct class_roles *roles = map_get(&matcher->roles, (const void *)&cls, sizeof(void *));
    if (roles || !(roles = ARENA_NEW(&matcher->arena, struct class_roles, 1, err)))
        return roles ? roles->first : NULL;
    struct fit fit;
    roles->cls = cls;
    index_catalog(matcher, err);
    index_model(matcher, cls->stream->model, err);
    bool has_fit = cls->identity.name && find_fit(matcher, cls->identity.name, &fit);
    for (int is_end = 0; is_end <= 1; is_end++) {
        if (has_fit && fit.is_end == is_end)
            push_role(matcher, &roles->first, role_by_tracer(matcher, cls, &fit, err), err);
        for (const struct span_rule *rule = user_rules_of(matcher); rule->begin; rule++)
            if (name_matches(event_class_name(cls), is_end ? rule->end : rule->begin))
                push_role(matcher, &roles->first, role_by_user(matcher, cls, rule, is_end, err), err);
    }
    map_put(&matcher->roles, &matcher->arena, (const void *)&roles->cls, sizeof(void *), roles, err);
    return failed(err) ? NULL : roles->first;
}

const struct span_name_rule *span_name_rule_of(const struct event_class *cls)
{
    for (const struct vocabulary *const *tracer = tracer_vocabularies; *tracer; tracer++)
        for (const struct span_name_rule *rule = (*tracer)->span_name_rules; rule && rule->event; rule++)
            if (strcmp(rule->event, event_class_name(cls)) == 0)
                return rule;
    return NULL;
}

void span_matcher_free(struct span_matcher *matcher)
{
    arena_free(&matcher->arena);
}
