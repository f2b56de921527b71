/* Reading the field types of CTF2-PROP-1.0. Unknown properties are ignored, as that document asks. */
#include "base/suggest.h"
#include "ctf/metadata/ctf2prop/parser.h"

bool prop_take_attributes(struct json_reader *r, struct json *object, struct json **attributes)
{
    *attributes = json_take(object, "user-attrs");
    return !*attributes || expect_kind(r, *attributes, JSON_OBJECT);
}

bool prop_read_byte_order(struct json_reader *r, struct json *value, void *to)
{
    static const struct word orders[] = {
        { "le", ORDER_LITTLE }, { "be", ORDER_BIG }, { "default", ORDER_DEFAULT }, { 0 }
    };
    uint32_t order;
    if (!read_word(r, value, orders, "byte order", &order))
        return false;
    *(enum byte_order *)to = (enum byte_order)order;
    return true;
}

static bool take_byte_order(struct json_reader *r, struct json *object, struct field_class *cls)
{
    struct json *value = json_take(object, "byte-order");
    enum byte_order order = ORDER_DEFAULT;
    if (value && !prop_read_byte_order(r, value, &order))
        return false;
    order = order == ORDER_DEFAULT ? prop_parser_of(r)->default_order : order;
    cls->big_endian = order == ORDER_BIG;
    return order != ORDER_DEFAULT ||
           fail_at(r, object,
                   "this field type needs a \"byte-order\", or the trace class a \"default-byte-order\"");
}

static bool read_member_value(struct json_reader *r, struct json *value, void *to)
{
    static const struct prop props[] = {
        { "lower", REQUIRED, read_integer, offsetof(struct range, low) },
        { "upper", REQUIRED, read_integer, offsetof(struct range, high) },
        { 0 },
    };
    struct range *range = to;
    if (value->kind == JSON_OBJECT && !json_get(value, "value"))
        return read_props(r, value, props, range) && check_range(r, value, range);
    if (!read_integer(r, value, &range->low))
        return false;
    range->high = range->low;
    return true;
}

static bool read_member_values(struct json_reader *r, struct json *value, void *to)
{
    struct range_set *set = to;
    return expect_kind(r, value, JSON_ARRAY) &&
           read_items(r, value, read_member_value, sizeof *set->ranges, &set->ranges, &set->count);
}

static bool read_members(struct json_reader *r, struct json *value, void *to)
{
    return read_labels(r, value, read_member_values, to);
}

static bool read_names(struct json_reader *r, struct json *value, struct location *location)
{
    if (value->kind == JSON_ARRAY)
        return read_items(r, value, read_text, sizeof *location->path, &location->path, &location->path_size);
    if (value->kind != JSON_STRING)
        return fail_wanted(r, value, "an array of names");
    location->path = ARENA_NEW(&r->model->arena, const char *, 1, r->err);
    location->path_size = 1;
    return location->path && read_text(r, value, (void *)location->path);
}

bool prop_read_path(struct json_reader *r, struct json *value, struct location *location)
{
    *location = (struct location){ .start = START_OUTWARD, .may_fail = true, .source_offset = value->offset };
    if (value->kind != JSON_OBJECT)
        return read_names(r, value, location);
    const struct json *name = take_required(r, value, "scope");
    struct json *path = name ? take_required(r, value, "path") : NULL;
    uint32_t scope;
    if (!path || !read_word(r, name, prop_scopes, "scope", &scope))
        return false;
    location->start = START_SCOPE;
    location->scope = (enum scope)scope;
    return read_names(r, path, location);
}

static bool read_location(struct json_reader *r, struct json *value, void *to)
{
    struct field_class *cls = to;
    cls->location = ARENA_NEW(&r->model->arena, struct location, 1, r->err);
    if (!cls->location || !prop_read_path(r, value, cls->location))
        return false;
    cls->location->select_by_label = cls->kind == FIELD_VARIANT;
    return true;
}

static bool read_field(struct json_reader *r, struct json *value, void *to)
{
    static const struct prop props[] = {
        { "name", REQUIRED, read_text, offsetof(struct member, name) },
        { "field-type", REQUIRED, prop_read_type, offsetof(struct member, cls) },
        { 0 },
    };
    struct member *member = to;
    struct json *attributes;
    member->source_offset = value->offset;
    return read_props(r, value, props, member) && prop_take_attributes(r, value, &attributes) &&
           read_member_notes(r, attributes, member);
}

static bool read_fields(struct json_reader *r, struct json *value, void *to)
{
    struct field_class *cls = to;
    return expect_kind(r, value, JSON_ARRAY) &&
           read_items(r, value, read_field, sizeof *cls->members, &cls->members, &cls->member_count);
}

