#include "ctf/model/sharing.h"

/* Makes `model`, which has what is particular to `parsed` and the rest of `original`. */
struct sharing {
    struct arena *arena;
    const struct model *original, *parsed;
    const struct model *lender; /* NULL while one is being made. */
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

static bool keep_stream(const struct sharing *job, size_t index)
{
    struct model *model = job->model;
    const struct stream_class *known = (job->lender ? job->lender : job->original)->streams[index];
    struct stream_class *stream = arena_copy(job->arena, known, sizeof *stream, job->err);
    if (!stream)
        return false;
    stream->model = model;
    stream->clock = known->clock ? model_clock(model, known->clock->id) : NULL;
    return ARENA_PUSH(job->arena, model->streams, model->stream_count, stream, job->err) &&
           map_put(&model->streams_by_id, job->arena, &stream->id, sizeof stream->id, stream, job->err);
}

static bool keep_classes(const struct sharing *job)
{
    for (size_t i = 0; i < job->original->clock_count && !failed(job->err); i++)
        keep_clock(job, i);
    for (size_t i = 0; i < job->original->stream_count && !failed(job->err); i++)
        keep_stream(job, i);
    return !failed(job->err);
}

/* Replaces another model's event classes with copies. */
static bool copy_events(struct model *model, struct arena *arena, runnel_error *err)
{
    struct event_class *copies = ARENA_NEW(arena, struct event_class, model->event_count, err);
    const struct event_class **all = ARENA_NEW(arena, const struct event_class *, model->event_count, err);
    const struct event_class **of_stream =
        ARENA_NEW(arena, const struct event_class *, model->event_count, err);
    if (!copies || !all || !of_stream)
        return false;
    for (size_t i = 0; i < model->stream_count; i++) {
        struct stream_class *stream = (struct stream_class *)model->streams[i];
        for (size_t j = 0; j < stream->event_count; j++) {
            struct event_class *copy = &copies[stream->events[j]->index];
            *copy = *stream->events[j];
            copy->stream = stream;
            all[copy->index] = of_stream[j] = copy;
        }
        stream->events = of_stream;
        of_stream += stream->event_count;
    }
    model->events = all;
    return true;
}

bool model_own_events(struct model *model, runnel_error *err)
{
    return !model->lender || model->events != model->lender->events || copy_events(model, &model->arena, err);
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
        .lender = job->lender,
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
        .events = job->lender ? job->lender->events : NULL,
        .event_count = original->event_count,
        .env_by_name = original->env_by_name,
    };
    memcpy(model->uuid, parsed->uuid, sizeof model->uuid);
    memcpy(model->packet_identity, parsed->packet_identity, sizeof model->packet_identity);
    return keep_environment(job) && keep_classes(job);
}

/* The entries of the environment that say what kind of recording this is, and of which host. */
static const char *const deciding_entries[] = { "hostname", "host", "domain", "recorded_tasks" };

/* Models that have the same key may have the same lender. It holds all that is worked out from a model when
 * a class is bound, but for the process's own ids and name. */
static void make_lender_key(const struct sharing *job, struct buffer *key)
{
    const struct model *parsed = job->parsed;
    buffer_add(key, (const void *)&job->original, sizeof(void *));
    for (size_t i = 0; i < COUNT_OF(deciding_entries); i++) {
        const char *text = model_env_text(parsed, deciding_entries[i]);
        if (text)
            buffer_add(key, text, strlen(text) + 1);
    }
    for (size_t i = 0; i < parsed->env_count; i++)
        buffer_add_char(key, (char)(!parsed->env[i].text && integer_fits(&parsed->env[i].number, 63, false)));
    for (size_t i = 0; i < parsed->clock_count; i++)
        buffer_add_char(key, (char)parsed->clocks[i]->origin);
}

struct lending {
    const struct model *lender;
    size_t kinds_seen; /* When it was made. */
};

static struct lending *find_lending(struct originals *originals, const struct sharing *job)
{
    struct buffer key = { 0 };
    make_lender_key(job, &key);
    struct lending *lending =
        buffer_check(&key, job->err) ? map_get(&originals->lenders, key.data, key.size) : NULL;
    if (!lending && !failed(job->err)) {
        const void *kept = arena_copy(job->arena, key.data, key.size, job->err);
        if (kept && (lending = ARENA_NEW(job->arena, struct lending, 1, job->err)) != NULL)
            map_put(&originals->lenders, job->arena, kept, key.size, lending, job->err);
    }
    buffer_free(&key);
    return failed(job->err) ? NULL : lending;
}

/* A source that grows may bring a new kind of trace, such as the kernel's, after a lender's classes have been
 * bound. Later traces then get a new lender, whose classes are bound with that knowledge. */
static bool find_lender(struct originals *originals, struct sharing *job)
{
    struct lending *lending = find_lending(originals, job);
    if (!lending)
        return false;
    const size_t kinds_seen = originals->by_hash.count + originals->lenders.count;
    if (lending->kinds_seen != kinds_seen) {
        if (!keep_model(job) || !copy_events(job->model, job->arena, job->err))
            return false;
        job->model->is_lender = true;
        *lending = (struct lending){ job->model, kinds_seen };
    }
    job->lender = lending->lender;
    return true;
}

struct model *model_share(struct originals *originals, struct arena *arena, struct model *model,
                          runnel_error *err)
{
    const uint64_t hash = model_hash_classes(model);
    const struct model *original = map_get(&originals->by_hash, &hash, sizeof hash);
    if (original && models_are_alike(original, model)) {
        struct sharing job = { arena, original, model, .err = err };
        const bool is_kept = find_lender(originals, &job) && keep_model(&job);
        model_free(model);
        return is_kept ? job.model : NULL;
    }
    const void *key = arena_copy(arena, &hash, sizeof hash, err);
    if (key && map_put(&originals->by_hash, arena, key, sizeof hash, model, err))
        return model;
    model_free(model);
    return NULL;
}
