#include "system/counters.h"

#include "base/pattern.h"
#include "system/field_names.h"

#include <math.h>

struct bound_counter {
    const struct bound_counter *next;
    const char *name;
    struct probe value, by;
};

struct class_counters {
    bool is_bound;
    bool is_whole_payload; /* The event has no other field than those of its counters. */
    const struct bound_counter *first;
};

static const struct field_class *field_of_macro(const struct event_class *cls)
{
    const bool has_one_field = cls->payload && cls->payload->member_count == 1;
    return has_one_field ? field_at_path(cls->payload, "counter_value") : NULL;
}

static const struct field_class *field_by_rule(const struct event_class *cls, const struct counter_rule *rule)
{
    return name_matches(event_class_name(cls), rule->event) ? event_field_at_path(cls, rule->value) : NULL;
}

bool class_has_counters(const struct counter_reader *reader, const struct event_class *cls)
{
    for (const struct counter_rule *rule = reader->rules; rule && rule->event; rule++)
        if (field_by_rule(cls, rule))
            return true;
    return field_of_macro(cls) != NULL;
}

/* Gives where the next counter is to be linked. */
static const struct bound_counter **append(struct counter_reader *reader, const struct bound_counter **link,
                                           const struct bound_counter *counter, runnel_error *err)
{
    struct bound_counter *copy =
        failed(err) ? NULL : arena_copy(&reader->arena, counter, sizeof *counter, err);
    *link = copy;
    return copy ? &copy->next : link;
}

static const struct class_counters *bind_class(struct counter_reader *reader, const struct plan *plan,
                                               runnel_error *err)
{
    const struct event_class *cls = plan->cls;
    struct class_counters *own = PLAN_CACHE_ADD(&reader->classes, struct class_counters, plan);
    if (!own || own->is_bound)
        return own || fail_memory(err) ? own : NULL;
    const struct bound_counter **link = &own->first;
    for (const struct counter_rule *rule = reader->rules; rule && rule->event; rule++) {
        const struct field_class *field = field_by_rule(cls, rule);
        if (!field)
            continue;
        const struct bound_counter counter = {
            .name = rule->name
                        ? rule->name
                        : arena_printf(&reader->arena, err, "%s %s", event_class_name(cls), rule->value),
            .value = probe_for(plan, field),
            .by = probe_for(plan, rule->by ? event_field_at_path(cls, rule->by) : NULL),
        };
        link = append(reader, link, &counter, err);
    }
    own->is_whole_payload = field_of_macro(cls) != NULL;
    if (own->is_whole_payload && !own->first)
        append(reader, link,
               &(struct bound_counter){ NULL, event_class_name(cls),
                                        .value = probe_for(plan, field_of_macro(cls)) },
               err);
    own->is_bound = !failed(err);
    return own->is_bound ? own : NULL;
}

bool counters_read(struct counter_reader *reader, const runnel_event *event, counter_handler *handler,
                   void *context, runnel_error *err)
{
    const struct class_counters *own = bind_class(reader, event->plan, err);
    bool has_value = false;
    for (const struct bound_counter *counter = own ? own->first : NULL; counter; counter = counter->next) {
        struct counter_sample sample = { .name = counter->name };
        struct value value;
        if (!probe_value(&counter->value, &reader->access, event, &value) ||
            !value_as_double(&value, &sample.value) || !isfinite(sample.value))
            continue;
        reader->key.size = 0;
        if (probe_exists(&counter->by) &&
            field_add_as_name(&reader->key, &counter->by, &reader->access, event))
            sample.key = buffer_text(&reader->key);
        if (buffer_check(&reader->key, err))
            handler(context, &sample, err);
        has_value = true;
    }
    if (reader->access.is_exhausted)
        fail_memory(err);
    return has_value && own->is_whole_payload;
}

void counter_reader_free(struct counter_reader *reader)
{
    plan_cache_free(&reader->classes);
    field_access_free(&reader->access);
    buffer_free(&reader->key);
    arena_free(&reader->arena);
}
