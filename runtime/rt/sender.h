/* Sending one trace over UDP. */
#ifndef RT_SENDER_H
#define RT_SENDER_H

#include "rt/address.h"
#include "rt/drain.h"

/* Fill in the members up to `err`, and zero the rest. It needs no freeing. */
struct sender {
    int socket;
    const struct address *to;
    const char *url; /* For messages. */
    struct drain *drain;
    runnel_error *err;

    size_t metadata_bytes; /* As last sent. */
    bool has_begun;        /* Nothing is sent before the first packet. */
};

/* A packet_handler, whose context is a sender. */
bool sender_packet(void *sender, const struct packet_head *head, const void *events, size_t size);

/* Sends the metadata again, for a receiver that missed it, and how much each stream has sent. */
void sender_repeat(struct sender *sender, bool has_ended);

#endif
