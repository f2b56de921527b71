/* From the ring buffer's timestamps to the times that trace-cmd reports. */
#ifndef INPUT_FORMATS_FTRACE_CLOCK_H
#define INPUT_FORMATS_FTRACE_CLOCK_H

#include "ctf/model/model.h"
#include "input/formats/tracing_data.h"

/* How far a guest's clock was from its host's, at one time of the guest's. */
struct shift_sample {
    uint64_t time, offset, scale, scale_fraction_bits;
};

struct cpu_shifts {
    struct shift_sample *samples; /* In order of time. */
    size_t count;
};

/* The steps apply in this order. A zeroed one changes nothing. */
struct time_correction {
    struct cpu_shifts *cpus;
    size_t cpu_count;
    bool interpolates;
    uint32_t multiplier, shift; /* From the processor's ticks to nanoseconds. */
    uint64_t offset;            /* In nanoseconds, as two's complement. It goes in the clock class. */
    bool is_from_epoch;
};

bool time_correction_read_shifts(struct time_correction *correction, struct byte_cursor *data,
                                 struct arena *arena, runnel_error *err);

static inline bool time_correction_is_needed(const struct time_correction *correction)
{
    return correction->cpu_count || correction->multiplier;
}

uint64_t time_correct(const struct time_correction *correction, uint32_t cpu, uint64_t time);

/* Whether the corrected times of one of ftrace's clocks, such as "mono", count no known unit. */
bool trace_clock_lacks_unit(const char *name, const struct time_correction *correction);

/* Finds that clock in the model, or adds it. */
const struct clock_class *trace_clock_declare(struct model *model, const char *name,
                                              const struct time_correction *correction, runnel_error *err);

#endif
