#include "command.h"

#include "trace/learn_symbols.h"

#define AT(member) offsetof(struct debug_info_options, member)

static const struct cli_option options_table[] = {
    { 0, "debug-info", NULL, "name the files, functions and source lines of an LTTng-UST trace's addresses",
      take_flag, AT(is_wanted) },
    { 0, "debug-info-dir", "DIR", "where separate debugging files are, instead of /usr/lib/debug", take_text,
      AT(settings.debug_folder) },
    { 0, "debug-info-full-path", NULL, "show whole paths", take_flag, AT(settings.has_full_paths) },
    { 0, "debug-info-target-prefix", "DIR", "where the traced machine's root is", take_text,
      AT(settings.target_prefix) },
};

struct option_group debug_info_option_group(struct debug_info_options *options)
{
    return (struct option_group){ "Debugging information", options_table, COUNT_OF(options_table), options };
}

struct symbols *call_load_symbols(struct call *call, runnel_error *err)
{
    const struct symbol_settings *settings = &call->debug_info.settings;
    bool is_wanted = call->debug_info.is_wanted || settings->debug_folder || settings->target_prefix ||
                     settings->has_full_paths;
    if (failed(err) || !is_wanted)
        return NULL;
    call->symbols = symbols_new(settings, err);
    if (call->symbols)
        symbols_learn(call->symbols, reader_trace(call->reader), err);
    return failed(err) ? NULL : call->symbols;
}
