/* A stream goes on from file to file when a tracer rotates, and repeats packets when snapshots overlap. Two
 * conversions of one trace have its identity too, but other content, and stay two streams. */
#include "source/layout.h"

#include "source/reorder.h"
#include "source/repeat.h"

#include <stdlib.h>

static bool can_join(const struct layout *layout)
{
    const struct stream_class *cls = layout->spans[0].cls;
    return layout->has_stream_id && layout->packet_size && cls->clock && !layout->is_surveyed;
}

static int compare_lists(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

enum { KEY_WORDS = 7, MOST_CHAINS = 16, COMPARING_STEP = 1 << 16 };

/* Some tracers give all their traces one UUID, so the clocks must be the same too. */
static void stream_key(const struct span *span, uint64_t key[KEY_WORDS])
{
    const struct clock_class *clock = span->cls->clock;
    const struct trace *trace = span->file->trace;
    const uint64_t words[KEY_WORDS] = {
        trace_uid(trace) ? 0 : trace->index + 1,
        trace->model->seal != NULL,
        span->cls->id,
        span->stream_id,
        clock->frequency,
        clock->offset_cycles,
        (uint64_t)clock->offset_seconds,
    };
    memcpy(key, words, sizeof words);
}

static int compare_identities(const void *left, const void *right)
{
    const struct layout *a = left, *b = right;
    if (!can_join(a) || !can_join(b))
        return can_join(b) - can_join(a);
    uint64_t key_a[KEY_WORDS], key_b[KEY_WORDS];
    stream_key(a->spans, key_a);
    stream_key(b->spans, key_b);
    int order = compare_lists(key_a, key_b, KEY_WORDS);
    return order || key_a[0] ? order : strcmp(trace_uid(layout_trace(a)), trace_uid(layout_trace(b)));
}

static int compare_packets(const struct span *a, const struct span *b)
{
    return a->begin != b->begin ? COMPARE(a->begin, b->begin) : COMPARE(a->first_sequence, b->first_sequence);
}

/* Files in the order of their first packets. */
static int compare_starts(const void *left, const void *right)
{
    const struct span *a = ((const struct layout *)left)->spans, *b = ((const struct layout *)right)->spans;
    int order = compare_packets(a, b);
    return order ? order : COMPARE(a->file->origin.index, b->file->origin.index);
}

/* The files of one stream that have been put together so far. */
struct chain {
    struct span_list packets; /* A span for each. */
    struct layout *first;
    size_t file_count;
};

struct joiner {
    struct reading *reading;
    struct packet_facts facts; /* Of some packet: the widths of its counters. */
    struct window windows[2];
    runnel_error *err;
};

/* Whether a packet can come next after one of another file. Counters that start again belong to another run
 * of the tracer, or to another conversion. */
static bool can_follow(const struct joiner *joiner, const struct span *before, const struct span *span)
{
    const uint64_t mask = joiner->facts.sequence_mask,
                   step = (span->first_sequence - before->last_sequence) & mask;
    if (!mask)
        return span->begin >= before->finish &&
               !counter_falls(before->last_discarded, span->first_discarded, joiner->facts.discarded_mask);
    return step && step <= mask / 2 && span->begin >= (step == 1 ? before->last_begin : before->finish);
}

static bool find_last_packet(struct joiner *joiner, const struct data_file *file, struct span *last)
{
    const struct span_request request = { .span_bytes = UINT64_MAX,
                                          .most_packets = SIZE_MAX,
                                          .start = file->last_packet };
    struct span_list list = { 0 };
    bool is_found = spans_find(joiner->reading, file, &request, &list, joiner->err) && list.count;
    if (is_found)
        *last = span_of_packet(file, &list.last);
    span_list_free(&list);
    return is_found;
}

/* Files that follow each other, as rotation leaves them, are read whole and need no list of their packets. */
static bool join_whole_files(struct joiner *joiner, struct layout *members, size_t count)
{
    struct span_list all = { 0 };
    for (size_t i = 1; i < count; i++) {
        struct span last;
        if (!find_last_packet(joiner, members[i - 1].spans->file, &last) ||
            compare_packets(&last, members[i - 1].spans) < 0 || !can_follow(joiner, &last, members[i].spans))
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        span_list_add(&all, members[i].spans, joiner->err);
        free(members[i].spans);
        members[i].spans = NULL;
    }
    members->spans = all.items;
    members->span_count = all.count;
    return true;
}

static struct packet_copy open_copy(struct joiner *joiner, size_t side, const struct span *span)
{
    struct window *window = &joiner->windows[side];
    if (window->file != span->file) {
        window_close(window);
        window_open(window, joiner->reading, span->file, COMPARING_STEP);
    }
    return (struct packet_copy){ window, span->first_packet, 0 };
}

static uint64_t bytes_present(const struct span *span)
{
    return MIN(span->end, span->file->size) - span->start;
}

/* The more complete of two copies of a packet. NULL if they differ, or if damage would go unreported. */
static const struct span *better_copy(struct joiner *joiner, const struct span *a, const struct span *b)
{
    struct packet_copy of_a = open_copy(joiner, 0, a), of_b = open_copy(joiner, 1, b);
    if (!packets_agree(&of_a, &of_b, joiner->err))
        return NULL;
    int order = COMPARE(of_a.bits, of_b.bits);
    order = order ? order : a->has_damage - b->has_damage;
    order = order ? order : COMPARE(bytes_present(a), bytes_present(b));
    const struct span *kept = order >= 0 ? a : b;
    return kept->has_damage || !(a->has_damage || b->has_damage) ? kept : NULL;
}

/* A snapshot may end in an empty packet that stands for one that the tracer had yet to begin. */
static bool is_placeholder(const struct joiner *joiner, const struct span *span, const struct span *next)
{
    return joiner->facts.sequence_mask && span->first_sequence == next->first_sequence && !span->has_events &&
           !span->has_damage && span->end == UINT64_MAX;
}

/* Merges two lists of packets, taking once those that both have. False if they are not of one stream. */
static bool merge_packets(struct joiner *joiner, const struct span *a, const struct span *a_end,
                          const struct span_list *other, struct span_list *out)
{
    const struct span *b = other->items, *b_end = b + other->count;
    for (int order, last_order = 0; a < a_end || b < b_end; last_order = order) {
        order = a == a_end ? 1 : b == b_end ? -1 : compare_packets(a, b);
        const struct span *next = order < 0 ? a : order > 0 ? b : better_copy(joiner, a, b);
        if (!next)
            return false;
        const struct span *last = out->count ? &out->items[out->count - 1] : NULL;
        bool changes_list = order * last_order < 0;
        if (last && is_placeholder(joiner, last, next))
            out->count--;
        else if (last && changes_list && !can_follow(joiner, last, next))
            return false;
        if (!span_list_add(out, next, joiner->err))
            return false;
        a += order <= 0;
        b += order >= 0;
    }
    return true;
}

/* False leaves the chain as it was. */
static bool extend_chain(struct joiner *joiner, struct chain *chain, const struct span_list *packets)
{
    struct span_list *own = &chain->packets, merged = { 0 };
    size_t kept = own->count - 1;
    while (kept && compare_packets(&own->items[kept], packets->items) >= 0)
        kept--;
    bool fits = stream_classes_agree(own->items[kept].cls, packets->items->cls) &&
                merge_packets(joiner, own->items + kept, own->items + own->count, packets, &merged);
    if (fits) {
        own->count = kept;
        chain->file_count++;
        for (size_t i = 0; i < merged.count && span_list_add(own, &merged.items[i], joiner->err); i++)
            continue;
    }
    span_list_free(&merged);
    return fits;
}

static bool list_packets(struct joiner *joiner, const struct span *whole, struct span_list *list)
{
    const struct span_request request = { .span_bytes = 0, .most_packets = SIZE_MAX };
    bool is_regular = spans_find(joiner->reading, whole->file, &request, list, joiner->err) && list->count &&
                      spans_are_ordered(list->items, list->count);
    for (size_t i = 0; is_regular && i < list->count; i++)
        is_regular = spans_share_stream(&list->items[i], whole);
    return is_regular;
}

static void close_chain(struct chain *chain)
{
    if (chain->file_count < 2) {
        span_list_free(&chain->packets);
        return;
    }
    free(chain->first->spans);
    chain->first->spans = chain->packets.items;
    chain->first->span_count = chain->packets.count;
    layout_set_surveyed(chain->first);
}

/* Each file goes to the first chain that it agrees with, or begins another. */
static void join_packets(struct joiner *joiner, struct layout *members, size_t count)
{
    struct chain chains[MOST_CHAINS] = { 0 };
    size_t begun = 0;
    for (struct layout *member = members; member < members + count && !failed(joiner->err); member++) {
        struct span_list packets = { 0 };
        if (!list_packets(joiner, member->spans, &packets)) {
            span_list_free(&packets);
            continue;
        }
        bool is_joined = false;
        for (size_t i = 0; i < MIN(begun, MOST_CHAINS) && !is_joined && !failed(joiner->err); i++)
            is_joined = extend_chain(joiner, &chains[i], &packets);
        if (is_joined) {
            span_list_free(&packets);
            free(member->spans);
            member->spans = NULL;
        } else {
            struct chain *chain = &chains[begun++ % MOST_CHAINS];
            close_chain(chain);
            *chain = (struct chain){ packets, member, 1 };
        }
    }
    for (size_t i = 0; i < MOST_CHAINS; i++)
        close_chain(&chains[i]);
}

/* The first file of a stream takes all its spans, and the others are left with none. */
static void join(struct layout *members, size_t count, struct reading *reading, runnel_error *err)
{
    struct joiner joiner = { .reading = reading, .err = err };
    struct frame frame;
    const bool is_sealed = layout_trace(members)->model->seal != NULL;
    qsort(members, count, sizeof *members, compare_starts);
    if (!span_probe(reading, members->spans->file, members->spans->first_packet, &frame, err))
        return;
    joiner.facts = frame.facts;
    /* No packet of a sealed trace is dropped as a repeat, which would leave it unverified. */
    if (!join_whole_files(&joiner, members, count) && !is_sealed)
        join_packets(&joiner, members, count);
    window_close(&joiner.windows[0]);
    window_close(&joiner.windows[1]);
}

bool layouts_join(struct layouts *layouts, struct reading *reading, runnel_error *err)
{
    struct layout *items = layouts->items;
    if (layouts->count < 2)
        return true;
    qsort(items, layouts->count, sizeof *items, compare_identities);
    for (size_t first = 0, end = 0; first < layouts->count && can_join(&items[first]); first = end) {
        while (end < layouts->count && !compare_identities(&items[first], &items[end]))
            end++;
        if (end - first > 1 && !failed(err))
            join(items + first, end - first, reading, err);
    }
    size_t kept = 0;
    for (size_t i = 0; i < layouts->count; i++)
        if (items[i].spans)
            items[kept++] = items[i];
    layouts->count = kept;
    return !failed(err);
}
