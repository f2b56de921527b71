/* The reader as the rest of the library and the command see it. */
#ifndef READER_READER_H
#define READER_READER_H

#include "base/pool.h"
#include "ctf/decode/field_access.h"
#include "input/stream.h"
#include "reader/merge.h"
#include "reader/select.h"

#include <runnel/reader.h>

enum { RUN_ROOM = 512 };

/* One stream of the merge. */
struct lane {
    struct stream stream;
    struct time_range range;
    runnel_event *batch;
    struct trail *trail; /* The tracker's. */
    bool is_open;
};

struct watch {
    runnel_progress_handler *handler;
    void *context;
    atomic_ulong kibibytes_read;
    uint64_t total;
};

struct runnel_reader {
    const runnel_event *const *next, *const *end; /* What runnel_reader_next() has left of `run`. */
    const runnel_event *run[RUN_ROOM];
    size_t run_count, last_asked; /* For finding an event's thread. */

    struct catalog catalog;
    struct layouts layouts;
    struct packet_key *key;
    struct pool *pool;
    struct live *live;  /* For a source that grows, which has no layouts or lanes; else NULL. */
    bool excuses_names; /* One that no class has is a warning. */
    uint32_t flags;

    struct selection selection;
    struct wide seek_time;
    struct time_range *intersections; /* By trace; NULL unless they were asked for. */

    struct read_context reading;
    struct sieve sieve;
    struct lane *lanes; /* One for each layout. */
    size_t batch_room;
    struct merge merge;
    bool has_started; /* The selection is final. */
    bool is_merging;  /* The lanes stand where the next event is. */
    uint64_t taken;

    runnel_notice_handler *on_notice;
    void *notice_context;
    runnel_losses losses;
    struct watch watch;
    runnel_error failure; /* Ends the reading for good. */

    struct field_access access;
    struct runnel_field *fields;
};

/* Takes the next selected events in order of time, and returns how many: 0 at the end, or with `err` set.
 * They last until the next call; with `reading.is_pinning`, what they point to lasts until its chunks are
 * released.
 */
size_t reader_take(runnel_reader *reader, const runnel_event *const **run, runnel_error *err);

/* The times that are selected in one stream. */
struct time_range reader_range(const runnel_reader *reader, const struct layout *layout);

/* The spans of one stream that can hold selected events. No stream may be open on the layout. */
bool reader_extent(runnel_reader *reader, struct layout *layout, struct extent *extent, runnel_error *err);

/* The time of the earliest first event of any stream, whatever is selected. False if none has a time, or with
 * `err` set. */
bool reader_start_time(runnel_reader *reader, struct wide *time, runnel_error *err);

/* Whether taking events may wait for someone else, so that results should not be held back. */
bool reader_may_wait(const runnel_reader *reader);

/* Whether some stream class has a clock. */
bool reader_has_times(const runnel_reader *reader);

/* Calls the progress handler. */
void reader_tell_progress(runnel_reader *reader);

/* Fails if `err` is set, or the reading has failed: at damage, for a strict reader. */
static inline bool reader_check(runnel_reader *reader, runnel_error *err)
{
    if (reader->watch.handler)
        reader_tell_progress(reader);
    if (reader->access.is_exhausted)
        fail_memory(&reader->failure);
    return failed(&reader->failure) ? fail_with(err, &reader->failure) : !failed(err);
}

/* Fails if `err` is set, or the selection is final. */
bool reader_may_select(const runnel_reader *reader, runnel_error *err);

/* For those who took the events some other way. Seeking starts the reader again. */
void reader_set_ended(runnel_reader *reader, runnel_error *err);

void reader_close_lanes(runnel_reader *reader);
void reader_free_fields(runnel_reader *reader);

#endif
