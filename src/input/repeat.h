/* Telling by their content whether two packets are copies of one. */
#ifndef INPUT_REPEAT_H
#define INPUT_REPEAT_H

#include "input/packet_cursor.h"

struct packet_copy {
    struct window *window;
    uint64_t offset;
    uint64_t bits; /* Set by packets_agree(): how much of its content the file holds. */
};

/* Whether the packets are the same, or one is the other as it was before it had all its events. False with
 * `err` set on failure. */
bool packets_agree(struct packet_copy *a, struct packet_copy *b, runnel_error *err);

/* Whether the ids that both classes have name the same events, so that equal bytes mean the same. */
bool stream_classes_agree(const struct stream_class *a, const struct stream_class *b);

#endif
