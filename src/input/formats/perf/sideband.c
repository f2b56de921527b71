/* The kernel's records other than samples: threads, mappings, switches and losses. */
#include "base/text.h"
#include "input/formats/perf/reading.h"

enum sideband_kind {
    COMM,
    FORK,
    EXIT,
    MMAP,
    MMAP2,
    NAMESPACES,
    SWITCH_IN,
    SWITCH_OUT,
    CPU_SWITCH_IN,
    CPU_SWITCH_OUT,
};

enum value_type { U32, S32, U64, ADDRESS, FLAG, TEXT };

static const struct integer_type integer_types[] = {
    [U32] = { .bytes = 4 },  [S32] = { .bytes = 4, .is_signed = true },
    [U64] = { .bytes = 8 },  [ADDRESS] = { .bytes = 8, .is_hexadecimal = true },
    [FLAG] = { .bytes = 1 },
};

enum { MOST_FIELDS = 9, NAMESPACE_COUNT = 7 };

struct sideband_field {
    const char *name;
    enum value_type type;
};

/* Each list ends with a zeroed row. Where `perf data convert` has the event, its fields come first. */
static const struct sideband_field comm_fields[] = { { "pid", U32 },
                                                     { "tid", U32 },
                                                     { "comm", TEXT },
                                                     { "exec", FLAG },
                                                     { 0 } },
                                   task_fields[] = { { "pid", U32 },  { "ppid", U32 }, { "tid", U32 },
                                                     { "ptid", U32 }, { "time", U64 }, { 0 } },
                                   mmap_fields[] = { { "pid", U32 },        { "tid", U32 },
                                                     { "start", ADDRESS },  { "filename", TEXT },
                                                     { "length", ADDRESS }, { "offset", ADDRESS },
                                                     { "build_id", TEXT },  { 0 } },
                                   namespace_fields[] = { { "pid", U32 },       { "tid", U32 },
                                                          { "net_ns", U64 },    { "uts_ns", U64 },
                                                          { "ipc_ns", U64 },    { "pid_ns", U64 },
                                                          { "user_ns", U64 },   { "mnt_ns", U64 },
                                                          { "cgroup_ns", U64 }, { 0 } },
                                   in_fields[] = { { "perf_tid", S32 }, { "perf_pid", S32 }, { 0 } },
                                   out_fields[] = { { "perf_tid", S32 },
                                                    { "perf_pid", S32 },
                                                    { "preempted", FLAG },
                                                    { 0 } },
                                   cpu_in_fields[] = { { "perf_tid", S32 },
                                                       { "perf_pid", S32 },
                                                       { "prev_tid", S32 },
                                                       { "prev_pid", S32 },
                                                       { 0 } },
                                   cpu_out_fields[] = { { "perf_tid", S32 },   { "perf_pid", S32 },
                                                        { "next_tid", S32 },   { "next_pid", S32 },
                                                        { "preempted", FLAG }, { 0 } };

static const struct sideband_class {
    const char *name;
    const struct sideband_field *fields;
} sideband_classes[SIDEBAND_CLASS_COUNT] = {
    [COMM] = { "perf_comm", comm_fields },
    [FORK] = { "perf_fork", task_fields },
    [EXIT] = { "perf_exit", task_fields },
    [MMAP] = { "perf_mmap", mmap_fields },
    [MMAP2] = { "perf_mmap2", mmap_fields },
    [NAMESPACES] = { "perf_namespaces", namespace_fields },
    [SWITCH_IN] = { "perf_switch_in", in_fields },
    [SWITCH_OUT] = { "perf_switch_out", out_fields },
    [CPU_SWITCH_IN] = { "perf_switch_in", cpu_in_fields },
    [CPU_SWITCH_OUT] = { "perf_switch_out", cpu_out_fields },
};

/* The values of an event's fields: its integers in order, and its texts in order. */
struct sideband_values {
    uint64_t numbers[MOST_FIELDS];
    const char *texts[2];
};

static const struct event_class *declare_class(struct perf_reading *perf, enum sideband_kind kind,
                                               bool has_cpu)
{
    struct model *model = perf->model;
    struct field_class *payload = declare_structure(model, perf->err);
    for (const struct sideband_field *field = sideband_classes[kind].fields; field->name; field++)
        declare_member(model, payload, field->name,
                       field->type == TEXT ? declare_string(model, perf->err)
                                           : declare_integer(model, integer_types[field->type], perf->err),
                       perf->err);
    return perf_add_class(perf, has_cpu, sideband_classes[kind].name, payload);
}

