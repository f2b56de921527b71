#include "reader/tracker.h"

#include "reader/trail.h"

#include <stdlib.h>

enum { KERNEL_NAME_BYTES = 15 };

/* What the events of one class say. */
struct habit {
    bool is_bound, is_in_kernel;
    int64_t host;
    struct probe parts[PART_COUNT];
    int64_t pid; /* Where all events have the same. */
    const char *name;
    const struct scheduler_event *scheduling;
    struct probe subject_tid, subject_pid, subject_name, former_tid, former_name;
};

/* Which events of a class must reach the merge. */
enum use { USE_UNKNOWN, USE_NEVER, USE_IN_RANGE, USE_ALWAYS };

/* One event being followed. */
struct look {
    struct tracker *tracker;
    struct field_access *access;
    const runnel_event *event;
    const struct habit *habit;
    struct trail *trail;
    struct processor *processor;
    runnel_error *err;
};

struct tracker *tracker_new(struct sieve *sieve, runnel_error *err)
{
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker) {
        fail_memory(err);
        return NULL;
    }
    tracker->sieve = sieve;
    tracker->floor = WIDE_MIN;
    tracker->all_streams = COURSE_FLAWLESS;
    return tracker;
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    threads_free(&tracker->threads);
    arena_free(&tracker->arena);
    array_free(&tracker->habits);
    array_free(&tracker->uses);
    array_free(&tracker->by_file);
    free(tracker);
}

void tracker_restart(struct tracker *tracker)
{
    threads_forget(&tracker->threads);
    tracker->notice_kinds = 0;
    tracker->all_streams = COURSE_FLAWLESS;
    for (struct trail *trail = tracker->trails; trail; trail = trail->next)
        trail_start(trail, trail->next);
}

static NEVER_INLINE void bind_habit(struct tracker *tracker, const struct plan *plan, struct habit *habit,
                                    runnel_error *err)
{
    const struct model *model = plan->cls->stream->model;
    const struct env_entry *pid = thread_part_constant(model, PART_PID);
    const struct env_entry *name = thread_part_constant(model, PART_NAME);
    const struct scheduler_event *known = scheduler_event_of(plan->cls);
    *habit = (struct habit){ .is_bound = true,
                             .is_in_kernel = model_is_of_kernel(model),
                             .host = threads_host(&tracker->threads, model_host(model), err),
                             .pid = pid ? (int64_t)pid->number.low : -1,
                             .name = name ? name->text : NULL,
                             .scheduling = known };
    for (enum thread_part part = 0; part < PART_COUNT; part++)
        habit->parts[part] = probe_for(plan, thread_part_field(plan->cls, part));
    if (!known)
        return;
    habit->subject_tid = probe_for_payload(plan, known->tid);
    habit->subject_pid = probe_for_payload(plan, known->pid);
    habit->subject_name = probe_for_payload(plan, known->name);
    habit->former_tid = probe_for_payload(plan, known->former_tid);
    habit->former_name = probe_for_payload(plan, known->former_name);
}

static ALWAYS_INLINE const struct habit *habit_of(struct tracker *tracker, const struct plan *plan,
                                                  runnel_error *err)
{
    struct habit *habit = ARRAY_AT(&tracker->habits, struct habit, plan->number);
    if (UNLIKELY(!habit))
        fail_memory(err);
    else if (UNLIKELY(!habit->is_bound))
        bind_habit(tracker, plan, habit, err);
    return habit;
}

static struct trail *add_trail(struct tracker *tracker, runnel_error *err)
{
    struct trail *trail = ARENA_NEW(&tracker->arena, struct trail, 1, err);
    if (trail) {
        trail_start(trail, tracker->trails);
        tracker->trails = trail;
    }
    return trail;
}

static NEVER_INLINE enum use learn_use(struct tracker *tracker, const struct plan *plan, runnel_error *err)
{
    const struct verdict *verdict = sieve_verdict(tracker->sieve, plan, err);
    uint8_t *use = ARRAY_AT(&tracker->uses, uint8_t, plan->number);
    if (!verdict || !use) {
        fail_memory(err);
        return USE_UNKNOWN;
    }
    return *use = scheduler_event_of(plan->cls) ? USE_ALWAYS
                  : verdict->is_passed_on       ? USE_IN_RANGE
                                                : USE_NEVER;
}

/* The last event of a batch always stays, so that the next batch's losses are learnt when their time comes.
 */
