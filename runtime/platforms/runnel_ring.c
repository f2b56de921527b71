#include "runnel_ring.h"

#include <string.h>

static int ring_is_full(const struct runnel_backend *backend)
{
    (void)backend;
    return 0;
}

static void ring_deliver(struct runnel_backend *backend, uint32_t size)
{
    const struct runnel_ring *ring = (const struct runnel_ring *)backend;

    /* Nothing of an older packet may stay after a short one. */
    memset(backend->packet + size, 0, backend->packet_size - size);
    backend->packet = backend->packet == ring->last ? ring->start : backend->packet + backend->packet_size;
}

struct runnel_backend *runnel_ring_init(struct runnel_ring *ring, void *memory, uint32_t size,
                                        uint32_t packet_size)
{
    if (!packet_size || packet_size > size)
        return NULL;
    memset(memory, 0, size);
    ring->start = ring->last = (uint8_t *)memory;
    for (size -= packet_size; size >= packet_size; size -= packet_size)
        ring->last += packet_size;
    ring->backend.packet = ring->start;
    ring->backend.packet_size = packet_size;
    ring->backend.is_read_in_place = 1;
    ring->backend.is_full = ring_is_full;
    ring->backend.deliver = ring_deliver;
    return &ring->backend;
}
