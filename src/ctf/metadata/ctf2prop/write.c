/* Writing CTF2-PROP-1.0. */
#include "base/limits.h"
#include "ctf/metadata/ctf2prop/prop.h"
#include "ctf/metadata/ctf2prop/words.h"
#include "ctf/metadata/json/classes.h"

/* The document recommends an object outside the signed 64-bit range. */
static void put_constant(struct json_writer *w, const char *key, struct integer value)
{
    int64_t small;
    if (integer_to_i64(&value, &small)) {
        json_put_integer(w, key, &value);
        return;
    }
    struct buffer digits = { 0 };
    integer_print(&digits, &value);
    json_open_object(w, key, JSON_ONE_LINE);
    json_put_text(w, "value", buffer_text(&digits));
    json_close_object(w);
    w->out->exhausted |= digits.exhausted;
    buffer_free(&digits);
}

static void put_labels(struct json_writer *w, const char *key, const struct field_class *cls,
                       enum json_layout layout)
{
    json_open_object(w, key, layout);
    for (const struct mapping *mapping = cls->mappings; mapping < cls->mappings + cls->mapping_count;
         mapping++) {
        json_open_array(w, mapping->label, JSON_ONE_LINE);
        for (size_t i = 0; i < mapping->set.count; i++) {
            const struct range *range = &mapping->set.ranges[i];
            if (integer_compare(&range->low, &range->high) == 0) {
                put_constant(w, NULL, range->low);
                continue;
            }
            json_open_object(w, NULL, JSON_ONE_LINE);
            put_constant(w, "lower", range->low);
            put_constant(w, "upper", range->high);
            json_close_object(w);
        }
        json_close_array(w);
    }
    json_close_object(w);
}

static void put_absolute_path(struct json_writer *w, const char *key, const struct piece *target)
{
    json_open_object(w, key, JSON_ONE_LINE);
    json_put_text(w, "scope", word_text(prop_scopes, target->cls.scope));
    put_path(w, target);
    json_close_object(w);
}

static void put_location(struct json_writer *w, const struct piece *piece)
{
    const char *key = piece->cls.kind == FIELD_VARIANT ? "tag" : "length";
    if (!piece_targets_sibling(piece)) {
        put_absolute_path(w, key, piece->targets[0]);
        return;
    }
    json_open_array(w, key, JSON_ONE_LINE);
    json_put_text(w, NULL, piece->targets[0]->name);
    json_close_array(w);
}

static const char *type_name(const struct field_class *cls)
{
    static const char *const names[][3] = {
        [FIELD_BIT_ARRAY] = { "bitarray" },
        [FIELD_BOOLEAN] = { "bool" },
        [FIELD_INTEGER] = { "int", "enum" },
        [FIELD_FLOAT] = { "float" },
        [FIELD_VAR_INTEGER] = { "varint", "varenum" },
        [FIELD_VAR_BOOLEAN] = { "varbool" },
        [FIELD_VAR_BIT_ARRAY] = { "varbitarray" },
        [FIELD_STRING] = { [LENGTH_STATIC] = "textarray",
                           [LENGTH_DYNAMIC] = "textsequence",
                           [LENGTH_TERMINATED] = "string" },
        [FIELD_STRUCT] = { "struct" },
        [FIELD_UNION] = { "union" },
        [FIELD_ARRAY] = { [LENGTH_STATIC] = "array", [LENGTH_DYNAMIC] = "sequence" },
        [FIELD_VARIANT] = { "variant" },
        [FIELD_NULL] = { "null" },
    };
    return names[cls->kind][field_is_integer(cls) ? cls->mapping_count > 0 : cls->length_kind];
}

/* Hands what `w` wrote over to the notes, and frees its buffer. */
static void note_written(struct notes *notes, const char *key, struct json_writer *w)
{
    struct lowering *l = notes->l;
    if (buffer_check(w->out, l->err))
        note_json(notes, SPACE_RUNNEL, key, arena_copy(&l->arena, w->out->data, w->out->size, l->err));
    buffer_free(w->out);
}

