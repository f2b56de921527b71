/* The names of columns, wherever events become rows. */
#ifndef OUTPUT_COLUMN_NAME_H
#define OUTPUT_COLUMN_NAME_H

#include "model/field.h"

/* What goes before the name of a scope's member, such as "context."; NULL for a header, which is not shown. A
 * payload's member is known by its name alone, unless that could be another column's. */
const char *column_prefix(enum scope scope, const char *member_name);

#endif
