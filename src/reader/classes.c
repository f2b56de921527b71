/* The public view of the model. Its handles are the model's own structures under other names. */
#include "ctf/decode/value.h"
#include "ctf/model/model.h"

#include <runnel/classes.h>

static const struct model *model_of(const runnel_metadata *metadata)
{
    return (const struct model *)metadata;
}

static const struct clock_class *clock_of(const runnel_clock *clock)
{
    return (const struct clock_class *)clock;
}

static const struct event_class *event_of(const runnel_event_class *cls)
{
    return (const struct event_class *)cls;
}

static const struct field_class *field_of(const runnel_field_class *cls)
{
    static const struct field_class null_class = { .kind = FIELD_NULL };
    return cls ? (const struct field_class *)cls : &null_class;
}

const char *runnel_metadata_dialect(const runnel_metadata *metadata)
{
    return model_of(metadata)->dialect;
}

const uint8_t *runnel_metadata_uuid(const runnel_metadata *metadata)
{
    return model_of(metadata)->has_uuid ? model_of(metadata)->uuid : NULL;
}

const char *runnel_metadata_uid(const runnel_metadata *metadata)
{
    return model_of(metadata)->identity.uid;
}

const char *runnel_metadata_attributes(const runnel_metadata *metadata)
{
    return model_of(metadata)->attributes;
}

const char *runnel_metadata_env_name(const runnel_metadata *metadata, size_t index)
{
    const struct model *model = model_of(metadata);
    return index < model->env_count ? model->env[index].name : NULL;
}

const char *runnel_metadata_env_string(const runnel_metadata *metadata, const char *name)
{
    return model_env_text(model_of(metadata), name);
}

bool runnel_metadata_env_i64(const runnel_metadata *metadata, const char *name, int64_t *value)
{
    const struct env_entry *entry = model_env(model_of(metadata), name);
    return entry && !entry->text && integer_to_i64(&entry->number, value);
}

const runnel_clock *runnel_metadata_clock(const runnel_metadata *metadata, size_t index)
{
    const struct model *model = model_of(metadata);
    return index < model->clock_count ? (const runnel_clock *)model->clocks[index] : NULL;
}

const runnel_event_class *runnel_metadata_event_class(const runnel_metadata *metadata, size_t index)
{
    const struct model *model = model_of(metadata);
    return index < model->event_count ? (const runnel_event_class *)model->events[index] : NULL;
}

const char *runnel_clock_name(const runnel_clock *clock)
{
    return clock_of(clock)->identity.name ? clock_of(clock)->identity.name : clock_of(clock)->id;
}

uint64_t runnel_clock_frequency(const runnel_clock *clock)
{
    return clock_of(clock)->frequency;
}

void runnel_clock_offset(const runnel_clock *clock, int64_t *seconds, uint64_t *cycles)
{
    *seconds = clock_of(clock)->offset_seconds;
    *cycles = clock_of(clock)->offset_cycles;
}

bool runnel_clock_is_unix_time(const runnel_clock *clock)
{
    return clock_of(clock)->origin == ORIGIN_UNIX_EPOCH;
}

const char *runnel_clock_uid(const runnel_clock *clock)
{
    return clock_of(clock)->identity.uid;
}

const char *runnel_clock_attributes(const runnel_clock *clock)
{
    return clock_of(clock)->attributes;
}

const char *runnel_event_class_name(const runnel_event_class *cls)
{
    return event_of(cls)->identity.name;
}

uint64_t runnel_event_class_id(const runnel_event_class *cls)
{
    return event_of(cls)->id;
}

uint64_t runnel_event_class_stream_id(const runnel_event_class *cls)
{
    return event_of(cls)->stream->id;
}

bool runnel_event_class_log_level(const runnel_event_class *cls, int64_t *level)
{
    *level = event_of(cls)->log_level;
    return event_of(cls)->has_log_level;
}

const char *runnel_event_class_emf_uri(const runnel_event_class *cls)
{
    return event_of(cls)->emf_uri;
}

const char *runnel_event_class_attributes(const runnel_event_class *cls)
{
    return event_of(cls)->attributes;
}

const char *runnel_event_class_stream_attributes(const runnel_event_class *cls)
{
    return event_of(cls)->stream->attributes;
}

const runnel_clock *runnel_event_class_clock(const runnel_event_class *cls)
{
    return (const runnel_clock *)event_of(cls)->stream->clock;
}

