#include "report.h"

#include "base/escape.h"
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

static void add_json_time(struct buffer *out, const char *key, int64_t time)
{
    if (time == RUNNEL_NO_TIME)
        buffer_printf(out, "%snull", key);
    else
        buffer_printf(out, "%s%" PRId64, key, time);
}

static void add_json_notice(struct buffer *out, const runnel_notice *notice)
{
    static const char *const kinds[REPORT_KINDS] = {
        "", "damage", "unreadable", "discarded-events", "lost-packets", "time", "irregular", "doubt",
    };
    const runnel_error *place = &notice->report;
    buffer_printf(out, "%s{\"severity\":\"%s\",\"kind\":\"%s\",\"file\":", out->size ? "," : "",
                  notice->severity == RUNNEL_ERROR ? "error" : "warning", kinds[notice->kind]);
    json_add_string(out, place->file);
    if (place->offset != RUNNEL_NO_OFFSET)
        buffer_printf(out, ",\"offset\":%" PRIu64, place->offset);
    if (place->line)
        buffer_printf(out, ",\"line\":%" PRIu32 ",\"column\":%" PRIu32, place->line, place->column);
    buffer_add_text(out, ",\"message\":");
    json_add_string(out, place->message);
    buffer_printf(out, ",\"bytes\":%" PRIu64 ",\"packets\":%" PRIu64 ",\"events\":%" PRIu64, notice->bytes,
                  notice->packets, notice->events);
    add_json_time(out, ",\"begin\":", notice->begin);
    add_json_time(out, ",\"end\":", notice->end);
    buffer_add_char(out, '}');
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
        add_json_notice(report->json, notice);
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

void report_add_json_losses(const struct report *report, struct buffer *out)
{
    const char *separator = "";
    buffer_add_char(out, '[');
    for (size_t i = 0; i < report->file_count; i++) {
        const struct file_losses *file = report->files[i];
        if (!has_losses(file))
            continue;
        buffer_printf(out, "%s{\"file\":", separator);
        json_add_string(out, file->path);
        buffer_printf(out,
                      ",\"bytes\":%" PRIu64 ",\"damaged_packets\":%" PRIu64 ",\"lost_packets\":%" PRIu64
                      ",\"discarded_events\":%" PRIu64 ",\"ranges\":[",
                      file->bytes, file->damaged_packets, file->lost_packets, file->discarded_events);
        for (size_t j = 0; j < file->range_count; j++) {
            add_json_time(out, j ? ",{\"begin\":" : "{\"begin\":", file->ranges[j].begin);
            add_json_time(out, ",\"end\":", file->ranges[j].end);
            buffer_add_char(out, '}');
        }
        buffer_add_text(out, "]}");
        separator = ",";
    }
    buffer_add_char(out, ']');
}

void report_free(struct report *report)
{
    arena_free(&report->arena);
}
