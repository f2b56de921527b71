/* Reading the fragments of CTF 2. */
#include "ctf/metadata/ctf2/ctf2.h"
#include "ctf/metadata/ctf2/parser.h"

#include <inttypes.h>

#define IN_IDENTITY(name) offsetof(struct identity, name)

static const struct prop identity_props[] = {
    { "namespace", OPTIONAL, read_text, IN_IDENTITY(name_space) },
    { "name", OPTIONAL, read_text, IN_IDENTITY(name) },
    { "uid", OPTIONAL, read_text, IN_IDENTITY(uid) },
    { 0 },
};

static bool read_uuid(struct json_reader *r, struct json *value, uint8_t *uuid)
{
    if (value->kind != JSON_ARRAY || value->size != UUID_BYTES)
        return fail_at(r, value, "\"uuid\" must be an array of 16 integers");
    JSON_FOR_EACH (item, value) {
        uint64_t byte;
        if (!read_u64(r, item, &byte))
            return false;
        if (byte > UINT8_MAX)
            return fail_wanted(r, item, "a byte, 0 to 255");
        *uuid++ = (uint8_t)byte;
    }
    return true;
}

static bool read_model_uuid(struct json_reader *r, struct json *value, void *to)
{
    struct model *model = to;
    model->has_uuid = true;
    return read_uuid(r, value, model->uuid);
}

/* Release candidates gave a trace class and a clock class a UUID in place of a UID. */
static bool read_uuid_as_uid(struct json_reader *r, struct json *value, void *to)
{
    uint8_t uuid[UUID_BYTES];
    char *text = arena_alloc(&r->model->arena, UUID_TEXT_SIZE, 1, r->err);
    if (!text || !read_uuid(r, value, uuid))
        return false;
    uuid_print(uuid, text);
    if (!*(const char **)to)
        *(const char **)to = text;
    return ctf2_note_candidate(r, value->key_offset, "uuid", "uid");
}

static bool read_version(struct json_reader *r, struct json *value, void *to)
{
    (void)to;
    return (value->kind == JSON_NUMBER && strcmp(value->text, "2") == 0) || fail_wanted(r, value, "2");
}

static bool read_preamble(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop props[] = {
        { "version", REQUIRED, read_version, WHOLE },
        { "uuid", OPTIONAL, read_model_uuid, WHOLE },
        { 0 },
    };
    ctf2_parser_of(r)->has_preamble = true;
    return ctf2_read_props(r, fragment, props, NULL, r->model) &&
           keep_attributes(r, attributes, &r->model->preamble_attributes);
}

static bool read_alias(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    struct alias {
        struct json *name;
        struct field_class *cls;
    } alias = { 0 };
    static const struct prop props[] = {
        { "name", REQUIRED, read_node, offsetof(struct alias, name) },
        { "field-class", REQUIRED, ctf2_read_class, offsetof(struct alias, cls) },
        { 0 },
    };
    (void)attributes;
    return ctf2_read_props(r, fragment, props, NULL, &alias) && define_alias(r, alias.name, alias.cls);
}

static bool read_packet_header(struct json_reader *r, struct json *value, void *to)
{
    struct model *model = to;
    struct field_class *header;
    return ctf2_read_root(r, value, &header) && model_set_packet_header(model, header, r->err) &&
           ctf2_check_roles(r, model->packet_header, NULL);
}

static bool read_trace_uuid(struct json_reader *r, struct json *value, void *to)
{
    struct model *model = to;
    return read_uuid_as_uid(r, value, &model->identity.uid) &&
           (model->has_uuid || read_model_uuid(r, value, model));
}

static bool read_trace_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop props[] = {
        { "uuid", OPTIONAL, read_trace_uuid, WHOLE },
        { "environment", OPTIONAL, read_environment, WHOLE },
        { "packet-header-field-class", OPTIONAL, read_packet_header, WHOLE },
        { 0 },
    };
    struct model *model = r->model;
    if (ctf2_parser_of(r)->has_trace_class)
        return fail_at(r, fragment, "there is already a trace class");
    if (model->stream_count)
        return fail_at(r, fragment, "the trace class must come before every data stream class");
    ctf2_parser_of(r)->has_trace_class = true;
    if (!read_props(r, fragment, identity_props, &model->identity) ||
        !ctf2_read_props(r, fragment, props, NULL, model))
        return false;
    /* The UUID is what joins and orders traces, in every dialect. */
    if (!model->has_uuid && model->identity.uid)
        model->has_uuid = uuid_parse(model->identity.uid, model->uuid);
    return keep_attributes(r, attributes, &model->attributes);
}

#define IN_CLOCK(name) offsetof(struct clock_class, name)

