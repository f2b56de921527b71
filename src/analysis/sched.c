#include "analysis/sched.h"

#include <stdlib.h>

/* Of a wait that is longer than so many runs of its CPU, only the end is explained. */
enum { KEPT_RUNS = 1024 };

struct past_run {
    struct thread *thread;
    int64_t begin, end;
};

struct recent_runs {
    struct past_run *ring;
    uint64_t count;
};

static void note_run(struct sched_summary *summary, const struct state_interval *run, runnel_error *err)
{
    struct recent_runs *recent = ARRAY_AT(&summary->recent_runs, struct recent_runs, run->cpu->index);
    if (!recent ||
        (!recent->ring && !(recent->ring = ARENA_NEW(&summary->arena, struct past_run, KEPT_RUNS, err))))
        fail_memory(err);
    else
        recent->ring[recent->count++ % KEPT_RUNS] = (struct past_run){ run->thread, run->begin, run->end };
}

static void offer_holder(struct long_wait *wait, const struct thread *thread, uint64_t time)
{
    size_t at = wait->holder_count;
    for (; at && wait->holders[at - 1].time < time; at--)
        if (at < MOST_HOLDERS)
            wait->holders[at] = wait->holders[at - 1];
    if (at < MOST_HOLDERS)
        wait->holders[at] = (struct holder){ thread_describe(thread, -1), thread->is_idle, time };
    wait->holder_count = MIN(wait->holder_count + 1, MOST_HOLDERS);
}

static void find_holders(struct sched_summary *summary, const struct state_interval *interval,
                         struct long_wait *wait, runnel_error *err)
{
    const struct recent_runs *recent =
        interval->cpu ? ARRAY_FIND(&summary->recent_runs, struct recent_runs, interval->cpu->index) : NULL;
    if (!recent)
        return;
    uint64_t oldest = recent->count - MIN(recent->count, KEPT_RUNS), first = recent->count;
    for (; first > oldest && recent->ring[(first - 1) % KEPT_RUNS].end > interval->begin; first--) {
        const struct past_run *run = &recent->ring[(first - 1) % KEPT_RUNS];
        int64_t begin = MAX(run->begin, interval->begin), end = MIN(run->end, interval->end);
        uint64_t *time = ARRAY_AT(&summary->holding_times, uint64_t, run->thread->index);
        if (!time) {
            fail_memory(err);
            return;
        }
        *time += begin < end ? (uint64_t)end - (uint64_t)begin : 0;
    }
    for (; first < recent->count; first++) {
        const struct thread *thread = recent->ring[first % KEPT_RUNS].thread;
        uint64_t *time = (uint64_t *)summary->holding_times.items + thread->index;
        wait->explained += *time;
        if (*time)
            offer_holder(wait, thread, *time);
        *time = 0;
    }
}

static int longest_first(const void *a, const void *b)
{
    const struct long_wait *x = a, *y = b;
    if (x->duration != y->duration)
        return COMPARE(y->duration, x->duration);
    return x->begin != y->begin ? COMPARE(x->begin, y->begin) : COMPARE(x->who.utid, y->who.utid);
}

/* Waits gather until there are twice as many as wanted; then the shorter half goes. */
static void trim_waits(struct sched_summary *summary)
{
    if (!summary->wait_count)
        return;
    qsort(summary->waits, summary->wait_count, sizeof *summary->waits, longest_first);
    if (summary->wait_count >= summary->most_waits) {
        summary->wait_count = summary->most_waits;
        summary->least_wait = add_saturating(summary->waits[summary->wait_count - 1].duration, 1);
    }
}

static NEVER_INLINE void add_wait(struct sched_summary *summary, const struct state_interval *interval,
                                  runnel_error *err)
{
    if (!ARRAY_RESERVE(summary->waits, summary->wait_capacity, summary->wait_count, err))
        return;
    struct long_wait *wait = &summary->waits[summary->wait_count];
    *wait = (struct long_wait){ state_interval_who(interval), interval->begin,
                                .duration = state_interval_length(interval) };
    find_holders(summary, interval, wait, err);
    if (++summary->wait_count / 2 >= summary->most_waits)
        trim_waits(summary);
}

static void take_interval(void *context, const struct state_interval *interval, runnel_error *err)
{
    struct sched_summary *summary = context;
    uint64_t length = state_interval_length(interval);
    if (interval->state == STATE_RUNNING && interval->cpu)
        note_run(summary, interval, err);
    if (!states_select(&summary->states, interval, err))
        return;
    struct sched_row **slot = ARRAY_AT(&summary->by_thread, struct sched_row *, interval->thread->index);
    if (!slot || (!*slot && !(*slot = ARENA_NEW(&summary->arena, struct sched_row, 1, err)))) {
        fail_memory(err);
        return;
    }
    struct sched_row *row = *slot;
    row->thread = interval->thread;
    row->who.name = interval->name;
    row->times[interval->state] = add_saturating(row->times[interval->state], length);
    if (interval->state != STATE_RUNNABLE)
        return;
    if (!durations_add(&row->latencies, length) || !durations_add(&summary->latencies, length))
        fail_memory(err);
    if (length >= summary->least_wait && summary->most_waits)
        add_wait(summary, interval, err);
}

static uint64_t time_awake(const struct sched_row *row)
{
    return add_saturating(row->times[STATE_RUNNING],
                          add_saturating(row->times[STATE_RUNNABLE], row->times[STATE_PREEMPTED]));
}

static int busiest_first(const void *a, const void *b)
{
    const struct sched_row *x = *(const struct sched_row *const *)a, *y = *(const struct sched_row *const *)b;
    uint64_t x_time = time_awake(x), y_time = time_awake(y);
    return x_time != y_time ? COMPARE(y_time, x_time) : COMPARE(x->who.utid, y->who.utid);
}

static void list_rows(void *context, runnel_error *err)
{
    struct sched_summary *summary = context;
    (void)err;
    summary->rows = (struct sched_row **)summary->by_thread.items;
    for (size_t i = 0; i < summary->by_thread.capacity; i++) {
        struct sched_row *row = summary->rows[i];
        if (!row)
            continue;
        const char *name = row->who.name;
        row->who = thread_describe(row->thread, -1);
        row->who.name = name;
        summary->rows[i] = NULL;
        summary->rows[summary->row_count++] = row;
    }
    if (summary->row_count)
        qsort((void *)summary->rows, summary->row_count, sizeof(struct sched_row *), busiest_first);
    trim_waits(summary);
}

bool sched_summarize(struct sched_summary *summary, struct pass *pass, runnel_error *err)
{
    const struct state_listener listener = { summary, take_interval, .finish = list_rows };
    return states_begin(&summary->states, pass, &listener, err) && pass_run(pass, err);
}

void sched_summary_free(struct sched_summary *summary)
{
    struct sched_row **rows = (struct sched_row **)summary->by_thread.items;
    for (size_t i = 0; i < summary->by_thread.capacity; i++)
        if (rows[i])
            durations_free(&rows[i]->latencies);
    durations_free(&summary->latencies);
    states_free(&summary->states);
    free(summary->waits);
    array_free(&summary->by_thread);
    array_free(&summary->recent_runs);
    array_free(&summary->holding_times);
    arena_free(&summary->arena);
}
