#include "ctf/metadata/tsdl/classes.h"

#include "ctf/metadata/tsdl/types.h"

#include <inttypes.h>

bool event_block_read(struct parser *p, const struct attributes *block, struct event_block *parsed)
{
    const struct tsdl_value *values = block->values;
    *parsed = (struct event_block){ .event.source_offset = block->offset,
                                    .has_stream = values[EVENT_STREAM].kind != VALUE_ABSENT,
                                    .stream_offset = values[EVENT_STREAM].offset };
    return value_name_or_string(p, &values[EVENT_NAME], &parsed->event.identity.name) &&
           value_unsigned(p, &values[EVENT_ID], 0, UINT64_MAX, &parsed->event.id) &&
           value_structure(p, &values[EVENT_FIELDS], &parsed->event.payload);
}

bool classes_add_stream(struct parser *p, const struct stream_class *stream)
{
    buffer_add(&p->classes.streams, stream, sizeof *stream);
    return buffer_check(&p->classes.streams, p->err);
}

bool classes_add_event(struct parser *p, const struct event_block *block)
{
    buffer_add(&p->classes.events, block, sizeof *block);
    return buffer_check(&p->classes.events, p->err);
}

struct event_block *classes_events(const struct parser *p, size_t *count)
{
    *count = p->classes.events.size / sizeof(struct event_block);
    return (void *)p->classes.events.data;
}

/* The clock of timestamps that name none: the only one declared, or else one that counts nanoseconds. */
static const struct clock_class *default_clock(struct parser *p)
{
    if (p->classes.implicit_clock)
        return p->classes.implicit_clock;
    if (p->model->clock_count == 1)
        return p->model->clocks[0];
    struct clock_class clock = { .id = "default", .frequency = 1000000000, .is_implicit = true };
    for (size_t i = 2; clock.id && model_clock(p->model, clock.id); i++)
        clock.id = arena_printf(p->arena, p->err, "default%zu", i);
    clock.identity.name = clock.id;
    p->classes.implicit_clock = clock.id ? model_add_clock(p->model, &clock, p->err) : NULL;
    return p->classes.implicit_clock;
}

static bool build_stream(struct parser *p, struct stream_class stream)
{
    struct tagged packet;
    struct tagged header;
    struct tagged context;
    if (!roles_give(p, SCOPE_PACKET_CONTEXT, stream.packet_context, &packet) ||
        !roles_give(p, SCOPE_EVENT_HEADER, stream.event_header, &header) ||
        !roles_give(p, SCOPE_COMMON_CONTEXT, stream.common_context, &context))
        return false;
    stream.packet_context = packet.cls;
    stream.event_header = header.cls;
    stream.common_context = context.cls;
    stream.clock = header.clock ? header.clock : packet.clock;
    if (!stream.clock && ((header.roles | packet.roles) & ROLES_CLOCK))
        stream.clock = default_clock(p);
    return !failed(p->err) && model_add_stream(p->model, &stream, p->err);
}

static bool build_streams(struct parser *p)
{
    struct tagged header;
    if (!roles_give(p, SCOPE_PACKET_HEADER, p->classes.packet_header, &header) ||
        (header.cls && !model_set_packet_header(p->model, header.cls, p->err)))
        return false;
    if (!p->classes.streams.size)
        return build_stream(p, (struct stream_class){ 0 });
    bool can_choose = (header.roles & ROLE_STREAM_CLASS_ID) || p->model->streams_by_file_name;
    for (size_t at = 0; at < p->classes.streams.size; at += sizeof(struct stream_class)) {
        struct stream_class stream;
        memcpy(&stream, p->classes.streams.data + at, sizeof stream);
        if (at && !can_choose)
            return parser_fail(p, stream.source_offset,
                               "with several streams, the packet header needs an unsigned \"stream_id\"");
        if (!build_stream(p, stream))
            return false;
    }
    return true;
}

static const struct stream_class *find_stream(struct parser *p, const struct event_block *block)
{
    if (!block->has_stream && p->model->stream_count == 1)
        return p->model->streams[0];
    const struct stream_class *stream = model_stream(p->model, block->stream_id);
    if (stream && !block->has_stream &&
        !parser_tolerate(p, TOLERATE_LOUDLY, block->event.source_offset,
                         "this event does not say which of the streams it is in, so stream 0 is assumed"))
        return NULL;
    if (stream)
        return stream;
    if (!block->has_stream)
        return parser_fail_null(p, block->event.source_offset,
                                "this event does not say which stream it is in");
    return parser_fail_null(p, block->stream_offset, "there is no stream with the id %" PRIu64,
                            block->stream_id);
}

static bool build_event(struct parser *p, struct event_block *block)
{
    const struct stream_class *stream = find_stream(p, block);
    if (!stream)
        return false;
    struct event_class *event = &block->event;
    /* GstShark writes such files. */
    if (stream_event(stream, event->id))
        return parser_tolerate(
            p, TOLERATE_LOUDLY, event->source_offset,
            "an earlier event of this stream has the id %" PRIu64 " too, so this one is ignored", event->id);
    struct tagged context;
    if (!roles_give(p, SCOPE_SPECIFIC_CONTEXT, event->specific_context, &context))
        return false;
    event->specific_context = context.cls;
    return model_add_event(p->model, stream, event, p->err) != NULL;
}

bool classes_build(struct parser *p)
{
    if (failed(p->err) || !types_settle(p) || !build_streams(p))
        return false;
    size_t count;
    struct event_block *events = classes_events(p, &count);
    for (size_t i = 0; i < count; i++)
        if (!build_event(p, &events[i]))
            return false;
    return true;
}
