#include "input/layout.h"

#include "base/array.h"
#include "input/index.h"
#include "input/reorder.h"
#include "input/seal_packets.h"
#include "input/strays.h"

#include <stdlib.h>

/* Opening reads this many packet headers of a file, and a few further on. All its headers are read only if
 * these suggest several streams or packets out of order, or cannot rule them out. */
enum { SAMPLED_PACKETS = 16, SMALL_INPUT_BYTES = 64 << 20 };

/* What opening has found is kept for a seek, unless it is quick to find again or the memory is spent. */
enum { LEAST_KEPT_RANGES = 16, MOST_KEPT_BYTES = 8 << 20 };

struct layout_builder {
    struct layouts *layouts;
    struct read_context *reading;
    uint64_t few_packets; /* A file with no more packets than this is always scanned. */
    bool may_be_provisional;
};

struct layout *layouts_add(struct layouts *layouts, struct packet_range_list *ranges, runnel_error *err)
{
    if (!ARRAY_RESERVE(layouts->items, layouts->capacity, layouts->count, err)) {
        packet_range_list_free(ranges);
        return NULL;
    }
    struct layout *layout = &layouts->items[layouts->count++];
    *layout = (struct layout){ .ranges = ranges->items, .range_count = ranges->count };
    *ranges = (struct packet_range_list){ 0 };
    return layout;
}

static void describe(struct layout *layout, const struct packet_facts *first)
{
    bool stands_alone = packet_has_full_begin(first) || !first->stream->clock;
    layout->has_stream_id = first->roles & ROLE_STREAM_ID;
    layout->packet_size = stands_alone && first->total_bytes != PACKET_UNSIZED ? first->total_bytes : 0;
}

/* `first` is NULL if the file has no packet, or was not looked at. */
static bool add_whole_file(struct layouts *layouts, const struct data_file *file, const struct frame *first,
                           runnel_error *err)
{
    struct packet_range whole = first ? range_of_packet(file, first) : (struct packet_range){ .file = file };
    whole.start = 0;
    whole.end = UINT64_MAX;
    whole.has_times = false;
    /* It has no room to spare, since there may be thousands. */
    struct packet_range_list list = { .items = malloc(sizeof whole), .count = 1, .capacity = 1 };
    if (!list.items)
        return fail_memory(err);
    *list.items = whole;
    struct layout *layout = layouts_add(layouts, &list, err);
    if (layout && first)
        describe(layout, &first->facts);
    return layout != NULL;
}

/* With narrow times, any jump in time may be the place where a ring buffer wrapped. */
static bool is_odd(const struct packet_range_list *list)
{
    if (list->count < 2)
        return false;
    return packet_ranges_mix_streams(list) ||
           (list->items[0].has_times ? !packet_ranges_are_ordered(list->items, list->count)
                                     : list->first.facts.sequence_mask != 0);
}

static int compare_streams(const struct packet_range *a, const struct packet_range *b)
{
    int order = COMPARE(a->cls ? a->cls->id : 0, b->cls ? b->cls->id : 0);
    order = order ? order : COMPARE(a->stream_id, b->stream_id);
    order = order ? order : COMPARE(a->file->origin.index, b->file->origin.index);
    order = order ? order : COMPARE(a->cpu, b->cpu);
    return order ? order : COMPARE(a->start, b->start);
}

static int compare_ranges(const void *left, const void *right)
{
    return compare_streams(left, right);
}

/* For the last layout, which is the whole of the file that `found` describes. */
static bool keep_ranges(struct layouts *layouts, const struct packet_range_list *found, runnel_error *err)
{
    const size_t size = found->count * sizeof *found->items;
    if (found->count < LEAST_KEPT_RANGES || found->cpus.has_changed ||
        layouts->kept_ranges.total + size > MOST_KEPT_BYTES)
        return true;
    struct kept_ranges *kept =
        (void *)ARENA_NEW(&layouts->kept_ranges, uint64_t, (sizeof *kept + size + 7) / 8, err);
    if (!kept)
        return false;
    kept->count = found->count;
    memcpy(kept->items, found->items, size);
    layouts->items[layouts->count - 1].ranges->finer = kept;
    return true;
}

/* `found` holds all the packet ranges of the file, of which `ranges` are those of one stream. */
static bool add_stream(const struct layout_builder *builder, const struct packet_range_list *found,
                       struct packet_range *ranges, size_t count, runnel_error *err)
{
    const struct data_file *file = ranges->file;
    struct frame first;
    if (!packet_probe(builder->reading, file, ranges->first_packet, &first, err))
        first = found->first;
    if (!failed(err) && packet_ranges_reorder(ranges, count, &first.facts, err)) {
        runnel_notice notice = notice_of(RUNNEL_NOTICE_TIME);
        notice_report(&builder->reading->sink, &notice, GRAVITY_WARNING, file->path, ranges->start,
                      "%s back between packets, as in a ring buffer that wrapped; they are read in "
                      "order, starting here",
                      ranges->has_times ? "time steps" : "the sequence numbers step");
    } else if (count == found->count && (!ranges->has_times || packet_ranges_are_ordered(ranges, count))) {
        return !failed(err) && add_whole_file(builder->layouts, file, &first, err) &&
               keep_ranges(builder->layouts, found, err);
    }
    struct packet_range_list list = { 0 };
    for (size_t i = 0; i < count && !failed(err); i++)
        packet_range_list_add(&list, &ranges[i], err);
    if (failed(err)) {
        packet_range_list_free(&list);
        return false;
    }
    struct layout *layout = layouts_add(builder->layouts, &list, err);
    if (!layout)
        return false;
    describe(layout, &first.facts);
    layout->shares_sequence = cpus_are_streams(&found->cpus) && !cpus_own_sequence(&found->cpus);
    layout->shares_discarded = cpus_are_streams(&found->cpus) && !cpus_own_discarded(&found->cpus);
    layout_set_scanned(layout);
    return true;
}

