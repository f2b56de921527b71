#include "ctf/metadata/barectf/barectf.h"

#include "ctf/metadata/barectf/stages.h"

#include <strings.h>

enum { TREE_MEMORY = 256 << 20 };

bool barectf_recognize(const struct source_text *source)
{
    static const char *const openings[] = { "%YAML", "---", "version:", "metadata:", "trace:" };
    const char *extension = strrchr(source->file, '.');
    if (extension && (!strcasecmp(extension, ".yaml") || !strcasecmp(extension, ".yml")))
        return true;
    /* Looks at the start of each line, past byte order marks and the zeros of UTF-16, until a C comment. */
    char line[16];
    size_t size = 0;
    for (size_t i = 0; i < source->size; i++) {
        unsigned char c = (unsigned char)source->text[i];
        if (c == '\n')
            size = 0;
        else if (c && c < 0x80 && size < sizeof line)
            line[size++] = (char)c;
        if (size == 2 && !memcmp(line, "/*", 2))
            return false;
        for (size_t j = 0; j < COUNT_OF(openings); j++)
            if (size == strlen(openings[j]) && !memcmp(line, openings[j], size))
                return true;
    }
    return false;
}

static const struct node *read_root(struct config *c)
{
    const char *tag = "";
    const struct node *root = failed(c->err) ? NULL : yaml_read(c, &c->input->source, &tag);
    if (!root)
        return NULL;
    c->version = strcmp(tag, VERSION_3_TAG) == 0 ? 3 : 2;
    if (c->version == 2 && (tag[0] || (node_find(root, "trace") && !node_find(root, "version"))))
        return node_fail(c, root,
                         "a version 3 configuration starts with the line \"--- !<" VERSION_3_TAG ">\"");
    return root;
}

/* Makes `c->model`, which also checks the configuration, and returns the version 3 tree. */
static const struct node *read_all(struct config *c, struct tracer_options *options)
{
    const struct node *root = read_root(c);
    c->model = root ? model_new(c->err) : NULL;
    if (c->model) {
        c->model->dialect = c->version == 2 ? "barectf 2" : "barectf 3";
        c->model->major_version = 1;
        root = expand_aliases(c, resolve_includes(c, root));
        if (c->version == 2)
            root = convert_version_2(c, root);
        if (root)
            read_trace(c, root, options);
    }
    error_locate(c->err, c->input->source.file, RUNNEL_NO_OFFSET);
    return failed(c->err) ? NULL : root;
}

static struct config new_config(const struct barectf_input *input, runnel_error *err)
{
    return (struct config){ .input = input, .err = err, .arena.limit = TREE_MEMORY };
}

unsigned barectf_version(const struct barectf_input *input, runnel_error *err)
{
    struct config c = new_config(input, err);
    const struct node *root = read_root(&c);
    if (c.version == 2)
        node_require(&c, root, "version");
    arena_free(&c.arena);
    return failed(err) ? 0 : c.version;
}

bool barectf_print_effective(const struct barectf_input *input, unsigned indent, struct buffer *out,
                             runnel_error *err)
{
    struct config c = new_config(input, err);
    const struct node *root = normalize(&c, read_all(&c, &(struct tracer_options){ 0 }));
    if (root)
        yaml_write(&c, root, indent, out);
    model_free(c.model);
    arena_free(&c.arena);
    return !failed(err);
}

static struct model *take_model(struct config *c, struct tracer_options *options)
{
    *options = (struct tracer_options){ 0 };
    if (!read_all(c, options)) {
        model_free(c->model);
        c->model = NULL;
    }
    arena_free(&c->arena);
    return c->model;
}

struct model *barectf_parse(const struct barectf_input *input, struct tracer_options *options,
                            runnel_error *err)
{
    struct config c = new_config(input, err);
    return take_model(&c, options);
}

struct model *barectf_parse_for_reading(const struct source_text *source, runnel_error *err)
{
    const struct barectf_input input = { .source = *source };
    struct config c = new_config(&input, err);
    struct model *model = take_model(&c, &(struct tracer_options){ 0 });
    if (model && c.has_random_uuid) {
        model->has_uuid = false;
        model->identity = (struct identity){ 0 };
    }
    return model;
}
