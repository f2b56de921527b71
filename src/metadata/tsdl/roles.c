/* The names that mean something to a reader of CTF 1. Past this file, fields are known by role only. */
#include "metadata/tsdl/classes.h"

#define IN(scope) (1U << (scope))

enum {
    IN_EVENT_PREFIX = IN(SCOPE_EVENT_HEADER) | IN(SCOPE_COMMON_CONTEXT) | IN(SCOPE_SPECIFIC_CONTEXT),
    IN_CLOCKED = IN(SCOPE_PACKET_CONTEXT) | IN(SCOPE_EVENT_HEADER),
    LEAST_CHECKSUM_BYTES = 4,
    ROLES_OF_BYTES = ROLE_UUID | ROLE_CHECKSUM,
};

static bool is_unsigned(const struct field_class *cls)
{
    return cls->kind == FIELD_INTEGER && !cls->is_signed;
}

static bool is_magic(const struct field_class *cls)
{
    return is_unsigned(cls) && cls->bits == 32;
}

/* 0 unless it is a fixed number of whole bytes in a row. */
static uint64_t byte_array_size(const struct field_class *cls)
{
    if (cls->length_kind != LENGTH_STATIC || (cls->kind != FIELD_ARRAY && cls->kind != FIELD_STRING))
        return 0;
    const struct field_class *element = cls->kind == FIELD_ARRAY ? field_element(cls) : NULL;
    return !element || (element->kind == FIELD_INTEGER && element->bits == 8 && element->alignment <= 8)
               ? cls->length
               : 0;
}

static bool is_uuid(const struct field_class *cls)
{
    return byte_array_size(cls) == UUID_BYTES;
}

static bool is_checksum(const struct field_class *cls)
{
    return (is_unsigned(cls) && cls->bits % 8 == 0 ? cls->bits / 8 : byte_array_size(cls)) >=
           LEAST_CHECKSUM_BYTES;
}

static bool is_bitmap(const struct field_class *cls)
{
    return cls->kind == FIELD_ARRAY && field_element(cls)->kind == FIELD_INTEGER &&
           field_element(cls)->bits == 1;
}

static const struct convention {
    const char *name;
    uint32_t role;
    unsigned scopes;
    bool (*suits)(const struct field_class *cls);
} conventions[] = {
    { "magic", ROLE_MAGIC, IN(SCOPE_PACKET_HEADER), is_magic },
    { "uuid", ROLE_UUID, IN(SCOPE_PACKET_HEADER), is_uuid },
    { "stream_id", ROLE_STREAM_CLASS_ID, IN(SCOPE_PACKET_HEADER), is_unsigned },
    { "stream_instance_id", ROLE_STREAM_ID, IN(SCOPE_PACKET_HEADER), is_unsigned },
    { "packet_size", ROLE_TOTAL_LENGTH, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "content_size", ROLE_CONTENT_LENGTH, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "timestamp_begin", ROLE_TIMESTAMP, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "timestamp_end", ROLE_END_TIMESTAMP, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "events_discarded", ROLE_DISCARDED, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "packet_seq_num", ROLE_SEQUENCE, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "stream_packet_count", ROLE_SEQUENCE, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "stream_packet_count_bits", ROLE_SEQUENCE_BITS, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "compression_scheme", ROLE_COMPRESSION_SCHEME, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "encryption_scheme", ROLE_ENCRYPTION_SCHEME, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "checksum_scheme", ROLE_CHECKSUM_SCHEME, IN(SCOPE_PACKET_CONTEXT), is_unsigned },
    { "checksum", ROLE_CHECKSUM, IN(SCOPE_PACKET_CONTEXT), is_checksum },
    { "id", ROLE_EVENT_CLASS_ID, IN(SCOPE_EVENT_HEADER), is_unsigned },
    { "timestamp", ROLE_TIMESTAMP, IN(SCOPE_EVENT_HEADER), is_unsigned },
    { "missing_fields", ROLE_MISSING_FIELDS, IN_EVENT_PREFIX, is_bitmap },
};

struct walk {
    struct parser *p;
    struct map *tagged;
    enum scope scope;
};

/* The key of what has been worked out, so that a declaration used many times is walked once. */
struct visit {
    const struct field_class *cls;
    uintptr_t place;
};

static bool has_checksum_scheme(const struct field_class *context)
{
    const struct member *scheme = field_member(context, "checksum_scheme");
    return scheme && !scheme->path_name && is_unsigned(scheme->cls);
}

/* An underscore in front is how a writer says that a name is not special. */
static uint32_t role_by_name(enum scope scope, const struct field_class *parent, const struct member *member)
{
    for (size_t i = 0; i < COUNT_OF(conventions); i++) {
        const struct convention *convention = &conventions[i];
        if (!(convention->scopes & IN(scope)) || strcmp(convention->name, member_path_name(member)) != 0)
            continue;
        bool is_misplaced = (convention->role == ROLE_CHECKSUM && !has_checksum_scheme(parent)) ||
                            (convention->role == ROLE_MAGIC && member != parent->members);
        return convention->suits(member->cls) && !is_misplaced ? convention->role : 0;
    }
    return 0;
}

static uint32_t member_role(enum scope scope, const struct field_class *parent, const struct member *member,
                            unsigned depth)
{
    if (!member->name || member->cls->roles)
        return member->cls->roles;
    uint32_t role = depth == 0 || (IN(scope) & IN_EVENT_PREFIX) ? role_by_name(scope, parent, member) : 0;
    if (!role && member->cls->clock && is_unsigned(member->cls) && (IN(scope) & IN_CLOCKED))
        return ROLE_TIMESTAMP;
    return role;
}

static bool tag_leaf(const struct walk *walk, struct field_class *cls, uint32_t role, struct tagged *tagged)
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

static bool tag_compound(const struct walk *walk, struct field_class *cls, unsigned depth,
                         struct tagged *tagged);

static bool tag_members(const struct walk *walk, struct field_class *cls, unsigned depth,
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

static bool tag_compound(const struct walk *walk, struct field_class *cls, unsigned depth,
                         struct tagged *tagged)
{
    *tagged = (struct tagged){ .cls = cls };
    /* The model refuses what is nested too deep. */
    if (!cls || depth > LIMIT_NESTING)
        return true;
    struct visit visit = { cls, (uintptr_t)walk->scope * 2 + (depth == 0) };
    const struct tagged *known = map_get(walk->tagged, &visit, sizeof visit);
    if (known) {
        *tagged = *known;
        return true;
    }
    struct parser *p = walk->p;
    if (!parser_spend(p, cls->source_offset, cls->member_count * COUNT_OF(conventions)) ||
        !tag_members(walk, cls, depth, tagged))
        return false;
    const void *key = arena_copy(&p->scratch, &visit, sizeof visit, p->err);
    known = arena_copy(&p->scratch, tagged, sizeof *tagged, p->err);
    return key && known && map_put(walk->tagged, &p->scratch, key, sizeof visit, known, p->err);
}

bool roles_give(struct parser *p, struct classes *classes, enum scope scope, struct field_class *root,
                struct tagged *tagged)
{
    return tag_compound(&(struct walk){ p, &classes->tagged, scope }, root, 0, tagged);
}
