#include "output/reports/timings.h"

#include "output/times.h"

#include <inttypes.h>

enum { BAR_WIDTH = 48, USUAL_ROW_BYTES = 144, TITLES_BYTES = 64 };

size_t timings_rows_shown(const struct timing_style *style, size_t count)
{
    return style->most_rows ? (size_t)MIN(style->most_rows, count) : count;
}

void timings_add_grid(struct buffer *out, struct grid *grid, size_t left_out)
{
    grid_print(grid, out);
    grid_free(grid);
    if (left_out)
        buffer_printf(out, "and %zu more; --top 0 shows all\n", left_out);
}

void timings_put_thread(struct json_writer *w, const runnel_thread *who)
{
    json_put_i64_or_null(w, "tid", who->tid, -1);
    json_put_i64_or_null(w, "pid", who->pid, -1);
    json_put_i64_or_null(w, "utid", who->utid, -1);
    json_put_i64_or_null(w, "upid", who->upid, -1);
    json_put_text_or_null(w, "host", who->host);
    json_put_text_or_null(w, "procname", who->name);
}

void timings_open_row(struct json_writer *w)
{
    json_break_line(w);
    json_open_object(w, NULL, JSON_ONE_LINE);
}

static void add_cpu_json(struct buffer *out, const struct cpu_usage *usage, const struct timing_style *style)
{
    const struct scheduled_time *time = &usage->time;
    struct json_writer w = json_result_writer(out);
    json_open_object(&w, NULL, JSON_ONE_LINE);
    json_put_i64_or_null(&w, "begin", time->begin, TIME_NONE);
    json_put_i64_or_null(&w, "end", (int64_t)((uint64_t)time->begin + time->elapsed), TIME_NONE);
    json_put_u64(&w, "boots", time->boot_count);
    json_put_u64(&w, "cpus", time->cpu_count);
    json_put_u64(&w, "idle", usage->idle_time);
    json_put_u64(&w, "unknown", usage->unknown_time);
    json_put_u64(&w, "unselected", usage->unselected_time);
    json_put_i64_or_null(&w, "interrupts", usage->interrupt_time, -1);
    json_open_array(&w, usage->is_by_process ? "processes" : "threads", JSON_ONE_LINE);
    size_t shown = timings_rows_shown(style, usage->count);
    buffer_reserve(out, shown * USUAL_ROW_BYTES);
    for (size_t i = 0; i < shown; i++) {
        const struct cpu_share *share = usage->shares[i];
        timings_open_row(&w);
        json_put_u64(&w, "time", share->time);
        json_put_u64(&w, "runs", share->runs);
        timings_put_thread(&w, &share->who);
        json_close_object(&w);
    }
    json_close_array(&w);
    json_close_object(&w);
    buffer_add_char(out, '\n');
}

bool timings_have_hosts(struct pass *pass)
{
    return pass_system(pass)->conventions.host_count > 1;
}

static void add_share(struct grid *grid, const struct cpu_share *share, const struct cpu_usage *usage)
{
    grid_add_duration(grid, share->time);
    grid_add_number(grid, "%.1f%%", 100.0 * (double)share->time / (double)MAX(usage->time.elapsed, 1));
    grid_add_number(grid, "%" PRIu64, share->runs);
    if (timings_have_hosts(usage->pass))
        grid_add_name(grid, share->who.host);
    if (usage->is_by_process && share->who.pid < 0)
        grid_add_number(grid, "tid %" PRId64, share->who.tid);
    else
        grid_add_id(grid, share->who.pid);
    if (!usage->is_by_process)
        grid_add_id(grid, share->who.tid);
    grid_add_name(grid, share->who.name);
}

void timings_add_clause(struct buffer *out, const char *text, uint64_t duration)
{
    buffer_add_text(out, text);
    duration_add(out, duration);
}

void timings_add_cpu(struct buffer *out, const struct cpu_usage *usage, const struct timing_style *style)
{
    if (style->is_json) {
        add_cpu_json(out, usage, style);
        return;
    }
    struct grid grid = { .line_width = style->line_width };
    size_t shown = timings_rows_shown(style, usage->count);
    char titles[TITLES_BYTES];
    snprintf(titles, sizeof titles, "time cpu runs%s pid%s name",
             timings_have_hosts(usage->pass) ? " host" : "", usage->is_by_process ? "" : " tid");
    grid_add_titles(&grid, titles);
    for (size_t i = 0; i < shown; i++)
        add_share(&grid, usage->shares[i], usage);
    timings_add_grid(out, &grid, usage->count - shown);
    buffer_printf(out, "\n%zu CPU%s", usage->time.cpu_count, plural(usage->time.cpu_count));
    timings_add_clause(out, " over ", usage->time.elapsed);
    if (usage->time.boot_count > 1)
        buffer_printf(out, " in %zu boots", usage->time.boot_count);
    timings_add_clause(out, "; idle for ", usage->idle_time);
    if (usage->unselected_time)
        timings_add_clause(out, "; other threads ", usage->unselected_time);
    if (usage->unknown_time)
        timings_add_clause(out, "; unknown for ", usage->unknown_time);
    if (usage->interrupt_time > 0)
        timings_add_clause(out, "; in interrupts for ", (uint64_t)usage->interrupt_time);
    buffer_add_char(out, '\n');
}