static struct notes type_notes(struct lowering *l, const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    struct notes notes = class_notes(l, piece);
    if (field_is_integer(cls) && cls->base != 10)
        note_json(&notes, SPACE_STANDARD, "base", arena_printf(&l->arena, l->err, "%u", cls->base));
    if (cls->kind == FIELD_BIT_ARRAY && cls->mapping_count) {
        struct json_writer flags = { .out = &(struct buffer){ 0 } };
        put_labels(&flags, NULL, cls, JSON_ONE_LINE);
        note_written(&notes, "flags", &flags);
    }
    return notes;
}

static void put_definition(struct lowering *l, struct json_writer *w, const char *key,
                           const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    json_open_object(w, key, piece->first || cls->mapping_count ? JSON_LINES : JSON_ONE_LINE);
    json_put_text(w, "field-type", type_name(cls));
    if (cls->alignment > piece_natural_alignment(piece) ||
        (cls->kind == FIELD_STRING && cls->length_kind != LENGTH_TERMINATED))
        json_put_u64(w, "alignment", cls->alignment);
    if (field_has_fixed_bits(cls)) {
        json_put_u64(w, "size", cls->bits);
        json_put_text(w, "byte-order", cls->big_endian ? "be" : "le");
    }
    if (cls->is_signed)
        json_put_bool(w, "signed", true);
    if (field_is_integer(cls) && cls->mapping_count)
        put_labels(w, "members", cls, JSON_LINES);
    if (piece->target_count)
        put_location(w, piece);
    else if (cls->length_kind == LENGTH_STATIC && (cls->kind == FIELD_STRING || cls->kind == FIELD_ARRAY))
        put_constant(w, "length", integer_from_u64(cls->length));
    if (cls->kind == FIELD_ARRAY)
        put_class(l, w, "element-field-type", piece->first);
    else if (piece->first)
        put_members(l, w, cls->kind == FIELD_VARIANT ? "choices" : "fields", piece);
    put_notes(w, "user-attrs", type_notes(l, piece));
    json_close_object(w);
}

/* A tag's path does not name a variant's choice, so it matches a field in every choice that has the same
 * names. */
struct reach {
    struct lowering *l;
    const struct piece *tagged;
    uint32_t role;
    const char *names[LIMIT_NESTING + 1]; /* Innermost first. */
    const struct piece *first;
};

static bool follow_tag(struct reach *reach, const struct piece *piece, size_t names_left)
{
    if (piece->cls.kind == FIELD_NULL)
        return true;
    if (!names_left && piece->cls.kind != FIELD_VARIANT) {
        reach->first = reach->first ? reach->first : piece;
        bool is_alike = (piece->cls.roles & reach->role) && piece->cls.clock == reach->tagged->cls.clock;
        return is_alike ||
               refuse(reach->l, reach->tagged->source, "its tag would also reach a field in another choice");
    }
    FOR_EACH_PIECE (child, piece) {
        bool is_named =
            field_has_named_members(&piece->cls) && strcmp(child->name, reach->names[names_left - 1]) == 0;
        if (!lowering_spend(reach->l, 1) || ((is_named || piece->cls.kind == FIELD_VARIANT) &&
                                             !follow_tag(reach, child, names_left - is_named)))
            return false;
    }
    return true;
}

static bool put_tag(struct lowering *l, struct json_writer *w, const struct piece *piece,
                    const struct word *tag)
{
    struct reach reach = { .l = l, .tagged = piece, .role = tag->value };
    const struct piece *root = piece;
    size_t count = 0;
    for (; root->parent; root = root->parent) {
        if (root->parent->cls.kind == FIELD_ARRAY)
            return refuse(l, piece->source, "no tag reaches into an array to give the %s",
                          role_name(tag->value));
        if (field_has_named_members(&root->parent->cls))
            reach.names[count++] = root->name;
    }
    if (!follow_tag(&reach, root, count))
        return false;
    if (reach.first != piece) /* The first field that the path matches writes the tag. */
        return true;
    json_open_object(w, NULL, JSON_LINES);
    json_put_text(w, "tag", tag->text);
    put_absolute_path(w, "path", piece);
    if (tag->value & ROLES_CLOCK)
        json_put_text(w, "data-stream-clock-class-name", piece->cls.clock->id);
    if (tag->value == ROLE_DISCARDED)
        json_put_text(w, "reason", "legacy");
    json_close_object(w);
    return true;
}

