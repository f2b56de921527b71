#include "ctf/metadata/json/notes.h"

#include <inttypes.h>

/* The last spelling is that of Babeltrace's manual, and is only read. */
static const struct word log_levels[] = {
    { "emergency", 0 },
    { "alert", 1 },
    { "critical", 2 },
    { "error", 3 },
    { "warning", 4 },
    { "notice", 5 },
    { "info", 6 },
    { "debug:system", 7 },
    { "debug:program", 8 },
    { "debug:process", 9 },
    { "debug:module", 10 },
    { "debug:unit", 11 },
    { "debug:function", 12 },
    { "debug:line", 13 },
    { "debug", 14 },
    { "debug:debug", 14 },
    { 0 },
};

/* Roles that change only what is shown or reported. */
static const struct word noted_roles[] = {
    { "reserved", ROLE_RESERVED },
    { "sequence-number-bits", ROLE_SEQUENCE_BITS },
    { 0 },
};

/* Kinds that are written as another kind of the same bits. */
static const struct word shown_kinds[] = {
    { "null", FIELD_NULL },
    { "boolean", FIELD_VAR_BOOLEAN },
    { "bit-array", FIELD_VAR_BIT_ARRAY },
    { "blob", FIELD_BLOB },
    { 0 },
};

static bool take_flag(struct json *attributes, const char *key)
{
    const struct json *value = take_attribute(attributes, SPACE_RUNNEL, key);
    return value && value->kind == JSON_TRUE;
}

bool read_member_notes(struct json_reader *r, struct json *attributes, struct member *member)
{
    if (take_flag(attributes, "hidden")) {
        member->path_name = member->name;
        member->name = NULL;
    }
    return keep_attributes(r, attributes, &member->attributes);
}

static bool has_same_bits(const struct field_class *cls, enum field_kind shown)
{
    if (shown == FIELD_NULL)
        return cls->kind == FIELD_STRUCT && !cls->member_count;
    if (shown != FIELD_BLOB)
        return cls->kind == FIELD_VAR_INTEGER && !cls->is_signed && !cls->mapping_count && !cls->roles;
    const struct field_class *byte = cls->kind == FIELD_ARRAY ? field_element(cls) : NULL;
    return byte && byte->kind == FIELD_INTEGER && byte->bits == 8 && byte->alignment == 8;
}

bool read_class_notes(struct json_reader *r, struct json *attributes, struct field_class *cls)
{
    if (!attributes)
        return true;
    const struct word *shown = word_find(shown_kinds, take_attribute(attributes, SPACE_RUNNEL, "shown-as"));
    if (shown && has_same_bits(cls, (enum field_kind)shown->value)) {
        cls->kind = (enum field_kind)shown->value;
        cls->member_count = 0;
    }
    if (take_flag(attributes, "character") && cls->kind == FIELD_INTEGER && cls->bits == 8)
        cls->encoding = ENCODING_UTF8;
    for (const struct word *role = noted_roles; role->text; role++)
        if (take_flag(attributes, role->text))
            cls->roles |= role->value;
    return keep_attributes(r, attributes, &cls->attributes);
}

bool read_clock_notes(struct json_reader *r, struct json *attributes, struct clock_class *clock)
{
    clock->is_implicit = take_flag(attributes, "implicit");
    return keep_attributes(r, attributes, &clock->attributes);
}

bool read_stream_notes(struct json_reader *r, struct json *attributes, struct stream_class *stream)
{
    r->model->discarded_before |= take_flag(attributes, "discarded-before-packet");
    return keep_attributes(r, attributes, &stream->attributes);
}

/* Attributes are free-form, so one that is not understood stays an attribute. A later namespace wins. */
bool read_event_notes(struct json_reader *r, struct json *attributes, struct event_class *event)
{
    static const char *const spaces[] = { SPACE_RUNNEL, SPACE_LTTNG, SPACE_BABELTRACE };
    for (size_t i = 0; attributes && i < COUNT_OF(spaces); i++) {
        const struct json *group = json_get(attributes, spaces[i]);
        struct json *level = json_get(group, "log-level");
        const struct word *named = word_find(log_levels, level);
        if (named || (i == 0 && level && json_is_integer(level))) {
            event->has_log_level = true;
            event->log_level = named ? named->value : 0;
            if (!named && !read_i64(r, level, &event->log_level))
                return false;
            take_attribute(attributes, spaces[i], "log-level");
        }
        const struct json *uri = json_get(group, "emf-uri");
        if (uri && uri->kind == JSON_STRING &&
            !read_text(r, take_attribute(attributes, spaces[i], "emf-uri"), &event->emf_uri))
            return false;
    }
    return keep_attributes(r, attributes, &event->attributes);
}

