/* Showing every field of a trace's files, in their order, up to and around the first fault. */
#ifndef OUTPUT_REPORTS_INSPECTOR_H
#define OUTPUT_REPORTS_INSPECTOR_H

#include "output/sink.h"
#include "trace/cursor.h"

/* The fault is shown, and is then the failure in `err`. Of the events, only the selected are shown. */
bool inspector_run(struct cursor *cursor, struct sink *sink, runnel_error *err);

#endif
