/* Finding the fields that a length's or a selector's location means. */
#include "ctf/model/instance.h"

#include "base/limits.h"
#include "base/suggest.h"

enum { LONGEST_PATH = 2 * LIMIT_NESTING };

struct path_search {
    struct instancing *job;
    const struct field_class *user;
    struct location *location;
    const char *what; /* "length" or "selector". */
};

#define fail_search(search, ...) fail_in_model((search)->job, (search)->location->source_offset, __VA_ARGS__)

static const struct field_class *structure_around(const struct field_class *cls)
{
    do
        cls = cls->parent;
    while (cls && !field_has_named_members(cls));
    return cls;
}

/* Searches backward from the field that depends on it, since a length nearly always comes just before its
 * array. */
static const struct field_class *find_member(const struct path_search *search, const struct field_class *cls,
                                             const char *name)
{
    const struct member *around = field_member_around(cls, search->user);
    size_t first = around ? (size_t)(around - cls->members) : cls->member_count - 1;
    size_t cost = 1 + strlen(name) / BYTES_COMPARED_PER_STEP;
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct member *member = &cls->members[(first + cls->member_count - i) % cls->member_count];
        search->job->model->steps += cost;
        if (member_path_name(member) && strcmp(member_path_name(member), name) == 0)
            return member->cls;
    }
    return NULL;
}

static void suggest_members(struct suggestion *suggestion, const struct field_class *cls)
{
    for (size_t i = 0; i < cls->member_count; i++)
        suggest(suggestion, member_path_name(&cls->members[i]));
}

static bool add_target(struct path_search *search, const struct field_class *cls)
{
    struct location *location = search->location;
    return ARENA_PUSH(&search->job->model->arena, location->targets, location->target_count, cls,
                      search->job->err);
}

static bool follow(struct path_search *search, const struct field_class *cls, size_t step,
                   bool may_be_absent);

static bool follow_variant(struct path_search *search, const struct field_class *cls, size_t step,
                           bool may_be_absent)
{
    const struct location *location = search->location;
    const struct member *current = field_member_around(cls, search->user);
    const char *name = step < location->path_size ? location->path[step] : NULL;
    const struct field_class *named = name && location->names_options ? find_member(search, cls, name) : NULL;
    if (named && (!current || current->cls == named))
        return follow(search, named, step + 1, may_be_absent);
    if (current)
        return follow(search, current->cls, step, may_be_absent);
    for (size_t i = 0; i < cls->member_count; i++)
        if (!follow(search, cls->members[i].cls, step, location->may_fail))
            return false;
    return true;
}

static bool follow_name(struct path_search *search, const struct field_class *cls, size_t step,
                        bool may_be_absent)
{
    const char *name = search->location->path[step];
    const struct field_class *next = name ? find_member(search, cls, name) : structure_around(cls);
    if (next)
        return follow(search, next, step + 1, may_be_absent);
    if (!name)
        return fail_search(search, "the %s's path leaves the %s", search->what, scope_name(cls->scope));
    if (may_be_absent)
        return true;
    struct suggestion suggestion = { .typed = name };
    suggest_members(&suggestion, cls);
    return fail_search(search, "the %s's path names \"%s\", but there is no such member%s", search->what,
                       name, suggestion_hint(&suggestion));
}

static bool follow(struct path_search *search, const struct field_class *cls, size_t step, bool may_be_absent)
{
    const struct location *location = search->location;
    if (!spend_steps(search->job, location->source_offset, 1))
        return false;
    if (cls->index >= search->user->index)
        return fail_search(search, "the %s must come before the field that needs it", search->what);
    if (cls->kind == FIELD_ARRAY && !field_encloses(cls, search->user))
        return fail_search(search, "the %s cannot be an array, nor inside one that has ended", search->what);
    if (cls->kind == FIELD_ARRAY || cls->kind == FIELD_OPTIONAL)
        return follow(search, field_element(cls), step, may_be_absent);
    if (cls->kind == FIELD_VARIANT)
        return follow_variant(search, cls, step, may_be_absent);
    if (step == location->path_size && may_be_absent && !field_is_integer(cls))
        return true;
    if (step == location->path_size)
        return add_target(search, cls);
    if (field_has_named_members(cls))
        return follow_name(search, cls, step, may_be_absent);
    return may_be_absent ||
           fail_search(search, "the %s's path goes through a field that is no structure but %s %s",
                       search->what, cls->kind == FIELD_INTEGER ? "an" : "a", field_kind_name(cls->kind));
}

