/* Thread states in checkpoints and cuts. A checkpoint has each thread's current state. A cut adds what its
 * own events do not tell: the runs that no switch begins, the states that its end cuts, and, where it lacks
 * other threads' events, what ended each sleep. */
#include "analysis/states_private.h"

#include <stdlib.h>

struct stored_wake_up {
    int64_t time, first_tid; /* Of the thread that it woke. */
    struct wake_up wake_up;
};

enum { MOST_STORED_CPUS = 8192 };

struct unrecorded_cpu {
    const struct host *host;
    uint64_t number;
};

void states_keep_for_cut(struct states *states, const struct state_interval *interval, bool is_at_edge,
                         runnel_error *err)
{
    const struct cut *cut = states->planned_cut;
    struct state_interval kept = *interval;
    kept.end = MIN(kept.end, states->range.end);
    /* Even with nothing in the range, a last state replaces the one that the cut's own events would give. */
    if (is_at_edge ? kept.begin > states->range.end : MAX(kept.begin, states->range.begin) >= kept.end)
        return;
    if (is_at_edge) {
        ARENA_PUSH(&states->arena, states->last_states, states->last_state_count, kept, err);
    } else if ((cut_selects_threads(cut) || cut->lacks_events) &&
               (kept.wake_up.waker || kept.wake_up.cause) && cut_may_have_thread(cut, kept.thread)) {
        const struct stored_wake_up stored = { kept.end, kept.thread->first_tid, kept.wake_up };
        ARENA_PUSH(&states->arena, states->kept_wake_ups, states->kept_wake_up_count, stored, err);
    }
}

int64_t states_stored_run_begin(const struct states *states, const struct cpu *cpu, int64_t time)
{
    for (size_t i = 0; i < states->later_run_count; i++)
        if (states->later_runs[i].cpu == cpu && states->later_runs[i].end == time)
            return states->later_runs[i].begin;
    return TIME_NONE;
}

/* A cut begins its threads with their first runs. One that follows another state would hide that, so it is
 * kept until its switch comes. */
void states_keep_first_run(struct states *states, const struct state_interval *run, bool is_first_state,
                           runnel_error *err)
{
    if (states->now < states->range.begin || states->now > states->range.end)
        return;
    if (is_first_state)
        ARENA_PUSH(&states->arena, states->first_runs, states->first_run_count, *run, err);
    else if (states_stored_run_begin(states, run->cpu, run->end) == TIME_NONE)
        ARENA_PUSH(&states->arena, states->later_runs, states->later_run_count, *run, err);
}

bool states_know_unrecorded_cpu(const struct states *states, const struct host *host, uint64_t number)
{
    for (size_t i = 0; i < states->unrecorded_cpu_count; i++)
        if (states->unrecorded_cpus[i].host == host && states->unrecorded_cpus[i].number == number)
            return true;
    return false;
}

void states_keep_unrecorded_cpu(struct states *states, const struct host *host, uint64_t number)
{
    const struct unrecorded_cpu cpu = { host, number };
    if (states->unrecorded_cpu_count < MOST_STORED_CPUS && !states_know_unrecorded_cpu(states, host, number))
        ARENA_PUSH(&states->arena, states->unrecorded_cpus, states->unrecorded_cpu_count, cpu,
                   &states->failure);
}

static void describe_unrecorded_cpus(struct section *section, void *context)
{
    struct states *states = context;
    bool is_saving = section_is_saving(section);
    for (size_t i = 0; section_more(section, i < states->unrecorded_cpu_count); i++) {
        struct unrecorded_cpu cpu = is_saving ? states->unrecorded_cpus[i] : (struct unrecorded_cpu){ 0 };
        section_host(section, &cpu.host);
        serialize_u64(&section->serializer, &cpu.number);
        if (!is_saving)
            states_keep_unrecorded_cpu(states, cpu.host, cpu.number);
    }
}

const struct thread *states_find_stored_waker(struct states *states, const struct thread *stored)
{
    const struct cut *cut = pass_cut(states->pass, stored->key.host);
    const struct thread *thread = threads_get(&states->system->threads, stored->key);
    while (thread && thread->utid != stored->utid)
        thread = thread->older;
    return thread && cut && !cut->lacks_switches && cut_has_switches_of(cut, thread) ? thread : NULL;
}

struct wake_up states_stored_wake_up(struct states *states, const struct thread *thread, int64_t time)
{
    const struct stored_wake_up *stored = states->wake_ups;
    while (states->next_wake_up < states->wake_up_count && stored[states->next_wake_up].time < time)
        states->next_wake_up++;
    for (size_t i = states->next_wake_up; i < states->wake_up_count && stored[i].time == time; i++)
        if (stored[i].first_tid == thread->first_tid)
            return stored[i].wake_up;
    return (struct wake_up){ 0 };
}

