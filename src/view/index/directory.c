/* Saving and loading what a complete index has in memory. */
#include "trace/seek_table.h"
#include "view/index/cache.h"

struct directory {
    struct view_index *index;
    struct serializer *serializer;
    struct open_page *page;
    bool is_saving;
    runnel_error *err;
};

static bool is_sound(const struct directory *directory)
{
    return !directory->serializer->is_bad && !failed(directory->err);
}

static bool require(const struct directory *directory, bool holds)
{
    directory->serializer->is_bad |= !holds;
    return is_sound(directory);
}

static bool has_more(const struct directory *directory, size_t done, size_t count)
{
    return is_sound(directory) && serialize_more(directory->serializer, done < count);
}

static uint32_t describe_below(const struct directory *directory, size_t number, size_t limit)
{
    uint32_t own = (uint32_t)number;
    serialize_u32(directory->serializer, &own);
    return require(directory, own < limit) ? own : 0;
}

/* For what holds no pointer. */
static void describe_plain(const struct directory *directory, void *object, size_t size)
{
    const void *bytes = object;
    size_t own_size = size;
    serialize_bytes(directory->serializer, &bytes, &own_size);
    if (!directory->is_saving && require(directory, own_size == size) && size)
        memcpy(object, bytes, size);
}

static void describe_text(const struct directory *directory, const char **text)
{
    serialize_text(directory->serializer, text);
    if (!directory->is_saving)
        *text = require(directory, *text)
                    ? arena_strdup(&directory->index->notice_arena, *text, directory->err)
                    : NULL;
}

static void describe_status(const struct directory *directory)
{
    struct index_status *status = &directory->index->status;
    struct index_overview *overview = &directory->index->overview;
    serialize_i64(directory->serializer, &status->begin);
    serialize_i64(directory->serializer, &status->end);
    serialize_i64(directory->serializer, &status->frontier);
    serialize_u64(directory->serializer, &status->event_count);
    serialize_i64(directory->serializer, &overview->begin);
    overview->zoom = describe_below(directory, overview->zoom, 64);
    overview->bin_count = describe_below(directory, overview->bin_count, MOST_OVERVIEW_BINS + 1);
    describe_plain(directory, overview->counts, overview->bin_count * sizeof *overview->counts);
}

static void describe_names(const struct directory *directory)
{
    struct view_index *index = directory->index;
    for (size_t i = 0; has_more(directory, i, index->name_count); i++) {
        const char *name = directory->is_saving ? index->names[i] : NULL;
        serialize_text(directory->serializer, &name);
        if (!directory->is_saving && require(directory, name))
            require(directory, index_add_name(index, name, directory->err) == i);
    }
}

static void describe_notices(const struct directory *directory)
{
    struct view_index *index = directory->index;
    for (size_t i = 0; has_more(directory, i, index->notice_count); i++) {
        struct kept_notice notice = directory->is_saving ? index->notices[i] : (struct kept_notice){ 0 };
        notice.kind = describe_below(directory, notice.kind, RUNNEL_NOTICE_DOUBT + 1);
        notice.severity = describe_below(directory, notice.severity, RUNNEL_ERROR + 1);
        serialize_u32(directory->serializer, &notice.code);
        serialize_u64(directory->serializer, &notice.bytes);
        serialize_u64(directory->serializer, &notice.packets);
        serialize_u64(directory->serializer, &notice.events);
        serialize_u64(directory->serializer, &notice.offset);
        serialize_i64(directory->serializer, &notice.begin);
        serialize_i64(directory->serializer, &notice.end);
        describe_text(directory, &notice.file);
        describe_text(directory, &notice.message);
        if (!directory->is_saving && is_sound(directory))
            ARENA_PUSH(&index->notice_arena, index->notices, index->notice_count, notice, directory->err);
    }
}

static void describe_tracks(const struct directory *directory)
{
    struct view_index *index = directory->index;
    for (size_t i = 0; has_more(directory, i, index->track_count); i++) {
        struct track track = directory->is_saving ? *index->tracks[i] : (struct track){ 0 };
        int64_t *const ids[] = { &track.who.tid, &track.who.pid, &track.who.cpu, &track.who.utid,
                                 &track.who.upid };
        track.kind = describe_below(directory, track.kind, TRACK_THREAD + 1);
        serialize_u32(directory->serializer, &track.parent);
        for (size_t j = 0; j < COUNT_OF(ids); j++)
            serialize_i64(directory->serializer, ids[j]);
        serialize_text(directory->serializer, &track.who.name);
        serialize_text(directory->serializer, &track.who.host);
        if (!directory->is_saving && is_sound(directory))
            index_add_track(index, track.kind, track.parent, &track.who, directory->err);
    }
    for (size_t i = 0; i < index->track_count; i++) {
        const uint32_t parent = index->tracks[i]->parent;
        require(directory, parent == NO_TRACK ||
                               (parent < index->track_count && index->tracks[parent]->parent == NO_TRACK));
    }
}

