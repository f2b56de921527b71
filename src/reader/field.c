/* Field handles. Each binds to a class when it first meets one of its events. */
#include "ctf/decode/plan_cache.h"
#include "reader/reader_private.h"
#include "reader/value.h"
#include "trace/field_check.h"

#include <stdlib.h>

enum binding_state { UNBOUND, ABSENT, PRESENT };

struct field_binding {
    uint64_t mask; /* Not 0: an integer that one load reads, `offset` into the body. */
    uint64_t sign; /* Its sign bit, if it has one. */
    uint32_t offset;
    enum binding_state state;
    struct locator locator;
};

struct bindings {
    struct plan_cache by_plan;
    /* Whether an event has the field cannot be predicted. While only one class has it, comparing plans tells
     * that sooner than the cache does, so a wrong prediction costs less. */
    const struct plan *only_plan;
    struct field_binding only;
    size_t present_count;
};

struct runnel_field {
    struct runnel_field *next;
    struct bindings *bindings; /* Leads to `storage`, since callers hold a const handle. */
    struct bindings storage;
    runnel_type type;
    const char *events, *path;
};

static void bind(const runnel_field *field, const struct plan *plan, struct field_binding *binding)
{
    const struct field_class *cls =
        class_matches(plan->cls, field->events) ? event_field_at_path(plan->cls, field->path) : NULL;
    binding->state = cls && field_can_be_read(cls, field->type) ? PRESENT : ABSENT;
    if (binding->state == ABSENT)
        return;
    binding->locator = locator_for(plan, cls);
    binding->offset = binding->locator.place.offset;
    if (binding->locator.reach != REACH_OFFSET || cls->kind != FIELD_INTEGER || !field_takes_one_load(cls))
        return;
    binding->mask = low_mask(cls->bits);
    binding->sign = (uint64_t)cls->is_signed << (cls->bits - 1);
}

static void note_present(struct bindings *bindings, const struct plan *plan,
                         const struct field_binding *binding)
{
    bindings->only_plan = ++bindings->present_count == 1 && binding->mask ? plan : NULL;
    bindings->only = *binding;
}

static bool find(const runnel_event *event, const runnel_field *field, struct value *value)
{
    struct field_access *access = event->packet->origin->access;
    struct field_binding *binding =
        PLAN_CACHE_ADD(&field->bindings->by_plan, struct field_binding, event->plan);
    access->is_exhausted |= !binding;
    if (binding && binding->state == UNBOUND) {
        bind(field, event->plan, binding);
        if (binding->state == PRESENT)
            note_present(field->bindings, event->plan, binding);
    }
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
    const struct plan_cache *cache = &field->storage.by_plan;
    if (event->plan == field->storage.only_plan)
        return &field->storage.only;
    return plan_cache_has(cache, event->plan) ? PLAN_CACHE_GET(cache, struct field_binding, event->plan)
                                              : &unbound;
}

static ALWAYS_INLINE uint64_t load_bits(const runnel_event *event, const struct field_binding *binding)
{
    uint64_t position = event->body + binding->offset;
    return load_from_bit(event->packet->base, position) & binding->mask;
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

const runnel_field *runnel_reader_field(runnel_reader *reader, const char *events, const char *path,
                                        runnel_type type, runnel_error *err)
{
    if (!failed(err) && (!path || type < RUNNEL_U64 || type > RUNNEL_STRING))
        error_set(err, RUNNEL_USAGE, "a field needs a path and one of the types of runnel_type");
    if (failed(err))
        return NULL;
    struct arena *arena = &reader->arena;
    runnel_field *field = ARENA_NEW(arena, runnel_field, 1, err);
    if (!field)
        return NULL;
    field->bindings = &field->storage;
    field->type = type;
    field->events = arena_strdup(arena, events ? events : "*", err);
    field->path = arena_strdup(arena, path, err);
    if (!failed(err) && pattern_check(trace_catalog(reader->trace), field->events, err))
        field_check(trace_catalog(reader->trace), field->events, field->path, type, err);
    if (failed(err) && !trace_excuse(reader->trace, err))
        return NULL;
    field->next = reader->fields;
    reader->fields = field;
    return field;
}

void reader_free_fields(runnel_reader *reader)
{
    for (runnel_field *field = reader->fields; field; field = field->next)
        plan_cache_free(&field->storage.by_plan);
}
