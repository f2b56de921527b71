/* The public view of an event, and copies of one. */
#include "reader/reader_private.h"

#include <stdlib.h>

/* In place of the index of a copy's file, which is not among the reader's. */
#define FILE_OF_A_COPY SIZE_MAX

/* It has a field access of its own, so that its values do not displace those of the reader's event. */
struct event_copy {
    runnel_event event;
    struct packet packet;
    struct data_file file;
    struct field_access access;
    runnel_thread thread;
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
    return (const runnel_event_class *)event->packet->facts.stream->model->events[event->plan->cls->index];
}

const runnel_metadata *runnel_event_metadata(const runnel_event *event)
{
    return (const runnel_metadata *)event->packet->origin->model;
}

const char *runnel_event_stream(const runnel_event *event)
{
    return event->packet->origin->name;
}

const runnel_thread *runnel_event_thread(const runnel_event *event)
{
    static const runnel_thread unknown = { -1, -1, -1, NULL, -1, -1, NULL };
    const struct packet_origin *origin = event->packet->origin;
    if (origin->index == FILE_OF_A_COPY)
        return &((const struct event_copy *)event)->thread;
    /* Any other event's field access is the one inside its reader. */
    const runnel_reader *reader = (void *)((char *)origin->access - offsetof(runnel_reader, access));
    const struct event_thread *thread = cursor_thread_of(reader->cursor, event);
    return thread ? &thread->who : &unknown;
}

runnel_event *runnel_event_copy(const runnel_event *event, runnel_error *err)
{
    if (failed(err))
        return NULL;
    const struct packet *packet = event->packet;
    uint64_t end = field_access_event_end(packet->origin->access, event);
    size_t head_bytes = (size_t)((packet->facts.head_bits + 7) / 8);
    size_t event_bytes = end ? (size_t)((end + 7) / 8 - event->start / 8) : 0;
    struct event_copy *copy = end ? malloc(sizeof *copy + head_bytes + event_bytes + READ_SLACK) : NULL;
    if (!copy) {
        fail_memory(err);
        return NULL;
    }
    *copy = (struct event_copy){ .event = *event, .packet = *packet, .file = *packet_file(packet) };
    copy->thread = *runnel_event_thread(event);
    memcpy(copy->bytes, packet->head, head_bytes);
    memcpy(copy->bytes + head_bytes, packet->base + event->start / 8, event_bytes);
    memset(copy->bytes + head_bytes + event_bytes, 0, READ_SLACK);
    copy->event.packet = &copy->packet;
    copy->file.origin.access = &copy->access;
    copy->file.origin.index = FILE_OF_A_COPY;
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
    field_access_free(&((struct event_copy *)copy)->access);
    free(copy);
}
