#include "input/formats/ftrace/clock.h"

#include "base/wide.h"

#include <stdlib.h>

enum { SHIFTS_INTERPOLATE = 1, NANOSECONDS = 1000000000, USER_HZ = 100, MOST_CLOCKS = 16 };

static int compare_samples(const void *left, const void *right)
{
    const struct shift_sample *a = left, *b = right;
    return COMPARE(a->time, b->time);
}

/* The option holds a CPU's times, then its offsets, then its scales. */
static bool read_samples(struct cpu_shifts *cpu, struct byte_cursor *data, struct arena *arena,
                         runnel_error *err)
{
    const uint64_t count = take_number(data, 4);
    data->is_short |= count > data->rest.size / (3 * sizeof(uint64_t));
    cpu->count = data->is_short ? 0 : (size_t)count;
    if (!(cpu->samples = ARENA_NEW(arena, struct shift_sample, cpu->count + 1, err)))
        return false;
    for (size_t i = 0; i < cpu->count; i++)
        cpu->samples[i].time = take_number(data, 8);
    for (size_t i = 0; i < cpu->count; i++)
        cpu->samples[i].offset = take_number(data, 8);
    for (size_t i = 0; i < cpu->count; i++)
        cpu->samples[i].scale = take_number(data, 8);
    return true;
}

bool time_correction_read_shifts(struct time_correction *correction, struct byte_cursor *data,
                                 struct arena *arena, runnel_error *err)
{
    (void)take_number(data, 8); /* The id of the host's trace. */
    correction->interpolates = take_number(data, 4) & SHIFTS_INTERPOLATE;
    struct cpu_shifts *cpus = NULL;
    size_t count = 0;
    for (uint64_t left = take_number(data, 4); left && !data->is_short; left--) {
        struct cpu_shifts *cpu = ARENA_APPEND(arena, struct cpu_shifts, cpus, count, err);
        if (!cpu || !read_samples(cpu, data, arena, err))
            return false;
    }
    if (data->is_short)
        return fail(err, RUNNEL_INVALID, "the shifts to the host's clock are cut short");
    /* Older files end here, and their scales are whole numbers. */
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < cpus[i].count; j++)
            cpus[i].samples[j].scale_fraction_bits = take_number(data, 8);
        qsort(cpus[i].samples, cpus[i].count, sizeof *cpus[i].samples, compare_samples);
    }
    correction->cpus = cpus;
    correction->cpu_count = count;
    return true;
}

static uint64_t scale(uint64_t value, uint64_t factor, uint64_t fraction_bits)
{
    const struct wide product = wide_product(value, factor);
    const unsigned bits = fraction_bits & 63;
    return bits ? product.high << (64 - bits) | product.low >> bits : product.low;
}

static uint64_t magnitude(uint64_t value)
{
    return value >> 63 ? 0 - value : value;
}

/* Rounds as trace-cmd does: half the divisor is added, and the quotient goes toward zero. */
static uint64_t interpolate(const struct shift_sample *from, uint64_t time)
{
    const uint64_t span = from[1].time - from->time, passed = time - from->time;
    const uint64_t rise = from[1].offset - from->offset;
    if (!span)
        return 0;
    struct wide product = wide_product(magnitude(passed), magnitude(rise));
    product = wide_add((passed ^ rise) >> 63 ? wide_negate(product) : product, wide_from_u64(span / 2));
    uint64_t remainder;
    return wide_is_negative(product) ? 0 - wide_divide(wide_negate(product), span, &remainder).low
                                     : wide_divide(product, span, &remainder).low;
}

static uint64_t shift_to_host(const struct cpu_shifts *cpu, bool interpolates, uint64_t time)
{
    if (cpu->count < 2)
        return time + cpu->samples->offset;
    size_t low = 0, high = cpu->count - 1;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(cpu->samples[middle].time <= time ? &low : &high) = middle;
    }
    const struct shift_sample *sample = &cpu->samples[low];
    return scale(time, sample->scale, sample->scale_fraction_bits) + sample->offset +
           (interpolates ? interpolate(sample, time) : 0);
}

uint64_t time_correct(const struct time_correction *correction, uint32_t cpu, uint64_t time)
{
    if (cpu < correction->cpu_count)
        time = shift_to_host(&correction->cpus[cpu], correction->interpolates, time);
    return correction->multiplier ? scale(time, correction->multiplier, correction->shift) : time;
}

bool trace_clock_lacks_unit(const char *name, const struct time_correction *correction)
{
    return !correction->multiplier &&
           (!strcmp(name, "counter") || !strcmp(name, "x86-tsc") || !strcmp(name, "ppc-tb"));
}

const struct clock_class *trace_clock_declare(struct model *model, const char *name,
                                              const struct time_correction *correction, runnel_error *err)
{
    /* LTTng's name for CLOCK_MONOTONIC. TSDL needs a name that is an identifier. */
    char id[32];
    snprintf(id, sizeof id, "%s", strcmp(name, "mono") == 0 ? "monotonic" : name);
    for (char *at = id; *at; at++)
        if (*at < 'a' || *at > 'z')
            *at = at > id && digit_value(*at) < 10 ? *at : '_';
    if (model_clock(model, id))
        return model_clock(model, id);
    if (model->clock_count == MOST_CLOCKS) {
        error_set(err, RUNNEL_LIMIT, "the instances have more than the limit of %d clocks", MOST_CLOCKS);
        return NULL;
    }
    const bool counts_jiffies = strcmp(name, "uptime") == 0;
    struct clock_class clock = { .id = arena_strdup(&model->arena, id, err),
                                 .frequency = counts_jiffies ? USER_HZ : NANOSECONDS,
                                 .origin = correction->is_from_epoch ? ORIGIN_UNIX_EPOCH : ORIGIN_UNKNOWN };
    clock.identity.name = clock.id;
    const struct integer cycles =
        integer_from_i64((int64_t)correction->offset / (counts_jiffies ? NANOSECONDS / USER_HZ : 1));
    (void)clock_set_offset(&clock, 0, &cycles);
    return clock.id ? model_add_clock(model, &clock, err) : NULL;
}
