/* The feed of net://. It attaches to an LTTng session, and fetches a stream's packets as they are needed. */
#include "base/suggest.h"
#include "input/live/live_stream.h"
#include "input/live/relay.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    PIECE_BYTES = 1 << 20,
    MOST_METADATA_REPLIES = 256, /* At one time. */
    MOST_HELD_BYTES = 1 << 30,   /* Of all the packets and the metadata that wait. */
    MOST_BYTES_AHEAD = 8 << 20,
    MOST_BYTES_AHEAD_IN_ALL = 64 << 20,
    MOST_ATTACHED = 64,
};

#define USUAL_RETRY (100 * MILLISECOND)
#define LONGEST_LAST_FETCH SECOND
#define LONGEST_TURN (100 * MILLISECOND)

struct remote_trace {
    uint64_t id, metadata_id;
    struct growing_trace *trace;
    bool has_metadata_stream;
    struct remote_trace *next_open; /* Among those that have one. */
};

struct remote_stream {
    struct remote_stream *next;
    uint64_t id;
    struct remote_trace *trace;
    struct live_stream *live_stream; /* NULL once it has ended. */
    bool must_wait;                  /* It had nothing, and is not asked again until the next poll. */
    uint64_t first_packet_time;
};

struct attached_session {
    struct feed feed;
    struct relay relay;
    uint64_t attached[MOST_ATTACHED]; /* Each domain, such as the kernel's, is a session to the relay. */
    size_t attached_count;
    struct map traces;
    struct remote_trace *open_traces;
    struct remote_stream *streams;
    size_t stream_count, metadata_bytes;
    struct relay_stream announced;
};

static bool has_room(struct attached_session *session, runnel_error *err)
{
    return session->feed.hub->held_bytes + session->metadata_bytes < MOST_HELD_BYTES ||
           relay_fail(&session->relay, err, RUNNEL_LIMIT,
                      "the packets and metadata that wait take more than the limit of %d MiB",
                      MOST_HELD_BYTES >> 20);
}

static void fetch_metadata(struct attached_session *session, struct remote_trace *remote, runnel_error *err)
{
    struct growing_trace *trace = remote->trace;
    for (int i = 0; remote->has_metadata_stream && i < MOST_METADATA_REPLIES && has_room(session, err); i++) {
        size_t before = trace->text.size;
        enum relay_answer answer =
            relay_read_metadata(&session->relay, remote->metadata_id, &trace->text, err);
        session->metadata_bytes += trace->text.size - before;
        remote->has_metadata_stream = answer != RELAY_GONE;
        if (answer != RELAY_OK)
            return;
        trace->is_stale = true;
    }
}

/* The path as messages show it, and within it the name as results do. */
static const char *spell(const struct attached_session *session, const char *leaf, struct buffer *path)
{
    buffer_printf(path, "%s/%s/%s", session->relay.url.relay, session->announced.path, leaf);
    const char *text = buffer_text(path);
    return path->exhausted ? text : text + strlen(session->relay.url.relay) + 1;
}

static struct remote_trace *find_trace(struct attached_session *session, runnel_error *err)
{
    struct hub *hub = session->feed.hub;
    struct remote_trace *remote = map_get(&session->traces, &session->announced.trace_id, sizeof(uint64_t));
    if (remote || !(remote = ARENA_NEW(&hub->catalog->arena, struct remote_trace, 1, err)))
        return remote;
    struct buffer path = { 0 };
    spell(session, "metadata", &path);
    remote->id = session->announced.trace_id;
    remote->trace = buffer_check(&path, err) ? hub_add_trace(hub, buffer_text(&path), "", err) : NULL;
    buffer_free(&path);
    bool ok = remote->trace &&
              map_put(&session->traces, &hub->catalog->arena, &remote->id, sizeof remote->id, remote, err);
    return ok ? remote : NULL;
}

static void add_metadata_stream(struct attached_session *session, struct remote_trace *remote)
{
    remote->metadata_id = session->announced.id;
    remote->has_metadata_stream = true;
    for (const struct remote_trace *open = session->open_traces; open; open = open->next_open)
        if (open == remote)
            return;
    remote->next_open = session->open_traces;
    session->open_traces = remote;
}