/* The cut may lack the waker, and adding it to the system would change the ids that later threads get. So a
 * loaded waker is a thread of its own, with the index SIZE_MAX. */
static void describe_wake_up(struct section *section, struct states *states, struct wake_up *wake_up)
{
    section_name(section, &wake_up->cause);
    if (!section_more(section, wake_up->waker != NULL))
        return;
    struct thread waker = wake_up->waker ? *wake_up->waker : (struct thread){ .index = SIZE_MAX };
    section_host(section, &waker.key.host);
    serialize_i64(&section->serializer, &wake_up->waker_tid);
    serialize_i64(&section->serializer, &waker.utid);
    section_name(section, &waker.name);
    waker.key.tid = wake_up->waker_tid;
    if (!section_is_saving(section) && waker.key.host)
        wake_up->waker = arena_copy(&states->arena, &waker, sizeof waker, section->err);
}

static void describe_state(struct section *section, enum thread_state *state)
{
    uint32_t number = *state;
    serialize_u32(&section->serializer, &number);
    section->serializer.is_bad |= number >= STATE_COUNT;
    *state = number < STATE_COUNT ? number : STATE_UNSEEN;
}

static void describe_current(struct section *section, struct states *states, struct current_state *current)
{
    enum thread_state state = current->state;
    describe_state(section, &state);
    serialize_i64(&section->serializer, &current->since);
    serialize_i64(&section->serializer, &current->lost_from);
    section_cpu(section, &current->cpu);
    section_stream(section, &current->stream);
    section_name(section, &current->name);
    section_name(section, &current->syscall);
    serialize_bool(&section->serializer, &current->has_left_cpu);
    describe_wake_up(section, states, &current->early_wake_up);
    current->state = current->cpu && current->stream ? (uint8_t)state : STATE_UNSEEN;
}

static void save_current_states(struct section *section, void *context)
{
    struct states *states = context;
    const struct threads *threads = &states->system->threads;
    for (size_t i = 0; i < MIN(threads->count, states->by_thread.capacity); i++) {
        struct thread *thread = threads->list[i];
        struct current_state current = ((const struct current_state *)states->by_thread.items)[i];
        if (!current.state || !thread->is_saved)
            continue;
        current.lost_from = states_known_until(states, thread, &current);
        section_thread(section, &thread);
        describe_current(section, states, &current);
    }
    section_thread(section, &(struct thread *){ NULL });
}

static void load_current_states(struct section *section, void *context)
{
    struct states *states = context;
    for (;;) {
        struct thread *thread = NULL;
        section_thread(section, &thread);
        struct current_state *current = thread ? current_state_of(states, thread, section->err) : NULL;
        if (!current)
            return;
        describe_current(section, states, current);
        if (current->state == STATE_RUNNING && current->lost_from >= states->loaded_at)
            states_set_holder(states, current->cpu, thread, section->err);
    }
}

static void begin_stored_run(struct states *states, const struct state_interval *run,
                             const struct stream_state *stream, runnel_error *err)
{
    struct current_state *current = current_state_of(states, run->thread, err);
    if (!current || current->state)
        return;
    *current = (struct current_state){ run->begin, INT64_MAX, run->cpu, stream, .state = STATE_RUNNING };
    states_set_holder(states, run->cpu, run->thread, err);
}

static void describe_first_runs(struct section *section, void *context)
{
    struct states *states = context;
    for (size_t i = 0;; i++) {
        bool has_more = section_is_saving(section) && i < states->first_run_count;
        struct state_interval run = has_more ? states->first_runs[i] : (struct state_interval){ 0 };
        if (run.thread && !run.thread->is_saved)
            continue;
        section_thread(section, &run.thread);
        if (!run.thread)
            return;
        const struct stream_state *stream = has_more ? run.cpu->switches : NULL;
        serialize_i64(&section->serializer, &run.begin);
        section_cpu(section, &run.cpu);
        section_stream(section, &stream);
        if (!has_more && run.cpu && stream)
            begin_stored_run(states, &run, stream, section->err);
    }
}

static void describe_later_runs(struct section *section, void *context)
{
    struct states *states = context;
    const bool is_saving = section_is_saving(section);
    for (size_t i = 0; section_more(section, i < states->later_run_count); i++) {
        struct state_interval run = is_saving ? states->later_runs[i] : (struct state_interval){ 0 };
        section_cpu(section, &run.cpu);
        serialize_i64(&section->serializer, &run.begin);
        serialize_i64(&section->serializer, &run.end);
        if (!is_saving && i < MOST_STORED_CPUS)
            ARENA_PUSH(&states->arena, states->later_runs, states->later_run_count, run, section->err);
    }
}

