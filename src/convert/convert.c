/* The traces, folders and metadata of a conversion. conversion_feed.c has its events. */
#include "convert/conversion.h"

#include "base/file.h"
#include "base/path.h"
#include "base/tree.h"
#include "convert/folder_names.h"
#include "input/seal_files.h"
#include "trace/rules/rules.h"

enum { MOST_ADDED_FILES = 16384 };

static struct sealer *sealer_of(struct conversion *job, const char *folder, runnel_error *err)
{
    const struct sink *sink = &job->rewriting.sink;
    struct sealer *sealer = map_get_text(&job->sealers_by_folder, folder);
    if (sealer)
        return sealer;
    sealer = ARENA_NEW(&job->arena, struct sealer, 1, err);
    return sealer && sealer_start(sealer, sink->schemes.encryption ? sink->key : NULL, err) &&
                   map_put_text(&job->sealers_by_folder, &job->arena, folder, sealer, err)
               ? sealer
               : NULL;
}

static struct stream_file *new_file(struct rewriting *rewriting, const struct packet_origin *origin,
                                    bool has_index, runnel_error *err)
{
    struct conversion *job = (struct conversion *)rewriting;
    if (job->file_count++ >= trace_catalog(job->trace)->file_count + MOST_ADDED_FILES) {
        error_set(err, RUNNEL_LIMIT, "the result would need over %d more streams than the input has files",
                  MOST_ADDED_FILES);
        return NULL;
    }
    const char *folder = job->folders[((const struct data_file *)origin)->folder->index];
    const char *name = path_base_name(origin->name);
    name = stream_name_from(&job->arena, strcmp(name, "-") == 0 ? "" : name, err);
    const char *path = name ? path_join(&job->arena, folder, name, err) : NULL;
    path = path ? unused_path(&job->arena, path, &job->next_suffix, err) : NULL;
    struct stream_file *file = path ? ARENA_NEW(&job->arena, struct stream_file, 1, err) : NULL;
    struct sealer *sealer = file ? sealer_of(job, folder, err) : NULL;
    return sealer && stream_file_create(file, &job->arena, folder, path_base_name(path), has_index, err) &&
                   sealer_add_file(sealer, file, &job->arena, err)
               ? file
               : NULL;
}

/* An encrypted trace is encrypted again, unless the request says otherwise. */
static bool choose_encryption(const struct conversion *job, bool *encrypts, runnel_error *err)
{
    const struct trace_format *format = &job->request->format;
    const struct catalog *catalog = trace_catalog(job->trace);
    const bool has_key = trace_key(job->trace) != NULL;
    if (format->encrypts && format->decrypts)
        return fail(err, RUNNEL_USAGE, "the result can be encrypted or decrypted, not both");
    if (format->encrypts && !has_key)
        return fail(err, RUNNEL_USAGE, NO_KEY_MESSAGE);
    *encrypts = format->encrypts;
    for (size_t i = 0; i < catalog->folder_count; i++) {
        const struct trace_folder *folder = catalog->folders[i];
        *encrypts |= has_key && !format->decrypts && model_can_encrypt(folder->model);
        if (folder->model->seal && !has_key)
            return fail_in_file(err, folder->metadata_path, RUNNEL_USAGE,
                                "the trace is sealed, so converting it needs its key");
    }
    return true;
}

static bool choose_options(const struct conversion *job, struct translation_options *options,
                           runnel_error *err)
{
    const struct convert_request *request = job->request;
    const struct trace_format *format = &request->format;
    *options = (struct translation_options){
        .language = format->has_language ? format->language : METADATA_CTF2,
        .clock_shift = trace_clock_shift(job->trace),
        .warn = request->hooks.warn,
        .warn_context = request->hooks.context,
    };
    bool encrypts = false;
    return choose_encryption(job, &encrypts, err) &&
           translation_choose_schemes(options, format->compression, format->checksum, encrypts, err);
}

struct translation *conversion_translation(struct conversion *job, size_t folder, runnel_error *err)
{
    struct translation *translation = &job->translations[folder]->translation;
    return translation->to || translation_restart(translation, err) ? translation : NULL;
}

void conversion_release_translation(struct conversion *job, size_t folder, runnel_error *err)
{
    struct translation *translation = &job->translations[folder]->translation;
    if (!translation->from->original)
        return;
    /* Packets that wait to be compressed or encrypted point to its fields. */
    sink_drain(&job->rewriting.sink, err);
    translation_free(translation);
}

