#include "system/stream_state.h"

#include <runnel/notice.h>

enum {
    /* A tracer whose buffer is full drops the events that do not fit in the rest of a packet, and keeps
     * smaller ones that do. So a packet that counts discarded events may have gaps this close to its end. */
    DOUBTED_BITS = 512 * 8,
    SHORTEST_RESET_NS = 1000000,
};

void stream_state_init(struct stream_state *state, uint64_t id)
{
    *state = (struct stream_state){ .losses = NO_LOSSES,
                                    .end = INT64_MAX,
                                    .begin = TIME_NONE,
                                    .last_time = TIME_NONE,
                                    .id = id,
                                    .packet_end = INT64_MAX,
                                    .subtree_losses = NO_LOSSES };
}

static struct stream_state *node_numbered(struct stream_state *root, size_t number)
{
    return number == 1 ? root : node_numbered(root, number / 2)->children[number % 2];
}

void stream_state_join_tree(struct stream_state *state, struct stream_state *root, size_t number)
{
    if (number == 1)
        return;
    state->parent = node_numbered(root, number / 2);
    state->parent->children[number % 2] = state;
}

static struct loss_window update_node(struct stream_state *state)
{
    struct loss_window all = state->losses;
    for (size_t i = 0; i < COUNT_OF(state->children) && state->children[i]; i++) {
        all.lost_until = MAX(all.lost_until, state->children[i]->subtree_losses.lost_until);
        all.doubt_from = MIN(all.doubt_from, state->children[i]->subtree_losses.doubt_from);
    }
    return state->subtree_losses = all;
}

struct loss_window stream_state_update_tree(struct stream_state *state)
{
    for (; state->parent; state = state->parent)
        update_node(state);
    return update_node(state);
}

struct loss_window stream_state_update_subtree(struct stream_state *state)
{
    for (size_t i = 0; i < COUNT_OF(state->children) && state->children[i]; i++)
        stream_state_update_subtree(state->children[i]);
    return update_node(state);
}

bool notice_kinds_tell_loss(notice_kinds kinds)
{
    return kinds & (1U << RUNNEL_NOTICE_DAMAGE | 1U << RUNNEL_NOTICE_DISCARDED_EVENTS |
                    1U << RUNNEL_NOTICE_LOST_PACKETS);
}

bool event_is_made_up(const runnel_event *event)
{
    return !event->cycles && model_is_from(event->packet->origin->model, "perf");
}

bool event_has_real_time(const runnel_event *event)
{
    return event->time != TIME_NONE && event->time != TIME_WIDE && !event_is_made_up(event);
}

/* Events that are merely out of order step back by little. A reset takes the counter, or the time since the
 * boot's first event, most of the way back to nothing. */
bool stream_state_is_reset_at(const struct stream_state *state, const runnel_event *event)
{
    if (!state->is_read || state->begin == TIME_NONE || event->time >= state->last_time ||
        !event_has_real_time(event))
        return false;
    uint64_t step = (uint64_t)state->last_time - (uint64_t)event->time;
    uint64_t length = (uint64_t)state->last_time - (uint64_t)MIN(state->begin, state->last_time);
    return event->cycles < state->last_cycles / 2 || (step >= SHORTEST_RESET_NS && step > length / 2);
}

void stream_state_reset(struct stream_state *state)
{
    state->boot++;
    state->losses = NO_LOSSES;
    state->begin = state->last_time = TIME_NONE;
}

static int64_t packet_time(const struct packet *packet, uint64_t cycles)
{
    return time_narrow(clock_time(packet->facts.stream->clock, packet->origin->shift, cycles));
}

static void enter_packet(struct stream_state *state, const struct packet *packet, bool has_discarded)
{
    const struct packet_facts *facts = &packet->facts;
    bool has_end = facts->stream->clock && packet_has_end(facts) && facts->end >= facts->begin && facts->end;
    state->origin = packet->origin;
    state->serial = packet->serial;
    state->doubted_from =
        has_discarded ? facts->content_bits - MIN(facts->content_bits, DOUBTED_BITS) : UINT64_MAX;
    state->packet_end = has_end ? packet_time(packet, facts->end) : INT64_MAX;
}

static void note_times(struct stream_state *state, bool is_new_packet, const runnel_event *events,
                       size_t count)
{
    const runnel_event *last = &events[count - 1], *first = events;
    if (!event_has_real_time(last))
        return;
    while (state->begin == TIME_NONE && !event_has_real_time(first))
        first++;
    const struct packet_facts *facts = &first->packet->facts;
    if (state->begin == TIME_NONE && is_new_packet && first == events && facts->begin_mask && facts->begin)
        state->begin = MIN(packet_time(first->packet, facts->begin), first->time);
    else if (state->begin == TIME_NONE)
        state->begin = first->time;
    state->last_time = last->time;
    state->last_cycles = last->cycles;
}

void stream_state_add_batch(struct stream_state *state, notice_kinds kinds, const runnel_event *events,
                            size_t count)
{
    struct loss_window *losses = &state->losses;
    bool is_new_packet = !stream_state_is_in(state, events->packet);
    if (notice_kinds_tell_loss(kinds) || (is_new_packet && losses->doubt_from != INT64_MAX))
        *losses = (struct loss_window){ MAX(losses->lost_until, events->time), INT64_MAX };
    if (is_new_packet)
        enter_packet(state, events->packet, kinds & 1U << RUNNEL_NOTICE_DISCARDED_EVENTS);
    for (size_t i = count; i && events[i - 1].start >= state->doubted_from; i--)
        losses->doubt_from = MIN(losses->doubt_from, events[i - 1].time);
    note_times(state, is_new_packet, events, count);
    state->is_read = true;
}

/* A packet that ends with its last event, as a converter's does, says nothing of when recording stopped. */
int64_t stream_state_recorded_until(const struct stream_state *state, notice_kinds kinds)
{
    if (notice_kinds_tell_loss(kinds) || state->losses.doubt_from != INT64_MAX)
        return MIN(state->last_time, state->losses.doubt_from);
    return state->packet_end > state->last_time ? state->packet_end : INT64_MAX;
}
