#include "report.h"

#include "option_names.h"
#include "output/times.h"
#include "progress.h"

#include <inttypes.h>

enum { SHOWN_PER_FILE = 5, SHOWN_IN_ALL = 50, MOST_FILES = 50000 };

static struct file_losses *losses_of(struct report *report, const char *path)
{
    if (report->file_count >= MOST_FILES && !map_get_text(&report->by_path, path))
        path = "(other files)";
    struct file_losses *file = map_get_text(&report->by_path, path);
    runnel_error err = { 0 };
    if (file || !(file = ARENA_NEW(&report->arena, struct file_losses, 1, &err)) ||
        !(file->path = arena_strdup(&report->arena, path, &err)) ||
        !map_put_text(&report->by_path, &report->arena, file->path, file, &err))
        return failed(&err) ? NULL : file;
    return ARENA_PUSH(&report->arena, report->files, report->file_count, file, &err) ? file : NULL;
}

static bool reaches(const struct lost_range *range, int64_t time)
{
    return range->end != RUNNEL_NO_TIME && time != RUNNEL_NO_TIME && range->begin <= time &&
           time <= range->end;
}

static void add_range(struct file_losses *file, const runnel_notice *notice)
{
    struct lost_range *last = file->range_count ? &file->ranges[file->range_count - 1] : NULL;
    if (notice->begin == RUNNEL_NO_TIME && notice->end == RUNNEL_NO_TIME)
        return;
    if (!last || (file->range_count < REPORT_RANGES && !reaches(last, notice->begin)))
        file->ranges[file->range_count++] = (struct lost_range){ notice->begin, notice->end };
    else if (!reaches(last, notice->end))
        last->end = notice->end;
}

static void add_losses(struct file_losses *file, const runnel_notice *notice)
{
    if (notice->kind > RUNNEL_NOTICE_LOST_PACKETS)
        return;
    uint64_t *packets =
        notice->kind == RUNNEL_NOTICE_LOST_PACKETS ? &file->lost_packets : &file->damaged_packets;
    file->errors += notice->severity == RUNNEL_ERROR;
    file->bytes = add_saturating(file->bytes, notice->bytes);
    *packets = add_saturating(*packets, notice->packets);
    file->discarded_events = add_saturating(file->discarded_events, notice->events);
    add_range(file, notice);
}

static void add_times(struct buffer *out, const struct report *report, int64_t begin, int64_t end)
{
    if (begin != RUNNEL_NO_TIME) {
        buffer_add_text(out, end == RUNNEL_NO_TIME ? "after " : "between ");
        time_add_for_people(out, report->in_utc, begin);
    }
    if (end != RUNNEL_NO_TIME) {
        buffer_add_text(out, begin == RUNNEL_NO_TIME ? "before " : " and ");
        time_add_for_people(out, report->in_utc, end);
    }
}

static void print_notice(const struct report *report, const runnel_notice *notice)
{
    static const char *const labels[] = { "note: ", "warning: ", "error: " };
    runnel_error shown = with_option_names(&notice->report);
    struct buffer times = { 0 };
    size_t size = strlen(shown.message);
    add_times(&times, report, notice->begin, notice->end);
    if (times.size && size + times.size + 3 < sizeof shown.message)
        snprintf(shown.message + size, sizeof shown.message - size, " (%s)", buffer_text(&times));
    buffer_free(&times);
    progress_hide();
    error_print(&shown, labels[notice->severity], stderr);
}

static void put_times(struct json_writer *w, int64_t begin, int64_t end)
{
    json_put_i64_or_null(w, "begin", begin, RUNNEL_NO_TIME);
    json_put_i64_or_null(w, "end", end, RUNNEL_NO_TIME);
}

static void put_notice(struct json_writer *w, const runnel_notice *notice)
{
    static const char *const kinds[REPORT_KINDS] = {
        "", "damage", "unreadable", "discarded-events", "lost-packets", "time", "irregular", "doubt",
    };
    const runnel_error place = with_option_names(&notice->report);
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_text(w, "severity", notice->severity == RUNNEL_ERROR ? "error" : "warning");
    json_put_text(w, "kind", kinds[notice->kind]);
    json_put_text(w, "file", place.file);
    if (place.offset != RUNNEL_NO_OFFSET)
        json_put_u64(w, "offset", place.offset);
    if (place.line) {
        json_put_u64(w, "line", place.line);
        json_put_u64(w, "column", place.column);
    }
    json_put_text(w, "message", place.message);
    json_put_u64(w, "bytes", notice->bytes);
    json_put_u64(w, "packets", notice->packets);
    json_put_u64(w, "events", notice->events);
    put_times(w, notice->begin, notice->end);
    json_close_object(w);
}

