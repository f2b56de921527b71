/* The values of SQL that are not text, as text. */
#ifndef OUTPUT_SQL_PLAIN_H
#define OUTPUT_SQL_PLAIN_H

#include "output/sql/row.h"

/* Appends a number, or the digits of a BLOB. `quote` goes around what JSON has no number for. */
void sql_add_plain(struct buffer *out, const struct sql_cell *cell, const char *quote);

#endif
