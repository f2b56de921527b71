/* Values as the page gets them. */
#ifndef VIEW_SERVER_JSON_H
#define VIEW_SERVER_JSON_H

#include "base/json_writer.h"

/* A string of digits, or null for TIME_NONE. */
void json_put_time(struct json_writer *w, const char *key, int64_t time);

/* A number, or null for NO_TRACK. */
void json_put_track(struct json_writer *w, const char *key, uint32_t track);

/* Null unless it is finite. */
void json_put_real(struct json_writer *w, const char *key, double value);

/* A text that is too long to be read in a table's cell is cut, and ends in an ellipsis. */
void json_put_cell_text(struct json_writer *w, const char *key, const char *text, size_t size);

/* The message with its place, or null if the error is not set. */
void json_put_error(struct json_writer *w, const char *key, const runnel_error *error);

#endif
