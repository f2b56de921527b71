/* The public view of an event, and copies of one. */
#include "decode/viewer.h"
#include "source/trace.h"

#include <runnel/event.h>
#include <stdlib.h>

/* It has a viewer of its own, so that its values do not displace those of the reader's event. */
struct event_copy {
    runnel_event event;
    struct packet packet;
    struct data_file file;
    struct viewer viewer;
    uint8_t bytes[]; /* The packet's head, then the event. */
};

bool runnel_event_time(const runnel_event *event, int64_t *nanoseconds)
{
    *nanoseconds = event->time;
    if (LIKELY(event->time != TIME_WIDE))
        return event->time != TIME_NONE;
    struct wide time = event_wide_time(event);
    *nanoseconds = (int64_t)time.low;
    return wide_fits_i64(time);
}

bool runnel_event_cycles(const runnel_event *event, uint64_t *cycles)
{
    *cycles = event->cycles;
    return event->time != TIME_NONE;
}

const char *runnel_event_name(const runnel_event *event)
{
    return event->plan->cls->identity.name;
}

const runnel_event_class *runnel_event_class_of(const runnel_event *event)
{
    return (const runnel_event_class *)event->plan->cls;
}

const runnel_metadata *runnel_event_metadata(const runnel_event *event)
{
    return (const runnel_metadata *)event->packet->origin->model;
}

const char *runnel_event_stream(const runnel_event *event)
{
    return event->packet->origin->name;
}

runnel_event *runnel_event_copy(const runnel_event *event, runnel_error *err)
{
    if (failed(err))
        return NULL;
    const struct packet *packet = event->packet;
    uint64_t end = viewer_event_end(packet->origin->viewer, event);
    size_t head_bytes = (size_t)((packet->facts.head_bits + 7) / 8);
    size_t event_bytes = end ? (size_t)((end + 7) / 8 - event->start / 8) : 0;
    struct event_copy *copy = end ? malloc(sizeof *copy + head_bytes + event_bytes + READ_SLACK) : NULL;
    if (!copy) {
        fail_memory(err);
        return NULL;
    }
    *copy = (struct event_copy){ .event = *event, .packet = *packet, .file = *packet_file(packet) };
    memcpy(copy->bytes, packet->head, head_bytes);
    memcpy(copy->bytes + head_bytes, packet->base + event->start / 8, event_bytes);
    memset(copy->bytes + head_bytes + event_bytes, 0, READ_SLACK);
    copy->event.packet = &copy->packet;
    copy->file.origin.viewer = &copy->viewer;
    copy->packet.origin = &copy->file.origin;
    copy->packet.head = copy->bytes;
    uintptr_t base = (uintptr_t)(copy->bytes + head_bytes) - (uintptr_t)(event->start / 8);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the packet's start is outside the copy. */
    copy->packet.base = (const uint8_t *)base;
    copy->packet.limit = end;
    return &copy->event;
}

void runnel_event_free(runnel_event *copy)
{
    if (!copy)
        return;
    viewer_free(&((struct event_copy *)copy)->viewer);
    free(copy);
}
