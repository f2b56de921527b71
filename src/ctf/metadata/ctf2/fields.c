/* Reading the field classes of CTF 2. */
#include "base/suggest.h"
#include "ctf/metadata/ctf2/parser.h"

static bool read_range(struct json_reader *r, struct json *value, void *to)
{
    struct range *range = to;
    if (value->kind != JSON_ARRAY || value->size != 2)
        return fail_at(r, value, "a range is an array of two integers, [lower, upper]");
    return read_integer(r, value->first, &range->low) && read_integer(r, value->first->next, &range->high) &&
           check_range(r, value, range);
}

static bool read_range_set(struct json_reader *r, struct json *value, void *to)
{
    struct range_set *set = to;
    if (value->kind != JSON_ARRAY || !value->size)
        return fail_wanted(r, value, "an array of one or more ranges");
    return read_items(r, value, read_range, sizeof *set->ranges, &set->ranges, &set->count);
}

static bool read_mappings(struct json_reader *r, struct json *value, void *to)
{
    if (value->kind == JSON_NULL) /* LTTng may write null for an enumeration with no labels. */
        return tolerate(r, TOLERATE_QUIETLY, value->offset, "\"mappings\" must be an object, not null");
    return read_labels(r, value, read_range_set, to);
}

static bool read_flags(struct json_reader *r, struct json *value, void *to)
{
    if (value->kind != JSON_OBJECT || !value->size)
        return fail_wanted(r, value, "an object of one or more flags");
    return read_labels(r, value, read_range_set, to);
}

static bool read_any_alignment(struct json_reader *r, struct json *value, void *to)
{
    if (value->kind == JSON_NUMBER && strcmp(value->text, "0") == 0) /* LTTng's way to ask for none. */
        return tolerate(r, TOLERATE_QUIETLY, value->offset, "\"%s\" must be 1 or more, not 0", value->key);
    return read_alignment(r, value, to);
}

static bool read_byte_order(struct json_reader *r, struct json *value, void *to)
{
    static const struct word orders[] = { { "little-endian", false }, { "big-endian", true }, { 0 } };
    uint32_t is_big;
    if (!read_word(r, value, orders, "byte order", &is_big))
        return false;
    *(bool *)to = is_big;
    return true;
}

static bool read_bit_order(struct json_reader *r, struct json *value, void *to)
{
    static const struct word orders[] = { { "first-to-last", false }, { "last-to-first", true }, { 0 } };
    struct field_class *cls = to;
    uint32_t is_usual_if_big;
    if (!read_word(r, value, orders, "bit order", &is_usual_if_big))
        return false;
    cls->reverse_bits = is_usual_if_big != cls->big_endian;
    return true;
}

static bool read_encoding(struct json_reader *r, struct json *value, void *to)
{
    uint32_t encoding;
    if (!read_word(r, value, ctf2_encodings, "encoding", &encoding))
        return false;
    *(enum encoding *)to = (enum encoding)encoding;
    return true;
}

static bool read_role(struct json_reader *r, const struct json *name, uint32_t *role)
{
    *role = ROLE_UUID;
    if (json_is_text(name, "trace-class-uuid"))
        return ctf2_note_candidate(r, name->offset, name->text, word_text(ctf2_roles, ROLE_UUID));
    return read_word(r, name, ctf2_roles, "role", role);
}

static bool read_roles(struct json_reader *r, struct json *value, void *to)
{
    struct field_class *cls = to;
    if (!expect_kind(r, value, JSON_ARRAY))
        return false;
    JSON_FOR_EACH (name, value) {
        uint32_t role;
        if (!read_role(r, name, &role))
            return false;
        if (role == ROLE_UUID ? cls->kind != FIELD_BLOB || cls->length != UUID_BYTES
                              : cls->kind == FIELD_BLOB || cls->is_signed)
            return fail_at(r, name, "the role \"%s\" is for %s", name->text,
                           role == ROLE_UUID ? "a static-length BLOB of 16 bytes" : "an unsigned integer");
        cls->roles |= role;
    }
    return true;
}

static bool read_origin(struct json_reader *r, struct json *value, void *to)
{
    struct location *location = to;
    uint32_t scope;
    if (!read_word(r, value, ctf2_origins, "origin", &scope))
        return false;
    location->start = START_SCOPE;
    location->scope = (enum scope)scope;
    return true;
}

static bool read_step(struct json_reader *r, struct json *value, void *to)
{
    if (value->kind == JSON_NULL && value->next)
        return true;
    if (value->kind != JSON_STRING)
        return fail_wanted(r, value,
                           value->next ? "a member's name or null" : "a member's name to end the path");
    return read_text(r, value, to);
}

static bool read_path(struct json_reader *r, struct json *value, void *to)
{
    struct location *location = to;
    if (value->kind != JSON_ARRAY || !value->size)
        return fail_wanted(r, value, "an array of one or more names");
    return read_items(r, value, read_step, sizeof *location->path, &location->path, &location->path_size);
}

