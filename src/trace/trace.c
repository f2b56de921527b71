/* What a trace tells, and the notices of its cursors. */
#include "trace/trace_private.h"

#include "base/number.h"

const struct catalog *trace_catalog(const struct trace *trace)
{
    return &trace->catalog;
}

const struct layouts *trace_layouts(const struct trace *trace)
{
    return &trace->layouts;
}

const struct packet_key *trace_key(const struct trace *trace)
{
    return trace->key;
}

struct wide trace_clock_shift(const struct trace *trace)
{
    return trace->clock_shift;
}

const struct rules *trace_rules(const struct trace *trace)
{
    return &trace->rules;
}

uint32_t trace_flags(const struct trace *trace)
{
    return trace->flags;
}

unsigned trace_threads(const struct trace *trace)
{
    return trace->threads;
}

struct hub *trace_hub(const struct trace *trace)
{
    return trace->hub;
}

bool trace_is_one_pass(const struct trace *trace)
{
    for (size_t i = 0; !trace->hub && i < trace->catalog.file_count; i++)
        if (file_is_pipe(trace->catalog.files[i]))
            return true;
    return trace->hub != NULL;
}

bool trace_has_times(const struct trace *trace)
{
    for (size_t i = 0; i < trace->catalog.model_count; i++)
        for (size_t j = 0; j < trace->catalog.models[i]->stream_count; j++)
            if (trace->catalog.models[i]->streams[j]->clock)
                return true;
    return trace->hub && !trace->catalog.model_count;
}

uint64_t trace_size(const struct trace *trace)
{
    uint64_t total = 0;
    for (size_t i = 0; i < trace->catalog.file_count; i++)
        total = add_saturating(total, trace->catalog.files[i]->size);
    return total == SIZE_UNKNOWN ? 0 : total;
}

const runnel_losses *trace_losses(const struct trace *trace)
{
    return &trace->losses;
}

/* A notice is known by its kind and its place. One with no place has only its text. */
static bool was_given(struct trace *trace, const runnel_notice *notice)
{
    const runnel_error *report = &notice->report;
    runnel_error *err = &trace->notice_failure;
    struct buffer key = { 0 };
    buffer_add(&key, &report->offset, sizeof report->offset);
    buffer_printf(
        &key, "%d %s\n%s", notice->kind, report->file,
        report->offset == RUNNEL_NO_OFFSET || notice->kind == RUNNEL_NOTICE_IRREGULAR ? report->message : "");
    bool is_known = buffer_check(&key, err) && map_get(&trace->given_notices, key.data, key.size);
    const void *copy =
        is_known || failed(err) ? NULL : arena_copy(&trace->notice_arena, key.data, key.size, err);
    if (copy)
        map_put(&trace->given_notices, &trace->notice_arena, copy, key.size, copy, err);
    buffer_free(&key);
    return is_known;
}

void trace_notify(struct trace *trace, const runnel_notice *notice)
{
    runnel_losses *losses = &trace->losses;
    pthread_mutex_lock(&trace->lock);
    bool is_new = !trace->notifies_once || !was_given(trace, notice);
    if (is_new) {
        losses->errors += notice->severity == RUNNEL_ERROR;
        losses->damaged_bytes = add_saturating(losses->damaged_bytes, notice->bytes);
        losses->lost_packets = add_saturating(losses->lost_packets, notice->packets);
        losses->discarded_events = add_saturating(losses->discarded_events, notice->events);
    }
    pthread_mutex_unlock(&trace->lock);
    /* A strict reader fails with an error, so the handler does not get it too. */
    if (is_new && trace->on_notice && !(notice->severity == RUNNEL_ERROR && trace->flags & RUNNEL_STRICT))
        trace->on_notice(trace->notice_context, notice);
}

void trace_doubt(struct trace *trace, const char *format, ...)
{
    runnel_notice notice = notice_of(RUNNEL_NOTICE_DOUBT);
    va_list args;
    va_start(args, format);
    error_vset(&notice.report, RUNNEL_INVALID, format, args);
    va_end(args);
    notice.severity = RUNNEL_WARNING;
    trace_notify(trace, &notice);
}

void trace_notify_once(struct trace *trace)
{
    pthread_mutex_lock(&trace->lock);
    trace->notifies_once = !trace->repeats_notices;
    pthread_mutex_unlock(&trace->lock);
}

bool trace_check_notices(struct trace *trace, runnel_error *err)
{
    pthread_mutex_lock(&trace->lock);
    if (failed(&trace->notice_failure))
        fail_with(err, &trace->notice_failure);
    trace->notice_failure.code = RUNNEL_OK;
    pthread_mutex_unlock(&trace->lock);
    return !failed(err);
}

void trace_repeat_notices(struct trace *trace)
{
    pthread_mutex_lock(&trace->lock);
    trace->repeats_notices = true;
    trace->notifies_once = false;
    pthread_mutex_unlock(&trace->lock);
}

static void notify(void *trace, const runnel_notice *notice)
{
    trace_notify(trace, notice);
}

bool trace_excuse(struct trace *trace, runnel_error *err)
{
    if (!trace->excuses_names || err->code != RUNNEL_NOT_FOUND)
        return false;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_IRREGULAR);
    notice_report(&(struct notice_sink){ notify, trace, false }, &notice, GRAVITY_WARNING, "",
                  RUNNEL_NO_OFFSET, "so far, %s", err->message);
    *err = (runnel_error){ 0 };
    return true;
}

void trace_watch(struct trace *trace, runnel_progress_handler *handler, void *context,
                 atomic_ulong *kibibytes_read)
{
    trace->watch.handler = handler;
    trace->watch.context = context;
    trace->watch.total = trace_size(trace);
    trace->settings.kibibytes_read = kibibytes_read ? kibibytes_read : &trace->watch.kibibytes_read;
}

bool trace_tell_progress(const struct trace *trace, runnel_error *err)
{
    const struct watch *watch = &trace->watch;
    if (!watch->handler)
        return true;
    uint64_t bytes = (uint64_t)atomic_load_explicit(trace->settings.kibibytes_read, memory_order_relaxed)
                     << 10;
    return watch->handler(watch->context, watch->total ? MIN(bytes, watch->total) : bytes, watch->total) ||
           fail(err, RUNNEL_STOPPED, "the reading was stopped");
}
