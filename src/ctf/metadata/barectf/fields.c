/* From version 3 field types to declarations. */
#include "ctf/metadata/barectf/stages.h"

#include "base/bits.h"
#include "base/limits.h"

#define BITS "class size alignment byte-order"
#define BASE " preferred-display-base"

/* In the order of FIELD_CLASSES. */
static const struct form {
    const char *keys;
    enum field_kind kind;
    enum length_kind length_kind;
    bool is_signed, needs_mappings;
} forms[] = {
    { BITS BASE, FIELD_INTEGER, 0, false, false },
    { BITS BASE, FIELD_INTEGER, 0, true, false },
    { BITS BASE " mappings", FIELD_INTEGER, 0, false, true },
    { BITS BASE " mappings", FIELD_INTEGER, 0, true, true },
    { BITS, FIELD_FLOAT, 0, false, false },
    { "class", FIELD_STRING, LENGTH_TERMINATED, false, false },
    { "class element-field-type length", FIELD_ARRAY, LENGTH_STATIC, false, false },
    { "class element-field-type length-field-type", FIELD_ARRAY, LENGTH_DYNAMIC, false, false },
    { "class minimum-alignment members", FIELD_STRUCT, 0, false, false },
    { BITS, FIELD_BOOLEAN, 0, false, false },
    { "class mappings" BASE, FIELD_VAR_INTEGER, 0, false, false },
    { "class mappings" BASE, FIELD_VAR_INTEGER, 0, true, false },
    { "class length", FIELD_STRING, LENGTH_STATIC, false, false },
    { "class length-field-type", FIELD_STRING, LENGTH_DYNAMIC, false, false },
    { "class length media-type", FIELD_BLOB, LENGTH_STATIC, false, false },
    { "class length-field-type media-type", FIELD_BLOB, LENGTH_DYNAMIC, false, false },
    { "class selector options", FIELD_VARIANT, 0, false, false },
    { "class selector field-type", FIELD_OPTIONAL, 0, false, false },
};

const char *keep_text(struct config *c, const struct node *node)
{
    return node_expect(c, node, NODE_TEXT) ? arena_strdup(&c->model->arena, node->text, c->err) : NULL;
}

struct field_class *new_field(const struct field_reader *r, enum field_kind kind, uint32_t alignment)
{
    struct field_class *cls = failed(r->c->err) ? NULL : field_new(&r->c->model->arena, kind, r->c->err);
    if (cls) {
        cls->alignment = alignment;
        cls->big_endian = r->big_endian && field_has_fixed_bits(cls);
    }
    return cls;
}

struct field_class *new_integer(const struct field_reader *r, uint32_t bits, uint32_t roles)
{
    struct field_class *cls = new_field(r, FIELD_INTEGER, bits % 8 ? 1 : 8);
    if (cls) {
        cls->bits = bits;
        cls->roles = roles;
    }
    return cls;
}

/* barectf copies names into TSDL as they are, where readers drop one leading underscore. */
void add_member(const struct field_reader *r, struct field_class *cls, const char *name,
                struct field_class *member)
{
    if (!cls || !name || !member)
        return;
    struct member *added =
        ARENA_APPEND(&r->c->model->arena, struct member, cls->members, cls->member_count, r->c->err);
    bool is_escaped = name[0] == '_' && name[1];
    if (added)
        *added = (struct member){ .name = name + is_escaped,
                                  .path_name = is_escaped ? name : NULL,
                                  .cls = member };
}

static struct mapping *add_mapping(const struct field_reader *r, struct field_class *cls, const char *label,
                                   size_t range_count)
{
    struct arena *arena = &r->c->model->arena;
    struct range *ranges = ARENA_NEW(arena, struct range, range_count, r->c->err);
    struct mapping *mapping = cls && label && ranges ? ARENA_APPEND(arena, struct mapping, cls->mappings,
                                                                    cls->mapping_count, r->c->err)
                                                     : NULL;
    if (mapping)
        *mapping = (struct mapping){ label, { ranges, range_count } };
    return mapping;
}

void add_range(const struct field_reader *r, struct field_class *cls, const char *label, uint64_t low,
               uint64_t high)
{
    struct mapping *mapping = add_mapping(r, cls, label, 1);
    if (mapping)
        mapping->set.ranges[0] = (struct range){ integer_from_u64(low), integer_from_u64(high) };
}

void locate_by_name(const struct field_reader *r, struct field_class *cls, const char *name)
{
    struct arena *arena = &r->c->model->arena;
    const struct location location = {
        .start = START_OUTWARD,
        .path = arena_copy(arena, (const void *)&name, sizeof name, r->c->err),
        .path_size = 1,
        .select_by_label = cls && cls->kind == FIELD_VARIANT,
    };
    if (cls)
        cls->location = arena_copy(arena, &location, sizeof location, r->c->err);
}

