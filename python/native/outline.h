/* The named members of an event class's scopes, numbered in one row. It outlasts its reader. */
#ifndef OUTLINE_H
#define OUTLINE_H

#include "native.h"

struct outline_member {
    PyObject *name;
    runnel_scope scope;
    size_t index; /* In its scope. */

    /* While the reader lasts. A plain number or string is read through a handle, made at its first use. */
    const char *path;
    runnel_type type; /* 0 for any other member. */
    const runnel_field *field;
};

struct outline {
    PyObject *event_name;
    PyObject *numbers; /* By name; a payload's member hides a context's. */
    size_t count;
    struct outline_member members[];
};

/* A capsule that holds the outline of a runnel_event_class. */
PyObject *outline_make(const void *cls);

static inline struct outline *outline_in(PyObject *capsule)
{
    return PyCapsule_GetPointer(capsule, NULL);
}

#endif
