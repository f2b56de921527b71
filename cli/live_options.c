/* The options for sources that grow. */
#include "live.h"

#include "babeltrace/params.h"

#include <inttypes.h>

static bool take_u32(void *target, const char *text, runnel_error *err)
{
    uint64_t number;
    if (!take_u64(&number, text, err))
        return false;
    *(uint32_t *)target = (uint32_t)number;
    return (number && number <= UINT32_MAX) ||
           fail(err, RUNNEL_USAGE, "expected from 1 to %" PRIu32, UINT32_MAX);
}

static bool take_order_wait(void *target, const char *text, runnel_error *err)
{
    uint64_t wait;
    if (!parse_wait(text, MILLISECOND, &wait, err))
        return false;
    *(uint32_t *)target = (uint32_t)MIN((wait + MILLISECOND - 1) / MILLISECOND, UINT32_MAX);
    return true;
}

static bool take_retry(void *target, const char *text, runnel_error *err)
{
    return parse_wait(strcmp(text, "0") == 0 ? "1" : text, MILLISECOND / 1000, target, err);
}

static bool take_timeout(void *target, const char *text, runnel_error *err)
{
    return parse_wait(text, SECOND, target, err);
}

bool take_session_action(void *target, const char *text, runnel_error *err)
{
    enum { FAIL, END, CONTINUE };
    struct live_options *options = target;
    size_t action;
    if (!choose_word(text, (const char *const[]){ "fail", "end", "continue", NULL }, &action, err))
        return false;
    options->settings.session_is_optional = action == END;
    options->follows |= action == CONTINUE;
    return true;
}

static bool take_parameters(void *target, const char *text, runnel_error *err)
{
    struct arena arena = { 0 };
    for (struct param param; param_next(&text, &arena, &param, err);) {
        if (param.text && strcmp(param.name, "session-not-found-action") == 0)
            take_session_action(target, param.text, err);
        else
            error_set(err, RUNNEL_USAGE, "the only parameter of this command is session-not-found-action");
    }
    arena_free(&arena);
    return !failed(err);
}

#define AT(member) OPTION_TARGET(struct live_options, member)

static const struct cli_option options_table[] = {
    { 0, "follow", NULL, "keep reading as the trace grows, until Ctrl-C; with net://, wait for the session",
      take_flag, AT(follows) },
    { 0, "baud", "RATE", "the speed of a serial device; by default it is left as it is", take_u32, AT(baud) },
    { 0, "order-wait", "DURATION",
      "how long an event waits for earlier ones of idle streams, such as 500ms; a bare number is in ms",
      take_order_wait, AT(order_wait_ms) },
    { 0, "retry-duration", "DURATION",
      "how often to ask a relay that has nothing new; 100ms by default; a bare number is in us", take_retry,
      AT(settings.relay_retry) },
    { 0, "relay-timeout", "DURATION", "how long a relay may take to answer; 10s by default", take_timeout,
      AT(settings.relay_timeout) },
    { 'p', "params", "PARAMS",
      "as in babeltrace2: session-not-found-action=fail (the default), end or continue", take_parameters,
      WHOLE_SETTINGS },
};

struct option_group live_option_group(struct live_options *options)
{
    return (struct option_group){ "Streaming", options_table, COUNT_OF(options_table), options };
}
