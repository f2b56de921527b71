#include "analysis/span_actions.h"

void span_actions_init(struct span_actions *actions, struct pass *pass)
{
    struct symbols *symbols = pass_query(pass)->symbols;
    *actions = (struct span_actions){
        .names = { .system = pass_system(pass), .finder.symbols = symbols },
        .matcher = &pass_system(pass)->conventions.spans,
        /* The symbols of a trace that can be read twice are complete already. */
        .observes_loads = symbols && trace_is_one_pass(pass_trace(pass)),
    };
}

void span_actions_free(struct span_actions *actions)
{
    span_names_free(&actions->names);
    execs_free(&actions->execs);
    plan_cache_free(&actions->classes);
    arena_free(&actions->arena);
}

/* An exec id is read only at begins and ends, so that no other events need to be. */
static enum exec_sign find_exec_sign(struct span_actions *actions, const struct event_class *cls,
                                     runnel_error *err)
{
    const enum exec_sign sign = exec_sign_of(&actions->names.system->conventions, cls, err);
    return sign != SIGN_EXEC_ID || span_roles_of(actions->matcher, cls, err) ? sign : SIGN_NONE;
}

bool span_actions_want(struct span_actions *actions, const struct event_class *cls, runnel_error *err)
{
    return span_roles_of(actions->matcher, cls, err) || span_name_rule_of(cls) ||
           (actions->observes_loads && class_tells_loads(cls)) ||
           find_exec_sign(actions, cls, err) != SIGN_NONE;
}

static const struct filter *bind_condition(struct arena *arena, const char *text, const struct plan *plan,
                                           runnel_error *err)
{
    const struct expression *expression =
        expression_parse(arena, &(struct source_text){ "rule", text, strlen(text) }, err);
    struct filter *filter = expression ? ARENA_NEW(arena, struct filter, 1, err) : NULL;
    return filter && filter_narrow(filter, arena, expression, plan, true, err) ? filter : NULL;
}

static struct span_action *add_action(struct span_actions *actions, const struct span_role *role,
                                      const struct event_class *cls, runnel_error *err)
{
    const struct span_action action = {
        .family = *role->family,
        .family_id = role->family,
        .rule = role->rule,
        .event_name = cls->identity.name,
        .id_offset = role->family->is_users
                         ? (uint64_t)(role->rule - actions->matcher->user_rules->span_rules + 1) << 40
                         : 0,
        .is_end = role->is_end,
        .name = role->is_end ? NULL : span_name_of_rule(&actions->names, role->name, err),
    };
    return failed(err) ? NULL : arena_copy(&actions->arena, &action, sizeof action, err);
}

static void bind_fields(struct span_actions *actions, struct span_action *action,
                        const struct span_role *role, const struct plan *plan, runnel_error *err)
{
    const struct span_rule *rule = role->rule;
    for (; action->key_count < MOST_SPAN_KEYS && role->keys[action->key_count]; action->key_count++)
        action->keys[action->key_count] =
            probe_for(plan, event_field_at_path(plan->cls, role->keys[action->key_count]));
    action->label = probe_for_payload(plan, rule->label);
    if (rule->where && (!role->is_end || rule->end_has_where))
        action->condition = bind_condition(&actions->arena, rule->where, plan, err);
}

const struct class_actions *span_actions_bind(struct span_actions *actions, const struct plan *plan,
                                              runnel_error *err)
{
    struct class_actions *own = SHARED_CACHE_ADD(&actions->classes, struct class_actions, plan);
    if (!own) {
        fail_memory(err);
        return NULL;
    }
    const struct span_action **link = &own->first;
    for (const struct span_role *role = span_roles_of(actions->matcher, plan->cls, err); role;
         role = role->next) {
        struct span_action *action = add_action(actions, role, plan->cls, err);
        if (!action)
            return NULL;
        bind_fields(actions, action, role, plan, err);
        *link = action;
        link = &action->next;
    }
    own->name_rule = span_name_rule_of(plan->cls);
    own->tells_loads = actions->observes_loads && class_tells_loads(plan->cls);
    own->exec_sign = find_exec_sign(actions, plan->cls, err);
    own->may_show_exec = own->exec_sign != SIGN_NONE || actions->execs.stored_count;
    own->is_bound = !failed(err);
    return own->is_bound ? own : NULL;
}

const struct span_action *span_actions_find_begin(struct span_actions *actions, const char *event_name,
                                                  const char *family_id, runnel_error *err)
{
    const struct event_class *cls = span_matcher_class(actions->matcher, event_name, err);
    for (const struct span_role *role = cls ? span_roles_of(actions->matcher, cls, err) : NULL; role;
         role = role->next)
        if (!role->is_end && strcmp(role->family->id, family_id) == 0)
            return add_action(actions, role, cls, err);
    return NULL;
}