const runnel_field_class *runnel_event_class_scope(const runnel_event_class *cls, runnel_scope scope)
{
    if ((unsigned)scope >= SCOPE_COUNT)
        return NULL;
    return (const runnel_field_class *)event_scope(event_of(cls), (enum scope)scope);
}

runnel_kind runnel_field_class_kind(const runnel_field_class *cls)
{
    static const runnel_kind kinds[] = {
        [FIELD_BIT_ARRAY] = RUNNEL_KIND_BITS,
        [FIELD_BOOLEAN] = RUNNEL_KIND_BOOLEAN,
        [FIELD_INTEGER] = RUNNEL_KIND_UNSIGNED,
        [FIELD_FLOAT] = RUNNEL_KIND_FLOAT,
        [FIELD_VAR_INTEGER] = RUNNEL_KIND_UNSIGNED,
        [FIELD_VAR_BOOLEAN] = RUNNEL_KIND_BOOLEAN,
        [FIELD_VAR_BIT_ARRAY] = RUNNEL_KIND_BITS,
        [FIELD_STRING] = RUNNEL_KIND_STRING,
        [FIELD_BLOB] = RUNNEL_KIND_BLOB,
        [FIELD_STRUCT] = RUNNEL_KIND_STRUCT,
        [FIELD_UNION] = RUNNEL_KIND_UNION,
        [FIELD_ARRAY] = RUNNEL_KIND_ARRAY,
        [FIELD_VARIANT] = RUNNEL_KIND_VARIANT,
        [FIELD_OPTIONAL] = RUNNEL_KIND_OPTIONAL,
        [FIELD_NULL] = RUNNEL_KIND_NULL,
    };
    const struct field_class *field = field_of(cls);
    if (field_is_integer(field) && field->is_signed)
        return RUNNEL_KIND_SIGNED;
    return field_is_text(field) ? RUNNEL_KIND_STRING : kinds[field->kind];
}

const char *runnel_field_class_name(const runnel_field_class *cls)
{
    const struct member *member = field_own_member(field_of(cls));
    return member ? member->name : NULL;
}

uint32_t runnel_field_class_bits(const runnel_field_class *cls)
{
    return field_has_fixed_bits(field_of(cls)) ? field_of(cls)->bits : 0;
}

unsigned runnel_field_class_base(const runnel_field_class *cls)
{
    return field_of(cls)->base ? field_of(cls)->base : 10;
}

const char *runnel_field_class_label(const runnel_field_class *cls, size_t index)
{
    return index < field_of(cls)->mapping_count ? field_of(cls)->mappings[index].label : NULL;
}

size_t runnel_field_class_range_count(const runnel_field_class *cls, size_t label)
{
    return label < field_of(cls)->mapping_count ? field_of(cls)->mappings[label].set.count : 0;
}

static const struct range *range_of(const runnel_field_class *cls, size_t label, size_t index)
{
    return index < runnel_field_class_range_count(cls, label)
               ? &field_of(cls)->mappings[label].set.ranges[index]
               : NULL;
}

bool runnel_field_class_range_u64(const runnel_field_class *cls, size_t label, size_t index, uint64_t *low,
                                  uint64_t *high)
{
    const struct range *range = range_of(cls, label, index);
    return range && integer_to_u64(&range->low, low) && integer_to_u64(&range->high, high);
}

bool runnel_field_class_range_i64(const runnel_field_class *cls, size_t label, size_t index, int64_t *low,
                                  int64_t *high)
{
    const struct range *range = range_of(cls, label, index);
    return range && integer_to_i64(&range->low, low) && integer_to_i64(&range->high, high);
}

bool runnel_field_class_length(const runnel_field_class *cls, uint64_t *length)
{
    const struct field_class *field = field_of(cls);
    *length = field->length;
    return (field->kind == FIELD_ARRAY || field->kind == FIELD_STRING || field->kind == FIELD_BLOB) &&
           field->length_kind == LENGTH_STATIC;
}

const char *runnel_field_class_attributes(const runnel_field_class *cls)
{
    return field_of(cls)->attributes;
}

const char *runnel_field_class_member_attributes(const runnel_field_class *cls)
{
    const struct member *member = field_own_member(field_of(cls));
    return member ? member->attributes : NULL;
}

bool runnel_field_class_is_bookkeeping(const runnel_field_class *cls)
{
    return field_is_bookkeeping(field_of(cls));
}

const runnel_field_class *runnel_field_class_child(const runnel_field_class *cls, size_t index)
{
    const struct field_class *field = field_of(cls);
    if (index >= field->member_count || field_is_text(field))
        return NULL;
    return (const runnel_field_class *)field->members[index].cls;
}
