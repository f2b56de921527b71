/* Reading the fragments of CTF2-PROP-1.0. */
#include "ctf/metadata/ctf2prop/parser.h"
#include "ctf/metadata/ctf2prop/prop.h"

/* The document leaves a class's name to user attributes. */
static bool take_identity(struct json_reader *r, struct json *attributes, struct identity *identity)
{
    struct json *name = take_attribute(attributes, SPACE_STANDARD, "name");
    struct json *name_space = take_attribute(attributes, SPACE_STANDARD, "ns");
    return (!name || read_text(r, name, &identity->name)) &&
           (!name_space || read_text(r, name_space, &identity->name_space));
}

static bool check_choices(struct json_reader *r, const struct field_class *cls)
{
    for (size_t i = 0; cls && i < cls->member_count; i++) {
        const struct member *member = &cls->members[i];
        if (cls->kind == FIELD_VARIANT && !member->selector.count &&
            !tolerate(r, TOLERATE_QUIETLY, member->source_offset,
                      "the choice \"%.80s\" is no label of the variant's tag", member_path_name(member)))
            return false;
        if (!check_choices(r, member->cls))
            return false;
    }
    return true;
}

static bool read_alias(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    (void)attributes;
    struct json *name = take_required(r, fragment, "name");
    struct json *type = name ? take_required(r, fragment, "field-type") : NULL;
    struct field_class *cls;
    return type && prop_read_type(r, type, &cls) && define_alias(r, name, cls);
}

static bool read_uuid(struct json_reader *r, struct json *value, void *to)
{
    uint8_t uuid[UUID_BYTES];
    return read_text(r, value, to) &&
           (uuid_parse(value->text, uuid) ||
            fail_at(r, value, "a UUID is 32 hex digits in groups of 8, 4, 4, 4 and 12"));
}

/* What is read from a fragment that has scopes. */
struct scoped {
    struct scopes scopes;
    uint64_t id, parent_id;
    const char *uuid;
};

#define IN_SCOPED(name) offsetof(struct scoped, name)
#define ROOT_OF(scope) offsetof(struct scoped, scopes.roots[scope])

static bool read_trace_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop props[] = {
        { "uuid", OPTIONAL, read_uuid, IN_SCOPED(uuid) },
        { "packet-header-field-type", OPTIONAL, prop_read_scope, ROOT_OF(SCOPE_PACKET_HEADER) },
        { 0 },
    };
    struct prop_parser *p = prop_parser_of(r);
    struct model *model = r->model;
    struct scoped trace = { .scopes = { .first = SCOPE_PACKET_HEADER, .last = SCOPE_PACKET_HEADER } };
    if (p->has_trace_class)
        return fail_at(r, fragment, "there is already a trace class");
    if (!read_props(r, fragment, props, &trace) || !prop_apply_tags(r, fragment, &trace.scopes))
        return false;
    p->has_trace_class = true;
    p->trace_clock = trace.scopes.clock;
    model->has_uuid = trace.uuid && uuid_parse(trace.uuid, model->uuid);
    const struct field_class *header = trace.scopes.roots[SCOPE_PACKET_HEADER];
    struct json *environment = take_attribute(attributes, SPACE_RUNNEL, "environment");
    return (!environment || read_environment(r, environment, NULL)) &&
           take_identity(r, attributes, &model->identity) &&
           keep_attributes(r, attributes, &model->attributes) &&
           (!header || model_set_packet_header(model, header, r->err)) &&
           check_choices(r, model->packet_header);
}

static bool read_clock_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    struct parsed {
        struct clock_class clock;
        struct integer cycles;
        bool is_absolute;
    } parsed = { .clock.source_offset = fragment->offset };
    static const struct prop props[] = {
        { "name", REQUIRED, read_text, offsetof(struct parsed, clock.id) },
        { "freq", REQUIRED, read_positive, offsetof(struct parsed, clock.frequency) },
        { "uuid", OPTIONAL, read_uuid, offsetof(struct parsed, clock.identity.uid) },
        { "error-cycles", OPTIONAL, read_u64, offsetof(struct parsed, clock.precision) },
        { "offset-seconds", OPTIONAL, read_i64, offsetof(struct parsed, clock.offset_seconds) },
        { "offset-cycles", OPTIONAL, read_integer, offsetof(struct parsed, cycles) },
        { "is-absolute", OPTIONAL, read_flag, offsetof(struct parsed, is_absolute) },
        { 0 },
    };
    struct clock_class *clock = &parsed.clock;
    clock->has_precision = json_get(fragment, "error-cycles") != NULL;
    if (!read_props(r, fragment, props, &parsed))
        return false;
    if (!clock_set_offset(clock, clock->offset_seconds, &parsed.cycles))
        return fail_at(r, fragment, "the clock's offset does not fit in 64 bits of seconds");
    clock->identity.name = clock->id;
    clock->origin = parsed.is_absolute ? ORIGIN_UNIX_EPOCH : ORIGIN_UNKNOWN;
    return read_clock_notes(r, attributes, clock) && model_add_clock(r->model, clock, r->err);
}

