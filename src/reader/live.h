/* Reading sources that grow: merging their live streams, and deciding how long an event waits for earlier
 * ones. */
#ifndef READER_LIVE_H
#define READER_LIVE_H

#include "input/live/hub.h"
#include "reader/reader.h"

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

/* runnel_reader_open_paths(), with settings that the public options lack. `tuning` may be NULL. */
runnel_reader *reader_open_tuned(const char *const *paths, size_t count, const runnel_reader_opts *opts,
                                 const struct live_settings *tuning, runnel_error *err);

/* Sets `reader->live` if the paths need it. */
bool live_open(runnel_reader *reader, const struct discovery_request *request, const runnel_reader_opts *opts,
               const struct live_settings *tuning, runnel_error *err);

void live_close(runnel_reader *reader);

/* Waits for up to `room` selected events, and puts them in `reader->run`. 0 at the end, or with `err` set. */
size_t live_take(runnel_reader *reader, size_t room, runnel_error *err);

/* Waits until there is an event, selected or not, and takes none. False at the end, or with `err` set. */
bool live_await(runnel_reader *reader, struct wide *first_time, runnel_error *err);

/* Drops the events before `reader->seek_time` that have been read already. */
void live_skip(runnel_reader *reader);

/* On a source that grows, a name that is not known may yet come. So this turns RUNNEL_NOT_FOUND into a
 * warning, and returns whether it did. */
bool live_excuse(runnel_reader *reader, runnel_error *err);

#endif
