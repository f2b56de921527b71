#include "output/perfetto/schedule.h"

#include "base/escape.h"

static double microseconds(int64_t time, int64_t since)
{
    return (double)((uint64_t)time - (uint64_t)since) / 1000;
}

/* For a slice that the next one may follow at once. It is drawn from the timeline's start at the earliest. */
static void open_slice(struct timeline *timeline, enum record_kind kind, const char *name,
                       struct timeline_track track, int64_t begin, int64_t end)
{
    int64_t origin = timeline->origin;
    begin = MIN(MAX(begin, origin), end);
    timeline_open_record(timeline, kind, name, track, begin);
    /* Chromium adds doubles, and hides a slice if the sum before it comes out a hair too late. A tenth of a
     * nanosecond less prevents that, and rounds to the same time. */
    bool is_late =
        end > begin && microseconds(begin, origin) + microseconds(end, begin) > microseconds(end, origin);
    timeline_add_duration(&timeline->out, begin, end - is_late);
    if (is_late)
        buffer_add_char(&timeline->out, '9');
}

static void write_run(void *context, const struct cpu_run *run, runnel_error *err)
{
    struct timeline *timeline = ((struct schedule_writer *)context)->timeline;
    timeline_note_time(timeline, run->begin);
    if (!run->is_selected || run->thread->is_idle || run->end < timeline->origin)
        return;
    open_slice(timeline, RECORD_RUN, run->who.name,
               tracks_of_cpu(&timeline->tracks, run->cpu, TRACK_RUNNING, err), run->begin, run->end);
    buffer_add_text(&timeline->out, ",\"args\":{\"tid\":");
    timeline_add_integer(&timeline->out, run->who.tid);
    buffer_add_text(&timeline->out, "}}");
}

static void write_arrow_end(struct schedule_writer *writer, enum record_kind kind,
                            struct timeline_track track, int64_t time)
{
    timeline_open_record(writer->timeline, kind, "wake-up", track, time);
    buffer_add_text(&writer->timeline->out, ",\"id\":");
    timeline_add_integer(&writer->timeline->out, writer->arrow_count);
    buffer_add_char(&writer->timeline->out, '}');
}

/* Viewers draw it from the slice around its start to the first that begins at its end. */
static void write_arrow(struct schedule_writer *writer, const struct state_interval *sleep,
                        struct timeline_track track, runnel_error *err)
{
    struct thread *waker = sleep->wake_up.waker;
    const struct state_interval run = { waker, .name = waker->name };
    if (sleep->end >= pass_range(writer->pass, waker->key.host).end ||
        states_running_since(&writer->states, waker) == INT64_MAX ||
        !states_select(&writer->states, &run, err))
        return;
    const runnel_thread who = state_interval_who(&run);
    writer->arrow_count++;
    write_arrow_end(writer, RECORD_ARROW_START, tracks_of_states(&writer->timeline->tracks, waker, &who, err),
                    sleep->end);
    write_arrow_end(writer, RECORD_ARROW_END, track, sleep->end);
}

static void write_state(void *context, const struct state_interval *interval, runnel_error *err)
{
    struct schedule_writer *writer = context;
    struct timeline *timeline = writer->timeline;
    const struct wake_up *wake_up = &interval->wake_up;
    timeline_note_time(timeline, interval->begin);
    if (!states_select(&writer->states, interval, err) || interval->end <= timeline->origin)
        return;
    const runnel_thread who = state_interval_who(interval);
    const struct timeline_track track = tracks_of_states(&timeline->tracks, interval->thread, &who, err);
    open_slice(timeline, RECORD_STATE, thread_state_name(interval->state), track, interval->begin,
               interval->end);
    if (wake_up->waker) {
        buffer_add_text(&timeline->out, ",\"args\":{\"waker_tid\":");
        timeline_add_integer(&timeline->out, wake_up->waker_tid);
        buffer_add_char(&timeline->out, '}');
    } else if (wake_up->cause) {
        buffer_add_text(&timeline->out, ",\"args\":{\"cause\":");
        json_add_string(&timeline->out, wake_up->cause);
        buffer_add_char(&timeline->out, '}');
    }
    buffer_add_char(&timeline->out, '}');
    if (wake_up->waker)
        write_arrow(writer, interval, track, err);
}

bool schedule_writer_begin(struct schedule_writer *writer, struct timeline *timeline, struct pass *pass,
                           runnel_error *err)
{
    const struct state_listener listener = { writer, write_state, .is_optional = true };
    writer->timeline = timeline;
    writer->pass = pass;
    writer->runs = (struct cpu_runs){ writer, .take = write_run };
    return cpu_runs_begin(&writer->runs, pass, err) && states_begin(&writer->states, pass, &listener, err);
}

void schedule_writer_free(struct schedule_writer *writer)
{
    cpu_runs_free(&writer->runs);
    states_free(&writer->states);
}
