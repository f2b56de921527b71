/* Asking questions of a trace: selecting events by their fields and their thread, and pairing them into
 * spans. docs/queries.md has the language of filters and the rules for threads and spans. */
#ifndef RUNNEL_QUERY_H
#define RUNNEL_QUERY_H

#include <runnel/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Like the other select calls, these four come before the first event is taken. */

/* Keeps the events for which this expression, and every earlier one, is true. The syntax is that of LTTng's
 * filters: `size > 1024 && $ctx.procname == "nginx*"`. Fails with RUNNEL_NOT_FOUND if no class has one of the
 * fields. */
RUNNEL_API bool runnel_reader_select_where(runnel_reader *reader, const char *expression, runnel_error *err);

/* Keeps the events of this thread or an earlier one. Fails with RUNNEL_NOT_FOUND if the trace cannot tell. */
RUNNEL_API bool runnel_reader_select_tid(runnel_reader *reader, int64_t tid, runnel_error *err);
/* The same for a process. */
RUNNEL_API bool runnel_reader_select_pid(runnel_reader *reader, int64_t pid, runnel_error *err);

/* Makes runnel_reader_thread() work. In a trace with a scheduler's events, reading then starts at the trace's
 * start, whatever time is selected or sought. */
RUNNEL_API bool runnel_reader_track_threads(runnel_reader *reader, runnel_error *err);

/* Who was running, and where. The library makes these, and may append members. */
typedef struct runnel_thread {
    int64_t tid, pid, cpu; /* Each is -1 if it is not known. */
    const char *name;      /* NULL if it is not known. It lasts as long as the reader. */
} runnel_thread;

/* The thread of the event that runnel_reader_next() gave last; it lasts as long as that event. Never NULL:
 * with no such event, or with no tracking, nothing in it is known. */
RUNNEL_API const runnel_thread *runnel_reader_thread(const runnel_reader *reader);

#ifdef __cplusplus
}
#endif

#endif
