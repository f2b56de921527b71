#include "output/reports/scheduling.h"

#include "base/escape.h"
#include "output/grid.h"
#include "output/times.h"

#include <inttypes.h>

static const enum thread_state shown_states[] = { STATE_RUNNING,  STATE_RUNNABLE, STATE_PREEMPTED,
                                                  STATE_SLEEPING, STATE_BLOCKED,  STATE_UNKNOWN };

static void put_holder(struct json_writer *w, const struct holder *holder)
{
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_u64(w, "time", holder->time);
    timings_put_thread(w, &holder->who);
    json_put_bool(w, "idle", holder->is_idle);
    json_close_object(w);
}

static void put_latencies(struct json_writer *w, struct durations *latencies)
{
    bool has_any = latencies->count;
    json_open_object(w, "latency", JSON_ONE_LINE);
    json_put_u64(w, "count", latencies->count);
    json_put_i64_or_null(w, "p50", has_any ? (int64_t)durations_percentile(latencies, 50) : -1, -1);
    json_put_i64_or_null(w, "p99", has_any ? (int64_t)durations_percentile(latencies, 99) : -1, -1);
    json_put_i64_or_null(w, "max", has_any ? (int64_t)latencies->most : -1, -1);
    json_put_bool(w, "exact", !latencies->buckets);
    json_close_object(w);
}

static void add_states_json(struct buffer *out, struct sched_summary *summary,
                            const struct timing_style *style)
{
    struct json_writer w = json_result_writer(out);
    json_open_object(&w, NULL, JSON_LINES);
    put_latencies(&w, &summary->latencies);
    json_open_array(&w, "threads", JSON_LINES);
    for (size_t i = 0; i < timings_rows_shown(style, summary->row_count); i++) {
        struct sched_row *row = summary->rows[i];
        timings_open_row(&w);
        timings_put_thread(&w, &row->who);
        for (size_t j = 0; j < COUNT_OF(shown_states); j++)
            json_put_u64(&w, thread_state_name(shown_states[j]), row->times[shown_states[j]]);
        put_latencies(&w, &row->latencies);
        json_close_object(&w);
    }
    json_close_array(&w);
    json_open_array(&w, "worst", JSON_LINES);
    for (const struct long_wait *wait = summary->waits; wait && wait < summary->waits + summary->wait_count;
         wait++) {
        timings_open_row(&w);
        json_put_i64(&w, "time", wait->begin);
        json_put_u64(&w, "duration", wait->duration);
        json_put_i64_or_null(&w, "cpu", wait->who.cpu, -1);
        timings_put_thread(&w, &wait->who);
        json_open_array(&w, "holders", JSON_ONE_LINE);
        for (size_t i = 0; i < wait->holder_count; i++)
            put_holder(&w, &wait->holders[i]);
        json_close_array(&w);
        json_close_object(&w);
    }
    json_close_array(&w);
    json_close_object(&w);
    buffer_add_char(out, '\n');
}

static void add_thread_name(struct buffer *text, const runnel_thread *who, bool has_hosts)
{
    buffer_printf(text, "%s (%" PRId64 "%s%s)", who->name ? who->name : "?", who->tid,
                  has_hosts && who->host ? " on " : "", has_hosts && who->host ? who->host : "");
}

/* Moves a text into the next cell. */
static void add_cell(struct grid *grid, struct buffer *text)
{
    grid_add_text(grid, buffer_text(text), text->size);
    text->size = 0;
}

static void finish_grid(struct buffer *out, struct grid *grid, struct buffer *text, size_t left_out)
{
    out->exhausted |= text->exhausted;
    buffer_free(text);
    timings_add_grid(out, grid, left_out);
}

static void add_time_or_dash(struct grid *grid, uint64_t time)
{
    if (time)
        grid_add_duration(grid, time);
    else
        grid_add_number(grid, "-");
}

