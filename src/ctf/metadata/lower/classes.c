/* Replacing each kind of field by the nearest one that a language has. */
#include "ctf/metadata/lower/steps.h"

static bool lower_mappings(struct lowering *l, struct piece *piece)
{
    const struct field_class *source = &piece->cls;
    struct mapping *kept = NULL;
    size_t count = 0;
    for (size_t i = 0; i < source->mapping_count; i++) {
        struct mapping mapping = source->mappings[i];
        if (!lowering_spend(l, strlen(mapping.label) + mapping.set.count) ||
            !ranges_fit(l, piece, &mapping.set))
            return false;
        if (!mapping.set.count)
            continue;
        if (!ARENA_PUSH(&l->arena, kept, count, mapping, l->err))
            return false;
    }
    piece->cls.mappings = kept;
    piece->cls.mapping_count = count;
    return true;
}

static bool lower_fixed(struct lowering *l, struct piece *piece)
{
    struct field_class *cls = &piece->cls;
    if (cls->reverse_bits && !language_has(l, HAS_BIT_ORDER) && cls->kind != FIELD_BOOLEAN && cls->bits > 1)
        return refuse(l, piece->source, "its bits are in reverse order");
    if (cls->kind == FIELD_FLOAT && !language_has(l, HAS_ANY_FLOAT) &&
        cls->exponent_bits != ieee_exponent_bits(cls->bits))
        return refuse(l, piece->source, "it is not in one of IEEE 754's interchange formats");
    if ((cls->kind == FIELD_BOOLEAN || cls->kind == FIELD_BIT_ARRAY) && !language_has(l, HAS_BOOLEAN)) {
        cls->base = cls->kind == FIELD_BIT_ARRAY ? 16 : 10;
        cls->kind = FIELD_INTEGER;
        cls->mapping_count = 0;
    }
    return lower_mappings(l, piece);
}

static bool lower_leb128(struct lowering *l, struct piece *piece)
{
    if (!language_has(l, HAS_LEB128))
        return refuse(l, piece->source, "it is a %s", field_kind_name(piece->cls.kind));
    if (!language_has(l, HAS_LEB128_BITS))
        piece->cls.kind = FIELD_VAR_INTEGER;
    return lower_mappings(l, piece);
}

static bool lower_blob(struct lowering *l, struct piece *piece)
{
    if (language_has(l, HAS_BLOB))
        return true;
    struct piece *byte = piece_new_unsigned(l, piece, 8, 8);
    if (!byte)
        return false;
    byte->cls.base = piece->cls.roles & ROLE_UUID ? 10 : 16;
    piece->cls.kind = FIELD_ARRAY;
    piece_append(byte);
    return true;
}

static bool lower_array(struct lowering *l, struct piece *piece)
{
    const struct field_class *source = piece->source;
    if (source->length_kind == LENGTH_PAYLOAD)
        return refuse(l, source, "its length is the number of the payload's members");
    if (field_is_character_array(source) && field_element(source)->alignment == 8) {
        piece->cls.kind = FIELD_STRING;
        piece->cls.encoding = ENCODING_UTF8;
        return true;
    }
    return lower_lone_member(l, piece, source->members) != NULL;
}

static bool lower_union(struct lowering *l, struct piece *piece)
{
    const struct field_class *source = piece->source;
    if (!language_has(l, HAS_UNION)) {
        piece->cls.kind = FIELD_STRUCT;
        return source->member_count <= 1 ? lower_structure(l, piece)
                                         : refuse(l, source, "it is a union, whose views share their bits");
    }
    for (size_t i = 0; i < source->member_count; i++)
        if (!lower_lone_member(l, piece, &source->members[i]))
            return false;
    return true;
}

static bool lower_kind(struct lowering *l, struct piece *piece)
{
    switch (piece->cls.kind) {
    case FIELD_STRING:
        return encoding_unit_bytes(piece->cls.encoding) == 1 || language_has(l, HAS_WIDE_TEXT) ||
               refuse(l, piece->source, "its text is in UTF-%u",
                      8 * encoding_unit_bytes(piece->cls.encoding));
    case FIELD_BLOB:
        return lower_blob(l, piece);
    case FIELD_STRUCT:
        return lower_structure(l, piece);
    case FIELD_UNION:
    case FIELD_NULL:
        return lower_union(l, piece);
    case FIELD_ARRAY:
        return lower_array(l, piece);
    case FIELD_VARIANT:
    case FIELD_OPTIONAL:
        return lower_choice(l, piece);
    default:
        return field_is_leb128(&piece->cls) ? lower_leb128(l, piece) : lower_fixed(l, piece);
    }
}

struct piece *lower_member(struct lowering *l, struct piece *parent, const struct member *member)
{
    const struct field_class *source = member->cls;
    struct piece *piece = ARENA_NEW(&l->arena, struct piece, 1, l->err);
    bool is_hidden = !member->name && member->path_name && field_has_named_members(&parent->cls);
    const char *name = is_hidden ? member->path_name : member->name;
    if (!piece || !lowering_spend(l, name ? strlen(name) : 0))
        return NULL;
    *piece = (struct piece){ .cls = *source,
                             .source = source,
                             .name = name,
                             .is_hidden = is_hidden,
                             .attributes = member->attributes,
                             .parent = parent };
    if ((!parent || source->is_target) &&
        !map_put(&l->pieces, &l->arena, (const void *)&piece->source, sizeof(void *), piece, l->err))
        return NULL;
    bool ok =
        lower_roles(l, piece) && (!source->location || lower_location(l, piece)) && lower_kind(l, piece);
    return ok ? piece : NULL;
}

bool can_align(const struct lowering *l, const struct piece *piece)
{
    enum field_kind kind = piece->cls.kind;
    return field_has_fixed_bits(&piece->cls) || kind == FIELD_STRUCT || language_has(l, HAS_ANY_ALIGNMENT) ||
           (kind == FIELD_ARRAY && language_has(l, HAS_ARRAY_ALIGNMENT));
}

static bool check_lone(struct lowering *l, const struct piece *piece)
{
    const struct field_class *source = piece->source;
    const char *place = field_kind_name(source->parent->kind);
    if (source->length_kind == LENGTH_INLINE)
        return refuse(l, source, "it holds its own length, for which its %s has no member", place);
    if (source->unit_bits)
        return refuse(l, source, "it is a bitfield outside a structure");
    return can_align(l, piece) || piece->cls.alignment == piece_natural_alignment(piece) ||
           refuse(l, source, "a %s cannot ask for an alignment, and its %s has no member to do so",
                  field_kind_name(source->kind), place);
}

struct piece *lower_lone_member(struct lowering *l, struct piece *parent, const struct member *member)
{
    struct piece *piece = lower_member(l, parent, member);
    if (!piece || !check_lone(l, piece))
        return NULL;
    piece_append(piece);
    return piece;
}
