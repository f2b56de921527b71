/* The top level of TSDL: the blocks that describe the trace, its clocks, its streams and its events. */
#include "ctf/metadata/tsdl/tsdl.h"

#include "ctf/metadata/tsdl/classes.h"
#include "ctf/metadata/tsdl/grammar.h"
#include "ctf/metadata/tsdl/omissions.h"

#include <inttypes.h>

enum { MOST_KEYS = 8 };

struct document {
    struct parser parser;
    struct clock_class *clocks;
    size_t clock_count;
    bool has_trace;
    uint64_t major, minor;
    uint32_t version_offset, order_offset;
};

enum { TRACE_MAJOR, TRACE_MINOR, TRACE_UUID, TRACE_BYTE_ORDER, TRACE_HEADER };

static bool read_trace(struct document *document, const struct attributes *block)
{
    struct parser *p = &document->parser;
    const struct tsdl_value *values = block->values;
    if (document->has_trace)
        return parser_fail(p, block->offset, "there is already a trace block");
    document->has_trace = true;
    document->version_offset = values[TRACE_MAJOR].offset;
    document->order_offset = values[TRACE_BYTE_ORDER].offset;
    return attribute_require(p, block, TRACE_MAJOR) && attribute_require(p, block, TRACE_MINOR) &&
           attribute_require(p, block, TRACE_BYTE_ORDER) &&
           value_unsigned(p, &values[TRACE_MAJOR], 0, UINT64_MAX, &document->major) &&
           value_unsigned(p, &values[TRACE_MINOR], 0, UINT64_MAX, &document->minor) &&
           scalar_set_native_order(p, &values[TRACE_BYTE_ORDER]) &&
           value_trace_uuid(p, &values[TRACE_UUID]) &&
           value_structure(p, &values[TRACE_HEADER], &p->classes.packet_header);
}

enum {
    CLOCK_NAME,
    CLOCK_UUID,
    CLOCK_DESCRIPTION,
    CLOCK_FREQ,
    CLOCK_PRECISION,
    CLOCK_OFFSET_S,
    CLOCK_OFFSET,
    CLOCK_ABSOLUTE,
};

static bool read_clock_offset(struct parser *p, const struct tsdl_value *values, struct clock_class *clock)
{
    const struct tsdl_value *cycles = &values[CLOCK_OFFSET];
    int64_t seconds = 0;
    if (!value_signed(p, &values[CLOCK_OFFSET_S], &seconds))
        return false;
    if (cycles->kind != VALUE_ABSENT && cycles->kind != VALUE_NUMBER)
        return parser_fail(p, cycles->offset, "\"offset\" must be a number");
    return clock_set_offset(clock, seconds, &cycles->number) ||
           parser_fail(p, cycles->offset, "the clock's offset does not fit in 64 bits of seconds");
}

static bool read_clock(struct document *document, const struct attributes *block)
{
    struct parser *p = &document->parser;
    const struct tsdl_value *values = block->values;
    struct clock_class *clock =
        ARENA_APPEND(&p->scratch, struct clock_class, document->clocks, document->clock_count, p->err);
    if (!clock)
        return false;
    clock->source_offset = block->offset;
    clock->frequency = 1000000000;
    clock->has_precision = values[CLOCK_PRECISION].kind != VALUE_ABSENT;
    bool is_absolute = false;
    uint8_t uuid[UUID_BYTES];
    bool is_read =
        attribute_require(p, block, CLOCK_NAME) && value_name_or_string(p, &values[CLOCK_NAME], &clock->id) &&
        value_uuid(p, &values[CLOCK_UUID], uuid, &clock->identity.uid) &&
        value_string(p, &values[CLOCK_DESCRIPTION], &clock->description) &&
        value_unsigned(p, &values[CLOCK_FREQ], 1, UINT64_MAX, &clock->frequency) &&
        value_unsigned(p, &values[CLOCK_PRECISION], 0, UINT64_MAX, &clock->precision) &&
        value_boolean(p, &values[CLOCK_ABSOLUTE], &is_absolute) && read_clock_offset(p, values, clock);
    clock->identity.name = clock->id;
    clock->origin = is_absolute ? ORIGIN_UNIX_EPOCH : ORIGIN_UNKNOWN;
    return is_read;
}

enum { STREAM_ID, STREAM_PACKET_CONTEXT, STREAM_EVENT_HEADER, STREAM_EVENT_CONTEXT };

static bool read_stream(struct document *document, const struct attributes *block)
{
    struct parser *p = &document->parser;
    const struct tsdl_value *values = block->values;
    struct stream_class stream = { .source_offset = block->offset };
    return value_unsigned(p, &values[STREAM_ID], 0, UINT64_MAX, &stream.id) &&
           value_structure(p, &values[STREAM_PACKET_CONTEXT], &stream.packet_context) &&
           value_structure(p, &values[STREAM_EVENT_HEADER], &stream.event_header) &&
           value_structure(p, &values[STREAM_EVENT_CONTEXT], &stream.common_context) &&
           classes_add_stream(p, &stream);
}

enum { EVENT_CONTEXT = EVENT_COMMON_KEYS, EVENT_LOGLEVEL, EVENT_EMF_URI };

