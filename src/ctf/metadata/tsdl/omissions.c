#include "ctf/metadata/tsdl/omissions.h"

#include "ctf/metadata/tsdl/classes.h"

static bool holds_time(const struct field_class *cls)
{
    bool found = cls && cls->clock;
    for (size_t i = 0; cls && !found && i < cls->member_count; i++)
        found = holds_time(cls->members[i].cls);
    return found;
}

static bool event_holds_time(const struct event_class *event)
{
    return holds_time(event->stream->model->packet_header) || holds_time(event->specific_context) ||
           holds_time(event->payload);
}

/* Describes something in the text that makes sense only with a stream block; NULL if there is nothing. The
 * text has at least one event. */
static const char *sign_of_stream(const struct parser *p)
{
    size_t count;
    if (classes_events(p, &count)->has_stream)
        return "this event names its stream";
    bool is_time_used = false;
    for (size_t i = 0; p->maps_clock && !is_time_used && i < p->model->event_count; i++)
        is_time_used = event_holds_time(p->model->events[i]);
    return p->maps_clock && !is_time_used ? "a type is mapped to a clock and no event uses it" : NULL;
}

bool omissions_check(struct parser *p, const struct framing *framing)
{
    const struct model *model = p->model;
    bool is_cut = framing->may_lack_text, has_stream = p->classes.streams.size;
    uint32_t end = (uint32_t)model->source.size;
    if (!model->event_count)
        return true;
    if (is_cut && !has_stream)
        return parser_fail(p, end,
                           METADATA_CUT_SHORT "no stream block is left to say how events are laid out");
    /* Metadata in the packets of the pre-1.8 draft predates clock blocks, so it lacks none. */
    if (is_cut && p->classes.implicit_clock && framing->kind != FRAMING_PRE_1_8)
        return parser_fail(p, end,
                           METADATA_CUT_SHORT
                           "no clock is left to say what the timestamps count. If there never was one, end "
                           "the text after a whole block to read the rest");
    const char *sign = has_stream ? NULL : sign_of_stream(p);
    return !sign || parser_fail(p, model->events[0]->source_offset,
                                "%s, but there is no stream block; is the metadata cut short?", sign);
}
