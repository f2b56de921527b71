#include "memo.h"

PyObject *memo_find(struct object_memo *memo, struct memo_entry *entry, const void *key, memo_maker *make)
{
    if (!memo->by_address && !(memo->by_address = PyDict_New()))
        return NULL;
    PyObject *address = PyLong_FromVoidPtr((void *)key);
    PyObject *object = address ? PyDict_GetItem(memo->by_address, address) : NULL;
    if (address && !object) {
        PyObject *made = make(key);
        object = made && PyDict_SetItem(memo->by_address, address, made) == 0 ? made : NULL;
        Py_XDECREF(made);
    }
    Py_XDECREF(address);
    if (object)
        *entry = (struct memo_entry){ key, object };
    return object;
}

static PyObject *make_name(const void *name)
{
    return text_or_none(name);
}

PyObject *memo_name(struct object_memo *memo, const char *name)
{
    return memo_get(memo, name, make_name);
}
