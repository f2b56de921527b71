/* Field values as Python objects. */
#ifndef VALUE_H
#define VALUE_H

#include "memo.h"

/* A value and all that is in it, as Python objects. It runs no Python code, given that the collector is off:
 * another thread would otherwise get the chance to move the reader on. */
PyObject *value_to_object(runnel_value value, struct object_memo *memo);

#endif
