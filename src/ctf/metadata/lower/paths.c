/* Checking that one path of the language leads to a field's length or selector. */
#include "ctf/metadata/lower/steps.h"

static const struct piece *structure_around(const struct piece *piece)
{
    do
        piece = piece->parent;
    while (piece && !field_has_named_members(&piece->cls));
    return piece;
}

bool piece_targets_sibling(const struct piece *piece)
{
    const struct piece *around = piece->parent;
    while (around->cls.kind == FIELD_ARRAY)
        around = around->parent;
    return around->cls.kind == FIELD_STRUCT && piece->targets[0]->parent == around;
}

/* The piece, or the one around it, that is a member of a structure. */
static const struct piece *named_step(const struct piece *piece)
{
    while (piece->parent && !field_has_named_members(&piece->parent->cls))
        piece = piece->parent;
    return piece;
}

static bool have_same_path(const struct piece *a, const struct piece *b)
{
    for (; a != b; a = structure_around(a), b = structure_around(b)) {
        if (!a || !b)
            return false;
        const char *name = named_step(a)->name;
        const char *other = named_step(b)->name;
        if (!name || !other || strcmp(name, other) != 0)
            return false;
    }
    return true;
}

/* Whether every option of each variant on the way holds a target. The way to each is already marked. */
static bool covers_options(const struct piece *user, const struct piece *piece)
{
    FOR_EACH_PIECE (child, piece)
        if (child->visitor == user ? !covers_options(user, child) : piece->cls.kind == FIELD_VARIANT)
            return false;
    return true;
}

static bool check_options(struct lowering *l, struct piece *user)
{
    const struct piece *outermost = NULL;
    for (size_t i = 0; i < user->target_count; i++) {
        for (struct piece *step = user->targets[i]; step && step->visitor != user; step = step->parent) {
            step->visitor = user;
            if (!i && step->cls.kind == FIELD_VARIANT && !field_encloses(step->source, user->source))
                outermost = step;
        }
    }
    if (!outermost)
        return true;
    return lowering_spend(l, outermost->source->node_count) &&
           (covers_options(user, outermost) ||
            refuse(l, user->source, "only some options of a variant hold its length or selector"));
}

static bool check_targets(struct lowering *l, struct piece *user)
{
    if (!user->target_count)
        return refuse(l, user->source, "its length or selector is in an option that is never chosen");
    for (size_t i = 0; i < user->target_count; i++) {
        const struct piece *target = user->targets[i];
        if (target->cls.is_signed && user->cls.length_kind == LENGTH_DYNAMIC &&
            !language_has(l, HAS_LOOSE_PATHS))
            return refuse(l, user->source, "its length is signed");
        if (i && (language_has(l, HAS_OPTION_PATHS) || !have_same_path(user->targets[0], target)))
            return refuse(l, user->source, "its length or selector is in several options of a variant");
    }
    return language_has(l, HAS_LOOSE_PATHS) || language_has(l, HAS_OPTION_PATHS) || check_options(l, user);
}

bool lower_location(struct lowering *l, struct piece *piece)
{
    const struct location *location = piece->source->location;
    piece->targets = ARENA_NEW(&l->arena, struct piece *, location->target_count, l->err);
    if (!piece->targets)
        return false;
    for (size_t i = 0; i < location->target_count; i++) {
        struct piece *target = piece_of(l, location->targets[i]);
        if (target)
            piece->targets[piece->target_count++] = target;
    }
    return check_targets(l, piece);
}
