/* The only use of libyaml: text to a tree, and back. */
#include "base/encoding.h"
#include "base/library.h"
#include "base/limits.h"
#include "ctf/metadata/barectf/stages.h"

#if RUNNEL_HAVE_YAML
#include <yaml.h>

/* clang-format off */
#define YAML_FUNCTIONS(X) \
    X(yaml_document_end_event_initialize) X(yaml_document_start_event_initialize) X(yaml_emitter_delete) \
    X(yaml_emitter_emit) X(yaml_emitter_flush) X(yaml_emitter_initialize) X(yaml_emitter_set_indent) \
    X(yaml_emitter_set_output) X(yaml_emitter_set_unicode) X(yaml_event_delete) \
    X(yaml_mapping_end_event_initialize) X(yaml_mapping_start_event_initialize) X(yaml_parser_delete) \
    X(yaml_parser_initialize) X(yaml_parser_parse) X(yaml_parser_set_input_string) \
    X(yaml_scalar_event_initialize) X(yaml_sequence_end_event_initialize) \
    X(yaml_sequence_start_event_initialize) X(yaml_stream_start_event_initialize)
/* clang-format on */
DEFINE_LIBRARY(yaml, LIBRARY_YAML, "YAML", YAML_FUNCTIONS);

/* With anchors, a small file can stand for a huge or deep tree. So each node's size and depth are tracked as
 * it is read. */
enum { MOST_NODES = 1 << 22 };

struct node_extent {
    const struct node *node;
    size_t nodes;
    unsigned height;
};

struct yaml_loader {
    struct config *c;
    yaml_parser_t parser;
    yaml_event_t event;
    struct node here; /* Only its place: that of the event. */
    struct map anchors;
};

static void move_to(struct yaml_loader *l, yaml_mark_t mark)
{
    l->here.place.line = (uint32_t)mark.line;
    l->here.place.column = (uint32_t)mark.column;
}

static bool next_event(struct yaml_loader *l)
{
    const yaml_parser_t *parser = &l->parser;
    yaml.yaml_event_delete(&l->event);
    if (failed(l->c->err))
        return false;
    if (yaml.yaml_parser_parse(&l->parser, &l->event)) {
        move_to(l, l->event.start_mark);
        return true;
    }
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return fail_memory(l->c->err);
    if (parser->error == YAML_READER_ERROR)
        return fail_in_text(l->c->err, l->here.place.source, parser->problem_offset,
                            "this is not YAML in UTF-8: %s", parser->problem);
    move_to(l, parser->problem_mark);
    return node_fail(l->c, &l->here, "this is not YAML: %s%s%s", parser->problem, parser->context ? " " : "",
                     parser->context ? parser->context : "");
}

