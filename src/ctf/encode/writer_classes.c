/* Adding the environment, stream classes and event classes to a writer. */
#include "ctf/encode/writer.h"

#include "base/options.h"
#include "ctf/decode/clock.h"

#include <inttypes.h>

static bool can_add_classes(const runnel_writer *writer, runnel_error *err)
{
    return writer_is_usable(writer, err) &&
           (!failed(&writer->class_failure) || fail_with(err, &writer->class_failure));
}

/* `text` may be NULL. */
static bool keep_text(runnel_writer *writer, const char *text, const char **kept, runnel_error *err)
{
    *kept = text ? arena_strdup(&writer->model->arena, text, err) : NULL;
    return !text || *kept;
}

bool runnel_writer_add_env(runnel_writer *writer, const char *name, runnel_datum value, runnel_error *err)
{
    if (!can_add_classes(writer, err))
        return false;
    struct model *model = writer->model;
    struct env_entry entry = { 0 };
    if (!name || model_env(model, name))
        return fail(err, RUNNEL_USAGE, "an entry of the environment needs a name that no other has");
    if (value.kind == RUNNEL_DATUM_TEXT && !(value.size && memchr(value.as.text, 0, value.size)))
        entry.text = arena_copy(&model->arena, value.size ? value.as.text : "", value.size, err);
    else if (!datum_is_integer(&value, &model->arena, &entry.number, err))
        return fail(err, RUNNEL_INVALID,
                    "the environment holds only integers, and text with no null character");
    return !failed(err) && keep_text(writer, name, &entry.name, err) && model_add_env(model, &entry, err) &&
           writer_describe(writer, NULL, err);
}

static const struct clock_class *find_clock(runnel_writer *writer, const runnel_stream_class_opts *opts,
                                            runnel_error *err)
{
    struct clock_class clock = {
        .id = opts->clock_name ? opts->clock_name : "default",
        .frequency = opts->clock_frequency ? opts->clock_frequency : NS_PER_SECOND,
        .origin = opts->flags & RUNNEL_CLOCK_UNKNOWN_ORIGIN ? ORIGIN_UNKNOWN : ORIGIN_UNIX_EPOCH,
    };
    if (!clock_set_offset(&clock, opts->clock_offset_seconds,
                          &(struct integer){ .low = opts->clock_offset_cycles })) {
        error_set(err, RUNNEL_USAGE, "the clock's offset does not fit 64 bits of seconds");
        return NULL;
    }
    const struct clock_class *known = model_clock(writer->model, clock.id);
    if (known &&
        (known->frequency != clock.frequency || known->origin != clock.origin ||
         known->offset_seconds != clock.offset_seconds || known->offset_cycles != clock.offset_cycles)) {
        error_set(err, RUNNEL_USAGE, "the clock \"%.100s\" already has another frequency, origin or offset",
                  clock.id);
        return NULL;
    }
    if (known || !keep_text(writer, clock.id, &clock.id, err))
        return known;
    clock.identity.name = clock.id;
    return model_add_clock(writer->model, &clock, err);
}

bool runnel_writer_add_stream_class(runnel_writer *writer, const runnel_stream_class_opts *given,
                                    uint64_t *id, runnel_error *err)
{
    runnel_stream_class_opts opts;
    struct stream_class cls = { 0 };
    if (!options_copy(&opts, sizeof opts, given, err) || !can_add_classes(writer, err))
        return false;
    if (opts.flags & ~(uint64_t)(RUNNEL_CLOCK_NONE | RUNNEL_CLOCK_UNKNOWN_ORIGIN))
        return fail(err, RUNNEL_UNSUPPORTED, "a flag is set that this version of runnel does not know");
    if (!layout_finish(opts.packet_context, writer, &cls.packet_context, err) ||
        !layout_finish(opts.common_context, writer, &cls.common_context, err))
        return false;
    cls.clock = opts.flags & RUNNEL_CLOCK_NONE ? NULL : find_clock(writer, &opts, err);
    while (model_stream(writer->model, cls.id))
        cls.id++;
    if (id)
        *id = cls.id;
    return !failed(err) && model_add_stream(writer->model, &cls, err) && writer_describe(writer, NULL, err);
}

const struct stream_class *writer_stream_class(runnel_writer *writer, uint64_t id, runnel_error *err)
{
    if (!writer->model->stream_count && !runnel_writer_add_stream_class(writer, NULL, NULL, err))
        return NULL;
    const struct stream_class *cls = model_stream(writer->model, id);
    if (!cls)
        error_set(err, RUNNEL_NOT_FOUND, "there is no stream class with id %" PRIu64, id);
    return cls;
}

static const struct event_class *add_event_class(runnel_writer *writer, const struct stream_class *stream,
                                                 struct event_class *cls, runnel_error *err)
{
    for (cls->id = stream->event_count; stream_event(stream, cls->id);)
        cls->id++;
    const struct event_class *added = model_add_event(writer->model, stream, cls, err);
    /* The model may be left with half of the class. */
    if (err->code == RUNNEL_NO_MEMORY)
        writer->class_failure = *err;
    return added && writer_describe(writer, added, err) ? added : NULL;
}

const runnel_event_class *runnel_writer_add_event_class(runnel_writer *writer, const char *name,
                                                        const runnel_layout *payload,
                                                        const runnel_event_class_opts *given,
                                                        runnel_error *err)
{
    runnel_event_class_opts opts;
    if (!options_copy(&opts, sizeof opts, given, err) || !can_add_classes(writer, err))
        return NULL;
    const struct stream_class *stream = writer_stream_class(writer, opts.stream_class_id, err);
    struct event_class cls = { .has_log_level = opts.log_level != NULL,
                               .log_level = opts.log_level ? *opts.log_level : 0 };
    if (!stream || !keep_text(writer, name, &cls.identity.name, err) ||
        !keep_text(writer, opts.emf_uri, &cls.emf_uri, err) ||
        !layout_finish(opts.context, writer, &cls.specific_context, err) ||
        !layout_finish(payload, writer, &cls.payload, err))
        return NULL;
    return (const runnel_event_class *)add_event_class(writer, stream, &cls, err);
}
