/* The public reader, which is a trace with a query and one cursor, as the rest of the library sees it. */
#ifndef READER_READER_H
#define READER_READER_H

#include "trace/cursor.h"

#include <runnel/reader.h>

/* runnel_reader_open_paths(), with settings that the public options lack. */
runnel_reader *reader_open_tuned(const char *const *paths, size_t count, const runnel_reader_opts *opts,
                                 struct trace_tuning tuning, runnel_error *err);

struct trace *reader_trace(const runnel_reader *reader);

/* What has been selected, and sought. */
struct query reader_query(const runnel_reader *reader);

/* For selecting what the public calls cannot. NULL if `err` is set, or the selection is final. What the query
 * points to must last as long as the reader. */
struct query *reader_edit_query(runnel_reader *reader, runnel_error *err);

/* For names that must last as long as the reader. */
struct name_pool *reader_names(runnel_reader *reader);

/* The cursor, at the event that runnel_reader_next() would give. The selection is then final. NULL if `err`
 * is set, in which case `reader` may be NULL. */
struct cursor *reader_cursor(runnel_reader *reader, runnel_error *err);

/* Whether the selection is final. */
bool reader_has_started(const runnel_reader *reader);
bool reader_tracks_threads(const runnel_reader *reader);

/* How many events it has given. */
uint64_t reader_taken(const runnel_reader *reader);

#endif