static bool is_unknown_type(const struct json *type);

/* The proposal lets a later revision add a type as one view of a union. A reader skips the views that it does
 * not know. */
static bool read_views(struct json_reader *r, struct json *value, void *to)
{
    if (value->kind != JSON_ARRAY || !value->size)
        return fail_wanted(r, value, "an array of one or more fields");
    for (struct json **link = &value->first; *link && value->size > 1;) {
        if (is_unknown_type(json_get(*link, "field-type"))) {
            *link = (*link)->next;
            value->size--;
        } else {
            link = &(*link)->next;
        }
    }
    return read_fields(r, value, to);
}

#define IN_CLASS(name) offsetof(struct field_class, name)

static const struct prop common_props[] = {
    { "align", OPTIONAL, read_alignment, IN_CLASS(alignment) },
    { "alignment", OPTIONAL, read_alignment, IN_CLASS(alignment) },
    { 0 },
};
static const struct prop size_props[] = { { "size", REQUIRED, read_bit_count, IN_CLASS(bits) }, { 0 } };
static const struct prop float_props[] = { { "size", REQUIRED, read_float_size, WHOLE }, { 0 } };
static const struct prop sign_props[] = { { "signed", OPTIONAL, read_flag, IN_CLASS(is_signed) }, { 0 } };
static const struct prop enum_props[] = {
    { "size", OPTIONAL, read_bit_count, IN_CLASS(bits) },
    { "members", REQUIRED, read_members, WHOLE },
    { 0 },
};
static const struct prop varint_props[] = { { "members", OPTIONAL, read_members, WHOLE }, { 0 } };
static const struct prop struct_props[] = { { "fields", OPTIONAL, read_fields, WHOLE }, { 0 } };
static const struct prop union_props[] = { { "fields", REQUIRED, read_views, WHOLE }, { 0 } };
static const struct prop element_props[] = { { "element-field-type", REQUIRED, read_element, WHOLE }, { 0 } };
static const struct prop array_props[] = { { "length", OPTIONAL, read_u64, IN_CLASS(length) }, { 0 } };
static const struct prop static_props[] = { { "length", REQUIRED, read_u64, IN_CLASS(length) }, { 0 } };
static const struct prop dynamic_props[] = { { "length", REQUIRED, read_location, WHOLE }, { 0 } };
static const struct prop variant_props[] = {
    { "tag", REQUIRED, read_location, WHOLE },
    { "choices", REQUIRED, read_fields, WHOLE },
    { 0 },
};

static const struct field_type {
    const char *name;
    enum field_kind kind;
    enum length_kind length_kind;
    const struct prop *props[2];
} field_types[] = {
    { "int", FIELD_INTEGER, LENGTH_STATIC, { sign_props, size_props } },
    { "integer", FIELD_INTEGER, LENGTH_STATIC, { sign_props, size_props } },
    { "enum", FIELD_INTEGER, LENGTH_STATIC, { sign_props, enum_props } },
    { "struct", FIELD_STRUCT, LENGTH_STATIC, { struct_props } },
    { "string", FIELD_STRING, LENGTH_TERMINATED, { NULL } },
    { "textarray", FIELD_STRING, LENGTH_STATIC, { static_props } },
    { "textsequence", FIELD_STRING, LENGTH_DYNAMIC, { dynamic_props } },
    { "array", FIELD_ARRAY, LENGTH_STATIC, { array_props, element_props } },
    { "sequence", FIELD_ARRAY, LENGTH_DYNAMIC, { dynamic_props, element_props } },
    { "null", FIELD_NULL, LENGTH_STATIC, { NULL } },
    { "bitarray", FIELD_BIT_ARRAY, LENGTH_STATIC, { size_props } },
    { "bool", FIELD_BOOLEAN, LENGTH_STATIC, { size_props } },
    { "float", FIELD_FLOAT, LENGTH_STATIC, { float_props } },
    { "varbitarray", FIELD_VAR_BIT_ARRAY, LENGTH_STATIC, { NULL } },
    { "varbool", FIELD_VAR_BOOLEAN, LENGTH_STATIC, { NULL } },
    { "varint", FIELD_VAR_INTEGER, LENGTH_STATIC, { sign_props, varint_props } },
    { "varenum", FIELD_VAR_INTEGER, LENGTH_STATIC, { sign_props, enum_props + 1 } },
    { "variant", FIELD_VARIANT, LENGTH_STATIC, { variant_props } },
    { "union", FIELD_UNION, LENGTH_STATIC, { union_props } },
};

/* Takes the first "field-type", since the proposal's own example repeats that key to give an array's element
 * type. */
