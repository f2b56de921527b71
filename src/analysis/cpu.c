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
    struct table shares;   /* By thread. */
    struct table switches; /* By processor. */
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
static uint64_t cover(struct meter *meter, const runnel_event *event, int64_t begin)
{
    const struct time_range *shared = meter->reader->intersections;
    struct cpu_usage *usage = meter->usage;
    int64_t end = MIN(event->time, meter->end);
    begin = MAX(begin, meter->begin);
    if (shared)
        begin = MAX(begin, clamp_time(shared[packet_file(event->packet)->trace->index].begin));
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
    struct last_switch *last = TABLE_AT(&meter->switches, struct last_switch, actor->processor->index);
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
    struct cpu_share *share = TABLE_AT(&meter->shares, struct cpu_share, actor->thread->index);
    if (!share)
        return fail_memory(err);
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

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_process_then_age(const void *a, const void *b)
{
    const struct thread *x = ((const struct cpu_share *)a)->thread,
                        *y = ((const struct cpu_share *)b)->thread;
    return x->key.host != y->key.host ? ORDER(x->key.host, y->key.host)
           : x->pid != y->pid         ? ORDER(x->pid, y->pid)
                                      : ORDER(x->index, y->index);
}

static int by_time(const void *a, const void *b)
{
    const struct cpu_share *x = a, *y = b;
    return x->time != y->time ? ORDER(y->time, x->time) : ORDER(x->thread->index, y->thread->index);
}

/* A process goes by the name of its first thread, if the trace has shown that one. */
static void join_processes(struct cpu_usage *usage, const struct threads *threads)
{
    size_t count = 0;
    qsort(usage->shares, usage->count, sizeof *usage->shares, by_process_then_age);
    for (size_t i = 0; i < usage->count; i++) {
        struct cpu_share share = usage->shares[i], *last = count ? &usage->shares[count - 1] : NULL;
        const struct task_key key = { share.thread->key.host, share.pid, 0 };
        if (last && share.pid >= 0 && last->pid == share.pid && last->thread->key.host == key.host) {
            last->time = add_saturating(last->time, share.time);
            last->runs += share.runs;
            continue;
        }
        const struct thread *leader = threads_get(threads, key);
        share.name = leader && leader->name ? leader->name : share.name;
        share.tid = share.pid < 0 ? share.tid : -1;
        usage->shares[count++] = share;
    }
    usage->count = count;
}

static void list_shares(struct meter *meter, bool by_process)
{
    struct cpu_usage *usage = meter->usage;
    usage->shares = meter->shares.items;
    if (!usage->shares)
        return;
    for (size_t i = 0; i < meter->shares.count; i++) {
        const struct cpu_share share = usage->shares[i];
        if (share.thread)
            usage->shares[usage->count++] = (struct cpu_share){
                share.thread->key.tid, share.thread->pid, share.thread->name, share.time, share.runs,
                share.thread,
            };
    }
    if (by_process)
        join_processes(usage, &meter->reader->selection.tracker->threads);
    qsort(usage->shares, usage->count, sizeof *usage->shares, by_time);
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
    list_shares(&meter, by_process);
    table_free(&meter.switches);
    return sieve_check(&reader->sieve, err);
}

void cpu_usage_free(struct cpu_usage *usage)
{
    free(usage->shares);
    *usage = (struct cpu_usage){ 0 };
}
