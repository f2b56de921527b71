#include "reader.h"

#include "event.h"

static bool open_paths(struct reader *self, PyObject *paths, const runnel_reader_opts *opts)
{
    runnel_error err = { 0 };
    size_t count;
    const char **strings = strings_of(paths, &count);
    PyThreadState *thread = strings ? reader_enter(self) : NULL;
    if (thread)
        self->handle = runnel_reader_open_paths(strings, count, opts, &err);
    bool ok = thread && reader_leave(self, thread, &err);
    PyMem_Free((void *)strings);
    return ok;
}

static bool open_part(struct reader *self, PyObject *tuple, const runnel_reader_opts *opts)
{
    runnel_error err = { 0 };
    runnel_part part = { .size = sizeof part };
    unsigned long long start, end, lead_in;
    if (!PyArg_ParseTuple(tuple, "yyyKKK", &part.metadata_path, &part.path, &part.stream, &start, &end,
                          &lead_in))
        return false;
    part.start = start;
    part.end = end;
    part.lead_in = lead_in;
    PyThreadState *thread = reader_enter(self);
    self->handle = runnel_reader_open_part(&part, opts, &err);
    return reader_leave(self, thread, &err);
}

/* The list borrows its names from the tuple, whose items are pairs of bytes and an integer. */
static runnel_trace_offset *clock_offsets_of(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    runnel_trace_offset *offsets = PyMem_Calloc((size_t)count + 1, sizeof *offsets);
    if (!offsets)
        PyErr_NoMemory();
    for (Py_ssize_t i = 0; offsets && i < count; i++) {
        long long nanoseconds;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "yL", &offsets[i].trace, &nanoseconds)) {
            PyMem_Free(offsets);
            return NULL;
        }
        offsets[i].nanoseconds = nanoseconds;
    }
    return offsets;
}

static PyObject *reader_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    runnel_reader_opts opts = { .size = sizeof opts, .on_notice = reader_take_notice };
    PyObject *source, *offset_pairs, *on_notice, *on_progress;
    long long offset;
    int is_part;
    (void)keywords;
    if (!PyArg_ParseTuple(args, "O!pyyyIILO!OO", &PyTuple_Type, &source, &is_part, &opts.metadata_path,
                          &opts.key_path, &opts.rules_path, &opts.flags, &opts.threads, &offset,
                          &PyTuple_Type, &offset_pairs, &on_notice, &on_progress))
        return NULL;
    struct reader *self = (struct reader *)object_new((PyObject *)type);
    if (!self)
        return NULL;
    self->on_notice = Py_NewRef(on_notice);
    self->on_progress = Py_NewRef(on_progress);
    opts.metadata_path = *opts.metadata_path ? opts.metadata_path : NULL;
    opts.key_path = *opts.key_path ? opts.key_path : NULL;
    opts.rules_path = *opts.rules_path ? opts.rules_path : NULL;
    opts.clock_offset_ns = offset;
    opts.notice_context = self;
    runnel_trace_offset *offsets = clock_offsets_of(offset_pairs);
    opts.clock_offsets = offsets;
    bool is_open = offsets && (is_part ? open_part : open_paths)(self, source, &opts);
    PyMem_Free(offsets);
    if (!is_open) {
        Py_DECREF(&self->base);
        return NULL;
    }
    runnel_reader_watch(self->handle, reader_take_progress, self);
    return &self->base;
}

/* A handler may well be a method of what holds the pass. The Python objects of such a cycle can break it. */
static int reader_traverse(struct reader *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(&self->base));
    Py_VISIT(self->on_notice);
    Py_VISIT(self->on_progress);
    return 0;
}

static void reader_dealloc(struct reader *self)
{
    PyObject *raised[3];
    PyObject_GC_UnTrack(self);
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    if (!events_detach(self))
        PyErr_Clear();
    PyErr_Restore(raised[0], raised[1], raised[2]);
    runnel_reader_close(self->handle);
    PyMem_Free((void *)self->attached);
    Py_XDECREF(self->objects.by_address);
    Py_XDECREF(self->outlines.by_address);
    Py_DECREF(self->on_notice);
    Py_DECREF(self->on_progress);
    traversed_object_free(&self->base);
}