static bool read_clock_origin(struct json_reader *r, struct json *value, void *to)
{
    static const struct word origins[] = { { "unix-epoch", ORIGIN_UNIX_EPOCH }, { 0 } };
    static const struct prop props[] = {
        { "namespace", OPTIONAL, read_text, IN_IDENTITY(name_space) },
        { "name", REQUIRED, read_text, IN_IDENTITY(name) },
        { "uid", REQUIRED, read_text, IN_IDENTITY(uid) },
        { 0 },
    };
    struct clock_class *clock = to;
    uint32_t origin;
    clock->origin = value->kind == JSON_OBJECT ? ORIGIN_NAMED : ORIGIN_UNIX_EPOCH;
    if (value->kind == JSON_OBJECT)
        return ctf2_read_props(r, value, props, NULL, &clock->named_origin);
    return read_word(r, value, origins, "clock origin", &origin);
}

static bool read_epoch_flag(struct json_reader *r, struct json *value, void *to)
{
    bool is_epoch;
    if (!read_flag(r, value, &is_epoch))
        return false;
    *(enum clock_origin *)to = is_epoch ? ORIGIN_UNIX_EPOCH : ORIGIN_UNKNOWN;
    return ctf2_note_candidate(r, value->key_offset, value->key, "origin");
}

static bool read_clock_offset(struct json_reader *r, struct json *value, void *to)
{
    static const struct prop props[] = {
        { "seconds", OPTIONAL, read_i64, IN_CLOCK(offset_seconds) },
        { "cycles", OPTIONAL, read_u64, IN_CLOCK(offset_cycles) },
        { 0 },
    };
    struct clock_class *clock = to;
    if (!ctf2_read_props(r, value, props, NULL, clock))
        return false;
    if (clock->offset_cycles < clock->frequency)
        return true;
    struct integer cycles = integer_from_u64(clock->offset_cycles);
    if (!clock_set_offset(clock, clock->offset_seconds, &cycles))
        return fail_at(r, value, "this offset's seconds do not fit in 64 bits");
    return tolerate(r, TOLERATE_QUIETLY, value->offset, "\"cycles\" must be below the frequency, %" PRIu64,
                    clock->frequency);
}

/* In early release candidates a clock counts from the Unix epoch by default. So do LTTng's clocks, whose
 * metadata in later candidates does not say so. */
static bool adopt_candidate_clock(struct json_reader *r, struct json *fragment, struct clock_class *clock)
{
    if (json_get(fragment, "offset") || model_is_from_lttng(r->model))
        clock->origin = ORIGIN_UNIX_EPOCH;
    clock->id = clock->identity.name;
    return ctf2_respell(r, fragment, "offset", "offset-from-origin") &&
           ctf2_note_candidate(r, fragment->offset, "name", "id");
}

static bool read_clock_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop id_props[] = { { "id", REQUIRED, read_text, IN_CLOCK(id) }, { 0 } };
    static const struct prop props[] = {
        { "frequency", REQUIRED, read_positive, IN_CLOCK(frequency) },
        { "description", OPTIONAL, read_text, IN_CLOCK(description) },
        { "uuid", OPTIONAL, read_uuid_as_uid, IN_CLOCK(identity.uid) },
        { "origin-is-unix-epoch", OPTIONAL, read_epoch_flag, IN_CLOCK(origin) },
        { "origin", OPTIONAL, read_clock_origin, WHOLE },
        { "offset-from-origin", OPTIONAL, read_clock_offset, WHOLE },
        { "precision", OPTIONAL, read_u64, IN_CLOCK(precision) },
        { "accuracy", OPTIONAL, read_u64, IN_CLOCK(accuracy) },
        { 0 },
    };
    struct clock_class clock = {
        .has_precision = json_get(fragment, "precision") != NULL,
        .has_accuracy = json_get(fragment, "accuracy") != NULL,
        .source_offset = fragment->offset,
    };
    if (!read_props(r, fragment, identity_props, &clock.identity))
        return false;
    bool is_candidate = clock.identity.name && !json_get(fragment, "id");
    return (!is_candidate || adopt_candidate_clock(r, fragment, &clock)) &&
           ctf2_read_props(r, fragment, is_candidate ? NULL : id_props, props, &clock) &&
           read_clock_notes(r, attributes, &clock) && model_add_clock(r->model, &clock, r->err);
}

static bool read_default_clock(struct json_reader *r, struct json *value, void *to)
{
    return (*(const struct clock_class **)to = find_clock(r, value)) != NULL;
}

static bool read_packet_context(struct json_reader *r, struct json *value, void *to)
{
    return ctf2_read_root(r, value, to) &&
           (!ctf2_parser_of(r)->is_protected || ctf2_add_protection_roles(r, to));
}

#define IN_STREAM(name) offsetof(struct stream_class, name)

