/* Shapes as Arrow schemas. Each node owns its memory, since a consumer may move any child away. */
#include "output/arrow/shape.h"

#include <stdlib.h>

static const char *format_of(const struct shape *shape)
{
    static const char *const formats[] = {
        [SHAPE_NULL] = "n",    [SHAPE_BOOLEAN] = "b",         [SHAPE_DECIMAL] = "d:38,0",
        [SHAPE_TIME] = "tsn:", [SHAPE_UNIX_TIME] = "tsn:UTC", [SHAPE_DURATION] = "tDn",
        [SHAPE_TEXT] = "u",    [SHAPE_DICTIONARY] = "i",      [SHAPE_BYTES] = "z",
        [SHAPE_LIST] = "+l",   [SHAPE_STRUCT] = "+s",
    };
    static const char *const integers[2][4] = { { "C", "S", "I", "L" }, { "c", "s", "i", "l" } };
    if (shape->kind == SHAPE_INTEGER)
        return integers[shape->is_signed][__builtin_ctz(shape->width)];
    return shape->kind != SHAPE_FLOAT ? formats[shape->kind] : shape->width == 4 ? "f" : "g";
}

static void release(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    if (schema->dictionary && schema->dictionary->release)
        schema->dictionary->release(schema->dictionary);
    free(schema->private_data);
    schema->release = NULL;
}

bool shape_export(const struct shape *shape, struct ArrowSchema *schema, runnel_error *err)
{
    static const struct shape text = { .name = "", .kind = SHAPE_TEXT };
    size_t count = shape->child_count, name_size = strlen(shape->name) + 1;
    struct ArrowSchema *nodes = calloc(1, (count + 1) * (sizeof *nodes + sizeof(void *)) + name_size);
    *schema = (struct ArrowSchema){ 0 };
    if (!nodes)
        return fail_memory(err);
    struct ArrowSchema **children = (struct ArrowSchema **)(nodes + count + 1);
    *schema = (struct ArrowSchema){
        .format = format_of(shape),
        .name = memcpy((void *)(children + count), shape->name, name_size),
        .flags = ARROW_FLAG_NULLABLE,
        .children = children,
        .dictionary = shape->kind == SHAPE_DICTIONARY ? nodes : NULL,
        .release = release,
        .private_data = nodes,
    };
    bool ok = !schema->dictionary || shape_export(&text, schema->dictionary, err);
    for (size_t i = 0; ok && i < count; i++, schema->n_children++) {
        children[i] = &nodes[i];
        ok = shape_export(shape->children[i], children[i], err);
    }
    if (!ok)
        release(schema);
    return ok;
}
