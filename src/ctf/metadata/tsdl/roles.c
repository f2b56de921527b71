/* Giving roles to the members that have conventional names. Past this file, fields are known by role only. */
#include "ctf/metadata/tsdl/classes.h"
#include "ctf/metadata/tsdl/conventions.h"

enum {
    IN_CLOCKED = IN_SCOPE(SCOPE_PACKET_CONTEXT) | IN_SCOPE(SCOPE_EVENT_HEADER),
    ROLES_OF_BYTES = ROLE_UUID | ROLE_CHECKSUM,
    STEPS_PER_MEMBER = 16,
};

struct role_walk {
    struct parser *p;
    struct map *tagged;
    enum scope scope;
};

/* The key of what has been worked out, so that a declaration used many times is walked once. */
struct role_visit {
    const struct field_class *cls;
    uintptr_t place;
};

static bool has_checksum_scheme(const struct field_class *context)
{
    const struct member *scheme = field_member(context, "checksum_scheme");
    return scheme && !scheme->path_name && tsdl_is_unsigned(scheme->cls);
}

/* An underscore in front is how a writer says that a name is not special. */
static uint32_t role_by_name(enum scope scope, const struct field_class *parent, const struct member *member,
                             bool is_at_top)
{
    const struct convention *convention = convention_find(member_path_name(member), scope, is_at_top);
    if (!convention || !convention->suits(member->cls))
        return 0;
    bool is_misplaced = (convention->role == ROLE_CHECKSUM && !has_checksum_scheme(parent)) ||
                        (convention->role == ROLE_MAGIC && member != parent->members);
    return is_misplaced ? 0 : convention->role;
}

static uint32_t member_role(enum scope scope, const struct field_class *parent, const struct member *member,
                            unsigned depth)
{
    if (!member->name || member->cls->roles)
        return member->cls->roles;
    uint32_t role = role_by_name(scope, parent, member, depth == 0);
    if (!role && member->cls->clock && tsdl_is_unsigned(member->cls) && (IN_SCOPE(scope) & IN_CLOCKED))
        return ROLE_TIMESTAMP;
    return role;
}

static bool tag_leaf(const struct role_walk *walk, struct field_class *cls, uint32_t role,
                     struct tagged *tagged)
{
    *tagged = (struct tagged){ cls, role, role & ROLES_CLOCK ? cls->clock : NULL };
    if (cls->roles == role)
        return true;
    tagged->cls = field_copy(walk->p->arena, cls, walk->p->err);
    if (!tagged->cls)
        return false;
    tagged->cls->roles = role;
    if ((role & ROLES_OF_BYTES) && cls->kind == FIELD_STRING) {
        tagged->cls->kind = FIELD_BLOB;
        tagged->cls->encoding = ENCODING_NONE;
    }
    return true;
}

static bool tag_compound(const struct role_walk *walk, struct field_class *cls, unsigned depth,
                         struct tagged *tagged);

static bool tag_members(const struct role_walk *walk, struct field_class *cls, unsigned depth,
                        struct tagged *tagged)
{
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct member *member = &cls->members[i];
        struct tagged inner;
        bool is_compound = member->cls->kind == FIELD_STRUCT || member->cls->kind == FIELD_VARIANT;
        if (is_compound ? !tag_compound(walk, member->cls, depth + 1, &inner)
                        : !tag_leaf(walk, member->cls, member_role(walk->scope, cls, member, depth), &inner))
            return false;
        tagged->roles |= inner.roles;
        tagged->clock = tagged->clock ? tagged->clock : inner.clock;
        if (inner.cls == member->cls)
            continue;
        if (tagged->cls == cls)
            tagged->cls = field_copy(walk->p->arena, cls, walk->p->err);
        if (!tagged->cls)
            return false;
        tagged->cls->declaration = cls->declaration ? cls->declaration : cls;
        tagged->cls->members[i].cls = inner.cls;
    }
    return true;
}

static bool tag_compound(const struct role_walk *walk, struct field_class *cls, unsigned depth,
                         struct tagged *tagged)
{
    *tagged = (struct tagged){ .cls = cls };
    /* The model refuses what is nested too deep. */
    if (!cls || depth > LIMIT_NESTING)
        return true;
    struct role_visit visit = { cls, (uintptr_t)walk->scope * 2 + (depth == 0) };
    const struct tagged *known = map_get(walk->tagged, &visit, sizeof visit);
    if (known) {
        *tagged = *known;
        return true;
    }
    struct parser *p = walk->p;
    if (!parser_spend(p, cls->source_offset, (uint64_t)cls->member_count * STEPS_PER_MEMBER) ||
        !tag_members(walk, cls, depth, tagged))
        return false;
    const void *key = arena_copy(&p->scratch, &visit, sizeof visit, p->err);
    known = arena_copy(&p->scratch, tagged, sizeof *tagged, p->err);
    return key && known && map_put(walk->tagged, &p->scratch, key, sizeof visit, known, p->err);
}

bool roles_give(struct parser *p, enum scope scope, struct field_class *root, struct tagged *tagged)
{
    return tag_compound(&(struct role_walk){ p, &p->classes.tagged, scope }, root, 0, tagged);
}
