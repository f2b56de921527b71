/* A trace's summary for people. */
#include "output/reports/info.h"

#include "base/escape.h"
#include "base/utf8.h"
#include "input/loss_counters.h"
#include "output/grid.h"
#include "output/times.h"

#include <inttypes.h>

enum { MOST_TRACES = 4, MOST_NAMES = 15, MOST_FILES = 8, NAME_WIDTH = 36, BAR_WIDTH = 18 };
enum { CHART_ROWS = 8, CHART_COLUMNS = 68, CHART_MARGIN = 10 };

static void add_grouped(struct buffer *out, uint64_t number, int width)
{
    char digits[32], text[32];
    int size = snprintf(digits, sizeof digits, "%" PRIu64, number), length = 0;
    for (int i = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0)
            text[length++] = ',';
        text[length++] = digits[i];
    }
    buffer_printf(out, "%*.*s", width, length, text);
}

static void add_scaled(struct buffer *out, double amount, double step, const char *const *units)
{
    while (amount >= 999.5 && units[1]) {
        amount /= step;
        units++;
    }
    buffer_printf(out, amount < 999.5 ? "%.3g %s" : "%.0f %s", amount, *units);
}

static void add_duration(struct buffer *out, double nanoseconds)
{
    add_scaled(out, nanoseconds, 1000, (const char *const[]){ "ns", "us", "ms", "s", NULL });
}

static void add_size(struct buffer *out, uint64_t bytes)
{
    add_scaled(out, (double)bytes, 1024, (const char *const[]){ "bytes", "KiB", "MiB", "GiB", "TiB", NULL });
}

/* On one line. A name that is too long keeps its end, which tells it from its neighbours. */
static void add_fitted(struct buffer *out, const char *name, size_t width, bool pads)
{
    size_t start = out->size, size = strlen(name), columns = 0;
    if (size > width) {
        buffer_add_text(out, "...");
        for (name += size - width + 3; (*name & 0xC0) == 0x80; name++)
            continue;
    }
    for (size_t taken; *name; name += MAX(taken, 1)) {
        taken = utf8_character_size(name, strnlen(name, 4));
        bool is_shown = taken && !is_control_character(name);
        buffer_add(out, is_shown ? name : "?", is_shown ? taken : 1);
    }
    for (size_t i = start; i < out->size; i++)
        columns += (out->data[i] & 0xC0) != 0x80;
    buffer_printf(out, "%*s", pads ? (int)(width - columns) : 0, "");
}

void info_add_producer(struct buffer *out, const struct model *model)
{
    static const char *const parts[] = { "tracer_major", "tracer_minor", "tracer_patchlevel",
                                         "tracer_patch" };
    const char *name = model_env_text(model, "tracer_name");
    const char *separator = " ";
    buffer_add_text(out, name ? name : "");
    for (size_t i = 0; name && i < COUNT_OF(parts); i++) {
        const struct env_entry *entry = model_env(model, parts[i]);
        if (entry && !entry->text) {
            buffer_printf(out, "%s%" PRIu64, separator, entry->number.low);
            separator = ".";
        }
    }
}

static void add_fact(struct buffer *out, const char *label, const char *text)
{
    if (!text || !*text)
        return;
    buffer_printf(out, "%-10s", label);
    add_fitted(out, text, 70, false);
    buffer_add_char(out, '\n');
}

static void add_clock(struct buffer *out, const struct clock_class *clock)
{
    buffer_add_text(out, "  clock   ");
    add_fitted(out,
               clock->is_implicit     ? "(none declared)"
               : clock->identity.name ? clock->identity.name
                                      : clock->id,
               24, false);
    buffer_add_text(out, ", ");
    add_scaled(out, (double)clock->frequency, 1000, (const char *const[]){ "Hz", "kHz", "MHz", "GHz", NULL });
    buffer_add_text(out, clock->origin == ORIGIN_UNIX_EPOCH ? ", from the Unix epoch\n" : "\n");
}

