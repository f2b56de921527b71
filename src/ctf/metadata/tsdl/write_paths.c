/* The paths that lengths and tags are written as. Babeltrace takes nothing but one name for a tag, so a name
 * is used wherever the search outward would find the right field. */
#include "ctf/metadata/tsdl/conventions.h"
#include "ctf/metadata/tsdl/write.h"

static void put_absolute_path(struct buffer *out, const struct piece *target)
{
    if (!target->parent) {
        buffer_add_text(out, tsdl_scope_paths[target->cls.scope]);
        return;
    }
    put_absolute_path(out, target->parent);
    if (target->name)
        buffer_printf(out, ".%s", target->name);
}

/* Readers differ on whether leading underscores count. */
static bool look_alike(const char *a, const char *b)
{
    return strcmp(a + strspn(a, "_"), b + strspn(b, "_")) == 0;
}

static bool is_found_by_name(struct lowering *l, const struct piece *user, const struct piece *target)
{
    for (const struct piece *around = user->parent; around; around = around->parent) {
        if (around == target->parent)
            return around->cls.kind == FIELD_STRUCT;
        FOR_EACH_PIECE (member, around)
            if (!lowering_spend(l, 1) || (member->name && look_alike(member->name, target->name)))
                return false;
    }
    return false;
}

void tsdl_put_reference(struct lowering *l, struct buffer *out, const struct piece *user)
{
    const struct piece *target = user->targets[0];
    if (target->name && is_found_by_name(l, user, target))
        buffer_add_text(out, target->name);
    else
        put_absolute_path(out, target);
}
