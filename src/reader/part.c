/* Planning parts, and opening one. */
#include "reader/reader.h"

#include "base/options.h"

#include <runnel/part.h>
#include <stdlib.h>

struct planner {
    runnel_reader *reader;
    uint64_t bytes;
    runnel_part_handler *handler;
    void *context;
    bool *is_given; /* By file: it was given whole. */
};

static bool give(struct planner *planner, const struct data_file *file, uint64_t lead_in, uint64_t start,
                 uint64_t end, runnel_error *err)
{
    const runnel_part part = {
        sizeof part,
        file->folder->metadata_path,
        file->part_path ? file->part_path : file->path,
        file->origin.name,
        start,
        MIN(end, file->size),
        lead_in,
    };
    return part.start >= part.end || planner->handler(planner->context, &part) ||
           fail(err, RUNNEL_STOPPED, "the planning was stopped");
}

static bool follows(const struct packet_range *span)
{
    return span[-1].file == span->file && span[-1].end == span->start;
}

/* Streams that share a file, and a ring that wrapped, are sorted out by whoever opens the whole file. */
static bool can_cut(const struct layout *layout)
{
    const struct packet_range *spans = layout->ranges, *last = spans + layout->range_count - 1;
    bool is_in_order = !spans->start && last->end >= last->file->size;
    for (const struct packet_range *span = spans + 1; span <= last; span++) {
        if (span->file != spans->file)
            return true;
        is_in_order &= follows(span);
    }
    return is_in_order && layout->packet_size;
}

/* An index may be wrong. */
static bool starts_packet(struct read_context *reading, const struct packet_range *span, runnel_error *err)
{
    struct frame frame;
    return packet_probe(reading, span->file, span->start, &frame, err) && frame.facts.begin == span->begin &&
           (packet_has_full_begin(&frame.facts) || !frame.facts.stream->clock);
}

static void cut_spans(struct planner *planner, const struct packet_range *spans, struct extent extent,
                      runnel_error *err)
{
    for (size_t first = extent.first, end; first < extent.end && reader_check(planner->reader, err);
         first = end) {
        for (end = first + 1; end < extent.end && follows(&spans[end]); end++)
            if (spans[end].start - spans[first].start >= planner->bytes &&
                starts_packet(&planner->reader->reading, &spans[end], err))
                break;
        size_t before = first - (first && follows(&spans[first]));
        if (!failed(err))
            give(planner, spans[first].file, spans[before].start, spans[first].start, spans[end - 1].end,
                 err);
    }
}

static bool has_wanted_class(const runnel_reader *reader, const struct model *model)
{
    for (size_t i = 0; i < model->event_count; i++)
        if (selection_wants_class(&reader->selection, model->events[i]))
            return true;
    return !reader->selection.pattern_count;
}

/* It surveys a copy, so that memory does not grow with the size of the traces. */
static void plan_stream(struct planner *planner, const struct layout *original, runnel_error *err)
{
    runnel_reader *reader = planner->reader;
    const struct data_file *file = original->ranges->file;
    struct layout layout = *original;
    struct extent extent;
    layout.ranges = malloc(layout.range_count * sizeof *layout.ranges);
    if (!layout.ranges) {
        fail_memory(err);
        return;
    }
    memcpy(layout.ranges, original->ranges, layout.range_count * sizeof *layout.ranges);
    bool is_large = layout.packet_size && (layout.range_count > 1 || file->size > planner->bytes);
    const struct time_range range = reader_range(reader, &layout);
    if ((!is_large || range_is_bounded(&range) || layout_outline(&layout, &reader->reading, err)) &&
        reader_extent(reader, &layout, &extent, err) && extent.first < extent.end) {
        if (can_cut(&layout))
            cut_spans(planner, layout.ranges, extent, err);
        else if (!planner->is_given[file->origin.index])
            planner->is_given[file->origin.index] = give(planner, file, 0, 0, file->size, err);
    }
    free(layout.ranges);
}

