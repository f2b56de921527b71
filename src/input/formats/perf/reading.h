/* The state of one pass over a perf.data, which the files of this folder share.
 *
 * Records are taken in the order of the file, and the spool sorts their events. So rounds, the files of
 * several threads and buffers that run backwards need no care here. */
#ifndef INPUT_FORMATS_PERF_READING_H
#define INPUT_FORMATS_PERF_READING_H

#include "input/formats/declare.h"
#include "input/formats/format.h"
#include "input/formats/perf/abi.h"
#include "input/formats/tracing_data.h"

enum {
    PERF_MOST_ATTRIBUTES = 1 << 14,
    PERF_MOST_IDS = 1 << 20,
    PERF_MOST_CPUS = SPOOL_MOST_STREAMS - 1,
    PERF_MOST_FEATURE_BYTES = 64 << 20, /* Of all those that are read. */
    PERF_MOST_GROWTH = 256,             /* Events may take so many times the bytes of the file. */
    PERF_MOST_INFLATION = 4096,
    PERF_GRACE_BYTES = 64 << 20, /* Added to the last two limits. */
};

/* One event that was asked for. */
struct attribute {
    uint32_t type;
    uint64_t config, period, sample_type, read_format, branch_sample_type, user_registers;
    bool is_inherited, has_trailer, has_clock_id;
    int32_t clock_id;
    size_t head_bytes;
    const char *name; /* In the model's arena; NULL until the file tells it. */

    /* Set when its class is declared. */
    const struct event_class *cls;
    const struct tracepoint *tracepoint;
    unsigned raw_unit; /* Not 0: the payload is given undecoded, as integers of so many bytes. */
};

/* One attribute, as it was opened on one CPU or thread. */
struct perf_counter {
    uint64_t id;
    struct attribute *attribute;
    uint32_t cpu; /* Or SPOOL_NO_CPU. */
};

struct perf_record {
    uint32_t type, misc;
    const uint8_t *body; /* After the header. */
    size_t size;         /* Of the body. */
};

/* Who, when and where. */
struct stamp {
    uint32_t pid, tid;
    uint32_t cpu; /* Or SPOOL_NO_CPU. */
    uint64_t time;
};

struct cpu_stream {
    struct spool_stream *stream;
    uint64_t placed_losses, total_losses; /* By records at their place, and by the totals at the end. */
    uint64_t gap_count;                   /* Of the recording's gaps, those that its stream has. */
};

enum { ID_CACHE_SIZE = 1024, SIDEBAND_CLASS_COUNT = 10, DEFERRED_SLOTS = 256 };

/* Samples that wait for the user's part of their call chain. */
struct deferred_samples {
    uint64_t cookie;
    struct buffer records;
};

struct perf_reading {
    struct recording *recording;
    struct model *model;
    runnel_error *err;
    struct arena arena;
    bool big_endian;

    struct attribute **attributes;
    size_t attribute_count;
    bool has_switch_records;
    struct map counters; /* By id. */
    size_t id_count;
    size_t id_offset; /* In every sample. */
    struct perf_counter *id_cache[ID_CACHE_SIZE];
    struct map counts; /* What each counter last read. */

    size_t feature_bytes;
    struct tracing_data tracing;
    struct map build_ids; /* In hexadecimal, by file name. */
    bool is_folder, is_of_simpleperf;
    struct buffer split; /* The pieces of a long record of simpleperf's. */

    const struct clock_class *clock;
    const struct stream_class *stream_classes[2];                        /* Without a CPU, and with one. */
    const struct event_class *sideband_classes[2][SIDEBAND_CLASS_COUNT]; /* The same. */
    struct cpu_stream cpus[PERF_MOST_CPUS + 1]; /* The first is for events that name no CPU. */
    uint64_t first_time, last_time, recent_time;
    struct stamp loss_stamp;
    uint64_t loss_count; /* Of a loss that waits for the next record. */
    uint64_t gap_count;  /* The places where damage took records, which may have been of any CPU. */
    struct deferred_samples deferred[DEFERRED_SLOTS];

    uint64_t hardware_trace_bytes;
    bool has_copied_stacks, has_sample_without_time;
};

static ALWAYS_INLINE uint64_t perf_u64(const struct perf_reading *perf, const uint8_t *from)
{
    return perf->big_endian ? load_be64(from) : load_le64(from);
}

static inline struct byte_cursor perf_cursor(const struct perf_reading *perf, const uint8_t *data,
                                             size_t size)
{
    return (struct byte_cursor){ .rest = { data, size }, .big_endian = perf->big_endian };
}

/* Of a set of fields that are each one word. */
static inline size_t bytes_of_fields(uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(fields);
}

/* A function that takes a record returns false if the record makes no sense, or with `err` set. */

