#include "clock_options.h"

#include "ctf/decode/clock.h"

static bool to_nanoseconds(int64_t seconds, int64_t nanoseconds, int64_t *sum, runnel_error *err)
{
    struct wide wide =
        wide_add(wide_scale(wide_from_i64(seconds), NS_PER_SECOND), wide_from_i64(nanoseconds));
    *sum = (int64_t)wide.low;
    return wide_fits_i64(wide) || fail(err, RUNNEL_USAGE, "the clock offset is more than 292 years");
}

static bool add_terminator(struct clock_options *options, runnel_error *err)
{
    return ARENA_APPEND(&options->arena, runnel_trace_offset, options->offsets, options->offset_count, err);
}

bool clock_options_add(struct clock_options *options, const char *trace, int64_t seconds, int64_t nanoseconds,
                       runnel_error *err)
{
    runnel_trace_offset offset = { .trace = trace };
    if (!to_nanoseconds(seconds, nanoseconds, &offset.nanoseconds, err) ||
        (!options->offset_count && !add_terminator(options, err)) || !add_terminator(options, err))
        return false;
    options->offsets[options->offset_count - 2] = offset;
    return true;
}

/* A path may hold "=" itself, so the last one counts. */
static bool take_offset(struct clock_options *options, const char *text, bool in_seconds, runnel_error *err)
{
    const char *equals = strrchr(text, '=');
    int64_t number;
    if (!equals)
        return take_i64(in_seconds ? &options->seconds : &options->nanoseconds, text, err);
    const char *trace = arena_copy(&options->arena, text, (size_t)(equals - text), err);
    return trace && take_i64(&number, equals + 1, err) &&
           clock_options_add(options, trace, in_seconds ? number : 0, in_seconds ? 0 : number, err);
}

bool take_offset_seconds(void *target, const char *text, runnel_error *err)
{
    return take_offset(target, text, true, err);
}

bool take_offset_nanoseconds(void *target, const char *text, runnel_error *err)
{
    return take_offset(target, text, false, err);
}

bool clock_options_apply(const struct clock_options *options, runnel_reader_opts *opts, runnel_error *err)
{
    opts->clock_offsets = options->offsets;
    return to_nanoseconds(options->seconds, options->nanoseconds, &opts->clock_offset_ns, err);
}

void clock_options_free(struct clock_options *options)
{
    arena_free(&options->arena);
}
