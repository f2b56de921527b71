/* Packets as a stream of bytes, for a UART or semihosting. Freestanding, for one core. */
#ifndef RUNNEL_SINK_H
#define RUNNEL_SINK_H

#include "runnel_platform.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Sends up to `size` bytes and returns how many it took, which may be 0. */
typedef uint32_t runnel_sink_write(void *user, const uint8_t *bytes, uint32_t size);

struct runnel_sink {
    struct runnel_backend backend;
    runnel_sink_write *write;
    void *user;
    uint8_t *start, *last;
    uint8_t *sending; /* The oldest packet in the queue, of which `offset` bytes have gone. */
    uint32_t offset;
    unsigned count;
    volatile unsigned queued, sent; /* The tracer changes only the first, and draining only the second. */
};

/* The memory that a queue of packets needs: each has its size after it. */
#define RUNNEL_SINK_SIZE(packet_size, count) ((count) * ((packet_size) + sizeof(uint32_t)))

/* `memory` has RUNNEL_SINK_SIZE(packet_size, count) bytes. With a count of 1, the tracing call that ends a
 * packet waits until it is sent, and nothing is lost. With more, tracing never waits: the program drains the
 * queue, and events that find it full are counted as discarded. Returns NULL for a count of 0. */
struct runnel_backend *runnel_sink_init(struct runnel_sink *sink, void *memory, uint32_t packet_size,
                                        unsigned count, runnel_sink_write *write, void *user);

/* Sends until `write` takes nothing, and returns whether the queue is empty. Call it from one place only: the
 * main loop, or the UART's interrupt handler. It needs no lock. */
int runnel_sink_drain(struct runnel_sink *sink);

#ifdef __cplusplus
}
#endif

#endif
