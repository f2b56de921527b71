#include "outline.h"

static const runnel_scope scopes[] = { RUNNEL_PACKET_CONTEXT, RUNNEL_COMMON_CONTEXT, RUNNEL_SPECIFIC_CONTEXT,
                                       RUNNEL_PAYLOAD };

static void destroy(PyObject *capsule)
{
    struct outline *outline = outline_in(capsule);
    for (size_t i = 0; i < outline->count; i++)
        Py_XDECREF(outline->members[i].name);
    Py_XDECREF(outline->event_name);
    Py_XDECREF(outline->numbers);
    PyMem_Free(outline);
}

static runnel_type plain_type(const runnel_field_class *cls)
{
    /* To a handle, a dot may also lead into a structure. */
    if (runnel_field_class_label(cls, 0) || strchr(runnel_field_class_name(cls), '.'))
        return 0;
    switch (runnel_field_class_kind(cls)) {
    case RUNNEL_KIND_UNSIGNED:
        return RUNNEL_U64;
    case RUNNEL_KIND_SIGNED:
        return RUNNEL_I64;
    case RUNNEL_KIND_FLOAT:
        return RUNNEL_DOUBLE;
    case RUNNEL_KIND_STRING:
        return RUNNEL_STRING;
    default:
        return 0;
    }
}

static bool add_members(struct outline *outline, const runnel_event_class *cls, runnel_scope scope)
{
    const runnel_field_class *root = runnel_event_class_scope(cls, scope), *child;
    for (size_t i = 0; (child = runnel_field_class_child(root, i)) != NULL; i++) {
        const char *path = runnel_field_class_name(child);
        if (!path || runnel_field_class_is_bookkeeping(child))
            continue;
        PyObject *number = PyLong_FromSize_t(outline->count), *name = text_or_none(path);
        if (name)
            PyUnicode_InternInPlace(&name);
        outline->members[outline->count++] =
            (struct outline_member){ name, scope, i, path, plain_type(child), NULL };
        bool ok = number && name && PyDict_SetItem(outline->numbers, name, number) == 0;
        Py_XDECREF(number);
        if (!ok)
            return false;
    }
    return true;
}

PyObject *outline_make(const void *cls)
{
    size_t most = 0;
    for (size_t i = 0; i < sizeof scopes / sizeof *scopes; i++)
        for (size_t j = 0; runnel_field_class_child(runnel_event_class_scope(cls, scopes[i]), j); j++)
            most++;
    struct outline *outline = PyMem_Calloc(1, sizeof *outline + most * sizeof *outline->members);
    PyObject *capsule = outline ? PyCapsule_New(outline, NULL, destroy) : PyErr_NoMemory();
    if (!capsule) {
        PyMem_Free(outline);
        return NULL;
    }
    bool ok = (outline->event_name = text_or_none(runnel_event_class_name(cls))) != NULL &&
              (outline->numbers = PyDict_New()) != NULL;
    for (size_t i = 0; ok && i < sizeof scopes / sizeof *scopes; i++)
        ok = add_members(outline, cls, scopes[i]);
    if (!ok)
        Py_CLEAR(capsule);
    return capsule;
}