static void add_thread_rows(struct buffer *out, struct sched_summary *summary,
                            const struct timing_style *style, bool has_hosts)
{
    struct grid grid = { .line_width = style->line_width };
    struct buffer text = { 0 };
    size_t shown = timings_rows_shown(style, summary->row_count);
    bool has_unknown = false;
    for (size_t i = 0; i < shown; i++)
        has_unknown |= summary->rows[i]->times[STATE_UNKNOWN] != 0;
    grid_add_titles(
        &grid, has_unknown ? "running runnable preempted sleeping blocked unknown wake-ups p50 p99 max thread"
                           : "running runnable preempted sleeping blocked wake-ups p50 p99 max thread");
    for (size_t i = 0; i < shown; i++) {
        struct sched_row *row = summary->rows[i];
        struct durations *latencies = &row->latencies;
        for (size_t j = 0; j < COUNT_OF(shown_states) - !has_unknown; j++)
            add_time_or_dash(&grid, row->times[shown_states[j]]);
        grid_add_number(&grid, "%" PRIu64, latencies->count);
        add_time_or_dash(&grid, latencies->count ? durations_percentile(latencies, 50) : 0);
        add_time_or_dash(&grid, latencies->count ? durations_percentile(latencies, 99) : 0);
        add_time_or_dash(&grid, latencies->most);
        add_thread_name(&text, &row->who, has_hosts);
        add_cell(&grid, &text);
    }
    finish_grid(out, &grid, &text, summary->row_count - shown);
}

static void add_holder(struct buffer *text, const struct holder *holder, bool is_first)
{
    buffer_add_text(text, is_first ? "" : ", ");
    if (holder->is_idle)
        buffer_add_text(text, "idle");
    else
        add_thread_name(text, &holder->who, false);
    buffer_add_char(text, ' ');
    duration_add(text, holder->time);
}

/* Holders that explain little of a wait must not pass for all of it. */
static void add_unknown_holders(struct buffer *text, uint64_t wait, uint64_t explained)
{
    if (explained && explained < wait && wait - explained >= wait / 20)
        timings_add_clause(text, ", unknown ", wait - explained);
}

static void add_waits(struct buffer *out, const struct sched_summary *summary,
                      const struct timing_style *style, bool has_hosts)
{
    struct grid grid = { .line_width = style->line_width };
    struct buffer text = { 0 };
    buffer_add_char(out, '\n');
    grid_add_titles(&grid, "worst woken cpu thread meanwhile");
    for (size_t i = 0; i < summary->wait_count; i++) {
        const struct long_wait *wait = &summary->waits[i];
        grid_add_duration(&grid, wait->duration);
        time_add_for_people(&text, style->in_utc, wait->begin);
        add_cell(&grid, &text);
        grid_add_id(&grid, wait->who.cpu);
        add_thread_name(&text, &wait->who, has_hosts);
        add_cell(&grid, &text);
        for (size_t j = 0; j < wait->holder_count; j++)
            add_holder(&text, &wait->holders[j], !j);
        add_unknown_holders(&text, wait->duration, wait->explained);
        buffer_add_text(&text, wait->holder_count ? "" : "?");
        add_cell(&grid, &text);
    }
    finish_grid(out, &grid, &text, 0);
}

void scheduling_add_states(struct buffer *out, struct sched_summary *summary,
                           const struct timing_style *style)
{
    struct durations *latencies = &summary->latencies;
    bool has_hosts = timings_have_hosts(summary->states.pass);
    if (style->is_json) {
        add_states_json(out, summary, style);
        return;
    }
    if (!summary->row_count) {
        buffer_add_text(out, "no selected thread has a state in the selected time\n");
        return;
    }
    add_thread_rows(out, summary, style, has_hosts);
    if (!latencies->count)
        return;
    buffer_printf(out, "\n%" PRIu64 " wake-up%s", latencies->count, plural(latencies->count));
    timings_add_clause(out, "; from each to running: p50 ", durations_percentile(latencies, 50));
    timings_add_clause(out, ", p99 ", durations_percentile(latencies, 99));
    timings_add_clause(out, ", max ", latencies->most);
    buffer_add_char(out, '\n');
    if (summary->wait_count)
        add_waits(out, summary, style, has_hosts);
}

static struct holder describe_holder(const struct path_holder *holder)
{
    return (struct holder){ thread_as_listed(holder->thread), holder->thread->is_idle, holder->time };
}

/* "syscall:read" is "read" in a sentence. */
static const char *without_prefix(const char *span)
{
    const char *colon = strchr(span, ':');
    return colon ? colon + 1 : span;
}

static void add_explanation(struct buffer *text, const struct path_share *share)
{
    buffer_add_text(text,
                    share->state == STATE_RUNNABLE ? "waiting for a CPU" : thread_state_name(share->state));
    if (share->syscall)
        buffer_printf(text, " in %s", without_prefix(share->syscall));
    if (share->cause)
        buffer_printf(text, " until %s", share->cause);
    buffer_add_text(text, !share->holder_count ? "" : share->state == STATE_PREEMPTED ? " by " : " behind ");
    for (size_t i = 0; i < MIN(share->holder_count, MOST_HOLDERS); i++) {
        const struct holder holder = describe_holder(share->holders[i]);
        /* The rest are too small to act on. */
        if (i && holder.time < share->time / 20)
            break;
        add_holder(text, &holder, !i);
    }
    uint64_t explained = 0;
    for (size_t i = 0; i < share->holder_count; i++)
        explained += share->holders[i]->time;
    add_unknown_holders(text, share->time, explained);
}

