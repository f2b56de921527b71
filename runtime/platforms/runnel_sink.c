#include "runnel_sink.h"

#include <string.h>

/* A barrier, so that no access to a packet's bytes moves across the counter that hands the packet over. */
#if defined(__GNUC__)
#define BARRIER() __asm__ __volatile__("" : : : "memory")
#else
#define BARRIER() ((void)0)
#endif

static uint8_t *next_slot(const struct runnel_sink *sink, uint8_t *slot)
{
    return slot == sink->last ? sink->start : slot + sink->backend.packet_size + sizeof(uint32_t);
}

static int send_queue(struct runnel_sink *sink)
{
    while (sink->sent != sink->queued) {
        uint32_t size, taken;

        BARRIER();
        memcpy(&size, sink->sending + sink->backend.packet_size, sizeof size);
        for (; sink->offset < size; sink->offset += taken) {
            taken = sink->write(sink->user, sink->sending + sink->offset, size - sink->offset);
            if (!taken)
                return 0;
        }
        sink->offset = 0;
        sink->sending = next_slot(sink, sink->sending);
        BARRIER();
        sink->sent = sink->sent + 1;
    }
    return 1;
}

int runnel_sink_drain(struct runnel_sink *sink)
{
    return sink->count == 1 || send_queue(sink);
}

static int sink_is_full(const struct runnel_backend *backend)
{
    const struct runnel_sink *sink = (const struct runnel_sink *)backend;

    return sink->queued - sink->sent == sink->count;
}

static void sink_deliver(struct runnel_backend *backend, uint32_t size)
{
    struct runnel_sink *sink = (struct runnel_sink *)backend;

    memcpy(backend->packet + backend->packet_size, &size, sizeof size);
    backend->packet = next_slot(sink, backend->packet);
    BARRIER();
    sink->queued = sink->queued + 1;
    while (sink->count == 1 && !send_queue(sink)) {
    }
}

struct runnel_backend *runnel_sink_init(struct runnel_sink *sink, void *memory, uint32_t packet_size,
                                        unsigned count, runnel_sink_write *write, void *user)
{
    if (!count)
        return NULL;
    memset(sink, 0, sizeof *sink);
    /* Padding is never written, and must not show what the memory held before. */
    memset(memory, 0, RUNNEL_SINK_SIZE(packet_size, count));
    sink->write = write;
    sink->user = user;
    sink->count = count;
    sink->start = sink->sending = sink->backend.packet = (uint8_t *)memory;
    sink->last = sink->start + RUNNEL_SINK_SIZE(packet_size, count - 1);
    sink->backend.packet_size = packet_size;
    sink->backend.is_full = sink_is_full;
    sink->backend.deliver = sink_deliver;
    return &sink->backend;
}
