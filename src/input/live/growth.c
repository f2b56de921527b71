/* Traces whose metadata comes late, in pieces, or grows. */
#include "input/live/hub.h"

#include "base/limits.h"
#include "ctf/metadata/metadata.h"
#include "input/rings/rings.h"
#include "input/seal_files.h"

#include <stdlib.h>
#include <sys/stat.h>

/* The limit on what is kept until the reader is closed: every model, and the names of traces and files. */
enum { MOST_KEPT_BYTES = 1 << 30 };

struct digest {
    uint64_t size, hashes[2];
};

/* Senders and the chunks of a recording repeat their metadata. */
struct shared_model {
    struct shared_model *next;
    struct model *model;
    size_t users;
    bool is_listed; /* The catalog has it, and frees it. */
    struct digest digest;
    const char *text; /* May be NULL. */
};

bool hub_has_room(const struct hub *hub, runnel_error *err)
{
    return hub->model_bytes + hub->catalog->arena.total < MOST_KEPT_BYTES ||
           fail(err, RUNNEL_LIMIT, "the metadata and the streams seen so far take the limit of %d MiB",
                MOST_KEPT_BYTES >> 20);
}

struct growing_trace *hub_add_trace(struct hub *hub, const char *metadata_path, const char *name,
                                    runnel_error *err)
{
    struct arena *arena = &hub->catalog->arena;
    struct growing_trace *trace =
        hub_has_room(hub, err) ? ARENA_NEW(arena, struct growing_trace, 1, err) : NULL;
    if (!trace)
        return NULL;
    trace->trace.metadata_path = arena_strdup(arena, metadata_path, err);
    trace->trace.below = trace->trace.name = arena_strdup(arena, name, err);
    trace->next = hub->traces;
    hub->traces = trace;
    return failed(err) ? NULL : trace;
}

static struct model *parse_new(struct hub *hub, const struct growing_trace *trace, runnel_error *err)
{
    const struct buffer *text = &trace->text;
    struct model *model = hub_has_room(hub, err) ? metadata_parse(trace->trace.metadata_path, text->data,
                                                                  text->size, hub->request.key, err)
                                                 : NULL;
    if (!model || !seal_admit_metadata(&hub->request, model, text, err)) {
        model_free(model);
        return NULL;
    }
    if (!trace->shared)
        report_leniencies(&hub->request.sink, model);
    return model_may_have_ring(hub->catalog, model)
               ? model
               : model_share(&hub->originals, &hub->catalog->arena, model, err);
}

/* There may be thousands of models that share their classes, so their text is kept only to be copied. They
 * are known again by its digest. */
static bool remember(struct hub *hub, struct shared_model *shared, const struct buffer *text,
                     runnel_error *err)
{
    struct arena *arena = &hub->catalog->arena;
    const struct model *model = shared->model;
    hub->model_bytes += model->arena.total + model->text.capacity;
    if (model->original && !hub->settings.may_copy && !hub->settings.copy_folder)
        return map_put(&hub->models_by_digest, arena, &shared->digest, sizeof shared->digest, shared, err);
    shared->text = arena_copy(arena, text->data, text->size, err);
    return shared->text && map_put(&hub->models_by_bytes, arena, shared->text, text->size, shared, err);
}

static struct shared_model *parse(struct hub *hub, const struct growing_trace *trace, runnel_error *err)
{
    const struct buffer *text = &trace->text;
    const unsigned char *bytes = (const unsigned char *)text->data;
    const struct digest digest = {
        text->size, { hash_bytes(0, bytes, text->size), hash_bytes((uintptr_t)hub, bytes, text->size) }
    };
    struct shared_model *shared = map_get(&hub->models_by_bytes, bytes, text->size);
    if (shared || (shared = map_get(&hub->models_by_digest, &digest, sizeof digest)) != NULL)
        return shared;
    shared = malloc(sizeof *shared);
    struct model *model = shared ? parse_new(hub, trace, err) : NULL;
    if (!model) {
        free(shared);
        fail_memory(err);
        return NULL;
    }
    *shared = (struct shared_model){ .next = hub->models, .model = model, .digest = digest };
    hub->models = shared;
    return remember(hub, shared, text, err) ? shared : NULL;
}

/* A model that a newer one replaces leaves the catalog, so that no class is listed twice. */
static void unlist(struct catalog *catalog, struct shared_model *shared)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->model_count; i++)
        if (catalog->models[i] != shared->model)
            catalog->models[kept++] = catalog->models[i];
    catalog->model_count = kept;
    shared->is_listed = false;
}

