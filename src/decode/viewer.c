#include "decode/viewer.h"

#include "decode/steps.h"

static bool is_key_of(const struct event_key *key, const runnel_event *event)
{
    const struct packet *packet = event->packet;
    return key->start == event->start && key->offset == packet->offset && key->origin == packet->origin &&
           key->base == packet->base && key->head == packet->head;
}

static struct event_key key_of(const runnel_event *event)
{
    const struct packet *packet = event->packet;
    return (struct event_key){ packet->origin, packet->base, packet->head, packet->offset, event->start };
}

bool viewer_decode(struct viewer *viewer, const runnel_event *event)
{
    if (is_key_of(&viewer->decoded, event))
        return true;
    bool ok = decoder_load_event(&viewer->decoder, event);
    viewer->decoded = ok ? key_of(event) : (struct event_key){ 0 };
    viewer->is_exhausted |= !ok;
    return ok;
}

static bool mark(struct viewer *viewer, const runnel_event *event)
{
    if (is_key_of(&viewer->marked, event))
        return true;
    const struct packet *packet = event->packet;
    bool ok = plan_run(event->plan, packet->base, event->body, packet->limit, viewer->marks) <= packet->limit;
    viewer->marked = ok ? key_of(event) : (struct event_key){ 0 };
    return ok;
}

uint64_t viewer_event_end(struct viewer *viewer, const runnel_event *event)
{
    const struct block *block = &event->plan->block;
    if (event->plan->is_general || !mark(viewer, event))
        return viewer_decode(viewer, event) ? viewer->decoder.position : 0;
    return viewer->marks[block->step_count ? block->steps[block->step_count - 1].mark : 0].end + block->tail;
}

bool viewer_find(struct viewer *viewer, const runnel_event *event, const struct locator *locator,
                 struct value *value)
{
    const struct place place = locator->place;
    if (locator->reach == REACH_HEAD) {
        *value = value_at(locator->cls, event->packet->head, place.offset);
        return true;
    }
    if (locator->reach == REACH_DECODER || !mark(viewer, event))
        return viewer_decode(viewer, event) && decoder_value(&viewer->decoder, locator->cls, value);
    const uint8_t *base = event->packet->base;
    *value = locator->reach == REACH_STEP
                 ? value_from_mark(locator->cls, base, &viewer->marks[place.mark])
                 : value_at(locator->cls, base, viewer->marks[place.mark].end + place.offset);
    return true;
}

void viewer_free(struct viewer *viewer)
{
    decoder_free(&viewer->decoder);
    buffer_free(&viewer->scratch);
    arena_free(&viewer->texts);
}
