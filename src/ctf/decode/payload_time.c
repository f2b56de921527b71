#include "ctf/decode/payload_time.h"

#include "base/pattern.h"
#include "ctf/decode/locator.h"
#include "ctf/model/sharing.h"

#include <ctype.h>
#include <inttypes.h>

static const struct field_class *find_field(const struct event_class *cls, const struct payload_time *time)
{
    if (!time || !name_matches(event_class_name(cls), time->events))
        return NULL;
    const struct field_class *field = field_at_path(cls->payload, time->field);
    return field && field_is_number(field) && field->kind != FIELD_FLOAT ? field : NULL;
}

const struct field_class *payload_time_field(const struct event_class *cls)
{
    return find_field(cls, cls->stream->payload_time);
}

unsigned payload_time_bits(const struct stream_class *stream)
{
    unsigned bits = 0;
    for (size_t i = 0; i < stream->event_count; i++) {
        const struct field_class *field = payload_time_field(stream->events[i]);
        if (field)
            bits = MAX(bits, field_has_fixed_bits(field) ? (unsigned)field->bits : 64);
    }
    return bits;
}

static bool has_field(const struct stream_class *stream, const struct payload_time *time)
{
    for (size_t i = 0; i < stream->event_count; i++)
        if (find_field(stream->events[i], time))
            return true;
    return false;
}

/* The clock is named after the rule. So a converted trace, whose headers have these times already, is known
 * by its clock and left as it is. */
static const struct clock_class *find_clock(struct model *model, const struct payload_time *time,
                                            runnel_error *err)
{
    char *id = arena_printf(&model->arena, err, "payload_%s_%" PRIu64 "_hz", time->field, time->frequency);
    for (char *at = id; at && *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    const struct clock_class *known = id ? model_clock(model, id) : NULL;
    const struct clock_class clock = { id, .identity.name = id, .frequency = time->frequency };
    return known || !id ? known : model_add_clock(model, &clock, err);
}

bool model_take_payload_time(struct model *model, const struct payload_time *time, runnel_error *err)
{
    for (size_t i = 0; i < model->stream_count && !failed(err); i++) {
        struct stream_class *stream = (struct stream_class *)model->streams[i];
        const struct clock_class *clock =
            !stream->payload_time && has_field(stream, time) ? find_clock(model, time, err) : NULL;
        if (!clock || clock == stream->clock || !model_own_events(model, err))
            continue;
        const struct payload_time copy = { arena_strdup(&model->arena, time->events, err),
                                           arena_strdup(&model->arena, time->field, err), time->frequency };
        stream->payload_time = failed(err) ? NULL : arena_copy(&model->arena, &copy, sizeof copy, err);
        stream->clock = clock;
    }
    return !failed(err);
}
