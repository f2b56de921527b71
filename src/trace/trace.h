/* A trace is what opening some paths gives: their models, their streams and where the packets lie. Reading
 * does not change it, so any thread may open a cursor on it. A source that grows, and a pipe, allow only one.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include "input/layout.h"
#include "trace/time_range.h"

#include <runnel/part.h>

struct hub;
struct live_settings;
struct rules;
struct trace;

/* When the packet headers are read that a sample cannot stand in for; see `struct layouts`. */
enum header_reading {
    HEADERS_AT_OPENING,
    HEADERS_WHILE_COUNTING, /* Nothing but cursor_count_provisional() will read it, and with no time range. */
    HEADERS_WHEN_CONFIRMED, /* For a large trace, only in trace_confirm_layouts(). */
};

/* What the public options lack. Zero always means the default. */
struct trace_tuning {
    const struct live_settings *live;
    enum header_reading headers;
    /* The paths hold a stored copy of a source that grew, which may lack names that it would have had later.
     */
    bool is_copy;
    const struct packet_key *copy_key; /* If set, that copy's data files are encrypted with it. */
};

struct trace_request {
    const char *const *paths;
    size_t path_count;
    const runnel_reader_opts *opts;
    struct trace_tuning tuning;
    struct field_access *access; /* Every event will point to it, for the public API. */
    const runnel_part *part;     /* If set, the one path is this part's file. */
    bool shows_classes; /* The public API will ask a class for its clock, so each trace needs its own. */
};

/* NULL with `err` set. */
struct trace *trace_open(const struct trace_request *request, runnel_error *err);

/* Its cursors must have been closed. It may be NULL. */
void trace_close(struct trace *trace);

const struct catalog *trace_catalog(const struct trace *trace);
const struct layouts *trace_layouts(const struct trace *trace);
const struct packet_key *trace_key(const struct trace *trace);

/* What the user adds to every time. A folder may have an offset of its own besides. */
struct wide trace_clock_shift(const struct trace *trace);

/* The user's rules: from the file in the options, or else from those that its folders carry. */
const struct rules *trace_rules(const struct trace *trace);

/* Opening checks the names in the user's rules and clock offsets, except for a source that grows, which has
 * no classes yet. */
bool trace_check_names(struct trace *trace, runnel_error *err);

/* Those of its options. */
uint32_t trace_flags(const struct trace *trace);

/* How many threads a job on it may use. */
unsigned trace_threads(const struct trace *trace);

/* NULL unless the source grows. */
struct hub *trace_hub(const struct trace *trace);

/* Whether it can be read only once. Taking events may then wait for someone else, so results should not be
 * held back. */
bool trace_is_one_pass(const struct trace *trace);

/* Whether some stream class has a clock. */
bool trace_has_times(const struct trace *trace);

/* The size of its data files; 0 if that is not known. */
uint64_t trace_size(const struct trace *trace);

/* The time of its first event. False if none has a time, or with `err` set. */
bool trace_start_time(struct trace *trace, struct wide *time, runnel_error *err);

/* What its cursors have lost so far. */
const runnel_losses *trace_losses(const struct trace *trace);

/* Passes a notice on to the handler, and adds it to the losses. */
void trace_notify(struct trace *trace, const runnel_notice *notice);

/* Warns that an answer is uncertain or unknown. */
void trace_doubt(struct trace *trace, const char *format, ...) PRINTF_LIKE(2);

/* For those who read it several times: from now on, a notice that was given once is not given again. */
void trace_notify_once(struct trace *trace);

/* Makes trace_notify_once() do nothing. It is for readings that run side by side, where one must not take a
 * notice away from another. */
void trace_repeat_notices(struct trace *trace);

/* On a source that grows, a name that is not known may yet come. So this turns RUNNEL_NOT_FOUND into a
 * warning, and returns whether it did. */
bool trace_excuse(struct trace *trace, runnel_error *err);

/* Before a cursor starts: has it call the handler, which may be NULL, and add the KiB that it reads to a
 * counter. With a NULL counter, the trace has one of its own. */
void trace_watch(struct trace *trace, runnel_progress_handler *handler, void *context,
                 atomic_ulong *kibibytes_read);

/* Calls that handler, if there is one. Fails with RUNNEL_STOPPED if it says so. */
bool trace_tell_progress(const struct trace *trace, runnel_error *err);

#endif
