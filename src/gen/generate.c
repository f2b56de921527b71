#include "gen/generate.h"

#include "base/file.h"
#include "base/path.h"
#include "base/tree.h"
#include "gen/gen.h"
#include "gen/runtime.h"
#include "output/sink.h"
#include "result/result.h"
#include "result/trace_parts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static struct model *read_model(const struct generate_request *request, struct tracer_options *options,
                                runnel_error *err)
{
    const struct source_text *source = &request->input.source;
    if (barectf_recognize(source))
        return barectf_parse(&request->input, options, err);
    struct model *model = metadata_parse(source->file, source->text, source->size, NULL, err);
    if (model && model->seal) {
        error_set(
            err, RUNNEL_UNSUPPORTED,
            "this metadata is sealed, and a generated tracer cannot encrypt; use that of a decrypted copy");
        error_locate(err, source->file, RUNNEL_NO_OFFSET);
        model_free(model);
        return NULL;
    }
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
    return fail(err, why.code, "%s; try writing CTF 2 instead", why.message);
}

static bool write_metadata(const struct generate_request *request, const struct model *model,
                           struct buffer *out, runnel_error *err)
{
    const struct source_text *source = &request->input.source;
    if (!request->has_language && !barectf_recognize(source)) {
        /* The metadata is copied as it is, since not every dialect can be written and its comments would be
         * lost. */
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

struct output_file {
    const char *path;
    struct buffer *text;
    bool force;
    struct result result;
};

static const char *path_in(struct arena *arena, const char *folder, const char *name, runnel_error *err)
{
    return path_join(arena, folder ? folder : "", name, err);
}

/* Metadata with data files beside it belongs to a trace, and is not replaced. The exception is metadata that
 * was generated for this same tracer, where the data is from the tracer's last run. */
static bool may_replace_metadata(const struct output_file *metadata, const char *source_path,
                                 runnel_error *err)
{
    char folder[PATH_MAX];
    struct examined_folder trace;
    struct buffer old = { 0 };
    runnel_error fault = { 0 };
    bool is_same = file_read(metadata->path, metadata->text->size, &old, &fault) &&
                   old.size == metadata->text->size && memcmp(old.data, metadata->text->data, old.size) == 0;
    buffer_free(&old);
    if (fault.code == RUNNEL_NO_MEMORY)
        return fail_memory(err);
    if (is_same || !realpath(metadata->path, folder) || !path_go_up(folder))
        return true;
    return examined_folder_read(&trace, folder, err) &&
           ((trace.is_generated && access(source_path, F_OK) == 0) ||
            !trace_folder_has_data(&trace, folder, err));
}

static void write_draft(struct output_file *file, const char *const *input, runnel_error *err)
{
    const struct result_request request = {
        .path = file->path, .force = file->force, .inputs = input, .input_count = 1, .overwrites = true
    };
    if (!result_begin_file(&file->result, &request, err))
        return;
    struct sink sink = { .descriptor = open(file->result.work_path, O_WRONLY | O_CLOEXEC | O_NOCTTY),
                         .name = file->path };
    if (sink.descriptor >= 0)
        sink_write(&sink, file->text, err);
    if (sink.descriptor < 0 || close(sink.descriptor) != 0)
        fail_errno(err, "write", file->path);
}

/* Returns whether the metadata is to be written: if it is the input, it already describes the tracer. */
static bool plan_metadata(const struct generate_request *request, struct output_file *file,
                          const char *source_path, runnel_error *err)
{
    if (!file_is_same(file->path, request->input.source.file)) {
        file->force = request->force || may_replace_metadata(file, source_path, err);
        return true;
    }
    if (request->has_language || barectf_recognize(&request->input.source))
        error_set(err, RUNNEL_USAGE,
                  "the new metadata would replace this file; choose another folder for the metadata");
    return false;
}

/* No file takes its name before all are written. */
static void write_files(const struct generate_request *request, struct arena *arena, struct tracer *tracer,
                        struct buffer *metadata, runnel_error *err)
{
    const char *input = request->input.source.file;
    struct output_file files[TRACER_FILE_COUNT + 1] = { 0 };
    size_t count = TRACER_FILE_COUNT;
    for (size_t i = 0; i < count; i++) {
        const char *folder = i == TRACER_SOURCE ? request->code_folder : request->header_folder;
        files[i].path = path_in(arena, folder, buffer_text(&tracer->names[i]), err);
        files[i].text = &tracer->texts[i];
        files[i].force = request->force;
        if (files[i].path && file_is_same(files[i].path, input))
            error_set(err, RUNNEL_USAGE,
                      "the tracer would replace this file; choose another folder or prefix");
    }
    files[count].path = path_in(arena, request->metadata_folder, "metadata", err);
    files[count].text = metadata;
    if (metadata && !failed(err) && plan_metadata(request, &files[count], files[TRACER_SOURCE].path, err))
        count++;
    for (size_t i = 0; i < count && !failed(err); i++)
        write_draft(&files[i], &input, err);
    for (size_t i = 0; i < count; i++)
        result_end(&files[i].result, err);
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
