/* The module itself, and the helpers of native.h. */
#include "native.h"

struct globals globals;

PyObject *report_of(const runnel_error *err)
{
    return Py_BuildValue("(iNNNIINI)", (int)err->code, text_or_none(err->message),
                         err->file[0] ? PyUnicode_DecodeFSDefault(err->file) : Py_NewRef(Py_None),
                         err->offset == RUNNEL_NO_OFFSET ? Py_NewRef(Py_None)
                                                         : PyLong_FromUnsignedLongLong(err->offset),
                         err->line, err->column, PyBytes_FromString(err->excerpt), err->caret);
}

PyObject *raise_error(const runnel_error *err)
{
    if (err->code == RUNNEL_NO_MEMORY)
        return PyErr_NoMemory();
    PyObject *error = PyObject_CallFunction(globals.make_error, "(N)", report_of(err));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *text_or_none(const char *text)
{
    return text ? text_of(text, strlen(text)) : Py_NewRef(Py_None);
}

const char **strings_of(PyObject *tuple, size_t *count)
{
    *count = (size_t)PyTuple_Size(tuple);
    const char **strings = (const char **)PyMem_Calloc(*count + 1, sizeof *strings);
    if (!strings)
        PyErr_NoMemory();
    for (size_t i = 0; strings && i < *count; i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, (Py_ssize_t)i), (char **)&strings[i], NULL) < 0) {
            PyMem_Free((void *)strings);
            return NULL;
        }
    }
    return strings;
}

bool append_new(PyObject *list, PyObject *item)
{
    bool ok = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return ok;
}

PyObject *object_new(PyObject *type)
{
    return PyType_GenericAlloc((PyTypeObject *)type, 0);
}

void object_free(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

void traversed_object_free(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

static bool import_from(const char *module_name, const char *name, PyObject **object)
{
    PyObject *module = PyImport_ImportModule(module_name);
    *object = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return *object != NULL;
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyObject **type)
{
    *type = PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, (PyTypeObject *)*type) == 0;
}

static PyObject *columns_of(size_t table)
{
    PyObject *columns = PyList_New(0);
    const char *name, *about;
    for (size_t i = 0; columns && (name = runnel_named_table_column(table, i, &about)) != NULL; i++)
        if (!append_new(columns, Py_BuildValue("(ss)", name, about)))
            Py_CLEAR(columns);
    return columns;
}

static PyObject *named_tables(PyObject *module, PyObject *unused)
{
    PyObject *tables = PyList_New(0);
    const char *name, *about;
    (void)module, (void)unused;
    for (size_t i = 0; tables && (name = runnel_named_table(i, &about)) != NULL; i++)
        if (!append_new(tables, Py_BuildValue("(ssN)", name, about, columns_of(i))))
            Py_CLEAR(tables);
    return tables;
}

static PyMethodDef functions[] = { { "named_tables", named_tables, METH_NOARGS, NULL }, { 0 } };

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "runnel._native", .m_size = -1,
                                      .m_methods = functions };
    PyObject *module = PyModule_Create(&definition);
    if (module && import_from("runnel._errors", "make_error", &globals.make_error) &&
        import_from("runnel._labelled", "Labelled", &globals.labelled_type) &&
        import_from("runnel._origin", "Thread", &globals.thread_type) &&
        import_from("runnel._origin", "DebugInfo", &globals.debug_info_type) &&
        add_type(module, &reader_spec, &globals.reader_type) &&
        add_type(module, &event_spec, &globals.event_type) &&
        add_type(module, &tables_spec, &globals.tables_type) &&
        add_type(module, &writer_spec, &globals.writer_type) &&
        PyModule_AddStringConstant(module, "version", runnel_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
