/* What all objects of CTF 2 have in common: attributes, extensions, and older spellings. */
#include "base/suggest.h"
#include "ctf/metadata/ctf2/parser.h"

bool ctf2_note_candidate(struct json_reader *r, uint32_t offset, const char *old, const char *instead)
{
    r->model->dialect = "CTF 2 (release candidate)";
    return tolerate(r, TOLERATE_QUIETLY, offset,
                    "\"%s\" is written as in a release candidate; CTF 2 has \"%s\"", old, instead);
}

bool ctf2_respell(struct json_reader *r, struct json *object, const char *old, const char *key)
{
    struct json *member = json_get(object, old);
    if (!member || json_get(object, key))
        return true;
    json_rename(member, key);
    return ctf2_note_candidate(r, member->key_offset, old, key);
}

static bool is_protection(const struct json *name_space, const struct json *extension)
{
    return json_has_key(name_space, SPACE_RUNNEL) && json_has_key(extension, PROTECTION_EXTENSION);
}

typedef bool extension_reader(struct json_reader *r, const struct json *name_space,
                              const struct json *extension);

static bool use_extension(struct json_reader *r, const struct json *name_space, const struct json *extension)
{
    return (ctf2_parser_of(r)->is_protected && is_protection(name_space, extension)) ||
           fail_at_offset(r, extension->key_offset,
                          "the preamble does not declare the extension \"%.80s\" of \"%.80s\"",
                          extension->key, name_space->key);
}

static bool declare_extension(struct json_reader *r, const struct json *name_space,
                              const struct json *extension)
{
    struct json *version = json_get(extension, "version");
    uint64_t number = 0;
    if (is_protection(name_space, extension) && version && !read_u64(r, version, &number))
        return false;
    if (number == SEALED_VERSION && !(r->model->seal = ARENA_NEW(&r->model->arena, struct seal, 1, r->err)))
        return false;
    if (number == PROTECTION_VERSION || number == SEALED_VERSION)
        return ctf2_parser_of(r)->is_protected = true;
    return fail_in_source(r->model, r->err, RUNNEL_UNSUPPORTED, extension->key_offset,
                          "this trace needs %s extension \"%.80s\" of \"%.80s\", which is not supported",
                          is_protection(name_space, extension) ? "another version of the" : "the",
                          extension->key, name_space->key);
}

static bool take_extensions(struct json_reader *r, struct json *object, extension_reader *read)
{
    const struct json *extensions = json_take(object, "extensions");
    if (!extensions)
        return true;
    if (!expect_kind(r, extensions, JSON_OBJECT))
        return false;
    JSON_FOR_EACH (name_space, extensions) {
        if (!expect_kind(r, name_space, JSON_OBJECT))
            return false;
        JSON_FOR_EACH (extension, name_space)
            if (!read(r, name_space, extension))
                return false;
    }
    return true;
}

bool ctf2_declare_extensions(struct json_reader *r, struct json *preamble)
{
    return take_extensions(r, preamble, declare_extension);
}

bool ctf2_take_common(struct json_reader *r, struct json *object, struct json **attributes)
{
    if (!expect_kind(r, object, JSON_OBJECT) || !ctf2_respell(r, object, "user-attributes", "attributes"))
        return false;
    *attributes = json_take(object, "attributes");
    return (!*attributes || expect_kind(r, *attributes, JSON_OBJECT)) &&
           take_extensions(r, object, use_extension);
}

static void suggest_props(struct suggestion *near, const struct prop *table)
{
    for (; table && table->key; table++)
        suggest(near, table->key);
}

bool ctf2_read_props(struct json_reader *r, struct json *object, const struct prop *table,
                     const struct prop *more, void *out)
{
    if (!read_props(r, object, table, out) || !read_props(r, object, more, out))
        return false;
    for (const struct json *left = object->first; left && model_wants_leniency(r->model, true);
         left = left->next) {
        struct suggestion near = { .typed = left->key };
        suggest_props(&near, table);
        suggest_props(&near, more);
        suggest(&near, "attributes");
        if (!tolerate(r, near.best ? TOLERATE_TYPO : TOLERATE_VALID, left->key_offset,
                      "the unknown property \"%.80s\" is ignored%s", left->key, suggestion_hint(&near)))
            return false;
    }
    return true;
}