static bool read_stream_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop props[] = {
        { "id", OPTIONAL, read_u64, IN_STREAM(id) },
        { "default-clock-class-id", OPTIONAL, read_default_clock, IN_STREAM(clock) },
        { "packet-context-field-class", OPTIONAL, read_packet_context, IN_STREAM(packet_context) },
        { "event-record-header-field-class", OPTIONAL, ctf2_read_root, IN_STREAM(event_header) },
        { "event-record-common-context-field-class", OPTIONAL, ctf2_read_root, IN_STREAM(common_context) },
        { 0 },
    };
    struct stream_class stream = { .source_offset = fragment->offset };
    if (!ctf2_respell(r, fragment, "default-clock-class-name", "default-clock-class-id") ||
        !read_props(r, fragment, identity_props, &stream.identity) ||
        !ctf2_read_props(r, fragment, props, NULL, &stream) || !read_stream_notes(r, attributes, &stream))
        return false;
    const struct stream_class *added = model_add_stream(r->model, &stream, r->err);
    return added && ctf2_check_roles(r, added->packet_context, added) &&
           ctf2_check_roles(r, added->event_header, added) &&
           ctf2_check_roles(r, added->common_context, added);
}

static bool read_event_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    struct parsed {
        struct event_class event;
        uint64_t stream_id;
    } parsed = { .event.source_offset = fragment->offset };
    static const struct prop props[] = {
        { "id", OPTIONAL, read_u64, offsetof(struct parsed, event.id) },
        { "data-stream-class-id", OPTIONAL, read_u64, offsetof(struct parsed, stream_id) },
        { "specific-context-field-class", OPTIONAL, ctf2_read_root,
          offsetof(struct parsed, event.specific_context) },
        { "payload-field-class", OPTIONAL, ctf2_read_root, offsetof(struct parsed, event.payload) },
        { 0 },
    };
    if (!read_props(r, fragment, identity_props, &parsed.event.identity) ||
        !ctf2_read_props(r, fragment, props, NULL, &parsed) ||
        !read_event_notes(r, attributes, &parsed.event))
        return false;
    const struct stream_class *stream = find_stream(r, fragment, parsed.stream_id);
    const struct event_class *added =
        stream ? model_add_event(r->model, stream, &parsed.event, r->err) : NULL;
    return added && ctf2_check_roles(r, added->specific_context, stream) &&
           ctf2_check_roles(r, added->payload, stream);
}

static bool read_fragment(struct json_reader *r, struct json *fragment)
{
    enum { PREAMBLE, ALIAS, TRACE, CLOCK, STREAM, EVENT, SEAL };
    static const struct word types[] = {
        { "event-record-class", EVENT }, { "preamble", PREAMBLE },
        { "field-class-alias", ALIAS },  { "trace-class", TRACE },
        { "clock-class", CLOCK },        { "data-stream-class", STREAM },
        { SEAL_FRAGMENT, SEAL },         { 0 },
    };
    static bool (*const readers[])(struct json_reader *, struct json *, struct json *) = {
        read_preamble,     read_alias,       read_trace_class, read_clock_class,
        read_stream_class, read_event_class, ctf2_read_seal,
    };
    const struct json *name = take_required(r, fragment, "type");
    uint32_t type;
    if (!name || !read_word(r, name, types, "type of fragment", &type))
        return false;
    if ((type == PREAMBLE) == ctf2_parser_of(r)->has_preamble)
        return fail_at(r, name, "the first fragment, and no other, must be the preamble");
    struct json *attributes;
    return (type != PREAMBLE || ctf2_declare_extensions(r, fragment)) &&
           ctf2_take_common(r, fragment, &attributes) && readers[type](r, fragment, attributes);
}

/* A record may be empty, and may be followed by the padding of a metadata packet. */
static bool read_record(struct json_reader *r, size_t start, size_t end)
{
    const struct source_text *source = &r->model->source;
    while (end > start && strchr(" \t\r\n", source->text[end - 1]))
        end--;
    if (start == end)
        return true;
    arena_reset(&r->scratch);
    struct json *fragment = json_parse(source, start, end, JSON_STRICT, &r->scratch, r->err);
    return fragment && read_fragment(r, fragment);
}

static bool read_records(struct ctf2_parser *p)
{
    struct json_reader *r = &p->reader;
    const struct source_text *source = &r->model->source;
    for (size_t start = 0, end; start < source->size; start = end + 1) {
        const char *separator = memchr(source->text + start, RECORD_SEPARATOR, source->size - start);
        end = separator ? (size_t)(separator - source->text) : source->size;
        if (!read_record(r, start, end)) {
            error_locate_in_text(r->err, source, start);
            return false;
        }
    }
    if (!p->has_preamble)
        return fail_in_text(r->err, source, source->size, "the metadata has no preamble");
    return r->model->stream_count ||
           tolerate(r, TOLERATE_QUIETLY, source->size, "the metadata ends without a data stream class");
}

bool ctf2_read(struct model *model, runnel_error *err)
{
    struct ctf2_parser parser = { .reader = json_reader_for(model, ctf2_read_class, err) };
    model->dialect = "CTF 2";
    model->major_version = 2;
    bool ok = read_records(&parser);
    arena_free(&parser.reader.scratch);
    return ok;
}