static size_t keep_useful(struct tracker *tracker, enum use least, runnel_event *events, size_t count,
                          runnel_error *err)
{
    struct array uses = tracker->uses; /* A copy stays in registers while events are stored. */
    const runnel_event *last = &events[count - 1];
    runnel_event *to = events;
    for (const runnel_event *event = events; event < last; event++) {
        size_t number = event->plan->number;
        enum use use = LIKELY(number < uses.capacity) ? ((const uint8_t *)uses.items)[number] : USE_UNKNOWN;
        if (UNLIKELY(use == USE_UNKNOWN)) {
            if ((use = learn_use(tracker, event->plan, err)) == USE_UNKNOWN)
                return 0;
            uses = tracker->uses;
        }
        *to = *event;
        to += use >= least;
    }
    *to++ = *last;
    return (size_t)(to - events);
}

size_t tracker_keep(struct tracker *tracker, struct trail **trail, const struct time_range *range,
                    runnel_event *events, size_t count, runnel_error *err)
{
    if (!*trail && !(*trail = add_trail(tracker, err)))
        return 0;
    const struct course before = (*trail)->course;
    trail_note_batch(*trail, tracker->notice_kinds, events, count);
    if (before.lost_until != (*trail)->course.lost_until || before.blind_from != (*trail)->course.blind_from)
        tracker->all_streams = trails_gather_gaps(tracker->trails);
    tracker->notice_kinds = 0;
    struct trail **of_file =
        count ? ARRAY_AT(&tracker->by_file, struct trail *, events->packet->origin->index) : NULL;
    if (!of_file)
        return count && fail_memory(err);
    *of_file = *trail;
    (*trail)->range = range_intersect(*range, (struct time_range){ tracker->floor, WIDE_MAX });
    range = &(*trail)->range;
    (*trail)->is_all_in_range =
        !range_is_bounded(range) || (range_holds(range, events) && range_holds(range, &events[count - 1]));
    bool is_early = wide_less(event_wide_time(&events[count - 1]), range->begin);
    return is_early || selection_sifts(tracker->sieve->selection)
               ? keep_useful(tracker, is_early ? USE_ALWAYS : USE_IN_RANGE, events, count, err)
               : count;
}

static ALWAYS_INLINE int64_t read_id(const struct look *look, const struct probe *probe)
{
    uint64_t bits;
    return probe_bits(probe, look->access, look->event, &bits) && bits <= INT64_MAX ? (int64_t)bits : -1;
}

static ALWAYS_INLINE struct task_key key_of(const struct look *look, int64_t tid)
{
    return (struct task_key){ look->habit->host, tid, tid ? 0 : look->processor->key.idle_cpu };
}

/* `likely` may be NULL. */
static ALWAYS_INLINE struct thread *find_thread(const struct look *look, int64_t tid, struct thread *likely)
{
    struct processor *processor = look->processor;
    likely = tid ? likely : processor->idle;
    if (likely && likely->key.tid == tid && likely->key.host == look->habit->host)
        return likely;
    struct thread *thread =
        tid < 0 ? NULL : threads_find(&look->tracker->threads, key_of(look, tid), look->err);
    processor->idle = tid ? processor->idle : thread;
    return thread;
}

static ALWAYS_INLINE void learn_name(const struct look *look, struct thread *thread,
                                     const struct probe *probe, bool is_path)
{
    const char *text;
    size_t size;
    if (!probe_text(probe, look->access, look->event, &text, &size) || !size)
        return;
    const char *slash = is_path ? memrchr(text, '/', size) : NULL;
    const char *start = slash ? slash + 1 : text;
    size -= (size_t)(start - text);
    thread_set_name(&look->tracker->threads, thread, start, is_path ? MIN(size, KERNEL_NAME_BYTES) : size,
                    look->err);
}

static ALWAYS_INLINE struct thread *known_to_run(const struct processor *processor, int64_t time)
{
    const struct course *witness = processor->witness;
    return processor->running && !course_has_gap(witness, processor->since, time) && time <= witness->end
               ? processor->running
               : NULL;
}

static struct thread *learn_subject(const struct look *look)
{
    const struct habit *habit = look->habit;
    enum news news = habit->scheduling->news;
    int64_t tid = read_id(look, &habit->subject_tid), pid = read_id(look, &habit->subject_pid);
    struct thread *subject = news == NEWS_BIRTH && tid > 0
                                 ? threads_add(&look->tracker->threads, key_of(look, tid), look->err)
                                 : find_thread(look, tid, NULL);
    if (!subject)
        return NULL;
    if (news == NEWS_BIRTH)
        for (struct trail *trail = look->tracker->trails; trail; trail = trail->next)
            trail->last_thread = NULL;
    subject->pid = pid < 0 ? subject->pid : pid;
    learn_name(look, subject, &habit->subject_name, news == NEWS_EXEC);
    return subject;
}

