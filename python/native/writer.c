/* The writer's calls, one for one. Layouts, classes and streams are capsules, which runnel.Writer keeps to
 * itself. The GIL is held throughout, and is the writer's lock. */
#include "datum.h"

struct writer_object {
    PyObject base;
    runnel_writer *handle; /* NULL once it is closed. */
};

static const char layout_name[] = "layout", class_name[] = "event class", stream_name[] = "stream";

static PyObject *writer_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    runnel_error err = { 0 };
    runnel_writer_opts opts = { .size = sizeof opts };
    const char *folder, *metadata;
    Py_ssize_t metadata_size, packet_bytes;
    (void)keywords;
    if (!PyArg_ParseTuple(args, "yz#zzynI", &folder, &metadata, &metadata_size, &opts.compression,
                          &opts.checksum, &opts.key_path, &packet_bytes, &opts.flags))
        return NULL;
    opts.metadata = metadata;
    opts.metadata_size = (size_t)metadata_size;
    opts.key_path = *opts.key_path ? opts.key_path : NULL;
    opts.packet_bytes = (size_t)packet_bytes;
    struct writer_object *self = (struct writer_object *)object_new((PyObject *)type);
    if (!self || (self->handle = runnel_writer_open(folder, &opts, &err)) != NULL)
        return (PyObject *)self;
    Py_DECREF(&self->base);
    return raise_error(&err);
}

static void writer_dealloc(struct writer_object *self)
{
    runnel_error err = { 0 };
    /* The last events are lost, and there is no caller to tell. Python prints such an error. */
    if (!runnel_writer_close(self->handle, &err)) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        raise_error(&err);
        PyErr_WriteUnraisable(NULL);
        PyErr_Restore(type, value, traceback);
    }
    object_free(&self->base);
}

static PyObject *writer_close(struct writer_object *self, PyObject *unused)
{
    runnel_error err = { 0 };
    runnel_writer *handle = self->handle;
    (void)unused;
    self->handle = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    runnel_writer_close(handle, &err);
    PyEval_RestoreThread(thread);
    return none_or_raise(&err);
}

static bool is_open(const struct writer_object *self)
{
    if (!self->handle)
        PyErr_SetString(PyExc_ValueError, "the writer is closed");
    return self->handle != NULL;
}

/* Converters for PyArg_ParseTuple(). A layout may be None. */
static int as_layout(PyObject *object, void **layout)
{
    *layout = object == Py_None ? NULL : PyCapsule_GetPointer(object, layout_name);
    return object == Py_None || *layout;
}

static int as_class(PyObject *object, void **cls)
{
    return (*cls = PyCapsule_GetPointer(object, class_name)) != NULL;
}

static int as_stream(PyObject *object, void **stream)
{
    return (*stream = PyCapsule_GetPointer(object, stream_name)) != NULL;
}

static int as_u64(PyObject *object, uint64_t *number)
{
    PyObject *whole = PyNumber_Index(object);
    *number = whole ? PyLong_AsUnsignedLongLong(whole) : 0;
    Py_XDECREF(whole);
    return !PyErr_Occurred();
}

static PyObject *capsule_or_raise(const void *pointer, const char *name, const runnel_error *err)
{
    return pointer ? PyCapsule_New((void *)pointer, name, NULL) : raise_error(err);
}

/* Returns what keeps the datum valid. Converting may run code that closes the writer, so that is seen last.
 */
static PyObject *convert(const struct writer_object *self, PyObject *object, runnel_datum *datum)
{
    PyObject *kept = PyList_New(0);
    if (kept && !(datum_from_object(object, datum, kept) && is_open(self)))
        Py_CLEAR(kept);
    return kept;
}

static PyObject *finish_call(PyObject *kept, const runnel_error *err)
{
    Py_XDECREF(kept);
    return kept ? none_or_raise(err) : NULL;
}

static PyObject *add_env(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    runnel_datum value;
    const char *name;
    PyObject *object,
        *kept = PyArg_ParseTuple(args, "sO", &name, &object) ? convert(self, object, &value) : NULL;
    if (kept)
        runnel_writer_add_env(self->handle, name, value, &err);
    return finish_call(kept, &err);
}

static PyObject *new_layout(struct writer_object *self, PyObject *unused)
{
    runnel_error err = { 0 };
    (void)unused;
    return is_open(self) ? capsule_or_raise(runnel_layout_new(self->handle, &err), layout_name, &err) : NULL;
}

static PyObject *add_field(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    runnel_layout_opts opts = { .size = sizeof opts };
    void *parent;
    const char *name;
    int kind;
    if (!PyArg_ParseTuple(args, "O&ziI", as_layout, &parent, &name, &kind, &opts.bits) || !is_open(self))
        return NULL;
    return capsule_or_raise(runnel_layout_add(parent, name, (runnel_kind)kind, &opts, &err), layout_name,
                            &err);
}

static PyObject *add_label(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    runnel_datum value;
    void *layout;
    const char *label;
    PyObject *object, *kept = PyArg_ParseTuple(args, "O&sO", as_layout, &layout, &label, &object)
                                  ? convert(self, object, &value)
                                  : NULL;
    if (kept)
        runnel_layout_add_label(layout, label, value, value, &err);
    return finish_call(kept, &err);
}

