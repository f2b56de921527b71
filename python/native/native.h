/* What the files of the extension runnel._native share. It keeps to Python's stable ABI. */
#ifndef NATIVE_H
#define NATIVE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include <runnel.h>

/* The types and objects of the module, which is loaded once in a process. */
struct globals {
    PyObject *reader_type, *event_type, *tables_type, *writer_type;
    PyObject *make_error; /* From a report. */
    PyObject *labelled_type, *thread_type, *debug_info_type;
};

extern struct globals globals;
extern PyType_Spec reader_spec, event_spec, tables_spec, writer_spec;

/* A tuple for runnel._errors.Report. */
PyObject *report_of(const runnel_error *err);

/* Raises the error, and returns NULL. */
PyObject *raise_error(const runnel_error *err);

static inline PyObject *none_or_raise(const runnel_error *err)
{
    return err->code == RUNNEL_OK ? Py_NewRef(Py_None) : raise_error(err);
}

/* What is not valid UTF-8 becomes U+FFFD. */
static inline PyObject *text_of(const char *text, size_t size)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace");
}

/* None for NULL. */
PyObject *text_or_none(const char *text);

/* The contents of a tuple of bytes objects, to pass to PyMem_Free(). */
const char **strings_of(PyObject *tuple, size_t *count);

/* Appends `item`, which may be NULL after a failure, and takes its reference. */
bool append_new(PyObject *list, PyObject *item);

PyObject *object_new(PyObject *type);
void object_free(PyObject *object);
/* For a type with Py_TPFLAGS_HAVE_GC. */
void traversed_object_free(PyObject *object);

#endif
