#include "output/arrow/shape.h"

#include "ctf/decode/value.h"

#define KIND(kind) (1U << (kind))

void shaper_free(struct shaper *shaper)
{
    for (struct dictionary *dictionary = shaper->dictionaries, *next; dictionary; dictionary = next) {
        next = dictionary->next;
        dictionary_release(dictionary);
    }
    buffer_free(&shaper->name);
    arena_free(&shaper->arena);
}

struct shape *shape_member(struct shaper *shaper, struct shape *parent, const char *name, runnel_error *err)
{
    struct arena *arena = &shaper->arena;
    struct shape *shape = map_get_text(&parent->children_by_name, name);
    parent->kinds |= KIND(SHAPE_STRUCT);
    if (shape)
        return shape;
    const char *copy = arena_strdup(arena, name, err);
    shape = copy ? ARENA_NEW(arena, struct shape, 1, err) : NULL;
    if (!shape || !map_put_text(&parent->children_by_name, arena, copy, shape, err))
        return NULL;
    shape->name = copy;
    shape->position = parent->child_count;
    return ARENA_PUSH(arena, parent->children, parent->child_count, shape, err) ? shape : NULL;
}

static bool want_dictionary(struct shaper *shaper, struct shape *shape, runnel_error *err)
{
    shape->kinds |= KIND(SHAPE_DICTIONARY);
    if (shape->labels.dictionary)
        return true;
    struct dictionary *dictionary = shape->labels.dictionary = dictionary_new(NULL, err);
    if (!dictionary)
        return false;
    dictionary->next = shaper->dictionaries;
    shaper->dictionaries = dictionary;
    return true;
}

struct shape *shape_plain_member(struct shaper *shaper, struct shape *parent, const char *name,
                                 enum shape_kind kind, runnel_error *err)
{
    struct shape *shape = shape_member(shaper, parent, name, err);
    if (!shape || (kind == SHAPE_DICTIONARY && !want_dictionary(shaper, shape, err)))
        return NULL;
    shape->kinds |= KIND(kind);
    shape->is_signed = true;
    shape->magnitude_bits = 63;
    shape->needs_double = true;
    return shape;
}

static const struct field_class *inside_optionals(const struct field_class *cls)
{
    while (cls->kind == FIELD_OPTIONAL)
        cls = field_element(cls);
    return cls;
}

static void add_number(struct shape *shape, const struct field_class *cls)
{
    if (cls->kind == FIELD_FLOAT) {
        shape->kinds |= KIND(SHAPE_FLOAT);
        shape->needs_double |= cls->exponent_bits > 8 || cls->bits - cls->exponent_bits > 24;
        return;
    }
    uint32_t bits = field_is_boolean(cls) ? 1 : field_is_leb128(cls) ? 64 : cls->bits;
    shape->kinds |= KIND(field_is_boolean(cls) ? SHAPE_BOOLEAN : SHAPE_INTEGER);
    shape->is_signed |= cls->is_signed;
    shape->magnitude_bits = MAX(shape->magnitude_bits, bits - (bits && cls->is_signed));
}

static bool add_members(struct shaper *shaper, struct shape *parent, const struct field_class *cls,
                        struct route *to, runnel_error *err);

static bool add_field(struct shaper *shaper, struct shape *shape, struct route *route, runnel_error *err)
{
    const struct field_class *cls = inside_optionals(route->cls);
    route->shape = shape;
    if (field_is_text(cls) || (route->has_labels && cls->kind != FIELD_ARRAY)) {
        shape->kinds |= KIND(SHAPE_TEXT);
    } else if (field_is_number(cls)) {
        add_number(shape, cls);
    } else if (cls->kind == FIELD_BLOB) {
        shape->kinds |= KIND(SHAPE_BYTES);
    } else if (cls->kind == FIELD_ARRAY) {
        shape->kinds |= KIND(SHAPE_LIST);
        shape->element = shape->element ? shape->element : ARENA_NEW(&shaper->arena, struct shape, 1, err);
        route->children = ARENA_NEW(&shaper->arena, struct route, 1, err);
        if (failed(err))
            return false;
        shape->element->name = "item";
        *route->children = (struct route){ .cls = field_element(cls), .has_labels = route->has_labels };
        return add_field(shaper, shape->element, route->children, err);
    } else if (cls->kind != FIELD_NULL) {
        return add_members(shaper, shape, cls, route, err);
    }
    return true;
}