void report_notice(void *context, const runnel_notice *notice)
{
    struct report *report = context;
    bool is_error = notice->severity == RUNNEL_ERROR;
    if (notice->severity == RUNNEL_REMARK && !report->is_verbose)
        return;
    report->error_count += is_error;
    report->warning_count += notice->severity == RUNNEL_WARNING;
    if (report->json && notice->severity != RUNNEL_REMARK)
        put_notice(report->json, notice);
    /* Without the memory to count a notice, it is shown. */
    struct file_losses *file = losses_of(report, notice->report.file);
    if (file)
        add_losses(file, notice);
    if (!file ||
        (file->notice_counts[notice->kind]++ < SHOWN_PER_FILE &&
         report->shown_counts[is_error]++ < SHOWN_IN_ALL) ||
        report->is_verbose)
        print_notice(report, notice);
    else
        report->hidden_count++;
}

static bool has_losses(const struct file_losses *file)
{
    return file->errors || file->bytes || file->lost_packets || file->discarded_events;
}

static void add_amount(struct buffer *out, uint64_t count, const char *thing, const char *what)
{
    if (count)
        buffer_printf(out, "%s%" PRIu64 " %s%s %s", out->size ? ", " : "", count, thing, plural(count), what);
}

static void print_losses(const struct report *report, const struct file_losses *file)
{
    struct buffer line = { 0 };
    add_amount(&line, file->bytes, "byte", "not read");
    add_amount(&line, file->damaged_packets, "packet", "damaged");
    add_amount(&line, file->lost_packets, "packet", "missing");
    add_amount(&line, file->discarded_events, "event", "discarded by the tracer");
    if (!line.size)
        buffer_add_text(&line, file->notice_counts[RUNNEL_NOTICE_UNREADABLE]
                                   ? "not read"
                                   : "damaged; no event is known to be lost");
    for (size_t i = 0; i < file->range_count; i++) {
        buffer_add_text(&line, i ? ", " : "; ");
        add_times(&line, report, file->ranges[i].begin, file->ranges[i].end);
    }
    fprintf(stderr, "  %s: %s\n", file->path, buffer_text(&line));
    buffer_free(&line);
}

void report_print_summary(const struct report *report)
{
    bool has_title = false;
    if (report->hidden_count)
        fprintf(stderr, "note: %" PRIu64 " more message%s like these %s left out; --verbose shows all\n",
                report->hidden_count, plural(report->hidden_count),
                report->hidden_count == 1 ? "was" : "were");
    for (size_t i = 0; i < report->file_count; i++) {
        if (!has_losses(report->files[i]))
            continue;
        if (!has_title)
            fputs("What was lost:\n", stderr);
        has_title = true;
        print_losses(report, report->files[i]);
    }
}

static void put_file_losses(struct json_writer *w, const struct file_losses *file)
{
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_text(w, "file", file->path);
    json_put_u64(w, "bytes", file->bytes);
    json_put_u64(w, "damaged_packets", file->damaged_packets);
    json_put_u64(w, "lost_packets", file->lost_packets);
    json_put_u64(w, "discarded_events", file->discarded_events);
    json_open_array(w, "ranges", JSON_ONE_LINE);
    for (size_t i = 0; i < file->range_count; i++) {
        json_open_object(w, NULL, JSON_ONE_LINE);
        put_times(w, file->ranges[i].begin, file->ranges[i].end);
        json_close_object(w);
    }
    json_close_array(w);
    json_close_object(w);
}

void report_put_losses(const struct report *report, struct json_writer *w)
{
    json_open_array(w, "losses", JSON_ONE_LINE);
    for (size_t i = 0; i < report->file_count; i++)
        if (has_losses(report->files[i]))
            put_file_losses(w, report->files[i]);
    json_close_array(w);
}

void report_free(struct report *report)
{
    arena_free(&report->arena);
}
