#ifndef SUPPORT_WHOLE_TABLE_H
#define SUPPORT_WHOLE_TABLE_H

#include "table/table_def.h"

/* A request for every column of every row. */
#define WHOLE_TABLE ((struct table_request){ .columns = UINT64_MAX, .times = ALL_TIME })

#endif
