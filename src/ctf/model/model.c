#include "ctf/model/model.h"

#include "base/limits.h"
#include "base/text.h"
#include "ctf/model/instance.h"
#include "rt/format.h"

#include <inttypes.h>

enum { LENIENCIES_KEPT = 8, MOST_STEPS = 1 << 27 };

struct model *model_new(runnel_error *err)
{
    struct arena arena = { .limit = LIMIT_METADATA_MEMORY };
    struct model *model = ARENA_NEW(&arena, struct model, 1, err);
    if (!model)
        return NULL;
    model->arena = arena;
    model->dialect = "CTF 2";
    model->major_version = 2;
    return model;
}

void model_free(struct model *model)
{
    if (!model)
        return;
    buffer_free(&model->text);
    struct arena arena = model->arena;
    arena_free(&arena);
}

#define APPEND_POINTER(model, type, items, count, item, err)                                                 \
    (ARENA_APPEND(&(model)->arena, type, items, count, err) ? ((items)[(count)-1] = (item), true) : false)

static bool is_new_clock(const struct model *model, const struct clock_class *clock, runnel_error *err)
{
    if (!clock->frequency)
        return fail_in_text(err, &model->source, clock->source_offset,
                            "the clock's frequency must be above zero");
    return !model_clock(model, clock->id) || fail_in_text(err, &model->source, clock->source_offset,
                                                          "there is already a clock \"%s\"", clock->id);
}

const struct clock_class *model_add_clock(struct model *model, const struct clock_class *clock,
                                          runnel_error *err)
{
    if (!is_new_clock(model, clock, err))
        return NULL;
    const struct clock_class *copy = arena_copy(&model->arena, clock, sizeof *clock, err);
    bool ok = copy && map_put_text(&model->clocks_by_id, &model->arena, copy->id, copy, err) &&
              APPEND_POINTER(model, const struct clock_class *, model->clocks, model->clock_count, copy, err);
    return ok ? copy : NULL;
}

bool model_set_packet_header(struct model *model, const struct field_class *header, runnel_error *err)
{
    struct instancing job = { .model = model, .err = err };
    struct field_class *root = (struct field_class *)header;
    if (!instantiate_scope(&job, SCOPE_PACKET_HEADER, &root))
        return false;
    model->packet_header = root;
    return true;
}

static bool instantiate_stream(struct model *model, struct stream_class *stream, runnel_error *err)
{
    struct instancing job = {
        .model = model,
        .stream_clock = stream->clock,
        .roots = { model->packet_header },
        .next_index = model->packet_header ? model->packet_header->node_count : 0,
        .err = err,
    };
    if (model_stream(model, stream->id))
        return fail_in_model(&job, stream->source_offset, "there is already a stream class with id %" PRIu64,
                             stream->id);
    bool ok = instantiate_scope(&job, SCOPE_PACKET_CONTEXT, &stream->packet_context) &&
              instantiate_scope(&job, SCOPE_EVENT_HEADER, &stream->event_header) &&
              instantiate_scope(&job, SCOPE_COMMON_CONTEXT, &stream->common_context);
    stream->field_end = job.next_index;
    return ok;
}

const struct stream_class *model_add_stream(struct model *model, const struct stream_class *stream,
                                            runnel_error *err)
{
    struct stream_class *copy = arena_copy(&model->arena, stream, sizeof *stream, err);
    if (!copy)
        return NULL;
    copy->model = model;
    copy->index = model->stream_count;
    copy->events = NULL;
    copy->event_count = 0;
    copy->events_by_id = (struct map){ 0 };
    bool ok =
        instantiate_stream(model, copy, err) &&
        map_put(&model->streams_by_id, &model->arena, &copy->id, sizeof copy->id, copy, err) &&
        APPEND_POINTER(model, const struct stream_class *, model->streams, model->stream_count, copy, err);
    return ok ? copy : NULL;
}

static bool instantiate_event(struct model *model, struct event_class *event, runnel_error *err)
{
    const struct stream_class *stream = event->stream;
    struct instancing job = {
        .model = model,
        .stream_clock = stream->clock,
        .roots = { model->packet_header, stream->packet_context, stream->event_header,
                   stream->common_context },
        .next_index = stream->field_end,
        .err = err,
    };
    if (stream_event(stream, event->id))
        return fail_in_model(&job, event->source_offset,
                             "stream class %" PRIu64 " already has an event class with id %" PRIu64,
                             stream->id, event->id);
    bool ok = instantiate_scope(&job, SCOPE_SPECIFIC_CONTEXT, &event->specific_context) &&
              instantiate_scope(&job, SCOPE_PAYLOAD, &event->payload);
    event->field_end = job.next_index;
    return ok;
}

/* librunnel-rt describes a message in plain CTF, so that other readers see its format and its arguments. */
static void mark_message(const struct event_class *event)
{
    const size_t prefix_size = strlen(MESSAGE_URI_PREFIX);
    const struct field_class *payload = event->payload;
    if (!event->emf_uri || strncmp(event->emf_uri, MESSAGE_URI_PREFIX, prefix_size) != 0 || !payload ||
        payload->kind != FIELD_STRUCT || strnlen(event->emf_uri, MOST_FORMAT_BYTES) == MOST_FORMAT_BYTES)
        return;
    const struct member *first = field_member(payload, MESSAGE_FIELD);
    if (first && first == payload->members && field_is_byte_string(first->cls) &&
        first->cls->length_kind == LENGTH_TERMINATED)
        first->cls->message_format = event->emf_uri + prefix_size;
}

