#include "ctf/metadata/tsdl/types.h"

#include "base/suggest.h"

struct open_member {
    struct declared_name *name;
    struct type *type;
    uint32_t offset;
};

struct type *type_new(struct parser *p, enum field_kind kind, uint32_t offset)
{
    struct type *type = ARENA_NEW(p->arena, struct type, 1, p->err);
    if (!type)
        return NULL;
    type->cls.kind = kind;
    type->cls.source_offset = offset;
    return type;
}

void type_defer(struct parser *p, struct type *type)
{
    type->next_pending = p->pending;
    p->pending = type;
}

struct type *type_derive(struct parser *p, const struct type *base, uint32_t offset)
{
    struct type *type = ARENA_NEW(p->arena, struct type, 1, p->err);
    if (!type)
        return NULL;
    *type = *base;
    type->cls.source_offset = offset;
    type->cls.declaration = base->cls.declaration ? base->cls.declaration : &base->cls;
    if (type->is_native || type->clock_name || type->env_name)
        type_defer(p, type);
    return type;
}

static bool settle_clock(struct parser *p, struct type *type)
{
    if (!parser_spend_on_name(p, type->pending_offset, type->clock_name))
        return false;
    p->maps_clock = true;
    type->cls.clock = model_clock(p->model, type->clock_name);
    if (type->cls.clock)
        return true;
    struct suggestion suggestion = { .typed = type->clock_name };
    for (size_t i = 0; i < p->model->clock_count; i++)
        suggest(&suggestion, p->model->clocks[i]->id);
    return parser_fail(p, type->pending_offset, "there is no clock named \"%s\"%s", type->clock_name,
                       suggestion_hint(&suggestion));
}

static bool settle_length(struct parser *p, struct type *type)
{
    if (!parser_spend_on_name(p, type->pending_offset, type->env_name))
        return false;
    const struct env_entry *entry = model_env(p->model, type->env_name);
    if (entry)
        return (!entry->text && integer_to_u64(&entry->number, &type->cls.length)) ||
               parser_fail(p, type->pending_offset,
                           "\"env.%s\" is not an unsigned integer, so it is no length", type->env_name);
    struct suggestion suggestion = { .typed = type->env_name };
    for (size_t i = 0; i < p->model->env_count; i++)
        suggest(&suggestion, p->model->env[i].name);
    return parser_fail(p, type->pending_offset, "the environment has no \"%s\"%s", type->env_name,
                       suggestion_hint(&suggestion));
}

bool types_settle(struct parser *p)
{
    for (; p->pending; p->pending = p->pending->next_pending) {
        struct type *type = p->pending;
        if (type->is_native)
            type->cls.big_endian = p->big_endian;
        if ((type->clock_name && !settle_clock(p, type)) || (type->env_name && !settle_length(p, type)))
            return false;
    }
    return true;
}

struct type *type_array(struct parser *p, uint32_t offset)
{
    struct type *array = type_new(p, FIELD_ARRAY, offset);
    struct member *element = array ? ARENA_NEW(p->arena, struct member, 1, p->err) : NULL;
    if (!element)
        return NULL;
    element->source_offset = offset;
    array->cls.members = element;
    array->cls.member_count = 1;
    return array;
}

void array_set_element(struct type *array, struct type *element)
{
    struct field_class *cls = &array->cls;
    cls->members[0].cls = &element->cls;
    if (!field_is_character_array(cls) || element->cls.alignment != 8 || cls->length_kind == LENGTH_INLINE)
        return;
    cls->kind = FIELD_STRING;
    cls->encoding = ENCODING_UTF8;
    cls->members = NULL;
    cls->member_count = 0;
}

bool array_set_inline_length(struct parser *p, struct type *array, struct type *length, uint32_t offset)
{
    if (length->cls.kind != FIELD_INTEGER)
        return parser_fail(p, offset, "the type of a sequence's length must be an integer");
    array->cls.length_kind = LENGTH_INLINE;
    array->cls.inline_length = &length->cls;
    return true;
}

