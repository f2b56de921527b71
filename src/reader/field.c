/* Field handles. Each binds to a class when it first meets one of its events. */
#include "reader/live.h"

#include "base/suggest.h"
#include "reader/value.h"

#include <stdlib.h>

enum binding_state { UNBOUND, ABSENT, PRESENT };

struct field_binding {
    uint64_t mask; /* Not 0: an integer that one load reads, `offset` into the body. */
    uint64_t sign; /* Its sign bit, if it has one. */
    uint32_t offset;
    enum binding_state state;
    struct locator locator;
};

struct runnel_field {
    struct runnel_field *next;
    struct array *bindings; /* By plan number. */
    struct array storage;
    runnel_type type;
    const char *events, *path;
};

static bool can_read(const struct field_class *cls, runnel_type type)
{
    if (cls->kind == FIELD_OPTIONAL || cls->kind == FIELD_VARIANT) {
        for (size_t i = 0; i < cls->member_count; i++)
            if (can_read(cls->members[i].cls, type))
                return true;
        return false;
    }
    if (type == RUNNEL_STRING)
        return field_is_text(cls);
    return cls->kind == FIELD_FLOAT ? type == RUNNEL_DOUBLE : cls->kind <= FIELD_VAR_BIT_ARRAY;
}

static void bind(const runnel_field *field, const struct plan *plan, struct field_binding *binding)
{
    const struct field_class *cls =
        class_matches(plan->cls, field->events) ? event_field_at_path(plan->cls, field->path) : NULL;
    binding->state = cls && can_read(cls, field->type) ? PRESENT : ABSENT;
    if (binding->state == ABSENT)
        return;
    binding->locator = locator_for(plan, cls);
    binding->offset = binding->locator.place.offset;
    if (binding->locator.reach != REACH_OFFSET || cls->kind != FIELD_INTEGER || !field_takes_one_load(cls))
        return;
    binding->mask = low_mask(cls->bits);
    binding->sign = (uint64_t)cls->is_signed << (cls->bits - 1);
}

static bool find(const runnel_event *event, const runnel_field *field, struct value *value)
{
    struct field_access *access = event->packet->origin->access;
    struct field_binding *binding = ARRAY_AT(field->bindings, struct field_binding, event->plan->number);
    access->is_exhausted |= !binding;
    if (binding && binding->state == UNBOUND)
        bind(field, event->plan, binding);
    if (!binding || binding->state == ABSENT || !field_access_get(access, event, &binding->locator, value))
        return false;
    while ((value->cls->kind == FIELD_OPTIONAL || value->cls->kind == FIELD_VARIANT) && value->count)
        *value = value_child(value, 0);
    return true;
}

static NEVER_INLINE bool find_u64(const runnel_event *event, const runnel_field *field, uint64_t *number)
{
    struct value value;
    return find(event, field, &value) && value_is_whole_number(&value) && value_u64(&value, number);
}

static NEVER_INLINE bool find_i64(const runnel_event *event, const runnel_field *field, int64_t *number)
{
    struct value value;
    return find(event, field, &value) && value_is_whole_number(&value) && value_i64(&value, number);
}

static ALWAYS_INLINE const struct field_binding *binding_for(const runnel_event *event,
                                                             const runnel_field *field)
{
    static const struct field_binding unbound = { .state = UNBOUND };
    size_t number = event->plan->number;
    return LIKELY(number < field->storage.capacity)
               ? (const struct field_binding *)field->storage.items + number
               : &unbound;
}

static ALWAYS_INLINE uint64_t load_bits(const runnel_event *event, const struct field_binding *binding)
{
    uint64_t position = event->body + binding->offset;
    return load_le64(event->packet->base + (position >> 3)) >> (position & 7) & binding->mask;
}

bool runnel_event_u64(const runnel_event *event, const runnel_field *field, uint64_t *value)
{
    const struct field_binding *binding = binding_for(event, field);
    if (!binding->mask)
        return binding->state != ABSENT && find_u64(event, field, value);
    uint64_t bits = load_bits(event, binding);
    if (UNLIKELY(bits & binding->sign))
        return false;
    *value = bits;
    return true;
}

bool runnel_event_i64(const runnel_event *event, const runnel_field *field, int64_t *value)
{
    const struct field_binding *binding = binding_for(event, field);
    if (!binding->mask)
        return binding->state != ABSENT && find_i64(event, field, value);
    uint64_t bits = load_bits(event, binding);
    if (UNLIKELY(!binding->sign && bits > INT64_MAX))
        return false;
    *value = (int64_t)((bits ^ binding->sign) - binding->sign);
    return true;
}

bool runnel_event_double(const runnel_event *event, const runnel_field *field, double *value)
{
    struct value found;
    return find(event, field, &found) && value_as_double(&found, value);
}

bool runnel_event_string(const runnel_event *event, const runnel_field *field, const char **text,
                         size_t *size)
{
    struct value found;
    return find(event, field, &found) && value_as_string(&found, event->packet->origin->access, text, size);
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

static bool check_field(const struct catalog *catalog, const runnel_field *field, runnel_error *err)
{
    static const char *const type_names[] = { "", "an integer", "an integer", "a number", "a string" };
    struct suggestion suggestion = { .typed = field->path };
    const struct field_class *other = NULL;
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct event_class *event = catalog->models[i]->events[j];
            if (!class_matches(event, field->events))
                continue;
            const struct field_class *cls = event_field_at_path(event, field->path);
            if (cls && can_read(cls, field->type))
                return true;
            other = cls ? cls : other;
            suggest_members(&suggestion, event);
        }
    if (other)
        return fail(err, RUNNEL_USAGE, "the %s \"%s\" of \"%s\" cannot be read as %s",
                    field_kind_name(other->kind), field->path, field->events, type_names[field->type]);
    return fail(err, RUNNEL_NOT_FOUND, "\"%s\" has no field \"%s\"%s", field->events, field->path,
                suggestion_hint(&suggestion));
}

const runnel_field *runnel_reader_field(runnel_reader *reader, const char *events, const char *path,
                                        runnel_type type, runnel_error *err)
{
    if (!failed(err) && (!path || type < RUNNEL_U64 || type > RUNNEL_STRING))
        error_set(err, RUNNEL_USAGE, "a field needs a path and one of the types of runnel_type");
    if (failed(err))
        return NULL;
    struct arena *arena = &reader->selection.arena;
    runnel_field *field = ARENA_NEW(arena, runnel_field, 1, err);
    if (!field)
        return NULL;
    field->bindings = &field->storage;
    field->type = type;
    field->events = arena_strdup(arena, events ? events : "*", err);
    field->path = arena_strdup(arena, path, err);
    if (!failed(err) && pattern_check(&reader->catalog, field->events, err))
        check_field(&reader->catalog, field, err);
    if (failed(err) && !live_excuse(reader, err))
        return NULL;
    field->next = reader->fields;
    reader->fields = field;
    return field;
}

void reader_free_fields(runnel_reader *reader)
{
    for (runnel_field *field = reader->fields; field; field = field->next)
        array_free(&field->storage);
}