static bool read_stream_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop props[] = {
        { "id", OPTIONAL, read_u64, IN_SCOPED(id) },
        { "packet-context-field-type", OPTIONAL, prop_read_scope, ROOT_OF(SCOPE_PACKET_CONTEXT) },
        { "event-record-header-field-type", OPTIONAL, prop_read_scope, ROOT_OF(SCOPE_EVENT_HEADER) },
        { "event-record-context-field-type", OPTIONAL, prop_read_scope, ROOT_OF(SCOPE_COMMON_CONTEXT) },
        { 0 },
    };
    const struct prop_parser *p = prop_parser_of(r);
    struct scoped parsed = { .scopes = { .first = SCOPE_PACKET_CONTEXT, .last = SCOPE_COMMON_CONTEXT } };
    if (!p->has_trace_class)
        return fail_at(r, fragment, "the trace class must come before every data stream class");
    if (!read_props(r, fragment, props, &parsed) || !prop_apply_tags(r, fragment, &parsed.scopes))
        return false;
    struct stream_class stream = {
        .id = parsed.id,
        .clock = parsed.scopes.clock ? parsed.scopes.clock : p->trace_clock,
        .packet_context = parsed.scopes.roots[SCOPE_PACKET_CONTEXT],
        .event_header = parsed.scopes.roots[SCOPE_EVENT_HEADER],
        .common_context = parsed.scopes.roots[SCOPE_COMMON_CONTEXT],
        .source_offset = fragment->offset,
    };
    if (!take_identity(r, attributes, &stream.identity) || !read_stream_notes(r, attributes, &stream))
        return false;
    const struct stream_class *added = model_add_stream(r->model, &stream, r->err);
    return added && check_choices(r, added->packet_context) && check_choices(r, added->event_header) &&
           check_choices(r, added->common_context);
}

static bool read_event_class(struct json_reader *r, struct json *fragment, struct json *attributes)
{
    static const struct prop props[] = {
        { "id", OPTIONAL, read_u64, IN_SCOPED(id) },
        { "parent-data-stream-class-id", OPTIONAL, read_u64, IN_SCOPED(parent_id) },
        { "context-field-type", OPTIONAL, prop_read_scope, ROOT_OF(SCOPE_SPECIFIC_CONTEXT) },
        { "payload-field-type", OPTIONAL, prop_read_scope, ROOT_OF(SCOPE_PAYLOAD) },
        { 0 },
    };
    struct scoped parsed = { .scopes = { .first = SCOPE_SPECIFIC_CONTEXT, .last = SCOPE_PAYLOAD } };
    const struct stream_class *stream =
        read_props(r, fragment, props, &parsed) ? find_stream(r, fragment, parsed.parent_id) : NULL;
    if (!stream)
        return false;
    parsed.scopes.clock = stream->clock;
    if (!prop_apply_tags(r, fragment, &parsed.scopes))
        return false;
    struct event_class event = {
        .id = parsed.id,
        .specific_context = parsed.scopes.roots[SCOPE_SPECIFIC_CONTEXT],
        .payload = parsed.scopes.roots[SCOPE_PAYLOAD],
        .source_offset = fragment->offset,
    };
    if (!take_identity(r, attributes, &event.identity) || !read_event_notes(r, attributes, &event))
        return false;
    const struct event_class *added = model_add_event(r->model, stream, &event, r->err);
    return added && check_choices(r, added->specific_context) && check_choices(r, added->payload);
}

static bool read_fragment(struct json_reader *r, struct json *fragment)
{
    static const struct {
        const char *name;
        bool (*read)(struct json_reader *r, struct json *fragment, struct json *attributes);
    } kinds[] = {
        { "event-record-class", read_event_class }, { "field-type-alias", read_alias },
        { "trace-class", read_trace_class },        { "data-stream-clock-class", read_clock_class },
        { "data-stream-class", read_stream_class },
    };
    const struct json *kind = take_required(r, fragment, "fragment");
    struct json *attributes;
    if (!kind || !expect_kind(r, kind, JSON_STRING))
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (json_is_text(kind, kinds[i].name))
            return prop_take_attributes(r, fragment, &attributes) && kinds[i].read(r, fragment, attributes);
    return tolerate(r, TOLERATE_VALID, kind->offset, "the unknown fragment \"%.80s\" is ignored", kind->text);
}

/* Aliases may come before the trace class that gives their byte order. */
static bool find_default_order(struct prop_parser *p, const struct json *fragments)
{
    JSON_FOR_EACH (fragment, fragments) {
        struct json *order = json_get(fragment, "default-byte-order");
        if (order && json_is_text(json_get(fragment, "fragment"), "trace-class"))
            return prop_read_byte_order(&p->reader, order, &p->default_order) &&
                   (p->default_order != ORDER_DEFAULT || fail_wanted(&p->reader, order, "\"le\" or \"be\""));
    }
    return true;
}

static bool read_fragments(struct prop_parser *p, const struct json *fragments)
{
    struct json_reader *r = &p->reader;
    if (fragments->kind != JSON_ARRAY || !json_is_text(fragments->first, PROP_VERSION))
        return fail_at(r, fragments, "the metadata must be an array that starts with \"" PROP_VERSION "\"");
    if (!find_default_order(p, fragments))
        return false;
    for (struct json *fragment = fragments->first->next; fragment; fragment = fragment->next) {
        if (!read_fragment(r, fragment)) {
            error_locate_in_text(r->err, &r->model->source, fragment->offset);
            return false;
        }
    }
    if (p->unsized_array)
        return fail_at(r, p->unsized_array, "missing \"length\"");
    return p->has_trace_class || fail_at(r, fragments, "the metadata has no trace class");
}

bool prop_read(struct model *model, runnel_error *err)
{
    struct prop_parser parser = { .reader = json_reader_for(model, prop_read_type, err) };
    parser.reader.integer_objects = true;
    struct arena *scratch = &parser.reader.scratch;
    model->dialect = "CTF2-PROP-1.0";
    model->major_version = 2;
    const struct json *fragments =
        json_parse(&model->source, 0, model->source.size, JSON_TRAILING_COMMAS, scratch, err);
    bool ok = fragments && read_fragments(&parser, fragments);
    arena_free(scratch);
    return ok;
}