static uint64_t octave_start(unsigned octave)
{
    return octave ? UINT64_C(1) << (octave - 1) : 0;
}

static void put_histogram(struct json_writer *w, const struct durations *durations)
{
    uint64_t counts[OCTAVES];
    durations_by_octave(durations, counts);
    json_open_array(w, "histogram", JSON_ONE_LINE);
    for (unsigned octave = 0; octave < OCTAVES; octave++) {
        if (!counts[octave])
            continue;
        json_open_object(w, NULL, JSON_ONE_LINE);
        json_put_u64(w, "from", octave_start(octave));
        json_put_u64(w, "count", counts[octave]);
        json_close_object(w);
    }
    json_close_array(w);
}

void timings_put_name(struct json_writer *w, const struct latency_row *row)
{
    json_put_text_or_null(w, "name", row->name);
    if (row->group)
        (row->group->is_text ? json_put_text : json_put_written)(w, "value", row->group->value);
}

void timings_put_figures(struct json_writer *w, struct latency_row *row)
{
    struct durations *durations = &row->durations;
    json_put_u64(w, "count", durations->count);
    json_put_u64(w, "total", row->total);
    json_put_u64(w, "self", row->self);
    json_put_u64(w, "min", durations->least);
    json_put_u64(w, "p50", durations_percentile(durations, 50));
    json_put_u64(w, "p99", durations_percentile(durations, 99));
    json_put_u64(w, "max", durations->most);
    json_put_bool(w, "exact", !durations->buckets);
    if (row->has_bytes)
        json_put_u64(w, "bytes", row->bytes);
    else if (row->group)
        json_put_null(w, "bytes");
}

static void put_latency_row(struct json_writer *w, struct latency_row *row)
{
    timings_open_row(w);
    timings_put_name(w, row);
    timings_put_figures(w, row);
    put_histogram(w, &row->durations);
    json_close_object(w);
}

static void put_longest(struct json_writer *w, const char *key, const struct longest_spans *longest)
{
    json_open_array(w, key, JSON_ONE_LINE);
    for (size_t i = 0; i < longest->count; i++) {
        const struct slow_span *span = &longest->items[i];
        timings_open_row(w);
        json_put_i64(w, "time", span->begin);
        json_put_u64(w, "duration", span->duration);
        json_put_i64_or_null(w, "cpu", span->who.cpu, -1);
        timings_put_thread(w, &span->who);
        json_put_text_or_null(w, "name", span->name);
        json_close_object(w);
    }
    json_close_array(w);
}

static void add_spans_json(struct buffer *out, struct latency *latency, const struct timing_style *style)
{
    struct json_writer w = json_result_writer(out);
    json_open_object(&w, NULL, JSON_ONE_LINE);
    json_put_u64(&w, "unmatched_begins", latency->pairer.unmatched_begins);
    json_put_u64(&w, "unmatched_ends", latency->pairer.unmatched_ends);
    json_open_array(&w, "spans", JSON_ONE_LINE);
    for (size_t i = 0; i < timings_rows_shown(style, latency->row_count); i++)
        put_latency_row(&w, &latency->rows[i]);
    json_close_array(&w);
    put_longest(&w, "slowest", &latency->slowest);
    put_longest(&w, "longest_open", &latency->longest_open);
    json_put_u64(&w, "open", latency->open_count);
    if (latency->grouper.field)
        json_put_u64(&w, "ungrouped", latency->ungrouped_count);
    json_close_object(&w);
    buffer_add_char(out, '\n');
}

