#include "convert/import_classes.h"

#include "base/suggest.h"
#include "convert/infer.h"

/* A clock cannot count below zero. So for times before the epoch, the clock's zero is put this long before
 * the epoch. */
#define EARLY_SECONDS INT64_C(9000000000)

static const struct model *model_of(const struct import_classes *classes)
{
    return (const struct model *)runnel_writer_metadata(classes->writer);
}

/* A name's key includes its null byte, so that an absent name differs from an empty one. */
static size_t key_size(const char *name)
{
    return name ? strlen(name) + 1 : 0;
}

bool import_classes_adopt(struct import_classes *classes, runnel_error *err)
{
    const struct model *model = model_of(classes);
    classes->are_given = true;
    for (size_t i = model->event_count; i-- > 0;) {
        const char *name = model->events[i]->identity.name, *key = name ? name : "";
        struct class_choice *choice = ARENA_NEW(&classes->arena, struct class_choice, 1, err);
        if (!choice)
            return false;
        *choice = (struct class_choice){ model->events[i], map_get(&classes->events, key, key_size(name)) };
        if (!map_put(&classes->events, &classes->arena, key, key_size(name), choice, err))
            return false;
    }
    return true;
}

static const struct class_choice *find_given(const struct import_classes *classes,
                                             const struct event_line *line, runnel_error *err)
{
    const char *name = line->name ? line->name->text : NULL;
    const struct class_choice *choices = map_get(&classes->events, name ? name : "", key_size(name));
    if (choices)
        return choices;
    if (!name) {
        (void)fail_in_text(err, &line->source, 0, "this event needs a \"name\"");
        return NULL;
    }
    const struct model *model = model_of(classes);
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < model->event_count; i++)
        suggest(&suggestion, model->events[i]->identity.name);
    (void)fail_in_text(err, &line->source, line->name->offset, "the metadata has no event named \"%.100s\"%s",
                       name, suggestion_hint(&suggestion));
    return NULL;
}

static bool remember(struct import_classes *classes, struct map *map, size_t size, const void *value,
                     runnel_error *err)
{
    const void *key = arena_copy(&classes->arena, classes->signature.data, size, err);
    return key && map_put(map, &classes->arena, key, size, value, err);
}

/* `size` bytes of the signature are those of the stream class. */
static const struct stream_class *infer_stream(struct import_classes *classes, const struct event_line *line,
                                               const struct inferred_shape *const *shapes, size_t size,
                                               runnel_error *err)
{
    const struct stream_class *cls = map_get(&classes->streams, classes->signature.data, size);
    if (cls)
        return cls;
    bool is_early = wide_is_negative(line->nanoseconds);
    const runnel_stream_class_opts opts = {
        .size = sizeof opts,
        .packet_context = shape_layout(shapes[PART_PACKET], classes->writer, err),
        .common_context = shape_layout(shapes[PART_CONTEXT], classes->writer, err),
        .clock_name = is_early ? "early" : NULL,
        .clock_offset_seconds = is_early ? -EARLY_SECONDS : 0,
        .flags = line->time ? 0 : RUNNEL_CLOCK_NONE,
    };
    uint64_t id;
    if (!runnel_writer_add_stream_class(classes->writer, &opts, &id, err))
        return NULL;
    cls = model_stream(model_of(classes), id);
    return remember(classes, &classes->streams, size, cls, err) ? cls : NULL;
}

static const struct class_choice *infer_event(struct import_classes *classes, const struct event_line *line,
                                              const struct inferred_shape *const *shapes, size_t stream_size,
                                              runnel_error *err)
{
    const struct stream_class *stream = infer_stream(classes, line, shapes, stream_size, err);
    struct class_choice *choice = stream ? ARENA_NEW(&classes->arena, struct class_choice, 1, err) : NULL;
    if (!choice)
        return NULL;
    const runnel_event_class_opts opts = {
        .size = sizeof opts,
        .context = shape_layout(shapes[PART_EVENT_CONTEXT], classes->writer, err),
        .stream_class_id = stream->id,
    };
    const runnel_layout *payload = shape_layout(shapes[PART_FIELDS], classes->writer, err);
    choice->cls = (const struct event_class *)runnel_writer_add_event_class(
        classes->writer, line->name ? line->name->text : NULL, payload, &opts, err);
    return choice->cls && remember(classes, &classes->events, classes->signature.size, choice, err) ? choice
                                                                                                    : NULL;
}

const struct class_choice *import_classes_for(struct import_classes *classes, const struct event_line *line,
                                              struct arena *scratch, runnel_error *err)
{
    if (classes->are_given)
        return find_given(classes, line, err);
    struct buffer *signature = &classes->signature;
    const struct inferred_shape *shapes[PART_COUNT];
    size_t stream_size = 0;
    signature->size = 0;
    buffer_add_text(signature, !line->time                           ? "none"
                               : wide_is_negative(line->nanoseconds) ? "early"
                                                                     : "timed");
    for (size_t i = 0; i < PART_COUNT; i++) {
        shapes[i] = shape_of(scratch, line->parts[i], &line->source, err);
        if (!shapes[i])
            return NULL;
        shape_sign(shapes[i], signature);
        stream_size = i == PART_CONTEXT ? signature->size : stream_size;
    }
    if (line->name)
        buffer_add(signature, line->name->text, key_size(line->name->text));
    if (!buffer_check(signature, err))
        return NULL;
    const struct class_choice *known = map_get(&classes->events, signature->data, signature->size);
    return known ? known : infer_event(classes, line, shapes, stream_size, err);
}

void import_classes_free(struct import_classes *classes)
{
    arena_free(&classes->arena);
    buffer_free(&classes->signature);
}
