#include "analysis/cpu_history.h"

#include <stdlib.h>

enum { MOST_STRETCHES = 1 << 15, FINEST_RESOLUTION_NS = 1000 };

static uint64_t length_of(int64_t begin, int64_t end)
{
    return (uint64_t)end - (uint64_t)begin;
}

/* Runs of one kind with no gap between them are merged at any length, as that loses nothing. */
static bool merge(struct cpu_stretch *last, const struct cpu_stretch *next, uint64_t resolution)
{
    const struct cpu_stretch both = { MIN(last->begin, next->begin), MAX(last->end, next->end),
                                      add_saturating(last->idle, next->idle),
                                      add_saturating(last->busy, next->busy), last->cpu };
    const uint64_t length = length_of(both.begin, both.end);
    const bool is_uniform = MAX(both.idle, both.busy) == length && !MIN(both.idle, both.busy);
    if (!is_uniform && length > resolution)
        return false;
    *last = both;
    return true;
}

static void add_stretch(struct cpu_history *history, struct cpu_stretch stretch, runnel_error *err)
{
    size_t *last = ARRAY_AT(&history->last_by_cpu, size_t, stretch.cpu);
    if (!last) {
        fail_memory(err);
        return;
    }
    if ((*last && merge(&history->stretches[*last - 1], &stretch, history->resolution)) ||
        !ARRAY_RESERVE(history->stretches, history->capacity, history->count, err))
        return;
    history->stretches[history->count++] = stretch;
    *last = history->count;
}

static void coarsen(struct cpu_history *history, runnel_error *err)
{
    while (history->count > MOST_STRETCHES / 2 && history->resolution < UINT64_MAX && !failed(err)) {
        const size_t count = history->count;
        history->resolution =
            MAX(add_saturating(history->resolution, history->resolution), (uint64_t)FINEST_RESOLUTION_NS);
        history->count = 0;
        memset(history->last_by_cpu.items, 0, history->last_by_cpu.capacity * sizeof(size_t));
        for (size_t i = 0; i < count; i++)
            add_stretch(history, history->stretches[i], err);
    }
}

void cpu_history_add(struct cpu_history *history, const struct cpu_run *run, runnel_error *err)
{
    const uint64_t length = length_of(run->begin, run->end), idle = run->thread->is_idle ? length : 0;
    add_stretch(history, (struct cpu_stretch){ run->begin, run->end, idle, length - idle, run->cpu->index },
                err);
    if (history->count >= MOST_STRETCHES)
        coarsen(history, err);
}

void cpu_history_clip(struct cpu_history *history, struct traced_time time)
{
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++) {
        const struct cpu_stretch whole = history->stretches[i];
        const int64_t begin = MAX(whole.begin, time.begin), end = MIN(whole.end, time.end);
        const uint64_t outside = length_of(whole.begin, whole.end) - length_of(begin, end);
        if (begin < end)
            history->stretches[kept++] =
                (struct cpu_stretch){ begin, end, whole.idle - MIN(whole.idle, outside),
                                      whole.busy - MIN(whole.busy, outside), whole.cpu };
    }
    history->count = kept;
}

void cpu_history_describe(struct section *section, void *context)
{
    struct cpu_history *history = context;
    struct serializer *serializer = &section->serializer;
    const bool is_saving = section_is_saving(section);
    int64_t begin = 0;
    for (size_t i = 0; section_more(section, i < history->count); i++) {
        struct cpu_stretch stretch = is_saving ? history->stretches[i] : (struct cpu_stretch){ 0 };
        int64_t step = (int64_t)length_of(begin, stretch.begin);
        uint64_t length = length_of(stretch.begin, stretch.end);
        serialize_i64(serializer, &step);
        serialize_u64(serializer, &length);
        serialize_u64(serializer, &stretch.idle);
        serialize_u64(serializer, &stretch.busy);
        begin = (int64_t)((uint64_t)begin + (uint64_t)step);
        if (!is_saving && ARRAY_RESERVE(history->stretches, history->capacity, history->count, section->err))
            history->stretches[history->count++] =
                (struct cpu_stretch){ begin, (int64_t)((uint64_t)begin + length), stretch.idle, stretch.busy,
                                      SIZE_MAX };
    }
}

void cpu_history_free(struct cpu_history *history)
{
    free(history->stretches);
    array_free(&history->last_by_cpu);
    *history = (struct cpu_history){ 0 };
}