static void add_data_stream(struct attached_session *session, struct remote_trace *remote, runnel_error *err)
{
    for (const struct remote_stream *known = session->streams; known; known = known->next)
        if (known->id == session->announced.id)
            return;
    if (session->stream_count == RELAY_MOST_STREAMS) {
        relay_fail(&session->relay, err, RUNNEL_LIMIT, "the session has more than the limit of %d streams",
                   RELAY_MOST_STREAMS);
        return;
    }
    struct buffer path = { 0 };
    const char *name = spell(session, session->announced.channel, &path);
    struct remote_stream *stream = path.exhausted ? NULL : calloc(1, sizeof *stream);
    struct live_stream *live_stream =
        stream ? hub_add_live_stream(&session->feed, remote->trace, path.data, name, err) : NULL;
    buffer_free(&path);
    if (!live_stream) {
        free(stream);
        fail_memory(err);
        return;
    }
    *stream = (struct remote_stream){
        .next = session->streams, .id = session->announced.id, .trace = remote, .live_stream = live_stream
    };
    live_stream->user = session->streams = stream;
    session->stream_count++;
}

/* The relay drops the metadata of a process that has ended, so it is fetched at once. */
static void take_streams(struct attached_session *session, uint32_t count, runnel_error *err)
{
    struct relay_stream *announced = &session->announced;
    for (uint32_t i = 0; i < count && relay_take_stream(&session->relay, announced, err); i++) {
        struct remote_trace *remote = find_trace(session, err);
        if (remote && announced->is_metadata)
            add_metadata_stream(session, remote);
        else if (remote)
            add_data_stream(session, remote, err);
    }
    for (struct remote_trace *open = session->open_traces; count && open; open = open->next_open)
        fetch_metadata(session, open, err);
}

static void fetch_streams(struct attached_session *session, runnel_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < session->attached_count && !failed(err); i++) {
        uint32_t count;
        if (relay_new_streams(&session->relay, session->attached[i], &count, err) != RELAY_GONE)
            session->attached[kept++] = session->attached[i];
        take_streams(session, count, err);
    }
    session->attached_count = kept;
}

static void fetch_bytes(struct attached_session *session, struct remote_stream *stream,
                        const struct relay_index *index, runnel_error *err)
{
    struct relay *relay = &session->relay;
    uint64_t start = monotonic_now();
    for (uint64_t done = 0; done < index->bytes && has_room(session, err) && !failed(err);) {
        size_t size = (size_t)MIN(index->bytes - done, (uint64_t)PIECE_BYTES);
        uint8_t *to = live_stream_reserve(stream->live_stream, size, err);
        enum relay_answer answer =
            to ? relay_read_packet(relay, stream->id, index->offset + done, to, &size, err) : RELAY_FAILED;
        if (answer == RELAY_OK) {
            live_stream_grow(stream->live_stream, size);
            start = (done + size) / PIECE_BYTES > done / PIECE_BYTES ? monotonic_now() : start;
            done += size;
        }
        if (answer == RELAY_GONE || (done < index->bytes && monotonic_now() >= relay_deadline(relay, start)))
            relay_fail(relay, err, RUNNEL_IO, "the relay announced a packet, but does not send it");
        if (answer == RELAY_RETRY && !failed(err)) {
            fetch_metadata(session, stream->trace, err);
            fetch_streams(session, err);
            pause_for(MILLISECOND);
        }
    }
}

static void note_quiet(struct attached_session *session, struct live_stream *live_stream,
                       const struct relay_index *index, runnel_error *err)
{
    const struct model *model =
        trace_refresh(session->feed.hub, live_stream->trace, err) ? live_stream->trace->trace.model : NULL;
    const struct stream_class *cls = model ? model_stream(model, index->class_id) : NULL;
    if (cls && cls->clock)
        live_stream->quiet_until = clock_time(
            cls->clock, hub_clock_shift(session->feed.hub, live_stream->file->folder), index->end_cycles);
}

