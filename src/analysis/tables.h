/* Every table of answers. The build lists the files of tables/, so nothing here names one. */
#ifndef ANALYSIS_TABLES_H
#define ANALYSIS_TABLES_H

#include "table/table_def.h"

/* In the order of their names, and ending in NULL. */
extern const struct table_def *const table_defs[];

/* Fails with RUNNEL_NOT_FOUND, and a suggestion, if there is none of that name. */
const struct table_def *table_def_named(const char *name, runnel_error *err);

#endif
