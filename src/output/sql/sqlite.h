/* SQLite, loaded on first use. It gives its extensions a table of its functions, and their header sends each
 * call through that table. So the usual names work here without being listed. */
#ifndef OUTPUT_SQL_SQLITE_H
#define OUTPUT_SQL_SQLITE_H

#include "base/error.h"

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3

/* It must succeed before any other call of SQLite. */
bool sqlite_load(runnel_error *err);

#endif