/* False if there was no packet. */
static bool fetch_packet(struct attached_session *session, struct remote_stream *stream, runnel_error *err)
{
    struct relay_index index;
    enum relay_answer answer = relay_next_index(&session->relay, stream->id, &index, err);
    if (answer == RELAY_FAILED)
        return false;
    stream->must_wait = answer != RELAY_OK;
    if (index.has_new_metadata || answer == RELAY_GONE)
        fetch_metadata(session, stream->trace, err);
    if (index.has_new_streams)
        fetch_streams(session, err);
    if (answer == RELAY_OK) {
        fetch_bytes(session, stream, &index, err);
        stream->first_packet_time = stream->first_packet_time ? stream->first_packet_time : monotonic_now();
    } else if (answer == RELAY_QUIET) {
        note_quiet(session, stream->live_stream, &index, err);
    } else if (answer == RELAY_GONE) {
        stream->live_stream->is_whole = true;
        stream->live_stream = NULL;
    }
    return answer == RELAY_OK && !failed(err);
}

static void want_packet(struct feed *feed, struct live_stream *live_stream, runnel_error *err)
{
    struct remote_stream *stream = live_stream->user;
    if (!stream->must_wait)
        fetch_packet((struct attached_session *)feed, stream, err);
}

static void explain_absence(struct attached_session *session, const struct relay_sessions *sessions,
                            runnel_error *err)
{
    const struct relay_url *url = &session->relay.url;
    struct suggestion suggestion = { .typed = url->session };
    for (size_t i = 0; i < sessions->count; i++) {
        const struct relay_session *other = &sessions->items[i];
        if (strcmp(other->name, url->session) != 0)
            suggest(&suggestion, other->name);
        else if (strcmp(other->target, url->target) != 0)
            relay_fail(&session->relay, err, RUNNEL_NOT_FOUND,
                       "the session \"%s\" is of the host \"%s\", not \"%s\"", url->session, other->target,
                       url->target);
    }
    const char *hint = suggestion_hint(&suggestion);
    relay_fail(&session->relay, err, RUNNEL_NOT_FOUND, "the host \"%s\" has no live session \"%s\"%s",
               url->target, url->session,
               *hint ? hint : "; give the relay's address alone for a list, or the follow option to wait");
}

static void attach(struct attached_session *session, runnel_error *err)
{
    const struct live_settings *settings = &session->feed.hub->settings;
    const struct relay_url *url = &session->relay.url;
    struct relay_sessions sessions = { 0 };
    relay_list(&session->relay, &sessions, err);
    for (size_t i = 0; i < sessions.count && session->attached_count < MOST_ATTACHED && !failed(err); i++) {
        const struct relay_session *found = &sessions.items[i];
        uint32_t count;
        if (strcmp(found->name, url->session) != 0 || strcmp(found->target, url->target) != 0 ||
            relay_attach(&session->relay, found->id, &count, err) != RELAY_OK)
            continue;
        session->attached[session->attached_count++] = found->id;
        /* Once in each period of the live timer, every stream sends a packet or a beacon that says it is
         * idle. One that does not is broken. */
        session->feed.order_wait = 3 * (uint64_t)found->timer_microseconds * 1000 + 2 * SECOND;
        take_streams(session, count, err);
    }
    if (!session->attached_count && !settings->follows && !settings->session_is_optional)
        explain_absence(session, &sessions, err);
    arena_free(&sessions.arena);
}

/* Packets are fetched ahead of need. Otherwise each of them in turn would wait for a silent stream. */
static bool is_hungry(const struct live_stream *live_stream)
{
    bool needs_more = live_stream->passed == live_stream->file->size ||
                      live_stream->looked_ahead == live_stream->file->size;
    return (live_stream->state == LIVE_STREAM_IDLE && needs_more) ||
           (live_stream->held.size < MOST_BYTES_AHEAD &&
            live_stream->feed->hub->held_bytes < MOST_BYTES_AHEAD_IN_ALL);
}

static void poll_stream(struct attached_session *session, struct remote_stream *stream, runnel_error *err)
{
    const struct hub *hub = session->feed.hub;
    const uint64_t start = monotonic_now();
    if (!stream->trace->trace->text.size && stream->first_packet_time && !hub->must_stop &&
        start >= relay_deadline(&session->relay, stream->first_packet_time))
        relay_fail(&session->relay, err, RUNNEL_IO, "the relay sends packets, but not their metadata");
    stream->must_wait = false;
    while (stream->live_stream && is_hungry(stream->live_stream) && fetch_packet(session, stream, err) &&
           monotonic_now() - start < LONGEST_TURN)
        continue;
}

