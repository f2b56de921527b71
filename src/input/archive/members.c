#include "input/archive/members.h"

#include <errno.h>

enum { LIMIT_MEMBERS = 1 << 20, LIMIT_NAMES_MEMORY = 256 << 20, MOST_LINKS_FOLLOWED = 40 };

static struct archive_member *add_member(struct archive_members *members, struct archive_member *parent,
                                         const char *name, size_t length, runnel_error *err)
{
    if (members->count == LIMIT_MEMBERS) {
        error_set(err, RUNNEL_LIMIT, "the archive has more than the limit of %d members", LIMIT_MEMBERS);
        return NULL;
    }
    struct arena *arena = &members->arena;
    arena->limit = LIMIT_NAMES_MEMORY;
    struct archive_member *member = ARENA_NEW(arena, struct archive_member, 1, err);
    name = arena_copy(arena, name, length, err);
    if (!member || !name || (parent && !map_put(&parent->children, arena, name, length, member, err)))
        return NULL;
    *member = (struct archive_member){ .name = name, .index = members->count, .parent = parent };
    return ARENA_PUSH(arena, members->all, members->count, member, err) ? member : NULL;
}

/* 1 for ".", 2 for "..", and otherwise 0. */
static size_t dots(const char *name, size_t length)
{
    return length <= 2 && strspn(name, ".") >= length ? length : 0;
}

struct archive_member *members_add(struct archive_members *members, const char *path, enum member_kind kind,
                                   runnel_error *err)
{
    struct archive_member *member = members->count ? members->all[0] : add_member(members, NULL, "", 0, err);
    bool is_new = false, fits = true;
    for (size_t length; member && fits && *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        fits = member->kind == MEMBER_FOLDER;
        if (!fits || dots(path, length))
            continue;
        struct archive_member *child = map_get(&member->children, path, length);
        is_new = !child;
        member = child ? child : add_member(members, member, path, length, err);
    }
    if (!member)
        return NULL;
    if (!fits || (!is_new && (member->kind == MEMBER_FOLDER) != (kind == MEMBER_FOLDER))) {
        error_set(err, RUNNEL_INVALID, "the archive has both a folder and a file or link named \"%s\"",
                  member->name);
        return NULL;
    }
    member->kind = kind;
    return member;
}

static const struct archive_member *refuse(int cause)
{
    errno = cause;
    return NULL;
}

static const struct archive_member *walk(const struct archive_member *member, const char *path,
                                         unsigned *links)
{
    for (size_t length; member && *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (member->kind != MEMBER_FOLDER)
            return refuse(ENOTDIR);
        if (dots(path, length)) {
            member = length == 1 ? member : member->parent ? member->parent : refuse(EXDEV);
            continue;
        }
        if (!(member = map_get(&member->children, path, length)))
            return refuse(ENOENT);
        if (member->kind != MEMBER_LINK)
            continue;
        if (++*links > MOST_LINKS_FOLLOWED)
            return refuse(ELOOP);
        member = *member->target == '/' ? refuse(EXDEV) : walk(member->parent, member->target, links);
    }
    return member;
}

const struct archive_member *members_find(const struct archive_members *members, const char *path)
{
    unsigned links = 0;
    return members->count ? walk(members->all[0], path, &links) : refuse(ENOENT);
}

void members_free(struct archive_members *members)
{
    store_free(&members->store);
    arena_free(&members->arena);
}