/* Returns the event's own thread, which is `running` unless the event knows better. */
static NEVER_INLINE struct thread *learn_news(const struct look *look, struct thread *running,
                                              struct actor *actor)
{
    const struct habit *habit = look->habit;
    struct processor *processor = look->processor;
    enum news news = habit->scheduling->news;
    struct thread *subject = learn_subject(look), *own = subject;
    if (news > NEWS_EXEC || (news == NEWS_EXEC && !running))
        return news == NEWS_EXEC ? subject : running;
    if (news == NEWS_SWITCH) {
        own = find_thread(look, read_id(look, &habit->former_tid), running);
        if (own)
            learn_name(look, own, &habit->former_name, false);
        actor->ran_since = own && own == running ? processor->since : TIME_NONE;
    }
    processor->running = subject;
    if (news != NEWS_EXEC) {
        processor->since = look->event->time;
        processor->witness = &look->trail->course;
    }
    return own;
}

static ALWAYS_INLINE bool find_processor(struct look *look, int64_t cpu)
{
    struct trail *trail = look->trail;
    int64_t number = cpu < 0 ? trail->spare_cpu : cpu;
    if (UNLIKELY(!trail->last_processor || trail->last_processor->key.idle_cpu != number))
        trail->last_processor =
            threads_processor(&look->tracker->threads, look->habit->host, number, look->err);
    return (look->processor = trail->last_processor) != NULL;
}

static ALWAYS_INLINE bool identify(struct look *look, struct actor *actor)
{
    const struct habit *habit = look->habit;
    int64_t cpu = read_id(look, &habit->parts[PART_CPU]), tid = read_id(look, &habit->parts[PART_TID]);
    int64_t pid = read_id(look, &habit->parts[PART_PID]);
    if (!find_processor(look, cpu))
        return false;
    actor->ran_since = TIME_NONE;
    struct thread *running = known_to_run(look->processor, look->event->time), *thread = running;
    int64_t since = look->processor->since;
    if (habit->scheduling)
        thread = learn_news(look, thread, actor);
    /* A switch is the better witness: its context may count threads in another name space. */
    if (tid >= 0 && actor->ran_since == TIME_NONE)
        thread = look->trail->last_thread = find_thread(look, tid, look->trail->last_thread);
    pid = pid < 0 ? habit->pid : pid;
    actor->who = (runnel_thread){ -1, pid, cpu, habit->name };
    actor->thread = thread;
    actor->running_since = running && thread == running ? since : INT64_MAX;
    actor->is_in_kernel = habit->is_in_kernel;
    actor->processor = look->processor;
    actor->course = &look->trail->course;
    struct thread nameless = { .name = NULL };
    if (probe_exists(&habit->parts[PART_NAME]))
        learn_name(look, thread ? thread : &nameless, &habit->parts[PART_NAME], false);
    if (!thread) {
        actor->who.name = nameless.name ? nameless.name : habit->name;
        return true;
    }
    thread->pid = pid < 0 ? thread->pid : pid;
    actor->who =
        (runnel_thread){ thread->key.tid, thread->pid, cpu, thread->name ? thread->name : habit->name };
    return true;
}

/* Streams may share a file, so the trail that was last in it is only a good guess. */
static ALWAYS_INLINE struct trail *trail_of(const struct tracker *tracker, const struct packet *packet)
{
    struct trail *guess = ((struct trail **)tracker->by_file.items)[packet->origin->index];
    if (LIKELY(trail_is_in(guess, packet)))
        return guess;
    struct trail *trail = tracker->trails;
    while (trail && !trail_is_in(trail, packet))
        trail = trail->next;
    return trail ? trail : guess;
}

size_t tracker_sift(struct tracker *tracker, const runnel_event **run, size_t count, runnel_error *err)
{
    struct sieve *sieve = tracker->sieve;
    struct look look = { .tracker = tracker, .access = &sieve->evaluator.access, .err = err };
    bool is_deferred = sieve->selection->is_deferred;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const runnel_event *event = look.event = run[i];
        struct actor *actor = &tracker->actors[kept];
        const struct verdict *verdict = sieve_verdict(sieve, event->plan, err);
        look.habit = habit_of(tracker, event->plan, err);
        look.trail = trail_of(tracker, event->packet);
        if (!verdict || !look.habit || !identify(&look, actor))
            return 0;
        run[kept] = event;
        kept += verdict->is_passed_on &&
                (look.trail->is_all_in_range || range_holds(&look.trail->range, event)) &&
                (is_deferred || verdict_holds(verdict, sieve, event, &actor->who));
    }
    return sieve_check(sieve, err) ? kept : 0;
}

void tracker_skip_to(struct tracker *tracker, struct wide time)
{
    tracker->floor = time;
    for (struct trail *trail = tracker->trails; trail; trail = trail->next) {
        trail->range = range_intersect(trail->range, (struct time_range){ time, WIDE_MAX });
        trail->is_all_in_range &= !wide_less(WIDE_MIN, time);
    }
}
