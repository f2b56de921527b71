/* Requests and replies are packed big-endian integers, whose widths are given here as strings of digits. */
#include "input/live/relay.h"

#include "base/limits.h"

#include <inttypes.h>

enum command {
    CONNECT = 1,
    LIST_SESSIONS,
    ATTACH_SESSION,
    GET_NEXT_INDEX,
    GET_PACKET,
    GET_METADATA,
    GET_NEW_STREAMS,
    CREATE_SESSION,
};

enum {
    MAJOR = 2,
    OLDEST_MINOR = 4,
    CTF2_MINOR = 15, /* Sessions say their format, and their names have lengths. */
    COMMAND_CONNECTION = 1,
    SEEK_LAST = 2,
    FLAG_NEW_METADATA = 1,
    FLAG_NEW_STREAMS = 2,
    OLD_TARGET_BYTES = 64,
    OLD_NAME_BYTES = 255,
    MOST_SESSIONS = 1 << 13,
    MOST_MESSAGE_BYTES = 64,
    METADATA_STEP = 1 << 20,
};

/* What a reply's status means, from 1. */
struct meaning {
    enum relay_answer answer;
    const char *failure;
};

static size_t pack(uint8_t *to, const char *widths, const uint64_t *numbers)
{
    size_t size = 0;
    for (; *widths; widths++, numbers++)
        for (int left = *widths - '0'; left--;)
            to[size++] = (uint8_t)(*numbers >> 8 * left);
    return size;
}

static bool ask(struct relay *relay, enum command command, const char *widths, const uint64_t *numbers,
                runnel_error *err)
{
    enum { HEADER_BYTES = 16 };
    uint8_t bytes[MOST_MESSAGE_BYTES];
    size_t size = pack(bytes + HEADER_BYTES, widths, numbers);
    pack(bytes, "844", (const uint64_t[]){ size, command, 0 });
    return relay_send(relay, bytes, HEADER_BYTES + size, err);
}

static bool hear(struct relay *relay, const char *widths, uint64_t *numbers, runnel_error *err)
{
    uint8_t bytes[MOST_MESSAGE_BYTES] = { 0 };
    size_t size = 0;
    for (const char *width = widths; *width; width++)
        size += (size_t)(*width - '0');
    relay_receive(relay, bytes, size, err);
    for (const uint8_t *from = bytes; *widths; widths++, numbers++) {
        *numbers = 0;
        for (int left = *widths - '0'; left--;)
            *numbers = *numbers << 8 | *from++;
    }
    return !failed(err);
}

/* Reads a name from the relay. Its control characters are replaced, since it may reach a terminal. */
static bool hear_text(struct relay *relay, char *to, size_t size, runnel_error *err)
{
    if (!relay_receive(relay, to, size, err))
        return false;
    for (to[size] = '\0'; *to; to++)
        if ((unsigned char)*to < ' ' || *to == '\x7F')
            *to = '?';
    return true;
}

static enum relay_answer interpret(struct relay *relay, const char *request, uint64_t status,
                                   const struct meaning *meanings, size_t count, runnel_error *err)
{
    if (!status || status > count)
        return relay_fail(relay, err, RUNNEL_INVALID,
                          "asked for %s, the relay gave the unknown status %" PRIu64, request, status);
    const struct meaning *meaning = &meanings[status - 1];
    if (meaning->answer == RELAY_FAILED)
        relay_fail(relay, err, RUNNEL_IO, "asked for %s, the relay refused%s", request,
                   meaning->failure ? meaning->failure : "; its log may say why");
    return meaning->answer;
}

static bool is_within(struct relay *relay, uint64_t number, uint64_t most, const char *what,
                      runnel_error *err)
{
    return number <= most ||
           relay_fail(relay, err, RUNNEL_LIMIT,
                      "the relay announces %" PRIu64 " %s; at most %" PRIu64 " can be taken", number, what,
                      most);
}

bool relay_connect(struct relay *relay, runnel_error *err)
{
    uint64_t reply[4];
    if (!relay_dial(relay, err) ||
        !ask(relay, CONNECT, "8444", (const uint64_t[]){ UINT64_MAX, MAJOR, CTF2_MINOR, COMMAND_CONNECTION },
             err) ||
        !hear(relay, "8444", reply, err))
        return false;
    relay->minor = (uint32_t)MIN(reply[2], (uint64_t)CTF2_MINOR);
    return (reply[1] == MAJOR && reply[2] >= OLDEST_MINOR) ||
           relay_fail(relay, err, RUNNEL_UNSUPPORTED,
                      "this is not a relay's live port: it gives the version %" PRIu64 ".%" PRIu64
                      ", not 2.4 or a later 2.x",
                      reply[1], reply[2]);
}

