/* The viewer's side of lttng-relayd's live protocol, from 2.4 to 2.15. No reply is trusted: each has a time
 * limit, and every count and size in it a bound. */
#ifndef INPUT_LIVE_RELAY_H
#define INPUT_LIVE_RELAY_H

#include "base/arena.h"
#include "base/buffer.h"

#include <stdatomic.h>

enum { RELAY_NAME_BYTES = 256, RELAY_PATH_BYTES = 4097, RELAY_MOST_STREAMS = 1 << 16 };

/* net://HOST[:PORT][/host/TARGET/SESSION] */
struct relay_url {
    char relay[RELAY_NAME_BYTES + 16]; /* All before the path, as it was written. */
    char host[RELAY_NAME_BYTES], port[8];
    char target[RELAY_NAME_BYTES], session[RELAY_NAME_BYTES]; /* Empty if it names only the relay. */
    int family;
};

bool relay_is_url(const char *text);
bool relay_parse_url(const char *text, struct relay_url *url, runnel_error *err);

struct relay {
    struct relay_url url;
    uint64_t timeout;             /* In nanoseconds, for one reply; 0 for the default. */
    const atomic_bool *must_stop; /* Cuts the time limit short. May be NULL. */
    int socket;
    uint32_t minor; /* The version that both sides speak. */
};

struct relay_session {
    uint64_t id;
    uint32_t timer_microseconds, viewers, streams;
    const char *target, *name;
};

struct relay_sessions {
    struct arena arena;
    struct relay_session *items;
    size_t count;
};

struct relay_stream {
    uint64_t id, trace_id;
    bool is_metadata;
    char path[RELAY_PATH_BYTES], channel[RELAY_NAME_BYTES];
};

enum relay_answer {
    RELAY_FAILED, /* `err` is set. */
    RELAY_OK,
    RELAY_RETRY,
    RELAY_QUIET, /* The stream has no event before the index's `end_cycles`. */
    RELAY_GONE,
};

struct relay_index {
    uint64_t offset, bytes;
    uint64_t end_cycles, class_id;
    bool has_new_metadata, has_new_streams;
};

/* Connects, and agrees on a version. The members before `socket` must be set. Close it even on failure. */
bool relay_connect(struct relay *relay, runnel_error *err);
void relay_close(struct relay *relay);

/* Fills a zeroed list. A session that is not live has no timer. Free its arena. */
bool relay_list(struct relay *relay, struct relay_sessions *sessions, runnel_error *err);

/* Call it once, before attaching. */
bool relay_begin_viewing(struct relay *relay, runnel_error *err);

/* Each must be followed by `*count` calls of relay_take_stream(). */
enum relay_answer relay_attach(struct relay *relay, uint64_t session, uint32_t *count, runnel_error *err);
enum relay_answer relay_new_streams(struct relay *relay, uint64_t session, uint32_t *count,
                                    runnel_error *err);
bool relay_take_stream(struct relay *relay, struct relay_stream *stream, runnel_error *err);

enum relay_answer relay_next_index(struct relay *relay, uint64_t stream, struct relay_index *index,
                                   runnel_error *err);

/* Fetches up to `*size` bytes, and sets it to how many came. */
enum relay_answer relay_read_packet(struct relay *relay, uint64_t stream, uint64_t offset, uint8_t *to,
                                    size_t *size, runnel_error *err);

/* Appends what is new. RELAY_RETRY if nothing is. */
enum relay_answer relay_read_metadata(struct relay *relay, uint64_t stream, struct buffer *text,
                                      runnel_error *err);

/* From link.c. */

bool relay_dial(struct relay *relay, runnel_error *err);
bool relay_send(struct relay *relay, const void *bytes, size_t size, runnel_error *err);
bool relay_receive(struct relay *relay, void *bytes, size_t size, runnel_error *err);

/* When something that began at `start` has taken too long. */
uint64_t relay_deadline(const struct relay *relay, uint64_t start);

/* Fails at the relay's address, and returns RELAY_FAILED. */
COLD enum relay_answer relay_fail(const struct relay *relay, runnel_error *err, runnel_code code,
                                  const char *format, ...) PRINTF_LIKE(4);

#endif
