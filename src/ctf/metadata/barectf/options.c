/* `options`: what the generated files and identifiers are called. */
#include "ctf/metadata/barectf/stages.h"

bool tracer_set_prefix(struct tracer_options *options, struct arena *arena, const char *prefix,
                       runnel_error *err)
{
    size_t size = strlen(prefix);
    while (size && prefix[size - 1] == '_')
        size--;
    if (!size || !is_c_identifier(prefix))
        return fail(err, RUNNEL_USAGE, "the prefix must be a C identifier, and more than underscores");
    options->identifier_prefix = arena_strdup(arena, prefix, err);
    options->file_prefix = arena_copy(arena, prefix, size, err);
    return !failed(err);
}

/* The name goes into a path and into an #include line. */
static const char *read_file_prefix(struct config *c, const struct node *node)
{
    const char *name = keep_text(c, node);
    bool is_safe = name && name[0] && !strpbrk(name, "/\\\"'?*$@\x7F");
    for (const char *at = name; is_safe && *at; at++)
        is_safe = (unsigned char)*at >= ' ';
    if (name && !is_safe)
        node_fail(c, node,
                  "a file name cannot be empty, or hold a control character or any of / \\ \" ' ? * $ @");
    return name;
}

void read_options(struct config *c, const struct node *root, struct tracer_options *options)
{
    const struct node *code =
        node_get(node_object(c, node_get(root, "options"), "code-generation"), "code-generation");
    const struct node *prefix = node_get(node_object(c, code, "prefix header"), "prefix");
    const struct node *header = node_object(
        c, node_get(code, "header"), "identifier-prefix-definition default-data-stream-type-name-definition");
    options->define_prefix = node_truth(c, node_get(header, "identifier-prefix-definition"), false);
    options->define_default_stream =
        node_truth(c, node_get(header, "default-data-stream-type-name-definition"), false);
    if (node_is(prefix, NODE_MAP)) {
        const struct node *identifier =
            node_require(c, node_object(c, prefix, "identifier file-name"), "identifier");
        options->identifier_prefix = node_identifier(c, identifier) ? keep_text(c, identifier) : NULL;
        options->file_prefix = read_file_prefix(c, node_require(c, prefix, "file-name"));
    } else if (node_identifier(c, prefix)) {
        options->identifier_prefix = arena_printf(&c->model->arena, c->err, "%s_", prefix->text);
        options->file_prefix = keep_text(c, prefix);
    }
}