static bool put_tags_below(struct lowering *l, struct json_writer *w, const struct piece *piece,
                           bool other_clocks)
{
    const struct field_class *cls = &piece->cls;
    for (const struct word *tag = prop_tags; cls->roles && tag->text; tag++) {
        if (!(cls->roles & tag->value))
            continue;
        if ((tag->value & ROLES_CLOCK) && !cls->clock)
            return refuse(l, piece->source, "it updates a different clock in each stream class");
        bool is_other = (tag->value & ROLES_CLOCK) && l->stream && !field_counts_in(cls, l->stream->clock);
        if (is_other == other_clocks && !put_tag(l, w, piece, tag))
            return false;
    }
    FOR_EACH_PIECE (child, piece)
        if (!put_tags_below(l, w, child, other_clocks))
            return false;
    return true;
}

struct scope_row {
    const char *key;
    const struct field_class *root;
};

/* A stream's own clock is that of its first clock tag, so the tags of other clocks come last. */
static bool put_scopes(struct lowering *l, struct json_writer *w, const struct scope_row *rows, size_t count)
{
    uint32_t roles = 0;
    for (size_t i = 0; i < count; i++) {
        put_class(l, w, rows[i].key, piece_of(l, rows[i].root));
        roles |= rows[i].root ? rows[i].root->roles_within : 0;
    }
    if (!roles)
        return true;
    json_open_array(w, "tags", JSON_LINES);
    for (int other_clocks = 0; other_clocks <= 1; other_clocks++)
        for (size_t i = 0; i < count; i++)
            if (rows[i].root && !put_tags_below(l, w, piece_of(l, rows[i].root), other_clocks))
                return false;
    json_close_array(w);
    return true;
}

static void open_fragment(struct json_writer *w, const char *kind)
{
    json_open_object(w, NULL, JSON_LINES);
    json_put_text(w, "fragment", kind);
}

static bool close_fragment(struct json_writer *w, struct notes notes, const struct identity *identity)
{
    if (identity) {
        note_text(&notes, SPACE_STANDARD, "name", identity->name);
        note_text(&notes, SPACE_STANDARD, "ns", identity->name_space);
    }
    put_notes(w, "user-attrs", notes);
    json_close_object(w);
    return !failed(notes.l->err);
}

static void put_alias(struct json_writer *w, const char *name, const char *text)
{
    open_fragment(w, "field-type-alias");
    json_put_text(w, "name", name);
    json_put_written(w, "field-type", text);
    json_close_object(w);
}

static void put_uuid(struct json_writer *w, const uint8_t uuid[UUID_BYTES])
{
    char text[UUID_TEXT_SIZE];
    uuid_print(uuid, text);
    json_put_text(w, "uuid", text);
}

static bool put_clock_class(struct lowering *l, struct json_writer *w, const struct clock_class *clock)
{
    open_fragment(w, "data-stream-clock-class");
    json_put_text(w, "name", clock->id);
    uint8_t uuid[UUID_BYTES];
    if (clock->identity.uid && uuid_parse(clock->identity.uid, uuid))
        put_uuid(w, uuid);
    put_constant(w, "freq", integer_from_u64(clock->frequency));
    if (clock->has_precision)
        put_constant(w, "error-cycles", integer_from_u64(clock->precision));
    put_constant(w, "offset-seconds", integer_from_i64(clock->offset_seconds));
    put_constant(w, "offset-cycles", integer_from_u64(clock->offset_cycles));
    if (clock->origin == ORIGIN_UNIX_EPOCH)
        json_put_bool(w, "is-absolute", true);
    return close_fragment(w, clock_notes(l, clock), NULL);
}

