/* Translating structures, arrays, variants and optionals, and adding the lengths and selectors that they
 * need. */
#include "ctf/encode/mapper.h"

/* A written field, with the key that must come just before it. */
struct mapped {
    struct field_class *cls, *key;
    const char *key_name;
};

static struct placement *placement_for(const struct mapper *mapper, const struct field_class *from)
{
    return placement_of(mapper->scopes[from->scope], from);
}

/* Whether a field of a header holds only what a new header says in its own way. A clock's value in a packet
 * header has no such counterpart. */
static bool is_header_bookkeeping(const struct field_class *cls)
{
    if (cls->roles)
        return cls->scope == SCOPE_EVENT_HEADER || !(cls->roles & ROLES_CLOCK);
    bool is_all = cls->roles_within != 0;
    for (size_t i = 0; is_all && i < cls->member_count; i++)
        is_all = is_header_bookkeeping(cls->members[i].cls);
    return is_all;
}

bool field_takes_no_value(const struct field_class *cls, const struct member *member,
                          const struct stream_class *stream)
{
    if (cls->scope == SCOPE_PACKET_CONTEXT && cls->roles)
        return !(cls->roles & ROLES_CLOCK) || field_counts_in(cls, stream->clock);
    if (is_in_header(cls) && is_header_bookkeeping(cls))
        return true;
    return member && cls->parent->kind == FIELD_STRUCT && !member->name &&
           (!cls->is_target || cls->roles == ROLE_RESERVED);
}

static bool map_field(struct mapper *mapper, const struct field_class *from, struct name_set *names,
                      struct mapped *out);

/* An added member is hidden in CTF 2. CTF 1.8 has no way to say that. */
static bool add_hidden(struct mapper *mapper, struct field_class *parent, const char *name,
                       struct field_class *cls)
{
    if (!name || !draft_add(mapper, parent, writes_ctf1(mapper) ? name : NULL, cls))
        return false;
    parent->members[parent->member_count - 1].path_name = writes_ctf1(mapper) ? NULL : name;
    return true;
}

/* Translates an array's element or a variant's option. If that needs a key before it, the two are wrapped in
 * a structure. */
static struct field_class *map_alone(struct mapper *mapper, const struct field_class *from)
{
    if (!mapper->keeps_roles && field_takes_no_value(from, NULL, mapper->stream))
        return draft_new(mapper, FIELD_STRUCT, NULL);
    struct placement *placement = placement_for(mapper, from);
    struct name_set names = { 0 };
    struct mapped mapped;
    placement->name = needs_key(mapper, from) ? "value" : NULL;
    if (!map_field(mapper, from, &names, &mapped))
        return NULL;
    if (!mapped.key)
        return mapped.cls;
    tell_loss(mapper, LOSS_WRAPPED, from);
    struct field_class *wrapper = draft_new(mapper, FIELD_STRUCT, &placement->wrapper);
    return add_hidden(mapper, wrapper, mapped.key_name, mapped.key) &&
                   draft_add(mapper, wrapper, placement->name, mapped.cls)
               ? wrapper
               : NULL;
}

/* An optional chosen by a key of 0 or 1; in CTF 1.8, a variant whose other option is empty. */
static bool fill_optional(struct mapper *mapper, struct field_class *to, struct field_class *key,
                          struct field_class *content)
{
    if (!writes_ctf1(mapper))
        return draft_add(mapper, to, NULL, content) && draft_range(mapper, &to->members->selector, 1, 1);
    to->kind = FIELD_VARIANT;
    return draft_add_option(mapper, to, key, "none", draft_new(mapper, FIELD_STRUCT, NULL), 0, 0) &&
           draft_add_option(mapper, to, key, "content", content, 1, 1);
}

static bool allow_missing(struct mapper *mapper, const struct field_class *from, struct name_set *names,
                          struct field_class *parent, struct field_class **cls)
{
    struct placement *placement = placement_for(mapper, from);
    const char *name = draft_name(mapper, names, placement->name, "_present");
    struct field_class *key = draft_unsigned(mapper, 8, 0, &placement->presence);
    struct field_class *optional = draft_new(mapper, FIELD_OPTIONAL, NULL);
    if (!optional || !fill_optional(mapper, optional, key, *cls) || !add_hidden(mapper, parent, name, key))
        return false;
    if (writes_ctf1(mapper))
        tell_loss(mapper, LOSS_ABSENCE, from);
    *cls = optional;
    optional->location = draft_sibling(mapper, name);
    return optional->location != NULL;
}

