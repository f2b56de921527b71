/* Writing CTF 2. */
#include "ctf/metadata/ctf2/ctf2.h"
#include "ctf/metadata/ctf2/words.h"
#include "ctf/metadata/json/classes.h"

static void put_ranges(struct json_writer *w, const char *key, const struct range_set *set)
{
    json_open_array(w, key, JSON_ONE_LINE);
    for (size_t i = 0; i < set->count; i++) {
        json_open_array(w, NULL, JSON_ONE_LINE);
        json_put_integer(w, NULL, &set->ranges[i].low);
        json_put_integer(w, NULL, &set->ranges[i].high);
        json_close_array(w);
    }
    json_close_array(w);
}

static void put_mappings(struct json_writer *w, const struct field_class *cls)
{
    if (!cls->mapping_count)
        return;
    json_open_object(w, cls->kind == FIELD_BIT_ARRAY ? "flags" : "mappings", JSON_LINES);
    for (size_t i = 0; i < cls->mapping_count; i++)
        put_ranges(w, cls->mappings[i].label, &cls->mappings[i].set);
    json_close_object(w);
}

static void put_roles(struct json_writer *w, uint32_t roles)
{
    if (!(roles & (CTF2_PACKET_HEADER_ROLES | CTF2_PACKET_CONTEXT_ROLES | CTF2_EVENT_HEADER_ROLES)))
        return;
    json_open_array(w, "roles", JSON_ONE_LINE);
    for (const struct word *role = ctf2_roles; role->text; role++)
        if (roles & role->value)
            json_put_text(w, NULL, role->text);
    json_close_array(w);
}

static void put_location(struct json_writer *w, const struct piece *piece)
{
    const struct piece *target = piece->targets[0];
    bool is_length = piece->cls.length_kind == LENGTH_DYNAMIC;
    json_open_object(w, is_length ? "length-field-location" : "selector-field-location", JSON_ONE_LINE);
    json_put_text(w, "origin", word_text(ctf2_origins, target->cls.scope));
    put_path(w, target);
    json_close_object(w);
}

static const char *type_name(const struct field_class *cls)
{
    bool is_static = cls->length_kind == LENGTH_STATIC;
    switch (cls->kind) {
    case FIELD_BIT_ARRAY:
        return cls->mapping_count ? "fixed-length-bit-map" : "fixed-length-bit-array";
    case FIELD_BOOLEAN:
        return "fixed-length-boolean";
    case FIELD_INTEGER:
        return cls->is_signed ? "fixed-length-signed-integer" : "fixed-length-unsigned-integer";
    case FIELD_FLOAT:
        return "fixed-length-floating-point-number";
    case FIELD_VAR_INTEGER:
        return cls->is_signed ? "variable-length-signed-integer" : "variable-length-unsigned-integer";
    case FIELD_STRING:
        if (cls->length_kind == LENGTH_TERMINATED)
            return "null-terminated-string";
        return is_static ? "static-length-string" : "dynamic-length-string";
    case FIELD_BLOB:
        return is_static ? "static-length-blob" : "dynamic-length-blob";
    case FIELD_ARRAY:
        return is_static ? "static-length-array" : "dynamic-length-array";
    case FIELD_VARIANT:
        return "variant";
    case FIELD_OPTIONAL:
        return "optional";
    default:
        return "structure";
    }
}

static void put_size(struct json_writer *w, const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    if (field_has_fixed_bits(cls)) {
        json_put_u64(w, "length", cls->bits);
        json_put_text(w, "byte-order", cls->big_endian ? "big-endian" : "little-endian");
        if (cls->reverse_bits)
            json_put_text(w, "bit-order", cls->big_endian ? "first-to-last" : "last-to-first");
    } else if (piece->target_count) {
        put_location(w, piece);
    } else if (cls->length_kind == LENGTH_STATIC &&
               (cls->kind == FIELD_STRING || cls->kind == FIELD_BLOB || cls->kind == FIELD_ARRAY)) {
        json_put_u64(w, "length", cls->length);
    }
    if (cls->alignment > piece_natural_alignment(piece))
        json_put_u64(w, field_has_fixed_bits(cls) ? "alignment" : "minimum-alignment", cls->alignment);
}

static void put_selector(struct json_writer *w, const struct piece *option)
{
    if (option->selector.count)
        put_ranges(w, "selector-field-ranges", &option->selector);
}

