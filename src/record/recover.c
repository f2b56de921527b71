#include "record/recover.h"

#include "base/text.h"
#include "base/tree.h"
#include "ctf/metadata/metadata.h"
#include "record/collected.h"
#include "rt/collector.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct recovery {
    const char *folder; /* Of the result. */
    const struct job_hooks *hooks;
    const struct notice_sink *sink;
    struct recover_totals *totals;
    uint64_t found;
    bool is_recording; /* The current input has a collector's folder of rings. */
    struct arena arena;
    struct map completed; /* The names of the traces that had a ring file. */
};

static bool check_metadata(const struct view *view, runnel_error *err)
{
    runnel_error why = { 0 };
    struct model *model = metadata_parse(view->path, view->metadata.bytes, view->metadata.size, NULL, &why);
    model_free(model);
    if (model || why.code == RUNNEL_NO_MEMORY)
        return model || fail_memory(err);
    error_set(err, RUNNEL_INVALID, "the ring file's metadata is damaged, on line %u: %s", (unsigned)why.line,
              why.message);
    error_locate(err, view->path, sizeof view->header);
    return false;
}

static bool is_rings_folder(const char *name)
{
    return starts_with(name, RINGS_PREFIX);
}

/* Where a collector has been writing this ring file's trace, if one has. */
static bool find_collected(const char *ring_path, char folder[PATH_MAX])
{
    /* The folder of rings may be a link in the recording, which must not be resolved. */
    const bool is_in_recording = strstr(ring_path, "/" RINGS_PREFIX) != NULL;
    if (is_in_recording ? snprintf(folder, PATH_MAX, "%s", ring_path) >= PATH_MAX
                        : !realpath(ring_path, folder))
        return false;
    char *name = strrchr(folder, '/');
    *name++ = '\0';
    char *rings = strrchr(folder, '/');
    if (!rings || !is_rings_folder(rings + 1) || !is_ring_name(name))
        return false;
    *strrchr(name, '.') = '\0';
    memmove(rings + 1, name, strlen(name) + 1);
    return access(folder, F_OK) == 0;
}

static void recover_ring(struct recovery *recovery, const char *path, struct snapshot *snapshot,
                         runnel_error *fault, runnel_error *err)
{
    char collected[PATH_MAX];
    if (!snapshot_open(snapshot, path, recovery->folder, fault) || !check_metadata(&snapshot->view, fault))
        return;
    snapshot->store.err = err;
    if (!store_begin(&snapshot->store))
        return;
    recovery->totals->rings++;
    if (find_collected(path, collected)) {
        const char *name = arena_strdup(&recovery->arena, strrchr(collected, '/') + 1, err);
        if (!name || !map_put_text(&recovery->completed, &recovery->arena, name, name, err))
            return;
        if (drain_resume_after_notes(&snapshot->drain, UINT32_MAX, err))
            collected_copy(collected, snapshot, fault);
    }
    drain_snapshot(&snapshot->drain, fault);
    store_begin(&snapshot->store); /* The packets that were copied may need metadata that has come since. */
    uint64_t ever_stored = 0;      /* This includes the events of chunks that are gone. */
    drain_add_totals(&snapshot->drain, &ever_stored, &recovery->totals->lost_events);
    recovery->totals->events += snapshot->store.events.count;
}

static bool recover_file(struct recovery *recovery, const char *path, runnel_error *err)
{
    struct snapshot snapshot;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
    recovery->found++;
    recover_ring(recovery, path, &snapshot, &notice.report, err);
    snapshot_close(&snapshot);
    if (failed(&notice.report) && !is_fault_of_input(&notice.report))
        return fail_with(err, &notice.report);
    if (failed(&notice.report))
        notice_send(recovery->sink, &notice, GRAVITY_ERROR);
    return !failed(err) && job_may_go_on(recovery->hooks, err);
}

static bool recover_if_ring(void *context, const char *path, const char *name, runnel_error *err)
{
    struct stat status;
    return !is_ring_name(name) || lstat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
           recover_file(context, path, err);
}

static bool recover_entry(void *context, const char *path, const char *name, runnel_error *err)
{
    struct stat status;
    if (!is_rings_folder(name) || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return recover_if_ring(context, path, name, err);
    ((struct recovery *)context)->is_recording = true;
    return tree_visit(path, recover_if_ring, context, err);
}

static bool copy_unless_completed(void *context, const char *path, const char *name, runnel_error *err)
{
    const struct recovery *recovery = context;
    char copy[PATH_MAX];
    return name[0] == '.' || map_get_text(&recovery->completed, name) ||
           (rt_path(copy, err, "%s/%s", recovery->folder, name) && collected_copy_whole(path, copy, err));
}

static bool recover_input(struct recovery *recovery, const char *path, runnel_error *err)
{
    struct stat status;
    uint64_t found = recovery->found;
    if (stat(path, &status) != 0)
        return fail_errno(err, "open", path);
    if (!S_ISDIR(status.st_mode))
        return recover_file(recovery, path, err);
    recovery->is_recording = false;
    if (tree_visit(path, recover_entry, recovery, err) && recovery->found == found) {
        error_set(
            err, RUNNEL_NOT_FOUND,
            "there is no ring file here; a recording that ended well keeps none, and needs no recovery");
        error_locate(err, path, RUNNEL_NO_OFFSET);
    }
    return !failed(err) &&
           (!recovery->is_recording || tree_visit(path, copy_unless_completed, recovery, err));
}

bool recover_rings(const struct result_request *request, const struct job_hooks *hooks,
                   const struct notice_sink *sink, struct recover_totals *totals, runnel_error *err)
{
    /* Ring files are for their owner alone. */
    struct result_request folder = *request;
    folder.is_private = true;
    struct result result;
    *totals = (struct recover_totals){ 0 };
    if (result_begin_folder(&result, &folder, err)) {
        struct recovery recovery = {
            .folder = result.work_path, .hooks = hooks, .sink = sink, .totals = totals
        };
        for (size_t i = 0; i < request->input_count && !failed(err); i++)
            recover_input(&recovery, request->inputs[i], err);
        arena_free(&recovery.arena);
    }
    if (!totals->rings)
        error_set(err, RUNNEL_INVALID, "nothing could be recovered");
    return result_end(&result, err);
}
