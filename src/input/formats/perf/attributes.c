/* The events that were asked for, and the ids by which records name them. */
#include "input/formats/perf/reading.h"

#include <inttypes.h>

enum { LEAST_ATTRIBUTE_BYTES = 64, KNOWN_ATTRIBUTE_BYTES = 96, FLAGS_OFFSET = 40, MOST_NAME_BYTES = 4096 };
enum { FLAG_INHERIT = 1, FLAG_SAMPLE_ID_ALL = 18, FLAG_USE_CLOCK_ID = 25, FLAG_CONTEXT_SWITCH = 26 };

/* The flags are C bitfields, which a big-endian compiler fills from the top of each byte. */
static bool has_flag(const struct perf_reading *perf, const uint8_t *attribute, unsigned bit)
{
    return attribute[FLAGS_OFFSET + bit / 8] >> (perf->big_endian ? 7 - bit % 8 : bit % 8) & 1;
}

/* The structure grows with the kernel. What an old one lacks is zero, and what a new one adds is ignored. */
struct attribute *perf_add_attribute(struct perf_reading *perf, struct byte_run bytes)
{
    uint8_t known[KNOWN_ATTRIBUTE_BYTES] = { 0 };
    if (bytes.size < LEAST_ATTRIBUTE_BYTES)
        return NULL;
    if (perf->attribute_count == PERF_MOST_ATTRIBUTES) {
        error_set(perf->err, RUNNEL_LIMIT, "the recording has more than the limit of %d kinds of event",
                  PERF_MOST_ATTRIBUTES);
        return NULL;
    }
    struct attribute *attribute = ARENA_NEW(&perf->arena, struct attribute, 1, perf->err);
    if (!attribute ||
        !ARENA_PUSH(&perf->arena, perf->attributes, perf->attribute_count, attribute, perf->err))
        return NULL;
    memcpy(known, bytes.data, MIN(bytes.size, sizeof known));
    *attribute = (struct attribute){
        .type = load_u32(known, perf->big_endian),
        .config = perf_u64(perf, known + 8),
        .period = perf_u64(perf, known + 16),
        .sample_type = perf_u64(perf, known + 24),
        .read_format = perf_u64(perf, known + 32),
        .is_inherited = has_flag(perf, known, FLAG_INHERIT),
        .has_trailer = has_flag(perf, known, FLAG_SAMPLE_ID_ALL),
        .has_clock_id = has_flag(perf, known, FLAG_USE_CLOCK_ID),
        .branch_sample_type = perf_u64(perf, known + 72),
        .user_registers = perf_u64(perf, known + 80),
        .clock_id = (int32_t)load_u32(known + 92, perf->big_endian),
    };
    attribute->head_bytes = bytes_of_fields(attribute->sample_type & SAMPLE_HEAD);
    perf->has_switch_records |= has_flag(perf, known, FLAG_CONTEXT_SWITCH);
    const uint64_t first = perf->attributes[0]->sample_type;
    perf->id_offset = first & SAMPLE_IDENTIFIER
                          ? 0
                          : bytes_of_fields(first & (SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR));
    return attribute;
}

bool perf_add_id(struct perf_reading *perf, struct attribute *attribute, uint64_t id)
{
    if (++perf->id_count > PERF_MOST_IDS)
        return fail(perf->err, RUNNEL_LIMIT, "the recording has more than the limit of %d counters",
                    PERF_MOST_IDS);
    if (perf_counter(perf, id))
        return true;
    struct perf_counter *counter = ARENA_NEW(&perf->arena, struct perf_counter, 1, perf->err);
    if (!counter)
        return false;
    *counter = (struct perf_counter){ .id = id, .attribute = attribute, .cpu = SPOOL_NO_CPU };
    return map_put(&perf->counters, &perf->arena, &counter->id, sizeof id, counter, perf->err);
}

bool perf_add_ids(struct perf_reading *perf, struct attribute *attribute, struct byte_run ids)
{
    for (size_t i = 0; i < ids.size / 8; i++)
        if (!perf_add_id(perf, attribute, perf_u64(perf, ids.data + 8 * i)))
            return false;
    return true;
}

bool perf_name_attribute(struct perf_reading *perf, struct attribute *attribute, struct byte_run name)
{
    const size_t size =
        name.size ? strnlen((const char *)name.data, MIN(name.size, (size_t)MOST_NAME_BYTES)) : 0;
    if (!size)
        return true;
    return perf_admit_feature_bytes(perf, size) &&
           (attribute->name = arena_copy(&perf->model->arena, name.data, size, perf->err)) != NULL;
}

/* For a file that has lost its names. NULL with `err` set. */
const char *perf_default_name(struct perf_reading *perf, const struct attribute *attribute)
{
    static const char *const hardware[] = {
        "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
        "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
    };
    static const char *const software[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
    };
    struct arena *arena = &perf->model->arena;
    if (attribute->type == TYPE_HARDWARE && attribute->config < COUNT_OF(hardware))
        return hardware[attribute->config];
    if (attribute->type == TYPE_SOFTWARE && attribute->config < COUNT_OF(software))
        return software[attribute->config];
    if (attribute->type == TYPE_TRACEPOINT)
        return arena_printf(arena, perf->err, "tracepoint_%" PRIu64, attribute->config);
    return arena_printf(arena, perf->err, "type_%" PRIu32 "_config_0x%" PRIx64, attribute->type,
                        attribute->config);
}
