#include "trace/learn_symbols.h"

#include "trace/cursor.h"

static enum class_use use_of(void *unused, const struct event_class *cls)
{
    (void)unused;
    return class_tells_loads(cls) ? USE_IN_RANGE : USE_NEVER;
}

static bool has_loads(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++)
            if (class_tells_loads(catalog->models[i]->events[j]))
                return true;
    return false;
}

bool symbols_learn(struct symbols *symbols, struct trace *trace, runnel_error *err)
{
    if (failed(err) || trace_is_one_pass(trace) || !has_loads(trace_catalog(trace)))
        return !failed(err);
    const struct cursor_opts opts = { .classes.use_of = use_of, .is_silent = true };
    struct cursor *cursor = cursor_open(trace, &QUERY_ALL, &opts, err);
    const runnel_event *const *run;
    for (size_t count; cursor && (count = cursor_take(cursor, &run, err)) != 0;)
        symbols_observe(symbols, run, count, err);
    cursor_close(cursor);
    return !failed(err);
}