static void put_definition(struct lowering *l, struct json_writer *w, const char *key,
                           const struct piece *piece)
{
    const struct field_class *cls = &piece->cls;
    json_open_object(w, key, JSON_LINES);
    json_put_text(w, "type", type_name(cls));
    put_size(w, piece);
    if (cls->kind == FIELD_STRING && encoding_unit_bytes(cls->encoding) > 1)
        json_put_text(w, "encoding", word_text(ctf2_encodings, cls->encoding));
    if (cls->kind == FIELD_BLOB)
        json_put_text(w, "media-type", cls->media_type);
    if (field_is_integer(cls) && cls->base != 10)
        json_put_u64(w, "preferred-display-base", cls->base);
    put_mappings(w, cls);
    put_roles(w, cls->roles);
    if (cls->kind == FIELD_OPTIONAL)
        put_selector(w, piece->first);
    if (cls->kind == FIELD_ARRAY || cls->kind == FIELD_OPTIONAL)
        put_class(l, w, cls->kind == FIELD_ARRAY ? "element-field-class" : "field-class", piece->first);
    else if (piece->first)
        put_members(l, w, cls->kind == FIELD_VARIANT ? "options" : "member-classes", piece);
    put_notes(w, "attributes", class_notes(l, piece));
    json_close_object(w);
}

static void open_fragment(struct json_writer *w, const char *type)
{
    buffer_add_char(w->out, RECORD_SEPARATOR);
    json_open_object(w, NULL, JSON_LINES);
    json_put_text(w, "type", type);
}

static void close_fragment(struct json_writer *w, struct notes notes)
{
    put_notes(w, "attributes", notes);
    json_close_object(w);
    buffer_add_char(w->out, '\n');
}

static void put_alias(struct json_writer *w, const char *name, const char *text)
{
    open_fragment(w, "field-class-alias");
    json_put_text(w, "name", name);
    json_put_written(w, "field-class", text);
    close_fragment(w, (struct notes){ 0 });
}

static void put_identity(struct json_writer *w, const struct identity *identity)
{
    json_put_text(w, "namespace", identity->name_space);
    json_put_text(w, "name", identity->name);
    json_put_text(w, "uid", identity->uid);
}

static bool is_protected(const struct model *model)
{
    for (size_t i = 0; i < model->stream_count; i++)
        if (field_with_role(model->streams[i]->packet_context, ROLES_PROTECTION))
            return true;
    return model->seal != NULL;
}

/* The extension knows its members by their names, in every stream class. */
static bool check_protection_names(struct lowering *l, const struct stream_class *stream)
{
    const struct field_class *context = stream->packet_context;
    l->stream = stream;
    for (const struct word *role = ctf2_protection_roles; context && role->text; role++) {
        const struct member *named = field_member(context, role->text);
        const struct field_class *holder = field_with_role(context, role->value);
        if (holder && (!named || named->cls != holder))
            return refuse(l, holder, "it must be a member of the packet context named \"%s\"", role->text);
        if (!holder && named && (role->value != ROLE_CHECKSUM || field_member(context, "checksum_scheme")))
            return refuse(l, named->cls, "its name would make it a part of packet protection");
    }
    return true;
}

static void put_preamble(struct lowering *l, struct json_writer *w, bool declares_protection)
{
    open_fragment(w, "preamble");
    json_put_u64(w, "version", 2);
    if (l->model->has_uuid) {
        json_open_array(w, "uuid", JSON_ONE_LINE);
        for (size_t i = 0; i < UUID_BYTES; i++)
            json_put_u64(w, NULL, l->model->uuid[i]);
        json_close_array(w);
    }
    if (declares_protection) {
        json_open_object(w, "extensions", JSON_ONE_LINE);
        json_open_object(w, SPACE_RUNNEL, JSON_ONE_LINE);
        json_open_object(w, PROTECTION_EXTENSION, JSON_ONE_LINE);
        json_put_u64(w, "version", l->model->seal ? SEALED_VERSION : PROTECTION_VERSION);
        for (int i = 0; i < 3; i++)
            json_close_object(w);
    }
    close_fragment(w, notes_from(l, l->model->preamble_attributes));
}

static void put_trace_class(struct lowering *l, struct json_writer *w)
{
    const struct model *model = l->model;
    struct identity identity = model->identity;
    char uuid[UUID_TEXT_SIZE];
    /* Other readers join the parts of a trace by name and UID, as they do by UUID in CTF 1.8. */
    if (model->has_uuid && !identity.name && (!identity.uid || model->major_version == 1)) {
        uuid_print(model->uuid, uuid);
        identity.name = "";
        identity.uid = uuid;
    }
    open_fragment(w, "trace-class");
    put_identity(w, &identity);
    if (model->env_count)
        put_environment(w, "environment", model, JSON_LINES);
    put_class(l, w, "packet-header-field-class", piece_of(l, model->packet_header));
    close_fragment(w, notes_from(l, model->attributes));
}

