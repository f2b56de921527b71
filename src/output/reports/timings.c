#include "output/reports/timings.h"

#include "base/escape.h"
#include "base/number.h"
#include "output/grid.h"
#include "output/times.h"

#include <inttypes.h>

enum { BAR_WIDTH = 48, USUAL_ROW_BYTES = 144 };

static size_t rows_shown(const struct timing_style *style, size_t count)
{
    return style->most_rows ? (size_t)MIN(style->most_rows, count) : count;
}

static void add_grid(struct buffer *out, struct grid *grid, size_t left_out)
{
    grid_print(grid, out);
    grid_free(grid);
    if (left_out)
        buffer_printf(out, "and %zu more; --top 0 shows all\n", left_out);
}

/* A trace may have a great many threads, so these do without printf, and are inline so that each text's
 * length is a constant. */
static ALWAYS_INLINE char *put_text(char *to, const char *text)
{
    size_t size = strlen(text);
    return (char *)memcpy(to, text, size + 1) + size;
}

static ALWAYS_INLINE char *open_json_member(struct buffer *out, const char *key)
{
    char *to = buffer_reserve(out, strlen(key) + 8 + NUMBER_ROOM);
    return to ? put_text(put_text(put_text(to, "\""), key), "\":") : NULL;
}

/* Each writes a member and a comma. */
static ALWAYS_INLINE void add_json_count(struct buffer *out, const char *key, uint64_t count)
{
    char *to = open_json_member(out, key);
    if (to)
        buffer_commit(out, put_text(put_u64(to, count), ","));
}

static ALWAYS_INLINE void add_json_number(struct buffer *out, const char *key, int64_t number,
                                          int64_t unknown)
{
    char *to = open_json_member(out, key);
    if (to)
        buffer_commit(out, put_text(number == unknown ? put_text(to, "null") : put_i64(to, number), ","));
}

static ALWAYS_INLINE void add_json_thread(struct buffer *out, const runnel_thread *who)
{
    add_json_number(out, "tid", who->tid, -1);
    add_json_number(out, "pid", who->pid, -1);
    add_json_number(out, "utid", who->utid, -1);
    add_json_number(out, "upid", who->upid, -1);
    buffer_add_text(out, "\"host\":");
    json_add_string(out, who->host);
    buffer_add_text(out, ",\"procname\":");
    json_add_string(out, who->name);
}

static void add_cpu_json(struct buffer *out, const struct cpu_usage *usage, const struct timing_style *style)
{
    const struct scheduled_time *time = &usage->time;
    buffer_add_char(out, '{');
    add_json_number(out, "begin", time->begin, TIME_NONE);
    add_json_number(out, "end", (int64_t)((uint64_t)time->begin + time->elapsed), TIME_NONE);
    add_json_count(out, "boots", time->boot_count);
    add_json_count(out, "cpus", time->cpu_count);
    add_json_count(out, "idle", usage->idle_time);
    add_json_count(out, "unknown", usage->unknown_time);
    add_json_count(out, "unselected", usage->unselected_time);
    buffer_printf(out, "\"%s\":[", usage->is_by_process ? "processes" : "threads");
    size_t shown = rows_shown(style, usage->count);
    buffer_reserve(out, shown * USUAL_ROW_BYTES);
    for (size_t i = 0; i < shown; i++) {
        const struct cpu_share *share = usage->shares[i];
        if (i)
            buffer_add_char(out, ',');
        buffer_add_text(out, "\n{");
        add_json_count(out, "time", share->time);
        add_json_count(out, "runs", share->runs);
        add_json_thread(out, &share->who);
        buffer_add_char(out, '}');
    }
    buffer_add_text(out, "]}\n");
}

static void add_share(struct grid *grid, const struct cpu_share *share, const struct cpu_usage *usage)
{
    grid_add_duration(grid, share->time);
    grid_add_number(grid, "%.1f%%", 100.0 * (double)share->time / (double)MAX(usage->time.elapsed, 1));
    grid_add_number(grid, "%" PRIu64, share->runs);
    if (usage->is_by_process && share->who.pid < 0)
        grid_add_number(grid, "tid %" PRId64, share->who.tid);
    else
        grid_add_id(grid, share->who.pid);
    if (!usage->is_by_process)
        grid_add_id(grid, share->who.tid);
    grid_add_name(grid, share->who.name);
}

static void add_clause(struct buffer *out, const char *text, uint64_t duration)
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
    struct grid grid = { 0 };
    size_t shown = rows_shown(style, usage->count);
    grid_add_titles(&grid, usage->is_by_process ? "time cpu runs pid name" : "time cpu runs pid tid name");
    for (size_t i = 0; i < shown; i++)
        add_share(&grid, usage->shares[i], usage);
    add_grid(out, &grid, usage->count - shown);
    buffer_printf(out, "\n%zu CPU%s", usage->time.cpu_count, plural(usage->time.cpu_count));
    add_clause(out, " over ", usage->time.elapsed);
    if (usage->time.boot_count > 1)
        buffer_printf(out, " in %zu boots", usage->time.boot_count);
    add_clause(out, "; idle for ", usage->idle_time);
    if (usage->unselected_time)
        add_clause(out, "; other threads ", usage->unselected_time);
    if (usage->unknown_time)
        add_clause(out, "; unknown for ", usage->unknown_time);
    buffer_add_char(out, '\n');
}

static uint64_t octave_start(unsigned octave)
{
    return octave ? UINT64_C(1) << (octave - 1) : 0;
}

