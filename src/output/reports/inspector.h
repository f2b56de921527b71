/* Showing every field of a trace's files, in their order, up to and around the first fault. */
#ifndef OUTPUT_REPORTS_INSPECTOR_H
#define OUTPUT_REPORTS_INSPECTOR_H

#include "output/sink.h"
#include "reader/reader.h"

/* The fault is shown, and is then the failure in `err`. Of the events, only the selected are shown. */
bool inspector_run(runnel_reader *reader, struct sink *sink, runnel_error *err);

#endif