/* At the stop, takes the packets that the relay holds. It does not tell how many there are. */
static void fetch_rest(struct attached_session *session, runnel_error *err)
{
    const struct hub *hub = session->feed.hub;
    const uint64_t deadline = monotonic_now() + LONGEST_LAST_FETCH;
    for (struct remote_stream *stream = session->streams; stream && !failed(err); stream = stream->next) {
        struct relay_index index;
        while (stream->live_stream && !stream->must_wait && stream->live_stream->state != LIVE_STREAM_DONE &&
               hub->held_bytes < MOST_BYTES_AHEAD_IN_ALL && monotonic_now() < deadline &&
               fetch_packet(session, stream, err))
            continue;
        if (!stream->live_stream || stream->must_wait || stream->live_stream->state == LIVE_STREAM_DONE ||
            failed(err) || relay_next_index(&session->relay, stream->id, &index, err) != RELAY_OK)
            continue;
        runnel_notice notice = notice_of(RUNNEL_NOTICE_DAMAGE);
        notice.bytes = index.bytes;
        notice_report(&hub->request.sink, &notice, GRAVITY_ERROR, stream->live_stream->path, RUNNEL_NO_OFFSET,
                      "reading stopped behind the relay, which holds at least %" PRIu64 " more bytes",
                      index.bytes);
    }
}

static void forget_ended(struct attached_session *session)
{
    for (struct remote_stream **link = &session->streams, *stream; (stream = *link);) {
        if (stream->live_stream) {
            link = &stream->next;
            continue;
        }
        *link = stream->next;
        session->stream_count--;
        free(stream);
    }
    for (struct remote_trace **link = &session->open_traces, *remote; (remote = *link);)
        if (remote->has_metadata_stream)
            link = &remote->next_open;
        else
            *link = remote->next_open;
}

static void poll_session(struct feed *feed, int milliseconds, runnel_error *err)
{
    struct attached_session *session = (struct attached_session *)feed;
    const struct live_settings *settings = &feed->hub->settings;
    (void)milliseconds;
    if (!session->attached_count && !session->streams && settings->follows)
        attach(session, err);
    fetch_streams(session, err);
    for (struct remote_trace *remote = session->open_traces; remote; remote = remote->next_open)
        fetch_metadata(session, remote, err);
    for (struct remote_stream *stream = session->streams; stream && !failed(err); stream = stream->next)
        if (stream->live_stream)
            poll_stream(session, stream, err);
    if (feed->hub->stop_time)
        fetch_rest(session, err);
    forget_ended(session);
    feed->has_ended = !session->attached_count && !session->streams && !settings->follows;
    feed->due = monotonic_now() + (settings->relay_retry ? settings->relay_retry : USUAL_RETRY);
}

static void close_session(struct feed *feed)
{
    struct attached_session *session = (struct attached_session *)feed;
    for (struct remote_stream *stream = session->streams; stream; stream = stream->next)
        stream->live_stream = NULL;
    forget_ended(session);
    relay_close(&session->relay);
    free(session);
}

static const struct feed_kind kind = { .poll = poll_session, .want = want_packet, .close = close_session };

bool session_open(struct hub *hub, const char *url, runnel_error *err)
{
    struct attached_session *session = hub_add_feed(hub, &kind, sizeof *session, 0, err);
    if (!session)
        return false;
    struct relay *relay = &session->relay;
    *relay =
        (struct relay){ .timeout = hub->settings.relay_timeout, .must_stop = &hub->must_stop, .socket = -1 };
    if (relay_parse_url(url, &relay->url, err) && !*relay->url.session)
        relay_fail(relay, err, RUNNEL_USAGE,
                   "name a session, as in %s/host/TARGET/SESSION; \"runnel %s\" lists them", relay->url.relay,
                   relay->url.relay);
    if (!failed(err) && relay_connect(relay, err) && relay_begin_viewing(relay, err))
        attach(session, err);
    return !failed(err);
}
