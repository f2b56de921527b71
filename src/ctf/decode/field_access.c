#include "ctf/decode/field_access.h"

#include "ctf/decode/steps.h"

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

bool field_access_decode(struct field_access *access, const runnel_event *event)
{
    if (is_key_of(&access->decoded, event))
        return true;
    bool ok = decoder_load_event(&access->decoder, event);
    access->decoded = ok ? key_of(event) : (struct event_key){ 0 };
    access->is_exhausted |= !ok;
    return ok;
}

static bool mark(struct field_access *access, const runnel_event *event)
{
    if (is_key_of(&access->marked, event))
        return true;
    const struct packet *packet = event->packet;
    bool ok = plan_run(event->plan, packet->base, event->body, packet->limit, access->marks) <= packet->limit;
    access->marked = ok ? key_of(event) : (struct event_key){ 0 };
    return ok;
}

uint64_t field_access_event_end(struct field_access *access, const runnel_event *event)
{
    const struct block *block = &event->plan->block;
    if (event->plan->is_general || !mark(access, event))
        return field_access_decode(access, event) ? access->decoder.position : 0;
    return access->marks[block->step_count ? block->steps[block->step_count - 1].mark : 0].end + block->tail;
}

bool field_access_find(struct field_access *access, const runnel_event *event, const struct locator *locator,
                       struct value *value)
{
    const struct place place = locator->place;
    if (locator->reach == REACH_HEAD) {
        *value = value_at(locator->cls, event->packet->head, place.offset);
        return true;
    }
    if (locator->reach == REACH_DECODER || !mark(access, event))
        return field_access_decode(access, event) && decoder_value(&access->decoder, locator->cls, value);
    const uint8_t *base = event->packet->base;
    *value = locator->reach == REACH_STEP
                 ? value_from_mark(locator->cls, base, &access->marks[place.mark])
                 : value_at(locator->cls, base, access->marks[place.mark].end + place.offset);
    return true;
}

void field_access_free(struct field_access *access)
{
    decoder_free(&access->decoder);
    buffer_free(&access->scratch);
    arena_free(&access->texts);
}
