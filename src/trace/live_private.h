/* Reading sources that grow: merging their live streams, and deciding how long an event waits for earlier
 * ones. */
#ifndef TRACE_LIVE_PRIVATE_H
#define TRACE_LIVE_PRIVATE_H

#include "input/live/hub.h"
#include "trace/cursor_private.h"

/* What the live streams allow, after each has been read. */
struct outlook {
    struct wide unread; /* Events that have arrived, but are not read yet, are no earlier than this. */
    struct wide silent; /* Nor are those that known live streams have yet to bring. */
    struct wide ripe;   /* The latest event that has waited long enough. */
    bool has_work;      /* Reading again at once may change that. */
    bool has_events, is_open;
    bool is_past_range; /* An event after the selected times has waited long enough. */
};

struct live {
    struct hub hub;
    struct outlook outlook;
    struct wide horizon; /* Events up to this time are due. */

    /* While a merge is under way, its heads say how far the batches of their live streams have been given. */
    struct merge merge;
    struct live_stream **lanes; /* The live stream of each of the merge's lanes. */
    bool is_merging;

    struct wide given; /* The time of the last event merged. */
    bool has_ended;
};

/* Sets `cursor->live` if the paths need it. `tuning` may be NULL. */
bool live_open(struct cursor *cursor, const struct discovery_request *request, const runnel_reader_opts *opts,
               const struct live_settings *tuning, runnel_error *err);

void live_close(struct cursor *cursor);

/* Waits for up to `room` merged events, and puts them in `cursor->run`. 0 at the end, or with `err` set. */
size_t live_merge(struct cursor *cursor, size_t room, runnel_error *err);

/* Waits until there is an event, selected or not, and takes none. WIDE_MAX at the end, or with `err` set. */
struct wide live_first_time(struct cursor *cursor, runnel_error *err);

/* Drops the events before `cursor->seek_time` that have been read already. */
void live_skip(struct cursor *cursor);

#endif