bool runnel_reader_plan(runnel_reader *reader, uint64_t bytes, runnel_part_handler *handler, void *context,
                        runnel_error *err)
{
    if (failed(err) || !reader_check(reader, err))
        return false;
    if (reader->has_started || reader->intersections || reader->live || reader_may_wait(reader))
        return fail(err, RUNNEL_USAGE,
                    "parts are planned on files, before any event is taken, and with no stream intersection");
    if (reader->selection.follows_scheduler)
        return fail(err, RUNNEL_USAGE,
                    "parts cannot be selected by thread, as only the scheduler's earlier events tell it");
    struct planner planner = { reader, bytes, handler, context,
                               calloc(reader->catalog.file_count + 1, sizeof(bool)) };
    if (!planner.is_given)
        return fail_memory(err);
    for (size_t i = 0; i < reader->layouts.count && reader_check(reader, err); i++)
        if (has_wanted_class(reader, layout_folder(&reader->layouts.items[i])->model))
            plan_stream(&planner, &reader->layouts.items[i], err);
    free(planner.is_given);
    return !failed(err);
}

static bool take_lead_in(runnel_reader *reader, struct layout *layout, const runnel_part *part,
                         runnel_error *err)
{
    const struct data_file *file = layout->ranges->file;
    struct stream_counters *counters = ARENA_NEW(&reader->catalog.arena, struct stream_counters, 1, err);
    struct frame frame;
    for (uint64_t offset = part->lead_in;
         counters && offset < part->start && packet_probe(&reader->reading, file, offset, &frame, err);
         offset = MAX(frame.stop, offset + 1)) {
        *counters = (struct stream_counters){ .class_id = frame.facts.stream->id,
                                              .stream_id = frame.facts.stream_id };
        stream_counters_enter(counters, &(struct notice_sink){ 0 }, file, &frame, false);
        layout->before = counters;
    }
    return !failed(err);
}

static void clip(struct layout *layout, const runnel_part *part)
{
    size_t kept = 0;
    for (size_t i = 0; i < layout->range_count; i++) {
        struct packet_range span = layout->ranges[i];
        span.start = MAX(span.start, part->start);
        span.end = part->end < span.file->size ? MIN(span.end, part->end) : span.end;
        if (span.start < span.end)
            layout->ranges[kept++] = span;
    }
    layout->range_count = kept;
    layout->is_scanned = true;
    layout->is_seekable = false;
}

static bool narrow(runnel_reader *reader, const runnel_part *part, runnel_error *err)
{
    struct layouts *layouts = &reader->layouts;
    struct data_file *file = reader->catalog.file_count == 1 ? reader->catalog.files[0] : NULL;
    if (!file || file_is_pipe(file) || file->size < part->end) {
        error_set(err, RUNNEL_IO, "it is not the file that the part was planned on, or has shrunk since");
        error_locate(err, part->path, RUNNEL_NO_OFFSET);
        return false;
    }
    if (part->stream && !(file->origin.name = arena_strdup(&reader->catalog.arena, part->stream, err)))
        return false;
    reader->catalog.is_part = true;
    if (!part->start && part->end == file->size)
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < layouts->count; i++) {
        clip(&layouts->items[i], part);
        if (layouts->items[i].range_count)
            layouts->items[kept++] = layouts->items[i];
        else
            free(layouts->items[i].ranges);
    }
    layouts->count = kept;
    return !kept || take_lead_in(reader, layouts->items, part, err);
}

runnel_reader *runnel_reader_open_part(const runnel_part *part, const runnel_reader_opts *opts,
                                       runnel_error *err)
{
    runnel_part own;
    runnel_reader_opts own_opts;
    if (!options_copy(&own, sizeof own, part, err) || !options_copy(&own_opts, sizeof own_opts, opts, err))
        return NULL;
    if (!own.metadata_path || own.start > own.end) {
        error_set(err, RUNNEL_USAGE, "the part has no metadata, or ends before it starts");
        return NULL;
    }
    own_opts.size = sizeof own_opts;
    own_opts.metadata_path = own.metadata_path;
    runnel_reader *reader = runnel_reader_open(own.path, &own_opts, err);
    if (!reader || narrow(reader, &own, err))
        return reader;
    runnel_reader_close(reader);
    return NULL;
}
