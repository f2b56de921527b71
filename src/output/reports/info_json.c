/* A trace's summary as JSON. */
#include "output/reports/info.h"

#include "ctf/metadata/json/classes.h"
#include "input/loss_counters.h"
#include "output/times.h"

static void put_clock(struct json_writer *w, const struct clock_class *clock)
{
    const char *name = clock->identity.name ? clock->identity.name : clock->id;
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_text_or_null(w, "name", clock->is_implicit ? NULL : name);
    json_put_u64(w, "frequency", clock->frequency);
    json_put_i64(w, "offset_seconds", clock->offset_seconds);
    json_put_u64(w, "offset_cycles", clock->offset_cycles);
    json_put_bool(w, "unix_epoch", clock->origin == ORIGIN_UNIX_EPOCH);
    json_close_object(w);
}

static void put_trace(struct json_writer *w, const struct trace_folder *folder)
{
    const struct model *model = folder->model;
    struct buffer producer = { 0 };
    info_add_producer(&producer, model);
    json_open_object(w, NULL, JSON_ONE_LINE);
    json_put_text_or_null(w, "metadata", folder->metadata_path);
    json_put_text_or_null(w, "dialect", model->dialect);
    json_put_text_or_null(w, "producer", producer.size ? buffer_text(&producer) : NULL);
    json_put_text_or_null(w, "uid", folder_uid(folder));
    json_put_u64(w, "event_classes", model->event_count);
    put_environment(w, "environment", model, JSON_ONE_LINE);
    json_open_array(w, "clocks", JSON_ONE_LINE);
    for (size_t i = 0; i < model->clock_count; i++)
        put_clock(w, model->clocks[i]);
    json_close_array(w);
    json_put_bool(w, "losses_known", model_counts_losses(model));
    json_close_object(w);
    w->out->exhausted |= producer.exhausted;
    buffer_free(&producer);
}

static void put_names(struct json_writer *w, const struct summary *summary)
{
    json_open_array(w, "names", JSON_ONE_LINE);
    for (size_t i = 0; i < summary->name_count; i++) {
        json_open_object(w, NULL, JSON_ONE_LINE);
        json_put_text_or_null(w, "name", summary->names[i]->name);
        json_put_u64(w, "events", summary->names[i]->count);
        json_close_object(w);
    }
    json_close_array(w);
}

static void put_streams(struct json_writer *w, const struct info *info)
{
    const struct catalog *catalog = trace_catalog(info->trace);
    json_open_array(w, "streams", JSON_ONE_LINE);
    for (size_t i = 0; i < catalog->file_count; i++) {
        const struct data_file *file = catalog->files[i];
        json_open_object(w, NULL, JSON_ONE_LINE);
        json_put_text_or_null(w, "file", file->origin.name);
        if (file_is_pipe(file))
            json_put_null(w, "bytes");
        else
            json_put_u64(w, "bytes", file->size);
        json_put_u64(w, "events", info->summary->file_counts[i]);
        json_close_object(w);
    }
    json_close_array(w);
}

static void put_time(struct json_writer *w, const char *key, struct wide time)
{
    time_add_nanoseconds(json_begin_value(w, key), time);
}

static void put_times(struct json_writer *w, const struct summary *summary)
{
    const struct histogram *histogram = &summary->histogram;
    if (wide_less(summary->last, summary->first)) {
        json_put_null(w, "begin");
        json_put_null(w, "end");
        json_put_null(w, "histogram");
        return;
    }
    put_time(w, "begin", summary->first);
    put_time(w, "end", summary->last);
    json_open_object(w, "histogram", JSON_ONE_LINE);
    put_time(w, "begin", wide_scale(wide_from_i64(histogram->first), histogram->width));
    json_put_u64(w, "width", histogram->width);
    json_open_array(w, "counts", JSON_ONE_LINE);
    for (size_t i = 0; i < histogram->count; i++)
        json_put_u64(w, NULL, histogram->bins[i]);
    json_close_array(w);
    json_close_object(w);
}

void info_put_members(struct json_writer *w, const struct info *info)
{
    const struct catalog *catalog = trace_catalog(info->trace);
    json_open_array(w, "traces", JSON_ONE_LINE);
    for (size_t i = 0; i < catalog->folder_count; i++)
        put_trace(w, catalog->folders[i]);
    json_close_array(w);
    json_put_u64(w, "events", info->summary->event_count);
    put_times(w, info->summary);
    put_names(w, info->summary);
    put_streams(w, info);
    json_put_bool(w, "losses_known", info_knows_losses(info));
}