/* Were a page missing, the last would stand in for it, and a tile could open the same summaries endlessly. */
static void describe_pages(const struct directory *directory, struct page_list *list, uint64_t entry_count,
                           uint64_t page_entries)
{
    const void *pages = list->pages, *last = list->last.data;
    size_t pages_size = list->count * sizeof *list->pages, last_size = list->last.size;
    serialize_bytes(directory->serializer, &pages, &pages_size);
    serialize_bytes(directory->serializer, &last, &last_size);
    const size_t count = pages_size / sizeof *list->pages;
    if (directory->is_saving || !require(directory, count == (MAX(entry_count, 1) - 1) / page_entries))
        return;
    if (count && ARRAY_RESERVE(list->pages, list->capacity, count - 1, directory->err))
        memcpy(list->pages, pages, (list->count = count) * sizeof *list->pages);
    buffer_add(&list->last, last, last_size);
    buffer_check(&list->last, directory->err);
}

static void describe_item(const struct directory *directory, struct index_item *item)
{
    serialize_i64(directory->serializer, &item->begin);
    serialize_i64(directory->serializer, &item->end);
    serialize_u32(directory->serializer, &item->name);
    serialize_u32(directory->serializer, &item->related_track);
}

static void describe_lane(const struct directory *directory, struct item_lane *lane)
{
    serialize_u64(directory->serializer, &lane->count);
    serialize_i64(directory->serializer, &lane->begin);
    serialize_i64(directory->serializer, &lane->end);
    serialize_i64(directory->serializer, &lane->leaf.begin);
    serialize_u32(directory->serializer, &lane->leaf.offset);
    if (lane->kind == LANE_COUNTER) {
        describe_plain(directory, &lane->least, sizeof lane->least);
        describe_plain(directory, &lane->most, sizeof lane->most);
    }
    serialize_bool(directory->serializer, &lane->has_early);
    if (lane->has_early)
        describe_item(directory, &lane->early);
    describe_pages(directory, &lane->leaves, lane->count, (uint64_t)PAGE_LEAVES * LEAF_ITEMS);
    for (size_t i = 0; i < MOST_LEVELS && lane->count >> level_shift(i) && is_sound(directory); i++)
        if (directory->is_saving || item_lane_add_level(lane, directory->err))
            describe_pages(directory, &lane->levels[i].summaries, lane->count >> level_shift(i),
                           PAGE_SUMMARIES);
}

static void describe_lanes(const struct directory *directory)
{
    struct view_index *index = directory->index;
    for (size_t i = 0; has_more(directory, i, index->lane_count); i++) {
        struct item_lane *lane = directory->is_saving ? index->lanes[i] : NULL;
        const uint32_t track = describe_below(directory, lane ? lane->track : 0, index->track_count);
        const enum lane_group group = describe_below(directory, lane ? lane->group : 0, GROUP_COUNT);
        const uint32_t depth = describe_below(directory, lane ? lane->depth : 0, group_most_lanes(group));
        if (!lane && is_sound(directory))
            lane = track_lane(index, index->tracks[track], group, depth, directory->err);
        if (lane && require(directory, lane->number == i))
            describe_lane(directory, lane);
        /* Thousands of lanes would otherwise be in memory twice. */
        if (directory->is_saving)
            page_store_extend(&index->store, directory->page, directory->serializer->out, false,
                              directory->err);
    }
}

static void describe_checkpoints(const struct directory *directory)
{
    struct view_index *index = directory->index;
    for (size_t i = 0; has_more(directory, i, index->checkpoint_count); i++) {
        struct stored_checkpoint stored =
            directory->is_saving ? index->checkpoints[i] : (struct stored_checkpoint){ 0 };
        describe_plain(directory, &stored, sizeof stored);
        if (!directory->is_saving)
            ARENA_PUSH(&index->arena, index->checkpoints, index->checkpoint_count, stored, directory->err);
    }
}

bool index_describe(struct view_index *index, struct serializer *serializer, struct open_page *page,
                    runnel_error *err)
{
    const struct directory directory = { index, serializer, page, serializer->out != NULL, err };
    describe_status(&directory);
    describe_names(&directory);
    describe_notices(&directory);
    describe_tracks(&directory);
    describe_lanes(&directory);
    describe_checkpoints(&directory);
    trace_describe_seeking(index->trace, serializer, err);
    return is_sound(&directory);
}