static bool take_batch(struct reader *self)
{
    runnel_error err;
    err.code = RUNNEL_OK;
    PyThreadState *thread = events_detach(self) ? reader_enter(self) : NULL;
    if (!thread)
        return false;
    size_t count = runnel_reader_next_batch(self->handle, &self->batch, &err);
    if (!reader_leave(self, thread, &err))
        return false;
    if (count > self->room) {
        void *attached = PyMem_Realloc((void *)self->attached, count * sizeof(void *));
        if (!attached)
            return PyErr_NoMemory() != NULL;
        self->attached = (struct event **)attached;
        self->room = count;
    }
    self->count = count;
    return count != 0;
}

static PyObject *reader_next(struct reader *self)
{
    return self->next < self->count || take_batch(self) ? event_attach(self) : NULL;
}

static PyObject *select_events(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    const char *pattern;
    int excludes;
    if (!PyArg_ParseTuple(args, "yp", &pattern, &excludes))
        return NULL;
    (excludes ? runnel_reader_exclude_events : runnel_reader_select_events)(self->handle, pattern, &err);
    return none_or_raise(&err);
}

static PyObject *select_where(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    const char *expression;
    if (!PyArg_ParseTuple(args, "y", &expression))
        return NULL;
    runnel_reader_select_where(self->handle, expression, &err);
    return none_or_raise(&err);
}

static PyObject *select_time(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    long long begin, end;
    if (!PyArg_ParseTuple(args, "LL", &begin, &end))
        return NULL;
    runnel_reader_select_time(self->handle, begin, end, &err);
    return none_or_raise(&err);
}

static PyObject *limit_events(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    unsigned long long count;
    if (!PyArg_ParseTuple(args, "K", &count))
        return NULL;
    runnel_reader_limit_events(self->handle, count, &err);
    return none_or_raise(&err);
}

static PyObject *add_span_rule(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    const char *begin, *end, *key = NULL;
    if (!PyArg_ParseTuple(args, "ss|z;a rule is (begin, end) or (begin, end, key)", &begin, &end, &key))
        return NULL;
    runnel_reader_add_span_rule(self->handle, begin, end, key, &err);
    return none_or_raise(&err);
}

static PyObject *track_threads(struct reader *self, PyObject *unused)
{
    runnel_error err = { 0 };
    (void)unused;
    self->tracks_threads = runnel_reader_track_threads(self->handle, &err);
    return none_or_raise(&err);
}

