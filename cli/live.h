/* Sources that grow: their options, stopping at a signal, and the list of a relay's sessions. */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "convert/stored_source.h"
#include "options.h"
#include "reader/reader.h"

struct call;

struct live_options {
    struct live_settings settings;
    bool follows;
    uint32_t baud, order_wait_ms;
    bool makes_folder; /* Set by a command: -w names a folder that the result is to become. */
    /* Set by a command that reads the copy while the source grows: called before the first event is awaited.
     */
    void (*on_storing)(void *context);
    void *context;
    struct stored_source stored;
};

/* From live_options.c. */
struct option_group live_option_group(struct live_options *options);
option_taker take_session_action; /* Its target is a struct live_options. */

/* Opens the operands. On a source that grows, it waits for the first event, so that there are classes to
 * check names against, and makes SIGINT, SIGTERM and SIGHUP end the reading. */
runnel_reader *call_open_source(struct call *call, runnel_reader_opts *opts, runnel_error *err);

/* Reads the source to its end and closes it. From then on, call_open_source() opens a copy of it. */
bool call_store_source(struct call *call, runnel_error *err);

/* Call it before the reader is closed. */
void live_finish(const struct live_options *options);

/* From live_sessions.c. If the operand is a relay's address alone, lists its sessions and returns true. */
bool call_list_sessions(const struct call *call, runnel_error *err);

#endif
