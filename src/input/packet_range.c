#include "input/packet_range.h"

#include "base/array.h"
#include "input/framer.h"

#include <stdlib.h>

/* Reading a header alone costs about as much as copying this many bytes. */
enum { HEADER_STEP = 256, SMALL_PACKET = 8192, BULK_STEP = 1 << 16 };

bool packet_range_list_add(struct packet_range_list *list, const struct packet_range *range,
                           runnel_error *err)
{
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count, err))
        return false;
    list->items[list->count++] = *range;
    return true;
}

void packet_range_list_free(struct packet_range_list *list)
{
    free(list->items);
    *list = (struct packet_range_list){ 0 };
}

struct packet_range range_of_packet(const struct data_file *file, const struct frame *frame)
{
    const struct packet_facts *facts = &frame->facts;
    bool has_times = packet_has_full_begin(facts) && facts->stream->clock;
    return (struct packet_range){
        .file = file,
        .start = frame->offset,
        .end = frame->stop,
        .first_packet = frame->offset,
        .cls = facts->stream,
        .stream_id = facts->stream_id,
        .has_times = has_times,
        .steps_back = has_times && facts->end && facts->begin > facts->end,
        .has_events = facts->content_bits > facts->head_bits,
        .begin = facts->begin,
        .last_begin = facts->begin,
        .finish = MAX(facts->begin, facts->end),
        .packet_count = 1,
        .first_sequence = facts->sequence,
        .last_sequence = facts->sequence,
        .first_discarded = facts->discarded,
        .last_discarded = facts->discarded,
    };
}

static bool continues(const struct packet_range *range, const struct packet_range *next,
                      const struct packet_facts *facts)
{
    /* A narrow time that seems to step back matters only in a ring buffer, which has sequence numbers. */
    bool steps_back = range->has_times ? next->begin < range->last_begin
                                       : facts->sequence_mask &&
                                             counter_falls(range->last_begin, next->begin, facts->begin_mask);
    return packet_ranges_share_stream(range, next) && range->has_times == next->has_times && !steps_back &&
           !((next->first_sequence - range->last_sequence - 1) & facts->sequence_mask);
}

static bool add_packet(struct packet_range_list *list, struct packet_range *range,
                       const struct packet_facts *facts, uint64_t range_bytes, runnel_error *err)
{
    struct packet_range *last = list->count ? &list->items[list->count - 1] : NULL;
    range->start = last ? last->end : 0;
    range->has_damage = range->start < range->first_packet;
    list->packet_count++;
    if (!last || last->end - last->start >= range_bytes || !continues(last, range, facts))
        return packet_range_list_add(list, range, err);
    last->end = range->end;
    last->steps_back |= range->steps_back;
    last->has_damage |= range->has_damage;
    last->has_events |= range->has_events;
    last->longest_step = MAX(last->longest_step, (range->begin - last->last_begin) & facts->begin_mask);
    last->last_begin = range->begin;
    last->finish = MAX(last->finish, range->finish);
    last->packet_count++;
    last->last_sequence = range->last_sequence;
    last->last_discarded = range->last_discarded;
    return true;
}

/* Updates the loss counters as reading the file in order would, to learn which counters its CPUs share. */
static bool note_cpu(struct loss_counters *loss_counters, const struct frame *frame,
                     struct packet_range *range, runnel_error *err)
{
    const struct packet_facts *facts = &frame->facts;
    struct stream_counters *counters = &loss_counters->current;
    if (!loss_counters_select(loss_counters, frame, err))
        return false;
    range->cpu = frame->cpu;
    if (!counters->packet_count || !counter_falls(counters->sequence, facts->sequence, facts->sequence_mask))
        range->lost_before = (struct loss_counts){ count_missing_packets(counters, facts),
                                                   counter_rise(counters->discarded, facts->discarded,
                                                                facts->discarded_mask) };
    stream_counters_enter(counters, &(struct notice_sink){ 0 }, range->file, frame, false);
    return true;
}

/* `gap` is what lies after the last packet. */
static void note_end(struct packet_range_list *list, const struct gap *gap, uint64_t file_end)
{
    const uint64_t packets_end = list->count ? list->last.stop : 0;
    list->data_end = MAX(packets_end, gap->kind == GAP_FILLER ? gap->offset : file_end);
    list->is_stray = gap->kind == GAP_STRAY;
    list->has_damage |= list->data_end > packets_end;
    if (!list->count)
        return;
    list->items[list->count - 1].end = UINT64_MAX;
    list->items[list->count - 1].has_damage |= list->data_end > packets_end;
}

static void skim(struct window *window, const struct packet_range_request *request,
                 struct loss_counters *loss_counters, struct packet_range_list *list, runnel_error *err)
{
    const atomic_bool *must_stop = window->reading->settings.must_stop;
    struct framer framer;
    struct frame frame;
    struct gap gap;
    gap.kind = GAP_NONE;
    framer_init(&framer, window, request->start);
    framer.searcher.is_skimming = true;
    for (size_t count = 0; count < request->most_packets && framer_next(&framer, &frame, &gap, err);
         count++) {
        if (must_stop && *must_stop) {
            error_set(err, RUNNEL_STOPPED, "the reading was stopped");
            return;
        }
        if (framer.is_unproven && frame.stop < window->file_end)
            continue;
        struct packet_range range = range_of_packet(window->file, &frame);
        if (!list->count)
            list->first = frame;
        if ((request->by_cpu && frame.cpu != NO_CPU && !note_cpu(loss_counters, &frame, &range, err)) ||
            !add_packet(list, &range, &frame.facts, request->range_bytes, err))
            return;
        list->has_damage |= range.has_damage;
        list->last = frame;
        bool wants_bulk = framer.last_size < SMALL_PACKET && request->most_packets == SIZE_MAX;
        window->step =
            wants_bulk ? BULK_STEP : (size_t)MIN(frame.facts.head_bits / 8 + 1, (uint64_t)BULK_STEP);
    }
    list->is_whole = framer.offset >= window->file_end;
    if (list->is_whole)
        note_end(list, &gap, window->file_end);
}

bool packet_ranges_find(struct read_context *reading, const struct data_file *file,
                        const struct packet_range_request *request, struct packet_range_list *list,
                        runnel_error *err)
{
    struct window window;
    struct loss_counters loss_counters = { 0 };
    window_open(&window, reading, file, HEADER_STEP);
    skim(&window, request, &loss_counters, list, err);
    list->cpus = loss_counters.cpus;
    loss_counters_free(&loss_counters);
    window_close(&window);
    return !failed(err);
}

bool packet_search(struct read_context *reading, const struct data_file *file, uint64_t offset, uint64_t end,
                   struct frame *frame, runnel_error *err)
{
    struct window window;
    struct searcher searcher;
    const struct search_range range = { .from = offset, .to = end };
    window_open(&window, reading, file, BULK_STEP);
    searcher_init(&searcher, &window);
    bool is_found = file->folder->magic.is_present && search_packet(&searcher, &range, frame, err);
    window_close(&window);
    return is_found;
}

bool packet_probe(struct read_context *reading, const struct data_file *file, uint64_t offset,
                  struct frame *frame, runnel_error *err)
{
    struct window window;
    bool is_good = false;
    window_open(&window, reading, file, HEADER_STEP);
    frame_read(&window, offset, BULK_STEP, frame, &is_good, err);
    window_close(&window);
    return is_good && !failed(err);
}