static bool read_event(struct document *document, const struct attributes *block)
{
    struct parser *p = &document->parser;
    const struct tsdl_value *values = block->values;
    struct event_block parsed;
    if (!event_block_read(p, block, &parsed))
        return false;
    struct event_class *event = &parsed.event;
    event->has_log_level = values[EVENT_LOGLEVEL].kind != VALUE_ABSENT;
    return value_unsigned(p, &values[EVENT_STREAM], 0, UINT64_MAX, &parsed.stream_id) &&
           value_signed(p, &values[EVENT_LOGLEVEL], &event->log_level) &&
           value_name_or_string(p, &values[EVENT_EMF_URI], &event->emf_uri) &&
           value_structure(p, &values[EVENT_CONTEXT], &event->specific_context) &&
           classes_add_event(p, &parsed);
}

static bool take_env_entry(struct parser *p, struct attributes *block, const struct tsdl_value *value,
                           uint32_t key_offset)
{
    (void)block;
    if (value->kind == VALUE_TYPE)
        return parser_tolerate(p, TOLERATE_VALID, key_offset, "the type \"%s\" in the environment is ignored",
                               value->key);
    if (model_env(p->model, value->key))
        return parser_tolerate(p, TOLERATE_VALID, key_offset,
                               "the environment has \"%s\" already, so this one is ignored", value->key);
    return model_add_env(p->model, &(struct env_entry){ value->key, value->text, value->number }, p->err);
}

/* In the order of their keywords. */
static const struct block_kind {
    const char *owner;
    bool (*read)(struct document *document, const struct attributes *block);
    const char *keys[MOST_KEYS];
} block_kinds[] = {
    { "this callsite", NULL, { "name", "func", "file", "line", "ip" } },
    { "this clock",
      read_clock,
      { "name", "uuid", "description", "freq", "precision", "offset_s", "offset", "absolute" } },
    { "the environment", NULL, { NULL } },
    { "this event",
      read_event,
      { "name", "id", "stream_id", "fields", "context", "loglevel", "model.emf.uri" } },
    { "this stream", read_stream, { "id", "packet.context", "event.header", "event.context" } },
    { "the trace", read_trace, { "major", "minor", "uuid", "byte_order", "packet.header" } },
};

static bool parse_item(struct document *document)
{
    struct parser *p = &document->parser;
    enum keyword keyword = token_keyword(p);
    if (!keyword_opens_block(keyword))
        return tsdl_parse_declaration(p);
    const struct block_kind *kind = &block_kinds[keyword - KEYWORD_CALLSITE];
    struct tsdl_value values[MOST_KEYS] = { 0 };
    struct attributes block = { kind->owner, kind->keys, MOST_KEYS, values, p->token.offset, NULL };
    lexer_advance(p);
    return tsdl_parse_attributes(p, &block, keyword == KEYWORD_ENV ? take_env_entry : attribute_set) &&
           (!kind->read || kind->read(document, &block)) && token_expect(p, ';');
}

/* The environment may follow the clocks, so they are added only now. */
static bool add_clocks(struct document *document)
{
    struct parser *p = &document->parser;
    for (size_t i = 0; i < document->clock_count; i++) {
        if (model_is_from_lttng(p->model))
            document->clocks[i].origin = ORIGIN_UNIX_EPOCH;
        if (!model_add_clock(p->model, &document->clocks[i], p->err))
            return false;
    }
    return true;
}

static bool settle_version(struct document *document, enum tsdl_version version)
{
    struct parser *p = &document->parser;
    bool says_1_8 = document->major == 1 && document->minor == 8;
    bool is_draft = version == TSDL_PRE_1_8 || (version == TSDL_UNMARKED && (p->relaxed || !says_1_8));
    p->model->dialect = is_draft ? "CTF pre-1.8" : "CTF 1.8";
    p->model->major_version = 1;
    p->model->discarded_before = is_draft;
    if (is_draft)
        return true;
    if (version == TSDL_UNMARKED)
        return parser_tolerate(p, TOLERATE_VALID, 0, "the text does not start with \"/* CTF 1.8 */\"");
    return says_1_8 ||
           parser_tolerate(p, TOLERATE_QUIETLY, document->version_offset,
                           "the trace block says version %" PRIu64 ".%" PRIu64 " in CTF 1.8 metadata",
                           document->major, document->minor);
}

static bool check_byte_order(struct document *document, const struct framing *framing)
{
    struct parser *p = &document->parser;
    if (framing->kind == FRAMING_NONE || framing_is_draft(framing) || framing->big_endian == p->big_endian)
        return true;
    return parser_tolerate(p, TOLERATE_QUIETLY, document->order_offset,
                           "the trace is %s-endian, but its metadata packets are in the other byte order",
                           p->big_endian ? "big" : "little");
}

static bool parse_document(struct document *document)
{
    struct parser *p = &document->parser;
    if (!symbol_add_keywords(p))
        return false;
    lexer_advance(p);
    while (p->token.kind != TOKEN_END)
        if (!parse_item(document))
            return false;
    if (failed(p->err))
        return false;
    return document->has_trace || parser_fail(p, p->token.offset, "the metadata has no trace block");
}

bool tsdl_read(struct model *model, enum tsdl_version version, const struct framing *framing,
               runnel_error *err)
{
    struct document document = { 0 };
    struct parser *p = &document.parser;
    parser_init(p, model, err);
    p->may_relax = version != TSDL_1_8;
    bool is_read = parse_document(&document) && settle_version(&document, version) &&
                   check_byte_order(&document, framing) && add_clocks(&document) && classes_build(p) &&
                   omissions_check(p, framing);
    parser_free(p);
    return is_read;
}
