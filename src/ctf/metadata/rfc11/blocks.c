/* The blocks of RFC 1.1: the trace, its sections and its events. */
#include "ctf/metadata/rfc11/rfc11.h"

#include "base/suggest.h"
#include "ctf/metadata/rfc11/parser.h"

/* The fixed header of every packet, split in two and named as later versions have it. */
static const struct fixed_member packet_header[] = { { "magic", 32 }, { "identity", 32 } };
static const struct fixed_member packet_context[] = {
    { "content_size", 32 },      { "packet_size", 32 },
    { "checksum", 32 },          { "stream_packet_count", 32 },
    { "timestamp_begin", 64 },   { "timestamp_end", 64 },
    { "events_discarded", 32 },  { "stream_packet_count_bits", 8 },
    { "compression_scheme", 8 }, { "encryption_scheme", 8 },
    { "checksum_scheme", 8 },
};

static bool parse_trace(struct rfc11 *draft, uint32_t offset)
{
    static const char *const keys[] = { "major", "minor" };
    struct tsdl_value values[COUNT_OF(keys)] = { 0 };
    return rfc11_parse_block(draft,
                             &(struct attributes){ "the trace", keys, COUNT_OF(keys), values, offset, NULL });
}

static bool build_header(struct rfc11 *draft, const struct tsdl_value *value, struct field_class **header)
{
    static const struct choice names[] = { { "type1", 1 }, { "type2", 2 }, { 0 } };
    struct parser *p = &draft->parser;
    struct header_choice choice = { .offset = value->offset };
    if (!value_choice(p, value, names, "type1 or type2", &choice.compact))
        return false;
    choice.extended = choice.compact;
    for (int word = 0; choice.compact && word < WORD_COUNT; word++) {
        const struct type *type = type_spec_build_named(draft, draft_word_name(word), value->offset);
        if (!type)
            return false;
        choice.alignments[word] = MAX(type->cls.alignment, 1);
    }
    *header = choice.compact ? draft_event_header(p, &choice) : NULL;
    return !failed(p->err);
}

static bool add_payload_size(struct rfc11 *draft, struct field_class **context, uint32_t offset)
{
    struct parser *p = &draft->parser;
    size_t count = *context ? (*context)->member_count : 0;
    if (!parser_spend(p, offset, count))
        return false;
    if (*context && field_member(*context, "payload_size"))
        return true;
    struct type *size = type_spec_build_named(draft, "uint16_t", offset);
    struct type *longer = type_new(p, FIELD_STRUCT, offset);
    struct member *members = ARENA_NEW(p->arena, struct member, count + 1, p->err);
    if (!size || !longer || !members)
        return false;
    if (*context) {
        longer->cls = **context;
        memcpy(members, longer->cls.members, count * sizeof *members);
    }
    members[count] = (struct member){ .name = "payload_size", .cls = &size->cls, .source_offset = offset };
    longer->cls.members = members;
    longer->cls.member_count = count + 1;
    *context = &longer->cls;
    return true;
}

static bool name_section(struct rfc11 *draft, struct stream_class *stream)
{
    struct parser *p = &draft->parser;
    if (map_get_text(&draft->sections, stream->identity.name))
        return parser_fail(p, stream->source_offset, "there is already a section named \"%s\"",
                           stream->identity.name);
    stream->id = draft->sections.count;
    const uint64_t *id = arena_copy(&p->scratch, &stream->id, sizeof stream->id, p->err);
    return id && map_put_text(&draft->sections, &p->scratch, stream->identity.name, id, p->err);
}

