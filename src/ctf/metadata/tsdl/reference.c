/* References to other fields: the lengths of sequences and the tags of variants.
 *
 * The model resolves them wherever a type is used. They are also looked up here, because TSDL binds a name
 * where it is written, and because a type that is never used must be right too. */
#include "base/text.h"
#include "ctf/metadata/tsdl/conventions.h"
#include "ctf/metadata/tsdl/grammar.h"

/* The nearest earlier member that the start of `path` names. A variant's options do not see each other. */
static const struct name_binding *find_member(const struct parser *p, const char *path)
{
    const struct declared_name *name = map_get(&p->symbols, path, strcspn(path, "."));
    const struct name_binding *binding = name ? name->bindings[NAMES_MEMBER] : NULL;
    while (binding && binding->frame->compound->cls.kind != FIELD_STRUCT)
        binding = binding->hidden;
    return binding;
}

static bool split_path(struct parser *p, const char *path, struct location *location)
{
    size_t count = 1;
    for (const char *at = path; *at; at++)
        count += *at == '.';
    location->path = ARENA_NEW(p->arena, const char *, count, p->err);
    if (!location->path)
        return false;
    for (; location->path_size < count; location->path_size++) {
        size_t size = strcspn(path, ".");
        const struct declared_name *name = symbol_intern(p, path, size);
        if (!name)
            return false;
        location->path[location->path_size] = name->text;
        path += size + 1;
    }
    return true;
}

static bool check_target(struct parser *p, const struct location *location, const struct field_class *target)
{
    /* A variant is accepted here. The model checks the option that it holds. */
    if (target->kind == FIELD_VARIANT)
        return true;
    if (location->select_by_label)
        return target->mapping_count ||
               parser_fail(p, location->source_offset, "the tag \"%s\" is not an enumeration",
                           location->path[0]);
    return (target->kind == FIELD_INTEGER && !target->is_signed) ||
           parser_fail(p, location->source_offset, "the length \"%s\" is not an unsigned integer",
                       location->path[0]);
}

/* Where the prefix of an absolute path ends, or NULL. In the pre-1.8 draft, the path is relative if a member
 * is named like its first word and has its second. */
static const char *skip_scope(const char *path, const struct name_binding *member, enum scope *scope)
{
    for (*scope = 0; *scope < SCOPE_COUNT; ++*scope) {
        const char *rest = after_prefix(path, tsdl_scope_paths[*scope]);
        if (!rest || *rest != '.')
            continue;
        const char *second = strchr(path, '.') + 1;
        char name[sizeof "context"] = "";
        memcpy(name, second, strcspn(second, "."));
        return member && field_member(&member->type->cls, name) ? NULL : rest + 1;
    }
    *scope = 0;
    return NULL;
}

/* A relative path whose start is not among the members that are complete by now. */
static bool accept_unseen(struct parser *p, struct location *location, bool has_leading_dot)
{
    if (!has_leading_dot && parser_relax(p)) {
        location->start = START_ANYWHERE;
        return true;
    }
    /* A longer one may start at a structure that is still open, whose name comes after its body. */
    if (location->path_size > 1 && p->frame->compound && p->frame->outer->compound)
        return true;
    if (p->alias_depth)
        return parser_tolerate(p, TOLERATE_QUIETLY, location->source_offset,
                               "no member named \"%s\" comes before this declaration", location->path[0]);
    name_report_unknown(p, NAMES_MEMBER, location->path[0], location->source_offset);
    return false;
}

static struct location *locate(struct parser *p, const struct tsdl_value *value, bool is_tag)
{
    bool has_leading_dot = value->text[0] == '.';
    if (has_leading_dot && !parser_relax(p))
        return parser_fail_null(p, value->offset, "a path cannot start with a dot in CTF 1.8");
    struct location *location = ARENA_NEW(p->arena, struct location, 1, p->err);
    if (!location)
        return NULL;
    *location = (struct location){ .start = START_OUTWARD,
                                   .names_options = true,
                                   .select_by_label = is_tag,
                                   .source_offset = value->offset };
    const char *path = value->text + has_leading_dot;
    const struct name_binding *member = find_member(p, path);
    if (member && !parser_spend(p, value->offset, strchr(path, '.') ? member->type->cls.member_count : 0))
        return NULL;
    const char *below_scope = has_leading_dot ? NULL : skip_scope(path, member, &location->scope);
    if (!split_path(p, below_scope ? below_scope : path, location))
        return NULL;
    if (below_scope) {
        location->start = START_SCOPE;
        return location;
    }
    if (!member)
        return accept_unseen(p, location, has_leading_dot) ? location : NULL;
    if (p->alias_depth)
        location->declared_in = &member->frame->compound->cls;
    return location->path_size > 1 || check_target(p, location, &member->type->cls) ? location : NULL;
}

struct location *tsdl_parse_tag(struct parser *p)
{
    struct tsdl_value value;
    if (!value_parse(p, "tag", &value))
        return NULL;
    if (value.kind != VALUE_NAME)
        return parser_fail_null(p, value.offset, "the tag of a variant must be the name of a field");
    return locate(p, &value, true);
}

/* In the draft, the brackets may hold the type of a length that is stored just before the elements. */
static bool starts_length_type(struct parser *p)
{
    if (!p->may_relax || p->token.kind != TOKEN_NAME || find_member(p, p->token.symbol->text))
        return false;
    enum keyword keyword = token_keyword(p);
    return keyword == KEYWORD_C_TYPE || keyword == KEYWORD_INTEGER ||
           (name_find(p->token.symbol, NAMES_TYPE) && lexer_peek(p) == ']');
}

static bool parse_length_type(struct parser *p, struct type *array)
{
    struct specifiers specifiers;
    struct type *length =
        tsdl_parse_specifiers(p, false, &specifiers) ? tsdl_specified_type(p, &specifiers, 0) : NULL;
    return length && array_set_inline_length(p, array, length, specifiers.offset);
}

bool tsdl_parse_length(struct parser *p, struct type *array)
{
    if (starts_length_type(p) && parser_relax(p))
        return parse_length_type(p, array);
    struct tsdl_value value;
    if (!value_parse(p, "length", &value))
        return false;
    if (value.kind != VALUE_NAME)
        return value_unsigned(p, &value, 0, UINT64_MAX, &array->cls.length);
    array->env_name = find_member(p, value.text) ? NULL : after_prefix(value.text, "env.");
    if (array->env_name) {
        array->pending_offset = value.offset;
        type_defer(p, array);
        return true;
    }
    array->cls.length_kind = LENGTH_DYNAMIC;
    array->cls.location = locate(p, &value, false);
    return array->cls.location != NULL;
}
