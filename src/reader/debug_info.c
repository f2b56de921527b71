/* The public way to the names of addresses. */
#include "reader/debug_info.h"

#include "base/options.h"
#include "reader/reader_private.h"
#include "trace/learn_symbols.h"

static const char *keep_path(runnel_reader *reader, const char *path, runnel_error *err)
{
    return path ? arena_strdup(&reader->arena, path, err) : NULL;
}

bool runnel_reader_use_debug_info(runnel_reader *reader, const runnel_debug_info_opts *opts,
                                  runnel_error *err)
{
    runnel_debug_info_opts own;
    struct query *query = reader_edit_query(reader, err);
    if (!query || !options_copy(&own, sizeof own, opts, err))
        return false;
    if (own.flags & ~(size_t)RUNNEL_DEBUG_INFO_FULL_PATHS)
        return fail(err, RUNNEL_USAGE, "the options have a flag that this version of runnel does not know");
    if (reader->symbol_finder.symbols)
        return fail(err, RUNNEL_USAGE, "the reader already uses debugging information");
    const struct symbol_settings settings = {
        .debug_folder = keep_path(reader, own.debug_folder, err),
        .target_prefix = keep_path(reader, own.target_prefix, err),
        .elf_path = keep_path(reader, own.elf_path, err),
        .kallsyms_path = keep_path(reader, own.kallsyms_path, err),
        .has_full_paths = own.flags & RUNNEL_DEBUG_INFO_FULL_PATHS,
    };
    query->symbols = reader->symbol_finder.symbols = failed(err) ? NULL : symbols_new(&settings, err);
    return query->symbols && symbols_learn(query->symbols, reader->trace, err);
}

struct query reader_query_for_answers(runnel_reader *reader, runnel_error *err)
{
    struct query query = reader_query(reader);
    if (!query.symbols && !reader->default_symbols)
        reader->default_symbols = symbols_by_default(reader->trace, err);
    query.symbols = query.symbols ? query.symbols : reader->default_symbols;
    return query;
}

const runnel_debug_info *runnel_reader_debug_info(runnel_reader *reader, const runnel_event *event,
                                                  runnel_error *err)
{
    if (!failed(err) && !reader->symbol_finder.symbols)
        error_set(err, RUNNEL_USAGE, "the reader does not use debugging information");
    const struct symbol *symbol =
        failed(err) ? NULL : symbol_find(&reader->symbol_finder, &reader->access, event);
    if (!symbol) {
        fail_memory(err);
        return NULL;
    }
    reader->debug_info = (runnel_debug_info){ symbol->parts[SYMBOL_FILE], symbol->parts[SYMBOL_FUNCTION],
                                              symbol->parts[SYMBOL_SOURCE] };
    return &reader->debug_info;
}
