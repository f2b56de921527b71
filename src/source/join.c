/* A stream goes on from file to file when a tracer rotates, and repeats packets when snapshots overlap. */
#include "source/layout.h"

#include "source/reorder.h"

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

enum { KEY_WORDS = 6, PACKET_WORDS = 4 };

/* Some tracers give all their traces one UUID, so the clocks must be the same too. */
static void stream_key(const struct span *span, uint64_t key[KEY_WORDS])
{
    const struct clock_class *clock = span->cls->clock;
    const struct trace *trace = span->file->trace;
    const uint64_t words[KEY_WORDS] = {
        trace_uid(trace) ? 0 : trace->index + 1,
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

static int compare_packets(const struct span *a, const struct span *b, size_t words)
{
    const uint64_t key_a[] = { a->begin, a->first_sequence, a->finish, a->file->origin.index, a->start };
    const uint64_t key_b[] = { b->begin, b->first_sequence, b->finish, b->file->origin.index, b->start };
    return compare_lists(key_a, key_b, words);
}

static int compare_places(const void *left, const void *right)
{
    return compare_packets(left, right, PACKET_WORDS + 1);
}

static uint64_t bytes_present(const struct span *span)
{
    return MIN(span->end, span->file->size) - span->start;
}

/* Keeps the more complete of two copies. False if packets of different files overlap in time all the same. */
static bool drop_repeats(struct span_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct span *last = kept ? &list->items[kept - 1] : NULL;
        const struct span *span = &list->items[i];
        bool changes_file = last && last->file != span->file;
        if (changes_file && !compare_packets(last, span, PACKET_WORDS - 1)) {
            *last = bytes_present(span) > bytes_present(last) ? *span : *last;
            continue;
        }
        if (changes_file && span->begin < last->finish && span->first_sequence != last->last_sequence + 1)
            return false;
        list->items[kept++] = *span;
    }
    list->count = kept;
    return true;
}

static bool gather_packets(const struct layout *members, size_t count, struct reading *reading,
                           struct span_list *all, runnel_error *err)
{
    const struct span_request request = { .span_bytes = 0, .most_packets = SIZE_MAX, .may_use_index = true };
    bool is_regular = true;
    for (size_t i = 0; is_regular && i < count; i++) {
        struct span_list list = { 0 };
        is_regular = spans_find(reading, members[i].spans->file, &request, &list, err) && list.count &&
                     spans_are_ordered(list.items, list.count);
        for (size_t j = 0; is_regular && j < list.count; j++)
            is_regular = spans_share_stream(&list.items[j], members[i].spans) &&
                         span_list_add(all, &list.items[j], err);
        span_list_free(&list);
    }
    return is_regular;
}

/* The first member becomes the whole stream, and the others are left with no spans. */
static void join(struct layout *members, size_t count, struct reading *reading, runnel_error *err)
{
    struct span_list all = { 0 };
    bool is_regular = gather_packets(members, count, reading, &all, err);
    if (is_regular)
        qsort(all.items, all.count, sizeof *all.items, compare_places);
    if (!is_regular || !drop_repeats(&all)) {
        span_list_free(&all);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        free(members[i].spans);
        members[i].spans = NULL;
    }
    members->spans = all.items;
    members->span_count = all.count;
    layout_set_surveyed(members);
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
