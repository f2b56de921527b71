#include "output/reports/comparison.h"

#include <inttypes.h>

static void put_side(struct json_writer *w, const char *key, struct latency_row *row)
{
    if (!row) {
        json_put_null(w, key);
        return;
    }
    json_open_object(w, key, JSON_ONE_LINE);
    timings_put_figures(w, row);
    json_close_object(w);
}

static void add_json(struct buffer *out, const struct comparison *comparison, size_t shown)
{
    struct json_writer w = json_result_writer(out);
    json_open_object(&w, NULL, JSON_ONE_LINE);
    json_open_array(&w, "spans", JSON_ONE_LINE);
    for (const struct compared_row *row = comparison->rows; row < comparison->rows + shown; row++) {
        timings_open_row(&w);
        timings_put_name(&w, row->either);
        buffer_printf(json_begin_value(&w, "change"), "%s%" PRIu64, row->is_shorter ? "-" : "", row->change);
        put_side(&w, "before", row->before);
        put_side(&w, "after", row->after);
        json_close_object(&w);
    }
    json_close_array(&w);
    json_close_object(&w);
    buffer_add_char(out, '\n');
}

static void add_percentile(struct grid *grid, struct latency_row *row, unsigned percent)
{
    if (row)
        grid_add_duration(grid, durations_percentile(&row->durations, percent));
    else
        grid_add_number(grid, "-");
}

static void add_row(struct grid *grid, const struct compared_row *row, struct buffer *change)
{
    const struct latency_row *either = row->either;
    change->size = 0;
    duration_add(change, row->change);
    grid_add_number(grid, "%s%s", !row->change ? "" : row->is_shorter ? "-" : "+", buffer_text(change));
    grid_add_number(grid, "%" PRIu64, row->after ? row->after->durations.count : 0);
    grid_add_number(grid, "%" PRIu64, row->before ? row->before->durations.count : 0);
    add_percentile(grid, row->after, 50);
    add_percentile(grid, row->before, 50);
    add_percentile(grid, row->after, 99);
    add_percentile(grid, row->before, 99);
    grid_add_name(grid, either->name);
    if (either->group)
        grid_add_name(grid, either->group->value);
}

void comparison_add_report(struct buffer *out, const struct comparison *comparison,
                           const struct timing_style *style)
{
    size_t shown = timings_rows_shown(style, comparison->count);
    if (style->is_json) {
        add_json(out, comparison, shown);
        return;
    }
    if (!comparison->count) {
        buffer_add_text(out, "no whole spans in either run\n");
        return;
    }
    struct grid grid = { .line_width = style->line_width };
    struct buffer change = { 0 };
    grid_add_titles(&grid, comparison->rows->either->group ? "change count was p50 was p99 was name value"
                                                           : "change count was p50 was p99 was name");
    for (size_t i = 0; i < shown; i++)
        add_row(&grid, &comparison->rows[i], &change);
    out->exhausted |= change.exhausted;
    buffer_free(&change);
    timings_add_grid(out, &grid, comparison->count - shown);
}
