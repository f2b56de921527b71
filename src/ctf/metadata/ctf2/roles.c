/* Where CTF 2 allows each role. The model checks that a role suits its field's class. */
#include "ctf/metadata/ctf2/parser.h"

static bool check_role(struct json_reader *r, const struct field_class *cls, const struct word *role,
                       const struct stream_class *stream)
{
    static const uint32_t allowed[SCOPE_COUNT] = { CTF2_PACKET_HEADER_ROLES, CTF2_PACKET_CONTEXT_ROLES,
                                                   CTF2_EVENT_HEADER_ROLES };
    if (!(allowed[cls->scope] & role->value))
        return fail_at_offset(r, cls->source_offset, "the role \"%s\" is not allowed in the %s", role->text,
                              scope_name(cls->scope));
    if ((role->value & ROLES_CLOCK) && !(stream && stream->clock))
        return fail_at_offset(r, cls->source_offset,
                              "the role \"%s\" needs a \"default-clock-class-id\" in its data stream class",
                              role->text);
    if (role->value == ROLE_UUID && !r->model->has_uuid)
        return fail_at_offset(r, cls->source_offset, "the role \"%s\" needs a \"uuid\" in the preamble",
                              role->text);
    if (role->value == ROLE_MAGIC && (cls->parent->parent || cls->parent->members[0].cls != cls))
        return tolerate(r, TOLERATE_QUIETLY, cls->source_offset,
                        "the magic number must be the packet header's first member");
    return true;
}

/* Tracers put members with no role in a header, and so does the translation of a CTF 1.8 header. So it is
 * only a warning. */
static bool is_stray_in_header(const struct field_class *cls)
{
    return (cls->scope == SCOPE_PACKET_HEADER || cls->scope == SCOPE_EVENT_HEADER) && !cls->roles &&
           !cls->is_target && cls->kind != FIELD_STRUCT && !field_is_choice(cls);
}

bool ctf2_check_roles(struct json_reader *r, const struct field_class *root,
                      const struct stream_class *stream)
{
    if (!root)
        return true;
    for (const struct word *role = ctf2_roles; root->roles && role->text; role++)
        if ((root->roles & role->value) && !check_role(r, root, role, stream))
            return false;
    if (is_stray_in_header(root) &&
        !tolerate(r, TOLERATE_VALID, root->source_offset,
                  "this field of the %s has no role; CTF 2 wants it in a context", scope_name(root->scope)))
        return false;
    for (size_t i = 0; i < root->member_count; i++)
        if (!ctf2_check_roles(r, root->members[i].cls, stream))
            return false;
    return true;
}

bool ctf2_add_protection_roles(struct json_reader *r, struct field_class **context)
{
    struct field_class *copy = *context = field_copy(&r->model->arena, *context, r->err);
    if (!copy)
        return false;
    for (const struct word *role = ctf2_protection_roles; role->text; role++) {
        const struct member *found = field_member(copy, role->text);
        if (!found || (role->value == ROLE_CHECKSUM && !field_member(copy, "checksum_scheme")))
            continue;
        struct member *member = &copy->members[found - copy->members];
        member->cls = field_copy(&r->model->arena, member->cls, r->err);
        if (!member->cls)
            return false;
        member->cls->roles |= role->value;
    }
    return true;
}