static bool is_protection_name(const struct mapper *mapper, const struct member *member)
{
    static const char *const names[] = { "checksum", "checksum_scheme", "compression_scheme",
                                         "encryption_scheme" };
    if (member->cls->scope != SCOPE_PACKET_CONTEXT || member->cls->parent->parent ||
        !translation_protects(&mapper->translation->options))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(member->name, names[i]) == 0)
            return true;
    return false;
}

static bool map_member(struct mapper *mapper, const struct member *member, struct name_set *names,
                       struct field_class *parent)
{
    const struct field_class *from = member->cls;
    struct placement *placement = placement_for(mapper, from);
    if (!member->name)
        placement->name = draft_name(mapper, names, member->path_name ? member->path_name : "key", "");
    else
        placement->name =
            is_protection_name(mapper, member) ? draft_name(mapper, names, member->name, "_") : member->name;
    struct mapped mapped;
    if (!placement->name || !map_field(mapper, from, names, &mapped))
        return false;
    if (from->scope == SCOPE_PACKET_CONTEXT && from->kind == FIELD_STRUCT && from->roles_within &&
        !mapped.cls->member_count)
        return true;
    if (mapped.key && !add_hidden(mapper, parent, mapped.key_name, mapped.key))
        return false;
    if (!member->name)
        return add_hidden(mapper, parent, placement->name, mapped.cls);
    if (mapper->fields_may_be_missing && from->scope == SCOPE_PAYLOAD && !from->parent->parent &&
        !allow_missing(mapper, from, names, parent, &mapped.cls))
        return false;
    if (!draft_add(mapper, parent, placement->name, mapped.cls))
        return false;
    parent->members[parent->member_count - 1].attributes = member->attributes;
    return true;
}

static bool map_members(struct mapper *mapper, const struct field_class *from, struct name_set *names,
                        struct field_class *to)
{
    to->alignment = from->alignment;
    for (size_t i = 0; i < from->member_count; i++) {
        const struct member *member = &from->members[i];
        bool is_kept = (mapper->keeps_roles && member->cls->roles_within) ||
                       !field_takes_no_value(member->cls, member, mapper->stream);
        if (is_kept && !map_member(mapper, member, names, to))
            return false;
    }
    return true;
}

static bool map_options(struct mapper *mapper, const struct field_class *from, const struct mapped *out)
{
    struct name_set names = { .source = from };
    for (size_t i = 0; i < from->member_count; i++) {
        const struct member *option = &from->members[i];
        struct field_class *cls = map_alone(mapper, option->cls);
        if (out->key) {
            const char *name = option->name ? option->name : draft_name(mapper, &names, "option", "");
            if (!name || !draft_add_option(mapper, out->cls, out->key, name, cls, i, i))
                return false;
            continue;
        }
        if (!draft_add(mapper, out->cls, NULL, cls))
            return false;
        struct member *copy = &out->cls->members[i];
        *copy = *option;
        copy->cls = cls;
        if (writes_ctf1(mapper) && !from->location->select_by_label)
            copy->path_name = option_label(from, option);
    }
    return true;
}

static bool map_optional(struct mapper *mapper, const struct field_class *from, const struct mapped *out)
{
    struct field_class *content = map_alone(mapper, field_element(from));
    if (writes_ctf1(mapper))
        tell_loss(mapper, LOSS_ABSENCE, from);
    if (out->key)
        return fill_optional(mapper, out->cls, out->key, content);
    if (!draft_add(mapper, out->cls, NULL, content))
        return false;
    out->cls->members->selector = from->members->selector;
    return true;
}

/* Either language writes an empty structure. CTF 2 notes in an attribute that it is a null field. */
static bool map_null(struct mapper *mapper, const struct field_class *from, struct field_class *to)
{
    if (writes_ctf1(mapper)) {
        tell_loss(mapper, LOSS_ABSENCE, from);
        to->kind = FIELD_STRUCT;
    }
    return true;
}

