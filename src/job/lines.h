/* Reading text line by line from a file or a pipe, as editors and shells leave it: with a byte order mark, in
 * UTF-16, with CRLF, or with no end to its last line. */
#ifndef JOB_LINES_H
#define JOB_LINES_H

#include "base/buffer.h"

struct lines {
    const char *name; /* For messages. */
    uint32_t number;  /* Of the last line given, from 1. */
    uint64_t bytes_read;

    /* Private. */
    int descriptor;
    enum { LINES_UNKNOWN, LINES_UTF8, LINES_UTF16LE, LINES_UTF16BE } encoding;
    struct buffer raw, text;
    size_t next, searched;
    bool has_ended;
};

/* "-" is standard input. Whatever this returns, lines_close() must follow. */
bool lines_open(struct lines *lines, const char *path, runnel_error *err);

/* Gives the next line, without its end; it lasts until the next call. False at the end, or with `err` set. */
bool lines_next(struct lines *lines, struct source_text *line, runnel_error *err);

void lines_close(struct lines *lines);

#endif
