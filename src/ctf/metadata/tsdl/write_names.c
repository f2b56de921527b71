/* The names that members are written under. In TSDL a name gives a role, and loses one leading underscore. */
#include "ctf/metadata/tsdl/conventions.h"
#include "ctf/metadata/tsdl/parser.h"
#include "ctf/metadata/tsdl/write.h"

static bool is_word_character(char c)
{
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_word(const char *text)
{
    const char *at = text;
    while (is_word_character(*at))
        at++;
    return !*at && at != text;
}

bool tsdl_is_identifier(const char *text)
{
    return is_word(text) && (text[0] < '0' || text[0] > '9') && !tsdl_is_keyword(text);
}

/* Each character that TSDL forbids becomes one underscore. */
static const char *as_word(struct lowering *l, const char *text)
{
    if (is_word(text))
        return text;
    char *word = arena_alloc(&l->arena, strlen(text) + 2, 1, l->err);
    if (!word)
        return NULL;
    word[0] = '_';
    for (char *to = word; *text; text++) {
        if (is_word_character(*text))
            *to++ = *text;
        else if ((*text & 0xC0) != 0x80)
            *to++ = '_';
    }
    return word;
}

static const char *with_underscore(struct lowering *l, const char *word)
{
    return arena_printf(&l->arena, l->err, "_%s", word);
}

const char *tsdl_claim_identifier(struct lowering *l, struct map *taken, const char *text)
{
    const char *word = as_word(l, text);
    if (word && !tsdl_is_identifier(word))
        word = with_underscore(l, word);
    return word ? claim_name(l, taken, word) : NULL;
}

static bool is_special_in(const struct piece *structure, const char *name)
{
    return convention_find(name, structure->cls.scope, !structure->parent) != NULL;
}

/* Of several members with one role the last counts, and the others lose it. A mapped timestamp needs no name.
 */
static bool name_role(struct lowering *l, struct piece *structure, const struct convention *special)
{
    struct piece *holder = NULL;
    FOR_EACH_PIECE (member, structure) {
        if (!(member->cls.roles & special->role))
            continue;
        if (holder && special->role != ROLE_TIMESTAMP)
            holder->cls.roles &= ~special->role;
        holder = member;
    }
    if (!holder)
        return true;
    /* With no content size, the content fills the packet. */
    if (special->role == ROLE_TOTAL_LENGTH)
        holder->cls.roles &= ~(uint32_t)ROLE_CONTENT_LENGTH;
    uint32_t others = holder->cls.roles & ~(special->role | ROLE_RESERVED);
    if (others)
        return refuse(l, holder->source, "it is both the %s and the %s", role_name(special->role),
                      role_name(others));
    if (special->role != ROLE_MAGIC || holder == structure->first) {
        holder->name = special->name;
        holder->is_named = true;
    }
    return true;
}

static bool name_member(struct lowering *l, struct piece *member, struct map *taken)
{
    const char *word = as_word(l, member->name);
    word = word ? claim_name(l, taken, word) : NULL;
    if (!word)
        return false;
    bool needs_underscore =
        word[0] == '_' || !tsdl_is_identifier(word) || is_special_in(member->parent, word);
    member->name = needs_underscore ? with_underscore(l, word) : word;
    member->is_named = true;
    return member->name != NULL;
}

/* Members with a role choose first, then those whose names need no change. */
static bool name_members(struct lowering *l, struct piece *structure)
{
    struct map taken = { 0 };
    uint32_t named_roles = 0;
    for (const struct convention *each = tsdl_conventions; each->name; each++) {
        if (!convention_applies(each, structure->cls.scope, !structure->parent) || (named_roles & each->role))
            continue;
        named_roles |= each->role;
        bool is_held = structure->cls.roles_within & each->role;
        if (!name_role(l, structure, each) ||
            ((each->survives_underscore || is_held) && !claim_name(l, &taken, each->name)))
            return false;
    }
    FOR_EACH_PIECE (member, structure)
        if (!member->is_named && is_word(member->name) && !map_get_text(&taken, member->name) &&
            !name_member(l, member, &taken))
            return false;
    FOR_EACH_PIECE (member, structure)
        if (!member->is_named && !name_member(l, member, &taken))
            return false;
    return true;
}

static bool holds_role(const struct piece *piece)
{
    FOR_EACH_PIECE (child, piece)
        if (holds_role(child))
            return true;
    return piece->cls.roles & ~(uint32_t)ROLE_RESERVED;
}

/* A packet's fields have roles only at the top of their scope, so a structure around one is replaced by its
 * members. */
static bool hoist_members(struct lowering *l, struct piece *root)
{
    for (struct piece **link = &root->first; *link;) {
        struct piece *inner = *link;
        if (inner->cls.kind != FIELD_STRUCT || !inner->first || !holds_role(inner)) {
            root->last = inner;
            link = &inner->next;
            continue;
        }
        struct field_class *first = &inner->first->cls;
        if (first->alignment < inner->cls.alignment && !field_has_fixed_bits(first) &&
            first->kind != FIELD_STRUCT)
            return refuse(l, inner->source, "a field with a role cannot be inside it");
        first->alignment = MAX(first->alignment, inner->cls.alignment);
        FOR_EACH_PIECE (member, inner)
            member->parent = root;
        inner->last->next = inner->next;
        *link = inner->first;
    }
    return true;
}

static bool check_role_place(struct lowering *l, const struct piece *piece, bool in_array)
{
    uint32_t roles = piece->cls.roles & ~(uint32_t)ROLE_RESERVED;
    if (!roles)
        return true;
    /* Other readers of CTF 1.8 ignore these fields, and would show events that are not there. */
    if ((roles & (ROLE_COMPRESSION_SCHEME | ROLE_ENCRYPTION_SCHEME)) && l->model->major_version != 1)
        return refuse(l, piece->source, "its packets may be compressed or encrypted");
    bool is_by_map = roles == ROLE_TIMESTAMP && !tsdl_omits_clock(l->model);
    bool is_by_name = piece->is_named && is_special_in(piece->parent, piece->name);
    return roles == ROLE_MAGIC || (!in_array && (is_by_map || is_by_name)) ||
           refuse(l, piece->source, "no name there makes it the %s", role_name(roles));
}

static bool name_tree(struct lowering *l, struct piece *piece, bool in_array)
{
    if (piece->cls.kind == FIELD_STRUCT && !name_members(l, piece))
        return false;
    FOR_EACH_PIECE (child, piece) {
        bool is_repeated = in_array || piece->cls.kind == FIELD_ARRAY;
        if (!check_role_place(l, child, is_repeated) || !name_tree(l, child, is_repeated))
            return false;
    }
    return true;
}

bool tsdl_name_scope(struct lowering *l, struct piece *root)
{
    return (root->cls.scope > SCOPE_PACKET_CONTEXT || hoist_members(l, root)) && name_tree(l, root, false);
}
