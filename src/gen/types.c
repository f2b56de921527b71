#include "gen/types.h"

#include "gen/names.h"

const struct field_class *header_variant(const struct field_class *header)
{
    for (size_t i = 0; header && i < header->member_count; i++) {
        const struct field_class *cls = header->members[i].cls;
        if (cls->kind == FIELD_VARIANT && cls->roles_within & (ROLE_EVENT_CLASS_ID | ROLE_TIMESTAMP))
            return cls;
    }
    return NULL;
}

static bool selects_header_form(const struct field_class *cls)
{
    if (!cls->is_target || cls->scope != SCOPE_EVENT_HEADER)
        return false;
    const struct field_class *root = cls;
    while (root->parent)
        root = root->parent;
    const struct field_class *variant = header_variant(root);
    return variant && variant->location->target_count && variant->location->targets[0] == cls;
}

bool field_is_automatic(const struct field_class *cls)
{
    if (cls->scope > SCOPE_EVENT_HEADER)
        return cls->roles & ROLE_RESERVED;
    return cls->roles & ~(uint32_t)ROLE_STREAM_ID || selects_header_form(cls);
}

bool member_has_value(const struct field_class *parent, const struct member *member)
{
    const struct field_class *cls = member->cls;
    if ((parent->kind == FIELD_STRUCT && !member->name) || field_is_automatic(cls))
        return false;
    /* The tracer chooses the form of an event header, so the caller supplies no value for its options. */
    if (cls->scope == SCOPE_EVENT_HEADER && !parent->parent && cls == header_variant(parent))
        return false;
    if (field_is_scalar(cls) || cls->length_kind == LENGTH_INLINE)
        return true;
    for (size_t i = 0; i < (cls->kind == FIELD_UNION ? MIN(cls->member_count, 1) : cls->member_count); i++)
        if (member_has_value(cls, &cls->members[i]))
            return true;
    return false;
}

bool field_decides_size(const struct field_class *cls)
{
    return cls->is_target || (cls->parent && cls->parent->inline_length == cls);
}

/* An optional is given as what it holds, and a union as its first view. */
static const struct field_class *given_as(const struct field_class *cls)
{
    while (cls->kind == FIELD_OPTIONAL || (cls->kind == FIELD_UNION && cls->member_count))
        cls = field_element(cls);
    return cls;
}

bool field_is_aggregate(const struct field_class *cls)
{
    cls = given_as(cls);
    return cls->kind == FIELD_STRUCT || cls->kind == FIELD_VARIANT || cls->length_kind == LENGTH_INLINE;
}

unsigned gen_type_bits(const struct field_class *cls)
{
    if (field_is_leb128(cls) || cls->bits > 32)
        return 64;
    /* The C type is wider than the field, so that a length that is too large is refused and not truncated. */
    if (cls->bits > 16 || (field_decides_size(cls) && !cls->mapping_count))
        return 32;
    return cls->bits > 8 ? 16 : 8;
}

const char *gen_declare(struct generator *g, const char *type, const char *name)
{
    size_t size = strlen(type);
    return gen_printf(g, "%s%s%s", type, size && type[size - 1] == '*' ? "" : " ", name);
}

static void remember(struct generator *g, const void *address, const char *name)
{
    const void *key = arena_copy(&g->arena, (const void *)&address, sizeof address, g->err);
    if (key)
        map_put(&g->type_names, &g->arena, key, sizeof address, name, g->err);
}

static const char *recall(const struct generator *g, const void *address)
{
    return map_get(&g->type_names, (const void *)&address, sizeof address);
}

const char *gen_member(const struct generator *g, const struct member *member)
{
    const char *name = recall(g, member);
    return name ? name : "";
}

static const char *pointer_to(struct generator *g, const char *type)
{
    size_t size = strlen(type);
    return gen_printf(g, size && type[size - 1] == '*' ? "%sconst *" : "const %s *", type);
}

static const char *items_type(struct generator *g, const struct field_class *array, const char *stem)
{
    if (field_is_character_array(array))
        return "const char *";
    if (!member_has_value(array, &array->members[0]))
        return "const void *";
    return pointer_to(g, gen_type(g, field_element(array), stem));
}

static void define_members(struct generator *g, const struct field_class *cls, const char *tag,
                           struct code *out)
{
    struct map taken = { 0 };
    for (size_t i = 0; i < cls->member_count && !failed(g->err); i++) {
        const struct member *member = &cls->members[i];
        if (!member_has_value(cls, member))
            continue;
        const char *name =
            gen_member_name(g, &taken, member->name ? member->name : gen_printf(g, "option%zu", i));
        const char *member_type = gen_type(g, member->cls, gen_printf(g, "%s_%s", tag, name));
        code_line(out, "%s;", gen_declare(g, member_type, name));
        remember(g, member, name);
    }
}

static const char *define_aggregate(struct generator *g, const struct field_class *cls, const char *stem)
{
    const char *type = recall(g, cls);
    if (type)
        return type;
    const char *tag = gen_unique_name(g, &g->tags, stem);
    type = gen_printf(g, "%s $%s", cls->kind == FIELD_VARIANT ? "union" : "struct", tag);
    struct code definition = { 0 };
    code_line(&definition, "%s {", type);
    if (cls->length_kind == LENGTH_INLINE)
        code_line(&definition, "%s length;\n%s;", gen_type(g, cls->inline_length, tag),
                  gen_declare(g, items_type(g, cls, gen_printf(g, "%s_items", tag)), "items"));
    else
        define_members(g, cls, tag, &definition);
    code_line(&definition, "};\n");
    code_take(&g->types, &definition);
    remember(g, cls, type);
    return type;
}

const char *gen_type(struct generator *g, const struct field_class *cls, const char *stem)
{
    cls = given_as(cls);
    if (field_is_aggregate(cls))
        return define_aggregate(g, cls, stem);
    if (field_is_boolean(cls))
        return "int";
    if (cls->kind == FIELD_FLOAT && cls->exponent_bits == ieee_exponent_bits(cls->bits) &&
        (cls->bits == 32 || cls->bits == 64))
        return cls->bits == 32 ? "float" : "double";
    switch (cls->kind) {
    case FIELD_STRING:
        return encoding_unit_bytes(cls->encoding) == 1 ? "const char *" : "const void *";
    case FIELD_BLOB:
        return "const void *";
    case FIELD_ARRAY:
        return items_type(g, cls, stem);
    default:
        return gen_printf(g, "%sint%u_t", cls->is_signed && field_is_integer(cls) ? "" : "u",
                          gen_type_bits(cls));
    }
}