static const char *hear_name(struct relay *relay, uint64_t size, struct arena *arena, runnel_error *err)
{
    char name[RELAY_NAME_BYTES];
    bool ok = is_within(relay, size, sizeof name - 1, "bytes of a name", err) &&
              hear_text(relay, name, (size_t)size, err);
    return ok ? arena_strdup(arena, name, err) : NULL;
}

/* The format is not needed: the metadata says what it is. */
static bool hear_session(struct relay *relay, struct relay_session *session, struct arena *arena,
                         runnel_error *err)
{
    uint64_t reply[7] = { [4] = OLD_TARGET_BYTES, [5] = OLD_NAME_BYTES };
    if (!hear(relay, relay->minor >= CTF2_MINOR ? "8444444" : "8444", reply, err))
        return false;
    *session = (struct relay_session){ .id = reply[0],
                                       .timer_microseconds = (uint32_t)reply[1],
                                       .viewers = (uint32_t)reply[2],
                                       .streams = (uint32_t)reply[3] };
    session->target = hear_name(relay, reply[4], arena, err);
    session->name = hear_name(relay, reply[5], arena, err);
    return !failed(err);
}

bool relay_list(struct relay *relay, struct relay_sessions *sessions, runnel_error *err)
{
    uint64_t count;
    if (!ask(relay, LIST_SESSIONS, "", NULL, err) || !hear(relay, "4", &count, err) ||
        !is_within(relay, count, MOST_SESSIONS, "sessions", err))
        return false;
    for (struct relay_session session; count-- && hear_session(relay, &session, &sessions->arena, err);)
        if (!ARENA_PUSH(&sessions->arena, sessions->items, sessions->count, session, err))
            return false;
    return !failed(err);
}

bool relay_begin_viewing(struct relay *relay, runnel_error *err)
{
    static const struct meaning meanings[] = { { RELAY_OK, NULL }, { RELAY_FAILED, NULL } };
    uint64_t status;
    return ask(relay, CREATE_SESSION, "", NULL, err) && hear(relay, "4", &status, err) &&
           interpret(relay, "a viewer's session", status, meanings, COUNT_OF(meanings), err);
}

static enum relay_answer hear_streams(struct relay *relay, const char *request,
                                      const struct meaning *meanings, size_t meaning_count, uint32_t *count,
                                      runnel_error *err)
{
    uint64_t reply[2];
    *count = 0;
    enum relay_answer answer = hear(relay, "44", reply, err)
                                   ? interpret(relay, request, reply[0], meanings, meaning_count, err)
                                   : RELAY_FAILED;
    if (answer != RELAY_OK)
        return answer;
    if (!is_within(relay, reply[1], RELAY_MOST_STREAMS, "streams", err))
        return RELAY_FAILED;
    *count = (uint32_t)reply[1];
    return RELAY_OK;
}

enum relay_answer relay_attach(struct relay *relay, uint64_t session, uint32_t *count, runnel_error *err)
{
    static const struct meaning meanings[] = {
        { RELAY_OK, NULL },     { RELAY_FAILED, ": another viewer is attached, and it allows only one" },
        { RELAY_GONE, NULL },   { RELAY_FAILED, ": it is not live; create it with \"lttng create --live\"" },
        { RELAY_FAILED, NULL }, { RELAY_FAILED, NULL },
    };
    ask(relay, ATTACH_SESSION, "884", (const uint64_t[]){ session, 0, SEEK_LAST }, err);
    return hear_streams(relay, "the session", meanings, COUNT_OF(meanings), count, err);
}

enum relay_answer relay_new_streams(struct relay *relay, uint64_t session, uint32_t *count, runnel_error *err)
{
    static const struct meaning meanings[] = {
        { RELAY_OK, NULL },
        { RELAY_RETRY, NULL },
        { RELAY_FAILED, NULL },
        { RELAY_GONE, NULL },
    };
    ask(relay, GET_NEW_STREAMS, "8", &session, err);
    return hear_streams(relay, "new streams", meanings, COUNT_OF(meanings), count, err);
}

bool relay_take_stream(struct relay *relay, struct relay_stream *stream, runnel_error *err)
{
    uint64_t reply[3];
    if (!hear(relay, "884", reply, err))
        return false;
    stream->id = reply[0];
    stream->trace_id = reply[1];
    stream->is_metadata = reply[2] != 0;
    return hear_text(relay, stream->path, sizeof stream->path - 1, err) &&
           hear_text(relay, stream->channel, sizeof stream->channel - 1, err);
}

