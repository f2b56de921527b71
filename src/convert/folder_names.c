#include "convert/folder_names.h"

#include "base/text.h"
#include "base/tree.h"

#include <sys/stat.h>

enum { LONGEST_STEP = 200 };

const char *unused_path(struct arena *arena, const char *path, size_t *number, runnel_error *err)
{
    struct stat status;
    const char *unused = path;
    while (unused && lstat(unused, &status) == 0)
        unused = arena_printf(arena, err, "%s-%zu", path, (*number)++);
    return unused;
}

/* Adds one component to a path, renamed where readers would skip it or take it for metadata or an index. */
static void add_step(struct buffer *path, const char *step, size_t size, char separator)
{
    if (path->size)
        buffer_add_char(path, separator);
    if (size == strlen("metadata") && memcmp(step, "metadata", size) == 0)
        buffer_add_char(path, '_');
    bool is_leading = true;
    for (size_t i = 0; i < MIN(size, (size_t)LONGEST_STEP); i++) {
        is_leading &= step[i] == '.';
        buffer_add_char(path, is_leading || (unsigned char)step[i] < ' ' ? '_' : step[i]);
    }
}

static const char *keep(struct arena *arena, struct buffer *text, runnel_error *err)
{
    const char *content = buffer_text(text);
    const char *kept = buffer_check(text, err) ? arena_strdup(arena, content, err) : NULL;
    buffer_free(text);
    return kept;
}

/* The length of the path that a trace was found under, with which its name starts if there were several. */
static size_t argument_size(const struct read_paths *paths, const struct trace_folder *folder)
{
    for (size_t i = 0; paths->count > 1 && i < paths->count; i++) {
        size_t size = strlen(paths->words[i]);
        while (size && paths->words[i][size - 1] == '/')
            size--;
        if (strncmp(folder->name, paths->words[i], size) == 0 && folder->name[size] == '/')
            return size;
    }
    /* The path named a metadata file. */
    return paths->count > 1 && *folder->name ? strlen(folder->name) - 1 : 0;
}

/* The trace's name from the last step of its path on. */
static const char *short_name(const struct read_paths *paths, const struct trace_folder *folder)
{
    size_t start = argument_size(paths, folder);
    while (start && folder->name[start - 1] != '/')
        start--;
    return folder->name + start;
}

static bool short_names_differ(struct arena *arena, const struct catalog *catalog,
                               const struct read_paths *paths, runnel_error *err)
{
    struct map seen = { 0 };
    for (size_t i = 0; i < catalog->folder_count; i++) {
        const char *name = short_name(paths, catalog->folders[i]);
        if (map_get_text(&seen, name) || !map_put_text(&seen, arena, name, name, err))
            return false;
    }
    return true;
}

/* The length of the leading folders that all traces share, short enough to leave each trace a name. */
static size_t shared_prefix(const struct catalog *catalog)
{
    const char *first = catalog->folders[0]->name;
    size_t size = strlen(first);
    for (size_t i = 0; i < catalog->folder_count; i++) {
        const char *name = catalog->folders[i]->name;
        size_t same = 0;
        while (same < size && name[same] == first[same] && name[same + 1])
            same++;
        size = same;
    }
    while (size && first[size - 1] != '/')
        size--;
    return size;
}

/* Readers do not search inside a trace, so a step below one is joined to its name instead. */
static const char *place_trace(struct arena *arena, const struct map *traces, const char *root,
                               const char *name, runnel_error *err)
{
    struct buffer path = { 0 };
    buffer_add_text(&path, root);
    for (size_t size; *name; name += size + (name[size] != '\0')) {
        size = strcspn(name, "/");
        if (size > 2 || strspn(name, ".") < size)
            add_step(&path, name, size, path.exhausted || !map_get(traces, path.data, path.size) ? '/' : '_');
    }
    if (path.size == strlen(root))
        buffer_add_text(&path, "/trace");
    return keep(arena, &path, err);
}

bool make_trace_folders(struct arena *arena, const struct catalog *catalog, const struct read_paths *paths,
                        const char *root, const char **folders, runnel_error *err)
{
    if (catalog->folder_count == 1 && (paths->count > 1 || !*catalog->folders[0]->name)) {
        folders[0] = root;
        return true;
    }
    struct map traces = { 0 };
    bool are_short = short_names_differ(arena, catalog, paths, err);
    size_t skipped = are_short ? 0 : shared_prefix(catalog), number = 1;
    for (size_t i = 0; i < catalog->folder_count && !failed(err); i++) {
        const struct trace_folder *folder = catalog->folders[i];
        const char *path = place_trace(arena, &traces, root,
                                       are_short ? short_name(paths, folder) : folder->name + skipped, err);
        folders[i] = path ? unused_path(arena, path, &number, err) : NULL;
        if (!folders[i] || !tree_make(folders[i], err) ||
            !map_put_text(&traces, arena, folders[i], folders[i], err))
            return false;
    }
    return !failed(err);
}

/* Each $ stands for the next entry of the environment. False if one is absent or empty. */
static bool fill_in(struct buffer *out, const struct model *model, const char *form, const char *const *names)
{
    for (; *form; form++) {
        const struct env_entry *entry = *form == '$' ? model_env(model, *names++) : NULL;
        if (*form != '$')
            buffer_add_char(out, *form);
        else if (!entry || (entry->text && !*entry->text))
            return false;
        else if (entry->text)
            buffer_add_text(out, entry->text);
        else
            integer_print(out, &entry->number);
    }
    return true;
}

static bool env_is(const struct model *model, const char *name, const char *text)
{
    return texts_are_equal(model_env_text(model, name), text);
}

/* LTTng records when its session was created only since version 2.11. */
static bool name_lttng_trace(struct buffer *out, const struct model *model)
{
    if ((!model_is_from(model, "lttng-ust") && !model_is_from(model, "lttng-modules")) ||
        !fill_in(out, model, "$/$-$/$",
                 (const char *[]){ "hostname", "trace_name", "trace_creation_datetime", "domain" }))
        return false;
    if (!env_is(model, "domain", "ust"))
        return env_is(model, "domain", "kernel");
    if (env_is(model, "tracer_buffering_scheme", "uid"))
        return fill_in(out, model, "/uid/$/$-bit",
                       (const char *[]){ "tracer_buffering_id", "architecture_bit_width" });
    return fill_in(out, model, "/pid/$-$-$", (const char *[]){ "procname", "vpid", "vpid_datetime" });
}

const char *babeltrace_folder(struct arena *arena, const struct trace_folder *folder,
                              const struct read_paths *paths, runnel_error *err)
{
    const char *below = paths ? folder->name + argument_size(paths, folder) : "";
    struct buffer wanted = { 0 }, path = { 0 };
    if (!name_lttng_trace(&wanted, folder->model)) {
        const char *host = model_env_text(folder->model, "hostname");
        wanted.size = 0;
        buffer_printf(&wanted, "%s/%s", host ? host : "", below);
    }
    const char *name = buffer_text(&wanted);
    for (size_t size; *name; name += size + (name[size] != '\0')) {
        size = strcspn(name, "/");
        if (size)
            add_step(&path, name, size, '/');
    }
    if (!path.size)
        buffer_add_text(&path, "trace");
    path.exhausted |= wanted.exhausted;
    buffer_free(&wanted);
    return keep(arena, &path, err);
}