static bool offers_first_name(const struct path_search *search, const struct field_class *cls)
{
    const struct field_class *member = cls ? find_member(search, cls, search->location->path[0]) : NULL;
    if (!member || member->index >= search->user->index)
        return false;
    return search->location->path_size > 1 || !field_encloses(member, search->user);
}

/* Whether an instance comes from this declaration, or from a changed copy of it. */
static bool is_instance_of(const struct field_class *cls, const struct field_class *declaration)
{
    return declaration && (cls->declaration == declaration || cls->declaration->declaration == declaration);
}

static const struct field_class *search_outward(const struct path_search *search)
{
    const struct field_class *nearest = structure_around(search->user);
    const struct field_class *cls = nearest;
    while (cls && !is_instance_of(cls, search->location->declared_in))
        cls = structure_around(cls);
    for (cls = cls ? cls : nearest; cls; cls = structure_around(cls))
        if (offers_first_name(search, cls))
            return cls;
    if (search->location->start == START_ANYWHERE)
        for (size_t scope = search->job->scope; scope-- > 0;)
            if (offers_first_name(search, search->job->roots[scope]))
                return search->job->roots[scope];
    return NULL;
}

static bool follow_outward(struct path_search *search)
{
    const char *name = search->location->path[0];
    if (!name)
        return fail_search(search, "the %s's path must start with a name", search->what);
    const struct field_class *start = search_outward(search);
    if (start)
        return follow(search, start, 0, false);
    struct suggestion suggestion = { .typed = name };
    for (const struct field_class *cls = structure_around(search->user); cls; cls = structure_around(cls))
        suggest_members(&suggestion, cls);
    return fail_search(search, "no earlier field is named \"%s\", which this needs as its %s%s", name,
                       search->what, suggestion_hint(&suggestion));
}

static bool find_targets(struct path_search *search)
{
    const struct location *location = search->location;
    if (location->path_size ? !location->path[location->path_size - 1] : location->start != START_SCOPE)
        return fail_search(search, "the %s's path must end with a name", search->what);
    if (location->path_size > LONGEST_PATH)
        return fail_past_limit(search->job, location->source_offset,
                               "the path is longer than the limit of %d names", LONGEST_PATH);
    if (location->start == START_RELATIVE)
        return follow(search, structure_around(search->user), 0, false);
    if (location->start != START_SCOPE)
        return follow_outward(search);
    if (location->scope > search->job->scope)
        return fail_search(search, "the %s is in the %s, which comes later", search->what,
                           scope_name(location->scope));
    if (!search->job->roots[location->scope])
        return fail_search(search, "the %s is in the %s, but there is none", search->what,
                           scope_name(location->scope));
    const struct field_class *root = search->job->roots[location->scope];
    return follow(search, root->wraps_value ? root->members[0].cls : root, 0, false);
}

static bool check_target(const struct path_search *search, const struct field_class *target)
{
    const struct field_class *first = search->location->targets[0];
    bool takes_boolean = search->user->kind == FIELD_OPTIONAL;
    if (!field_is_integer(target) && !(takes_boolean && field_is_boolean(target)))
        return fail_search(search, "the %s must be an integer%s, but its type is %s", search->what,
                           takes_boolean ? " or a boolean" : "", field_kind_name(target->kind));
    if (search->user->length_kind == LENGTH_DYNAMIC)
        return !target->is_signed || search->location->may_fail ||
               fail_search(search, "the length must be unsigned");
    if (search->location->select_by_label && !target->mapping_count)
        return fail_search(search, "the selector must be an enumeration, but it is a plain integer");
    if (target->is_signed != first->is_signed || field_is_boolean(target) != field_is_boolean(first))
        return fail_search(search, "the selector differs in type or sign between the options that hold it");
    return true;
}

bool resolve_location(struct instancing *job, struct field_class *cls)
{
    struct location *location = arena_copy(&job->model->arena, cls->location, sizeof *location, job->err);
    if (!location)
        return false;
    cls->location = location;
    location->targets = NULL;
    location->target_count = 0;
    struct path_search search = { job, cls, location,
                                  cls->length_kind == LENGTH_DYNAMIC ? "length" : "selector" };
    if (!find_targets(&search))
        return false;
    if (!location->target_count)
        return fail_search(&search, "no option of the variant holds the %s", search.what);
    for (size_t i = 0; i < location->target_count; i++) {
        if (!check_target(&search, location->targets[i]))
            return false;
        ((struct field_class *)location->targets[i])->is_target = true;
    }
    return true;
}