static void add_trace(struct buffer *out, const struct trace_folder *folder)
{
    const struct model *model = folder->model;
    struct buffer producer = { 0 };
    info_add_producer(&producer, model);
    add_fact(out, "Trace", folder->metadata_path);
    buffer_printf(out, "  format  %s, %zu event class%s\n", model->dialect, model->event_count,
                  model->event_count == 1 ? "" : "es");
    add_fact(out, "  tracer", buffer_text(&producer));
    add_fact(out, "  host", model_env_text(model, "hostname"));
    add_fact(out, "  domain", model_env_text(model, "domain"));
    add_fact(out, "  kernel", model_env_text(model, "kernel_release"));
    for (size_t i = 0; i < model->clock_count && i < MOST_TRACES; i++)
        add_clock(out, model->clocks[i]);
    out->exhausted |= producer.exhausted;
    buffer_free(&producer);
}

static size_t shown_of(const struct info *info, size_t count, size_t most)
{
    return info->lists_all || count <= most + 1 ? count : most;
}

static void add_rest(struct buffer *out, size_t count, size_t shown)
{
    if (shown < count)
        buffer_printf(out, "  and %zu more; --all lists them\n", count - shown);
}

static void add_time(struct buffer *out, const struct info *info, const char *label, struct wide time)
{
    buffer_printf(out, "%-10s", label);
    if (wide_fits_i64(time))
        time_add_for_people(out, info->in_utc, (int64_t)time.low);
    else
        time_add_seconds(out, time);
    buffer_add_char(out, '\n');
}

static void add_loss(struct buffer *out, uint64_t count, const char *thing, const char *what)
{
    if (!count)
        return;
    buffer_printf(out, "%-10s", "Lost");
    add_grouped(out, count, 0);
    buffer_printf(out, " %s%s%s\n", thing, plural(count), what);
}

bool info_knows_losses(const struct info *info)
{
    const struct catalog *catalog = trace_catalog(info->trace);
    for (size_t i = 0; i < catalog->folder_count; i++)
        if (!model_counts_losses(catalog->folders[i]->model))
            return false;
    return true;
}

static void add_totals(struct buffer *out, const struct info *info)
{
    const struct summary *summary = info->summary;
    const runnel_losses *losses = trace_losses(info->trace);
    buffer_add_text(out, "\nEvents    ");
    add_grouped(out, summary->event_count, 0);
    if (wide_less(summary->first, summary->last)) {
        struct wide span = wide_subtract(summary->last, summary->first);
        buffer_add_text(out, " in ");
        add_duration(out, (double)span.high * 0x1p64 + (double)span.low);
    }
    buffer_add_char(out, '\n');
    if (!wide_less(summary->last, summary->first)) {
        add_time(out, info, "First", summary->first);
        add_time(out, info, "Last", summary->last);
    }
    add_loss(out, losses->discarded_events, "event", ", discarded by the tracer");
    add_loss(out, losses->lost_packets, "packet", ", missing or damaged");
    add_loss(out, losses->damaged_bytes, "byte", ", damaged");
    bool has_count = losses->discarded_events || losses->lost_packets || losses->damaged_bytes;
    if (!has_count && losses->errors)
        add_fact(out, "Lost", "an unknown amount; see the errors");
    else if (!info_knows_losses(info))
        add_fact(out, "Lost",
                 has_count ? "perhaps more: the producer does not record the events that it loses"
                           : "unknown: the producer does not record the events that it loses");
    else if (!has_count)
        add_fact(out, "Lost", "nothing");
}

