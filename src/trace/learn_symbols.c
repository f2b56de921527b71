#include "trace/learn_symbols.h"

#include "trace/cursor.h"

static enum class_use use_of(void *unused, const struct event_class *cls)
{
    (void)unused;
    return class_tells_loads(cls) ? USE_IN_RANGE : USE_NEVER;
}

bool address_maps_learn(struct address_maps *maps, struct trace *trace, runnel_error *err)
{
    const struct catalog *catalog = failed(err) ? NULL : trace_catalog(trace);
    for (size_t i = 0; catalog && i < catalog->cut_count; i++)
        if (catalog->cuts[i]->is_usable)
            address_maps_load(maps, &catalog->cuts[i]->state, err);
    if (failed(err) || trace_is_one_pass(trace) || !catalog_tells_loads(catalog))
        return !failed(err);
    const struct cursor_opts opts = { .classes.use_of = use_of, .is_silent = true };
    struct cursor *cursor = cursor_open(trace, &QUERY_ALL, &opts, err);
    const runnel_event *const *run;
    for (size_t count; cursor && (count = cursor_take(cursor, &run, err)) != 0;)
        load_events_observe(maps, run, count, err);
    cursor_close(cursor);
    return !failed(err);
}

bool symbols_learn(struct symbols *symbols, struct trace *trace, runnel_error *err)
{
    return address_maps_learn(symbols_maps(symbols), trace, err);
}

struct symbols *symbols_by_default(struct trace *trace, runnel_error *err)
{
    if (failed(err) || !catalog_tells_files_in_use(trace_catalog(trace)))
        return NULL;
    struct symbols *symbols = symbols_new(&(struct symbol_settings){ .is_optional = true }, err);
    if (symbols && symbols_learn(symbols, trace, err))
        return symbols;
    symbols_free(symbols);
    return NULL;
}

static bool is_of_perf(const struct catalog *catalog)
{
    return catalog->model_count && model_is_from(catalog->models[0], "perf");
}

static void tell_file_gap(struct trace *trace, const struct file_gap *gap, const char *cause)
{
    if (gap->count == 1)
        trace_doubt(trace, "the functions of %s have no names: %s", gap->first_path, cause);
    else if (gap->count)
        trace_doubt(trace, "the functions of %zu files, such as %s, have no names: %s", gap->count,
                    gap->first_path, cause);
}

void symbols_tell_gaps(struct symbols *symbols, struct trace *trace)
{
    const struct symbol_gaps gaps = symbols_take_gaps(symbols);
    if (gaps.has_unnamed_kernel)
        trace_doubt(trace, "the kernel's functions have no names without a copy of its /proc/kallsyms");
    if (gaps.has_unmapped_address && symbols_lack_programs(symbols))
        trace_doubt(
            trace, "addresses have no names, as the trace does not tell where its programs were loaded; %s",
            is_of_perf(trace_catalog(trace))
                ? "read perf.data itself, or convert it with `perf data convert --all`"
                : "with LTTng, record the events lttng_ust_statedump:* and the context vpid; for firmware, "
                  "give its ELF file");
    tell_file_gap(trace, &gaps.unreadable, "the file cannot be read on this machine");
    tell_file_gap(trace, &gaps.rebuilt, "the file is another build than the one that was traced");
    /* Most systems have some stripped library, which is no news while other functions have names. */
    if (!gaps.has_named_some)
        tell_file_gap(trace, &gaps.stripped,
                      "no symbol is at the traced addresses; the file may be stripped");
}