/* Streams that have no time have no order but that of the file. */
static bool can_split(const struct packet_range_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].cls->clock)
            return !packet_ranges_mix_streams(list);
    return list->count != 0;
}

static bool add_odd_file(const struct layout_builder *builder, const struct data_file *file,
                         runnel_error *err)
{
    const struct packet_range_request request = { .range_bytes = packet_range_bytes_for(file),
                                                  .most_packets = SIZE_MAX,
                                                  .by_cpu = true };
    struct packet_range_list list = { 0 };
    packet_ranges_find(builder->reading, file, &request, &list, err);
    for (size_t i = 0; i < list.count && !cpus_are_streams(&list.cpus); i++)
        list.items[i].cpu = 0;
    if (!failed(err) && !can_split(&list)) {
        add_whole_file(builder->layouts, file, NULL, err);
    } else if (!failed(err)) {
        qsort(list.items, list.count, sizeof *list.items, compare_ranges);
        for (size_t first = 0, end = 0; first < list.count && !failed(err); first = end) {
            while (end < list.count && packet_ranges_share_stream(&list.items[first], &list.items[end]))
                end++;
            add_stream(builder, &list, list.items + first, end - first, err);
        }
    }
    packet_range_list_free(&list);
    return !failed(err);
}

/* With no stream id to tell them apart, a second CPU may turn up anywhere in a file. With narrow times, one
 * packet that is read out of its order puts all later events a period late. No sample rules out either. */
static bool sample_is_too_little(const struct packet_range_list *sample)
{
    const struct packet_facts *first = &sample->first.facts;
    bool may_mix_cpus = sample->first.cpu != NO_CPU && !(first->roles & ROLE_STREAM_ID);
    return may_mix_cpus || (first->stream->clock && first->sequence_mask && !packet_has_full_begin(first));
}

static bool needs_scan(const struct layout_builder *builder, const struct packet_range_list *sample,
                       runnel_error *err)
{
    if (is_odd(sample) || !sample->count || sample->is_whole)
        return is_odd(sample);
    struct layouts *layouts = builder->layouts;
    const struct data_file *file = sample->items->file;
    const bool is_too_little = sample_is_too_little(sample);
    if ((is_too_little && (!builder->may_be_provisional || file->folder->is_recording)) ||
        rest_may_be_odd(builder->reading, sample, builder->few_packets, err))
        return true;
    if (is_too_little &&
        ARRAY_RESERVE(layouts->skipped_files, layouts->skipped_capacity, layouts->skipped_count, err))
        layouts->skipped_files[layouts->skipped_count++] = file;
    return false;
}

static bool take_sample(struct read_context *reading, const struct data_file *file,
                        struct packet_range_list *sample, runnel_error *err)
{
    const struct packet_range_request request = { .range_bytes = UINT64_MAX,
                                                  .most_packets = SAMPLED_PACKETS,
                                                  .by_cpu = true };
    return !file_is_pipe(file) && packet_ranges_find(reading, file, &request, sample, err);
}

static enum file_verdict add_file(const struct layout_builder *builder, const struct data_file *file,
                                  runnel_error *err)
{
    struct packet_range_list sample = { 0 };
    bool is_stray = take_sample(builder->reading, file, &sample, err) && sample.is_stray;
    is_stray = is_stray && !seal_lists_file(file, builder->reading->settings.key, err);
    /* A sealed file was written in order. It is never sorted, so any other order is reported as an error. */
    if (!failed(err) && !file->origin.model->seal && needs_scan(builder, &sample, err))
        add_odd_file(builder, file, err);
    else if (!failed(err) && !is_stray &&
             add_whole_file(builder->layouts, file, sample.count ? &sample.first : NULL, err))
        builder->layouts->items[builder->layouts->count - 1].is_sampled =
            sample.count && !sample.is_whole && !file->origin.model->seal;
    packet_range_list_free(&sample);
    return is_stray ? FILE_IS_STRAY : FILE_IS_READ;
}