static void put_clock_class(struct lowering *l, struct json_writer *w, const struct clock_class *clock)
{
    open_fragment(w, "clock-class");
    json_put_text(w, "id", clock->id);
    put_identity(w, &clock->identity);
    json_put_text(w, "description", clock->description);
    json_put_u64(w, "frequency", clock->frequency);
    if (clock->origin == ORIGIN_UNIX_EPOCH)
        json_put_text(w, "origin", "unix-epoch");
    if (clock->origin == ORIGIN_NAMED) {
        json_open_object(w, "origin", JSON_ONE_LINE);
        put_identity(w, &clock->named_origin);
        json_close_object(w);
    }
    if (clock->offset_seconds || clock->offset_cycles) {
        struct integer seconds = integer_from_i64(clock->offset_seconds);
        json_open_object(w, "offset-from-origin", JSON_ONE_LINE);
        json_put_integer(w, "seconds", &seconds);
        json_put_u64(w, "cycles", clock->offset_cycles);
        json_close_object(w);
    }
    if (clock->has_precision)
        json_put_u64(w, "precision", clock->precision);
    if (clock->has_accuracy)
        json_put_u64(w, "accuracy", clock->accuracy);
    close_fragment(w, clock_notes(l, clock));
}

static void put_stream_class(struct lowering *l, struct json_writer *w, const struct stream_class *stream)
{
    open_fragment(w, "data-stream-class");
    json_put_u64(w, "id", written_stream_id(stream));
    put_identity(w, &stream->identity);
    if (stream->clock)
        json_put_text(w, "default-clock-class-id", stream->clock->id);
    put_class(l, w, "packet-context-field-class", piece_of(l, stream->packet_context));
    put_class(l, w, "event-record-header-field-class", piece_of(l, stream->event_header));
    put_class(l, w, "event-record-common-context-field-class", piece_of(l, stream->common_context));
    close_fragment(w, stream_notes(l, stream));
}

static bool write_event(struct lowering *l, const struct event_class *event, struct buffer *out)
{
    struct json_writer writer = { .out = out, .is_terse = l->is_terse };
    struct json_writer *w = &writer;
    open_fragment(w, "event-record-class");
    json_put_u64(w, "id", event->id);
    json_put_u64(w, "data-stream-class-id", written_stream_id(event->stream));
    put_identity(w, &event->identity);
    put_class(l, w, "specific-context-field-class", piece_of(l, event->specific_context));
    put_class(l, w, "payload-field-class", piece_of(l, event->payload));
    close_fragment(w, event_notes(l, event));
    return !failed(l->err);
}

static bool write_model(struct lowering *l, struct buffer *out)
{
    const struct model *model = l->model;
    struct json_writer writer = { .out = out, .is_terse = l->is_terse };
    bool declares_protection = is_protected(model);
    put_preamble(l, &writer, declares_protection);
    put_trace_class(l, &writer);
    for (size_t i = 0; i < model->clock_count; i++)
        put_clock_class(l, &writer, model->clocks[i]);
    for (size_t i = 0; i < model->stream_count; i++) {
        if (declares_protection && !check_protection_names(l, model->streams[i]))
            return false;
        put_stream_class(l, &writer, model->streams[i]);
    }
    if (l->is_terse && !put_aliases(l, &writer))
        return false;
    for (size_t i = 0; i < model->event_count && out->size <= l->most_output; i++)
        if (!write_event(l, model->events[i], out))
            return false;
    return !failed(l->err);
}

static const struct json_spelling spelling = { "field-class", "attributes", put_definition, put_selector,
                                               put_alias };

const struct language ctf2_language = {
    .name = "CTF 2",
    .features = HAS_LEB128 | HAS_BIT_ORDER | HAS_WIDE_TEXT | HAS_BOOLEAN | HAS_BLOB | HAS_OPTIONAL |
                HAS_ARRAY_ALIGNMENT | HAS_SELECTOR_RANGES | HAS_ATTRIBUTES | HAS_ANY_RANGE,
    .roles = { CTF2_PACKET_HEADER_ROLES, CTF2_PACKET_CONTEXT_ROLES | ROLES_PROTECTION,
               CTF2_EVENT_HEADER_ROLES },
    .write_model = write_model,
    .write_event = write_event,
    .json = &spelling,
};
