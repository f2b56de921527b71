/* `$include`: an object is made by merging its included files in order, and then its own keys. */
#include "base/file.h"
#include "base/limits.h"
#include "ctf/metadata/barectf/stages.h"

#include <sys/stat.h>

enum { MOST_INCLUDES = 4096, DEEPEST_INCLUDE = 32 };

/* The objects that may include, and where they are in one another. */
enum object { ROOT, TRACE, TRACE_TYPE, STREAM, METADATA, LEAF };

static const struct {
    unsigned version;
    enum object parent;
    const char *path;
    enum object child;
} children[] = {
    { 3, ROOT, "trace", TRACE },
    { 3, TRACE, "type", TRACE_TYPE },
    { 3, TRACE_TYPE, "clock-types/*", LEAF },
    { 3, TRACE_TYPE, "data-stream-types/*", STREAM },
    { 3, STREAM, "event-record-types/*", LEAF },
    { 2, ROOT, "metadata", METADATA },
    { 2, METADATA, "trace", LEAF },
    { 2, METADATA, "clocks/*", LEAF },
    { 2, METADATA, "streams/*", STREAM },
    { 2, STREAM, "events/*", LEAF },
};

struct include_visit {
    enum object object;
    const struct include_visit *includer; /* Of the file that the object is in. */
    const char *file;
    unsigned depth;
    unsigned *file_count;
};

static const char *existing_path(struct config *c, const char *folder, int folder_size, const char *name)
{
    const char *path = name;
    struct stat status;
    if (folder_size && name[0] != '/')
        path = arena_printf(&c->arena, c->err, "%.*s/%s", folder_size, folder, name);
    return path && !stat(path, &status) && S_ISREG(status.st_mode) ? path : NULL;
}

/* The folders that were asked for, the working folder, the built-in files, then the including file's folder.
 */
static const char *find_file(struct config *c, const struct node *name, struct buffer *text)
{
    const struct barectf_input *input = c->input;
    const char *path = NULL, *includer = name->place.source->file, *slash = strrchr(includer, '/');
    for (size_t i = 0; !path && i < input->include_folder_count; i++)
        path =
            existing_path(c, input->include_folders[i], (int)strlen(input->include_folders[i]), name->text);
    if (!path && !input->is_alone)
        path = existing_path(c, "", 0, name->text);
    if (!path && standard_file(c->version, name->text, text))
        return buffer_check(text, c->err) ? name->text : NULL;
    if (!path && slash && !input->is_alone)
        path = existing_path(c, includer, (int)MAX(slash - includer, 1), name->text);
    return path && file_read(path, LIMIT_METADATA_BYTES, text, c->err) ? path : NULL;
}

static void fail_not_found(struct config *c, const struct node *name)
{
    struct suggestion suggestion = { .typed = name->text };
    words_suggest(c, &suggestion, standard_file_names(c->version));
    node_fail(c, name, "cannot find \"%.200s\" to include%s", name->text,
              suggestion.best ? suggestion_hint(&suggestion)
                              : "; name its folder with the include folder option");
}

static const struct node *visit_object(struct config *c, const struct node *node, const void *context);

static const struct node *include_file(struct config *c, const struct node *name,
                                       const struct include_visit *from)
{
    if (!node_expect(c, name, NODE_TEXT) || failed(c->err))
        return NULL;
    if (++*from->file_count > MOST_INCLUDES || from->depth == DEEPEST_INCLUDE)
        return node_fail(c, name, "more than %d files are included, or more than %d inside one another",
                         MOST_INCLUDES, DEEPEST_INCLUDE);
    struct buffer text = { 0 };
    const char *path = find_file(c, name, &text);
    if (!path && !c->input->skip_missing_includes)
        fail_not_found(c, name);
    for (const struct include_visit *outer = from; path && outer; outer = outer->includer)
        if (outer->file && !strcmp(outer->file, path))
            node_fail(c, name, "\"%.200s\" includes itself", path);
    const struct node *root = NULL;
    if (path && !failed(c->err))
        root = yaml_read(c, &(struct source_text){ path, text.data, text.size }, NULL);
    buffer_free(&text);
    const struct include_visit inner = { from->object, from, path, from->depth + 1, from->file_count };
    return root ? visit_object(c, root, &inner) : NULL;
}

static const struct node *visit_object(struct config *c, const struct node *node, const void *context)
{
    const struct include_visit *visit = context;
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        struct include_visit child = *visit;
        child.object = children[i].child;
        if (children[i].version == c->version && children[i].parent == visit->object)
            node = node_rewrite(c, node, children[i].path, visit_object, &child);
    }
    if (visit->object == ROOT || !node_find(node, "$include"))
        return node;
    const struct node *names = node_get(node, "$include"), *base = NULL;
    for (size_t i = 0; i < (node_is(names, NODE_LIST) ? names->count : names != NULL); i++) {
        const struct node *file =
            include_file(c, names->kind == NODE_LIST ? names->entries[i].value : names, visit);
        if (file)
            base = node_patch(c, base, file);
    }
    return node_patch(c, base, node_without(c, node, "$include"));
}

const struct node *resolve_includes(struct config *c, const struct node *root)
{
    unsigned file_count = 0;
    root = visit_object(c, root, &(struct include_visit){ .object = ROOT, .file_count = &file_count });
    return failed(c->err) ? NULL : root;
}