static bool spool_sideband(struct perf_reading *perf, enum sideband_kind kind, uint32_t cpu, uint64_t time,
                           const struct sideband_values *values)
{
    const struct event_class **cls = &perf->sideband_classes[cpu != SPOOL_NO_CPU][kind];
    if (!*cls && !(*cls = declare_class(perf, kind, cpu != SPOOL_NO_CPU)))
        return false;
    size_t room = sizeof values->numbers;
    for (size_t i = 0; i < COUNT_OF(values->texts) && values->texts[i]; i++)
        room += strlen(values->texts[i]) + 1;
    struct spool_stream *stream = perf_stream(perf, cpu);
    uint8_t *to = stream ? spool_begin_event(stream, room, perf->err) : NULL;
    if (!to)
        return false;
    const uint64_t *number = values->numbers;
    const char *const *text = values->texts;
    for (const struct sideband_field *field = sideband_classes[kind].fields; field->name; field++)
        if (field->type != TEXT)
            to = put_integer(to, *number++, integer_types[field->type].bytes);
        else if (*text)
            to = (uint8_t *)stpcpy((char *)to, *text++) + 1;
    spool_end_event(stream, (uint32_t)(*cls)->id, time, to);
    /* simpleperf dates a mapping of compiled Java by when it was compiled, which may be days earlier. */
    if (kind != MMAP2 || !perf->is_of_simpleperf)
        perf_note_time(perf, time);
    return true;
}

/* One of these records, with its trailer taken off. */
struct sideband {
    const struct perf_record *record;
    struct byte_cursor body;
    struct stamp stamp;
    const struct perf_counter *counter; /* NULL if it is not known. */
};

/* What describes a thread is of no CPU, so that it adds none to those that were recorded. */
static bool describe(struct perf_reading *perf, const struct sideband *sideband, enum sideband_kind kind,
                     const struct sideband_values *values)
{
    return !sideband->body.is_short && spool_sideband(perf, kind, SPOOL_NO_CPU, sideband->stamp.time, values);
}

static void take_numbers(struct byte_cursor *body, uint64_t *numbers, size_t count, unsigned bytes)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = take_number(body, bytes);
}

static bool take_comm(struct perf_reading *perf, struct sideband *sideband)
{
    struct sideband_values values = { .numbers[2] = (sideband->record->misc & MISC_COMM_EXEC) != 0 };
    take_numbers(&sideband->body, values.numbers, 2, 4);
    values.texts[0] = take_string(&sideband->body);
    return describe(perf, sideband, COMM, &values);
}

static bool take_task(struct perf_reading *perf, struct sideband *sideband)
{
    struct sideband_values values = { 0 };
    take_numbers(&sideband->body, values.numbers, 4, 4);
    values.numbers[4] = take_number(&sideband->body, 8);
    if (sideband->record->type == RECORD_FORK)
        return describe(perf, sideband, FORK, &values);
    /* No switch record follows an exit, so that stands for one. */
    const uint32_t cpu = perf->has_switch_records ? sideband->stamp.cpu : SPOOL_NO_CPU;
    return !sideband->body.is_short && spool_sideband(perf, EXIT, cpu, sideband->stamp.time, &values);
}

static const char *find_build_id(const struct perf_reading *perf, const char *path)
{
    static const char kernel[] = "[kernel.kallsyms]"; /* Its mapping adds the name of a symbol. */
    const char *id = map_get_text(&perf->build_ids, starts_with(path, kernel) ? kernel : path);
    return id ? id : "";
}

static bool take_mapping(struct perf_reading *perf, struct sideband *sideband)
{
    const bool is_second = sideband->record->type == RECORD_MMAP2;
    char build_id[2 * MOST_BUILD_ID_BYTES + 1] = "";
    struct sideband_values values = { 0 };
    take_numbers(&sideband->body, values.numbers, 2, 4);
    take_numbers(&sideband->body, values.numbers + 2, 3, 8);
    /* A device and an inode, or a build id after its size; then the protection and the flags. */
    const struct byte_run file = take_bytes(&sideband->body, is_second ? 32 : 0);
    if (file.size && (sideband->record->misc & MISC_MMAP_BUILD_ID))
        build_id_print(file.data + 4, file.data[0], build_id);
    values.texts[0] = take_string(&sideband->body);
    values.texts[1] = *build_id ? build_id : find_build_id(perf, values.texts[0]);
    return describe(perf, sideband, is_second ? MMAP2 : MMAP, &values);
}

static bool take_namespaces(struct perf_reading *perf, struct sideband *sideband)
{
    struct sideband_values values = { 0 };
    take_numbers(&sideband->body, values.numbers, 2, 4);
    const uint64_t count = take_number(&sideband->body, 8);
    for (size_t i = 0; i < MIN(count, (uint64_t)NAMESPACE_COUNT); i++) {
        take_number(&sideband->body, 8); /* The device. A namespace goes by its inode. */
        values.numbers[2 + i] = take_number(&sideband->body, 8);
    }
    return describe(perf, sideband, NAMESPACES, &values);
}

static bool take_switch(struct perf_reading *perf, struct sideband *sideband)
{
    const bool is_cpu_wide = sideband->record->type == RECORD_SWITCH_CPU_WIDE;
    const bool is_out = sideband->record->misc & MISC_SWITCH_OUT;
    const struct stamp *stamp = &sideband->stamp;
    struct sideband_values values = { .numbers = { stamp->tid, stamp->pid } };
    if (is_cpu_wide) {
        values.numbers[3] = take_number(&sideband->body, 4);
        values.numbers[2] = take_number(&sideband->body, 4);
    }
    values.numbers[is_cpu_wide ? 4 : 2] = (sideband->record->misc & MISC_SWITCH_PREEMPTED) != 0;
    const enum sideband_kind kind = is_cpu_wide ? (is_out ? CPU_SWITCH_OUT : CPU_SWITCH_IN)
                                    : is_out    ? SWITCH_OUT
                                                : SWITCH_IN;
    return !sideband->body.is_short && spool_sideband(perf, kind, stamp->cpu, stamp->time, &values);
}