struct notes notes_from(struct lowering *l, const char *attributes)
{
    struct notes notes = { .l = l };
    if (!attributes)
        return notes;
    struct source_text source = { "attributes", attributes, strlen(attributes) };
    runnel_error located = { 0 }; /* The error would point into text that the user never sees. */
    notes.root = json_parse(&source, 0, source.size, JSON_STRICT, &l->arena, &located);
    if (!notes.root)
        error_set(l->err, located.code, "%s", located.message);
    if (notes.root && notes.root->kind != JSON_OBJECT) {
        error_set(l->err, RUNNEL_INVALID, "attributes must be a JSON object, not %.80s", attributes);
        notes.root = NULL;
    }
    return notes;
}

/* Replaces any member of that key. `object` is NULL after a failure, and at the root. */
static struct json *add_node(struct notes *notes, struct json *object, const char *key, enum json_kind kind)
{
    struct json *node =
        failed(notes->l->err) ? NULL : ARENA_NEW(&notes->l->arena, struct json, 1, notes->l->err);
    if (!node)
        return NULL;
    node->kind = kind;
    json_rename(node, key);
    if (!object)
        return node;
    json_take(object, key);
    struct json **link = &object->first;
    while (*link)
        link = &(*link)->next;
    object->size++;
    return *link = node;
}

static void add_note(struct notes *notes, const char *name_space, const char *key, enum json_kind kind,
                     const char *text)
{
    if (!notes->root)
        notes->root = add_node(notes, NULL, "", JSON_OBJECT);
    struct json *group = json_get(notes->root, name_space);
    if (!group || group->kind != JSON_OBJECT)
        group = add_node(notes, notes->root, name_space, JSON_OBJECT);
    struct json *node = add_node(notes, group, key, kind);
    if (node) {
        node->text = text;
        node->size = strlen(text);
    }
}

void note_text(struct notes *notes, const char *name_space, const char *key, const char *text)
{
    if (text)
        add_note(notes, name_space, key, JSON_STRING, text);
}

/* A number's text is written as it is, and so may be any JSON. */
void note_json(struct notes *notes, const char *name_space, const char *key, const char *json)
{
    if (json)
        add_note(notes, name_space, key, JSON_NUMBER, json);
}

static void note_flag(struct notes *notes, const char *key, bool is_set)
{
    note_json(notes, SPACE_RUNNEL, key, is_set ? "true" : NULL);
}

struct notes member_notes(struct lowering *l, const struct piece *piece)
{
    struct notes notes = notes_from(l, piece->attributes);
    note_flag(&notes, "hidden", piece->is_hidden);
    return notes;
}

struct notes class_notes(struct lowering *l, const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    struct notes notes = notes_from(l, cls->attributes);
    if (piece->source && piece->source->kind != cls->kind && !(cls->roles & ROLE_UUID))
        note_text(&notes, SPACE_RUNNEL, "shown-as", word_text(shown_kinds, piece->source->kind));
    note_flag(&notes, "character",
              cls->kind == FIELD_INTEGER && cls->encoding != ENCODING_NONE &&
                  piece->parent->cls.kind == FIELD_ARRAY);
    for (const struct word *role = noted_roles; role->text; role++)
        note_flag(&notes, role->text, cls->roles & role->value);
    return notes;
}

struct notes clock_notes(struct lowering *l, const struct clock_class *clock)
{
    struct notes notes = notes_from(l, clock->attributes);
    note_flag(&notes, "implicit", clock->is_implicit);
    return notes;
}

struct notes stream_notes(struct lowering *l, const struct stream_class *stream)
{
    struct notes notes = notes_from(l, stream->attributes);
    note_flag(&notes, "discarded-before-packet",
              l->model->discarded_before && field_with_role(stream->packet_context, ROLE_DISCARDED));
    return notes;
}

struct notes event_notes(struct lowering *l, const struct event_class *event)
{
    struct notes notes = notes_from(l, event->attributes);
    const char *own_space = l->model->identity.name_space;
    const char *name_space =
        own_space && strcmp(own_space, SPACE_LTTNG) == 0 ? SPACE_LTTNG : SPACE_BABELTRACE;
    int64_t level = event->log_level;
    const char *name = level == (uint8_t)level ? word_text(log_levels, (uint32_t)level) : NULL;
    if (event->has_log_level && name)
        note_text(&notes, name_space, "log-level", name);
    else if (event->has_log_level)
        note_json(&notes, SPACE_RUNNEL, "log-level", arena_printf(&l->arena, l->err, "%" PRId64, level));
    note_text(&notes, name_space, "emf-uri", event->emf_uri);
    return notes;
}

void put_notes(struct json_writer *w, const char *key, struct notes notes)
{
    if (!notes.root || !notes.root->size)
        return;
    json_rename(notes.root, key);
    json_put_tree(w, notes.root, true);
}
