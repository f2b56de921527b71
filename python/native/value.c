#include "value.h"

#include <inttypes.h>

enum { MOST_KNOWN_LABELLED = 1024, WORD_DIGITS = 16 };

static PyObject *wide_number(runnel_value value)
{
    size_t count = runnel_value_words(value, NULL, 0);
    uint64_t *words = PyMem_Malloc(count * (sizeof *words + WORD_DIGITS) + 1);
    if (!words)
        return PyErr_NoMemory();
    runnel_value_words(value, words, count);
    bool is_negative = runnel_value_kind(value) == RUNNEL_KIND_SIGNED && words[count - 1] >> 63;
    char *digits = (char *)(words + count);
    for (size_t i = 0; i < count; i++)
        snprintf(digits + i * WORD_DIGITS, WORD_DIGITS + 1, "%016" PRIx64,
                 is_negative ? ~words[count - 1 - i] : words[count - 1 - i]);
    PyObject *number = PyLong_FromString(digits, NULL, 16);
    PyMem_Free(words);
    if (!number || !is_negative)
        return number;
    PyObject *inverse = PyNumber_Invert(number);
    Py_DECREF(number);
    return inverse;
}

static PyObject *whole_number(runnel_value value)
{
    int64_t number;
    uint64_t large;
    if (runnel_value_i64(value, &number))
        return PyLong_FromLongLong(number);
    return runnel_value_u64(value, &large) ? PyLong_FromUnsignedLongLong(large) : wide_number(value);
}

static PyObject *labels_of(runnel_value value, struct object_memo *memo)
{
    PyObject *list = PyList_New(0);
    const char *label;
    for (size_t i = 0; list && (label = runnel_value_label(value, i)) != NULL; i++)
        if (!append_new(list, Py_XNewRef(memo_name(memo, label))))
            Py_CLEAR(list);
    PyObject *labels = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return labels;
}

static PyObject *make_dict(const void *key)
{
    (void)key;
    return PyDict_New();
}

static PyObject *labelled(runnel_value value, PyObject *number, struct object_memo *memo)
{
    PyObject *known = memo_get(memo, runnel_value_class(value), make_dict);
    PyObject *object = known ? PyDict_GetItem(known, number) : NULL;
    if (object || !known)
        return Py_XNewRef(object);
    PyObject *labels = labels_of(value, memo);
    object = labels ? PyObject_CallFunctionObjArgs(globals.labelled_type, number, NULL) : NULL;
    if (object && (PyObject_SetAttrString(object, "labels", labels) < 0 ||
                   (PyDict_Size(known) < MOST_KNOWN_LABELLED && PyDict_SetItem(known, number, object) < 0)))
        Py_CLEAR(object);
    Py_XDECREF(labels);
    return object;
}

static PyObject *integer(runnel_value value, struct object_memo *memo)
{
    PyObject *number = whole_number(value);
    if (!number || !runnel_field_class_label(runnel_value_class(value), 0))
        return number;
    PyObject *object = labelled(value, number, memo);
    Py_DECREF(number);
    return object;
}

static PyObject *members(runnel_value value, struct object_memo *memo)
{
    PyObject *dict = PyDict_New();
    const runnel_field_class *cls = runnel_value_class(value), *child;
    for (size_t i = 0; dict && (child = runnel_field_class_child(cls, i)) != NULL; i++) {
        const char *name = runnel_field_class_name(child);
        if (!name || runnel_field_class_is_bookkeeping(child))
            continue;
        PyObject *key = memo_name(memo, name);
        PyObject *member = key ? value_to_object(runnel_value_child(value, i), memo) : NULL;
        if (!member || PyDict_SetItem(dict, key, member) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(member);
    }
    return dict;
}

static PyObject *elements(runnel_value value, struct object_memo *memo)
{
    uint64_t count = runnel_value_count(value);
    PyObject *list = count <= PY_SSIZE_T_MAX ? PyList_New((Py_ssize_t)count) : PyErr_NoMemory();
    for (uint64_t i = 0; list && i < count; i++) {
        PyObject *element = value_to_object(runnel_value_child(value, i), memo);
        if (!element || PyList_SetItem(list, (Py_ssize_t)i, element) < 0)
            Py_CLEAR(list);
    }
    return list;
}

PyObject *value_to_object(runnel_value value, struct object_memo *memo)
{
    uint64_t bits;
    double real = 0;
    const char *text;
    const uint8_t *bytes = NULL;
    size_t size = 0;
    switch (runnel_value_kind(value)) {
    case RUNNEL_KIND_BOOLEAN:
        return PyBool_FromLong(!runnel_value_u64(value, &bits) || bits);
    case RUNNEL_KIND_UNSIGNED:
    case RUNNEL_KIND_SIGNED:
    case RUNNEL_KIND_BITS:
        return integer(value, memo);
    case RUNNEL_KIND_FLOAT:
        runnel_value_double(value, &real);
        return PyFloat_FromDouble(real);
    case RUNNEL_KIND_STRING:
        return runnel_value_string(value, &text, &size) ? text_of(text, size) : PyErr_NoMemory();
    case RUNNEL_KIND_BLOB:
        runnel_value_blob(value, &bytes, &size);
        return PyBytes_FromStringAndSize((const char *)bytes, (Py_ssize_t)size);
    case RUNNEL_KIND_STRUCT:
    case RUNNEL_KIND_UNION:
        return members(value, memo);
    case RUNNEL_KIND_ARRAY:
        return elements(value, memo);
    case RUNNEL_KIND_VARIANT:
    case RUNNEL_KIND_OPTIONAL:
        return value_to_object(runnel_value_child(value, 0), memo);
    default:
        return Py_NewRef(Py_None);
    }
}