/* attributes.c */

struct attribute *perf_add_attribute(struct perf_reading *perf, struct byte_run bytes);
bool perf_add_id(struct perf_reading *perf, struct attribute *attribute, uint64_t id);
bool perf_add_ids(struct perf_reading *perf, struct attribute *attribute, struct byte_run ids);
bool perf_name_attribute(struct perf_reading *perf, struct attribute *attribute, struct byte_run name);
const char *perf_default_name(struct perf_reading *perf, const struct attribute *attribute);

/* NULL if the id is unknown. */
static ALWAYS_INLINE struct perf_counter *perf_counter(struct perf_reading *perf, uint64_t id)
{
    struct perf_counter **cached = &perf->id_cache[id % ID_CACHE_SIZE];
    if (UNLIKELY(!*cached || (*cached)->id != id))
        *cached = map_get(&perf->counters, &id, sizeof id);
    return *cached;
}

/* features.c: what describes the recording, from a file's sections or a pipe's records. */

bool perf_wants_feature(uint64_t feature);
bool perf_take_feature(struct perf_reading *perf, uint64_t feature, struct byte_run bytes);
bool perf_take_event_types(struct perf_reading *perf, struct byte_run bytes);
bool perf_take_description(struct perf_reading *perf, const struct perf_record *record);

/* Counts memory against PERF_MOST_FEATURE_BYTES. */
bool perf_admit_feature_bytes(struct perf_reading *perf, uint64_t size);

void build_id_print(const uint8_t *id, size_t size, char text[2 * MOST_BUILD_ID_BYTES + 1]);

/* records.c */

/* Takes the records from `offset` up to `end`, and reports those that are damaged. */
bool perf_read_records(struct perf_reading *perf, const struct source *source, uint64_t offset, uint64_t end);

COLD void perf_report_damage(struct perf_reading *perf, const char *path, uint64_t offset, uint64_t bytes,
                             const char *format, ...) PRINTF_LIKE(5);

/* samples.c */

bool perf_take_sample(struct perf_reading *perf, const struct perf_record *record);
bool perf_take_deferred_chain(struct perf_reading *perf, const struct perf_record *record);
bool perf_release_deferred_samples(struct perf_reading *perf);

/* sample_classes.c */

bool perf_declare_sample(struct perf_reading *perf, struct attribute *attribute);

/* sideband.c: the kernel's other records. */

bool perf_take_sideband(struct perf_reading *perf, const struct perf_record *record);

/* streams.c */

const struct event_class *perf_add_class(struct perf_reading *perf, bool has_cpu, const char *name,
                                         struct field_class *payload);
const struct stream_class *perf_stream_class(struct perf_reading *perf, bool has_cpu);

/* Adds a CPU's stream if it is new, and a gap if records were damaged since its last event. */
struct spool_stream *perf_prepare_stream(struct perf_reading *perf, uint32_t cpu);

static ALWAYS_INLINE bool cpu_is_valid(uint32_t cpu)
{
    return cpu < PERF_MOST_CPUS || cpu == SPOOL_NO_CPU;
}

static ALWAYS_INLINE struct cpu_stream *perf_cpu(struct perf_reading *perf, uint32_t cpu)
{
    return &perf->cpus[cpu == SPOOL_NO_CPU ? 0 : cpu + 1];
}

static ALWAYS_INLINE struct spool_stream *perf_stream(struct perf_reading *perf, uint32_t cpu)
{
    const struct cpu_stream *own = perf_cpu(perf, cpu);
    return LIKELY(own->stream && own->gap_count == perf->gap_count) ? own->stream
                                                                    : perf_prepare_stream(perf, cpu);
}

/* A time of 0 marks a record that perf made up to tell the state at the start. */
static ALWAYS_INLINE void perf_note_time(struct perf_reading *perf, uint64_t time)
{
    if (UNLIKELY(!time))
        return;
    perf->recent_time = time;
    perf->first_time = MIN(perf->first_time, time);
    perf->last_time = MAX(perf->last_time, time);
}

bool perf_add_loss(struct perf_reading *perf, const struct stamp *stamp, uint64_t count);

/* The kernel writes a loss just before the first record that fits again, but has stamped that record already.
 * So a loss waits for that record, and then takes its time. */
bool perf_place_loss(struct perf_reading *perf, uint64_t next_time);

/* Adds the losses that only the totals at the end tell, and the gaps that no event follows. */
bool perf_add_last_losses(struct perf_reading *perf);

/* Events are spooled little-endian, but for a tracepoint's own fields. Each may write 8 bytes. */
static ALWAYS_INLINE uint8_t *put_integer(uint8_t *to, uint64_t value, unsigned bytes)
{
    store_le64(to, value);
    return to + bytes;
}

#endif
