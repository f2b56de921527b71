#include "source/layout.h"

#include "base/table.h"
#include "source/reorder.h"

#include <stdlib.h>

/* Opening reads this many headers of a file, and its last. Only a file that they show to be odd is surveyed.
 */
enum { SAMPLED_PACKETS = 16, SMALL_FILE_PACKETS = 4096 };

struct layout *layouts_add(struct layouts *layouts, struct span_list *spans, runnel_error *err)
{
    if (!TABLE_RESERVE(layouts->items, layouts->capacity, layouts->count, err)) {
        span_list_free(spans);
        return NULL;
    }
    struct layout *layout = &layouts->items[layouts->count++];
    *layout = (struct layout){ .spans = spans->items, .span_count = spans->count };
    *spans = (struct span_list){ 0 };
    return layout;
}

static void describe(struct layout *layout, const struct packet_facts *first)
{
    bool stands_alone = packet_has_full_begin(first) || !first->stream->clock;
    layout->has_stream_id = first->roles & ROLE_STREAM_ID;
    layout->packet_size = stands_alone && first->total_bytes != PACKET_UNSIZED ? first->total_bytes : 0;
}

/* `first` is NULL if the file has no packet, or was not looked at. */
static bool add_whole_file(struct layouts *layouts, const struct data_file *file,
                           const struct packet_facts *first, runnel_error *err)
{
    const struct span whole = {
        .file = file,
        .end = UINT64_MAX,
        .cls = first ? first->stream : NULL,
        .stream_id = first ? first->stream_id : 0,
    };
    struct span_list list = { 0 };
    struct layout *layout = span_list_add(&list, &whole, err) ? layouts_add(layouts, &list, err) : NULL;
    if (layout && first)
        describe(layout, first);
    return layout != NULL;
}

/* A file of at most `few` packets is simply surveyed, and so is a small one whose usual size leads nowhere.
 */
static bool end_is_odd(struct reading *reading, const struct span_list *sample, uint64_t few,
                       runnel_error *err)
{
    const struct frame *known = &sample->last;
    const struct data_file *file = sample->items[0].file;
    uint64_t size = known->facts.total_bytes, count = (file->size - known->offset) / size;
    struct frame last;
    for (uint64_t back = 1; back < count && count > few && !failed(err); back *= 2) {
        if (span_probe(reading, file, known->offset + (count - back) * size, &last, err))
            return last.facts.stream != known->facts.stream ||
                   last.facts.stream_id != known->facts.stream_id ||
                   (packet_has_full_begin(&last.facts) && last.facts.begin < known->facts.begin);
        if (count <= SMALL_FILE_PACKETS)
            break;
    }
    return count <= SMALL_FILE_PACKETS;
}

static bool is_odd(const struct span_list *list)
{
    for (size_t i = 1; i < list->count; i++)
        if (!spans_share_stream(&list->items[0], &list->items[i]))
            return true;
    return list->count && list->items[0].has_times && !spans_are_ordered(list->items, list->count);
}

static int compare_streams(const struct span *a, const struct span *b)
{
    int order = COMPARE(a->cls ? a->cls->id : 0, b->cls ? b->cls->id : 0);
    order = order ? order : COMPARE(a->stream_id, b->stream_id);
    order = order ? order : COMPARE(a->file->origin.index, b->file->origin.index);
    return order ? order : COMPARE(a->start, b->start);
}

static int compare_spans(const void *left, const void *right)
{
    return compare_streams(left, right);
}

static bool add_stream(struct layouts *layouts, struct reading *reading, const struct span *spans,
                       size_t count, const struct packet_facts *first, runnel_error *err)
{
    struct span_list list = { 0 };
    for (size_t i = 0; i < count && span_list_add(&list, &spans[i], err); i++)
        continue;
    if (!failed(err) && spans_reorder(list.items, count, first->sequence_mask, err)) {
        runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
        notice_report(&reading->sink, &notice, GRAVITY_WARNING, spans->file->path, list.items[0].start,
                      "time steps back between packets, as in a ring buffer that wrapped; they are read in "
                      "order, starting here");
    }
    if (failed(err)) {
        span_list_free(&list);
        return false;
    }
    struct layout *layout = layouts_add(layouts, &list, err);
    if (!layout)
        return false;
    describe(layout, first);
    layout_set_surveyed(layout);
    return true;
}

/* Streams that have no time have no order but that of the file. */
static bool can_split(const struct span_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].cls->clock)
            return false;
    return true;
}