static PyObject *add_stream_class(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    runnel_stream_class_opts opts = { .size = sizeof opts };
    void *packet, *context;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_layout, &packet, as_layout, &context, as_u64,
                          &opts.clock_frequency) ||
        !is_open(self))
        return NULL;
    opts.packet_context = packet;
    opts.common_context = context;
    runnel_writer_add_stream_class(self->handle, &opts, NULL, &err);
    return none_or_raise(&err);
}

static PyObject *add_event_class(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    runnel_event_class_opts opts = { .size = sizeof opts };
    const char *name;
    void *payload;
    if (!PyArg_ParseTuple(args, "sO&O&", &name, as_layout, &payload, as_u64, &opts.stream_class_id) ||
        !is_open(self))
        return NULL;
    return capsule_or_raise(runnel_writer_add_event_class(self->handle, name, payload, &opts, &err),
                            class_name, &err);
}

static PyObject *event_classes(struct writer_object *self, PyObject *unused)
{
    PyObject *list = is_open(self) ? PyList_New(0) : NULL;
    const runnel_metadata *metadata = list ? runnel_writer_metadata(self->handle) : NULL;
    const runnel_event_class *cls;
    (void)unused;
    for (size_t i = 0; list && (cls = runnel_metadata_event_class(metadata, i)) != NULL; i++)
        if (!append_new(list, Py_BuildValue("(KNN)", (unsigned long long)runnel_event_class_stream_id(cls),
                                            text_or_none(runnel_event_class_name(cls)),
                                            PyCapsule_New((void *)cls, class_name, NULL))))
            Py_CLEAR(list);
    return list;
}

static PyObject *add_stream(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    const char *name;
    uint64_t class_id;
    if (!PyArg_ParseTuple(args, "yO&", &name, as_u64, &class_id) || !is_open(self))
        return NULL;
    return capsule_or_raise(runnel_writer_add_stream(self->handle, name, class_id, &err), stream_name, &err);
}

static PyObject *set_packet(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    runnel_datum members;
    void *stream;
    PyObject *object, *kept = PyArg_ParseTuple(args, "O&O!", as_stream, &stream, &PyDict_Type, &object)
                                  ? convert(self, object, &members)
                                  : NULL;
    if (kept)
        runnel_stream_set_packet_context(stream, members.as.items, members.size, &err);
    return finish_call(kept, &err);
}

static PyObject *write_event(struct writer_object *self, PyObject *args)
{
    runnel_error err;
    runnel_datum scopes;
    void *stream, *cls;
    uint64_t cycles;
    PyObject *object[3], *list = NULL;
    err.code = RUNNEL_OK;
    if (PyArg_ParseTuple(args, "O&O&O&OOO", as_stream, &stream, as_class, &cls, as_u64, &cycles, &object[0],
                         &object[1], &object[2]))
        list = PyTuple_Pack(3, object[0], object[1], object[2]);
    PyObject *kept = list ? convert(self, list, &scopes) : NULL;
    if (kept)
        runnel_stream_write_scopes(stream, cls, cycles, scopes.as.items, &err);
    Py_XDECREF(list);
    return finish_call(kept, &err);
}

static PyObject *discard(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    void *stream;
    uint64_t count;
    if (!PyArg_ParseTuple(args, "O&O&", as_stream, &stream, as_u64, &count) || !is_open(self))
        return NULL;
    runnel_stream_discard(stream, count, &err);
    return none_or_raise(&err);
}

static PyObject *flush(struct writer_object *self, PyObject *args)
{
    runnel_error err = { 0 };
    void *stream;
    if (!PyArg_ParseTuple(args, "O&", as_stream, &stream) || !is_open(self))
        return NULL;
    runnel_stream_flush(stream, &err);
    return none_or_raise(&err);
}

static PyMethodDef methods[] = {
    { "close", (PyCFunction)writer_close, METH_NOARGS, NULL },
    { "add_env", (PyCFunction)add_env, METH_VARARGS, NULL },
    { "new_layout", (PyCFunction)new_layout, METH_NOARGS, NULL },
    { "add_field", (PyCFunction)add_field, METH_VARARGS, NULL },
    { "add_label", (PyCFunction)add_label, METH_VARARGS, NULL },
    { "add_stream_class", (PyCFunction)add_stream_class, METH_VARARGS, NULL },
    { "add_event_class", (PyCFunction)add_event_class, METH_VARARGS, NULL },
    { "event_classes", (PyCFunction)event_classes, METH_NOARGS, NULL },
    { "add_stream", (PyCFunction)add_stream, METH_VARARGS, NULL },
    { "set_packet", (PyCFunction)set_packet, METH_VARARGS, NULL },
    { "write", (PyCFunction)write_event, METH_VARARGS, NULL },
    { "discard", (PyCFunction)discard, METH_VARARGS, NULL },
    { "flush", (PyCFunction)flush, METH_VARARGS, NULL },
    { 0 },
};

static PyType_Slot slots[] = {
    { Py_tp_new, writer_new },
    { Py_tp_dealloc, writer_dealloc },
    { Py_tp_methods, methods },
    { 0 },
};

PyType_Spec writer_spec = { "runnel._native.Writer", sizeof(struct writer_object), 0, Py_TPFLAGS_DEFAULT,
                            slots };