static uint32_t read_alignment(struct config *c, const struct node *node, uint32_t absent)
{
    uint64_t alignment = node_number(c, node, 1, LIMIT_ALIGNMENT_BITS, absent);
    if (!is_power_of_two(alignment))
        node_fail(c, node, "an alignment must be a power of two");
    return (uint32_t)alignment;
}

static struct integer read_bound(struct config *c, const struct node *node, bool is_signed)
{
    if (!node_expect(c, node, NODE_INTEGER))
        return (struct integer){ 0 };
    if (!integer_fits(&node->number, 64, is_signed))
        node_fail(c, node, "this is outside the range of %s 64-bit integer",
                  is_signed ? "a signed" : "an unsigned");
    return node->number;
}

static struct range read_range(struct config *c, const struct node *node, bool is_signed)
{
    bool is_pair = node->kind == NODE_LIST && node->count == 2;
    const struct range range = { read_bound(c, is_pair ? node->entries[0].value : node, is_signed),
                                 read_bound(c, is_pair ? node->entries[1].value : node, is_signed) };
    if (integer_compare(&range.low, &range.high) > 0)
        node_fail(c, node, "a range starts at its lower end");
    return range;
}

static void read_mappings(const struct field_reader *r, const struct node *node, struct field_class *cls)
{
    struct config *c = r->c;
    node = node_expect(c, node, NODE_MAP);
    if (node && !node->count)
        node_fail(c, node, "expected at least one label");
    for (size_t i = 0; i < node_count(node) && !failed(c->err); i++) {
        const struct node *list = node_expect(c, node->entries[i].value, NODE_LIST);
        if (list && !list->count)
            node_fail(c, list, "expected at least one value or range");
        struct mapping *mapping = add_mapping(r, cls, keep_text(c, node->entries[i].key), node_count(list));
        for (size_t j = 0; mapping && j < node_count(list); j++)
            mapping->set.ranges[j] = read_range(c, list->entries[j].value, cls->is_signed);
    }
}

static void read_number(const struct field_reader *r, const struct node *node, const struct form *form,
                        struct field_class *cls)
{
    static const uint8_t bases[] = { 10, 2, 8, 10, 16 };
    struct config *c = r->c;
    cls->is_signed = form->is_signed;
    cls->base = bases[1 + node_choice(c, node_get(node, "preferred-display-base"), DISPLAY_BASES, "base")];
    read_mappings(r, form->needs_mappings ? node_require(c, node, "mappings") : node_get(node, "mappings"),
                  cls);
    if (!field_has_fixed_bits(cls))
        return;
    const struct node *size =
        cls->kind == FIELD_BOOLEAN ? node_get(node, "size") : node_require(c, node, "size");
    cls->bits = (uint32_t)node_number(c, size, 1, 64, 8);
    cls->alignment = read_alignment(c, node_get(node, "alignment"), cls->bits % 8 ? 1 : 8);
    if (node_get(node, "byte-order"))
        cls->big_endian = node_choice(c, node_get(node, "byte-order"), BYTE_ORDERS, "byte order") == 1;
    if (cls->kind != FIELD_FLOAT)
        return;
    cls->exponent_bits = ieee_exponent_bits(cls->bits);
    if (cls->bits != 32 && cls->bits != 64)
        node_fail(c, size, "the size of a real is 32 or 64");
}

/* Reads what an array, an optional or a variant holds. No structure surrounds it, so no length field can be
 * added for it. */
static struct field_class *read_inner(const struct field_reader *r, const struct node *node)
{
    struct field_class *cls = read_field(r, node);
    if (cls && cls->length_kind == LENGTH_DYNAMIC)
        return node_fail(r->c, node, "a dynamic length needs a field beside it; put this in a structure");
    return cls;
}

static void add_length(const struct field_reader *r, struct field_class *parent, const char *name,
                       const struct node *node, struct field_class *cls)
{
    const struct node *type = node_get(node, "length-field-type");
    struct field_class *length = type ? read_field(r, type) : new_integer(r, 32, 0);
    if (length && (!field_is_integer(length) || length->is_signed || length->mapping_count))
        node_fail(r->c, type, "a length must be an unsigned integer");
    const char *length_name = arena_printf(&r->c->model->arena, r->c->err, "__%s_len", name);
    add_member(r, parent, length_name, length);
    locate_by_name(r, cls, length_name);
}

