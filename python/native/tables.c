/* Arrow's schemas, batches and streams, in the capsules that Python's data frame libraries take. */
#include "reader.h"

#include <errno.h>

struct tables {
    PyObject base;
    struct reader *reader;
    runnel_tables *handle;
    PyObject *last_error; /* Bytes, for a stream's consumer. */
};

/* A table of answers if there is a name, the result of a query if there is one, and else events. */
static runnel_tables *open_tables(runnel_reader *reader, const char *name, const char *query,
                                  const runnel_tables_opts *opts, runnel_error *err)
{
    return name    ? runnel_tables_open_named(reader, name, opts, err)
           : query ? runnel_tables_open_sql(reader, query, opts, err)
                   : runnel_tables_open(reader, opts, err);
}

static PyObject *tables_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    runnel_error err = { 0 };
    runnel_tables_opts opts = { .size = sizeof opts };
    PyObject *reader, *columns;
    const char *name = NULL, *query = NULL;
    static char *words[] = { "", "", "", "for_each_name", "name", "query", NULL };
    Py_ssize_t batch_rows;
    int for_each_name = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O!O!n|$pss", words, globals.reader_type, &reader,
                                     &PyTuple_Type, &columns, &batch_rows, &for_each_name, &name, &query))
        return NULL;
    struct tables *self = (struct tables *)object_new((PyObject *)type);
    if (!self)
        return NULL;
    self->reader = (struct reader *)Py_NewRef(reader);
    opts.batch_rows = (size_t)batch_rows;
    opts.flags = for_each_name ? RUNNEL_TABLE_FOR_EACH_NAME : 0;
    opts.columns = strings_of(columns, &opts.column_count);
    PyThreadState *thread = opts.columns ? reader_enter(self->reader) : NULL;
    if (thread)
        self->handle = open_tables(self->reader->handle, name, query, &opts, &err);
    if (!thread || !reader_leave(self->reader, thread, &err))
        Py_CLEAR(self);
    PyMem_Free((void *)opts.columns);
    return (PyObject *)self;
}

static int tables_traverse(struct tables *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(&self->base));
    Py_VISIT(self->reader);
    return 0;
}

static void tables_dealloc(struct tables *self)
{
    PyObject_GC_UnTrack(self);
    runnel_tables_close(self->handle);
    Py_DECREF(&self->reader->base);
    Py_XDECREF(self->last_error);
    traversed_object_free(&self->base);
}

static PyObject *tables_names(struct tables *self, PyObject *unused)
{
    PyObject *names = PyList_New(0);
    const char *name;
    (void)unused;
    for (size_t i = 0; names && (name = runnel_tables_name(self->handle, i)) != NULL; i++)
        if (!append_new(names, text_or_none(name)))
            Py_CLEAR(names);
    return names;
}

