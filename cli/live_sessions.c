/* The list of a relay's sessions. */
#include "command.h"

#include "base/escape.h"
#include "input/live/relay.h"

#include <inttypes.h>

static bool share_name(const struct relay_session *a, const struct relay_session *b)
{
    return strcmp(a->target, b->target) == 0 && strcmp(a->name, b->name) == 0;
}

/* The relay lists each domain of a session as a session of its own. The line has babeltrace2's format. */
static void add_session(struct buffer *out, const struct relay *relay, const struct relay_sessions *sessions,
                        size_t index)
{
    const struct relay_session *session = &sessions->items[index];
    uint64_t streams = 0;
    uint32_t viewers = 0;
    for (size_t i = 0; i < sessions->count; i++) {
        if (!share_name(&sessions->items[i], session))
            continue;
        if (i < index)
            return;
        streams += sessions->items[i].streams;
        viewers = MAX(viewers, sessions->items[i].viewers);
    }
    buffer_printf(out, "%s/host/", relay->url.relay);
    escape_add_name(out, session->target);
    buffer_add_char(out, '/');
    escape_add_name(out, session->name);
    buffer_printf(out, " (timer = %" PRIu32 ", %" PRIu64 " stream(s), %" PRIu32 " client(s) connected)\n",
                  session->timer_microseconds, streams, viewers);
}

bool call_list_sessions(const struct call *call, runnel_error *err)
{
    struct relay relay = { .timeout = call->input.live.settings.relay_timeout, .socket = -1 };
    if (call->operands.count != 1 || !relay_is_url(call->operands.words[0]) ||
        (relay_parse_url(call->operands.words[0], &relay.url, err) && *relay.url.session))
        return false;
    struct relay_sessions sessions = { 0 };
    struct buffer text = { 0 };
    if (!failed(err) && relay_connect(&relay, err) && relay_list(&relay, &sessions, err))
        for (size_t i = 0; i < sessions.count; i++)
            add_session(&text, &relay, &sessions, i);
    relay_close(&relay);
    output_write_whole(call, &text, err);
    buffer_free(&text);
    arena_free(&sessions.arena);
    return true;
}
