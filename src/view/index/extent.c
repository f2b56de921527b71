/* Guessing when a trace ends from the last packet of each stream, which costs the same at any size. */
#include "view/index/index_private.h"

enum { SEARCHED_BYTES = 1 << 20 };

static bool find_last_packet(struct read_context *reading, const struct layout *layout,
                             const struct data_file *file, struct frame *frame, runnel_error *err)
{
    const uint64_t size = layout->packet_size;
    if (file->last_packet)
        return packet_probe(reading, file, file->last_packet, frame, err);
    if (size && size <= file->size && packet_probe(reading, file, (file->size / size - 1) * size, frame, err))
        return true;
    return !failed(err) && file->folder->magic.is_present &&
           packet_search(reading, file, file->size - MIN(file->size, SEARCHED_BYTES), file->size, frame, err);
}

static int64_t guess_stream_end(struct read_context *reading, const struct layout *layout, runnel_error *err)
{
    struct packet_range last = layout->ranges[layout->range_count - 1];
    struct frame frame;
    if (!layout->is_scanned && last.cls && find_last_packet(reading, layout, last.file, &frame, err))
        last = range_of_packet(last.file, &frame);
    if (!last.has_times || !last.cls || !last.cls->clock)
        return TIME_NONE;
    const struct wide end = clock_time(last.cls->clock, last.file->origin.shift, last.finish);
    return wide_fits_i64(end) ? time_clamp(end) : TIME_NONE;
}

int64_t index_guess_end(const struct view_index *index, runnel_error *err)
{
    const struct layouts *layouts = trace_layouts(index->trace);
    int64_t end = TIME_NONE;
    if (trace_is_one_pass(index->trace) || index->query.limit != UINT64_MAX)
        return end;
    struct cursor *cursor =
        cursor_open(index->trace, &QUERY_ALL, &(struct cursor_opts){ .is_silent = true }, err);
    for (size_t i = 0; cursor && i < layouts->count && !failed(err); i++) {
        const int64_t own = guess_stream_end(cursor_reading(cursor), &layouts->items[i], err);
        end = MAX(end, own);
    }
    cursor_close(cursor);
    return MIN(end, time_clamp(index->query.range.end));
}