static void read_member(const struct field_reader *r, const struct node *item, struct field_class *parent,
                        struct map *names)
{
    struct config *c = r->c;
    if (item->kind != NODE_MAP || item->count != 1) {
        node_fail(c, item, "expected one member, such as \"- name: uint8\"");
        return;
    }
    const struct node *key = item->entries[0].key;
    const char *name = node_identifier(c, key) ? keep_text(c, key) : NULL;
    const struct node *type =
        node_require(c, node_object(c, item->entries[0].value, "field-type"), "field-type");
    struct field_class *cls = parent->kind == FIELD_STRUCT ? read_field(r, type) : read_inner(r, type);
    if (!name || !cls)
        return;
    if (map_get_text(names, name))
        node_fail(c, key, "there is already a member \"%.63s\"", name);
    map_put_text(names, &c->arena, name, cls, c->err);
    if (cls->length_kind == LENGTH_DYNAMIC)
        add_length(r, parent, name, type, cls);
    add_member(r, parent, name, cls);
}

void read_members(const struct field_reader *r, const struct node *list, struct field_class *cls)
{
    const struct field_reader inner = { r->c, r->big_endian, cls, r };
    struct map names = { 0 };
    list = cls ? node_expect(r->c, list, NODE_LIST) : NULL;
    for (size_t i = 0; list && i < cls->member_count; i++)
        map_put_text(&names, &r->c->arena, cls->members[i].name, cls, r->c->err);
    for (size_t i = 0; list && i < list->count && !failed(r->c->err); i++)
        read_member(&inner, list->entries[i].value, cls, &names);
    /* A name keeps its underscore where it would otherwise be another member's. */
    for (size_t i = cls && !failed(r->c->err) ? cls->member_count : 0; i-- > 0;) {
        struct member *member = &cls->members[i];
        if (member->path_name && map_get_text(&names, member->name))
            *member = (struct member){ .name = member->path_name, .cls = member->cls };
    }
}

/* The name of an earlier member of a structure around the field. */
static const char *read_selector(const struct field_reader *r, const struct node *node)
{
    struct suggestion suggestion = { .typed = keep_text(r->c, node) };
    for (const struct field_reader *at = r; suggestion.typed && at->structure; at = at->outer) {
        for (size_t i = 0; at->structure->kind == FIELD_STRUCT && i < at->structure->member_count; i++) {
            const char *name = member_path_name(&at->structure->members[i]);
            if (!strcmp(name, suggestion.typed))
                return name;
            suggest(&suggestion, name);
        }
    }
    if (suggestion.typed)
        node_fail(r->c, node, "there is no member \"%.63s\" before this one%s", suggestion.typed,
                  suggestion_hint(&suggestion));
    return NULL;
}

static void read_sized(const struct field_reader *r, const struct node *node, struct field_class *cls)
{
    struct config *c = r->c;
    if (cls->length_kind == LENGTH_STATIC)
        cls->length = node_number(c, node_require(c, node, "length"), 0, UINT32_MAX, 0);
    if (cls->kind == FIELD_ARRAY)
        cls->members[0].cls = read_inner(r, node_require(c, node, "element-field-type"));
    if (cls->kind == FIELD_STRING)
        cls->encoding = ENCODING_UTF8;
    cls->media_type = keep_text(c, node_get(node, "media-type"));
}

struct field_class *read_field(const struct field_reader *r, const struct node *node)
{
    struct config *c = r->c;
    int index =
        node_choice(c, node_require(c, node_expect(c, node, NODE_MAP), "class"), FIELD_CLASSES, "class");
    const struct form *form = index >= 0 && node_object(c, node, forms[index].keys) ? &forms[index] : NULL;
    struct field_class *cls = form ? new_field(r, form->kind, 0) : NULL;
    if (!cls)
        return NULL;
    cls->length_kind = form->length_kind;
    if (field_is_number(cls)) {
        read_number(r, node, form, cls);
    } else if (cls->kind == FIELD_STRUCT) {
        cls->alignment = read_alignment(c, node_get(node, "minimum-alignment"), 1);
        read_members(r, node_get(node, "members"), cls);
    } else if (cls->kind == FIELD_VARIANT) {
        locate_by_name(r, cls, read_selector(r, node_require(c, node, "selector")));
        read_members(r, node_require(c, node, "options"), cls);
    } else if (cls->kind == FIELD_OPTIONAL) {
        locate_by_name(r, cls, read_selector(r, node_require(c, node, "selector")));
        cls->members[0].cls = read_inner(r, node_require(c, node, "field-type"));
    } else {
        read_sized(r, node, cls);
    }
    return failed(c->err) ? NULL : cls;
}
