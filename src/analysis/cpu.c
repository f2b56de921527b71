#include "analysis/cpu.h"

#include <stdlib.h>

struct last_switch {
    const struct processor *processor; /* NULL before its first. */
    int64_t time;
};

struct meter {
    struct cpu_usage *usage;
    runnel_reader *reader;
    int64_t begin, end;
    struct array shares;   /* By thread: NULL, or its share. */
    struct array switches; /* By processor. */
};

static bool is_switch(void *context, const struct event_class *cls)
{
    const struct scheduler_event *known = scheduler_event_of(cls);
    (void)context;
    return known && known->news == NEWS_SWITCH;
}

static int64_t clamp_time(struct wide time)
{
    return wide_fits_i64(time) ? (int64_t)time.low : wide_is_negative(time) ? INT64_MIN : INT64_MAX;
}

/* The part of a time that is selected. */
static ALWAYS_INLINE uint64_t cover(struct meter *meter, const runnel_event *event, int64_t begin)
{
    const struct time_range *shared = meter->reader->intersections;
    struct cpu_usage *usage = meter->usage;
    int64_t end = MIN(event->time, meter->end);
    begin = MAX(begin, meter->begin);
    if (shared)
        begin = MAX(begin, clamp_time(shared[packet_file(event->packet)->folder->index].begin));
    if (end <= begin)
        return 0;
    usage->begin = usage->begin == TIME_NONE ? begin : MIN(usage->begin, begin);
    usage->end = MAX(usage->end, end);
    return (uint64_t)end - (uint64_t)begin;
}

static bool take_switch(struct meter *meter, const runnel_event *event, const struct actor *actor,
                        runnel_error *err)
{
    struct sieve *sieve = &meter->reader->sieve;
    struct cpu_usage *usage = meter->usage;
    const struct verdict *verdict = sieve_verdict(sieve, event->plan, err);
    struct last_switch *last = ARRAY_AT(&meter->switches, struct last_switch, actor->processor->index);
    if (!verdict || !last)
        return fail_memory(err);
    if (actor->ran_since == TIME_NONE && last->processor)
        usage->unknown_time = add_saturating(usage->unknown_time, cover(meter, event, last->time));
    usage->processor_count += !last->processor;
    *last = (struct last_switch){ actor->processor, event->time };
    if (actor->ran_since == TIME_NONE || actor->ran_since > meter->end)
        return true;
    uint64_t time = cover(meter, event, actor->ran_since);
    if (!actor->who.tid)
        usage->idle_time = add_saturating(usage->idle_time, time);
    if (!actor->who.tid || !verdict_holds(verdict, sieve, event, &actor->who))
        return true;
    struct cpu_share **slot = ARRAY_AT(&meter->shares, struct cpu_share *, actor->thread->index);
    if (!slot || (!*slot && !(*slot = ARENA_NEW(&usage->arena, struct cpu_share, 1, err))))
        return fail_memory(err);
    struct cpu_share *share = *slot;
    share->thread = actor->thread;
    share->time = add_saturating(share->time, time);
    share->runs++;
    return true;
}

/* Whether every run that began in the selected time has ended, or never will. */
static bool is_past_end(const struct meter *meter)
{
    const struct map *processors = &meter->reader->selection.tracker->threads.processors;
    for (size_t i = 0; i < processors->capacity; i++) {
        const struct processor *processor = processors->entries[i].value;
        if (processor && processor->witness && processor->since <= meter->end &&
            !processor->witness->has_ended)
            return false;
    }
    return true;
}

static void read_switches(struct meter *meter, runnel_error *err)
{
    const runnel_event *const *run;
    for (size_t count; (count = reader_take(meter->reader, &run, err)) != 0;) {
        const struct actor *actors = reader_actors(meter->reader, run);
        for (size_t i = 0; i < count; i++)
            if (run[i]->time != TIME_NONE && run[i]->time != TIME_WIDE &&
                !take_switch(meter, run[i], &actors[i], err))
                return;
        if (run[count - 1]->time > meter->end && is_past_end(meter))
            return;
    }
}

