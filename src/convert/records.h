/* Cutting a file or a pipe of JSON into the text of one event after another, with only that much in memory.
 * Its start says how the events are laid out: one on each line, in one array, or over several lines each. */
#ifndef CONVERT_RECORDS_H
#define CONVERT_RECORDS_H

#include "base/encoding.h"

enum record_layout {
    LAYOUT_UNKNOWN,
    LAYOUT_LINES,
    LAYOUT_INDENTED, /* Objects that follow each other, as jq prints them. */
    LAYOUT_ARRAY,
};

struct records {
    const char *name; /* For messages. */
    uint64_t bytes_read;

    /* Private. */
    int descriptor;
    struct text_decoder decoder;
    struct buffer raw, text;
    bool has_ended;
    enum record_layout layout;
    size_t start, size;    /* Of the last record given, in `text`. */
    uint32_t line, column; /* Of `start`. */
};

/* "-" is standard input. Whatever this returns, records_close() must follow. */
bool records_open(struct records *records, const char *path, runnel_error *err);

/* Gives the next record, which lasts until the next call. False at the end, or with `err` set; it
 * must not be called again then. */
bool records_next(struct records *records, struct source_text *record, runnel_error *err);

/* Turns an error's place in the last record into its place in the file. One with no place gets the record's.
 */
void records_locate(const struct records *records, runnel_error *err);

void records_close(struct records *records);

#endif
