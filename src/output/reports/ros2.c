#include "output/reports/ros2.h"

#include "base/json_writer.h"
#include "output/grid.h"
#include "output/times.h"

#include <inttypes.h>

static void put_durations(struct json_writer *w, struct timed_durations *timed)
{
    struct durations *all = &timed->all;
    json_put_u64(w, "count", all->count);
    json_put_u64(w, "total", all->total);
    json_put_u64(w, "min", all->least);
    json_put_u64(w, "p50", durations_percentile(all, 50));
    json_put_u64(w, "p99", durations_percentile(all, 99));
    json_put_u64(w, "max", all->most);
    json_put_i64(w, "max_time", timed->worst_began);
    json_put_bool(w, "exact", !all->buckets);
}

static void put_callback(struct json_writer *w, struct callback_row *row)
{
    const struct ros2_callback *callback = row->callback;
    timings_open_row(w);
    json_put_text_or_null(w, "node", callback->node);
    json_put_text_or_null(w, "owner", callback->owner);
    json_put_text_or_null(w, "kind", ros2_owner_word(callback->owner_kind));
    json_put_text_or_null(w, "symbol", callback->symbol);
    json_put_u64(w, "address", callback->key.address);
    json_put_i64_or_null(w, "pid", callback->pid, -1);
    json_put_text_or_null(w, "host", callback->host);
    put_durations(w, &row->durations);
    json_put_i64_or_null(w, "period", callback->period, -1);
    if (row->jitter.all.count) {
        json_open_object(w, "jitter", JSON_ONE_LINE);
        put_durations(w, &row->jitter);
        json_close_object(w);
    } else {
        json_put_null(w, "jitter");
    }
    json_close_object(w);
}

static void put_routes(struct json_writer *w, const char *key, struct ros2_overview *overview, bool of_path)
{
    json_open_array(w, key, JSON_ONE_LINE);
    for (size_t i = 0; i < overview->route_count; i++) {
        struct route_row *row = overview->routes[i];
        struct timed_durations *latency = of_path ? &row->path_latency : &row->latency;
        if (!latency->all.count)
            continue;
        timings_open_row(w);
        json_put_text_or_null(w, "topic", row->topic);
        json_put_text_or_null(w, "publisher", row->publisher);
        json_put_text_or_null(w, "subscriber", row->subscriber);
        put_durations(w, latency);
        json_close_object(w);
    }
    json_close_array(w);
}

static void add_json(struct buffer *out, struct ros2_overview *overview)
{
    struct json_writer w = json_result_writer(out);
    json_open_object(&w, NULL, JSON_ONE_LINE);
    json_put_u64(&w, "unmatched_callback_events", overview->tracker.unpaired_count);
    json_put_u64(&w, "unmatched_messages", overview->tracker.unmatched_count);
    json_open_array(&w, "callbacks", JSON_ONE_LINE);
    for (size_t i = 0; i < overview->callback_count; i++)
        put_callback(&w, &overview->callbacks[i]);
    json_close_array(&w);
    put_routes(&w, "topics", overview, false);
    if (overview->path_length) {
        json_put_u64(&w, "path_published", overview->tracker.path_count);
        put_routes(&w, "path", overview, true);
    }
    json_close_object(&w);
    buffer_add_char(out, '\n');
}

/* The cells "count p50 p99 max". */
static void add_spread(struct grid *grid, struct durations *durations)
{
    grid_add_number(grid, "%" PRIu64, durations->count);
    grid_add_duration(grid, durations_percentile(durations, 50));
    grid_add_duration(grid, durations_percentile(durations, 99));
    grid_add_duration(grid, durations->most);
}

static void add_worst_time(struct grid *grid, const struct timed_durations *timed,
                           const struct timing_style *style)
{
    struct buffer time = { 0 };
    time_add_for_people(&time, style->in_utc, timed->worst_began);
    grid_add_name(grid, buffer_text(&time));
    grid->cells.exhausted |= time.exhausted;
    buffer_free(&time);
}

/* A grid that has only its titles is left out. */
static void add_section(struct buffer *out, const char *heading, struct grid *grid)
{
    if (grid_has_rows(grid)) {
        buffer_printf(out, "%s%s\n", out->size ? "\n" : "", heading);
        grid_print(grid, out);
    }
    grid_free(grid);
}