static bool parse_section(struct rfc11 *draft, uint32_t offset)
{
    enum { NAME, HEADER_TYPE, EVENT_SIZE, KEYS };
    static const char *const keys[KEYS] = { "name", "header_type", "event_size" };
    struct parser *p = &draft->parser;
    struct tsdl_value values[KEYS] = { 0 };
    struct attributes block = { "this section", keys, KEYS, values, offset, NULL };
    draft->last_structure = NULL;
    if (!rfc11_parse_block(draft, &block))
        return false;
    struct stream_class stream = {
        .packet_context = draft_fixed_structure(p, packet_context, COUNT_OF(packet_context)),
        .common_context = draft->last_structure ? &draft->last_structure->cls : NULL,
        .source_offset = offset,
    };
    bool has_event_size = false;
    return stream.packet_context && attribute_require(p, &block, NAME) &&
           value_name_or_string(p, &values[NAME], &stream.identity.name) && name_section(draft, &stream) &&
           build_header(draft, &values[HEADER_TYPE], &stream.event_header) &&
           value_boolean(p, &values[EVENT_SIZE], &has_event_size) &&
           (!has_event_size || add_payload_size(draft, &stream.common_context, values[EVENT_SIZE].offset)) &&
           classes_add_stream(p, &stream);
}

static bool parse_event(struct rfc11 *draft, uint32_t offset)
{
    static const char *const keys[EVENT_COMMON_KEYS] = { "name", "id", "section", "fields" };
    struct parser *p = &draft->parser;
    struct tsdl_value values[EVENT_COMMON_KEYS] = { 0 };
    struct attributes block = { "this event", keys, EVENT_COMMON_KEYS, values, offset, NULL };
    struct event_block parsed;
    return rfc11_parse_block(draft, &block) && event_block_read(p, &block, &parsed) &&
           value_name_or_string(p, &values[EVENT_STREAM], &parsed.stream_name) &&
           classes_add_event(p, &parsed);
}

static bool find_section(struct rfc11 *draft, struct event_block *event)
{
    const uint64_t *id = map_get_text(&draft->sections, event->stream_name);
    if (id) {
        event->stream_id = *id;
        return true;
    }
    struct suggestion suggestion = { .typed = event->stream_name };
    for (size_t i = 0; i < draft->sections.capacity; i++)
        suggest(&suggestion, draft->sections.entries[i].key);
    return parser_fail(&draft->parser, event->stream_offset, "there is no section named \"%s\"%s",
                       event->stream_name, suggestion_hint(&suggestion));
}

static bool find_sections(struct rfc11 *draft)
{
    struct parser *p = &draft->parser;
    if (!draft->sections.count)
        return parser_fail(p, p->token.offset, "the metadata declares no section");
    size_t count;
    struct event_block *events = classes_events(p, &count);
    for (size_t i = 0; i < count; i++) {
        if (events[i].stream_name && !find_section(draft, &events[i]))
            return false;
        if (!events[i].stream_name && draft->sections.count > 1)
            return parser_fail(p, events[i].event.source_offset,
                               "this event does not say which section it is in");
    }
    return true;
}

static bool parse_item(struct rfc11 *draft)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    if (rfc11_starts_declaration(p))
        return rfc11_parse_declaration(draft, 0);
    if (token_accept_word(p, "trace"))
        return parse_trace(draft, offset);
    if (token_accept_word(p, "section"))
        return parse_section(draft, offset);
    if (token_accept_word(p, "event"))
        return parse_event(draft, offset);
    return parser_fail_expected(p, "a named type, \"trace\", \"section\" or \"event\"");
}

bool rfc11_read(struct model *model, const struct framing *framing, runnel_error *err)
{
    struct rfc11 draft = { 0 };
    struct parser *p = &draft.parser;
    draft_init(p, model, framing, err);
    model->dialect = "CTF RFC 1.1";
    model->streams_by_file_name = true;
    p->classes.packet_header = draft_fixed_structure(p, packet_header, COUNT_OF(packet_header));
    bool is_read = true;
    while (is_read && p->token.kind != TOKEN_END)
        is_read = parse_item(&draft);
    is_read = is_read && find_sections(&draft) && classes_build(p);
    parser_free(p);
    return is_read;
}
