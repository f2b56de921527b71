/* Walking one packet through a window, however large the packet is. */
#ifndef INPUT_PACKET_CURSOR_H
#define INPUT_PACKET_CURSOR_H

#include "input/window.h"

/* A packet whose header and context have been read. */
struct frame {
    uint64_t offset;
    uint64_t stop; /* Where its bytes end: as declared, or sooner if another packet starts there. */
    uint64_t cpu;  /* The context's `cpu_id`, or NO_CPU. */
    struct packet_facts facts;
};

#define NO_CPU UINT64_MAX

/* The `cpu_id` of the packet whose context was just decoded. Its class is NULL if there is none. */
struct value decoder_cpu(const struct decoder *decoder);

struct packet_cursor {
    struct window *window;
    struct walk walk;
    struct chunk *chunk; /* Holds `packet`. */
    struct packet *packet;
    struct chunk *restored; /* Holds a protected packet's plain bytes. */
    uint64_t content_bits;  /* As declared; PACKET_UNSIZED if it is not. */
    uint64_t stop;
};

enum packet_cursor_result {
    CURSOR_MORE,
    CURSOR_ENDED,
    CURSOR_STEPPED_BACK,
    CURSOR_BAD_EVENT, /* The walker's decoder says why. */
    CURSOR_CUT,       /* The bytes stop before the content does. */
    CURSOR_FAILED,    /* `err` is set. */
};

/* Decodes the header and context at `offset`, looking at no more than `most_bytes`. If they are bad,
 * `*is_good` is false and the walker's decoder says why. */
bool frame_read(struct window *window, uint64_t offset, size_t most_bytes, struct frame *frame, bool *is_good,
                runnel_error *err);

/* Starts on the frame's first event. The walk's clock is the caller's to set. */
bool packet_cursor_enter(struct packet_cursor *cursor, const struct frame *frame, runnel_error *err);

/* The same in a protected packet's restored bytes, which it takes over. */
bool packet_cursor_enter_restored(struct packet_cursor *cursor, const struct frame *frame,
                                  struct buffer *plain, uint64_t plain_bits, runnel_error *err);

/* Goes on in a packet with no size at the bit `position`, as if the packet began at the file's `offset`. */
bool packet_cursor_restart_at(struct packet_cursor *cursor, uint64_t offset, uint64_t position,
                              runnel_error *err);

/* Walks as walk_events() does, and sets `*count`. Events of earlier calls may become invalid. */
enum packet_cursor_result packet_cursor_walk(struct packet_cursor *cursor, runnel_event *events, size_t room,
                                             size_t *count, runnel_error *err);

/* The byte of the file at which the next event starts. */
uint64_t packet_cursor_offset(const struct packet_cursor *cursor);

void packet_cursor_leave(struct packet_cursor *cursor);

#endif
