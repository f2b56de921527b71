#include "analysis/critical_path.h"

/* For each 64 threads, so many records are logged between two searches of them all. */
enum { SEARCH_RECORDS = 1024 };

/* An interval in the log. Each link is the number of an earlier record, or 0. */
struct logged_state {
    int64_t begin, end;
    uint64_t previous; /* Of the same thread. */
    /* A sleep leads to its waker, and a wait for a CPU to the thread that held that CPU at its end. The other
     * thread's run had not ended then, so it is no record yet. */
    const struct thread *other;
    int64_t other_since;
    uint64_t other_last; /* The waker's last record, or the CPU's last run. Of a run, the one before it. */
    const struct thread *thread;
    const char *cause, *syscall;
    enum thread_state state;
    bool lacks_waker;
};

/* The part of the path that is being traced through one thread. */
struct path_frame {
    const struct thread *thread;
    uint64_t record;
    int64_t begin;
};

struct tracing {
    struct critical_path *path;
    int64_t time; /* The steps after it are known. */
    size_t depth;
    runnel_error *err;
};

static void add_step(struct tracing *tracing, struct critical_step step)
{
    struct critical_path *path = tracing->path;
    step.end = tracing->time;
    if (step.begin >= step.end)
        return;
    tracing->time = step.begin;
    if (!path->listener.needs_order) {
        path->listener.step(path->listener.context, &step, tracing->err);
        return;
    }
    struct critical_step *kept = record_log_add(&path->steps, tracing->err);
    if (kept)
        *kept = step;
}

static void tell_holder(struct tracing *tracing, const struct critical_step *step,
                        const struct thread *holder, int64_t begin, int64_t end)
{
    const struct path_listener *listener = &tracing->path->listener;
    begin = MAX(begin, step->begin);
    end = MIN(end, step->end);
    /* A CPU that goes idle shows that the thread that it preempted has moved to another. */
    if (begin < end && holder != step->thread && !(holder->is_idle && step->state == STATE_PREEMPTED))
        listener->held(listener->context, step, holder, (uint64_t)end - (uint64_t)begin, tracing->err);
}

static void tell_holders(struct tracing *tracing, const struct critical_step *step,
                         const struct logged_state *wait)
{
    if (wait->other)
        tell_holder(tracing, step, wait->other, wait->other_since, INT64_MAX);
    const struct logged_state *run;
    for (uint64_t number = wait->other_last;
         (run = record_log_get(&tracing->path->log, number, tracing->err)) != NULL && run->end > step->begin;
         number = run->other_last)
        tell_holder(tracing, step, run->thread, run->begin, run->end);
}

static void push_frame(struct tracing *tracing, struct path_frame frame)
{
    struct path_frame *slot = ARRAY_AT(&tracing->path->frames, struct path_frame, tracing->depth);
    if (!slot) {
        fail_memory(tracing->err);
        return;
    }
    *slot = frame;
    tracing->depth++;
}

static void trace_state(struct tracing *tracing, const struct logged_state *state, int64_t begin)
{
    const struct critical_step step = { state->thread,  begin,
                                        tracing->time,  state->cause,
                                        state->syscall, state->state ? state->state : STATE_UNKNOWN };
    if (thread_state_is_ready(state->state) || state->state == STATE_RUNNING || !state->other) {
        if (thread_state_is_ready(state->state) && tracing->path->listener.held)
            tell_holders(tracing, &step, state);
        tracing->path->lacks_waker |= state->lacks_waker;
        add_step(tracing, step);
        return;
    }
    add_step(tracing,
             (struct critical_step){ state->other, MAX(state->other_since, begin), .state = STATE_RUNNING });
    if (begin < tracing->time)
        push_frame(tracing, (struct path_frame){ state->other, state->other_last, begin });
}

/* Each turn takes an earlier record or ends a frame, so it ends whatever the trace's times are. */
static void trace_back(struct tracing *tracing)
{
    struct critical_path *path = tracing->path;
    while (tracing->depth && !failed(tracing->err)) {
        struct path_frame *frame = (struct path_frame *)path->frames.items + tracing->depth - 1;
        const struct logged_state *found =
            tracing->time > frame->begin ? record_log_get(&path->log, frame->record, tracing->err) : NULL;
        int64_t known_until = found ? MAX(found->end, frame->begin) : frame->begin;
        add_step(tracing, (struct critical_step){ frame->thread, known_until, .state = STATE_UNKNOWN });
        if (!found || tracing->time <= frame->begin) {
            tracing->depth--;
            continue;
        }
        const struct logged_state state = *found;
        frame->record = state.previous;
        if (state.begin < tracing->time)
            trace_state(tracing, &state, MAX(state.begin, frame->begin));
    }
}