static int earlier_first(const void *a, const void *b)
{
    return COMPARE(((const struct stored_wake_up *)a)->time, ((const struct stored_wake_up *)b)->time);
}

static void describe_wake_ups(struct section *section, void *context)
{
    struct states *states = context;
    bool is_saving = section_is_saving(section);
    for (size_t i = 0; section_more(section, i < states->kept_wake_up_count); i++) {
        struct stored_wake_up stored = is_saving ? states->kept_wake_ups[i] : (struct stored_wake_up){ 0 };
        serialize_i64(&section->serializer, &stored.time);
        serialize_i64(&section->serializer, &stored.first_tid);
        describe_wake_up(section, states, &stored.wake_up);
        if (!is_saving)
            ARENA_PUSH(&states->arena, states->wake_ups, states->wake_up_count, stored, section->err);
    }
    if (!is_saving && states->wake_up_count)
        qsort(states->wake_ups, states->wake_up_count, sizeof *states->wake_ups, earlier_first);
}

/* It takes the place of the state that the cut's own events leave the thread in. */
static void give_last_state(struct states *states, struct state_interval *last, runnel_error *err)
{
    struct current_state *current = current_state_of(states, last->thread, err);
    if (!current || last->state == STATE_UNSEEN || last->state == STATE_OFF_CPU)
        return;
    if (current->since >= last->begin)
        current->state = STATE_UNSEEN;
    states_choose_host(states, last->thread->key.host);
    states_give(states, last, true, err);
}

static void describe_last_states(struct section *section, void *context)
{
    struct states *states = context;
    for (size_t i = 0;; i++) {
        bool has_more = section_is_saving(section) && i < states->last_state_count;
        struct state_interval last = has_more ? states->last_states[i] : (struct state_interval){ 0 };
        if (last.thread && !last.thread->is_saved)
            continue;
        section_thread(section, &last.thread);
        if (!last.thread)
            return;
        serialize_bool(&section->serializer, &last.thread->is_idle);
        describe_state(section, &last.state);
        serialize_i64(&section->serializer, &last.begin);
        serialize_i64(&section->serializer, &last.end);
        section_cpu(section, &last.cpu);
        section_name(section, &last.name);
        section_name(section, &last.syscall);
        describe_wake_up(section, states, &last.wake_up);
        if (!has_more && !section->serializer.is_bad)
            give_last_state(states, &last, section->err);
    }
}

void states_give_stored(struct states *states, runnel_error *err)
{
    const struct catalog *catalog = trace_catalog(pass_trace(states->pass));
    for (size_t i = 0; i < catalog->cut_count; i++)
        if (catalog->cuts[i]->is_usable)
            checkpoint_load(&catalog->cuts[i]->state, "last thread states", states->system,
                            describe_last_states, states, err);
}

void states_save(void *context, enum save_moment moment, struct buffer *out, runnel_error *err)
{
    struct states *states = context;
    if (moment == SAVE_STATE) {
        checkpoint_save(out, "thread states", states->system, save_current_states, states, err);
        checkpoint_save(out, "kernel calls", states->system, kernel_calls_describe, &states->calls, err);
        return;
    }
    checkpoint_save(out, "first runs", states->system, describe_first_runs, states, err);
    checkpoint_save(out, "later first runs", states->system, describe_later_runs, states, err);
    checkpoint_save(out, "unrecorded CPUs", states->system, describe_unrecorded_cpus, states, err);
    checkpoint_save(out, "wake-ups", states->system, describe_wake_ups, states, err);
    checkpoint_save(out, "last thread states", states->system, describe_last_states, states, err);
}

void states_load(void *context, const struct checkpoint *checkpoint, runnel_error *err)
{
    struct states *states = context;
    struct system *system = states->system;
    states->loaded_at = checkpoint->time;
    checkpoint_load(checkpoint, "thread states", system, load_current_states, states, err);
    checkpoint_load(checkpoint, "kernel calls", system, kernel_calls_describe, &states->calls, err);
    checkpoint_load(checkpoint, "first runs", system, describe_first_runs, states, err);
    checkpoint_load(checkpoint, "later first runs", system, describe_later_runs, states, err);
    checkpoint_load(checkpoint, "unrecorded CPUs", system, describe_unrecorded_cpus, states, err);
    checkpoint_load(checkpoint, "wake-ups", system, describe_wake_ups, states, err);
}
