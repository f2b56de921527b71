/* Translating the locations of lengths and selectors to the written model. */
#include "ctf/encode/mapper.h"

static bool same_ranges(const struct range_set *a, const struct range_set *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (integer_compare(&a->ranges[i].low, &b->ranges[i].low) ||
            integer_compare(&a->ranges[i].high, &b->ranges[i].high))
            return false;
    return a->count == b->count;
}

const char *option_label(const struct field_class *variant, const struct member *option)
{
    /* Labels nearly always come in the order of the options, so the search starts at the same place. */
    const struct field_class *selector = variant->location->targets[0];
    for (size_t i = 0; option->name && i < MIN(selector->mapping_count, 1024); i++) {
        const struct mapping *mapping =
            &selector->mappings[((size_t)(option - variant->members) + i) % selector->mapping_count];
        const char *label = mapping->label;
        if ((strcmp(label, option->name) == 0 || (*label == '_' && strcmp(label + 1, option->name) == 0)) &&
            same_ranges(&mapping->set, &option->selector))
            return label;
    }
    return NULL;
}

static bool is_chosen_by_labels(const struct field_class *cls)
{
    if (cls->location->select_by_label)
        return true;
    for (size_t i = 0; i < cls->member_count; i++)
        if (!option_label(cls, &cls->members[i]))
            return false;
    return true;
}

static bool can_reach(const struct mapper *mapper, const struct field_class *user,
                      const struct field_class *target)
{
    const struct scope_translation *scope = mapper->scopes[target->scope];
    bool is_left_out = (is_in_header(target) && user->scope != target->scope) ||
                       field_takes_no_value(target, field_own_member(target), mapper->stream);
    if (is_left_out && !(mapper->keeps_roles && user->scope == SCOPE_EVENT_HEADER))
        return false;
    if (!scope || !scope->from || (user->scope == SCOPE_EVENT_HEADER && target->scope != SCOPE_EVENT_HEADER))
        return false;
    bool may_cross = !writes_ctf1(mapper) && !user->location->may_fail && !user->location->names_options;
    for (const struct field_class *cls = target; cls->parent; cls = cls->parent) {
        if (is_choice(cls) && !field_encloses(cls, user) && !may_cross)
            return false;
        if (cls->parent == scope->from && cls->scope == SCOPE_PAYLOAD && mapper->fields_may_be_missing &&
            !field_encloses(cls, user))
            return false;
    }
    return !(user->length_kind == LENGTH_DYNAMIC && target->is_signed);
}

bool needs_key(const struct mapper *mapper, const struct field_class *from)
{
    if (from->length_kind == LENGTH_INLINE)
        return true;
    if (!from->location || mapper->translation->adds_every_key)
        return from->location != NULL;
    for (size_t i = 0; i < from->location->target_count; i++)
        if (!can_reach(mapper, from, from->location->targets[i]))
            return true;
    if (!writes_ctf1(mapper))
        return false;
    return from->kind == FIELD_OPTIONAL || (from->kind == FIELD_VARIANT && !is_chosen_by_labels(from));
}

static bool is_structure(const struct field_class *cls)
{
    return cls->kind == FIELD_STRUCT || cls->kind == FIELD_UNION;
}

static bool add_path(struct mapper *mapper, struct location *location, const struct field_class *cls)
{
    if (!cls->parent)
        return true;
    if (!add_path(mapper, location, cls->parent))
        return false;
    /* Only the members of a structure, and fields that were wrapped in one, have names. */
    const char *name = placement_of(mapper->scopes[cls->scope], cls)->name;
    if (!name && !is_structure(cls->parent))
        return true;
    const char **step =
        ARENA_APPEND(mapper->arena, const char *, location->path, location->path_size, mapper->err);
    if (step)
        *step = name;
    return step != NULL;
}

struct location *map_location(struct mapper *mapper, const struct field_class *from)
{
    const struct field_class *target = from->location->targets[0];
    struct location *location = ARENA_NEW(mapper->arena, struct location, 1, mapper->err);
    if (!location || !add_path(mapper, location, target))
        return NULL;
    location->start = START_SCOPE;
    location->scope = target->scope;
    location->select_by_label =
        from->kind == FIELD_VARIANT && (from->location->select_by_label || writes_ctf1(mapper));
    return location;
}