static void add_heading(struct buffer *out, const struct critical_path *path, const char *span,
                        const struct timing_style *style, bool has_hosts)
{
    struct grid grid = { .column_count = 1 };
    struct buffer text = { 0 };
    const runnel_thread who = thread_as_listed(path->thread);
    if (span)
        buffer_printf(&text, "%s in ", span);
    add_thread_name(&text, &who, has_hosts);
    timings_add_clause(&text, ": ", (uint64_t)path->end - (uint64_t)path->begin);
    buffer_add_text(&text, " from ");
    time_add_for_people(&text, style->in_utc, path->begin);
    add_cell(&grid, &text);
    finish_grid(out, &grid, &text, 0);
    buffer_add_char(out, '\n');
}

void scheduling_add_path(struct buffer *out, const struct critical_path *path,
                         const struct path_summary *summary, const char *span,
                         const struct timing_style *style)
{
    struct grid grid = { .line_width = style->line_width };
    struct buffer text = { 0 };
    bool has_hosts = timings_have_hosts(path->states.pass);
    size_t shown = timings_rows_shown(style, summary->count);
    uint64_t length = (uint64_t)path->end - (uint64_t)path->begin, rest = length;
    add_heading(out, path, span, style, has_hosts);
    grid_add_titles(&grid, "share time count thread state");
    for (size_t i = 0; i < shown; i++) {
        const struct path_share *share = summary->shares[i];
        const runnel_thread who = thread_as_listed(share->thread);
        grid_add_number(&grid, "%.1f%%", 100.0 * (double)share->time / (double)length);
        grid_add_duration(&grid, share->time);
        grid_add_number(&grid, "%" PRIu64, share->count);
        add_thread_name(&text, &who, false);
        add_cell(&grid, &text);
        add_explanation(&text, share);
        add_cell(&grid, &text);
        rest -= share->time;
    }
    finish_grid(out, &grid, &text, 0);
    if (shown == summary->count)
        return;
    buffer_printf(out, "and %zu more", summary->count - shown);
    timings_add_clause(out, ", of ", rest);
    buffer_add_text(out, " in all; --top 0 shows them\n");
}

void scheduling_begin_path_json(struct json_writer *w)
{
    json_open_object(w, NULL, JSON_LINES);
    json_open_array(w, "path", JSON_LINES);
}

static void put_state(struct json_writer *w, const struct thread *thread, enum thread_state state,
                      const char *cause, const char *syscall)
{
    const runnel_thread who = thread_as_listed(thread);
    timings_put_thread(w, &who);
    json_put_text(w, "state", thread_state_name(state));
    json_put_text_or_null(w, "cause", cause);
    json_put_text_or_null(w, "syscall", syscall);
}

void scheduling_add_step_json(struct json_writer *w, const struct critical_step *step)
{
    timings_open_row(w);
    json_put_i64(w, "time", step->begin);
    json_put_u64(w, "duration", (uint64_t)step->end - (uint64_t)step->begin);
    put_state(w, step->thread, step->state, step->cause, step->syscall);
    json_close_object(w);
}

static void put_share(struct json_writer *w, const struct path_share *share)
{
    timings_open_row(w);
    json_put_u64(w, "time", share->time);
    json_put_u64(w, "count", share->count);
    put_state(w, share->thread, share->state, share->cause, share->syscall);
    json_open_array(w, "holders", JSON_ONE_LINE);
    for (size_t i = 0; i < share->holder_count; i++) {
        const struct holder holder = describe_holder(share->holders[i]);
        put_holder(w, &holder);
    }
    json_close_array(w);
    json_close_object(w);
}

void scheduling_end_path_json(struct json_writer *w, const struct critical_path *path,
                              const struct path_summary *summary, const char *span)
{
    const runnel_thread who = thread_as_listed(path->thread);
    json_close_array(w);
    json_open_array(w, "shares", JSON_LINES);
    for (size_t i = 0; i < summary->count; i++)
        put_share(w, summary->shares[i]);
    json_close_array(w);
    json_put_i64(w, "time", path->begin);
    json_put_u64(w, "duration", (uint64_t)path->end - (uint64_t)path->begin);
    timings_put_thread(w, &who);
    json_put_text_or_null(w, "span", span);
    json_close_object(w);
    buffer_add_char(w->out, '\n');
}
