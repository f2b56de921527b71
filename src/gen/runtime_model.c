/* The user's events, put into the packets that librunnel-rt writes. */
#include "gen/runtime.h"

#include "gen/types.h"
#include "rt/layout.h"
#include "rt/tsdl.h"

/* No other text of the metadata is likely to hold these. */
#define UUID_STAND_IN "7e57ab1e-b1a2-4c5d-9e0f-0badc0ffee42"
#define SECONDS_STAND_IN "7315926048"
#define NANOSECONDS_STAND_IN "862041739"
#define PID_NAMESPACE_STAND_IN 5948260317
#define EXEC_ID_STAND_IN 6073918254
#define QUOTE(number) #number
#define TEXT_OF(number) QUOTE(number)
#define HOSTNAME_STAND_IN "host_of_the_running_program_7315"

static const char *const stand_ins[] = {
    [BLANK_UUID] = UUID_STAND_IN,
    [BLANK_OFFSET_SECONDS] = SECONDS_STAND_IN,
    [BLANK_OFFSET_NANOSECONDS] = NANOSECONDS_STAND_IN,
    [BLANK_HOSTNAME] = HOSTNAME_STAND_IN,
    [BLANK_PID_NAMESPACE] = TEXT_OF(PID_NAMESPACE_STAND_IN),
    [BLANK_EXEC_ID] = TEXT_OF(EXEC_ID_STAND_IN),
};

static const char skeleton[] = TSDL_PACKETS(UUID_STAND_IN, SECONDS_STAND_IN, NANOSECONDS_STAND_IN);

static bool refuse_field(const struct model *given, const struct field_class *cls, const char *why,
                         runnel_error *err)
{
    struct buffer path = { 0 };
    field_print_path(&path, cls);
    error_set(err, RUNNEL_UNSUPPORTED, "the runtime option cannot write the %s field \"%s\": %s",
              scope_name(cls->scope), buffer_text(&path), why);
    if (given->source.size)
        error_locate_in_text(err, &given->source, cls->source_offset);
    buffer_free(&path);
    return false;
}

/* With no alignment above a byte, an event means the same wherever in a packet it lands. */
static struct field_class *packed(struct model *model, const struct field_class *cls, runnel_error *err)
{
    struct field_class *copy = cls && !failed(err) ? field_copy(&model->arena, cls, err) : NULL;
    if (!copy)
        return NULL;
    copy->alignment = MIN(copy->alignment, 8);
    copy->roles &= ROLE_RESERVED;
    copy->clock = NULL;
    copy->inline_length = packed(model, cls->inline_length, err);
    for (size_t i = 0; i < cls->member_count; i++)
        copy->members[i].cls = packed(model, cls->members[i].cls, err);
    if (cls->location && cls->location->target_count &&
        cls->location->targets[0]->scope < SCOPE_COMMON_CONTEXT)
        refuse_field(model, cls, "its length or selector is in a header, which the runtime replaces", err);
    return copy;
}

static bool check_replaced_scopes(const struct model *given, runnel_error *err)
{
    if (given->stream_count != 1)
        return fail(err, RUNNEL_UNSUPPORTED,
                    "the runtime option gives each thread one stream, so it needs one data stream type, not "
                    "%zu; a program "
                    "may have several tracers",
                    given->stream_count);
    const struct field_class *roots[] = { given->packet_header, given->streams[0]->packet_context,
                                          given->streams[0]->event_header };
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        for (size_t k = 0; roots[i] && k < roots[i]->member_count; k++)
            if (member_has_value(roots[i], &roots[i]->members[k]) &&
                !(roots[i]->members[k].cls->roles & ROLE_STREAM_ID))
                return refuse_field(given, roots[i]->members[k].cls,
                                    "the runtime fills in this scope; move the field to the common context",
                                    err);
    return true;
}

static struct field_class *declared(const struct field_class *instance)
{
    return (struct field_class *)instance->declaration;
}

static void add_classes(struct model *model, const struct model *frame, const struct model *given,
                        runnel_error *err)
{
    const struct stream_class *own = given->streams[0];
    const struct stream_class wanted = {
        .identity = own->identity,
        .attributes = own->attributes,
        .clock = frame->streams[0]->clock,
        .packet_context = declared(frame->streams[0]->packet_context),
        .event_header = declared(frame->streams[0]->event_header),
        .common_context = packed(model, own->common_context, err),
    };
    const struct stream_class *stream = failed(err) ? NULL : model_add_stream(model, &wanted, err);
    for (size_t i = 0; i < given->event_count && !failed(err); i++) {
        struct event_class event = *given->events[i];
        event.specific_context = packed(model, event.specific_context, err);
        event.payload = packed(model, event.payload, err);
        if (!failed(err))
            model_add_event(model, stream, &event, err);
    }
}

static void add_environment(struct model *model, const struct model *given, runnel_error *err)
{
    static const struct env_entry own[] = {
        { .name = "hostname", .text = HOSTNAME_STAND_IN },
        { .name = "domain", .text = "user" },
        { .name = "tracer_name", .text = "runnel-rt" },
        { .name = "pid_ns", .number = { .low = PID_NAMESPACE_STAND_IN } },
        { .name = "exec_id", .number = { .low = EXEC_ID_STAND_IN } },
    };
    for (size_t i = 0; i < given->env_count + COUNT_OF(own) && !failed(err); i++)
        model_add_env(model, i < given->env_count ? &given->env[i] : &own[i - given->env_count], err);
}

struct model *runtime_model(const struct model *given, enum metadata_language language, runnel_error *err)
{
    if (language == METADATA_CTF2_PROP)
        error_set(err, RUNNEL_USAGE, "the runtime option writes ctf1 or ctf2");
    if (failed(err) || !check_replaced_scopes(given, err))
        return NULL;
    struct model *model = metadata_parse("", skeleton, sizeof skeleton - 1, NULL, err);
    if (!model)
        return NULL;
    /* The skeleton's stream class only pins its parts. */
    const struct model frame = *model;
    model->streams = NULL;
    model->stream_count = 0;
    model->streams_by_id = (struct map){ 0 };
    model->source = given->source;
    model->attributes = given->attributes;
    /* CTF 2 would also spell the UUID as numbers. The trace's unique id is enough. */
    model->has_uuid = language == METADATA_CTF1;
    add_environment(model, given, err);
    add_classes(model, &frame, given, err);
    if (!failed(err))
        return model;
    model_free(model);
    return NULL;
}

bool runtime_make_blanks(struct buffer *metadata, runnel_error *err)
{
    for (size_t i = 0; i < metadata->size; i++)
        if ((unsigned char)metadata->data[i] <= LAST_BLANK)
            return fail(err, RUNNEL_UNSUPPORTED,
                        "the runtime option cannot hold a control character in a name or a text");
    for (size_t blank = BLANK_UUID; blank < COUNT_OF(stand_ins); blank++) {
        size_t size = strlen(stand_ins[blank]);
        char *found = strstr(buffer_text(metadata), stand_ins[blank]);
        if (!buffer_check(metadata, err))
            return false;
        if (!found || strstr(found + 1, stand_ins[blank]))
            return fail(err, RUNNEL_UNSUPPORTED, "the runtime option reserves the text \"%s\"",
                        stand_ins[blank]);
        *found = (char)blank;
        memmove(found + 1, found + size, strlen(found + size));
        metadata->size -= size - 1;
    }
    return true;
}
