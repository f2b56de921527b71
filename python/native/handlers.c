/* Crossing between Python and the library, in both directions. */
#include "reader.h"

#include <time.h>

/* Taking the GIL may mean waiting for another thread, so it is done seldom. */
enum { POLL_MILLISECONDS = 50 };

PyThreadState *reader_enter(struct reader *reader)
{
    if (reader->is_busy) {
        PyErr_SetString(PyExc_RuntimeError, "this pass over the trace is already running");
        return NULL;
    }
    reader->is_busy = true;
    return PyEval_SaveThread();
}

bool reader_leave(struct reader *reader, PyThreadState *thread, const runnel_error *err)
{
    PyEval_RestoreThread(thread);
    reader->is_busy = false;
    if (reader->raised[0]) {
        PyErr_Restore(reader->raised[0], reader->raised[1], reader->raised[2]);
        reader->raised[0] = NULL;
        return false;
    }
    if (err->code != RUNNEL_OK)
        raise_error(err);
    return err->code == RUNNEL_OK;
}

static void keep_exception(struct reader *reader, PyObject *result)
{
    if (!result)
        PyErr_Fetch(&reader->raised[0], &reader->raised[1], &reader->raised[2]);
    Py_XDECREF(result);
}

static PyObject *time_or_none(int64_t time)
{
    return time == RUNNEL_NO_TIME ? Py_NewRef(Py_None) : PyLong_FromLongLong(time);
}

void reader_take_notice(void *context, const runnel_notice *notice)
{
    struct reader *reader = context;
    if (reader->raised[0] || notice->severity == RUNNEL_REMARK)
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    keep_exception(reader, PyObject_CallFunction(
                               reader->on_notice, "ii(KKKNN)N", (int)notice->kind, (int)notice->severity,
                               (unsigned long long)notice->bytes, (unsigned long long)notice->packets,
                               (unsigned long long)notice->events, time_or_none(notice->begin),
                               time_or_none(notice->end), report_of(&notice->report)));
    PyGILState_Release(state);
}

bool reader_take_progress(void *context, uint64_t bytes_read, uint64_t total)
{
    struct reader *reader = context;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = (int64_t)clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    if (reader->raised[0] || !reader->is_busy || now < reader->next_poll)
        return !reader->raised[0];
    reader->next_poll = now + POLL_MILLISECONDS;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_CheckSignals() < 0)
        keep_exception(reader, NULL);
    else if (reader->on_progress != Py_None)
        keep_exception(reader,
                       PyObject_CallFunction(reader->on_progress, "KK", (unsigned long long)bytes_read,
                                             (unsigned long long)total));
    PyGILState_Release(state);
    return !reader->raised[0];
}
