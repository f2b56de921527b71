#include "trace/seek_table.h"

#include "trace/cursor.h"
#include "trace/trace_private.h"

#include <stdlib.h>

static struct cursor *open_scanner(struct trace *trace, const atomic_bool *must_stop, runnel_error *err)
{
    struct cursor *cursor = cursor_open(trace, &QUERY_ALL, &(struct cursor_opts){ .is_silent = true }, err);
    if (cursor)
        cursor_reading(cursor)->settings.must_stop = must_stop;
    return cursor;
}

/* The trace keeps a cursor for its next user. */
static void close_scanner(struct cursor *cursor)
{
    cursor_reading(cursor)->settings.must_stop = NULL;
    cursor_close(cursor);
}

bool trace_prepare_seeking(struct trace *trace, const atomic_bool *must_stop, runnel_error *err)
{
    struct cursor *cursor = trace_is_one_pass(trace) ? NULL : open_scanner(trace, must_stop, err);
    struct extent extent;
    if (!cursor)
        return !failed(err);
    cursor_learn_order(cursor);
    for (size_t i = 0; i < trace->layouts.count && cursor_check(cursor, err); i++)
        cursor_locate(cursor, i, &extent, err);
    close_scanner(cursor);
    return !failed(err);
}

bool trace_confirm_layouts(struct trace *trace, const atomic_bool *must_stop, runnel_error *err)
{
    struct cursor *cursor = trace->layouts.skipped_count ? open_scanner(trace, must_stop, err) : NULL;
    if (!cursor)
        return !failed(err);
    const bool holds = layouts_confirm(&trace->layouts, cursor_reading(cursor), err);
    close_scanner(cursor);
    return holds;
}

/* A packet range is saved without its file and its class, so it must have those of the file's first packet.
 */
static bool can_be_saved(const struct layout *opened, const struct layout *checked)
{
    const struct packet_range *file = opened->ranges;
    if (opened->is_scanned || !checked->ranges || !checked->is_seekable)
        return false;
    for (size_t i = 0; i < checked->range_count; i++) {
        file += i && !checked->ranges[i].start;
        if (file == opened->ranges + opened->range_count || checked->ranges[i].file != file->file ||
            checked->ranges[i].cls != file->cls)
            return false;
    }
    return true;
}

static void describe_range(struct serializer *serializer, struct packet_range *range)
{
    uint64_t *const numbers[] = {
        &range->start,          &range->end,           &range->first_packet,
        &range->stream_id,      &range->begin,         &range->last_begin,
        &range->finish,         &range->longest_step,  &range->packet_count,
        &range->first_sequence, &range->last_sequence, &range->first_discarded,
        &range->last_discarded,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        serialize_u64(serializer, numbers[i]);
    serialize_bool(serializer, &range->has_damage);
    serialize_bool(serializer, &range->has_events);
}

static void save_layout(struct serializer *serializer, const struct layout *opened,
                        const struct layout *checked)
{
    const size_t count = checked && can_be_saved(opened, checked) ? checked->range_count : 0;
    for (size_t i = 0; i < count; i++) {
        struct packet_range range = checked->ranges[i];
        serialize_more(serializer, true);
        describe_range(serializer, &range);
    }
    serialize_more(serializer, false);
}

/* The packet ranges of each file follow each other from its first byte on. */
static void load_ranges(struct serializer *serializer, const struct layout *opened,
                        struct packet_range_list *list, runnel_error *err)
{
    size_t file_count = 0;
    for (uint64_t end = 0; !failed(err) && serialize_more(serializer, false);) {
        struct packet_range range = { .has_times = true };
        describe_range(serializer, &range);
        file_count += !range.start;
        const struct packet_range *file =
            file_count && file_count <= opened->range_count ? &opened->ranges[file_count - 1] : NULL;
        if (!file || !file->cls || !file->cls->clock || (range.start && range.start != end) ||
            range.start >= MIN(range.end, file->file->size)) {
            serializer->is_bad = true;
            return;
        }
        range.file = file->file;
        range.cls = file->cls;
        end = range.end;
        packet_range_list_add(list, &range, err);
    }
    serializer->is_bad |= list->count && (opened->is_scanned || file_count != opened->range_count);
}

static void load_layout(struct serializer *serializer, struct layouts *layouts, size_t index,
                        runnel_error *err)
{
    struct packet_range_list list = { 0 };
    load_ranges(serializer, &layouts->items[index], &list, err);
    const bool is_sound = list.count && !serializer->is_bad && !failed(err);
    if (is_sound && !layouts->checked &&
        !(layouts->checked = calloc(layouts->count, sizeof *layouts->checked)))
        fail_memory(err);
    if (!is_sound || !layouts->checked || layouts->checked[index].ranges) {
        packet_range_list_free(&list);
        return;
    }
    struct layout *checked = &layouts->checked[index];
    *checked = layouts->items[index];
    checked->ranges = list.items;
    checked->range_count = list.count;
    checked->is_checked = true;
    layout_set_scanned(checked);
}

void trace_describe_seeking(struct trace *trace, struct serializer *serializer, runnel_error *err)
{
    struct layouts *layouts = &trace->layouts;
    pthread_mutex_lock(&trace->lock);
    for (size_t i = 0; i < layouts->count && !serializer->is_bad && !failed(err); i++)
        if (serializer->out)
            save_layout(serializer, &layouts->items[i], layouts->checked ? &layouts->checked[i] : NULL);
        else
            load_layout(serializer, layouts, i, err);
    pthread_mutex_unlock(&trace->lock);
}