enum relay_answer relay_next_index(struct relay *relay, uint64_t stream, struct relay_index *index,
                                   runnel_error *err)
{
    static const struct meaning meanings[] = {
        { RELAY_OK, NULL },     { RELAY_RETRY, NULL }, { RELAY_GONE, NULL },
        { RELAY_FAILED, NULL }, { RELAY_QUIET, NULL }, { RELAY_RETRY, NULL },
    };
    enum { OFFSET, PACKET_BITS, CONTENT_BITS, BEGIN, END, DISCARDED, CLASS_ID, STATUS, FLAGS, COUNT };
    uint64_t reply[COUNT];
    if (!ask(relay, GET_NEXT_INDEX, "8", &stream, err) || !hear(relay, "888888844", reply, err))
        return RELAY_FAILED;
    *index = (struct relay_index){
        .offset = reply[OFFSET],
        .bytes = reply[PACKET_BITS] / 8,
        .end_cycles = reply[END],
        .class_id = reply[CLASS_ID],
        .has_new_metadata = reply[FLAGS] & FLAG_NEW_METADATA,
        .has_new_streams = reply[FLAGS] & FLAG_NEW_STREAMS,
    };
    enum relay_answer answer =
        interpret(relay, "the next packet", reply[STATUS], meanings, COUNT_OF(meanings), err);
    if (answer != RELAY_OK)
        return answer;
    if (!index->bytes || reply[PACKET_BITS] % 8 || reply[CONTENT_BITS] > reply[PACKET_BITS])
        return relay_fail(relay, err, RUNNEL_INVALID,
                          "the relay announces an impossible packet: %" PRIu64 " bits of content in %" PRIu64,
                          reply[CONTENT_BITS], reply[PACKET_BITS]);
    return is_within(relay, index->bytes, LIMIT_EVENT_BYTES, "bytes of a packet", err) ? RELAY_OK
                                                                                       : RELAY_FAILED;
}

enum relay_answer relay_read_packet(struct relay *relay, uint64_t stream, uint64_t offset, uint8_t *to,
                                    size_t *size, runnel_error *err)
{
    static const struct meaning meanings[] = {
        { RELAY_OK, NULL },
        { RELAY_RETRY, NULL },
        { RELAY_FAILED, NULL },
        { RELAY_GONE, NULL },
    };
    enum { STATUS, SIZE, FLAGS, COUNT, STATUS_ERROR = 3 };
    uint64_t reply[COUNT];
    if (!ask(relay, GET_PACKET, "884", (const uint64_t[]){ stream, offset, *size }, err) ||
        !hear(relay, "444", reply, err))
        return RELAY_FAILED;
    /* Older relays refuse to give a packet until the viewer has fetched the new metadata or streams that the
     * flags announce. */
    if (reply[STATUS] == STATUS_ERROR && (reply[FLAGS] & (FLAG_NEW_METADATA | FLAG_NEW_STREAMS)))
        return RELAY_RETRY;
    enum relay_answer answer =
        interpret(relay, "a packet's bytes", reply[STATUS], meanings, COUNT_OF(meanings), err);
    if (answer != RELAY_OK)
        return answer;
    if (!reply[SIZE] || reply[SIZE] > *size)
        return relay_fail(relay, err, RUNNEL_INVALID,
                          "asked for %zu bytes of a packet, the relay announces %" PRIu64, *size,
                          reply[SIZE]);
    *size = (size_t)reply[SIZE];
    return relay_receive(relay, to, *size, err) ? RELAY_OK : RELAY_FAILED;
}

enum relay_answer relay_read_metadata(struct relay *relay, uint64_t stream, struct buffer *text,
                                      runnel_error *err)
{
    /* An error is how the relay says that a trace has ended. */
    static const struct meaning meanings[] = { { RELAY_OK, NULL },
                                               { RELAY_RETRY, NULL },
                                               { RELAY_GONE, NULL } };
    uint64_t reply[2];
    if (!ask(relay, GET_METADATA, "8", &stream, err) || !hear(relay, "84", reply, err))
        return RELAY_FAILED;
    enum relay_answer answer = interpret(relay, "metadata", reply[1], meanings, COUNT_OF(meanings), err);
    if (answer != RELAY_OK)
        return answer;
    if (!is_within(relay, reply[0], LIMIT_METADATA_BYTES - text->size, "more bytes of metadata", err))
        return RELAY_FAILED;
    for (size_t left = (size_t)reply[0], step; left; left -= step) {
        step = MIN(left, (size_t)METADATA_STEP);
        char *to = buffer_reserve(text, step);
        if (!buffer_check(text, err) || !relay_receive(relay, to, step, err))
            return RELAY_FAILED;
        text->size += step;
    }
    return reply[0] ? RELAY_OK : RELAY_RETRY;
}
