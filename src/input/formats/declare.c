#include "input/formats/declare.h"

static struct field_class *declare(struct model *model, enum field_kind kind, runnel_error *err)
{
    struct field_class *cls = failed(err) ? NULL : field_new(&model->arena, kind, err);
    if (cls)
        cls->alignment = 8;
    return cls;
}

struct field_class *declare_integer(struct model *model, struct integer_type type, runnel_error *err)
{
    struct field_class *cls = declare(model, FIELD_INTEGER, err);
    if (!cls)
        return NULL;
    cls->bits = 8 * type.bytes;
    cls->is_signed = type.is_signed;
    cls->base = type.is_hexadecimal ? 16 : 10;
    cls->big_endian = type.big_endian;
    return cls;
}

struct field_class *declare_string(struct model *model, runnel_error *err)
{
    struct field_class *cls = declare(model, FIELD_STRING, err);
    if (!cls)
        return NULL;
    cls->length_kind = LENGTH_TERMINATED;
    cls->encoding = ENCODING_UTF8;
    return cls;
}

struct field_class *declare_array(struct model *model, struct field_class *element, uint64_t length,
                                  runnel_error *err)
{
    struct field_class *cls = declare(model, FIELD_ARRAY, err);
    if (!cls)
        return NULL;
    cls->members[0].cls = element;
    cls->length = length;
    return cls;
}

struct field_class *declare_sequence(struct model *model, struct field_class *element,
                                     const char *length_name, runnel_error *err)
{
    struct field_class *cls = declare_array(model, element, 0, err);
    struct location *location = cls ? ARENA_NEW(&model->arena, struct location, 1, err) : NULL;
    if (!location || !ARENA_PUSH(&model->arena, location->path, location->path_size, length_name, err))
        return NULL;
    location->start = START_RELATIVE;
    cls->length_kind = LENGTH_DYNAMIC;
    cls->location = location;
    return cls;
}

struct field_class *declare_structure(struct model *model, runnel_error *err)
{
    return declare(model, FIELD_STRUCT, err);
}

bool declare_member(struct model *model, struct field_class *structure, const char *name,
                    struct field_class *cls, runnel_error *err)
{
    const struct member member = { .name = name, .cls = cls };
    return !failed(err) &&
           ARENA_PUSH(&model->arena, structure->members, structure->member_count, member, err);
}

bool declare_env(struct model *model, const char *name, const char *text, runnel_error *err)
{
    if (failed(err) || !text || !*text || model_env(model, name))
        return !failed(err);
    const struct env_entry entry = { .name = name, .text = arena_strdup(&model->arena, text, err) };
    return entry.text && model_add_env(model, &entry, err);
}

struct special_field {
    const char *name;
    unsigned bytes;
    uint32_t role;
};

static struct field_class *declare_scope(struct model *model, const struct special_field *fields,
                                         size_t count, runnel_error *err)
{
    struct field_class *scope = declare_structure(model, err);
    for (size_t i = 0; i < count; i++) {
        struct field_class *cls =
            declare_integer(model, (struct integer_type){ .bytes = fields[i].bytes }, err);
        if (!declare_member(model, scope, fields[i].name, cls, err))
            return NULL;
        cls->roles = fields[i].role;
    }
    return scope;
}

bool declare_packet_header(struct model *model, runnel_error *err)
{
    static const struct special_field fields[] = {
        { "magic", 4, ROLE_MAGIC },
        { "stream_id", 4, ROLE_STREAM_CLASS_ID },
        { "stream_instance_id", 8, ROLE_STREAM_ID },
    };
    const struct field_class *header = declare_scope(model, fields, COUNT_OF(fields), err);
    model->major_version = 1;
    return header && model_set_packet_header(model, header, err);
}

const struct stream_class *declare_stream_class(struct model *model, const struct clock_class *clock,
                                                bool has_cpu, runnel_error *err)
{
    const struct special_field context[] = {
        { "timestamp_begin", 8, ROLE_TIMESTAMP },
        { "timestamp_end", 8, ROLE_END_TIMESTAMP },
        { "content_size", 4, ROLE_CONTENT_LENGTH },
        { "packet_size", 4, ROLE_TOTAL_LENGTH },
        { "events_discarded", 8, ROLE_DISCARDED },
        { "packet_seq_num", 4, ROLE_SEQUENCE },
        { has_cpu ? "cpu_id" : "reserved", 4, has_cpu ? 0 : ROLE_RESERVED },
    };
    static const struct special_field header[] = {
        { "timestamp", 8, ROLE_TIMESTAMP },
        { "id", 4, ROLE_EVENT_CLASS_ID },
    };
    const struct stream_class cls = {
        .id = model->stream_count,
        .clock = clock,
        .packet_context = declare_scope(model, context, COUNT_OF(context), err),
        .event_header = declare_scope(model, header, COUNT_OF(header), err),
    };
    return failed(err) ? NULL : model_add_stream(model, &cls, err);
}