/* Only a table's own columns are dictionaries: Parquet's readers cannot nest them. */
static bool add_dictionary(struct shaper *shaper, struct shape *shape, struct route *route, runnel_error *err)
{
    const struct field_class *cls = inside_optionals(route->cls);
    uint32_t index;
    route->shape = shape;
    if (!want_dictionary(shaper, shape, err))
        return false;
    for (size_t i = 0; i < cls->mapping_count; i++)
        if (!labels_add(&shape->labels, &shaper->arena, cls->mappings[i].label, &index, err))
            return false;
    return true;
}

struct member_adder {
    struct shaper *shaper;
    struct shape *parent;
    struct route *to;
    bool is_scope;
};

static bool add_member(void *context, struct field_column *column, const struct field_class *cls,
                       size_t member, runnel_error *err)
{
    const struct member_adder *adder = context;
    struct shaper *shaper = adder->shaper;
    struct shape *shape = shape_member(shaper, adder->parent, column->name, err);
    struct route *route =
        shape ? ARENA_APPEND(&shaper->arena, struct route, adder->to->children, adder->to->child_count, err)
              : NULL;
    if (!route)
        return false;
    *route = (struct route){ .cls = cls, .member = member, .has_labels = column->has_labels };
    bool is_dictionary = adder->is_scope && route->has_labels && inside_optionals(cls)->kind != FIELD_ARRAY;
    return (is_dictionary ? add_dictionary : add_field)(shaper, shape, route, err);
}

static bool add_members(struct shaper *shaper, struct shape *parent, const struct field_class *cls,
                        struct route *to, runnel_error *err)
{
    parent->fields.format = COLUMNS_ARROW;
    return field_columns_add(&parent->fields, &shaper->arena, cls, add_member,
                             &(struct member_adder){ shaper, parent, to, !cls->parent }, err);
}

bool shape_add_scope(struct shaper *shaper, struct shape *root, const struct field_class *scope,
                     struct route *to, runnel_error *err)
{
    return !scope || add_members(shaper, root, scope, to, err);
}

static enum shape_kind common_kind(const struct shape *shape)
{
    const unsigned whole = KIND(SHAPE_BOOLEAN) | KIND(SHAPE_INTEGER);
    if (!shape->kinds)
        return SHAPE_NULL;
    if (shape->kinds & KIND(SHAPE_INTEGER) && !(shape->kinds & ~whole))
        return shape->magnitude_bits + shape->is_signed <= 64 ? SHAPE_INTEGER
               : shape->magnitude_bits <= DECIMAL_BITS        ? SHAPE_DECIMAL
                                                              : SHAPE_TEXT;
    if (shape->kinds == (KIND(SHAPE_INTEGER) | KIND(SHAPE_FLOAT)))
        return shape->magnitude_bits <= DOUBLE_BITS ? SHAPE_FLOAT : SHAPE_TEXT;
    return is_power_of_two(shape->kinds) ? (enum shape_kind)__builtin_ctz(shape->kinds) : SHAPE_TEXT;
}

static unsigned width_of(const struct shape *shape)
{
    static const unsigned widths[] = {
        [SHAPE_BOOLEAN] = 1,  [SHAPE_DECIMAL] = 16,   [SHAPE_TIME] = 8, [SHAPE_UNIX_TIME] = 8,
        [SHAPE_DURATION] = 8, [SHAPE_DICTIONARY] = 4, [SHAPE_TEXT] = 4, [SHAPE_BYTES] = 4,
        [SHAPE_LIST] = 4,     [SHAPE_STRUCT] = 0,
    };
    if (shape->kind == SHAPE_FLOAT)
        return shape->needs_double || shape->kinds != KIND(SHAPE_FLOAT) ? 8 : 4;
    if (shape->kind != SHAPE_INTEGER)
        return widths[shape->kind];
    unsigned width = 1;
    while (width * 8 < shape->magnitude_bits + shape->is_signed)
        width *= 2;
    return width;
}

void shape_settle(struct shape *shape)
{
    shape->kind = common_kind(shape);
    shape->width = width_of(shape);
    if (shape->kind != SHAPE_STRUCT) {
        shape->children = &shape->element;
        shape->child_count = shape->kind == SHAPE_LIST;
    }
    for (size_t i = 0; i < shape->child_count; i++)
        shape_settle(shape->children[i]);
}

size_t shape_row_bytes(const struct shape *shape)
{
    size_t bytes = MAX(shape->width, 1);
    for (size_t i = 0; shape->kind == SHAPE_STRUCT && i < shape->child_count; i++)
        bytes += shape_row_bytes(shape->children[i]);
    return bytes;
}