static void add_names(struct buffer *out, const struct info *info)
{
    const struct summary *summary = info->summary;
    size_t shown = shown_of(info, summary->name_count, MOST_NAMES);
    buffer_add_text(out, shown ? "\nEvents by name\n" : "");
    for (size_t i = 0; i < shown; i++) {
        const struct name_count *entry = summary->names[i];
        int bar = (int)((double)entry->count / (double)summary->names[0]->count * BAR_WIDTH + 0.5);
        buffer_add_text(out, "  ");
        add_fitted(out, entry->name ? entry->name : "<unknown>", NAME_WIDTH, true);
        add_grouped(out, entry->count, 15);
        buffer_printf(out, " %5.1f%%%s%.*s\n", 100.0 * (double)entry->count / (double)summary->event_count,
                      bar ? " " : "", bar, "##################");
    }
    add_rest(out, summary->name_count, shown);
}

static void add_files(struct buffer *out, const struct info *info)
{
    const struct catalog *catalog = trace_catalog(info->trace);
    size_t shown = shown_of(info, catalog->file_count, MOST_FILES);
    buffer_add_text(out, shown ? "\nEvents by stream file\n" : "");
    for (size_t i = 0; i < shown; i++) {
        buffer_add_text(out, "  ");
        add_fitted(out, catalog->files[i]->origin.name, NAME_WIDTH, true);
        add_grouped(out, info->summary->file_counts[i], 15);
        if (!file_is_pipe(catalog->files[i])) {
            buffer_add_text(out, "  in ");
            add_size(out, catalog->files[i]->size);
        }
        buffer_add_char(out, '\n');
    }
    add_rest(out, catalog->file_count, shown);
}

/* A cell is two steps high. A bin with any event shows. */
static void add_chart_row(struct buffer *out, const struct histogram *chart, uint64_t highest, unsigned row)
{
    size_t end = out->size;
    for (size_t i = 0; i < chart->count; i++) {
        double steps = (double)chart->bins[i] / (double)highest * 2 * CHART_ROWS + 0.5;
        steps = chart->bins[i] ? MAX(steps, 1) : 0;
        buffer_add_char(out, steps >= 2 * row + 2 ? '#' : steps >= 2 * row + 1 ? '.' : ' ');
        end = steps >= 2 * row + 1 ? out->size : end;
    }
    out->size = end;
    buffer_add_char(out, '\n');
}

static void add_chart(struct buffer *out, const struct histogram *histogram)
{
    static const unsigned factors[] = { 1, 2, 5, 10, 20 };
    struct histogram chart = *histogram;
    uint64_t highest = 0;
    for (size_t i = 1; chart.count > CHART_COLUMNS && i < COUNT_OF(factors); i++) {
        chart = *histogram;
        histogram_coarsen(&chart, factors[i]);
    }
    for (size_t i = 0; i < chart.count; i++)
        highest = MAX(highest, chart.bins[i]);
    buffer_add_text(out, "\nEvents over time, in columns of ");
    add_duration(out, (double)chart.width);
    buffer_add_char(out, '\n');
    for (unsigned row = CHART_ROWS; row--;) {
        if (row + 1 < CHART_ROWS)
            buffer_printf(out, "%*s", CHART_MARGIN, row ? "" : "0");
        else if (highest < 100000000)
            add_grouped(out, highest, CHART_MARGIN);
        else
            buffer_printf(out, "%*.3g", CHART_MARGIN, (double)highest);
        buffer_add_text(out, " |");
        add_chart_row(out, &chart, highest, row);
    }
    buffer_printf(out, "%*s +", CHART_MARGIN, "");
    for (size_t i = 0; i < chart.count; i++)
        buffer_add_char(out, '-');
    buffer_add_char(out, '\n');
}

void info_add_text(struct buffer *out, const struct info *info)
{
    const struct catalog *catalog = trace_catalog(info->trace);
    size_t shown = shown_of(info, catalog->folder_count, MOST_TRACES);
    for (size_t i = 0; i < shown; i++)
        add_trace(out, catalog->folders[i]);
    add_rest(out, catalog->folder_count, shown);
    add_totals(out, info);
    add_names(out, info);
    add_files(out, info);
    if (info->summary->histogram.count > 1)
        add_chart(out, &info->summary->histogram);
}
