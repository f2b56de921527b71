/* The reader's threads, as analyses and outputs see them. */
#ifndef READER_QUERY_H
#define READER_QUERY_H

#include "reader/reader.h"
#include "reader/tracker.h"

/* With tracking on: who made each event of a run that reader_take() gave. They last as long as the run. */
static inline const struct actor *reader_actors(const runnel_reader *reader, const runnel_event *const *run)
{
    return reader->selection.tracker->actors + (run - reader->run);
}

/* The same for one event of the last run. With no tracking, nothing in the result is known. */
const runnel_thread *reader_thread_of(runnel_reader *reader, const runnel_event *event);

/* Makes a reader of files as it was before its first event, with a tracker only if its filters need one. The
 * selection may then be changed. */
bool reader_rewind(runnel_reader *reader, runnel_error *err);

/* Seeks, with a tracker, in streams that cannot be read again. */
void reader_skip_to(runnel_reader *reader, struct wide time);

#endif