static void add_row_json(struct buffer *out, struct latency_row *row)
{
    struct durations *durations = &row->durations;
    uint64_t counts[OCTAVES];
    const char *separator = "";
    buffer_add_text(out, "{\"name\":");
    json_add_string(out, row->name);
    buffer_printf(out,
                  ",\"count\":%" PRIu64 ",\"total\":%" PRIu64 ",\"self\":%" PRIu64 ",\"min\":%" PRIu64
                  ",\"p50\":%" PRIu64 ",\"p99\":%" PRIu64 ",\"max\":%" PRIu64 ",\"exact\":%s,\"histogram\":[",
                  durations->count, row->total, row->self, durations->least,
                  durations_percentile(durations, 50), durations_percentile(durations, 99), durations->most,
                  durations->buckets ? "false" : "true");
    durations_by_octave(durations, counts);
    for (unsigned octave = 0; octave < OCTAVES; octave++)
        if (counts[octave]) {
            buffer_printf(out, "%s{\"from\":%" PRIu64 ",\"count\":%" PRIu64 "}", separator,
                          octave_start(octave), counts[octave]);
            separator = ",";
        }
    buffer_add_text(out, "]}");
}

/* It ends the list before it, and leaves its own open. */
static void add_longest_json(struct buffer *out, const char *key, const struct longest_spans *longest)
{
    buffer_printf(out, "],\"%s\":[", key);
    for (size_t i = 0; i < longest->count; i++) {
        const struct slow_span *span = &longest->items[i];
        buffer_printf(out, "%s\n{\"time\":%" PRId64 ",\"duration\":%" PRIu64 ",", i ? "," : "", span->begin,
                      span->duration);
        add_json_number(out, "cpu", span->who.cpu, -1);
        add_json_thread(out, &span->who);
        buffer_add_text(out, ",\"name\":");
        json_add_string(out, span->name);
        buffer_add_char(out, '}');
    }
}

static void add_spans_json(struct buffer *out, struct latency *latency, const struct timing_style *style)
{
    buffer_printf(out, "{\"unmatched_begins\":%" PRIu64 ",\"unmatched_ends\":%" PRIu64 ",\"spans\":[",
                  latency->pairer.unmatched_begins, latency->pairer.unmatched_ends);
    for (size_t i = 0; i < rows_shown(style, latency->row_count); i++) {
        buffer_add_text(out, i ? ",\n" : "\n");
        add_row_json(out, &latency->rows[i]);
    }
    add_longest_json(out, "slowest", &latency->slowest);
    add_longest_json(out, "longest_open", &latency->longest_open);
    buffer_printf(out, "],\"open\":%" PRIu64 "}\n", latency->open_count);
}

static void add_rows(struct buffer *out, struct latency *latency, const struct timing_style *style)
{
    struct grid grid = { 0 };
    size_t shown = rows_shown(style, latency->row_count);
    grid_add_titles(&grid, "count total self p50 p99 max name");
    for (size_t i = 0; i < shown; i++) {
        struct durations *durations = &latency->rows[i].durations;
        grid_add_number(&grid, "%" PRIu64, durations->count);
        grid_add_duration(&grid, latency->rows[i].total);
        grid_add_duration(&grid, latency->rows[i].self);
        grid_add_duration(&grid, durations_percentile(durations, 50));
        grid_add_duration(&grid, durations_percentile(durations, 99));
        grid_add_duration(&grid, durations->most);
        grid_add_name(&grid, latency->rows[i].name);
    }
    add_grid(out, &grid, latency->row_count - shown);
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
    add_grid(out, &grid, 0);
}

static void add_longest(struct buffer *out, const char *titles, const struct longest_spans *longest,
                        const struct timing_style *style)
{
    struct grid grid = { 0 };
    struct buffer time = { 0 };
    buffer_add_char(out, '\n');
    grid_add_titles(&grid, titles);
    for (size_t i = 0; i < longest->count; i++) {
        const struct slow_span *span = &longest->items[i];
        time.size = 0;
        time_add_for_people(&time, style->in_utc, span->begin);
        grid_add_duration(&grid, span->duration);
        grid_add_name(&grid, buffer_text(&time));
        grid_add_id(&grid, span->who.tid);
        grid_add_name(&grid, span->who.name);
        grid_add_name(&grid, span->name);
    }
    out->exhausted |= time.exhausted;
    buffer_free(&time);
    add_grid(out, &grid, 0);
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
    else if (latency->open_count || style->has_own_rules)
        buffer_add_text(out, "no whole spans\n");
    else
        buffer_add_text(out, "no spans; --span BEGIN,END pairs any two events\n");
    if (latency->row_count == 1)
        add_histogram(out, &latency->rows->durations);
    if (latency->slowest.count)
        add_longest(out, "slowest began tid thread name", &latency->slowest, style);
    if (latency->longest_open.count)
        add_longest(out, "open began tid thread name", &latency->longest_open, style);
    if (latency->open_count > latency->longest_open.count && latency->most_slowest)
        buffer_printf(out, "%s%" PRIu64 " open in all; the table open_spans has them\n",
                      latency->longest_open.count ? "" : "\n", latency->open_count);
    if (pairer->unmatched_begins || pairer->unmatched_ends)
        buffer_printf(out, "\nunmatched: %" PRIu64 " begin%s and %" PRIu64 " end%s\n",
                      pairer->unmatched_begins, plural(pairer->unmatched_begins), pairer->unmatched_ends,
                      plural(pairer->unmatched_ends));
}