/* A process is counted in the share of its oldest thread, and goes by the name of the thread whose tid is its
 * pid, if the trace has shown that one. Returns whether the share is now part of another. */
static bool join_process(struct meter *meter, struct map *processes, struct cpu_share *share,
                         runnel_error *err)
{
    const struct task_key key = { share->thread->key.host, share->thread->pid, 0 };
    struct arena *arena = &meter->usage->arena;
    struct cpu_share *process = map_get(processes, &key, sizeof key);
    if (process) {
        process->time = add_saturating(process->time, share->time);
        process->runs += share->runs;
        return true;
    }
    const struct thread *leader = threads_get(&meter->reader->selection.tracker->threads, key);
    share->name = leader && leader->name ? leader->name : share->name;
    const void *copy = arena_copy(arena, &key, sizeof key, err);
    if (copy)
        map_put(processes, arena, copy, sizeof key, share, err);
    return false;
}

/* The largest first, and equals as they were. Sorting byte by byte, from the lowest, is several times as fast
 * as qsort() for thousands of threads. */
static bool sort_by_time(struct cpu_usage *usage, runnel_error *err)
{
    struct cpu_share **from = usage->shares, **to = calloc(usage->count + 1, sizeof(struct cpu_share *));
    if (!to)
        return fail_memory(err);
    uint64_t used_bits = 0;
    for (size_t i = 0; i < usage->count; i++)
        used_bits |= from[i]->time;
    for (unsigned shift = 0; shift < 64 && used_bits >> shift; shift += 8) {
        size_t ends[256] = { 0 };
        for (size_t i = 0; i < usage->count; i++)
            ends[from[i]->time >> shift & 0xFF]++;
        for (size_t byte = 255; byte--;)
            ends[byte] += ends[byte + 1];
        for (size_t i = usage->count; i--;)
            to[--ends[from[i]->time >> shift & 0xFF]] = from[i];
        usage->shares = to;
        to = from;
        from = usage->shares;
    }
    free((void *)to);
    return true;
}

static void list_shares(struct meter *meter, bool by_process, runnel_error *err)
{
    struct cpu_usage *usage = meter->usage;
    struct map processes = { 0 };
    usage->shares = (struct cpu_share **)meter->shares.items;
    for (size_t i = 0; i < meter->shares.capacity && !failed(err); i++) {
        struct cpu_share *share = usage->shares[i];
        if (!share)
            continue;
        share->name = share->thread->name;
        if (!by_process || share->thread->pid < 0 || !join_process(meter, &processes, share, err))
            usage->shares[usage->count++] = share;
    }
    sort_by_time(usage, err);
}

bool cpu_usage_measure(struct cpu_usage *usage, runnel_reader *reader, bool by_process, runnel_error *err)
{
    *usage = (struct cpu_usage){ .begin = TIME_NONE, .end = TIME_NONE };
    if (!runnel_reader_track_threads(reader, err))
        return false;
    struct selection *selection = &reader->selection;
    if (!selection->follows_scheduler && !reader->live)
        return fail(
            err, RUNNEL_NOT_FOUND,
            "this trace has no scheduler's events; record sched_switch with LTTng, or sched:sched_switch "
            "with perf");
    struct meter meter = { usage, reader, .begin = clamp_time(selection->range.begin),
                           .end = clamp_time(selection->range.end) };
    selection->range.end = WIDE_MAX;
    selection->heeds = is_switch;
    selection->is_deferred = true;
    read_switches(&meter, err);
    list_shares(&meter, by_process, err);
    array_free(&meter.switches);
    return sieve_check(&reader->sieve, err);
}

void cpu_usage_free(struct cpu_usage *usage)
{
    free((void *)usage->shares);
    arena_free(&usage->arena);
    *usage = (struct cpu_usage){ 0 };
}