static bool add_odd_file(struct layouts *layouts, struct reading *reading, const struct data_file *file,
                         runnel_error *err)
{
    const struct span_request request = { .span_bytes = span_bytes_for(file), .most_packets = SIZE_MAX };
    struct span_list list = { 0 };
    if (spans_find(reading, file, &request, &list, err) && !(is_odd(&list) && can_split(&list))) {
        add_whole_file(layouts, file, list.count && !is_odd(&list) ? &list.first.facts : NULL, err);
    } else if (!failed(err)) {
        qsort(list.items, list.count, sizeof *list.items, compare_spans);
        for (size_t first = 0, end = 0; first < list.count && !failed(err); first = end) {
            while (end < list.count && spans_share_stream(&list.items[first], &list.items[end]))
                end++;
            add_stream(layouts, reading, list.items + first, end - first, &list.first.facts, err);
        }
    }
    span_list_free(&list);
    return !failed(err);
}

static bool add_file(struct layouts *layouts, struct reading *reading, const struct data_file *file,
                     uint64_t few, runnel_error *err)
{
    if (file_is_pipe(file))
        return add_whole_file(layouts, file, NULL, err);
    const struct span_request request = { .span_bytes = UINT64_MAX, .most_packets = SAMPLED_PACKETS };
    struct span_list sample = { 0 };
    if (spans_find(reading, file, &request, &sample, err)) {
        if (is_odd(&sample) || (sample.count && !sample.is_whole && end_is_odd(reading, &sample, few, err)))
            add_odd_file(layouts, reading, file, err);
        else if (!failed(err))
            add_whole_file(layouts, file, sample.count ? &sample.first.facts : NULL, err);
    }
    span_list_free(&sample);
    return !failed(err);
}

static void report_classless(struct reading *reading, const struct data_file *file, runnel_error *err)
{
    const struct magic *magic = &file->trace->magic;
    uint8_t bytes[MAGIC_BYTES];
    size_t size = sizeof bytes;
    struct window window;
    window_open(&window, reading, file, size);
    bool is_stream = window_peek(&window, magic->offset, bytes, &size, err) && size == sizeof bytes &&
                     memcmp(bytes, magic->bytes, size) == 0;
    window_close(&window);
    runnel_notice notice = notice_of(is_stream ? RUNNEL_NOTICE_UNREADABLE : RUNNEL_NOTICE_IRREGULAR);
    notice.bytes = is_stream && !file_is_pipe(file) ? file->size : 0;
    if (!failed(err))
        notice_report(&reading->sink, &notice, is_stream ? GRAVITY_ERROR : GRAVITY_IRREGULAR, file->path,
                      RUNNEL_NO_OFFSET, "skipped: its name is not that of a section in the metadata");
}

int layouts_compare(const void *left, const void *right)
{
    const struct span *a = ((const struct layout *)left)->spans, *b = ((const struct layout *)right)->spans;
    const struct model *of_a = a->file->origin.model, *of_b = b->file->origin.model;
    if (a->file->trace == b->file->trace)
        return compare_streams(a, b);
    int order = of_b->has_uuid - of_a->has_uuid;
    order = order || !of_a->has_uuid ? order : memcmp(of_a->uuid, of_b->uuid, UUID_BYTES);
    order = order ? order : strcmp(a->file->origin.trace_title, b->file->origin.trace_title);
    return order ? order : compare_streams(a, b);
}

bool layouts_build(struct layouts *layouts, struct reading *reading, const struct catalog *catalog,
                   runnel_error *err)
{
    for (size_t i = 0; i < catalog->file_count; i++) {
        const struct data_file *file = catalog->files[i];
        runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
        if (file->origin.model->streams_by_file_name && !file->named_class)
            report_classless(reading, file, &notice.report);
        else
            add_file(layouts, reading, file, SMALL_FILE_PACKETS / catalog->file_count, &notice.report);
        if (notice.report.code == RUNNEL_NO_MEMORY)
            return fail_memory(err);
        if (failed(&notice.report)) {
            notice.bytes = file_is_pipe(file) ? 0 : file->size;
            notice_send(&reading->sink, &notice, GRAVITY_ERROR);
        }
    }
    if (!layouts_join(layouts, reading, err))
        return false;
    if (layouts->count)
        qsort(layouts->items, layouts->count, sizeof *layouts->items, layouts_compare);
    return true;
}

void layouts_free(struct layouts *layouts)
{
    for (size_t i = 0; i < layouts->count; i++)
        free(layouts->items[i].spans);
    free(layouts->items);
    *layouts = (struct layouts){ 0 };
}
