/* A trace's summary as JSON. */
#include "output/reports/info.h"

#include "base/escape.h"
#include "output/times.h"

#include <inttypes.h>

static void add_environment(struct buffer *out, const struct model *model)
{
    for (size_t i = 0; i < model->env_count; i++) {
        buffer_add_text(out, i ? "," : "");
        json_add_string(out, model->env[i].name);
        buffer_add_char(out, ':');
        if (model->env[i].text)
            json_add_string(out, model->env[i].text);
        else
            integer_print(out, &model->env[i].number);
    }
}

static void add_clock(struct buffer *out, const struct clock_class *clock)
{
    buffer_add_text(out, "{\"name\":");
    json_add_string(out, clock->is_implicit ? NULL : clock->identity.name ? clock->identity.name : clock->id);
    buffer_printf(out,
                  ",\"frequency\":%" PRIu64 ",\"offset_seconds\":%" PRId64 ",\"offset_cycles\":%" PRIu64
                  ",\"unix_epoch\":%s}",
                  clock->frequency, clock->offset_seconds, clock->offset_cycles,
                  clock->origin == ORIGIN_UNIX_EPOCH ? "true" : "false");
}

static void add_trace(struct buffer *out, const struct trace_folder *folder)
{
    const struct model *model = folder->model;
    struct buffer producer = { 0 };
    info_add_producer(&producer, model);
    buffer_add_text(out, "{\"metadata\":");
    json_add_string(out, folder->metadata_path);
    buffer_add_text(out, ",\"dialect\":");
    json_add_string(out, model->dialect);
    buffer_add_text(out, ",\"producer\":");
    json_add_string(out, producer.size ? buffer_text(&producer) : NULL);
    buffer_add_text(out, ",\"uid\":");
    json_add_string(out, folder_uid(folder));
    buffer_printf(out, ",\"event_classes\":%zu,\"environment\":{", model->event_count);
    add_environment(out, model);
    buffer_add_text(out, "},\"clocks\":[");
    for (size_t i = 0; i < model->clock_count; i++) {
        buffer_add_text(out, i ? "," : "");
        add_clock(out, model->clocks[i]);
    }
    buffer_add_text(out, "]}");
    out->exhausted |= producer.exhausted;
    buffer_free(&producer);
}

static void add_streams(struct buffer *out, const struct info *info)
{
    const struct catalog *catalog = trace_catalog(info->trace);
    for (size_t i = 0; i < catalog->file_count; i++) {
        buffer_add_text(out, i ? ",{\"file\":" : "{\"file\":");
        json_add_string(out, catalog->files[i]->origin.name);
        if (file_is_pipe(catalog->files[i]))
            buffer_add_text(out, ",\"bytes\":null");
        else
            buffer_printf(out, ",\"bytes\":%" PRIu64, catalog->files[i]->size);
        buffer_printf(out, ",\"events\":%" PRIu64 "}", info->summary->file_counts[i]);
    }
}

static void add_times(struct buffer *out, const struct summary *summary)
{
    const struct histogram *histogram = &summary->histogram;
    if (wide_less(summary->last, summary->first)) {
        buffer_add_text(out, ",\"begin\":null,\"end\":null,\"histogram\":null");
        return;
    }
    buffer_add_text(out, ",\"begin\":");
    time_add_nanoseconds(out, summary->first);
    buffer_add_text(out, ",\"end\":");
    time_add_nanoseconds(out, summary->last);
    buffer_add_text(out, ",\"histogram\":{\"begin\":");
    time_add_nanoseconds(out, wide_scale(wide_from_i64(histogram->first), histogram->width));
    buffer_printf(out, ",\"width\":%" PRIu64 ",\"counts\":[", histogram->width);
    for (size_t i = 0; i < histogram->count; i++)
        buffer_printf(out, "%s%" PRIu64, i ? "," : "", histogram->bins[i]);
    buffer_add_text(out, "]}");
}

void info_add_json_members(struct buffer *out, const struct info *info)
{
    const struct catalog *catalog = trace_catalog(info->trace);
    const struct summary *summary = info->summary;
    buffer_add_text(out, "\"traces\":[");
    for (size_t i = 0; i < catalog->folder_count; i++) {
        buffer_add_text(out, i ? "," : "");
        add_trace(out, catalog->folders[i]);
    }
    buffer_printf(out, "],\"events\":%" PRIu64, summary->event_count);
    add_times(out, summary);
    buffer_add_text(out, ",\"names\":[");
    for (size_t i = 0; i < summary->name_count; i++) {
        buffer_add_text(out, i ? ",{\"name\":" : "{\"name\":");
        json_add_string(out, summary->names[i]->name);
        buffer_printf(out, ",\"events\":%" PRIu64 "}", summary->names[i]->count);
    }
    buffer_add_text(out, "],\"streams\":[");
    add_streams(out, info);
    buffer_add_char(out, ']');
}
