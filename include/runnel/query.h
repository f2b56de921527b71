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

/* Keeps the events of this thread, and of any that an earlier call named. Fails with RUNNEL_NOT_FOUND if the
 * trace cannot tell. */
RUNNEL_API bool runnel_reader_select_tid(runnel_reader *reader, int64_t tid, runnel_error *err);
/* The same for a process. */
RUNNEL_API bool runnel_reader_select_pid(runnel_reader *reader, int64_t pid, runnel_error *err);

/* Makes runnel_event_thread() work. In a trace with a scheduler's events, reading then starts at the trace's
 * start, whatever time is selected or sought. */
RUNNEL_API bool runnel_reader_track_threads(runnel_reader *reader, runnel_error *err);

/* Who was running, and where. The library makes these, and may append members. */
typedef struct runnel_thread {
    int64_t tid, pid, cpu; /* Each is -1 if it is not known. */
    const char *name;      /* NULL if it is not known. It lasts as long as the reader. */
    /* Unlike a tid or a pid, these tell all threads and processes of the trace apart; -1 if it is not known.
     */
    int64_t utid, upid;
    const char *host; /* NULL if the trace does not say. It lasts as long as the reader. */
} runnel_thread;

/* The thread of an event, which may be of a batch or a copy; it lasts as long as the event. Never NULL: with
 * no tracking, nothing in it is known. */
RUNNEL_API const runnel_thread *runnel_event_thread(const runnel_event *event);

/* Adds a rule for spans, as runnel_spans_add_rule() does, for the tables of <runnel/arrow.h>. It comes before
 * the first event is taken. */
RUNNEL_API bool runnel_reader_add_span_rule(runnel_reader *reader, const char *begin, const char *end,
                                            const char *key, runnel_error *err);

/* For runnel_debug_info_opts.flags. */
enum {
    RUNNEL_DEBUG_INFO_FULL_PATHS = 1 << 0, /* And not only the names of files. */
};

/* It follows the rules of runnel_reader_opts. */
typedef struct runnel_debug_info_opts {
    size_t size;
    const char *debug_folder;  /* Where separate debugging files are, in place of /usr/lib/debug. */
    const char *target_prefix; /* Where the traced machine's root is. */
    size_t flags;
    const char *elf_path;      /* A firmware's file, for addresses that the trace places in no file. */
    const char *kallsyms_path; /* A copy of the kernel's /proc/kallsyms, or its System.map. */
} runnel_debug_info_opts;

/* Names the addresses of a trace from its programs' files: for the spans of functions, for stacks, and for
 * the next call. It reads the trace for where those were loaded, and comes before the first event is taken.
 * `opts` may be NULL, and is not kept. Fails with RUNNEL_UNSUPPORTED in a build without libdw. */
RUNNEL_API bool runnel_reader_use_debug_info(runnel_reader *reader, const runnel_debug_info_opts *opts,
                                             runnel_error *err);

/* Each is "" if it is not known. The library makes these, and may append members. */
typedef struct runnel_debug_info {
    const char *bin, *func, *src; /* Like "app+0x18d7c", "main+0x19" and "app.c:25". */
} runnel_debug_info;

/* Where an event of the reader was recorded, by its context `ip`. The result lasts until the next call, and
 * its strings as long as the reader. NULL with `err` set. */
RUNNEL_API const runnel_debug_info *runnel_reader_debug_info(runnel_reader *reader, const runnel_event *event,
                                                             runnel_error *err);

typedef struct runnel_spans runnel_spans;

/* A begin and its end. The library makes these, and may append members. */
typedef struct runnel_span {
    const char *name;            /* It lasts until runnel_spans_close(). */
    int64_t begin, end;          /* Nanoseconds. */
    const runnel_thread *thread; /* At the begin. */
    uint32_t depth;              /* How many spans of its thread were open at the begin. */
    uint64_t self;               /* Its nanoseconds outside the spans nested in it. */
} runnel_span;

/* Pairs the events of a reader that has given none yet. A span is selected if it lies in the selected time,
 * and either of its events passes the rest of the selection. The reader must then be used for nothing but
 * runnel_reader_losses(), and be closed after the spans. */
RUNNEL_API runnel_spans *runnel_spans_open(runnel_reader *reader, runnel_error *err);
/* `spans` may be NULL. */
RUNNEL_API void runnel_spans_close(runnel_spans *spans);

/* Before the first span is taken: adds to the built-in rules. `begin` and `end` are patterns of event names.
 * With a `key`, a field that both have, events of any thread pair when it is equal; with NULL, they pair by
 * thread. */
RUNNEL_API bool runnel_spans_add_rule(runnel_spans *spans, const char *begin, const char *end,
                                      const char *key, runnel_error *err);

/* The next span, in the order of their ends; NULL at the end, or with `err` set. It lasts until the next
 * call. */
RUNNEL_API const runnel_span *runnel_spans_next(runnel_spans *spans, runnel_error *err);

/* How many selected events found no partner. The numbers are final once every span has been taken. */
RUNNEL_API void runnel_spans_unmatched(const runnel_spans *spans, uint64_t *begins, uint64_t *ends);

#ifdef __cplusplus
}
#endif

#endif
