/* The rules that a field class obeys in every dialect. */
#include "ctf/model/instance.h"

#include "base/float.h"
#include "base/limits.h"

#include <inttypes.h>

enum {
    IN_PACKET = 1 << SCOPE_PACKET_HEADER | 1 << SCOPE_PACKET_CONTEXT,
    ANYWHERE = (1 << SCOPE_COUNT) - 1,
};

static const struct role_rule {
    uint32_t role;
    unsigned scopes;
    bool needs_integer;
} role_rules[] = {
    { ROLE_MAGIC, 1 << SCOPE_PACKET_HEADER, true },
    { ROLE_UUID, 1 << SCOPE_PACKET_HEADER, false },
    { ROLE_IDENTITY, 1 << SCOPE_PACKET_HEADER, false },
    { ROLE_STREAM_CLASS_ID, 1 << SCOPE_PACKET_HEADER, true },
    { ROLE_STREAM_ID, IN_PACKET, true },
    { ROLE_TOTAL_LENGTH, IN_PACKET, true },
    { ROLE_CONTENT_LENGTH, IN_PACKET, true },
    { ROLE_TIMESTAMP, ANYWHERE, true },
    { ROLE_END_TIMESTAMP | ROLE_LATE_TIMESTAMP, ANYWHERE, true },
    { ROLE_DISCARDED, ANYWHERE, true },
    { ROLE_SEQUENCE | ROLE_SEQUENCE_BITS, IN_PACKET, true },
    { ROLE_EVENT_CLASS_ID, 1 << SCOPE_EVENT_HEADER, true },
    { ROLE_COMPRESSION_SCHEME | ROLE_ENCRYPTION_SCHEME | ROLE_CHECKSUM_SCHEME, IN_PACKET, true },
    { ROLE_CHECKSUM, IN_PACKET, false },
};

static bool is_byte_run(const struct field_class *cls, uint64_t least, uint64_t most)
{
    if (cls->length_kind != LENGTH_STATIC || cls->length < least || cls->length > most)
        return false;
    if (cls->kind != FIELD_ARRAY)
        return cls->kind == FIELD_BLOB || cls->kind == FIELD_STRING;
    const struct field_class *element = field_element(cls);
    return element->kind == FIELD_INTEGER && element->bits == 8;
}

static bool validate_role_shape(struct instancing *job, const struct field_class *cls)
{
    if ((cls->roles & ROLE_MAGIC) && (cls->kind != FIELD_INTEGER || cls->bits != 32))
        return fail_in_model(job, cls->source_offset, "the magic number must be an integer of 32 bits");
    if ((cls->roles & ROLE_UUID) && !is_byte_run(cls, UUID_BYTES, UUID_BYTES))
        return fail_in_model(job, cls->source_offset, "the UUID must be a static run of 16 bytes");
    if ((cls->roles & ROLE_IDENTITY) && !is_byte_run(cls, 1, UUID_BYTES))
        return fail_in_model(job, cls->source_offset, "the trace identity must be 1 to 16 bytes");
    if ((cls->roles & ROLE_MISSING_FIELDS) && (cls->kind != FIELD_ARRAY || field_element(cls)->bits != 1))
        return fail_in_model(job, cls->source_offset,
                             "the missing-field bitmap must be an array of single bits");
    if ((cls->roles & ROLES_CLOCK) && !cls->clock && !job->stream_clock && job->scope != SCOPE_PACKET_HEADER)
        return fail_in_model(job, cls->source_offset,
                             "this field is a timestamp, but its stream has no clock");
    return true;
}

static bool validate_roles(struct instancing *job, const struct field_class *cls)
{
    for (size_t i = 0; i < COUNT_OF(role_rules); i++) {
        const struct role_rule *rule = &role_rules[i];
        if (!(cls->roles & rule->role))
            continue;
        if (!(rule->scopes >> job->scope & 1))
            return fail_in_model(job, cls->source_offset, "the %s cannot be in the %s", role_name(rule->role),
                                 scope_name(job->scope));
        if (rule->needs_integer && !field_is_integer(cls))
            return fail_in_model(job, cls->source_offset, "the %s must be an integer, but its type is %s",
                                 role_name(rule->role), field_kind_name(cls->kind));
    }
    return validate_role_shape(job, cls);
}

static bool validate_alignment(struct instancing *job, const struct field_class *cls, uint32_t alignment)
{
    if (alignment && !is_power_of_two(alignment))
        return fail_in_model(job, cls->source_offset, "the alignment %" PRIu32 " is not a power of two",
                             alignment);
    if (alignment > LIMIT_ALIGNMENT_BITS)
        return fail_past_limit(job, cls->source_offset, "the alignment is above the limit of %d bits",
                               LIMIT_ALIGNMENT_BITS);
    return true;
}

