#include "analysis/summary.h"

#include "ctf/decode/plan_cache.h"
#include "trace/scan.h"

#include <stdlib.h>

struct class_count {
    const struct event_class *cls;
    uint64_t count;
};

/* Of one piece of the scan. */
struct event_tally {
    bool has_times;
    struct wide first, last;
    struct histogram histogram;
    struct plan_cache classes;
    struct array files; /* By index. */
};

/* The times of a batch never decrease, so most batches fall in one bin. */
static void count_times(struct histogram *histogram, const runnel_event *events, size_t count)
{
    int64_t first = events[0].time, last = events[count - 1].time, width = (int64_t)histogram->width;
    if (count > 1 && (!width || first < 0 || last == TIME_WIDE || first / width != last / width)) {
        count_times(histogram, events, count / 2);
        count_times(histogram, events + count / 2, count - count / 2);
    } else if (first != TIME_WIDE) {
        histogram_add(histogram, first, count);
    }
}

static void widen(struct wide *first, struct wide *last, struct wide begin, struct wide end)
{
    *first = wide_min(*first, begin);
    *last = wide_max(*last, end);
}

static bool visit(void *context, void *state, unsigned worker, const runnel_event *events, size_t count,
                  runnel_error *err)
{
    struct event_tally *tally = state;
    uint64_t *of_file = ARRAY_AT(&tally->files, uint64_t, events->packet->origin->index);
    (void)context, (void)worker;
    if (!of_file)
        return fail_memory(err);
    *of_file += count;
    for (size_t i = 0; i < count; i++) {
        struct class_count *of_class = PLAN_CACHE_ADD(&tally->classes, struct class_count, events[i].plan);
        if (!of_class)
            return fail_memory(err);
        of_class->cls = events[i].plan->cls;
        of_class->count++;
    }
    if (events->time == TIME_NONE)
        return true;
    if (!tally->has_times)
        tally->first = tally->last = event_wide_time(events);
    tally->has_times = true;
    widen(&tally->first, &tally->last, event_wide_time(events), event_wide_time(events + count - 1));
    count_times(&tally->histogram, events, count);
    return true;
}

static void add_class(struct summary *summary, const struct class_count *counted, runnel_error *err)
{
    const char *name = counted->cls->identity.name, *key = name ? name : "";
    struct name_count *entry = map_get_text(&summary->by_name, key);
    if (!entry) {
        entry = ARENA_NEW(&summary->arena, struct name_count, 1, err);
        if (!entry || !ARENA_PUSH(&summary->arena, summary->names, summary->name_count, entry, err))
            return;
        entry->name = name;
        map_put_text(&summary->by_name, &summary->arena, key, entry, err);
    }
    entry->count += counted->count;
}

static void add_tally(struct summary *summary, const struct event_tally *tally, runnel_error *err)
{
    const struct class_count *classes = tally->classes.entries.items;
    const uint64_t *files = tally->files.items;
    for (size_t i = 0; i < tally->classes.entries.capacity && !failed(err); i++)
        if (classes[i].count)
            add_class(summary, &classes[i], err);
    for (size_t i = 0; i < tally->files.capacity; i++) {
        uint64_t *total = files[i] ? ARRAY_AT(&summary->files, uint64_t, i) : NULL;
        if (total)
            *total += files[i];
        else if (files[i])
            fail_memory(err);
    }
    if (tally->has_times)
        widen(&summary->first, &summary->last, tally->first, tally->last);
    histogram_merge(&summary->histogram, &tally->histogram);
}

static void finish(void *context, void *state, bool is_kept, runnel_error *err)
{
    struct event_tally *tally = state;
    if (is_kept)
        add_tally(context, tally, err);
    plan_cache_free(&tally->classes);
    array_free(&tally->files);
}

static int compare_counts(const void *left, const void *right)
{
    const struct name_count *a = *(struct name_count *const *)left, *b = *(struct name_count *const *)right;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

bool summary_make(struct summary *summary, struct cursor *cursor, runnel_error *err)
{
    const struct scan scan = { summary, sizeof(struct event_tally), visit, finish };
    *summary = (struct summary){ .first = WIDE_MAX, .last = WIDE_MIN };
    summary->event_count = cursor_scan(cursor, &scan, err);
    if (failed(err) || !ARRAY_AT(&summary->files, uint64_t, trace_catalog(cursor_trace(cursor))->file_count))
        return fail_memory(err);
    summary->file_counts = summary->files.items;
    if (summary->name_count)
        qsort((void *)summary->names, summary->name_count, sizeof(struct name_count *), compare_counts);
    return true;
}

void summary_free(struct summary *summary)
{
    array_free(&summary->files);
    arena_free(&summary->arena);
}
