#include "clock_options.h"

#include "ctf/decode/clock.h"
#include "trace/time_bound.h"

static bool to_nanoseconds(struct wide offset, int64_t *nanoseconds, runnel_error *err)
{
    *nanoseconds = (int64_t)offset.low;
    return wide_fits_i64(offset) || fail(err, RUNNEL_USAGE, "the clock offset is more than 292 years");
}

static bool add_terminator(struct clock_options *options, runnel_error *err)
{
    return ARENA_APPEND(&options->arena, runnel_trace_offset, options->offsets, options->offset_count, err);
}

static bool add_offset(struct clock_options *options, const char *trace, struct wide nanoseconds,
                       runnel_error *err)
{
    runnel_trace_offset offset = { .trace = trace };
    if (!to_nanoseconds(nanoseconds, &offset.nanoseconds, err) ||
        (!options->offset_count && !add_terminator(options, err)) || !add_terminator(options, err))
        return false;
    options->offsets[options->offset_count - 2] = offset;
    return true;
}

bool clock_options_add(struct clock_options *options, const char *trace, int64_t seconds, int64_t nanoseconds,
                       runnel_error *err)
{
    return add_offset(options, trace,
                      wide_add(wide_scale(wide_from_i64(seconds), NS_PER_SECOND), wide_from_i64(nanoseconds)),
                      err);
}

/* A path may hold "=" itself, so the last one counts. */
static bool take_offset(struct clock_options *options, const char *text, uint64_t bare_unit,
                        struct wide *for_all, runnel_error *err)
{
    const char *equals = strrchr(text, '=');
    struct wide offset;
    if (!equals)
        return duration_parse(text, bare_unit, for_all, err);
    const char *trace = arena_copy(&options->arena, text, (size_t)(equals - text), err);
    return trace && duration_parse(equals + 1, bare_unit, &offset, err) &&
           add_offset(options, trace, offset, err);
}

bool take_offset_seconds(void *target, const char *text, runnel_error *err)
{
    struct clock_options *options = target;
    return take_offset(options, text, NS_PER_SECOND, &options->coarse, err);
}

bool take_offset_nanoseconds(void *target, const char *text, runnel_error *err)
{
    struct clock_options *options = target;
    return take_offset(options, text, 1, &options->fine, err);
}

bool clock_options_apply(const struct clock_options *options, runnel_reader_opts *opts, runnel_error *err)
{
    opts->clock_offsets = options->offsets;
    return to_nanoseconds(wide_add(options->coarse, options->fine), &opts->clock_offset_ns, err);
}

void clock_options_free(struct clock_options *options)
{
    arena_free(&options->arena);
}