static PyObject *use_debug_info(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    runnel_debug_info_opts opts = { .size = sizeof opts };
    int has_full_paths;
    if (!PyArg_ParseTuple(args, "yyyyp", &opts.debug_folder, &opts.target_prefix, &opts.elf_path,
                          &opts.kallsyms_path, &has_full_paths))
        return NULL;
    opts.debug_folder = *opts.debug_folder ? opts.debug_folder : NULL;
    opts.target_prefix = *opts.target_prefix ? opts.target_prefix : NULL;
    opts.elf_path = *opts.elf_path ? opts.elf_path : NULL;
    opts.kallsyms_path = *opts.kallsyms_path ? opts.kallsyms_path : NULL;
    opts.flags = has_full_paths ? RUNNEL_DEBUG_INFO_FULL_PATHS : 0;
    PyThreadState *thread = reader_enter(self);
    if (!thread)
        return NULL;
    self->has_debug_info = runnel_reader_use_debug_info(self->handle, &opts, &err);
    return reader_leave(self, thread, &err) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *parse_time(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    const char *text;
    int64_t time = 0;
    PyThreadState *thread = PyArg_ParseTuple(args, "s", &text) ? reader_enter(self) : NULL;
    if (!thread)
        return NULL;
    runnel_reader_parse_time(self->handle, text, &time, &err);
    return reader_leave(self, thread, &err) ? PyLong_FromLongLong(time) : NULL;
}

static PyObject *count_events(struct reader *self, PyObject *unused)
{
    runnel_error err = { 0 };
    (void)unused;
    PyThreadState *thread = events_detach(self) ? reader_enter(self) : NULL;
    if (!thread)
        return NULL;
    uint64_t count = runnel_reader_count(self->handle, &err);
    return reader_leave(self, thread, &err) ? PyLong_FromUnsignedLongLong(count) : NULL;
}

struct plan {
    struct reader *reader;
    PyObject *parts;
};

static bool take_part(void *context, const runnel_part *part)
{
    struct plan *plan = context;
    PyObject **raised = plan->reader->raised;
    PyGILState_STATE state = PyGILState_Ensure();
    if (!raised[0] &&
        !append_new(plan->parts,
                    Py_BuildValue("(NNNKKK)", PyUnicode_DecodeFSDefault(part->metadata_path),
                                  PyUnicode_DecodeFSDefault(part->path),
                                  PyUnicode_DecodeFSDefault(part->stream), (unsigned long long)part->start,
                                  (unsigned long long)part->end, (unsigned long long)part->lead_in)))
        PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    PyGILState_Release(state);
    return !raised[0];
}

static PyObject *plan_parts(struct reader *self, PyObject *args)
{
    runnel_error err = { 0 };
    unsigned long long bytes;
    if (!PyArg_ParseTuple(args, "K", &bytes))
        return NULL;
    struct plan plan = { self, PyList_New(0) };
    PyThreadState *thread = plan.parts ? reader_enter(self) : NULL;
    if (thread)
        runnel_reader_plan(self->handle, bytes, take_part, &plan, &err);
    if (!thread || !reader_leave(self, thread, &err))
        Py_CLEAR(plan.parts);
    return plan.parts;
}

static PyObject *environment_of(const runnel_metadata *metadata)
{
    PyObject *entries = PyList_New(0);
    const char *name;
    for (size_t i = 0; entries && (name = runnel_metadata_env_name(metadata, i)) != NULL; i++) {
        int64_t number;
        PyObject *value = runnel_metadata_env_i64(metadata, name, &number)
                              ? PyLong_FromLongLong(number)
                              : text_or_none(runnel_metadata_env_string(metadata, name));
        if (!append_new(entries, Py_BuildValue("(NN)", text_or_none(name), value)))
            Py_CLEAR(entries);
    }
    return entries;
}

static PyObject *names_of(const runnel_metadata *metadata)
{
    PyObject *names = PyList_New(0);
    const runnel_event_class *cls;
    for (size_t i = 0; names && (cls = runnel_metadata_event_class(metadata, i)) != NULL; i++)
        if (runnel_event_class_name(cls) && !append_new(names, text_or_none(runnel_event_class_name(cls))))
            Py_CLEAR(names);
    return names;
}

static PyObject *make_description(const void *metadata)
{
    return Py_BuildValue("(NN)", environment_of(metadata), names_of(metadata));
}

static PyObject *describe(struct reader *self, PyObject *unused)
{
    PyObject *traces = PyList_New(0);
    const runnel_metadata *metadata;
    (void)unused;
    for (size_t i = 0; traces && (metadata = runnel_reader_metadata(self->handle, i)) != NULL; i++)
        if (!append_new(traces, Py_XNewRef(memo_get(&self->outlines, metadata, make_description))))
            Py_CLEAR(traces);
    return traces;
}

static PyMethodDef methods[] = {
    { "select_events", (PyCFunction)select_events, METH_VARARGS, NULL },
    { "select_where", (PyCFunction)select_where, METH_VARARGS, NULL },
    { "select_time", (PyCFunction)select_time, METH_VARARGS, NULL },
    { "limit_events", (PyCFunction)limit_events, METH_VARARGS, NULL },
    { "add_span_rule", (PyCFunction)add_span_rule, METH_VARARGS, NULL },
    { "track_threads", (PyCFunction)track_threads, METH_NOARGS, NULL },
    { "use_debug_info", (PyCFunction)use_debug_info, METH_VARARGS, NULL },
    { "parse_time", (PyCFunction)parse_time, METH_VARARGS, NULL },
    { "count", (PyCFunction)count_events, METH_NOARGS, NULL },
    { "plan", (PyCFunction)plan_parts, METH_VARARGS, NULL },
    { "describe", (PyCFunction)describe, METH_NOARGS, NULL },
    { 0 },
};

static PyType_Slot slots[] = {
    { Py_tp_new, reader_new },
    { Py_tp_dealloc, reader_dealloc },
    { Py_tp_iter, PyObject_SelfIter },
    { Py_tp_iternext, reader_next },
    { Py_tp_methods, methods },
    { Py_tp_traverse, reader_traverse },
    { 0 },
};

PyType_Spec reader_spec = { "runnel._native.Reader", sizeof(struct reader), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots };
