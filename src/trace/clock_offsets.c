#include "trace/clock_offsets.h"

#include "base/suggest.h"
#include "system/conventions.h"

#include <limits.h>

const runnel_trace_offset *clock_offsets_copy(const runnel_trace_offset *offsets, struct arena *arena,
                                              runnel_error *err)
{
    size_t count = 0;
    while (offsets && offsets[count].trace)
        count++;
    runnel_trace_offset *copy = count ? ARENA_NEW(arena, runnel_trace_offset, count + 1, err) : NULL;
    for (size_t i = 0; copy && i < count; i++)
        copy[i] = (runnel_trace_offset){ arena_strdup(arena, offsets[i].trace, err), offsets[i].nanoseconds };
    return failed(err) ? NULL : copy;
}

static bool leads_to(const char *path, const struct entry *wanted)
{
    struct entry entry;
    return entry_examine(path, &entry, NULL) && memcmp(entry.id, wanted->id, sizeof entry.id) == 0;
}

/* Entries are compared and not their names, since one folder has many spellings. */
static bool lies_under(const char *path, const char *ancestor)
{
    struct entry wanted;
    char part[PATH_MAX];
    if (!path || !*ancestor || !entry_examine(ancestor, &wanted, NULL) ||
        snprintf(part, sizeof part, "%s", path) >= (int)sizeof part)
        return false;
    while (!leads_to(part, &wanted)) {
        char *slash = strrchr(part, '/');
        if (!slash || slash == part)
            return false;
        *slash = '\0';
    }
    return true;
}

static bool is_for(const runnel_trace_offset *offset, const struct trace_folder *folder)
{
    const char *host = model_host_name(folder->model);
    return (host && strcmp(host, offset->trace) == 0) || lies_under(folder->metadata_path, offset->trace);
}

struct wide clock_offset_of(const runnel_trace_offset *offsets, const struct trace_folder *folder)
{
    struct wide sum = wide_from_u64(0);
    for (const runnel_trace_offset *offset = offsets; offset && offset->trace; offset++)
        if (is_for(offset, folder))
            sum = wide_add(sum, wide_from_i64(offset->nanoseconds));
    return sum;
}

bool clock_offsets_check(const runnel_trace_offset *offsets, const struct catalog *catalog, runnel_error *err)
{
    for (const runnel_trace_offset *offset = offsets; offset && offset->trace && !catalog->is_part;
         offset++) {
        struct suggestion suggestion = { .typed = offset->trace };
        bool is_used = false;
        for (size_t i = 0; i < catalog->folder_count && !is_used; i++) {
            const char *host = model_host_name(catalog->folders[i]->model);
            is_used = is_for(offset, catalog->folders[i]);
            if (host)
                suggest(&suggestion, host);
        }
        if (!is_used)
            return fail(err, RUNNEL_NOT_FOUND,
                        "a clock offset is for \"%s\", which is neither the host nor the path of a trace%s",
                        offset->trace, suggestion_hint(&suggestion));
    }
    return true;
}
