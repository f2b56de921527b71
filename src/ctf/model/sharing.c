#include "ctf/model/sharing.h"

/* Makes `model`, which has what is particular to `parsed` and the rest of `original`. */
struct sharing {
    struct arena *arena;
    const struct model *original, *parsed;
    struct model *model;
    runnel_error *err;
};

/* A text of the parsed model, where it will last. */
static const char *keep_text(const struct sharing *job, const char *text, const char *of_original)
{
    if (text && of_original && strcmp(text, of_original) == 0)
        return of_original;
    return text ? arena_strdup(job->arena, text, job->err) : NULL;
}

static struct identity keep_identity(const struct sharing *job, const struct identity *own,
                                     const struct identity *of_original)
{
    return (struct identity){ keep_text(job, own->name_space, of_original->name_space),
                              keep_text(job, own->name, of_original->name),
                              keep_text(job, own->uid, of_original->uid) };
}

static bool keep_environment(const struct sharing *job)
{
    const struct env_entry *known = job->original->env, *own = job->parsed->env;
    struct env_entry *env = job->model->env =
        ARENA_NEW(job->arena, struct env_entry, job->model->env_count, job->err);
    for (size_t i = 0; env && i < job->model->env_count; i++)
        env[i] =
            (struct env_entry){ known[i].name, keep_text(job, own[i].text, known[i].text), own[i].number };
    return !failed(job->err);
}

static bool keep_clock(const struct sharing *job, size_t index)
{
    struct model *model = job->model;
    const struct clock_class *known = job->original->clocks[index];
    struct clock_class *clock = arena_copy(job->arena, job->parsed->clocks[index], sizeof *clock, job->err);
    if (!clock)
        return false;
    clock->id = known->id;
    clock->identity = keep_identity(job, &clock->identity, &known->identity);
    clock->named_origin = keep_identity(job, &clock->named_origin, &known->named_origin);
    clock->description = keep_text(job, clock->description, known->description);
    clock->attributes = keep_text(job, clock->attributes, known->attributes);
    clock->source_offset = known->source_offset;
    return !failed(job->err) && ARENA_PUSH(job->arena, model->clocks, model->clock_count, clock, job->err) &&
           map_put_text(&model->clocks_by_id, job->arena, clock->id, clock, job->err);
}

/* `events` are those of the whole model. */
static bool keep_stream(const struct sharing *job, size_t index, struct event_class *events)
{
    struct model *model = job->model;
    const struct stream_class *known = job->original->streams[index];
    struct stream_class *stream = arena_copy(job->arena, known, sizeof *stream, job->err);
    if (!stream)
        return false;
    stream->model = model;
    stream->clock = known->clock ? model_clock(model, known->clock->id) : NULL;
    stream->events = known->event_count == model->event_count
                         ? model->events
                         : ARENA_NEW(job->arena, const struct event_class *, known->event_count, job->err);
    for (size_t i = 0; stream->events && i < known->event_count; i++) {
        struct event_class *event = &events[known->events[i]->index];
        *event = *known->events[i];
        event->stream = stream;
        model->events[event->index] = stream->events[i] = event;
    }
    return !failed(job->err) &&
           ARENA_PUSH(job->arena, model->streams, model->stream_count, stream, job->err) &&
           map_put(&model->streams_by_id, job->arena, &stream->id, sizeof stream->id, stream, job->err);
}

static bool keep_classes(const struct sharing *job)
{
    const size_t count = job->model->event_count;
    struct event_class *events = ARENA_NEW(job->arena, struct event_class, count, job->err);
    job->model->events = ARENA_NEW(job->arena, const struct event_class *, count, job->err);
    for (size_t i = 0; i < job->original->clock_count && !failed(job->err); i++)
        keep_clock(job, i);
    for (size_t i = 0; i < job->original->stream_count && !failed(job->err); i++)
        keep_stream(job, i, events);
    return !failed(job->err);
}

static bool keep_model(struct sharing *job)
{
    const struct model *original = job->original, *parsed = job->parsed;
    struct model *model = job->model = ARENA_NEW(job->arena, struct model, 1, job->err);
    if (!model)
        return false;
    *model = (struct model){
        .arena.limit = parsed->arena.limit,
        .source = { keep_text(job, parsed->source.file, NULL), "", 0 },
        .original = original,
        .text_hash = hash_bytes(0, (const unsigned char *)parsed->source.text, parsed->source.size),
        .dialect = original->dialect,
        .major_version = original->major_version,
        .identity = keep_identity(job, &parsed->identity, &original->identity),
        .has_uuid = parsed->has_uuid,
        .env_count = original->env_count,
        .attributes = keep_text(job, parsed->attributes, original->attributes),
        .preamble_attributes = keep_text(job, parsed->preamble_attributes, original->preamble_attributes),
        .sizes_in_bytes = original->sizes_in_bytes,
        .discarded_before = original->discarded_before,
        .streams_by_file_name = original->streams_by_file_name,
        .packet_header = original->packet_header,
        .event_count = original->event_count,
        .env_by_name = original->env_by_name,
    };
    memcpy(model->uuid, parsed->uuid, sizeof model->uuid);
    memcpy(model->packet_identity, parsed->packet_identity, sizeof model->packet_identity);
    return keep_environment(job) && keep_classes(job);
}

struct model *model_share(struct originals *originals, struct arena *arena, struct model *model,
                          runnel_error *err)
{
    const uint64_t hash = model_hash_classes(model);
    const struct model *original = map_get(&originals->by_hash, &hash, sizeof hash);
    if (original && models_are_alike(original, model)) {
        struct sharing job = { arena, original, model, NULL, err };
        const bool is_kept = keep_model(&job);
        model_free(model);
        return is_kept ? job.model : NULL;
    }
    const void *key = arena_copy(arena, &hash, sizeof hash, err);
    if (key && map_put(&originals->by_hash, arena, key, sizeof hash, model, err))
        return model;
    model_free(model);
    return NULL;
}