static bool translate_trace(struct conversion *job, const struct trace_folder *folder,
                            struct translation_options options, runnel_error *err)
{
    const uint64_t key[] = { (uintptr_t)folder->model, folder->clock_offset.high, folder->clock_offset.low };
    struct trace_translation **slot = &job->translations[folder->index];
    *slot = map_get(&job->translations_by_model, key, sizeof key);
    if (*slot)
        return true;
    const void *kept_key = arena_copy(&job->arena, key, sizeof key, err);
    options.clock_shift = wide_add(options.clock_shift, folder->clock_offset);
    if (!job->request->format.has_language && !translation_needs_ctf2(&options) &&
        folder->model->major_version == 1)
        options.language = METADATA_CTF1;
    *slot = ARENA_NEW(&job->arena, struct trace_translation, 1, err);
    if (kept_key && *slot && translation_start(&(*slot)->translation, folder->model, &options, err)) {
        conversion_release_translation(job, folder->index, err);
        return map_put(&job->translations_by_model, &job->arena, kept_key, sizeof key, *slot, err);
    }
    error_locate(err, folder->metadata_path, RUNNEL_NO_OFFSET);
    return false;
}

static bool open_cursor(struct conversion *job, runnel_error *err)
{
    struct query query = *job->query;
    job->adds_events = query_selects_threads(&query) && cut_selects_threads(&job->cutting.cut);
    query.limit = job->adds_events ? UINT64_MAX : query.limit;
    const struct cursor_opts opts = { .follows_threads = job->adds_events,
                                      .gives_unselected = job->adds_events };
    job->cursor = cursor_open(job->trace, &query, &opts, err);
    return job->cursor != NULL;
}

static bool prepare(struct conversion *job, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(job->trace);
    struct translation_options options;
    job->folders = ARENA_NEW(&job->arena, const char *, catalog->folder_count, err);
    job->translations = ARENA_NEW(&job->arena, struct trace_translation *, catalog->folder_count, err);
    if (failed(err) || !choose_options(job, &options, err) ||
        !cutting_plan(&job->cutting, job->trace, job->query, err) || !open_cursor(job, err))
        return false;
    job->rewriting.sink = (struct sink){
        .pool = cursor_pool(job->cursor),
        .key = trace_key(job->trace),
        .schemes = schemes_of(&options),
    };
    for (size_t i = 0; i < catalog->folder_count; i++)
        if (!translate_trace(job, catalog->folders[i], options, err))
            return false;
    return true;
}

static bool write_metadata(struct conversion *job, size_t index, runnel_error *err)
{
    struct translation *translation = conversion_translation(job, index, err);
    const struct sealer *sealer = translation ? sealer_of(job, job->folders[index], err) : NULL;
    struct buffer text = { 0 };
    /* CTF 2 wants a stream class even in a trace with no data. */
    bool ok = sealer && translation_update(translation, err) &&
              (translation->to->stream_count ||
               model_add_stream(translation->to, &(struct stream_class){ 0 }, err)) &&
              metadata_write(translation->to, translation->options.language, &text, err) &&
              sealer_seal(sealer, true, &text, err) && metadata_file_replace(job->folders[index], &text, err);
    buffer_free(&text);
    conversion_release_translation(job, index, err);
    if (!ok)
        error_locate(err, trace_catalog(job->trace)->folders[index]->metadata_path, RUNNEL_NO_OFFSET);
    return ok;
}

/* A result that is encrypted holds nothing in the clear, and its reader would not trust the file anyway. */
static bool write_rules(struct conversion *job, size_t index, runnel_error *err)
{
    const struct source_text *rules =
        rules_to_keep(trace_rules(job->trace), trace_catalog(job->trace)->folders[index]);
    if (rules && job->rewriting.sink.schemes.encryption) {
        runnel_error warning = { 0 };
        error_set(&warning, RUNNEL_UNSUPPORTED,
                  "an encrypted trace carries no rules; name this file when reading it");
        error_locate(&warning, rules->file, RUNNEL_NO_OFFSET);
        if (job->request->hooks.warn)
            job->request->hooks.warn(job->request->hooks.context, &warning);
        return true;
    }
    const char *path = rules ? path_join(&job->arena, job->folders[index], RULES_FILE_NAME, err) : NULL;
    return path ? file_replace(path, rules->text, rules->size, err) : !failed(err);
}

static void write_traces(struct conversion *job, runnel_error *err)
{
    conversion_feed(job, err);
    sink_drain(&job->rewriting.sink, err);
    const struct catalog *catalog = trace_catalog(job->trace);
    for (size_t i = 0; i < catalog->folder_count && !failed(err); i++) {
        struct sealer *sealer = sealer_of(job, job->folders[i], err);
        if (sealer && cutting_write(&job->cutting, catalog->folders[i], job->folders[i], sealer, err) &&
            write_rules(job, i, err))
            write_metadata(job, i, err);
    }
}

