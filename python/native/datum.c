#include "datum.h"

/* No field class is nested so deep, and Python's own limit allows more than a small stack holds. */
enum { MOST_DEPTH = 160 };

static bool convert(PyObject *object, runnel_datum *datum, PyObject *kept, unsigned depth);

/* Takes the reference. */
static PyObject *keep(PyObject *kept, PyObject *object)
{
    return append_new(kept, object) ? object : NULL;
}

static bool from_text(PyObject *text, runnel_datum_kind kind, runnel_datum *datum)
{
    Py_ssize_t size = 0;
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    *datum = (runnel_datum){ .as.text = bytes, .size = (size_t)size, .kind = kind };
    return bytes != NULL;
}

static bool from_integer(PyObject *number, runnel_datum *datum, PyObject *kept)
{
    int overflow;
    if (!number)
        return false;
    *datum = runnel_datum_i64(PyLong_AsLongLongAndOverflow(number, &overflow));
    return !overflow || from_text(keep(kept, PyNumber_ToBase(number, 10)), RUNNEL_DATUM_DECIMAL, datum);
}

static bool from_member(PyObject *pair, runnel_datum *datum, PyObject *kept, unsigned depth)
{
    const char *name;
    PyObject *value;
    if (!PyArg_ParseTuple(pair, "sO;the names of members must be strings", &name, &value) ||
        !convert(value, datum, kept, depth))
        return false;
    datum->name = name;
    return true;
}

/* `items` is a list of our own. */
static bool from_items(PyObject *items, bool has_names, runnel_datum *datum, PyObject *kept, unsigned depth)
{
    Py_ssize_t count = items ? PyList_Size(items) : 0;
    PyObject *room =
        items ? keep(kept, PyByteArray_FromStringAndSize(NULL, count * (Py_ssize_t)sizeof *datum)) : NULL;
    if (!room)
        return false;
    runnel_datum *children = count ? (runnel_datum *)PyByteArray_AsString(room) : NULL;
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = (has_names ? from_member : convert)(PyList_GetItem(items, i), &children[i], kept, depth + 1);
    *datum = runnel_datum_list(children, (size_t)count);
    return ok;
}

static bool from_bytes(PyObject *bytes, runnel_datum *datum)
{
    if (bytes)
        *datum = runnel_datum_bytes(PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
    return bytes != NULL;
}

/* NumPy's boolean is no integer, and would pass for a real number. Its item() tells it from one. */
static bool from_real(PyObject *object, runnel_datum *datum, PyObject *kept)
{
    if (!PyFloat_Check(object) && PyObject_HasAttrString(object, "item"))
        object = keep(kept, PyObject_CallMethod(object, "item", NULL));
    if (!object)
        return false;
    if (PyBool_Check(object))
        return from_integer(object, datum, kept);
    *datum = runnel_datum_double(PyFloat_AsDouble(object));
    return !PyErr_Occurred();
}

static bool convert(PyObject *object, runnel_datum *datum, PyObject *kept, unsigned depth)
{
    *datum = (runnel_datum){ 0 };
    if (depth > MOST_DEPTH) {
        PyErr_SetString(PyExc_RecursionError, "a value is nested too deep for writing, or holds itself");
        return false;
    }
    if (object == Py_None)
        return true;
    if (PyLong_Check(object))
        return from_integer(object, datum, kept);
    if (PyUnicode_Check(object))
        return from_text(object, RUNNEL_DATUM_TEXT, datum);
    if (PyBytes_Check(object) || PyByteArray_Check(object) || PyMemoryView_Check(object))
        return from_bytes(keep(kept, PyBytes_FromObject(object)), datum);
    if (PyDict_Check(object) || (!PyFloat_Check(object) && PyObject_HasAttrString(object, "items")))
        return from_items(keep(kept, PyMapping_Items(object)), true, datum, kept, depth);
    if (PySequence_Check(object))
        return from_items(keep(kept, PySequence_List(object)), false, datum, kept, depth);
    if (PyIndex_Check(object))
        return from_integer(keep(kept, PyNumber_Index(object)), datum, kept);
    return from_real(object, datum, kept);
}

bool datum_from_object(PyObject *object, runnel_datum *datum, PyObject *kept)
{
    return convert(object, datum, kept, 0);
}