static bool take_loss(struct perf_reading *perf, struct sideband *sideband)
{
    take_number(&sideband->body, 8); /* The id of the event that came next. */
    const uint64_t count = take_number(&sideband->body, 8);
    if (sideband->body.is_short)
        return false;
    struct cpu_stream *cpu = perf_cpu(perf, sideband->stamp.cpu);
    cpu->placed_losses = add_saturating(cpu->placed_losses, count);
    perf->loss_stamp = sideband->stamp;
    perf->loss_count = count;
    return true;
}

/* With a time, the hardware dropped samples. Without one, it is a total that perf wrote at the end. */
static bool take_lost_samples(struct perf_reading *perf, struct sideband *sideband)
{
    const uint64_t count = take_number(&sideband->body, 8);
    if (sideband->body.is_short || (sideband->record->misc & MISC_LOST_TO_FILTER))
        return !sideband->body.is_short;
    if (sideband->stamp.time)
        return perf_add_loss(perf, &sideband->stamp, count);
    const bool has_cpu = sideband->counter && sideband->stamp.cpu != SPOOL_NO_CPU;
    struct cpu_stream *cpu = perf_cpu(perf, has_cpu ? sideband->counter->cpu : SPOOL_NO_CPU);
    cpu->total_losses = add_saturating(cpu->total_losses, count);
    return true;
}

static const struct perf_counter *find_counter(struct perf_reading *perf, const struct perf_record *record)
{
    const uint64_t sampled = perf->attributes[0]->sample_type;
    const size_t from_end = sampled & SAMPLE_IDENTIFIER
                                ? 8
                                : bytes_of_fields(sampled & (SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_CPU));
    if (!(sampled & (SAMPLE_ID | SAMPLE_IDENTIFIER)) || record->size < from_end)
        return NULL;
    return perf_counter(perf, perf_u64(perf, record->body + record->size - from_end));
}

/* A record with no time of its own gets that of the one before. */
static bool take_trailer(struct perf_reading *perf, struct sideband *sideband)
{
    const struct perf_record *record = sideband->record;
    struct stamp *stamp = &sideband->stamp;
    *stamp = (struct stamp){
        .pid = UINT32_MAX, .tid = UINT32_MAX, .cpu = SPOOL_NO_CPU, .time = perf->recent_time
    };
    if (!perf->attribute_count || !perf->attributes[0]->has_trailer)
        return true;
    sideband->counter = find_counter(perf, record);
    const uint64_t sampled =
        (sideband->counter ? sideband->counter->attribute : perf->attributes[0])->sample_type;
    const size_t size = bytes_of_fields(sampled & SAMPLE_TRAILER);
    if (record->size < size)
        return false;
    const uint8_t *at = record->body + record->size - size;
    sideband->body.rest.size -= size;
    if (sampled & SAMPLE_TID) {
        stamp->pid = load_u32(at, perf->big_endian);
        stamp->tid = load_u32(at + 4, perf->big_endian);
    }
    if (sampled & SAMPLE_TIME)
        stamp->time = perf_u64(perf, at + bytes_of_fields(sampled & SAMPLE_TID));
    if (sampled & SAMPLE_CPU)
        stamp->cpu = load_u32(at + size - bytes_of_fields(sampled & (SAMPLE_CPU | SAMPLE_IDENTIFIER)),
                              perf->big_endian);
    /* To perf, all ones means no time too. */
    stamp->time = stamp->time == UINT64_MAX ? 0 : stamp->time;
    return cpu_is_valid(stamp->cpu);
}

bool perf_take_sideband(struct perf_reading *perf, const struct perf_record *record)
{
    static bool (*const takers[RECORD_KERNEL_END])(struct perf_reading *, struct sideband *) = {
        [RECORD_MMAP] = take_mapping,
        [RECORD_LOST] = take_loss,
        [RECORD_COMM] = take_comm,
        [RECORD_EXIT] = take_task,
        [RECORD_FORK] = take_task,
        [RECORD_MMAP2] = take_mapping,
        [RECORD_LOST_SAMPLES] = take_lost_samples,
        [RECORD_SWITCH] = take_switch,
        [RECORD_SWITCH_CPU_WIDE] = take_switch,
        [RECORD_NAMESPACES] = take_namespaces,
    };
    struct sideband sideband = { .record = record, .body = perf_cursor(perf, record->body, record->size) };
    if (!takers[record->type])
        return perf_place_loss(perf, 0);
    return take_trailer(perf, &sideband) && perf_place_loss(perf, sideband.stamp.time) &&
           takers[record->type](perf, &sideband);
}
