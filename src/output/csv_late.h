/* CSV's header is written once, but a source that grows may bring new fields. */
#ifndef OUTPUT_CSV_LATE_H
#define OUTPUT_CSV_LATE_H

#include "output/csv.h"
#include "reader/reader.h"

/* A zeroed one is ready. */
struct late_columns {
    size_t model_bytes; /* Grows with each new version of any metadata. */
    size_t missing_count;
};

/* Warns when there are more fields that `columns` lacks. */
bool csv_tell_late_columns(struct late_columns *late, const struct csv_columns *columns,
                           runnel_reader *reader, runnel_error *err);

#endif
