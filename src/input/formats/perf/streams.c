/* The clock, a stream for each CPU, and losses. Events that name no CPU share one more stream. */
#include "input/formats/perf/reading.h"

#include <inttypes.h>

static const struct clock_class *declare_clock(struct perf_reading *perf)
{
    static const char *const names[] = {
        [0] = "realtime", [1] = "monotonic", [4] = "monotonic_raw", [7] = "boottime", [11] = "tai"
    };
    const struct attribute *first = perf->attribute_count ? perf->attributes[0] : NULL;
    const int32_t id = first && first->has_clock_id ? first->clock_id : -1;
    const char *name = id >= 0 && (size_t)id < COUNT_OF(names) && names[id] ? names[id] : "perf_clock";
    const struct clock_class clock = {
        .id = name,
        .identity.name = name,
        .frequency = 1000000000,
        .origin = id == LINUX_CLOCK_REALTIME ? ORIGIN_UNIX_EPOCH : ORIGIN_UNKNOWN,
    };
    perf->recording->is_monotonic = id == LINUX_CLOCK_MONOTONIC;
    return model_add_clock(perf->model, &clock, perf->err);
}

/* The class without a CPU comes first, so that a thread is described before its events of the same time. */
const struct stream_class *perf_stream_class(struct perf_reading *perf, bool has_cpu)
{
    if (!perf->clock && (perf->clock = declare_clock(perf)))
        perf->stream_classes[false] = declare_stream_class(perf->model, perf->clock, false, perf->err);
    if (!perf->stream_classes[has_cpu])
        perf->stream_classes[has_cpu] = declare_stream_class(perf->model, perf->clock, has_cpu, perf->err);
    return perf->stream_classes[has_cpu];
}

const struct event_class *perf_add_class(struct perf_reading *perf, bool has_cpu, const char *name,
                                         struct field_class *payload)
{
    const struct stream_class *stream = failed(perf->err) ? NULL : perf_stream_class(perf, has_cpu);
    if (!stream)
        return NULL;
    const struct event_class cls = { .id = stream->event_count, .identity.name = name, .payload = payload };
    return model_add_event(perf->model, stream, &cls, perf->err);
}

static struct spool_stream *add_stream(struct perf_reading *perf, uint32_t cpu)
{
    char name[32] = "perf_stream";
    const bool has_cpu = cpu != SPOOL_NO_CPU;
    const struct stream_class *cls = perf_stream_class(perf, has_cpu);
    if (has_cpu)
        snprintf(name, sizeof name, "perf_stream_%" PRIu32, cpu);
    return cls ? spool_add_stream(perf->recording->spool, cls, name, has_cpu ? cpu : 0, cpu, perf->err)
               : NULL;
}

struct spool_stream *perf_prepare_stream(struct perf_reading *perf, uint32_t cpu)
{
    struct cpu_stream *own = perf_cpu(perf, cpu);
    if (!own->stream && !(own->stream = add_stream(perf, cpu)))
        return NULL;
    /* Beside the streams of CPUs, the one without describes only what was there at the start. */
    const bool has_gap =
        own->gap_count != perf->gap_count && (cpu != SPOOL_NO_CPU || !perf->stream_classes[true]);
    own->gap_count = perf->gap_count;
    return !has_gap || spool_add_gap(own->stream, perf->err) ? own->stream : NULL;
}

bool perf_add_loss(struct perf_reading *perf, const struct stamp *stamp, uint64_t count)
{
    if (!count)
        return true;
    struct spool_stream *stream = perf_stream(perf, stamp->cpu);
    return stream && spool_add_loss(stream, stamp->time, count, perf->err);
}

bool perf_place_loss(struct perf_reading *perf, uint64_t next_time)
{
    const uint64_t count = perf->loss_count;
    perf->loss_count = 0;
    if (next_time)
        perf->loss_stamp.time = MIN(perf->loss_stamp.time, next_time);
    return perf_add_loss(perf, &perf->loss_stamp, count);
}

/* The kernel reports a loss with the next record that fits in the buffer. If none came, the loss is only in
 * the totals that perf reads at the end, which repeat all the others. */
bool perf_add_last_losses(struct perf_reading *perf)
{
    uint64_t placed = 0, total = 0;
    if (!perf_place_loss(perf, 0))
        return false;
    for (uint32_t i = 0; i < COUNT_OF(perf->cpus); i++) {
        if (perf->cpus[i].stream && !perf_stream(perf, i ? i - 1 : SPOOL_NO_CPU))
            return false;
        placed = add_saturating(placed, perf->cpus[i].placed_losses);
        total = add_saturating(total, perf->cpus[i].total_losses);
    }
    for (uint32_t i = COUNT_OF(perf->cpus); placed < total && i--;) {
        const struct cpu_stream *cpu = &perf->cpus[i];
        const uint64_t own = cpu->total_losses - MIN(cpu->placed_losses, cpu->total_losses);
        const uint64_t count = MIN(own, total - placed);
        const struct stamp end = { .cpu = i ? i - 1 : SPOOL_NO_CPU, .time = perf->last_time };
        if (!perf_add_loss(perf, &end, count))
            return false;
        placed += count;
    }
    return true;
}
