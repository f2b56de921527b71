/* The open spans in a checkpoint. */
#include "analysis/pairer_private.h"
#include "ctf/metadata/json/json.h"

#include <stdlib.h>

/* An open span, with what it points to by name. */
struct saved_span {
    struct open_span span;
    const char *event_name, *family_id, *name, *fields;
    const void *key;
    size_t key_size;
};

static void describe_span(struct section *section, struct saved_span *saved)
{
    struct serializer *serializer = &section->serializer;
    struct open_span *span = &saved->span;
    serialize_text(serializer, &saved->event_name);
    serialize_text(serializer, &saved->family_id);
    serialize_text(serializer, &saved->name);
    serialize_text(serializer, &saved->fields);
    serialize_bytes(serializer, &saved->key, &saved->key_size);
    serialize_i64(serializer, &span->begin);
    serialize_bool(serializer, &span->has_key);
    span->key = span->has_key && !saved->key_size ? span->key : 0;
    serialize_u64(serializer, &span->key);
    serialize_u64(serializer, &span->child_time);
    serialize_u32(serializer, &span->depth);
    serialize_bool(serializer, &span->is_selected);
    serialize_bool(serializer, &span->has_twin);
    section_thread(section, &span->thread);
    section_who(section, &span->who, span->thread);
    section_cpu(section, &span->cpu);
    section_stream(section, &span->stream);
}

static void save_span(struct section *section, const struct open_span *span, const void *key, size_t key_size)
{
    const struct cut *cut = section->system->cut_being_saved;
    enum span_owner owner = span->action->family.owner;
    /* The cut would lack the end of another thread's span, unless that is paired by a key. */
    if ((owner == OWNED_BY_THREAD && span->thread && !span->thread->is_saved) ||
        (owner == OWNED_BY_CPU && cut && cut_selects_threads(cut) && !span->is_selected))
        return;
    /* The fields of an event that a filter leaves out must not reach the result this way. */
    const char *fields = cut && cut->lacks_events && !span->is_selected ? NULL : span->fields;
    struct saved_span saved = {
        *span, span->action->event_name, span->action->family.id, span->name->text, fields, key, key_size
    };
    section_more(section, true);
    describe_span(section, &saved);
}

struct saving {
    struct section *section;
    const struct span_listener *listener;
};

static void save_stack(void *context, struct span_stack *stack)
{
    const struct saving *saving = context;
    const struct span_listener *listener = saving->listener;
    for (uint32_t i = 0; i < stack->count; i++)
        if (!listener->saves || listener->saves(listener->context, &stack->items[i]))
            save_span(saving->section, &stack->items[i], "", 0);
}

static bool place_span(struct pairer *pairer, const struct saved_span *saved)
{
    const struct open_span *span = &saved->span;
    enum span_owner owner = span->action->family.owner;
    if (span_owner_is_key(owner))
        return pairer->keyed.count < MOST_KEYED_SPANS &&
               keyed_spans_add(&pairer->keyed, span, saved->key, saved->key_size);
    struct span_stack *stack =
        pairer_stack(pairer, owner == OWNED_BY_THREAD ? span->thread : NULL, span->cpu);
    struct open_span *slot = stack && stack->count < MOST_NESTED_SPANS ? span_stack_push(stack) : NULL;
    if (!slot)
        return false;
    *slot = *span;
    slot->names_below = stack->count > 1 ? slot[-1].names_below | span_name_bit(slot[-1].name) : 0;
    return true;
}

/* The begin's fields cannot be tested again, so under a filter it counts only if its thread decides that. */
static bool is_selected(struct pairer *pairer, const struct saved_span *saved, runnel_error *err)
{
    const struct query *query = pass_query(pairer->pass);
    const struct event_class *cls =
        span_matcher_class(&pairer->system->conventions.spans, saved->event_name, err);
    /* Only a cut, or a choice of threads, can have been saved under another query. */
    const bool may_differ = trace_catalog(pass_trace(pairer->pass))->cut_count ||
                            (query_selects_threads(query) && !query->filters[FILTER_WHERE]);
    if (!may_differ || !saved->span.is_selected)
        return saved->span.is_selected;
    return cls && query_wants_class(query, cls) && pass_selects_thread(pairer->pass, &saved->span.who, err);
}

/* The text goes into results as it is. */
static bool is_json_object(const char *text, runnel_error *err)
{
    struct arena arena = { 0 };
    runnel_error cause = { 0 };
    const struct source_text source = { "", text, strlen(text) };
    const struct json *value = json_parse(&source, 0, source.size, JSON_STRICT, &arena, &cause);
    bool is_object = value && value->kind == JSON_OBJECT;
    arena_free(&arena);
    return cause.code == RUNNEL_NO_MEMORY ? fail_memory(err) : is_object;
}

static void load_span(struct section *section, struct pairer *pairer)
{
    runnel_error *err = section->err;
    struct saved_span saved = { 0 };
    struct open_span *span = &saved.span;
    describe_span(section, &saved);
    section->serializer.is_bad |= !saved.event_name || !saved.family_id || !saved.name || !span->cpu ||
                                  !span->stream || span->begin == TIME_NONE ||
                                  (saved.fields && !is_json_object(saved.fields, err));
    if (section->serializer.is_bad || failed(err) ||
        !(span->action = span_actions_find_begin(&pairer->actions, saved.event_name, saved.family_id, err)))
        return;
    struct span_names *names = &pairer->actions.names;
    span->name = span_name_of_restored_function(names, span->action->rule->naming, span->thread, span->begin,
                                                span->key, err);
    span->name = span->name ? span->name : span_name_restored(names, saved.name, err);
    span->is_early = true;
    span->is_selected = is_selected(pairer, &saved, err);
    bool has_fields = saved.fields && pairer->listener.wants_fields;
    span->fields = has_fields ? strdup(saved.fields) : NULL;
    if (span->name && (span->fields || !has_fields) && place_span(pairer, &saved)) {
        pairer->open_count++;
        return;
    }
    free(span->fields);
    fail_memory(err);
}

void pairer_describe(struct section *section, void *context)
{
    struct pairer *pairer = context;
    if (section_is_saving(section)) {
        pairer_each_stack(pairer, save_stack, &(struct saving){ section, &pairer->listener });
        for (const struct keyed_span *keyed = pairer->keyed.oldest; keyed; keyed = keyed->newer)
            save_span(section, &keyed->span, keyed->key, keyed->key_size);
    }
    while (section_more(section, false))
        load_span(section, pairer);
}
