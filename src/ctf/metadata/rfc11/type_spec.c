/* Inheritance, and the declaration that a complete set of attributes stands for. */
#include "ctf/metadata/rfc11/parser.h"

#include "base/suggest.h"

static const char *const keys[RFC_KEYS] = {
    [SCALAR_SIZE] = "size",
    [SCALAR_ALIGN] = "align",
    [SCALAR_SIGNED] = "signed",
    [SCALAR_ENCODING] = "encoding",
    [SCALAR_BYTE_ORDER] = "byte_order",
    [SCALAR_EXP_DIG] = "exp_dig",
    [SCALAR_MANT_DIG] = "mant_dig",
    [RFC_PARENT] = "parent",
    [RFC_UNIT_SIZE] = "unit_size",
    [RFC_MAP] = "map",
    [RFC_FIELDS] = "fields",
    [RFC_LENGTH] = "length",
    [RFC_LENGTH_TYPE] = "length_type",
    [RFC_ELEM_TYPE] = "elem_type",
};

static const char *const class_names[] = {
    [RFC_INTEGER] = "integer",      [RFC_BITFIELD] = "gcc_bitfield", [RFC_ENUM] = "enum",
    [RFC_FLOAT] = "floating_point", [RFC_STRING] = "string",         [RFC_STRUCT] = "struct",
    [RFC_ARRAY] = "array",          [RFC_SEQUENCE] = "sequence",
};

bool type_spec_find(const struct rfc11 *draft, const char *name, uint32_t offset, struct type_spec *spec)
{
    const struct type_spec *declared = map_get_text(&draft->type_specs, name);
    *spec = declared ? *declared : (struct type_spec){ .offset = offset };
    if (declared)
        return true;
    uint32_t bits = draft_predefined_bits(name);
    if (bits) {
        spec->class = RFC_INTEGER;
        spec->values[SCALAR_SIZE] = (struct tsdl_value){
            .kind = VALUE_NUMBER, .offset = offset, .key = "size", .number = integer_from_u64(bits)
        };
    }
    for (size_t i = RFC_INTEGER; i < COUNT_OF(class_names); i++)
        if (strcmp(name, class_names[i]) == 0)
            spec->class = (enum rfc_class)i;
    return spec->class != RFC_NO_CLASS;
}

void type_spec_report_unknown(struct rfc11 *draft, const char *name, uint32_t offset)
{
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < COUNT_OF(class_names); i++)
        suggest(&suggestion, class_names[i]);
    for (size_t i = 0; i < draft->type_specs.capacity; i++)
        suggest(&suggestion, draft->type_specs.entries[i].key);
    parser_report(&draft->parser, offset, "no type named \"%s\" is declared before this%s", name,
                  suggestion_hint(&suggestion));
}

void type_spec_inherit(struct type_spec *child, const struct type_spec *parent)
{
    child->class = parent->class;
    if (child->values[RFC_MAP].kind == VALUE_ABSENT) {
        child->labels = parent->labels;
        child->label_count = parent->label_count;
    }
    for (size_t i = 0; i < RFC_KEYS; i++)
        if (child->values[i].kind == VALUE_ABSENT)
            child->values[i] = parent->values[i];
}

struct attributes type_spec_attributes(struct type_spec *spec)
{
    return (struct attributes){ "this type", keys, RFC_KEYS, spec->values, spec->offset, NULL };
}

static struct type *add_labels(struct parser *p, const struct type_spec *spec, const struct type *container)
{
    struct enumeration enumeration;
    if (!enumeration_start(p, &enumeration, container, spec->offset))
        return NULL;
    for (size_t i = 0; i < spec->label_count; i++) {
        const struct rfc_label *label = &spec->labels[i];
        if (!enumeration_add(p, &enumeration, label->text, &label->value, &label->value))
            return NULL;
    }
    return enumeration.type;
}

static struct type *build_integer(struct parser *p, const struct type_spec *spec,
                                  const struct attributes *block)
{
    const struct tsdl_value *values = spec->values;
    if ((spec->class == RFC_BITFIELD && !attribute_require(p, block, RFC_UNIT_SIZE)) ||
        (spec->class == RFC_ENUM && !attribute_require(p, block, RFC_MAP)))
        return NULL;
    struct type *type = type_scalar(p, FIELD_INTEGER, block);
    if (!type)
        return NULL;
    type->cls.encoding = ENCODING_NONE; /* Only strings are text. */
    if (spec->label_count)
        type = add_labels(p, spec, type);
    if (!type || values[RFC_UNIT_SIZE].kind == VALUE_ABSENT)
        return type;
    if (!value_alignment(p, &values[RFC_UNIT_SIZE], &type->cls.alignment))
        return NULL;
    type->cls.bits = type->cls.alignment;
    return type_bitfield(p, type, &values[SCALAR_SIZE], true);
}

static struct type *build_compound(struct parser *p, const struct type_spec *spec,
                                   const struct attributes *block)
{
    const struct tsdl_value *values = spec->values;
    size_t length = spec->class == RFC_SEQUENCE ? RFC_LENGTH_TYPE : RFC_LENGTH;
    struct field_class *fields = NULL;
    struct type *type = NULL;
    if (spec->class == RFC_STRUCT) {
        if (attribute_require(p, block, RFC_FIELDS) && value_structure(p, &values[RFC_FIELDS], &fields))
            type = type_derive(p, values[RFC_FIELDS].type, spec->offset);
    } else if (attribute_require(p, block, length) && attribute_require(p, block, RFC_ELEM_TYPE)) {
        type = type_array_of(p, values[RFC_ELEM_TYPE].type, &values[length], spec->offset);
    }
    return type && value_alignment(p, &values[SCALAR_ALIGN], &type->cls.alignment) ? type : NULL;
}

struct type *type_spec_build(struct parser *p, struct type_spec *spec)
{
    struct attributes block = type_spec_attributes(spec);
    if (spec->built)
        return spec->built;
    if (spec->class == RFC_NO_CLASS)
        return parser_fail_null(p, spec->offset, "this type has no \"parent\"");
    if (spec->class <= RFC_ENUM)
        spec->built = build_integer(p, spec, &block);
    else if (spec->class <= RFC_STRING)
        spec->built = type_scalar(p, spec->class == RFC_FLOAT ? FIELD_FLOAT : FIELD_STRING, &block);
    else
        spec->built = build_compound(p, spec, &block);
    return spec->built;
}

struct type *type_spec_build_named(struct rfc11 *draft, const char *name, uint32_t offset)
{
    struct type_spec *declared = map_get_text(&draft->type_specs, name);
    if (declared)
        return type_spec_build(&draft->parser, declared);
    struct type_spec predefined;
    if (type_spec_find(draft, name, offset, &predefined))
        return type_spec_build(&draft->parser, &predefined);
    type_spec_report_unknown(draft, name, offset);
    return NULL;
}