static bool put_trace_class(struct lowering *l, struct json_writer *w)
{
    const struct model *model = l->model;
    l->stream = NULL;
    l->event = NULL;
    open_fragment(w, "trace-class");
    if (model->has_uuid)
        put_uuid(w, model->uuid);
    struct notes notes = notes_from(l, model->attributes);
    if (model->env_count) {
        struct json_writer environment = { .out = &(struct buffer){ 0 } };
        put_environment(&environment, NULL, model, JSON_ONE_LINE);
        note_written(&notes, "environment", &environment);
    }
    return put_scopes(l, w, &(struct scope_row){ "packet-header-field-type", model->packet_header }, 1) &&
           close_fragment(w, notes, &model->identity);
}

static bool put_stream_class(struct lowering *l, struct json_writer *w, const struct stream_class *stream)
{
    const struct scope_row rows[] = {
        { "packet-context-field-type", stream->packet_context },
        { "event-record-header-field-type", stream->event_header },
        { "event-record-context-field-type", stream->common_context },
    };
    l->stream = stream;
    open_fragment(w, "data-stream-class");
    put_constant(w, "id", integer_from_u64(written_stream_id(stream)));
    return put_scopes(l, w, rows, COUNT_OF(rows)) &&
           close_fragment(w, stream_notes(l, stream), &stream->identity);
}

static bool put_event_class(struct lowering *l, struct json_writer *w, const struct event_class *event)
{
    const struct scope_row rows[] = {
        { "context-field-type", event->specific_context },
        { "payload-field-type", event->payload },
    };
    l->stream = event->stream;
    l->event = event;
    open_fragment(w, "event-record-class");
    put_constant(w, "id", integer_from_u64(event->id));
    put_constant(w, "parent-data-stream-class-id", integer_from_u64(written_stream_id(event->stream)));
    return put_scopes(l, w, rows, COUNT_OF(rows)) &&
           close_fragment(w, event_notes(l, event), &event->identity);
}

static bool write_model(struct lowering *l, struct buffer *out)
{
    const struct model *model = l->model;
    struct json_writer writer = { .out = out, .is_terse = l->is_terse };
    json_open_array(&writer, NULL, JSON_LINES);
    json_put_text(&writer, NULL, PROP_VERSION);
    bool ok = true;
    for (size_t i = 0; ok && i < model->clock_count; i++)
        ok = put_clock_class(l, &writer, model->clocks[i]);
    ok = ok && put_trace_class(l, &writer);
    for (size_t i = 0; ok && i < model->stream_count; i++)
        ok = put_stream_class(l, &writer, model->streams[i]);
    ok = ok && (!l->is_terse || put_aliases(l, &writer));
    for (size_t i = 0; ok && i < model->event_count && out->size <= l->most_output; i++)
        ok = put_event_class(l, &writer, model->events[i]);
    json_close_array(&writer);
    buffer_add_char(out, '\n');
    return ok;
}

static const struct json_spelling spelling = { "field-type", "user-attrs", put_definition, NULL, put_alias };

const struct language prop_language = {
    .name = "CTF2-PROP-1.0",
    .features = HAS_LEB128 | HAS_LEB128_BITS | HAS_BOOLEAN | HAS_UNION | HAS_ANY_ALIGNMENT | HAS_LOOSE_PATHS |
                HAS_SEVERAL_CLOCKS | HAS_ATTRIBUTES | HAS_ANY_RANGE,
    .roles = {
        [SCOPE_PACKET_HEADER] = ROLE_MAGIC | ROLE_UUID | ROLE_STREAM_CLASS_ID | ROLE_STREAM_ID |
                                ROLE_DISCARDED | ROLE_TIMESTAMP,
        [SCOPE_PACKET_CONTEXT] = ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH | ROLE_SEQUENCE | ROLE_DISCARDED |
                                 ROLE_TIMESTAMP | ROLE_LATE_TIMESTAMP,
        [SCOPE_EVENT_HEADER] = ROLE_EVENT_CLASS_ID | ROLE_TIMESTAMP,
        [SCOPE_COMMON_CONTEXT] = ROLE_TIMESTAMP,
        [SCOPE_SPECIFIC_CONTEXT] = ROLE_TIMESTAMP,
        [SCOPE_PAYLOAD] = ROLE_TIMESTAMP,
    },
    .write_model = write_model,
    .json = &spelling,
};