static struct node *load_scalar(struct yaml_loader *l)
{
    struct node *node = node_new(l->c, NODE_TEXT, &l->here);
    const char *tag = (const char *)l->event.data.scalar.tag;
    size_t size = l->event.data.scalar.length;
    const char *text = arena_copy(&l->c->arena, l->event.data.scalar.value, size, l->c->err);
    if (!node || !text)
        return NULL;
    if (strlen(text) != size)
        return node_fail(l->c, node, "text cannot hold a null character");
    node->text = text;
    if (tag ? strcmp(tag, YAML_STR_TAG) != 0 : l->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
        scalar_resolve(l->c, node);
    return node;
}

/* YAML's merge key, `<<`, adds the keys that the mapping lacks from one or more other mappings. The first of
 * those wins. */
static const struct node *apply_merge_key(struct config *c, const struct node *map)
{
    const struct node *from = node_get(map, "<<");
    if (!from)
        return map;
    struct node *merged = node_new(c, NODE_MAP, map);
    for (size_t i = from->kind == NODE_LIST ? from->count : 1; i-- > 0;) {
        const struct node *one =
            node_expect(c, from->kind == NODE_LIST ? from->entries[i].value : from, NODE_MAP);
        for (size_t j = 0; j < node_count(one); j++)
            node_put(c, merged, one->entries[j].key, one->entries[j].value);
    }
    for (size_t i = 0; i < map->count; i++)
        if (strcmp(map->entries[i].key->text, "<<") != 0)
            node_put(c, merged, map->entries[i].key, map->entries[i].value);
    return merged;
}

static struct node_extent load_node(struct yaml_loader *l, unsigned depth);

static const struct node *load_key(struct yaml_loader *l, const struct node *map, unsigned depth)
{
    const struct node *key = load_node(l, depth).node;
    if (!key)
        return NULL;
    if (!node_is_scalar(key))
        return node_fail(l->c, key, "a key must be text");
    if (node_find(map, key->text))
        return node_fail(l->c, key, "the key \"%.63s\" is here twice; remove one", key->text);
    return key->kind == NODE_TEXT ? key : node_text(l->c, key->text, key);
}

static struct node_extent load_collection(struct yaml_loader *l, enum node_kind kind, unsigned depth)
{
    struct config *c = l->c;
    struct node *node = node_new(c, kind, &l->here);
    struct node_extent whole = { .nodes = 1 };
    while (next_event(l) && l->event.type != YAML_SEQUENCE_END_EVENT &&
           l->event.type != YAML_MAPPING_END_EVENT) {
        const struct node *key = kind == NODE_MAP ? load_key(l, node, depth + 1) : NULL;
        if (kind == NODE_MAP && !next_event(l))
            break;
        struct node_extent part = load_node(l, depth + 1);
        whole.nodes += part.nodes;
        whole.height = MAX(whole.height, part.height + 1);
        if (whole.nodes > MOST_NODES)
            node_fail(c, &l->here, "with its anchors copied out, this has more than %d values", MOST_NODES);
        node_put(c, node, key, part.node);
    }
    whole.node = failed(c->err) ? NULL : apply_merge_key(c, node);
    return whole;
}

/* Reads the node that starts at the current event. */
static struct node_extent load_node(struct yaml_loader *l, unsigned depth)
{
    struct config *c = l->c;
    const yaml_event_t *event = &l->event;
    struct node_extent result = { .nodes = 1 };
    const yaml_char_t *name = event->type == YAML_ALIAS_EVENT            ? event->data.alias.anchor
                              : event->type == YAML_SCALAR_EVENT         ? event->data.scalar.anchor
                              : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                                         : event->data.mapping_start.anchor;
    const char *anchor = name ? arena_strdup(&c->arena, (const char *)name, c->err) : NULL;
    const struct node_extent *earlier =
        anchor && event->type == YAML_ALIAS_EVENT ? map_get_text(&l->anchors, anchor) : NULL;
    if (depth + (earlier ? earlier->height : 0) > LIMIT_NESTING)
        node_fail(c, &l->here, "this is nested more than %d levels deep", LIMIT_NESTING);
    else if (earlier)
        return *earlier;
    else if (event->type == YAML_ALIAS_EVENT)
        node_fail(c, &l->here, "no anchor of this name ends before this place");
    else if (event->type == YAML_SCALAR_EVENT)
        result.node = load_scalar(l);
    else
        result = load_collection(l, event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST, depth);
    if (anchor)
        map_put_text(&l->anchors, &c->arena, anchor, arena_copy(&c->arena, &result, sizeof result, c->err),
                     c->err);
    return result;
}

static const struct node *load_document(struct yaml_loader *l, const char **tag)
{
    while (next_event(l) &&
           (l->event.type == YAML_STREAM_START_EVENT || l->event.type == YAML_DOCUMENT_START_EVENT)) {
    }
    if (failed(l->c->err) || l->event.type == YAML_STREAM_END_EVENT)
        return node_fail(l->c, &l->here, "the file is empty");
    const yaml_char_t *found =
        l->event.type == YAML_MAPPING_START_EVENT ? l->event.data.mapping_start.tag : NULL;
    if (tag)
        *tag = found ? arena_strdup(&l->c->arena, (const char *)found, l->c->err) : "";
    const struct node *root = node_expect(l->c, load_node(l, 0).node, NODE_MAP);
    while (next_event(l) && l->event.type == YAML_DOCUMENT_END_EVENT) {
    }
    if (l->event.type != YAML_STREAM_END_EVENT)
        node_fail(l->c, &l->here, "a second YAML document starts here; a file holds only one");
    return failed(l->c->err) ? NULL : root;
}

/* Errors point into the text as UTF-8, with a line feed after each line. */
static const struct source_text *decode(struct config *c, const struct source_text *file)
{
    struct buffer text = { 0 };
    buffer_add(&text, file->text, file->size);
    struct source_text *source = ARENA_NEW(&c->arena, struct source_text, 1, c->err);
    if (source && text_decode(&text, c->err)) {
        for (size_t i = 0; i < text.size; i++)
            if (text.data[i] == '\r' && (i + 1 == text.size || text.data[i + 1] != '\n'))
                text.data[i] = '\n';
        *source = (struct source_text){ file->file, arena_copy(&c->arena, text.data, text.size, c->err),
                                        text.size };
    }
    buffer_free(&text);
    return failed(c->err) ? NULL : source;
}

/* If the line has unusual white space, as text copied from a web page does, reports that as the likelier
 * cause. */
static void blame_white_space(const struct source_text *source, runnel_error *err)
{
    const char *text = source->text, *found = strstr(text, ":\xC2\xA0");
    if (err->code != RUNNEL_INVALID || err->offset >= source->size)
        return;
    bool is_tab = text[err->offset] == '\t';
    size_t offset = is_tab ? (size_t)err->offset : found ? (size_t)(found + 1 - text) : 0;
    if (!is_tab && !found)
        return;
    *err = (runnel_error){ 0 };
    error_set(err, RUNNEL_INVALID, "this is %s; YAML needs plain spaces here",
              is_tab ? "a tab" : "a no-break space");
    error_locate_in_text(err, source, offset);
}

const struct node *yaml_read(struct config *c, const struct source_text *file, const char **tag)
{
    if (!library_load(&yaml_library, c->err))
        return NULL;
    struct yaml_loader l = { .c = c, .here.place.source = decode(c, file) };
    const struct source_text *source = l.here.place.source;
    if (!source || !yaml.yaml_parser_initialize(&l.parser))
        return fail_memory(c->err), NULL;
    yaml.yaml_parser_set_input_string(&l.parser, (const unsigned char *)source->text, source->size);
    const struct node *root = load_document(&l, tag);
    blame_white_space(source, c->err);
    yaml.yaml_event_delete(&l.event);
    yaml.yaml_parser_delete(&l.parser);
    return root;
}

static int append_output(void *out, unsigned char *bytes, size_t size)
{
    struct buffer *buffer = out;
    buffer_add(buffer, bytes, size);
    return !buffer->exhausted && buffer->size <= LIMIT_METADATA_BYTES;
}

static bool emit_scalar(struct config *c, yaml_emitter_t *emitter, const struct node *node)
{
    struct buffer number = { 0 };
    struct node plain = *node;
    const char *text = node->kind == NODE_TEXT ? node->text : node->number.low ? "true" : "false";
    if (node->kind == NODE_TEXT)
        scalar_resolve(c, &plain);
    if (node->kind == NODE_INTEGER)
        integer_print(&number, &node->number);
    if (node->kind == NODE_INTEGER || node->kind == NODE_NULL)
        text = node->kind == NODE_NULL ? "null" : buffer_text(&number);
    /* Other YAML readers take unquoted text that starts like a number for a date or a fraction, so it is
     * quoted. */
    bool may_be_plain =
        node->kind != NODE_TEXT || (plain.kind == NODE_TEXT && !strchr("0123456789+-.<=", text[0]));
    yaml_event_t event;
    bool ok = !number.exhausted &&
              yaml.yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1,
                                                may_be_plain, 1, YAML_ANY_SCALAR_STYLE) &&
              yaml.yaml_emitter_emit(emitter, &event);
    buffer_free(&number);
    return ok;
}