static bool adopt(struct hub *hub, struct growing_trace *trace, struct shared_model *shared,
                  runnel_error *err)
{
    struct catalog *catalog = hub->catalog;
    struct arena *arena = &catalog->arena;
    if (!shared->is_listed && !ARENA_PUSH(arena, catalog->models, catalog->model_count, shared->model, err))
        return false;
    shared->is_listed = true;
    if (!trace->shared) {
        trace->trace.index = catalog->folder_count;
        if (!ARENA_PUSH(arena, catalog->folders, catalog->folder_count, &trace->trace, err))
            return false;
    }
    shared->users++;
    if (trace->shared && !--trace->shared->users)
        unlist(catalog, trace->shared);
    trace->shared = shared;
    folder_set_model(&trace->trace, shared->model);
    const struct folder_preparer *preparer = &hub->request.preparer;
    return folder_set_title(&trace->trace, arena, err) &&
           (!preparer->prepare || preparer->prepare(preparer->context, &trace->trace, err));
}

/* A file that has gone keeps its last text. */
static void reread(struct growing_trace *trace, runnel_error *fault)
{
    struct stat status;
    if (stat(trace->trace.metadata_path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const uint64_t state[] = { status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec,
                               (uint64_t)status.st_mtim.tv_nsec };
    if (memcmp(state, trace->disk_state, sizeof state) == 0)
        return;
    memcpy(trace->disk_state, state, sizeof state);
    trace->is_stale = true;
    trace->text.size = 0;
    metadata_file_read(trace->trace.metadata_path, &trace->text, fault);
}

static bool note_fault(struct growing_trace *trace, const runnel_error *fault, runnel_error *err)
{
    if (fault->code == RUNNEL_NO_MEMORY || (!trace->fault && !(trace->fault = malloc(sizeof *fault))))
        return fail_memory(err);
    *trace->fault = *fault;
    error_locate(trace->fault, trace->trace.metadata_path, RUNNEL_NO_OFFSET);
    trace->fault_time = monotonic_now();
    return true;
}

bool trace_refresh(struct hub *hub, struct growing_trace *trace, runnel_error *err)
{
    runnel_error fault = { 0 };
    if (trace->is_on_disk)
        reread(trace, &fault);
    if (!trace->is_stale || !buffer_check(&trace->text, err))
        return !failed(err);
    trace->is_stale = false;
    trace->is_empty = !trace->text.size && !failed(&fault);
    if (trace->is_empty)
        error_set(&fault, RUNNEL_INVALID, "the metadata is empty");
    struct shared_model *shared = failed(&fault) ? NULL : parse(hub, trace, &fault);
    if (trace->is_on_disk)
        buffer_free(&trace->text);
    if (!shared)
        return note_fault(trace, &fault, err);
    free(trace->fault);
    trace->fault = NULL;
    trace->has_told_fault = false;
    return adopt(hub, trace, shared, err);
}

void trace_tell_fault(struct hub *hub, struct growing_trace *trace, bool is_final)
{
    if (!trace->fault ||
        (!is_final && (trace->has_told_fault || monotonic_now() - trace->fault_time < PATIENCE)))
        return;
    runnel_notice notice = notice_of(is_final ? RUNNEL_NOTICE_UNREADABLE : RUNNEL_NOTICE_IRREGULAR);
    notice.report = *trace->fault;
    size_t size = strlen(notice.report.message);
    snprintf(notice.report.message + size, sizeof notice.report.message - size, "%s",
             is_final ? "" : "; waiting for more metadata");
    notice_send(&hub->request.sink, &notice, is_final ? GRAVITY_ERROR : GRAVITY_WARNING);
    trace->has_told_fault = true;
    if (is_final) {
        free(trace->fault);
        trace->fault = NULL;
    }
}

const char *trace_model_bytes(const struct growing_trace *trace, size_t *size)
{
    *size = (size_t)trace->shared->digest.size;
    return trace->shared->text;
}

void hub_free_traces(struct hub *hub)
{
    for (struct growing_trace *trace = hub->traces; trace; trace = trace->next) {
        buffer_free(&trace->text);
        free(trace->fault);
    }
    while (hub->models) {
        struct shared_model *shared = hub->models;
        hub->models = shared->next;
        if (!shared->is_listed)
            model_free(shared->model);
        free(shared);
    }
}