/* Gives the steps up to the end of the thread's newest record. No later step needs the log before that. */
static void extend_path(struct critical_path *path, int64_t end, runnel_error *err)
{
    struct tracing tracing = { path, end, .err = err };
    push_frame(&tracing, (struct path_frame){ path->thread, path->log.last, path->end });
    trace_back(&tracing);
    const struct critical_step *step;
    for (uint64_t i = path->steps.last; !failed(err) && (step = record_log_get(&path->steps, i, err)) != NULL;
         i--)
        path->listener.step(path->listener.context, step, err);
    record_log_forget(&path->steps);
    path->end = MAX(path->end, end);
    record_log_forget(&path->log);
}

static uint64_t last_record(const struct array *numbers, size_t index)
{
    const uint64_t *number = ARRAY_FIND(numbers, uint64_t, index);
    return number ? *number : 0;
}

static void set_last_record(struct critical_path *path, struct array *numbers, size_t index,
                            runnel_error *err)
{
    uint64_t *slot = ARRAY_AT(numbers, uint64_t, index);
    if (slot)
        *slot = path->log.last;
    else
        fail_memory(err);
}

static void log_interval(struct critical_path *path, const struct state_interval *interval, runnel_error *err)
{
    struct logged_state *logged = record_log_add(&path->log, err);
    const struct thread *waker = interval->wake_up.waker;
    if (!logged)
        return;
    *logged = (struct logged_state){ interval->begin,
                                     interval->end,
                                     last_record(&path->last_of_thread, interval->thread->index),
                                     .thread = interval->thread,
                                     .cause = interval->wake_up.cause,
                                     .syscall = interval->syscall,
                                     .state = interval->state };
    if (waker && waker->index == SIZE_MAX)
        logged->lacks_waker = !(waker = states_find_stored_waker(&path->states, waker));
    if (waker) {
        logged->other = waker;
        logged->other_last = last_record(&path->last_of_thread, waker->index);
    } else if (interval->cpu) {
        logged->other = interval->state == STATE_RUNNING ? NULL : states_holder(&path->states, interval->cpu);
        logged->other_last = last_record(&path->last_of_cpu, interval->cpu->index);
    }
    if (logged->other)
        logged->other_since = states_running_since(&path->states, logged->other);
    set_last_record(path, &path->last_of_thread, interval->thread->index, err);
    if (interval->state == STATE_RUNNING && interval->cpu)
        set_last_record(path, &path->last_of_cpu, interval->cpu->index, err);
}

static bool is_wanted(struct critical_path *path, const struct state_interval *interval, runnel_error *err)
{
    return path->utid >= 0 ? interval->thread->utid == path->utid
                           : states_select(&path->states, interval, err);
}

static void take_interval(void *context, const struct state_interval *interval, runnel_error *err)
{
    struct critical_path *path = context;
    const struct thread *thread = interval->thread;
    log_interval(path, interval, err);
    if (interval->state == STATE_UNSEEN || failed(err))
        return;
    if (!path->thread && is_wanted(path, interval, err)) {
        path->thread = thread;
        path->begin = path->end = interval->begin;
    }
    if (thread == path->thread)
        extend_path(path, interval->end, err);
    else if (path->thread && !path->rival && path->utid < 0 && is_wanted(path, interval, err))
        path->rival = thread;
}

/* Before the thread's first event and after its exit, nothing in the log is of use. */
static void forget_unneeded(void *context, const struct event_run *run, runnel_error *err)
{
    struct critical_path *path = context;
    (void)run, (void)err;
    if (path->log.last < path->next_search)
        return;
    if (!states_await_any(&path->states))
        record_log_forget(&path->log);
    path->next_search = path->log.last + SEARCH_RECORDS * (1 + (uint64_t)path->last_of_thread.capacity / 64);
}

static bool awaits(void *context, const struct thread *thread)
{
    struct critical_path *path = context;
    runnel_error ignored = { 0 };
    const struct state_interval interval = { (struct thread *)thread, .name = thread->name };
    return path->thread ? thread == path->thread : is_wanted(path, &interval, &ignored);
}

static void tell_doubts(void *context, runnel_error *err)
{
    const struct critical_path *path = context;
    (void)err;
    if (path->lacks_waker)
        pass_doubt(path->states.pass,
                   "this trace was cut without the threads that ended some sleeps, so the path "
                   "stops at those; ask the original, or a cut by time");
}

bool critical_path_begin(struct critical_path *path, struct pass *pass, runnel_error *err)
{
    const struct state_listener listener = { path, take_interval, tell_doubts, .awaits = awaits,
                                             .wants_unseen = true };
    path->log.record_size = sizeof(struct logged_state);
    path->steps.record_size = sizeof(struct critical_step);
    return states_begin(&path->states, pass, &listener, err) &&
           pass_add(pass, &(struct observer){ path, .take = forget_unneeded }, err);
}

void critical_path_free(struct critical_path *path)
{
    states_free(&path->states);
    record_log_free(&path->log);
    record_log_free(&path->steps);
    array_free(&path->last_of_thread);
    array_free(&path->last_of_cpu);
    array_free(&path->frames);
}
