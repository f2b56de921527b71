#include "trace/resume.h"

#include "trace/cursor_private.h"

void trace_set_checkpoint_finder(struct trace *trace, checkpoint_finder *finder, void *context)
{
    trace->find_checkpoint = finder;
    trace->finder_context = context;
}

/* An analysis that asks for the trace's start has state of its own, which may not be in the checkpoint. The
 * system has already taken the state of a cut. */
bool cursor_resume(struct cursor *cursor, runnel_error *err)
{
    struct trace *trace = cursor->trace;
    if (!trace->find_checkpoint || !cursor->needs_history || cursor->wants_history ||
        cursor->opts.checkpoint || trace->catalog.cut_count ||
        time_clamp(cursor->query.range.begin) == INT64_MIN ||
        !trace->find_checkpoint(trace->finder_context, &cursor->query, &cursor->checkpoint,
                                &cursor->checkpoint_bytes))
        return true;
    cursor->opts.checkpoint = &cursor->checkpoint;
    cursor->system->ignores_losses_before = cursor->checkpoint.time;
    return system_load(cursor->system, &cursor->checkpoint, err);
}