struct type *type_array_of(struct parser *p, struct type *element, const struct tsdl_value *length,
                           uint32_t offset)
{
    struct type *array = type_array(p, offset);
    if (!array ||
        !(length->kind == VALUE_TYPE ? array_set_inline_length(p, array, length->type, length->offset)
                                     : value_unsigned(p, length, 0, UINT64_MAX, &array->cls.length)))
        return NULL;
    array_set_element(array, element);
    return array;
}

struct type *type_bitfield(struct parser *p, const struct type *unit, const struct tsdl_value *width,
                           bool is_named)
{
    if (unit->cls.kind != FIELD_INTEGER || unit->cls.unit_bits)
        return parser_fail_null(p, width->offset, "the unit of a bitfield must be an integer");
    uint64_t bits = 0;
    if (!value_unsigned(p, width, is_named, unit->cls.bits, &bits))
        return NULL;
    struct type *type = type_derive(p, unit, width->offset);
    if (!type)
        return NULL;
    type->cls.unit_bits = unit->cls.bits;
    type->cls.unit_alignment = unit->cls.alignment;
    type->cls.bits = (uint32_t)bits;
    type->cls.alignment = 1;
    return type;
}

struct type *type_parse_bitfield(struct parser *p, const struct type *unit, bool is_named)
{
    struct tsdl_value width;
    return value_parse(p, "width", &width) ? type_bitfield(p, unit, &width, is_named) : NULL;
}

bool compound_add(struct parser *p, struct declared_name *name, struct type *type, uint32_t offset)
{
    /* The drafts print the packet context with `checksum` twice, and mean its scheme the second time. */
    if (name && name_is_local(p, name, NAMES_MEMBER) && strcmp(name->text, "checksum") == 0 &&
        parser_relax(p)) {
        name = symbol_intern(p, "checksum_scheme", strlen("checksum_scheme"));
        if (!name)
            return false;
    }
    if (name && !name_bind(p, NAMES_MEMBER, name, type, offset))
        return false;
    struct open_member member = { name, type, offset };
    buffer_add(&p->members, &member, sizeof member);
    return buffer_check(&p->members, p->err);
}

/* A name keeps its underscore if a sibling is shown under the shorter name. A sibling that starts with an
 * underscore too is shown under its whole name only for the same reason. */
static bool keeps_underscore(const struct parser *p, struct declared_name *name)
{
    while (name->text[0] == '_' && name->size > 1) {
        if (!name->bare)
            name->bare = map_get(&p->symbols, name->text + 1, name->size - 1);
        name = name->bare;
        if (!name || !name_is_local(p, name, NAMES_MEMBER))
            return false;
    }
    return true;
}

static bool compound_finish(struct parser *p)
{
    struct field_class *cls = &p->frame->compound->cls;
    size_t count = (p->members.size - p->frame->first_member) / sizeof(struct open_member);
    cls->members = ARENA_NEW(p->arena, struct member, count, p->err);
    if (!cls->members)
        return false;
    cls->member_count = count;
    for (size_t i = 0; i < count; i++) {
        struct open_member open;
        memcpy(&open, p->members.data + p->frame->first_member + i * sizeof open, sizeof open);
        struct member *member = &cls->members[i];
        member->cls = &open.type->cls;
        member->source_offset = open.offset;
        member->name = open.name ? open.name->text : NULL;
        if (open.name && !keeps_underscore(p, open.name))
            member->path_name = member->name++;
    }
    return true;
}

struct type *compound_parse(struct parser *p, enum field_kind kind, uint32_t offset,
                            member_parser *parse_members)
{
    struct type *type = type_new(p, kind, offset);
    struct parse_frame frame;
    if (!type || !frame_enter(p, &frame, type))
        return NULL;
    bool parsed = true;
    while (parsed && p->token.kind != '}')
        parsed = parse_members(p);
    parsed = parsed && compound_finish(p);
    frame_leave(p);
    return parsed && token_expect(p, '}') ? type : NULL;
}