static void add_callbacks(struct buffer *out, struct ros2_overview *overview,
                          const struct timing_style *style)
{
    struct grid grid = { .line_width = style->line_width };
    grid_add_titles(&grid, "count p50 p99 max total node owner symbol");
    for (size_t i = 0; i < overview->callback_count; i++) {
        struct callback_row *row = &overview->callbacks[i];
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, row->callback->key.address);
        add_spread(&grid, &row->durations.all);
        grid_add_duration(&grid, row->durations.all.total);
        grid_add_name(&grid, row->callback->node);
        grid_add_name(&grid, row->callback->owner);
        grid_add_name(&grid, row->callback->symbol ? row->callback->symbol : address);
    }
    add_section(out, "Callbacks", &grid);
}

static void add_timers(struct buffer *out, struct ros2_overview *overview, const struct timing_style *style)
{
    struct grid grid = { .line_width = style->line_width };
    grid_add_titles(&grid, "period count p50 p99 max worst node");
    for (size_t i = 0; i < overview->callback_count; i++) {
        struct callback_row *row = &overview->callbacks[i];
        if (!row->jitter.all.count)
            continue;
        grid_add_duration(&grid, (uint64_t)row->callback->period);
        add_spread(&grid, &row->jitter.all);
        add_worst_time(&grid, &row->jitter, style);
        grid_add_name(&grid, row->callback->node);
    }
    add_section(out, "Jitter of timers", &grid);
}

static void add_topics(struct buffer *out, struct ros2_overview *overview, const struct timing_style *style)
{
    struct grid grid = { .line_width = style->line_width };
    grid_add_titles(&grid, "count p50 p99 max topic publisher subscriber");
    for (size_t i = 0; i < overview->route_count; i++) {
        struct route_row *row = overview->routes[i];
        add_spread(&grid, &row->latency.all);
        grid_add_name(&grid, row->topic);
        grid_add_name(&grid, row->publisher);
        grid_add_name(&grid, row->subscriber);
    }
    add_section(out, "Latency of messages", &grid);
}

static void add_path(struct buffer *out, struct ros2_overview *overview, const struct timing_style *style)
{
    struct grid grid = { .line_width = style->line_width };
    uint64_t published = overview->tracker.path_count, arrived = 0;
    grid_add_titles(&grid, "count p50 p99 max worst publisher subscriber");
    for (size_t i = 0; i < overview->route_count; i++) {
        struct route_row *row = overview->routes[i];
        if (!row->path_latency.all.count)
            continue;
        arrived += row->path_latency.all.count;
        add_spread(&grid, &row->path_latency.all);
        add_worst_time(&grid, &row->path_latency, style);
        grid_add_name(&grid, row->publisher);
        grid_add_name(&grid, row->subscriber);
    }
    add_section(out, "Latency of the path", &grid);
    buffer_printf(out, "%s%" PRIu64 " message%s published on the first topic%s\n", arrived ? "" : "\n",
                  published, plural(published),
                  arrived ? "" : "; none led to the last through callbacks that each publish the next topic");
}

void ros2_add_report(struct buffer *out, struct ros2_overview *overview, const struct timing_style *style)
{
    const struct ros2_tracker *tracker = &overview->tracker;
    if (style->is_json) {
        add_json(out, overview);
        return;
    }
    if (!overview->callback_count)
        buffer_add_text(out, "no whole callbacks\n");
    add_callbacks(out, overview, style);
    add_timers(out, overview, style);
    add_topics(out, overview, style);
    if (overview->path_length)
        add_path(out, overview, style);
    if (tracker->unpaired_count || tracker->unmatched_count)
        buffer_add_char(out, '\n');
    if (tracker->unpaired_count)
        buffer_printf(out, "unmatched: %" PRIu64 " of the callbacks' starts and ends\n",
                      tracker->unpaired_count);
    if (tracker->unmatched_count)
        buffer_printf(out, "unmatched: %" PRIu64 " message%s whose publication is not known\n",
                      tracker->unmatched_count, plural(tracker->unmatched_count));
}
