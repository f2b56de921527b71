/* Python objects as values to be written. */
#ifndef DATUM_H
#define DATUM_H

#include "native.h"

/* What `datum` points to is appended to the list `kept`. This may run Python code. */
bool datum_from_object(PyObject *object, runnel_datum *datum, PyObject *kept);

#endif