static bool emit_node(struct config *c, yaml_emitter_t *emitter, const struct node *node, const char *tag)
{
    if (node_is_scalar(node))
        return emit_scalar(c, emitter, node);
    yaml_event_t event;
    bool is_map = node->kind == NODE_MAP;
    bool ok =
        is_map ? yaml.yaml_mapping_start_event_initialize(&event, NULL, (const yaml_char_t *)tag, !tag,
                                                          YAML_BLOCK_MAPPING_STYLE)
               : yaml.yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_BLOCK_SEQUENCE_STYLE);
    ok = ok && yaml.yaml_emitter_emit(emitter, &event);
    for (size_t i = 0; ok && i < node->count; i++)
        ok = (!is_map || emit_scalar(c, emitter, node->entries[i].key)) &&
             emit_node(c, emitter, node->entries[i].value, NULL);
    ok = ok && (is_map ? yaml.yaml_mapping_end_event_initialize(&event)
                       : yaml.yaml_sequence_end_event_initialize(&event));
    return ok && yaml.yaml_emitter_emit(emitter, &event);
}

bool yaml_write(struct config *c, const struct node *root, unsigned indent, struct buffer *out)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!library_load(&yaml_library, c->err))
        return false;
    if (!yaml.yaml_emitter_initialize(&emitter))
        return fail_memory(c->err);
    yaml.yaml_emitter_set_output(&emitter, append_output, out);
    yaml.yaml_emitter_set_indent(&emitter, (int)indent);
    yaml.yaml_emitter_set_unicode(&emitter, 1);
    buffer_add_text(out, "%YAML 1.2\n");
    bool ok = yaml.yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
              yaml.yaml_emitter_emit(&emitter, &event) &&
              yaml.yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 0) &&
              yaml.yaml_emitter_emit(&emitter, &event) && emit_node(c, &emitter, root, VERSION_3_TAG) &&
              yaml.yaml_document_end_event_initialize(&event, 1) &&
              yaml.yaml_emitter_emit(&emitter, &event) && yaml.yaml_emitter_flush(&emitter);
    yaml.yaml_emitter_delete(&emitter);
    if (out->size > LIMIT_METADATA_BYTES)
        return fail(c->err, RUNNEL_LIMIT, "the effective configuration is larger than %d MiB",
                    LIMIT_METADATA_BYTES >> 20);
    return ok ? !failed(c->err) : fail_memory(c->err);
}

#else

static bool fail_without_yaml(struct config *c)
{
    return fail(c->err, RUNNEL_UNSUPPORTED, "this runnel was built without libyaml, so it cannot read YAML");
}

const struct node *yaml_read(struct config *c, const struct source_text *file, const char **tag)
{
    (void)file;
    (void)tag;
    fail_without_yaml(c);
    return NULL;
}

bool yaml_write(struct config *c, const struct node *root, unsigned indent, struct buffer *out)
{
    (void)root;
    (void)indent;
    (void)out;
    return fail_without_yaml(c);
}

#endif
