/* A flight recorder: packets are built in place in RAM, and the newest replaces the oldest. Freestanding. */
#ifndef RUNNEL_RING_H
#define RUNNEL_RING_H

#include "runnel_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

struct runnel_ring {
    struct runnel_backend backend;
    uint8_t *start, *last;
};

/* Clears `memory` and divides it into packets. A copy of it, taken between any two events, is a trace.
 * Returns NULL if not even one packet fits. */
struct runnel_backend *runnel_ring_init(struct runnel_ring *ring, void *memory, uint32_t size,
                                        uint32_t packet_size);

#ifdef __cplusplus
}
#endif

#endif
