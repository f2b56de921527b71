#include "ctf/model/field.h"

#include "base/bits.h"

struct field_class *field_new(struct arena *arena, enum field_kind kind, runnel_error *err)
{
    struct field_class *cls = ARENA_NEW(arena, struct field_class, 1, err);
    if (!cls)
        return NULL;
    cls->kind = kind;
    if (kind != FIELD_ARRAY && kind != FIELD_OPTIONAL)
        return cls;
    cls->member_count = 1;
    cls->members = ARENA_NEW(arena, struct member, 1, err);
    return cls->members ? cls : NULL;
}

struct field_class *field_copy(struct arena *arena, const struct field_class *cls, runnel_error *err)
{
    struct field_class *copy = ARENA_NEW(arena, struct field_class, 1, err);
    if (!copy)
        return NULL;
    *copy = *cls;
    if (!cls->member_count)
        return copy;
    copy->members = ARENA_NEW(arena, struct member, cls->member_count, err);
    if (!copy->members)
        return NULL;
    memcpy(copy->members, cls->members, cls->member_count * sizeof *cls->members);
    return copy;
}

const struct member *field_member(const struct field_class *cls, const char *name)
{
    for (size_t i = 0; i < cls->member_count; i++)
        if (cls->members[i].name && strcmp(cls->members[i].name, name) == 0)
            return &cls->members[i];
    return NULL;
}

const struct member *field_member_around(const struct field_class *cls, const struct field_class *inner)
{
    size_t low = 0, high = cls->member_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cls->members[middle].cls->index <= inner->index)
            low = middle + 1;
        else
            high = middle;
    }
    return low && field_encloses(cls->members[low - 1].cls, inner) ? &cls->members[low - 1] : NULL;
}

const struct member *field_own_member(const struct field_class *cls)
{
    return cls->parent ? field_member_around(cls->parent, cls) : NULL;
}

const struct field_class *field_with_role(const struct field_class *cls, uint32_t roles)
{
    if (!cls || !(cls->roles_within & roles))
        return NULL;
    if (cls->roles & roles)
        return cls;
    for (size_t i = 0; i < cls->member_count; i++)
        if (cls->members[i].cls->roles_within & roles)
            return field_with_role(cls->members[i].cls, roles);
    return NULL;
}

bool field_is_bookkeeping(const struct field_class *cls)
{
    if (cls->scope >= SCOPE_EVENT_HEADER || !cls->roles_within)
        return false;
    for (size_t i = 0; !cls->roles && i < cls->member_count; i++)
        if (!field_is_bookkeeping(cls->members[i].cls))
            return false;
    return true;
}

size_t field_named_member_count(const struct field_class *cls)
{
    size_t count = 0;
    for (size_t i = 0; cls && i < cls->member_count; i++)
        count += cls->members[i].name != NULL;
    return count;
}

void field_print_path(struct buffer *out, const struct field_class *cls)
{
    if (!cls->parent)
        return;
    size_t start = out->size;
    field_print_path(out, cls->parent);
    const struct member *member = field_own_member(cls);
    if (member && member->name)
        buffer_printf(out, "%s%s", out->size > start ? "." : "", member->name);
    else if (member && cls->parent->kind == FIELD_ARRAY)
        buffer_add_text(out, "[]");
}

uint64_t field_place(const struct field_class *cls, uint64_t position, uint64_t structure_start)
{
    position = align_up(position, cls->alignment);
    if (!cls->unit_bits)
        return position;
    uint64_t used = (position - structure_start) % cls->unit_bits;
    bool moves = cls->bits ? used + cls->bits > cls->unit_bits : used != 0;
    return moves ? position + cls->unit_bits - used : position;
}

uint64_t field_array_bits(const struct field_class *element, uint64_t count)
{
    if (!count)
        return 0;
    uint64_t bits =
        add_saturating(multiply_saturating(count - 1, field_stride(element)), element->fixed_bits);
    return MIN(bits, FIELD_SIZE_HUGE);
}

uint32_t ieee_exponent_bits(uint32_t bits)
{
    if (bits < 128)
        return bits == 16 ? 5 : bits == 32 ? 8 : bits == 64 ? 11 : 0;
    if (bits % 32)
        return 0;
    /* round(4 log2(bits)) - 13: the rounding passes each whole number at an odd power of 2^(1/8). */
    double power = bits;
    for (int i = 0; i < 3; i++)
        power *= power;
    uint32_t eighths = 0;
    while (power >= 2) {
        power /= 2;
        eighths++;
    }
    return (eighths + 1) / 2 - 13;
}

bool range_set_holds(const struct range_set *set, const struct integer *value)
{
    for (size_t i = 0; i < set->count; i++)
        if (integer_compare(&set->ranges[i].low, value) <= 0 &&
            integer_compare(value, &set->ranges[i].high) <= 0)
            return true;
    return false;
}

bool range_sets_equal(const struct range_set *a, const struct range_set *b)
{
    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (integer_compare(&a->ranges[i].low, &b->ranges[i].low) != 0 ||
            integer_compare(&a->ranges[i].high, &b->ranges[i].high) != 0)
            return false;
    return true;
}

const char *scope_name(enum scope scope)
{
    static const char *const names[] = { "packet header",  "packet context",   "event header",
                                         "common context", "specific context", "payload" };
    return names[scope];
}

const char *field_kind_name(enum field_kind kind)
{
    static const char *const names[] = {
        [FIELD_BIT_ARRAY] = "bit array",
        [FIELD_BOOLEAN] = "boolean",
        [FIELD_INTEGER] = "integer",
        [FIELD_FLOAT] = "floating point number",
        [FIELD_VAR_INTEGER] = "variable-length integer",
        [FIELD_VAR_BOOLEAN] = "variable-length boolean",
        [FIELD_VAR_BIT_ARRAY] = "variable-length bit array",
        [FIELD_STRING] = "string",
        [FIELD_BLOB] = "BLOB",
        [FIELD_STRUCT] = "structure",
        [FIELD_UNION] = "union",
        [FIELD_ARRAY] = "array",
        [FIELD_VARIANT] = "variant",
        [FIELD_OPTIONAL] = "optional",
        [FIELD_NULL] = "null field",
    };
    return names[kind];
}

const char *role_name(uint32_t roles)
{
    static const struct {
        uint32_t roles;
        const char *name;
    } names[] = {
        { ROLE_MAGIC, "magic number" },
        { ROLE_UUID, "UUID" },
        { ROLE_IDENTITY, "trace identity" },
        { ROLE_STREAM_CLASS_ID, "stream class id" },
        { ROLE_STREAM_ID, "stream id" },
        { ROLE_TOTAL_LENGTH, "packet size" },
        { ROLE_CONTENT_LENGTH, "content size" },
        { ROLE_TIMESTAMP, "timestamp" },
        { ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP, "packet end time" },
        { ROLE_DISCARDED, "discarded event count" },
        { ROLE_SEQUENCE | ROLE_SEQUENCE_BITS, "packet sequence number" },
        { ROLE_EVENT_CLASS_ID, "event class id" },
        { ROLE_MISSING_FIELDS, "missing-field bitmap" },
        { ROLE_COMPRESSION_SCHEME | ROLE_ENCRYPTION_SCHEME | ROLE_CHECKSUM_SCHEME, "protection scheme" },
        { ROLE_CHECKSUM, "checksum" },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (roles & names[i].roles)
            return names[i].name;
    return "reserved field";
}
