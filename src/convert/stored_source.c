#include "convert/stored_source.h"

#include "base/file.h"
#include "trace/rules/rules.h"

#include <stdlib.h>

bool stored_source_begin(struct stored_source *stored, runnel_reader *reader, runnel_error *err)
{
    struct hub *hub = trace_hub(reader_trace(reader));
    const char *parent = temporary_parent();
    if (hub->request.key && !(hub->settings.copy_key = stored->key = packet_key_random(err)))
        return false;
    const char *rules = rules_named_path(trace_rules(reader_trace(reader)));
    snprintf(stored->rules_path, sizeof stored->rules_path, "%s", rules ? rules : "");
    temporary_sweep(parent);
    if (!temporary_make(&stored->folder, parent))
        return fail_errno(err, "make a temporary folder", parent);
    hub->settings.copy_folder = temporary_entry(stored->folder.path, "copy", stored->copy_folder);
    return true;
}

bool stored_source_update(struct stored_source *stored, runnel_reader *reader, runnel_error *err)
{
    struct hub *hub = trace_hub(reader_trace(reader));
    if (!hub->copies.count)
        error_set(err, RUNNEL_NOT_FOUND, "the source ended before it gave any packet");
    const char *below = hub_finish_copies(hub, err);
    if (below)
        snprintf(stored->path, sizeof stored->path, "%s/copy/%.8s", stored->folder.path, below);
    return !failed(err);
}

bool stored_source_finish(struct stored_source *stored, runnel_reader *reader, const struct notice_sink *sink,
                          runnel_error *err)
{
    struct hub *hub = trace_hub(reader_trace(reader));
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    runnel_reader_count(reader, &notice.report);
    if (failed(&notice.report) && failed(&hub->failure) && hub->copies.count)
        notice_send(sink, &notice, GRAVITY_ERROR);
    else if (failed(&notice.report))
        fail_with(err, &notice.report);
    return stored_source_update(stored, reader, err);
}

/* Damage and losses were told as the source was stored. */
static void pass_on_doubt(void *context, const runnel_notice *notice)
{
    const struct notice_sink *sink = context;
    if (notice->kind == RUNNEL_NOTICE_DOUBT && sink->handler)
        sink->handler(sink->context, notice);
}

runnel_reader *stored_source_open(struct stored_source *stored, const runnel_reader_opts *opts,
                                  runnel_error *err)
{
    runnel_reader_opts own = *opts;
    own.metadata_path = NULL;
    own.rules_path = *stored->rules_path ? stored->rules_path : NULL;
    stored->notices = (struct notice_sink){ opts->on_notice, opts->notice_context, false };
    own.on_notice = pass_on_doubt;
    own.notice_context = &stored->notices;
    own.flags &= ~(uint32_t)RUNNEL_STRICT;
    const char *path = stored->path;
    return reader_open_tuned(&path, 1, &own,
                             (struct trace_tuning){ .is_copy = true, .copy_key = stored->key }, err);
}

void stored_source_remove(const struct stored_source *stored)
{
    temporary_remove(&stored->folder);
}

void stored_source_free(struct stored_source *stored)
{
    packet_key_free(stored->key);
    stored->key = NULL;
}
