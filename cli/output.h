/* Where a command's result goes: standard output, or the path of -w. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "options.h"
#include "output/sink.h"
#include "result/result.h"
#include "stop.h"

struct call;

struct output_options {
    const char *path;
    bool force;
    bool overwrites; /* Set by a command: a file that is no part of a trace is replaced without --force. */
    char metadata_path[PATH_MAX]; /* Set by a command that reads metadata and opens no reader. */
};

struct option_group output_option_group(struct output_options *options);

/* There is no -w, or it is "-". */
bool output_is_stdout(const struct call *call);

/* The request for a result at the path of -w. It borrows the call's inputs. */
struct result_request call_result_request(const struct call *call);

struct output {
    struct sink sink;
    struct result result;
    struct stop_catcher catcher;
    bool is_file, has_name;
};

/* Whatever it returns, output_end() must follow. Until then, a signal that ends the program first removes the
 * unfinished file. */
bool output_begin(struct output *output, const struct call *call, runnel_error *err);

/* A file takes its name only if `err` is clear. */
void output_end(struct output *output, runnel_error *err);

/* The width of the terminal that the result goes to; 0 if it goes anywhere else. */
size_t output_line_width(const struct call *call);

/* Begins, writes and ends a result that is all in memory. */
void output_write_whole(const struct call *call, struct buffer *bytes, runnel_error *err);

/* The same for metadata, whose own tabs and line ends a terminal gets as they are. */
void output_write_metadata(const struct call *call, struct buffer *text, runnel_error *err);

#endif
