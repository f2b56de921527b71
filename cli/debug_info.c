#include "command.h"

#include "trace/learn_symbols.h"

#define AT(member) OPTION_TARGET(struct debug_info_options, member)

static const struct cli_option options_table[] = {
    { 0, "debug-info", NULL, "name the files, functions and source lines of a program's addresses", take_flag,
      AT(is_wanted) },
    { 0, "debug-info-dir", "DIR", "where separate debugging files are, instead of /usr/lib/debug", take_text,
      AT(settings.debug_folder) },
    { 0, "debug-info-full-path", NULL, "show whole paths", take_flag, AT(settings.has_full_paths) },
    { 0, "debug-info-target-prefix", "DIR", "where the traced machine's root is", take_text,
      AT(settings.target_prefix) },
    { 0, "elf", "FILE", "name a firmware's addresses by this file's symbols", take_text,
      AT(settings.elf_path) },
    { 0, "kallsyms", "FILE", "name the kernel's addresses by a copy of its /proc/kallsyms", take_text,
      AT(settings.kallsyms_path) },
};

struct option_group debug_info_option_group(struct debug_info_options *options)
{
    return (struct option_group){ "Debugging information", options_table, COUNT_OF(options_table), options };
}

struct symbols *call_load_symbols(struct call *call, runnel_error *err)
{
    struct symbol_settings settings = call->debug_info.settings;
    settings.is_optional = !call->debug_info.is_wanted && !settings.debug_folder && !settings.target_prefix &&
                           !settings.has_full_paths && !settings.elf_path;
    if (failed(err))
        return NULL;
    struct trace *trace = reader_trace(call->reader);
    if (settings.is_optional && !settings.kallsyms_path &&
        !(call->debug_info.is_default && catalog_tells_loads(trace_catalog(trace))))
        return NULL;
    call->symbols = symbols_new(&settings, err);
    if (call->symbols)
        symbols_learn(call->symbols, trace, err);
    return failed(err) ? NULL : call->symbols;
}

void call_end_symbols(struct call *call, const runnel_error *err)
{
    if (call->symbols && !failed(err))
        symbols_tell_gaps(call->symbols, reader_trace(call->reader));
    symbols_free(call->symbols);
}
