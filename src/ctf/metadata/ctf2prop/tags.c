/* Turning field tags into roles. A tag applies to one place, so the declarations on its path are copied. */
#include "base/limits.h"
#include "base/suggest.h"
#include "ctf/metadata/ctf2prop/parser.h"
#include "ctf/metadata/ctf2prop/prop.h"

struct tag {
    struct json_reader *r;
    const struct json *name;
    uint32_t role; /* 0 for a tag that is ignored. */
    const struct clock_class *clock;
    struct location path;
    const struct clock_class *stream_clock;
    bool was_applied;
    const char *missing; /* The last name that led nowhere, and where it was looked for. */
    const struct field_class *missing_from;
};

static bool read_tag(struct json_reader *r, struct json *value, void *to)
{
    struct tag *tag = to;
    *tag = (struct tag){ .r = r, .name = take_required(r, value, "tag") };
    if (!tag->name || !expect_kind(r, tag->name, JSON_STRING))
        return false;
    const struct word *word = word_find(prop_tags, tag->name);
    const struct json *reason = json_get(value, "reason");
    if (!word || (word->value == ROLE_DISCARDED && reason && !json_is_text(reason, "legacy")))
        return true;
    tag->role = word->value;
    struct json *path = take_required(r, value, "path");
    if (!path || !expect_kind(r, path, JSON_OBJECT) || !prop_read_path(r, path, &tag->path))
        return false;
    if (!(prop_language.roles[tag->path.scope] & tag->role))
        return fail_at(r, tag->name, "the tag \"%s\" is not allowed in the %s", word->text,
                       scope_name(tag->path.scope));
    struct json *clock =
        tag->role & ROLES_CLOCK ? take_required(r, value, "data-stream-clock-class-name") : NULL;
    tag->clock = clock ? find_clock(r, clock) : NULL;
    return !failed(r->err);
}

/* A field acts on one clock. Only the stream's own shows in events, so that is the one to keep. */
static bool give_role(struct tag *tag, struct field_class *cls)
{
    struct prop_parser *p = prop_parser_of(tag->r);
    tag->was_applied = true;
    if (tag->role != ROLE_UUID && (!field_is_integer(cls) || cls->is_signed))
        return fail_at(tag->r, tag->name, "the tag \"%s\" is for an unsigned integer", tag->name->text);
    if (tag->role == ROLE_UUID && p->unsized_array && p->unsized_array->offset == cls->source_offset)
        p->unsized_array = NULL;
    if (tag->clock && cls->clock && cls->clock != tag->clock) {
        if (tag->clock != tag->stream_clock)
            return true;
        cls->roles &= ~(uint32_t)ROLES_CLOCK;
    }
    cls->roles |= tag->role;
    cls->clock = tag->clock ? tag->clock : cls->clock;
    return true;
}

static bool apply(struct tag *tag, struct field_class **slot, size_t step, unsigned depth);

static bool apply_by_name(struct tag *tag, struct field_class *cls, size_t step, unsigned depth)
{
    const char *name = tag->path.path[step];
    size_t count = field_has_named_members(cls) ? cls->member_count : 0;
    if (!model_spend(tag->r->model, tag->path.source_offset,
                     (uint64_t)(count + 1) * (1 + strlen(name) / BYTES_COMPARED_PER_STEP), tag->r->err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (strcmp(member_path_name(&cls->members[i]), name) == 0)
            return apply(tag, &cls->members[i].cls, step + 1, depth);
    tag->missing = name;
    tag->missing_from = cls;
    return true;
}

static bool apply(struct tag *tag, struct field_class **slot, size_t step, unsigned depth)
{
    if (++depth > LIMIT_NESTING) /* The model refuses such a scope. */
        return tag->was_applied = true;
    struct field_class *cls = *slot = field_copy(&tag->r->model->arena, *slot, tag->r->err);
    if (!cls)
        return false;
    if (cls->kind == FIELD_VARIANT || cls->wraps_value) {
        for (size_t i = 0; i < cls->member_count; i++)
            if (!apply(tag, &cls->members[i].cls, step, depth))
                return false;
        return true;
    }
    if (step < tag->path.path_size)
        return apply_by_name(tag, cls, step, depth);
    bool is_empty_choice = cls->kind == FIELD_NULL && depth > 2;
    return is_empty_choice || give_role(tag, cls);
}

static bool fail_untagged(const struct tag *tag)
{
    const struct field_class *cls = tag->missing_from;
    struct suggestion near = { .typed = cls ? tag->missing : "" };
    for (size_t i = 0; cls && field_has_named_members(cls) && i < cls->member_count; i++)
        suggest(&near, cls->members[i].name);
    return fail_at_offset(tag->r, tag->path.source_offset, "there is no field \"%.80s\" to tag%s", near.typed,
                          suggestion_hint(&near));
}

static bool apply_tag(struct tag *tag, struct scopes *scopes)
{
    struct json_reader *r = tag->r;
    enum scope scope = tag->path.scope;
    if (scope < scopes->first || scope > scopes->last || !scopes->roots[scope])
        return fail_at_offset(r, tag->path.source_offset, "this fragment has no %s to tag",
                              scope_name(scope));
    tag->stream_clock = scopes->clock;
    return apply(tag, &scopes->roots[scope], 0, 0) && (tag->was_applied || fail_untagged(tag));
}

static const struct clock_class *first_clock(const struct tag *tags, size_t count)
{
    const struct clock_class *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (tags[i].clock && tags[i].path.scope == SCOPE_EVENT_HEADER)
            return tags[i].clock;
        first = first ? first : tags[i].clock;
    }
    return first;
}

bool prop_apply_tags(struct json_reader *r, struct json *fragment, struct scopes *scopes)
{
    struct json *list = json_take(fragment, "tags");
    struct tag *tags = NULL;
    size_t count = 0;
    if (list &&
        !(expect_kind(r, list, JSON_ARRAY) && read_items(r, list, read_tag, sizeof *tags, &tags, &count)))
        return false;
    if (!scopes->clock)
        scopes->clock = first_clock(tags, count);
    for (size_t i = 0; i < count; i++)
        if (tags[i].role && !apply_tag(&tags[i], scopes))
            return false;
    return true;
}
