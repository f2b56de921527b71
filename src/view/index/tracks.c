/* The tree of tracks, and which of a track's lanes an item goes in. */
#include "view/index/index_private.h"

/* A thread has the most: states, spans and instants fill MOST_TRACK_LANES. */
static const struct {
    enum lane_kind kind;
    size_t most_lanes;
} groups[GROUP_COUNT] = {
    [GROUP_RUNS] = { LANE_RUNS, 16 },         [GROUP_ACTIVITY] = { LANE_ACTIVITY, 1 },
    [GROUP_STATES] = { LANE_STATES, 16 },     [GROUP_NESTED_SPANS] = { LANE_SPANS, SHARED_DEPTH + 48 },
    [GROUP_KEYED_SPANS] = { LANE_SPANS, 48 }, [GROUP_INSTANTS] = { LANE_INSTANTS, 16 },
    [GROUP_COUNTER] = { LANE_COUNTER, 16 },
};

size_t group_most_lanes(enum lane_group group)
{
    return groups[group].most_lanes;
}

static const char *keep_text(struct view_index *index, const char *text, runnel_error *err)
{
    const uint32_t number = text ? index_add_name(index, text, err) : 0;
    return text && !failed(err) ? index->names[number] : NULL;
}

static struct track *add_track(struct view_index *index, enum track_kind kind, uint32_t parent,
                               const runnel_thread *who, runnel_error *err)
{
    struct track *track = ARENA_NEW(&index->arena, struct track, 1, err);
    if (!track)
        return NULL;
    *track = (struct track){ kind, (uint32_t)index->track_count, parent, .who = *who };
    track->who.name = keep_text(index, who->name, err);
    track->who.host = keep_text(index, who->host, err);
    if (kind == TRACK_PROCESS || kind == TRACK_COUNTER)
        track->item_name =
            index_add_name(index, kind == TRACK_COUNTER && who->name ? who->name : "busy", err);
    index->status.track_version++;
    if (failed(err) || !ARENA_PUSH(&index->arena, index->tracks, index->track_count, track, err))
        return NULL;
    return kind != TRACK_THREAD || map_put(&index->tracks_by_utid, &index->arena, &track->who.utid,
                                           sizeof who->utid, track, err)
               ? track
               : NULL;
}

struct track *index_add_track(struct view_index *index, enum track_kind kind, uint32_t parent,
                              const runnel_thread *who, runnel_error *err)
{
    index_begin_change(index);
    struct track *track = add_track(index, kind, parent, who, err);
    index_end_change(index);
    return track;
}

void track_update(struct view_index *index, struct track *track, uint32_t parent, const runnel_thread *who,
                  runnel_error *err)
{
    runnel_thread *own = &track->who;
    const bool is_renamed = who->name && (!own->name || strcmp(own->name, who->name) != 0);
    if (!is_renamed && track->parent == parent && own->tid == who->tid && own->upid == who->upid)
        return;
    index_begin_change(index);
    own->name = is_renamed ? keep_text(index, who->name, err) : own->name;
    own->tid = who->tid;
    own->pid = who->pid;
    own->upid = who->upid;
    track->parent = parent;
    index->status.track_version++;
    index_end_change(index);
}

struct item_lane *track_lane(struct view_index *index, struct track *track, enum lane_group group,
                             size_t depth, runnel_error *err)
{
    struct lane_rows *rows = &track->groups[group];
    while (rows->count <= depth)
        if (!ARENA_APPEND(&index->arena, struct item_lane *, rows->lanes, rows->count, err))
            return NULL;
    if (rows->lanes[depth])
        return rows->lanes[depth];
    struct item_lane *lane = ARENA_NEW(&index->arena, struct item_lane, 1, err);
    if (!lane || !ARENA_PUSH(&index->arena, index->lanes, index->lane_count, lane, err))
        return NULL;
    lane->kind = groups[group].kind;
    lane->number = (uint32_t)index->lane_count - 1;
    lane->track = track->number;
    lane->group = group;
    lane->depth = (uint32_t)depth;
    lane->name = track->item_name;
    index->status.track_version++;
    return rows->lanes[depth] = lane;
}

bool track_show_open_item(struct view_index *index, struct track *track, enum lane_group group, size_t depth,
                          const struct index_item *item, runnel_error *err)
{
    for (; depth < groups[group].most_lanes; depth++) {
        struct item_lane *lane = track_lane(index, track, group, depth, err);
        if (!lane)
            return false;
        if (item_lane_is_free_at(lane, item->begin) && lane->open_version != index->open_version) {
            lane->open = *item;
            lane->open_version = index->open_version;
            return true;
        }
    }
    return false;
}

bool index_get_open_item(const struct view_index *index, const struct item_lane *lane,
                         struct index_item *item)
{
    if (lane->open_version != index->open_version)
        return false;
    *item = lane->open;
    item->end = MAX(item->begin, index->status.frontier);
    item->is_open = true;
    return true;
}

static void describe_track(const struct track *own, struct index_track *track)
{
    *track = (struct index_track){ own->kind, own->parent, own->who.name, .who = own->who };
    for (const struct lane_rows *rows = own->groups; rows < own->groups + GROUP_COUNT; rows++)
        for (size_t i = 0; i < rows->count && track->lane_count < MOST_TRACK_LANES; i++)
            if (rows->lanes[i])
                track->lanes[track->lane_count++] = rows->lanes[i]->number;
}

bool index_get_track(struct view_index *index, uint32_t number, struct index_track *track)
{
    index_lock(index);
    const bool exists = number < index->track_count;
    if (exists)
        describe_track(index->tracks[number], track);
    index_unlock(index);
    return exists;
}

bool index_get_lane(struct view_index *index, uint32_t number, struct index_lane *lane)
{
    index_lock(index);
    const struct item_lane *own = number < index->lane_count ? index->lanes[number] : NULL;
    if (own)
        *lane = (struct index_lane){ own->kind, own->track,
                                     own->count + own->has_early + (own->open_version == index->open_version),
                                     own->least, own->most };
    index_unlock(index);
    return own != NULL;
}

uint32_t index_find_thread(struct view_index *index, int64_t utid)
{
    index_lock(index);
    const struct track *track = map_get(&index->tracks_by_utid, &utid, sizeof utid);
    index_unlock(index);
    return track ? track->number : NO_TRACK;
}
