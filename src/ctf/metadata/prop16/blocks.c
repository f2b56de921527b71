/* The blocks of proposal 1.6: the trace, its streams and its events. */
#include "ctf/metadata/prop16/prop16.h"

#include "ctf/metadata/prop16/parser.h"

static const struct fixed_member packet_header[] = { { "magic", 32 },
                                                     { "identity", 128 },
                                                     { "stream_id", 32 } };

static bool takes_type(const char *name)
{
    static const char *const keys[] = { "unit_type", "elem_type", "length_type", "context_type", "fields" };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(name, keys[i]) == 0)
            return true;
    return false;
}

static bool parse_value(struct prop16 *draft, const char *name, const char *key, struct tsdl_value *value)
{
    struct parser *p = &draft->parser;
    if (!takes_type(name)) {
        token_accept_word(p, "struct"); /* Before the name of a built-in header. */
        return value_parse(p, key, value);
    }
    *value = (struct tsdl_value){ .kind = VALUE_TYPE, .key = key, .offset = p->token.offset };
    value->type = prop16_parse_type(draft);
    return value->type != NULL;
}

static bool parse_group(struct prop16 *draft, struct attributes *block, const char *group);

static bool parse_attribute(struct prop16 *draft, struct attributes *block, const char *group)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    const struct declared_name *name = token_expect_name(p, "an attribute or \"}\"");
    if (!name)
        return false;
    if (!group && p->token.kind == '{')
        return parse_group(draft, block, name->text) && token_expect(p, ';');
    const char *key = group ? arena_printf(&p->scratch, p->err, "%.64s.%s", group, name->text) : name->text;
    struct tsdl_value value;
    return key && token_expect(p, '=') && parse_value(draft, name->text, key, &value) &&
           attribute_set(p, block, &value, offset) && token_expect(p, ';');
}

static bool parse_group(struct prop16 *draft, struct attributes *block, const char *group)
{
    if (!token_expect(&draft->parser, '{'))
        return false;
    while (!token_accept(&draft->parser, '}'))
        if (!parse_attribute(draft, block, group))
            return false;
    return true;
}

bool prop16_parse_attributes(struct prop16 *draft, struct attributes *block)
{
    return parse_group(draft, block, NULL);
}

static bool parse_trace(struct prop16 *draft, uint32_t offset)
{
    enum { MAJOR, MINOR, UUID, WORD_SIZE, KEYS };
    static const char *const keys[KEYS] = { "major", "minor", "uuid", "word_size" };
    struct parser *p = &draft->parser;
    struct tsdl_value values[KEYS] = { 0 };
    struct attributes block = { "the trace", keys, KEYS, values, offset, NULL };
    if (draft->has_trace)
        return parser_fail(p, offset, "there is already a trace block");
    draft->has_trace = true;
    return prop16_parse_attributes(draft, &block) && value_trace_uuid(p, &values[UUID]) &&
           value_unsigned(p, &values[WORD_SIZE], 8, LIMIT_FIELD_BITS, &draft->word_bits);
}

static bool build_header(struct parser *p, const struct tsdl_value *compact,
                         const struct tsdl_value *extended, struct field_class **header)
{
    static const struct choice compact_names[] = { { "event_header_1", 1 }, { "event_header_2", 2 }, { 0 } };
    static const struct choice extended_names[] = { { "event_header_1_ext", 1 },
                                                    { "event_header_2_ext", 2 },
                                                    { 0 } };
    struct header_choice choice = { .has_missing_fields = true, .offset = compact->offset };
    if (!value_choice(p, compact, compact_names, "event_header_1 or event_header_2", &choice.compact))
        return false;
    choice.extended = choice.compact;
    if (!value_choice(p, extended, extended_names, "event_header_1_ext or event_header_2_ext",
                      &choice.extended))
        return false;
    for (int word = 0; word < WORD_COUNT; word++) {
        const struct declared_name *name = map_get_text(&p->symbols, draft_word_name(word));
        const struct type *declared = name ? name_find(name, NAMES_TYPE) : NULL;
        choice.alignments[word] = declared ? MAX(declared->cls.alignment, 1) : 8;
    }
    *header = choice.compact ? draft_event_header(p, &choice) : NULL;
    return !failed(p->err);
}

static bool parse_stream(struct prop16 *draft, uint32_t offset)
{
    enum { ID, HEADER, EXTENDED_HEADER, EVENT_CONTEXT, PACKET_CONTEXT, KEYS };
    static const char *const keys[KEYS] = { "id", "event.header_type", "event.header_type_ext",
                                            "event.context_type", "packet.context_type" };
    struct parser *p = &draft->parser;
    struct tsdl_value values[KEYS] = { 0 };
    struct attributes block = { "this stream", keys, KEYS, values, offset, NULL };
    struct stream_class stream = { .source_offset = offset };
    return prop16_parse_attributes(draft, &block) &&
           value_unsigned(p, &values[ID], 0, UINT32_MAX, &stream.id) &&
           build_header(p, &values[HEADER], &values[EXTENDED_HEADER], &stream.event_header) &&
           value_structure(p, &values[EVENT_CONTEXT], &stream.common_context) &&
           value_structure(p, &values[PACKET_CONTEXT], &stream.packet_context) &&
           classes_add_stream(p, &stream);
}

static bool parse_event(struct prop16 *draft, uint32_t offset)
{
    static const char *const keys[EVENT_COMMON_KEYS] = { "name", "id", "stream", "fields" };
    struct parser *p = &draft->parser;
    struct tsdl_value values[EVENT_COMMON_KEYS] = { 0 };
    struct attributes block = { "this event", keys, EVENT_COMMON_KEYS, values, offset, NULL };
    struct event_block parsed;
    return prop16_parse_attributes(draft, &block) && event_block_read(p, &block, &parsed) &&
           value_unsigned(p, &values[EVENT_STREAM], 0, UINT64_MAX, &parsed.stream_id) &&
           classes_add_event(p, &parsed);
}

static bool parse_item(struct prop16 *draft)
{
    struct parser *p = &draft->parser;
    uint32_t offset = p->token.offset;
    if (token_accept_word(p, "trace"))
        return parse_trace(draft, offset) && token_expect(p, ';');
    if (token_accept_word(p, "stream"))
        return parse_stream(draft, offset) && token_expect(p, ';');
    if (token_accept_word(p, "event"))
        return parse_event(draft, offset) && token_expect(p, ';');
    return prop16_parse_declaration(p);
}

static bool check_sizes(struct parser *p)
{
    const uint32_t sizes = ROLE_CONTENT_LENGTH | ROLE_TOTAL_LENGTH;
    for (size_t i = 0; i < p->model->stream_count; i++) {
        const struct stream_class *stream = p->model->streams[i];
        if (!stream->packet_context || (stream->packet_context->roles_within & sizes) != sizes)
            return parser_fail(
                p, stream->source_offset,
                "a stream needs a packet context with an unsigned \"content_size\" and \"packet_size\"");
    }
    return true;
}

bool prop16_read(struct model *model, const struct framing *framing, runnel_error *err)
{
    struct prop16 draft = { 0 };
    struct parser *p = &draft.parser;
    draft_init(p, model, framing, err);
    model->dialect = "CTF proposal 1.6";
    p->classes.packet_header = draft_fixed_structure(p, packet_header, COUNT_OF(packet_header));
    bool is_read = true;
    while (is_read && p->token.kind != TOKEN_END)
        is_read = parse_item(&draft);
    is_read = is_read && classes_build(p) && check_sizes(p);
    parser_free(p);
    return is_read;
}
