#include "rt/lane.h"

enum { MOST_TRIES = 1000 };

struct lane_state lane_observe(const struct lane *lane, bool wants_mark)
{
    struct lane_state state = { .head = le32_get(&lane->head) };
    for (unsigned i = 0; wants_mark && !state.has_mark && i < MOST_TRIES; i++) {
        state.discard_time = le64_get(&lane->discard_time);
        state.head = le32_get(&lane->head);
        state.count = le32_get(&lane->count);
        const struct lane_mark *mark = &lane->marks[state.count % MARK_COUNT];
        state.bits = le32_get(&mark->bits);
        state.time = le64_get(&mark->time);
        state.discarded = le64_get(&lane->discarded);
        /* The mark is valid unless the thread has since gone so far that it may be overwriting it. */
        state.has_mark =
            le32_get(&lane->count) - state.count < MARK_COUNT - 1 && le32_get(&lane->head) == state.head;
    }
    state.discard_time = state.has_mark ? state.discard_time : 0;
    return state;
}

static void read_open_end(const struct lane_state *state, struct segment_facts *facts)
{
    facts->event_count = state->has_mark ? state->count - (uint32_t)facts->first_event : 0;
    facts->bits = facts->event_count ? state->bits : 0;
    facts->end_time = facts->event_count ? state->time : facts->begin_time;
}

bool segment_read(const struct lane *lane, const struct geometry *geometry, const struct lane_state *state,
                  uint32_t position, struct segment_facts *facts)
{
    uint32_t room = geometry->ring_bytes - ring_offset(geometry, position), to_head = state->head - position;
    if (position % SEGMENT_ALIGNMENT || room < sizeof(struct segment) || to_head >= geometry->ring_bytes)
        return false;
    const struct segment *segment = segment_at(lane, geometry, position);
    *facts = (struct segment_facts){
        .begin_time = le64_get(&segment->begin_time),
        .first_event = le64_get(&segment->first_event),
        .discarded = le64_get(&segment->discarded),
        .segment = segment,
    };
    if (to_head) {
        facts->size = le32_get(&segment->size);
        facts->event_count = le32_get(&segment->event_count);
        facts->bits = le32_get(&segment->bits);
        facts->end_time = le64_get(&segment->end_time);
        if (facts->size > room || facts->size > to_head)
            return false;
        room = facts->size;
    } else {
        read_open_end(state, facts);
    }
    uint64_t bytes = round_up(facts->bits, 8) / 8;
    return sizeof *segment + bytes <= room && bytes <= segment_capacity(geometry) &&
           facts->event_count <= bytes && facts->end_time >= facts->begin_time &&
           facts->first_event <= INT64_MAX;
}