static enum file_verdict judge_classless(struct read_context *reading, const struct data_file *file,
                                         runnel_error *err)
{
    const struct magic *magic = &file->folder->magic;
    uint8_t bytes[MAGIC_BYTES];
    size_t size = sizeof bytes;
    struct window window;
    window_open(&window, reading, file, size);
    bool is_stream = window_peek(&window, magic->offset, bytes, &size, err) && size == sizeof bytes &&
                     memcmp(bytes, magic->bytes, size) == 0;
    window_close(&window);
    if (!is_stream)
        return failed(err) ? FILE_IS_READ : FILE_IS_UNNAMED;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    notice.bytes = file_is_pipe(file) ? 0 : file->size;
    notice_report(&reading->sink, &notice, GRAVITY_ERROR, file->path, RUNNEL_NO_OFFSET,
                  "skipped: its name is not that of a section in the metadata");
    return FILE_IS_READ;
}

int layouts_compare(const void *left, const void *right)
{
    const struct packet_range *a = ((const struct layout *)left)->ranges,
                              *b = ((const struct layout *)right)->ranges;
    const struct model *of_a = a->file->origin.model, *of_b = b->file->origin.model;
    if (a->file->folder == b->file->folder)
        return compare_streams(a, b);
    int order = of_b->has_uuid - of_a->has_uuid;
    order = order || !of_a->has_uuid ? order : memcmp(of_a->uuid, of_b->uuid, UUID_BYTES);
    order = order ? order : strcmp(a->file->origin.trace_title, b->file->origin.trace_title);
    return order ? order : compare_streams(a, b);
}

static bool add_trace(const struct layout_builder *builder, const struct trace_folder *folder,
                      struct data_file *const *files, size_t count, runnel_error *err)
{
    const struct notice_sink *sink = &builder->reading->sink;
    enum file_verdict *verdicts = calloc(count + 1, sizeof *verdicts);
    if (!verdicts)
        return fail_memory(err);
    for (size_t i = 0; i < count && !failed(err); i++) {
        const struct data_file *file = files[i];
        runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
        verdicts[i] = folder->model->streams_by_file_name && !file->named_class
                          ? judge_classless(builder->reading, file, &notice.report)
                          : add_file(builder, file, &notice.report);
        notice.bytes = file_is_pipe(file) ? 0 : file->size;
        if (notice.report.code == RUNNEL_NO_MEMORY)
            fail_memory(err);
        else if (failed(&notice.report))
            notice_send(sink, &notice, GRAVITY_ERROR);
    }
    if (!failed(err))
        strays_report(sink, folder, files, verdicts, count, err);
    free(verdicts);
    return !failed(err);
}

bool layouts_build(struct layouts *layouts, struct read_context *reading, const struct catalog *catalog,
                   runnel_error *err)
{
    uint64_t total = 0;
    for (size_t i = 0; i < catalog->file_count; i++)
        total = add_saturating(total, catalog->files[i]->size);
    const struct layout_builder builder = { layouts, reading,
                                            SMALL_FILE_PACKETS / MAX(catalog->file_count, 1),
                                            layouts->may_be_provisional };
    for (size_t i = 0; i < catalog->index_count; i++)
        if (!index_check(reading, &catalog->indexes[i], err))
            return false;
    for (size_t i = 0, first = 0, end = 0; i < catalog->folder_count; i++, first = end) {
        while (end < catalog->file_count && catalog->files[end]->folder == catalog->folders[i])
            end++;
        if (!add_trace(&builder, catalog->folders[i], end > first ? &catalog->files[first] : NULL,
                       end - first, err))
            return false;
    }
    for (size_t i = 0; i < layouts->count; i++)
        layouts->items[i].is_small = total <= SMALL_INPUT_BYTES;
    if (!layouts_join(layouts, reading, err))
        return false;
    if (layouts->count)
        qsort(layouts->items, layouts->count, sizeof *layouts->items, layouts_compare);
    return true;
}

static bool is_plain_file(struct read_context *reading, const struct data_file *file, runnel_error *err)
{
    struct layouts found = { 0 };
    add_odd_file(&(struct layout_builder){ &found, .reading = reading }, file, err);
    const bool is_plain = found.count == 1 && !found.items->is_scanned && found.items->ranges->cls;
    layouts_free(&found);
    return is_plain;
}

bool layouts_confirm(const struct layouts *layouts, struct read_context *reading, runnel_error *err)
{
    for (size_t i = 0; i < layouts->skipped_count; i++)
        if (!is_plain_file(reading, layouts->skipped_files[i], err))
            return false;
    return !failed(err);
}

void layouts_free(struct layouts *layouts)
{
    for (size_t i = 0; layouts->checked && i < layouts->count; i++)
        free(layouts->checked[i].ranges);
    free(layouts->checked);
    for (size_t i = 0; i < layouts->count; i++)
        free(layouts->items[i].ranges);
    free((void *)layouts->skipped_files);
    arena_free(&layouts->kept_ranges);
    free(layouts->items);
    *layouts = (struct layouts){ 0 };
}

bool layout_copy(struct layout *copy, const struct layout *original, runnel_error *err)
{
    *copy = *original;
    copy->ranges = malloc(original->range_count * sizeof *copy->ranges);
    if (copy->ranges)
        memcpy(copy->ranges, original->ranges, original->range_count * sizeof *copy->ranges);
    return copy->ranges || fail_memory(err);
}
