/* Printing all of a reader's events. With threads, the caller merges while the others format. */
#ifndef OUTPUT_TEXT_PRINTER_H
#define OUTPUT_TEXT_PRINTER_H

#include "output/sink.h"
#include "output/text/style.h"
#include "trace/cursor.h"

/* The bytes never depend on the number of threads. Events that came before a failure are written. */
bool printer_run(struct cursor *cursor, const struct style *style, struct sink *sink, runnel_error *err);

#endif