static bool map_compound(struct mapper *mapper, const struct field_class *from, const struct mapped *out)
{
    struct field_class *to = out->cls;
    switch (from->kind) {
    case FIELD_ARRAY:
        to->alignment = writes_ctf1(mapper) ? 0 : from->alignment;
        return draft_add(mapper, to, NULL, map_alone(mapper, field_element(from)));
    case FIELD_VARIANT:
        return map_options(mapper, from, out);
    case FIELD_OPTIONAL:
        return map_optional(mapper, from, out);
    case FIELD_NULL:
        return map_null(mapper, from, to);
    default:
        to->kind = FIELD_STRUCT;
        return map_members(mapper, from, &(struct name_set){ .source = from }, to);
    }
}

static uint32_t key_bits(const struct field_class *from)
{
    if (is_choice(from))
        return from->member_count > 256 ? 32 : 8;
    if (!from->inline_length && from->location->target_count > 1)
        return 64;
    const struct field_class *length = from->inline_length ? from->inline_length : from->location->targets[0];
    uint32_t bits = length->bits ? 8 : 64;
    while (bits < MIN(length->bits, 64))
        bits *= 2;
    return bits;
}

static bool draft_key(struct mapper *mapper, const struct field_class *from, struct name_set *names,
                      struct mapped *out)
{
    struct placement *placement = placement_for(mapper, from);
    out->key = draft_unsigned(mapper, key_bits(from), 0, &placement->key);
    out->key_name = draft_name(mapper, names, placement->name, is_choice(from) ? "_tag" : "_length");
    if (writes_ctf1(mapper))
        tell_loss(mapper, LOSS_KEY_SHOWN, from);
    return out->key && out->key_name;
}

/* Whether a string's length may cut a code unit. Readers show that as U+FFFD, which needs more bytes than the
 * field has, so a writer would refuse the text. */
static bool may_end_inside_unit(const struct mapper *mapper, const struct field_class *string)
{
    const unsigned unit_bytes = encoding_unit_bytes(string->encoding);
    return !mapper->translation->options.is_new && unit_bytes > 1 &&
           (string->length_kind == LENGTH_DYNAMIC || string->length % unit_bytes);
}

static bool map_field(struct mapper *mapper, const struct field_class *from, struct name_set *names,
                      struct mapped *out)
{
    const struct field_class **instance = &placement_for(mapper, from)->to;
    bool is_leaf = field_is_scalar(from) || field_is_character_array(from);
    *out = (struct mapped){ .cls = is_leaf ? map_leaf(mapper, from, instance)
                                           : draft_new(mapper, from->kind, instance) };
    struct field_class *to = out->cls;
    if (!to)
        return false;
    to->roles = mapper->keeps_roles ? from->roles : 0;
    to->attributes = from->attributes;
    if (from->attributes && writes_ctf1(mapper))
        tell_loss(mapper, LOSS_ATTRIBUTES, NULL);
    if (from->kind == FIELD_STRING && (is_recoded(from, to) || may_end_inside_unit(mapper, from))) {
        to->length_kind = LENGTH_TERMINATED;
        return true;
    }
    to->length_kind = from->length_kind == LENGTH_INLINE ? LENGTH_DYNAMIC : from->length_kind;
    to->length = from->length;
    if (needs_key(mapper, from) && !draft_key(mapper, from, names, out))
        return false;
    if (out->key || from->location) {
        to->location = out->key ? draft_sibling(mapper, out->key_name) : map_location(mapper, from);
        if (!to->location)
            return false;
    }
    return is_leaf || map_compound(mapper, from, out);
}

bool map_scope(struct mapper *mapper, enum scope scope, const struct field_class *from,
               struct name_set *names, struct field_class **root)
{
    struct scope_translation *translation = mapper->scopes[scope];
    translation->from = from;
    if (!from)
        return true;
    translation->placements = ARENA_NEW(mapper->arena, struct placement, from->node_count, mapper->err);
    struct field_class *to =
        translation->placements ? draft_new(mapper, FIELD_STRUCT, &translation->placements->to) : NULL;
    if (!to)
        return false;
    if (*root) {
        to->members = (*root)->members;
        to->member_count = (*root)->member_count;
    }
    to->attributes = from->attributes;
    *root = to;
    return map_members(mapper, from, names ? names : &(struct name_set){ .source = from }, to);
}
