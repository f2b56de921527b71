/* The names that a reader gives to functions in its answers. */
#ifndef READER_DEBUG_INFO_H
#define READER_DEBUG_INFO_H

#include "reader/reader.h"

/* reader_query(), with the default symbols unless the reader uses debugging information. It may set `err`. */
struct query reader_query_for_answers(runnel_reader *reader, runnel_error *err);

#endif