static bool read_location(struct json_reader *r, struct json *value, void *to)
{
    static const struct prop props[] = {
        { "origin", OPTIONAL, read_origin, WHOLE },
        { "path", REQUIRED, read_path, WHOLE },
        { 0 },
    };
    struct location *location = *(struct location **)to =
        ARENA_NEW(&r->model->arena, struct location, 1, r->err);
    if (!location)
        return false;
    *location = (struct location){ .start = START_RELATIVE, .source_offset = value->offset };
    if (value->kind != JSON_ARRAY || !word_find(ctf2_origins, value->first))
        return ctf2_read_props(r, value, props, NULL, location);
    struct json *origin = value->first;
    value->first = origin->next;
    value->size--;
    return ctf2_note_candidate(r, value->offset, value->key, "origin\" and \"path") &&
           read_origin(r, origin, location) && read_path(r, value, location);
}

#define IN_MEMBER(name) offsetof(struct member, name)

static bool read_member_by(struct json_reader *r, struct json *value, const struct prop *props,
                           struct member *member)
{
    struct json *attributes;
    member->source_offset = value->offset;
    return ctf2_take_common(r, value, &attributes) && ctf2_read_props(r, value, props, NULL, member) &&
           read_member_notes(r, attributes, member);
}

static bool read_member(struct json_reader *r, struct json *value, void *to)
{
    static const struct prop props[] = {
        { "name", REQUIRED, read_text, IN_MEMBER(name) },
        { "field-class", REQUIRED, ctf2_read_class, IN_MEMBER(cls) },
        { 0 },
    };
    return read_member_by(r, value, props, to);
}

static bool read_option(struct json_reader *r, struct json *value, void *to)
{
    static const struct prop props[] = {
        { "name", OPTIONAL, read_text, IN_MEMBER(name) },
        { "selector-field-ranges", REQUIRED, read_range_set, IN_MEMBER(selector) },
        { "field-class", REQUIRED, ctf2_read_class, IN_MEMBER(cls) },
        { 0 },
    };
    return read_member_by(r, value, props, to);
}

static bool read_members(struct json_reader *r, struct json *value, void *to)
{
    struct field_class *cls = to;
    return expect_kind(r, value, JSON_ARRAY) &&
           read_items(r, value, read_member, sizeof *cls->members, &cls->members, &cls->member_count);
}

static bool read_options(struct json_reader *r, struct json *value, void *to)
{
    struct field_class *cls = to;
    if (value->kind != JSON_ARRAY || !value->size)
        return fail_wanted(r, value, "an array of one or more options");
    return read_items(r, value, read_option, sizeof *cls->members, &cls->members, &cls->member_count);
}

static bool read_enabling_ranges(struct json_reader *r, struct json *value, void *to)
{
    return read_range_set(r, value, &((struct field_class *)to)->members->selector);
}

#define IN_CLASS(name) offsetof(struct field_class, name)

static const struct prop bits_props[] = {
    { "length", REQUIRED, read_bit_count, IN_CLASS(bits) },
    { "byte-order", REQUIRED, read_byte_order, IN_CLASS(big_endian) },
    { "bit-order", OPTIONAL, read_bit_order, WHOLE },
    { "alignment", OPTIONAL, read_any_alignment, IN_CLASS(alignment) },
    { 0 },
};
static const struct prop float_props[] = { { "length", REQUIRED, read_float_size, WHOLE }, { 0 } };
static const struct prop bit_map_props[] = { { "flags", REQUIRED, read_flags, WHOLE }, { 0 } };
static const struct prop integer_props[] = {
    { "preferred-display-base", OPTIONAL, read_base, IN_CLASS(base) },
    { "mappings", OPTIONAL, read_mappings, WHOLE },
    { "roles", OPTIONAL, read_roles, WHOLE },
    { 0 },
};
static const struct prop static_props[] = { { "length", REQUIRED, read_u64, IN_CLASS(length) }, { 0 } };
static const struct prop dynamic_props[] = {
    { "length-field-location", REQUIRED, read_location, IN_CLASS(location) },
    { 0 },
};
static const struct prop string_props[] = { { "encoding", OPTIONAL, read_encoding, IN_CLASS(encoding) },
                                            { 0 } };
static const struct prop blob_props[] = {
    { "media-type", OPTIONAL, read_text, IN_CLASS(media_type) },
    { "roles", OPTIONAL, read_roles, WHOLE },
    { 0 },
};
static const struct prop array_props[] = {
    { "element-field-class", REQUIRED, read_element, WHOLE },
    { "minimum-alignment", OPTIONAL, read_any_alignment, IN_CLASS(alignment) },
    { 0 },
};
static const struct prop struct_props[] = {
    { "member-classes", OPTIONAL, read_members, WHOLE },
    { "minimum-alignment", OPTIONAL, read_any_alignment, IN_CLASS(alignment) },
    { 0 },
};
static const struct prop selector_props[] = {
    { "selector-field-location", REQUIRED, read_location, IN_CLASS(location) },
    { 0 },
};
static const struct prop variant_props[] = { { "options", REQUIRED, read_options, WHOLE }, { 0 } };
static const struct prop optional_props[] = {
    { "field-class", REQUIRED, read_element, WHOLE },
    { "selector-field-ranges", OPTIONAL, read_enabling_ranges, WHOLE },
    { 0 },
};