static struct json *kind_of(const struct json *type)
{
    for (struct json *member = type && type->kind == JSON_OBJECT ? type->first : NULL; member;
         member = member->next)
        if (json_has_key(member, "field-type"))
            return member;
    return NULL;
}

static const struct field_type *find_type(const struct json *kind)
{
    for (size_t i = 0; i < COUNT_OF(field_types); i++)
        if (json_is_text(kind, field_types[i].name))
            return &field_types[i];
    return NULL;
}

static bool is_unknown_type(const struct json *type)
{
    const struct json *kind = kind_of(type);
    return kind && kind->kind == JSON_STRING && !find_type(kind);
}

static const struct field_type *take_type(struct json_reader *r, struct json *object)
{
    const struct json *kind = kind_of(object);
    struct json *last = json_get(object, "field-type");
    if (last != kind)
        json_rename(last, "element-field-type");
    if (!take_required(r, object, "field-type") || !kind || !expect_kind(r, kind, JSON_STRING))
        return NULL;
    const struct field_type *type = find_type(kind);
    if (type)
        return type;
    struct suggestion near = { .typed = kind->text };
    for (size_t i = 0; i < COUNT_OF(field_types); i++)
        suggest(&near, field_types[i].name);
    (void)fail_at(r, kind, "unknown field type \"%.80s\"%s", kind->text, suggestion_hint(&near));
    return NULL;
}

static bool set_defaults(struct json_reader *r, const struct json *object, const struct field_type *type,
                         struct field_class *cls)
{
    struct prop_parser *p = prop_parser_of(r);
    cls->length_kind = type->length_kind;
    cls->encoding = type->kind == FIELD_STRING ? ENCODING_UTF8 : ENCODING_NONE;
    cls->bits = type->kind == FIELD_INTEGER ? 32 : 0;
    cls->source_offset = object->offset;
    if (type->props[0] != array_props || json_get(object, "length"))
        return true;
    if (p->unsized_array)
        return fail_at(r, object, "missing \"length\"");
    p->unsized_array = object;
    cls->length = UUID_BYTES;
    return true;
}

static bool read_type_attributes(struct json_reader *r, struct json *attributes, struct field_class *cls)
{
    struct json *base = field_is_integer(cls) ? take_attribute(attributes, SPACE_STANDARD, "base") : NULL;
    struct json *flags =
        cls->kind == FIELD_BIT_ARRAY ? take_attribute(attributes, SPACE_RUNNEL, "flags") : NULL;
    return (!base || read_base(r, base, &cls->base)) && (!flags || read_members(r, flags, cls)) &&
           read_class_notes(r, attributes, cls);
}

bool prop_read_type(struct json_reader *r, struct json *value, void *to)
{
    struct field_class **out = to;
    if (value->kind != JSON_OBJECT)
        return read_alias_use(r, value, out);
    const struct field_type *type = take_type(r, value);
    struct field_class *cls = *out = type ? field_new(&r->model->arena, type->kind, r->err) : NULL;
    struct json *attributes;
    if (!cls || !set_defaults(r, value, type, cls) || !read_props(r, value, common_props, cls) ||
        !read_props(r, value, type->props[0], cls) || !read_props(r, value, type->props[1], cls) ||
        (field_has_fixed_bits(cls) && !take_byte_order(r, value, cls)))
        return false;
    bool needs_bytes = field_is_leb128(cls) || cls->length_kind == LENGTH_TERMINATED;
    if (needs_bytes && cls->alignment && cls->alignment < 8 &&
        !tolerate(r, TOLERATE_QUIETLY, value->offset, "the alignment of a \"%s\" must be 8 or more",
                  type->name))
        return false;
    return prop_take_attributes(r, value, &attributes) && read_type_attributes(r, attributes, cls);
}

bool prop_read_scope(struct json_reader *r, struct json *value, void *to)
{
    struct field_class **root = to;
    if (!prop_read_type(r, value, root))
        return false;
    struct field_class *type = *root;
    if (type->kind == FIELD_STRUCT)
        return true;
    if (type->kind == FIELD_NULL && type->alignment <= 1) {
        *root = NULL;
        return true;
    }
    struct member *member = ARENA_NEW(&r->model->arena, struct member, 1, r->err);
    struct field_class *wrapper = *root = field_new(&r->model->arena, FIELD_STRUCT, r->err);
    if (!member || !wrapper)
        return false;
    *member = (struct member){ .name = "value", .cls = type, .source_offset = value->offset };
    wrapper->members = member;
    wrapper->wraps_value = type->kind != FIELD_NULL;
    wrapper->member_count = wrapper->wraps_value;
    wrapper->alignment = type->alignment;
    wrapper->source_offset = value->offset;
    return true;
}
