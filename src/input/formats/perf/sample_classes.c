/* The class of an attribute's samples, with the fields that `perf data convert` gives it. samples.c writes
 * them in the same order. */
#include "input/formats/perf/reading.h"

static const struct sample_field {
    const char *name;
    uint64_t sampled_by;
    struct integer_type type;
} sample_fields[] = {
    { "perf_ip", SAMPLE_IP, { .bytes = 8, .is_hexadecimal = true } },
    { "perf_tid", SAMPLE_TID, { .bytes = 4, .is_signed = true } },
    { "perf_pid", SAMPLE_TID, { .bytes = 4, .is_signed = true } },
    { "perf_id", SAMPLE_ID | SAMPLE_IDENTIFIER, { .bytes = 8 } },
    { "perf_stream_id", SAMPLE_STREAM_ID, { .bytes = 8 } },
    { "perf_period", SAMPLE_PERIOD | SAMPLE_READ, { .bytes = 8 } },
    { "perf_weight", SAMPLE_WEIGHT, { .bytes = 8 } },
    { "perf_data_src", SAMPLE_DATA_SRC, { .bytes = 8 } },
    { "perf_transaction", SAMPLE_TRANSACTION, { .bytes = 8 } },
};

/* The elements keep the byte order of the file. */
static void declare_words(struct perf_reading *perf, struct field_class *payload, const char *count_name,
                          const char *name, unsigned bytes)
{
    struct model *model = perf->model;
    runnel_error *err = perf->err;
    const struct integer_type word = { .bytes = bytes,
                                       .is_hexadecimal = true,
                                       .big_endian = perf->big_endian };
    declare_member(model, payload, count_name,
                   declare_integer(model, (struct integer_type){ .bytes = 4 }, err), err);
    declare_member(model, payload, name,
                   declare_sequence(model, declare_integer(model, word, err), count_name, err), err);
}

/* Returns false if there is no format that can be used. */
static bool declare_tracepoint(struct perf_reading *perf, struct attribute *attribute,
                               struct field_class *payload)
{
    struct arena *arena = &perf->model->arena;
    const struct format_text *format = attribute->config <= UINT32_MAX
                                           ? tracing_data_format(&perf->tracing, (uint32_t)attribute->config)
                                           : NULL;
    /* Many attributes may name one format. */
    if (!format || !perf_admit_feature_bytes(perf, format->text.size))
        return false;
    runnel_error fault = { 0 };
    const size_t own_members = payload->member_count;
    const struct tracepoint *tracepoint = tracepoint_parse(arena, (const char *)format->text.data,
                                                           format->text.size, perf->tracing.abi, &fault);
    if (tracepoint && !attribute->name)
        attribute->name = arena_printf(arena, perf->err, "%s:%s", format->system, tracepoint->name);
    if (tracepoint && tracepoint_declare(tracepoint, perf->model, payload, &fault)) {
        attribute->tracepoint = tracepoint;
        return true;
    }
    payload->member_count = own_members;
    if (fault.code == RUNNEL_NO_MEMORY)
        return fail_memory(perf->err);
    perf_report_damage(perf, perf->recording->source.path, RUNNEL_NO_OFFSET, format->text.size,
                       "the format of a tracepoint cannot be read: %s", fault.message);
    return false;
}

bool perf_declare_sample(struct perf_reading *perf, struct attribute *attribute)
{
    struct model *model = perf->model;
    const uint64_t sampled = attribute->sample_type;
    struct field_class *payload = declare_structure(model, perf->err);
    for (const struct sample_field *field = sample_fields; field < sample_fields + COUNT_OF(sample_fields);
         field++)
        if (sampled & field->sampled_by)
            declare_member(model, payload, field->name, declare_integer(model, field->type, perf->err),
                           perf->err);
    if (sampled & SAMPLE_CALLCHAIN)
        declare_words(perf, payload, "perf_callchain_size", "perf_callchain", 8);
    if (failed(perf->err))
        return false;
    /* A member of a group that is only read has a count, and no payload of its own. */
    const bool has_payload = (sampled & SAMPLE_RAW) && (attribute->period || !(sampled & SAMPLE_READ));
    if (has_payload && attribute->type == TYPE_TRACEPOINT && !declare_tracepoint(perf, attribute, payload))
        attribute->raw_unit = 1;
    if (has_payload && attribute->type == TYPE_SOFTWARE && attribute->config == SOFTWARE_BPF_OUTPUT)
        attribute->raw_unit = 4;
    if (attribute->raw_unit)
        declare_words(perf, payload, "raw_len", "raw_data", attribute->raw_unit);
    if (!attribute->name)
        attribute->name = perf_default_name(perf, attribute);
    attribute->cls = perf_add_class(perf, sampled & SAMPLE_CPU, attribute->name, payload);
    return attribute->cls != NULL;
}
