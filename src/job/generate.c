#include "job/generate.h"

#include "base/file.h"
#include "gen/gen.h"
#include "gen/runtime.h"

#include <errno.h>
#include <sys/stat.h>

static struct model *read_model(const struct generate_request *request, struct tracer_options *options,
                                runnel_error *err)
{
    const struct source_text *source = &request->input.source;
    if (barectf_recognize(source))
        return barectf_parse(&request->input, options, err);
    struct model *model = metadata_parse(source->file, source->text, source->size, NULL, err);
    if (model && model->stream_count == 1)
        options->default_stream = model->streams[0];
    return model;
}

static enum metadata_language language_of(const struct generate_request *request, const struct model *model)
{
    enum metadata_language own = model->major_version == 1 ? METADATA_CTF1 : METADATA_CTF2;
    return request->has_language ? request->language : own;
}

static bool spell_metadata(enum metadata_language language, const struct model *model, struct buffer *out,
                           runnel_error *err)
{
    runnel_error why = { 0 };
    if (metadata_write(model, language, out, &why))
        return buffer_check(out, err);
    if (why.code != RUNNEL_UNSUPPORTED || language != METADATA_CTF1 || strstr(why.message, "ctf2"))
        return fail_with(err, &why);
    return fail(err, why.code, "%s; try --to ctf2", why.message);
}

static bool write_metadata(const struct generate_request *request, const struct model *model,
                           struct buffer *out, runnel_error *err)
{
    const struct source_text *source = &request->input.source;
    if (!request->has_language && !barectf_recognize(source)) {
        /* Not every dialect can be written, and a team's comments are worth keeping. */
        buffer_add(out, source->text, source->size);
        return buffer_check(out, err);
    }
    return spell_metadata(language_of(request, model), model, out, err);
}

/* This tracer holds its own metadata, which only the running program can complete. */
static bool generate_for_runtime(const struct generate_request *request, const struct model *given,
                                 struct tracer_options options, struct tracer *tracer, runnel_error *err)
{
    enum metadata_language language = language_of(request, given);
    struct model *model = runtime_model(given, language, err);
    struct buffer metadata = { 0 };
    if (model && spell_metadata(language, model, &metadata, err) && runtime_make_blanks(&metadata, err)) {
        options.runtime_metadata = buffer_text(&metadata);
        tracer_generate(model, &options, tracer, err);
    }
    buffer_free(&metadata);
    model_free(model);
    return !failed(err);
}

/* Makes the folder, and those above it, where they are missing. */
static const char *path_in(struct arena *arena, const char *folder, const char *name, runnel_error *err)
{
    if (!folder || !*folder)
        return name;
    char *path = failed(err) ? NULL : arena_printf(arena, err, "%s/%s", folder, name);
    for (char *slash = path; slash && !failed(err) && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST)
            fail_errno(err, "make the folder", path);
    }
    return path;
}

static void write_files(const struct generate_request *request, struct arena *arena, struct tracer *tracer,
                        const struct buffer *metadata, runnel_error *err)
{
    const char *input = request->input.source.file, *paths[TRACER_FILE_COUNT];
    const char *path = metadata ? path_in(arena, request->metadata_folder, "metadata", err) : NULL;
    /* Metadata that is the input already describes the tracer. */
    bool is_input = path && file_is_same(path, input);
    if (is_input && (request->has_language || barectf_recognize(&request->input.source)))
        error_set(err, RUNNEL_USAGE,
                  "the new metadata would replace this file; choose another --metadata-dir");
    for (size_t i = 0; i < TRACER_FILE_COUNT; i++) {
        const char *folder = i == TRACER_SOURCE ? request->code_folder : request->header_folder;
        paths[i] = path_in(arena, folder, buffer_text(&tracer->names[i]), err);
        if (paths[i] && file_is_same(paths[i], input))
            error_set(err, RUNNEL_USAGE,
                      "the tracer would replace this file; choose another folder or prefix");
    }
    if (metadata && !is_input && !failed(err))
        file_replace(path, metadata->data, metadata->size, err);
    for (size_t i = 0; i < TRACER_FILE_COUNT && !failed(err); i++)
        file_replace(paths[i], tracer->texts[i].data, tracer->texts[i].size, err);
}

bool generate_files(const struct generate_request *request, runnel_error *err)
{
    struct tracer_options options = { 0 };
    struct model *model = read_model(request, &options, err);
    if (!model)
        return false;
    for (size_t i = 0; request->warn && i < model->leniency_count; i++)
        if (model->leniencies[i].warn)
            request->warn(&model->leniencies[i].report);
    struct tracer tracer = { 0 };
    struct buffer metadata = { 0 };
    if (!request->prefix || tracer_set_prefix(&options, &model->arena, request->prefix, err)) {
        if (request->is_for_runtime && generate_for_runtime(request, model, options, &tracer, err))
            write_files(request, &model->arena, &tracer, NULL, err);
        else if (!failed(err) && tracer_generate(model, &options, &tracer, err) &&
                 write_metadata(request, model, &metadata, err))
            write_files(request, &model->arena, &tracer, &metadata, err);
        error_locate(err, request->input.source.file, RUNNEL_NO_OFFSET);
    }
    buffer_free(&metadata);
    tracer_free(&tracer);
    model_free(model);
    return !failed(err);
}
