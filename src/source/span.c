#include "source/span.h"

#include "base/table.h"
#include "source/framer.h"

#include <stdlib.h>

/* Reading a header alone costs about as much as copying this many bytes. */
enum { HEADER_STEP = 256, SMALL_PACKET = 2048, BULK_STEP = 1 << 16 };

bool span_list_add(struct span_list *list, const struct span *span, runnel_error *err)
{
    if (!TABLE_RESERVE(list->items, list->capacity, list->count, err))
        return false;
    list->items[list->count++] = *span;
    return true;
}

void span_list_free(struct span_list *list)
{
    free(list->items);
    *list = (struct span_list){ 0 };
}

struct span span_of_packet(const struct data_file *file, const struct frame *frame)
{
    const struct packet_facts *facts = &frame->facts;
    bool has_times = packet_has_full_begin(facts) && facts->stream->clock;
    return (struct span){
        .file = file,
        .start = frame->offset,
        .end = frame->stop,
        .first_packet = frame->offset,
        .cls = facts->stream,
        .stream_id = facts->stream_id,
        .has_times = has_times,
        .steps_back = has_times && facts->end &&
                      facts->end<facts->begin, .has_events = facts->content_bits> facts->head_bits,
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

static bool continues(const struct span *span, const struct span *next, const struct packet_facts *facts)
{
    /* A narrow time that seems to step back matters only to a ring, which has sequence numbers. */
    bool steps_back = span->has_times ? next->begin < span->last_begin
                                      : facts->sequence_mask &&
                                            counter_falls(span->last_begin, next->begin, facts->begin_mask);
    return spans_share_stream(span, next) && span->has_times == next->has_times && !steps_back &&
           !((next->first_sequence - span->last_sequence - 1) & facts->sequence_mask);
}

static bool add_packet(struct span_list *list, struct span *span, const struct packet_facts *facts,
                       uint64_t span_bytes, runnel_error *err)
{
    struct span *last = list->count ? &list->items[list->count - 1] : NULL;
    span->start = last ? last->end : 0;
    span->has_damage = span->start < span->first_packet;
    list->packet_count++;
    if (!last || last->end - last->start >= span_bytes || !continues(last, span, facts))
        return span_list_add(list, span, err);
    last->end = span->end;
    last->steps_back |= span->steps_back;
    last->has_damage |= span->has_damage;
    last->has_events |= span->has_events;
    last->longest_step = MAX(last->longest_step, (span->begin - last->last_begin) & facts->begin_mask);
    last->last_begin = span->begin;
    last->finish = MAX(last->finish, span->finish);
    last->packet_count++;
    last->last_sequence = span->last_sequence;
    last->last_discarded = span->last_discarded;
    return true;
}

/* Keeps the accounts as reading the file in order would, to learn what its CPUs share. */
static bool note_cpu(struct ledger *ledger, const struct frame *frame, struct span *span, runnel_error *err)
{
    const struct packet_facts *facts = &frame->facts;
    struct account *account = &ledger->current;
    if (!ledger_select(ledger, frame, err))
        return false;
    span->cpu = frame->cpu;
    if (!account->packet_count || !counter_falls(account->sequence, facts->sequence, facts->sequence_mask))
        span->lost_before =
            (struct loss_counts){ account_missing_packets(account, facts),
                                  counter_rise(account->discarded, facts->discarded, facts->discarded_mask) };
    account_enter(account, &(struct notice_sink){ 0 }, span->file, frame, false);
    return true;
}

/* `gap` is what lies after the last packet. */
static void note_end(struct span_list *list, const struct gap *gap, uint64_t file_end)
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

static void skim(struct window *window, const struct span_request *request, struct ledger *ledger,
                 struct span_list *list, runnel_error *err)
{
    struct framer framer;
    struct frame frame;
    struct gap gap;
    gap.kind = GAP_NONE;
    framer_init(&framer, window, request->start);
    framer.searcher.is_skimming = true;
    for (size_t count = 0; count < request->most_packets && framer_next(&framer, &frame, &gap, err);
         count++) {
        if (framer.is_unproven && frame.stop < window->file_end)
            continue;
        struct span span = span_of_packet(window->file, &frame);
        if (!list->count)
            list->first = frame;
        if ((request->by_cpu && frame.cpu != NO_CPU && !note_cpu(ledger, &frame, &span, err)) ||
            !add_packet(list, &span, &frame.facts, request->span_bytes, err))
            return;
        list->has_damage |= span.has_damage;
        list->last = frame;
        bool wants_bulk = framer.last_size < SMALL_PACKET && request->most_packets == SIZE_MAX;
        window->step =
            wants_bulk ? BULK_STEP : (size_t)MIN(frame.facts.head_bits / 8 + 1, (uint64_t)BULK_STEP);
    }
    list->is_whole = framer.offset >= window->file_end;
    if (list->is_whole)
        note_end(list, &gap, window->file_end);
}

bool spans_find(struct reading *reading, const struct data_file *file, const struct span_request *request,
                struct span_list *list, runnel_error *err)
{
    struct window window;
    struct ledger ledger = { 0 };
    window_open(&window, reading, file, HEADER_STEP);
    skim(&window, request, &ledger, list, err);
    list->cpus = ledger.cpus;
    ledger_free(&ledger);
    window_close(&window);
    return !failed(err);
}

bool span_search(struct reading *reading, const struct data_file *file, uint64_t offset, uint64_t end,
                 struct frame *frame, runnel_error *err)
{
    struct window window;
    struct searcher searcher;
    const struct search_range range = { .from = offset, .to = end };
    window_open(&window, reading, file, BULK_STEP);
    searcher_init(&searcher, &window);
    bool is_found = file->trace->magic.is_present && search_packet(&searcher, &range, frame, err);
    window_close(&window);
    return is_found;
}

bool span_probe(struct reading *reading, const struct data_file *file, uint64_t offset, struct frame *frame,
                runnel_error *err)
{
    struct window window;
    bool is_good = false;
    window_open(&window, reading, file, HEADER_STEP);
    frame_read(&window, offset, BULK_STEP, frame, &is_good, err);
    window_close(&window);
    return is_good && !failed(err);
}
