/* The options that name addresses: babeltrace2's --debug-info, and ours for firmware and kernels. */
#ifndef CLI_DEBUG_INFO_H
#define CLI_DEBUG_INFO_H

#include "options.h"
#include "system/symbols.h"

struct call;

struct debug_info_options {
    bool is_wanted;
    bool is_default; /* Set by a command: wanted wherever the trace tells where its programs were loaded. */
    struct symbol_settings settings;
};

struct option_group debug_info_option_group(struct debug_info_options *options);

/* After call_open_reader(). NULL if no option asked for them, or with `err` set. They are freed after the
 * run. If the trace can be read only once, the caller must pass the events to symbols_observe(). */
struct symbols *call_load_symbols(struct call *call, runnel_error *err);

/* Says what kept addresses from being named, unless the run has failed, and frees the symbols. */
void call_end_symbols(struct call *call, const runnel_error *err);

#endif
