#include "trace/cuts_private.h"

#include "base/path.h"
#include "ctf/packet/protection.h"
#include "system/cut.h"
#include "trace/time_range.h"

enum { MOST_CUT_BYTES = 1 << 30 };

/* Whatever it held, the trace is a cut of some kind, so its scheduler's events cannot be relied on. */
static void distrust(struct cut *cut, const char *path, const runnel_error *cause,
                     const struct notice_sink *sink)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    *cut = (struct cut){ INT64_MIN, INT64_MAX, .lacks_events = true, .lacks_switches = true };
    notice_report(sink, &notice, GRAVITY_ERROR, path, RUNNEL_NO_OFFSET,
                  "what was known when this trace was cut cannot be used: %s", cause->message);
}

/* The times of a state are those of the clock as it was stored, so a shift leaves only the cut's range
 * usable. */
static void apply_shift(struct cut *cut, struct wide shift)
{
    cut->is_usable = cut->state.size && !shift.low && !shift.high;
    if (cut->begin != INT64_MIN)
        cut->begin = time_clamp(wide_add(wide_from_i64(cut->begin), shift));
    if (cut->end != INT64_MAX)
        cut->end = time_clamp(wide_add(wide_from_i64(cut->end), shift));
}

/* With a key, a state that is not encrypted could be anyone's. */
static bool read_cut(const char *path, const struct seal *seal, const struct discovery_request *request,
                     struct buffer *bytes, runnel_error *err)
{
    if (!seal && request->key && !request->allows_clear)
        return fail(err, RUNNEL_INVALID, "it is not encrypted");
    return entry_read(path, MOST_CUT_BYTES, bytes, err) &&
           (!seal || seal_decrypt_cut(request->key, seal->trace_id, bytes, err));
}

/* A seal says whether its trace is a cut, so that the file can be neither removed nor added unnoticed. */
static bool has_cut(const char *path, const struct seal *seal, const struct discovery_request *request)
{
    struct entry entry;
    bool exists = entry_is_file(path, &entry);
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    if (seal && request->key && exists && !seal->has_cut)
        notice_report(&request->sink, &notice, GRAVITY_ERROR, path, RUNNEL_NO_OFFSET,
                      "this file is not part of the sealed trace, and is ignored");
    return seal ? request->key && !request->copy_key && seal->has_cut : exists;
}

/* The folders of one conversion have files of the same content, and share a cut unless their clocks have
 * different offsets. */
static struct cut *load_cut(struct catalog *catalog, struct map *by_content, const char *path,
                            const struct trace_folder *folder, const struct discovery_request *request,
                            runnel_error *err)
{
    struct buffer bytes = { 0 };
    runnel_error cause = { 0 };
    if (!read_cut(path, folder->model->seal, request, &bytes, &cause))
        bytes.size = 0;
    const size_t size = bytes.size;
    buffer_add(&bytes, &folder->clock_offset, sizeof folder->clock_offset);
    if (bytes.exhausted)
        fail_memory(&cause);
    struct cut *cut = failed(&cause) ? NULL : map_get(by_content, buffer_text(&bytes), bytes.size);
    const void *copy = cut ? NULL : arena_copy(&catalog->arena, buffer_text(&bytes), bytes.size, err);
    if (copy && (cut = ARENA_NEW(&catalog->arena, struct cut, 1, err)) != NULL) {
        if (!failed(&cause))
            cut_decode(cut, &catalog->arena, copy, size, &cause);
        if (cause.code == RUNNEL_NO_MEMORY)
            fail_memory(err);
        else if (failed(&cause))
            distrust(cut, path, &cause, &request->sink);
        apply_shift(cut, wide_add(request->clock_shift, folder->clock_offset));
        ARENA_PUSH(&catalog->arena, catalog->cuts, catalog->cut_count, cut, err);
        map_put(by_content, &catalog->arena, copy, bytes.size, cut, err);
    }
    buffer_free(&bytes);
    return failed(err) ? NULL : cut;
}

/* A cut's state is of its hosts as a whole, so it would contradict another trace of one of them. */
static void check_hosts(struct catalog *catalog, runnel_error *err)
{
    struct map first_of_host = { 0 };
    for (size_t i = 0; i < catalog->folder_count && !failed(err); i++) {
        const struct trace_folder *folder = catalog->folders[i];
        const char *host = model_host_name(folder->model);
        const struct trace_folder *first = map_get_text(&first_of_host, host ? host : "");
        if (!first) {
            map_put_text(&first_of_host, &catalog->arena, host ? host : "", folder, err);
            continue;
        }
        for (size_t j = 0; first->cut != folder->cut && j < catalog->cut_count; j++)
            catalog->cuts[j]->is_usable &= catalog->cuts[j] != first->cut && catalog->cuts[j] != folder->cut;
    }
}

/* A state is of all the hosts that were cut together, so an offset for one of them spoils it for the rest. */
static void check_offsets(struct catalog *catalog)
{
    bool has_offset = false;
    for (size_t i = 0; i < catalog->folder_count; i++)
        has_offset |= catalog->folders[i]->cut && catalog->folders[i]->clock_offset.low;
    for (size_t i = 0; i < catalog->cut_count; i++)
        catalog->cuts[i]->is_usable &= !has_offset;
}

bool cuts_load(struct catalog *catalog, const struct discovery_request *request, runnel_error *err)
{
    struct map by_content = { 0 };
    struct arena paths = { 0 };
    for (size_t i = 0; i < catalog->folder_count && !failed(err); i++) {
        struct trace_folder *folder = catalog->folders[i];
        const char *parent = path_folder(&paths, folder->metadata_path, err);
        const char *path = parent ? path_join(&paths, parent, CUT_FILE_NAME, err) : NULL;
        if (path && has_cut(path, folder->model->seal, request))
            folder->cut = load_cut(catalog, &by_content, path, folder, request, err);
        arena_reset(&paths);
    }
    arena_free(&paths);
    if (catalog->cut_count)
        check_hosts(catalog, err);
    check_offsets(catalog);
    return !failed(err);
}