static bool validate_width(struct instancing *job, const struct field_class *cls)
{
    uint32_t at = cls->source_offset;
    if (!cls->bits && !cls->unit_bits)
        return fail_in_model(job, at, "this %s has no bits", field_kind_name(cls->kind));
    if (cls->bits > LIMIT_FIELD_BITS)
        return fail_past_limit(job, at, "this %s is wider than the limit of %d bits",
                               field_kind_name(cls->kind), LIMIT_FIELD_BITS);
    if (cls->unit_bits && cls->bits > cls->unit_bits)
        return fail_in_model(job, at, "a bitfield of %" PRIu32 " bits does not fit its unit of %" PRIu32,
                             cls->bits, cls->unit_bits);
    if (cls->kind != FIELD_FLOAT)
        return true;
    if (!cls->exponent_bits || cls->exponent_bits >= cls->bits)
        return fail_in_model(job, at, "a floating point number needs a sign and an exponent");
    if (cls->exponent_bits > FLOAT_MAX_EXPONENT_BITS)
        return fail_past_limit(job, at, "the exponent is wider than the limit of %d bits",
                               FLOAT_MAX_EXPONENT_BITS);
    if (cls->bits - 1 - cls->exponent_bits > FLOAT_MAX_FRACTION_BITS)
        return fail_past_limit(job, at, "the fraction is wider than the limit of %d bits",
                               FLOAT_MAX_FRACTION_BITS);
    return true;
}

static bool fail_repeated(struct instancing *job, const struct field_class *cls, const struct member *member)
{
    return fail_in_model(job, member->source_offset, "this %s already has a member named \"%s\"",
                         field_kind_name(cls->kind), member_path_name(member));
}

static bool validate_few_names(struct instancing *job, const struct field_class *cls)
{
    for (size_t i = 1; i < cls->member_count; i++) {
        const char *name = member_path_name(&cls->members[i]);
        for (size_t j = 0; name && j < i; j++) {
            const char *other = member_path_name(&cls->members[j]);
            if (other && strcmp(name, other) == 0)
                return fail_repeated(job, cls, &cls->members[i]);
        }
    }
    return true;
}

static bool validate_many_names(struct instancing *job, const struct field_class *cls)
{
    struct arena scratch = { 0 };
    struct map seen = { 0 };
    bool ok = true;
    for (size_t i = 0; ok && i < cls->member_count; i++) {
        const char *name = member_path_name(&cls->members[i]);
        if (name && map_get_text(&seen, name))
            ok = fail_repeated(job, cls, &cls->members[i]);
        else if (name)
            ok = map_put_text(&seen, &scratch, name, name, job->err);
    }
    arena_free(&scratch);
    return ok;
}

/* Each use of an alias checks its names again, so long names count against the limit on work. */
static bool validate_names(struct instancing *job, const struct field_class *cls)
{
    enum { FEW = 16 };
    if (cls->member_count < 2)
        return true;
    uint64_t steps = 0;
    for (size_t i = 0; i < cls->member_count; i++)
        if (member_path_name(&cls->members[i]))
            steps += strlen(member_path_name(&cls->members[i])) / BYTES_COMPARED_PER_STEP;
    return spend_steps(job, cls->source_offset, steps * MIN(cls->member_count, FEW)) &&
           (cls->member_count <= FEW ? validate_few_names(job, cls) : validate_many_names(job, cls));
}

bool validate_field(struct instancing *job, const struct field_class *cls)
{
    if (!validate_alignment(job, cls, cls->alignment) || !validate_alignment(job, cls, cls->unit_alignment))
        return false;
    if (cls->roles && !validate_roles(job, cls))
        return false;
    if (field_has_fixed_bits(cls))
        return validate_width(job, cls);
    if (cls->kind == FIELD_VARIANT && !cls->member_count)
        return fail_in_model(job, cls->source_offset, "a variant needs at least one option");
    bool is_selected = field_is_choice(cls);
    if ((is_selected || cls->length_kind == LENGTH_DYNAMIC) && !cls->location)
        return fail_in_model(job, cls->source_offset, "this %s names no field as its %s",
                             field_kind_name(cls->kind), is_selected ? "selector" : "length");
    if (cls->length_kind == LENGTH_INLINE && !(cls->inline_length && field_is_integer(cls->inline_length)))
        return fail_in_model(job, cls->source_offset, "the length of a sequence must be an integer");
    return validate_names(job, cls);
}
