/* One pass over traces. The library works with the GIL released, and its handlers take it back. */
#ifndef READER_H
#define READER_H

#include "memo.h"

struct event;

struct reader {
    PyObject base;
    runnel_reader *handle;
    PyObject *on_notice, *on_progress;
    PyObject *raised[3]; /* By a handler, or by a signal's: the type, the value and the traceback. */
    int64_t next_poll;
    bool tracks_threads, has_debug_info;
    bool is_busy; /* Some thread is in the library. */

    /* The batch being iterated, and for each of its events the object that still points into it, or NULL. */
    const runnel_event *const *batch;
    struct event **attached;
    size_t next, count, room;
    struct object_memo objects, outlines;
};

/* Releases the GIL; NULL, with an exception raised, if another thread is using the reader. */
PyThreadState *reader_enter(struct reader *reader);

/* Takes the GIL again. False, with an exception raised, after a failure or if a handler raised one. */
bool reader_leave(struct reader *reader, PyThreadState *thread, const runnel_error *err);

/* The handlers, from handlers.c. The context is the reader. */
runnel_notice_handler reader_take_notice;
runnel_progress_handler reader_take_progress;

#endif