static struct result_request request_for_result(const struct conversion *job)
{
    struct result_request request = job->request->result;
    request.catalogs[0] = trace_catalog(job->trace);
    return request;
}

static void convert_into_one_result(struct conversion *job, runnel_error *err)
{
    const struct read_paths paths = { job->request->result.inputs, job->request->result.input_count };
    const struct result_request request = request_for_result(job);
    struct result result;
    if (result_begin_folder(&result, &request, err) &&
        make_trace_folders(&job->arena, trace_catalog(job->trace), &paths, result.work_path, job->folders,
                           err))
        write_traces(job, err);
    result_end(&result, err);
}

/* babeltrace2 joins the folders of one trace into one. Here they are joined only if their metadata is the
 * same. */
static bool are_joined(const struct trace_folder *a, const struct trace_folder *b)
{
    return a == b || (a->model == b->model && folder_uid(a) && a->clock_offset.low == b->clock_offset.low);
}

static size_t first_joined(const struct catalog *catalog, size_t index)
{
    size_t first = 0;
    while (!are_joined(catalog->folders[first], catalog->folders[index]))
        first++;
    return first;
}

static bool publish_trace(struct conversion *job, struct result *result, size_t index, runnel_error *err)
{
    const struct convert_request *request = job->request;
    const struct catalog *catalog = trace_catalog(job->trace);
    const struct read_paths paths = { request->result.inputs, request->result.input_count };
    bool is_alone = true;
    for (size_t i = index + 1; i < catalog->folder_count; i++)
        is_alone &= !are_joined(catalog->folders[index], catalog->folders[i]);
    size_t number = 0;
    const char *name = babeltrace_folder(&job->arena, catalog->folders[index], is_alone ? &paths : NULL, err);
    const char *path = name ? arena_printf(&job->arena, err, "%s/%s", request->result.path, name) : NULL;
    path = path ? unused_path(&job->arena, path, &number, err) : NULL;
    if (path && request->layout.is_single_trace)
        path = request->result.path;
    if (!path || !result_add(result, job->folders[index], path, err))
        return false;
    if (request->hooks.created && !request->layout.is_quiet)
        request->hooks.created(request->hooks.context, path);
    return true;
}

static bool check_single_trace(const struct conversion *job, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(job->trace);
    const char *path = job->request->result.path;
    struct entry entry;
    for (size_t i = 0; i < catalog->folder_count; i++)
        if (first_joined(catalog, i) != 0)
            return fail(err, RUNNEL_USAGE, "a single trace was assumed, and there are several");
    return !entry_examine(path, &entry, NULL) ||
           fail(err, RUNNEL_USAGE, "a single trace needs a new folder, and %.150s exists", path);
}

static void convert_as_babeltrace(struct conversion *job, runnel_error *err)
{
    const struct result_request request = request_for_result(job);
    size_t count = trace_catalog(job->trace)->folder_count;
    struct result result;
    if (job->request->layout.is_single_trace && !check_single_trace(job, err))
        return;
    result_begin_additions(&result, &request, err);
    for (size_t i = 0; i < count && !failed(err); i++) {
        job->folders[i] = arena_printf(&job->arena, err, "%s/%zu", result.work_path,
                                       first_joined(trace_catalog(job->trace), i));
        if (job->folders[i])
            tree_make(job->folders[i], err);
    }
    if (!failed(err))
        write_traces(job, err);
    for (size_t i = 0; i < count && !failed(err); i++)
        if (first_joined(trace_catalog(job->trace), i) == i)
            publish_trace(job, &result, i, err);
    result_end(&result, err);
}

bool convert_traces(struct trace *trace, const struct query *query, const struct convert_request *request,
                    runnel_error *err)
{
    if (failed(err))
        return false;
    struct conversion job = {
        .rewriting.new_file = new_file, .trace = trace, .query = query, .request = request, .next_suffix = 1
    };
    if (prepare(&job, err))
        (request->layout.is_used ? convert_as_babeltrace : convert_into_one_result)(&job, err);
    for (size_t i = 0; job.translations && i < trace_catalog(trace)->folder_count; i++)
        if (job.translations[i])
            translation_free(&job.translations[i]->translation);
    rewriting_free(&job.rewriting);
    cursor_close(job.cursor);
    cutting_free(&job.cutting);
    arena_free(&job.arena);
    return !failed(err);
}
