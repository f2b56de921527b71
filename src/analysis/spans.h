/* The public spans, as rows of the table `spans`. */
#ifndef ANALYSIS_SPANS_H
#define ANALYSIS_SPANS_H

#include "reader/reader.h"

#include <runnel/query.h>

runnel_reader *spans_reader(const runnel_spans *spans);

/* Starts the reading, with a bit for each column that is wanted, unless it has started. */
bool spans_begin(runnel_spans *spans, uint64_t columns, runnel_error *err);

/* As table_reader_next(). */
const void *spans_next_row(runnel_spans *spans, runnel_error *err);

#endif