/* A capsule of a zeroed structure. Whoever takes its content clears its `release`. */
#define DEFINE_CAPSULE(kind, type, name)                                                                     \
    static void destroy_##kind(PyObject *capsule)                                                            \
    {                                                                                                        \
        struct type *content = PyCapsule_GetPointer(capsule, name);                                          \
        if (content->release)                                                                                \
            content->release(content);                                                                       \
        PyMem_Free(content);                                                                                 \
    }                                                                                                        \
    static PyObject *new_##kind(struct type **content)                                                       \
    {                                                                                                        \
        *content = PyMem_Calloc(1, sizeof **content);                                                        \
        PyObject *capsule = *content ? PyCapsule_New(*content, name, destroy_##kind) : PyErr_NoMemory();     \
        if (!capsule)                                                                                        \
            PyMem_Free(*content);                                                                            \
        return capsule;                                                                                      \
    }

DEFINE_CAPSULE(schema, ArrowSchema, "arrow_schema")
DEFINE_CAPSULE(array, ArrowArray, "arrow_array")
DEFINE_CAPSULE(stream, ArrowArrayStream, "arrow_array_stream")

static PyObject *tables_schema(struct tables *self, PyObject *args)
{
    runnel_error err = { 0 };
    struct ArrowSchema *schema;
    Py_ssize_t index;
    PyObject *capsule = PyArg_ParseTuple(args, "n", &index) ? new_schema(&schema) : NULL;
    if (!capsule || runnel_tables_schema(self->handle, (size_t)index, schema, &err))
        return capsule;
    Py_DECREF(capsule);
    return raise_error(&err);
}

/* At the end, `batch` is left released. */
static bool take_batch(struct tables *self, size_t *index, struct ArrowArray *batch)
{
    runnel_error err = { 0 };
    batch->release = NULL;
    PyThreadState *thread = reader_enter(self->reader);
    if (thread)
        runnel_tables_next(self->handle, index, batch, &err);
    if (thread && reader_leave(self->reader, thread, &err))
        return true;
    if (batch->release)
        batch->release(batch);
    return false;
}

static PyObject *tables_next(struct tables *self)
{
    struct ArrowArray *batch;
    size_t index = 0;
    PyObject *capsule = new_array(&batch);
    if (capsule && take_batch(self, &index, batch) && batch->release)
        return Py_BuildValue("(nN)", (Py_ssize_t)index, capsule);
    Py_XDECREF(capsule);
    return NULL;
}

/* A stream can only give text, so Ctrl-C is raised again once its consumer returns to Python. */
static int keep_exception(struct tables *self)
{
    PyObject *type, *value, *traceback;
    bool is_interrupt = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
    int status = PyErr_ExceptionMatches(PyExc_MemoryError) ? ENOMEM : EIO;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text = is_interrupt ? PyUnicode_FromString("interrupted") : PyObject_Str(value);
    Py_XDECREF(self->last_error);
    self->last_error = text ? PyUnicode_AsEncodedString(text, "utf-8", "replace") : NULL;
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    if (is_interrupt)
        PyErr_SetInterrupt();
    return status;
}

/* These four are called on any thread, with the GIL or without. */
static int stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    const struct tables *self = stream->private_data;
    runnel_error err = { 0 };
    return runnel_tables_schema(self->handle, 0, schema, &err) ? 0 : ENOMEM;
}

static int stream_next(struct ArrowArrayStream *stream, struct ArrowArray *batch)
{
    if (!Py_IsInitialized())
        return ECANCELED;
    PyGILState_STATE state = PyGILState_Ensure();
    int status = take_batch(stream->private_data, NULL, batch) ? 0 : keep_exception(stream->private_data);
    PyGILState_Release(state);
    return status;
}

static const char *stream_error(struct ArrowArrayStream *stream)
{
    const struct tables *self = stream->private_data;
    return self->last_error ? PyBytes_AsString(self->last_error) : NULL;
}

static void stream_release(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)stream->private_data);
    PyGILState_Release(state);
}

static PyObject *tables_stream(PyObject *self, PyObject *unused)
{
    struct ArrowArrayStream *stream;
    PyObject *capsule = new_stream(&stream);
    (void)unused;
    if (capsule)
        *stream = (struct ArrowArrayStream){ stream_schema, stream_next, stream_error, stream_release,
                                             Py_NewRef(self) };
    return capsule;
}

static PyMethodDef methods[] = {
    { "names", (PyCFunction)tables_names, METH_NOARGS, NULL },
    { "schema", (PyCFunction)tables_schema, METH_VARARGS, NULL },
    { "stream", tables_stream, METH_NOARGS, NULL },
    { 0 },
};

static PyType_Slot slots[] = {
    { Py_tp_new, tables_new },
    { Py_tp_dealloc, tables_dealloc },
    { Py_tp_iter, PyObject_SelfIter },
    { Py_tp_iternext, tables_next },
    { Py_tp_methods, methods },
    { Py_tp_traverse, tables_traverse },
    { 0 },
};

PyType_Spec tables_spec = { "runnel._native.Tables", sizeof(struct tables), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots };
