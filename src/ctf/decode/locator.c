#include "ctf/decode/locator.h"

static bool is_always_present(const struct field_class *cls)
{
    for (; cls->parent; cls = cls->parent)
        if (cls->parent->kind != FIELD_STRUCT && cls->parent->kind != FIELD_UNION)
            return false;
    return true;
}

static bool find_in_head(const struct event_class *event, const struct field_class *cls, uint32_t *offset)
{
    const struct field_class *header = event_scope(event, SCOPE_PACKET_HEADER);
    const struct field_class *root = event_scope(event, cls->scope);
    if (root->fixed_bits > UINT16_MAX || (header && header->fixed_bits > UINT16_MAX))
        return false;
    uint64_t position = header && root != header ? field_place(root, header->fixed_bits, 0) : 0;
    for (; cls->parent; cls = cls->parent)
        position += cls->offset;
    *offset = (uint32_t)position;
    return position <= UINT32_MAX;
}

static bool is_one_step(const struct field_class *cls)
{
    return cls->kind == FIELD_ARRAY ? field_element(cls)->fixed_bits != FIELD_SIZE_VARIES
                                    : field_is_scalar(cls);
}

struct locator locator_for(const struct plan *plan, const struct field_class *cls)
{
    struct locator locator = { cls, REACH_DECODER, plan_place(plan, cls) };
    if (!is_always_present(cls) || cls->message_format)
        return locator;
    if (cls->scope < SCOPE_EVENT_HEADER) {
        if (find_in_head(plan->cls, cls, &locator.place.offset))
            locator.reach = REACH_HEAD;
    } else if (locator.place.mark != PLACE_NONE) {
        if (cls->fixed_bits != FIELD_SIZE_VARIES)
            locator.reach = locator.place.mark ? REACH_MARK : REACH_OFFSET;
        else if (is_one_step(cls))
            locator.reach = REACH_STEP;
    }
    return locator;
}

const struct field_class *field_at_path(const struct field_class *root, const char *path)
{
    while (root && root->kind == FIELD_OPTIONAL)
        root = field_element(root);
    /* A name may itself hold dots, so each member is tried as a prefix. */
    for (size_t i = 0; root && i < root->member_count; i++) {
        const struct member *member = &root->members[i];
        size_t size = 0;
        while (member->name && member->name[size] && member->name[size] == path[size])
            size++;
        if (!member->name || member->name[size])
            continue;
        const struct field_class *found = path[size] == '.' ? field_at_path(member->cls, path + size + 1)
                                          : path[size]      ? NULL
                                                            : member->cls;
        if (found)
            return found;
    }
    return NULL;
}

const struct field_class *event_field_at_path(const struct event_class *cls, const char *path)
{
    static const enum scope order[] = { SCOPE_PAYLOAD, SCOPE_SPECIFIC_CONTEXT, SCOPE_COMMON_CONTEXT,
                                        SCOPE_PACKET_CONTEXT };
    const struct field_class *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(order); i++)
        found = field_at_path(event_scope(cls, order[i]), path);
    return found;
}
