/* When a host's scheduler may have switched or woken threads unseen. */
#ifndef SYSTEM_LOSSES_H
#define SYSTEM_LOSSES_H

#include "system/system.h"

/* Notes that a stream lacks events between two times. */
bool system_add_loss(struct system *system, struct stream_state *stream, int64_t begin, int64_t end,
                     runnel_error *err);

/* What a stream's losses were from some time on. */
struct loss_change {
    int64_t time;
    uint64_t stream_id;
    struct loss_window window;
    int64_t lost_from; /* The start of its last loss; INT64_MAX if that is not kept. */
    bool lacks_scheduler;
    size_t order;
};

/* Keeps the stream's losses as they are now, if a cut is to store them. */
bool system_note_loss_change(struct system *system, const struct stream_state *stream, int64_t time,
                             runnel_error *err);

/* The first time from `begin` on at which it may lack events; INT64_MAX if none is in sight. */
int64_t stream_first_loss(const struct stream_state *stream, int64_t begin);

int64_t system_search_loss(const struct system *system, const struct host *host, int64_t begin);

/* The same for all the streams of a host's traces that have switches. */
static ALWAYS_INLINE int64_t system_first_loss(const struct system *system, const struct host *host,
                                               int64_t begin)
{
    return LIKELY(!loss_window_overlaps(&system->all_losses, begin, INT64_MAX - 1))
               ? INT64_MAX
               : system_search_loss(system, host, begin);
}

#endif
