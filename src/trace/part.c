#include "trace/part.h"

#include "input/formats/format.h"
#include "trace/cursor_private.h"

#include <stdlib.h>

struct planner {
    struct cursor *cursor;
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

static bool follows(const struct packet_range *packets)
{
    return packets[-1].file == packets->file && packets[-1].end == packets->start;
}

/* Streams that share a file, and a ring that wrapped, are sorted out by whoever opens the whole file. */
static bool can_cut(const struct layout *layout)
{
    const struct packet_range *packet_ranges = layout->ranges,
                              *last = packet_ranges + layout->range_count - 1;
    /* Opening a part of a recording reads all of the recording, so the fewer the better. */
    bool is_in_order =
        !packet_ranges->start && last->end >= last->file->size && !packet_ranges->file->folder->is_recording;
    for (const struct packet_range *packets = packet_ranges + 1; packets <= last; packets++) {
        if (packets->file != packet_ranges->file)
            return true;
        is_in_order &= follows(packets);
    }
    return is_in_order && layout->packet_size;
}

/* An index may be wrong. */
static bool starts_packet(struct read_context *reading, const struct packet_range *packets, runnel_error *err)
{
    struct frame frame;
    return packet_probe(reading, packets->file, packets->start, &frame, err) &&
           frame.facts.begin == packets->begin &&
           (packet_has_full_begin(&frame.facts) || !frame.facts.stream->clock);
}

static void cut_packet_ranges(struct planner *planner, const struct packet_range *packet_ranges,
                              struct extent extent, runnel_error *err)
{
    for (size_t first = extent.first, end; first < extent.end && cursor_check(planner->cursor, err);
         first = end) {
        for (end = first + 1; end < extent.end && follows(&packet_ranges[end]); end++)
            if (packet_ranges[end].start - packet_ranges[first].start >= planner->bytes &&
                starts_packet(&planner->cursor->reading, &packet_ranges[end], err))
                break;
        size_t before = first - (first && follows(&packet_ranges[first]));
        if (!failed(err))
            give(planner, packet_ranges[first].file, packet_ranges[before].start, packet_ranges[first].start,
                 packet_ranges[end - 1].end, err);
    }
}

static bool has_wanted_class(const struct cursor *cursor, const struct model *model)
{
    for (size_t i = 0; i < model->event_count; i++)
        if (query_wants_class(&cursor->query, model->events[i]))
            return true;
    return !cursor->query.pattern_count;
}

/* It scans a copy, so that memory does not grow with the size of the traces. */
static void plan_stream(struct planner *planner, const struct layout *original, runnel_error *err)
{
    struct cursor *cursor = planner->cursor;
    const struct data_file *file = original->ranges->file;
    struct layout layout;
    struct extent extent;
    if (file->folder->is_recording && file->folder->recording->is_aligned) {
        error_set(err, RUNNEL_USAGE,
                  "parts cannot be planned, as this recording takes its clock from another trace; convert "
                  "them first");
        error_locate(err, file->folder->metadata_path, RUNNEL_NO_OFFSET);
        return;
    }
    if (!layout_copy(&layout, original, err))
        return;
    bool is_large = layout.packet_size && (layout.range_count > 1 || file->size > planner->bytes);
    const struct time_range times = cursor_range(cursor, layout_folder(&layout));
    if ((!is_large || range_is_bounded(&times) || layout_outline(&layout, &cursor->reading, err)) &&
        lanes_locate(cursor, &layout, &extent, err) && extent.first < extent.end) {
        if (can_cut(&layout))
            cut_packet_ranges(planner, layout.ranges, extent, err);
        else if (!planner->is_given[file->origin.index])
            planner->is_given[file->origin.index] = give(planner, file, 0, 0, file->size, err);
    }
    free(layout.ranges);
}

bool cursor_plan_parts(struct cursor *cursor, uint64_t bytes, runnel_part_handler *handler, void *context,
                       runnel_error *err)
{
    if (failed(err) || !cursor_check(cursor, err))
        return false;
    if (cursor->trace->intersections || trace_is_one_pass(cursor->trace))
        return fail(err, RUNNEL_USAGE, "parts are planned on files, and with no stream intersection");
    if (cursor->filter.has_threads && cursor->needs_history)
        return fail(err, RUNNEL_USAGE,
                    "parts cannot be selected by thread, as only the scheduler's earlier events tell it");
    struct planner planner = { cursor, bytes, handler, context,
                               calloc(cursor->trace->catalog.file_count + 1, sizeof(bool)) };
    if (!planner.is_given)
        return fail_memory(err);
    for (size_t i = 0; i < cursor->trace->layouts.count && cursor_check(cursor, err); i++)
        if (has_wanted_class(cursor, layout_folder(&cursor->trace->layouts.items[i])->model))
            plan_stream(&planner, &cursor->trace->layouts.items[i], err);
    free(planner.is_given);
    return !failed(err);
}

static bool take_lead_in(struct cursor *cursor, struct layout *layout, const runnel_part *part,
                         runnel_error *err)
{
    const struct data_file *file = layout->ranges->file;
    struct stream_counters *counters =
        ARENA_NEW(&cursor->trace->catalog.arena, struct stream_counters, 1, err);
    struct frame frame;
    for (uint64_t offset = part->lead_in;
         counters && offset < part->start && packet_probe(&cursor->reading, file, offset, &frame, err);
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
        struct packet_range packets = layout->ranges[i];
        packets.start = MAX(packets.start, part->start);
        packets.end = part->end < packets.file->size ? MIN(packets.end, part->end) : packets.end;
        if (packets.start < packets.end)
            layout->ranges[kept++] = packets;
    }
    layout->range_count = kept;
    layout->is_scanned = true;
    layout->is_seekable = false;
}

bool cursor_narrow_to_part(struct cursor *cursor, const runnel_part *part, runnel_error *err)
{
    struct layouts *layouts = &cursor->trace->layouts;
    struct data_file *file = cursor->trace->catalog.file_count == 1 ? cursor->trace->catalog.files[0] : NULL;
    if (!file || file_is_pipe(file) || file->size < part->end)
        return fail_in_file(err, part->path, RUNNEL_IO,
                            "it is not the file that the part was planned on, or has shrunk since");
    if (part->stream && !(file->origin.name = arena_strdup(&cursor->trace->catalog.arena, part->stream, err)))
        return false;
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
    return !kept || take_lead_in(cursor, layouts->items, part, err);
}