static const struct class_type {
    const char *name;
    const struct prop *props, *more_props;
    enum field_kind kind;
    enum length_kind length_kind;
    bool is_signed;
    const char *successor; /* For a type that only release candidates have, the type that replaced it. */
} class_types[] = {
    { "fixed-length-unsigned-integer", bits_props, integer_props, .kind = FIELD_INTEGER },
    { "fixed-length-signed-integer", bits_props, integer_props, FIELD_INTEGER, .is_signed = true },
    { "structure", struct_props, .kind = FIELD_STRUCT },
    { "null-terminated-string", string_props, NULL, FIELD_STRING, .length_kind = LENGTH_TERMINATED },
    { "static-length-string", static_props, string_props, .kind = FIELD_STRING },
    { "dynamic-length-string", dynamic_props, string_props, FIELD_STRING, .length_kind = LENGTH_DYNAMIC },
    { "static-length-blob", static_props, blob_props, .kind = FIELD_BLOB },
    { "dynamic-length-blob", dynamic_props, blob_props, FIELD_BLOB, .length_kind = LENGTH_DYNAMIC },
    { "static-length-array", static_props, array_props, .kind = FIELD_ARRAY },
    { "dynamic-length-array", dynamic_props, array_props, FIELD_ARRAY, .length_kind = LENGTH_DYNAMIC },
    { "fixed-length-bit-array", bits_props, .kind = FIELD_BIT_ARRAY },
    { "fixed-length-bit-map", bits_props, bit_map_props, .kind = FIELD_BIT_ARRAY },
    { "fixed-length-boolean", bits_props, .kind = FIELD_BOOLEAN },
    { "fixed-length-floating-point-number", float_props, bits_props + 1, .kind = FIELD_FLOAT },
    { "variable-length-unsigned-integer", integer_props, .kind = FIELD_VAR_INTEGER },
    { "variable-length-signed-integer", integer_props, NULL, FIELD_VAR_INTEGER, .is_signed = true },
    { "variant", selector_props, variant_props, .kind = FIELD_VARIANT },
    { "optional", selector_props, optional_props, .kind = FIELD_OPTIONAL },
    { "fixed-length-unsigned-enumeration", bits_props, integer_props, FIELD_INTEGER,
      .successor = "fixed-length-unsigned-integer" },
    { "fixed-length-signed-enumeration", bits_props, integer_props, FIELD_INTEGER, .is_signed = true,
      .successor = "fixed-length-signed-integer" },
    { "variable-length-unsigned-enumeration", integer_props, NULL, FIELD_VAR_INTEGER,
      .successor = "variable-length-unsigned-integer" },
    { "variable-length-signed-enumeration", integer_props, NULL, FIELD_VAR_INTEGER, .is_signed = true,
      .successor = "variable-length-signed-integer" },
    { "variable-length-bit-array", .kind = FIELD_VAR_BIT_ARRAY,
      .successor = "variable-length-unsigned-integer" },
};

static const struct class_type *take_type(struct json_reader *r, struct json *object)
{
    const struct json *name = take_required(r, object, "type");
    if (!name || !expect_kind(r, name, JSON_STRING))
        return NULL;
    for (const struct class_type *type = class_types; type < class_types + COUNT_OF(class_types); type++)
        if (json_is_text(name, type->name))
            return !type->successor || ctf2_note_candidate(r, name->offset, type->name, type->successor)
                       ? type
                       : NULL;
    struct suggestion near = { .typed = name->text };
    for (size_t i = 0; i < COUNT_OF(class_types) && !class_types[i].successor; i++)
        suggest(&near, class_types[i].name);
    (void)fail_at(r, name, "unknown type of field class \"%.80s\"%s", name->text, suggestion_hint(&near));
    return NULL;
}

bool ctf2_read_class(struct json_reader *r, struct json *value, void *to)
{
    struct field_class **out = to;
    if (value->kind != JSON_OBJECT)
        return read_alias_use(r, value, out);
    const struct class_type *type = take_type(r, value);
    struct field_class *cls = *out = type ? field_new(&r->model->arena, type->kind, r->err) : NULL;
    if (!cls)
        return false;
    cls->length_kind = type->length_kind;
    cls->is_signed = type->is_signed;
    cls->encoding = type->kind == FIELD_STRING ? ENCODING_UTF8 : ENCODING_NONE;
    cls->source_offset = value->offset;
    struct json *attributes;
    return ctf2_take_common(r, value, &attributes) &&
           ctf2_read_props(r, value, type->props, type->more_props, cls) &&
           read_class_notes(r, attributes, cls);
}

bool ctf2_read_root(struct json_reader *r, struct json *value, void *to)
{
    if (!ctf2_read_class(r, value, to))
        return false;
    enum field_kind kind = (*(struct field_class **)to)->kind;
    return kind == FIELD_STRUCT || fail_at(r, value, "\"%s\" must be a structure; this is of the kind %s",
                                           value->key, field_kind_name(kind));
}
