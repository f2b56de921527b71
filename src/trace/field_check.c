#include "trace/field_check.h"

#include "base/suggest.h"
#include "ctf/decode/value.h"
#include "trace/query.h"

bool field_can_be_read(const struct field_class *cls, runnel_type type)
{
    if (cls->kind == FIELD_OPTIONAL || cls->kind == FIELD_VARIANT) {
        for (size_t i = 0; i < cls->member_count; i++)
            if (field_can_be_read(cls->members[i].cls, type))
                return true;
        return false;
    }
    if (type == RUNNEL_STRING)
        return field_is_text(cls);
    return cls->kind == FIELD_FLOAT ? type == RUNNEL_DOUBLE : field_is_number(cls);
}

static void suggest_members(struct suggestion *suggestion, const struct event_class *cls)
{
    for (enum scope scope = SCOPE_PACKET_CONTEXT; scope < SCOPE_COUNT; scope++) {
        const struct field_class *root = scope == SCOPE_EVENT_HEADER ? NULL : event_scope(cls, scope);
        for (size_t i = 0; root && i < root->member_count; i++)
            if (root->members[i].name)
                suggest(suggestion, root->members[i].name);
    }
}

bool field_check(const struct catalog *catalog, const char *events, const char *path, runnel_type type,
                 runnel_error *err)
{
    static const char *const type_names[] = { "", "an integer", "an integer", "a number", "a string" };
    struct suggestion suggestion = { .typed = path };
    const struct field_class *other = NULL;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct event_class *event = catalog->models[i]->events[j];
            if (!class_matches(event, events))
                continue;
            const struct field_class *cls = event_field_at_path(event, path);
            if (cls && field_can_be_read(cls, type))
                return true;
            other = cls ? cls : other;
            suggest_members(&suggestion, event);
        }
    if (other)
        return fail(err, RUNNEL_USAGE, "the %s \"%s\" of \"%s\" cannot be read as %s",
                    field_kind_name(other->kind), path, events, type_names[type]);
    return fail(err, RUNNEL_NOT_FOUND, "\"%s\" has no field \"%s\"%s", events, path,
                suggestion_hint(&suggestion));
}