static void add_rows(struct buffer *out, struct latency *latency, const struct timing_style *style)
{
    struct grid grid = { .line_width = style->line_width };
    size_t shown = timings_rows_shown(style, latency->row_count);
    bool has_bytes = false;
    for (size_t i = 0; i < shown; i++)
        has_bytes |= latency->rows[i].has_bytes;
    grid_add_titles(&grid, has_bytes                ? "count total self p50 p99 max bytes name value"
                           : latency->grouper.field ? "count total self p50 p99 max name value"
                                                    : "count total self p50 p99 max name");
    for (size_t i = 0; i < shown; i++) {
        struct durations *durations = &latency->rows[i].durations;
        grid_add_number(&grid, "%" PRIu64, durations->count);
        grid_add_duration(&grid, latency->rows[i].total);
        grid_add_duration(&grid, latency->rows[i].self);
        grid_add_duration(&grid, durations_percentile(durations, 50));
        grid_add_duration(&grid, durations_percentile(durations, 99));
        grid_add_duration(&grid, durations->most);
        if (latency->rows[i].has_bytes)
            grid_add_number(&grid, "%" PRIu64, latency->rows[i].bytes);
        else if (has_bytes)
            grid_add_number(&grid, "-");
        grid_add_name(&grid, latency->rows[i].name);
        if (latency->rows[i].group)
            grid_add_name(&grid, latency->rows[i].group->value);
    }
    timings_add_grid(out, &grid, latency->row_count - shown);
}

static void add_histogram(struct buffer *out, const struct durations *durations)
{
    struct grid grid = { 0 };
    uint64_t counts[OCTAVES], tallest = 1, left = durations->count;
    char bar[BAR_WIDTH];
    memset(bar, '#', sizeof bar);
    durations_by_octave(durations, counts);
    for (unsigned octave = 0; octave < OCTAVES; octave++)
        tallest = MAX(tallest, counts[octave]);
    buffer_add_char(out, '\n');
    grid_add_titles(&grid, "from count ");
    for (unsigned octave = 0; left && octave < OCTAVES; left -= counts[octave++]) {
        if (!counts[octave] && left == durations->count)
            continue;
        grid_add_duration(&grid, octave_start(octave));
        grid_add_number(&grid, "%" PRIu64, counts[octave]);
        size_t length = (size_t)((double)counts[octave] / (double)tallest * (BAR_WIDTH - 1));
        grid_add_text(&grid, bar, length + (counts[octave] != 0));
    }
    timings_add_grid(out, &grid, 0);
}

static void add_longest(struct buffer *out, const char *title, const struct longest_spans *longest,
                        bool shows_host, const struct timing_style *style)
{
    struct grid grid = { .line_width = style->line_width };
    struct buffer time = { 0 };
    buffer_add_char(out, '\n');
    char titles[TITLES_BYTES];
    snprintf(titles, sizeof titles, "%s began%s tid thread name", title, shows_host ? " host" : "");
    grid_add_titles(&grid, titles);
    for (size_t i = 0; i < longest->count; i++) {
        const struct slow_span *span = &longest->items[i];
        time.size = 0;
        time_add_for_people(&time, style->in_utc, span->begin);
        grid_add_duration(&grid, span->duration);
        grid_add_name(&grid, buffer_text(&time));
        if (shows_host)
            grid_add_name(&grid, span->who.host);
        grid_add_id(&grid, span->who.tid);
        grid_add_name(&grid, span->who.name);
        grid_add_name(&grid, span->name);
    }
    out->exhausted |= time.exhausted;
    buffer_free(&time);
    timings_add_grid(out, &grid, 0);
}

void timings_add_spans(struct buffer *out, struct latency *latency, const struct timing_style *style)
{
    const struct pairer *pairer = &latency->pairer;
    if (style->is_json) {
        add_spans_json(out, latency, style);
        return;
    }
    if (latency->row_count)
        add_rows(out, latency, style);
    else if (latency->ungrouped_count)
        buffer_add_text(out, "no groups\n");
    else if (latency->open_count || style->has_own_rules)
        buffer_add_text(out, "no whole spans\n");
    else
        buffer_add_text(out, "no spans; --span BEGIN,END pairs any two events\n");
    if (latency->row_count == 1)
        add_histogram(out, &latency->rows->durations);
    if (latency->slowest.count)
        add_longest(out, "slowest", &latency->slowest, timings_have_hosts(pairer->pass), style);
    if (latency->longest_open.count)
        add_longest(out, "open", &latency->longest_open, timings_have_hosts(pairer->pass), style);
    if (latency->open_count > latency->longest_open.count && latency->most_slowest)
        buffer_printf(out, "%s%" PRIu64 " open in all; the table open_spans has them\n",
                      latency->longest_open.count ? "" : "\n", latency->open_count);
    if (latency->ungrouped_count)
        buffer_printf(out, "\n%" PRIu64 " span%s no field \"%s\"\n", latency->ungrouped_count,
                      latency->ungrouped_count == 1 ? " has" : "s have", latency->grouper.field);
    if (pairer->unmatched_begins || pairer->unmatched_ends)
        buffer_printf(out, "\nunmatched: %" PRIu64 " begin%s and %" PRIu64 " end%s\n",
                      pairer->unmatched_begins, plural(pairer->unmatched_begins), pairer->unmatched_ends,
                      plural(pairer->unmatched_ends));
}