const struct event_class *model_add_event(struct model *model, const struct stream_class *stream,
                                          const struct event_class *event, runnel_error *err)
{
    struct stream_class *owner = (struct stream_class *)stream;
    struct event_class *copy = arena_copy(&model->arena, event, sizeof *event, err);
    if (!copy)
        return NULL;
    copy->stream = stream;
    copy->index = model->event_count;
    bool ok =
        instantiate_event(model, copy, err) &&
        APPEND_POINTER(model, const struct event_class *, model->events, model->event_count, copy, err) &&
        APPEND_POINTER(model, const struct event_class *, owner->events, owner->event_count, copy, err) &&
        map_put(&owner->events_by_id, &model->arena, &copy->id, sizeof copy->id, copy, err);
    if (ok)
        mark_message(copy);
    return ok ? copy : NULL;
}

/* A repeated name replaces the earlier value. The map holds positions, since entries move. */
bool model_add_env(struct model *model, const struct env_entry *entry, runnel_error *err)
{
    struct env_entry *slot = (struct env_entry *)model_env(model, entry->name);
    if (!slot) {
        const size_t *position = arena_copy(&model->arena, &model->env_count, sizeof *position, err);
        slot = position ? ARENA_APPEND(&model->arena, struct env_entry, model->env, model->env_count, err)
                        : NULL;
        if (!slot || !map_put_text(&model->env_by_name, &model->arena, entry->name, position, err))
            return false;
    }
    *slot = *entry;
    return true;
}

bool model_wants_leniency(const struct model *model, bool is_valid)
{
    size_t alike = 0;
    for (size_t i = 0; i < model->leniency_count; i++)
        alike += model->leniencies[i].is_valid == is_valid;
    return alike < LENIENCIES_KEPT;
}

bool model_add_leniency(struct model *model, const struct leniency *leniency, runnel_error *err)
{
    if (!model_wants_leniency(model, leniency->is_valid))
        return true;
    return ARENA_PUSH(&model->arena, model->leniencies, model->leniency_count, *leniency, err);
}

bool model_tolerate(struct model *model, runnel_error *err, enum tolerance tolerance, size_t offset,
                    const char *format, ...)
{
    bool is_valid = tolerance == TOLERATE_VALID || tolerance == TOLERATE_TYPO;
    if (!model_wants_leniency(model, is_valid))
        return true;
    struct leniency leniency = { .warn = tolerance == TOLERATE_LOUDLY || tolerance == TOLERATE_TYPO,
                                 .is_valid = is_valid };
    va_list args;
    va_start(args, format);
    error_vset(&leniency.report, RUNNEL_INVALID, format, args);
    va_end(args);
    error_locate_in_text(&leniency.report, &model->source, offset);
    return model_add_leniency(model, &leniency, err);
}

bool model_spend(struct model *model, size_t offset, uint64_t steps, runnel_error *err)
{
    model->steps += steps;
    return model->steps <= MOST_STEPS ||
           fail_in_source(model, err, RUNNEL_LIMIT, offset,
                          "names, lengths and selectors take more than the limit of %d steps to resolve",
                          MOST_STEPS);
}

const struct clock_class *model_clock(const struct model *model, const char *id)
{
    return map_get_text(&model->clocks_by_id, id);
}

const struct stream_class *model_stream(const struct model *model, uint64_t id)
{
    return map_get(&model->streams_by_id, &id, sizeof id);
}

const struct event_class *stream_event(const struct stream_class *stream, uint64_t id)
{
    /* A model that shares its fields shares this map too. */
    const struct event_class *found = map_get(&stream->events_by_id, &id, sizeof id);
    return found && found->stream != stream ? stream->model->events[found->index] : found;
}

const struct env_entry *model_env(const struct model *model, const char *name)
{
    const size_t *position = map_get_text(&model->env_by_name, name);
    return position ? &model->env[*position] : NULL;
}

const char *model_env_text(const struct model *model, const char *name)
{
    const struct env_entry *entry = model_env(model, name);
    return entry ? entry->text : NULL;
}

bool model_is_from(const struct model *model, const char *tracer)
{
    return texts_are_equal(model_env_text(model, "tracer_name"), tracer);
}

const char *model_host_name(const struct model *model)
{
    const char *name = model_env_text(model, "hostname");
    return name ? name : model_env_text(model, "host");
}

bool model_is_from_lttng(const struct model *model)
{
    const char *tracer = model_env_text(model, "tracer_name");
    return tracer && starts_with(tracer, "lttng");
}

const struct field_class *event_scope(const struct event_class *event, enum scope scope)
{
    const struct stream_class *stream = event->stream;
    const struct field_class *roots[SCOPE_COUNT] = {
        stream->model->packet_header, stream->packet_context,  stream->event_header,
        stream->common_context,       event->specific_context, event->payload,
    };
    return roots[scope];
}

bool clock_set_offset(struct clock_class *clock, int64_t seconds, const struct integer *cycles)
{
    if (cycles->high_count || !clock->frequency)
        return false;
    uint64_t whole = cycles->low / clock->frequency;
    clock->offset_cycles = cycles->low % clock->frequency;
    if (!cycles->negative)
        return !__builtin_add_overflow(seconds, whole, &clock->offset_seconds);
    if (clock->offset_cycles) {
        clock->offset_cycles = clock->frequency - clock->offset_cycles;
        whole++;
    }
    return !__builtin_sub_overflow(seconds, whole, &clock->offset_seconds);
}
