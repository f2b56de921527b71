/* A relay's address, and a connection to it that never waits for long. */
#include "input/live/relay.h"

#include "base/text.h"
#include "rt/timing.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* The time limit applies to each piece of this size, so a slow link does not time out. */
enum { PIECE_BYTES = 64 << 10, TICK_MILLISECONDS = 50 };

#define USUAL_TIMEOUT (10 * SECOND)
#define TIMEOUT_AFTER_STOP (2 * SECOND)

static const struct scheme {
    const char *text;
    int family;
} schemes[] = { { "net://", AF_UNSPEC }, { "net4://", AF_INET }, { "net6://", AF_INET6 } };

static const struct scheme *scheme_of(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (starts_with(text, schemes[i].text))
            return &schemes[i];
    return NULL;
}

bool relay_is_url(const char *text)
{
    return scheme_of(text) != NULL;
}

static bool skip(const char **text, const char *word)
{
    bool matches = starts_with(*text, word);
    *text += matches ? strlen(word) : 0;
    return matches;
}

static bool take_until(const char **text, const char *stops, char *to, size_t room)
{
    size_t size = strcspn(*text, stops);
    if (!size || size >= room)
        return false;
    memcpy(to, *text, size);
    to[size] = '\0';
    *text += size;
    return true;
}

static bool take_address(const char **text, struct relay_url *url)
{
    bool has_brackets = skip(text, "[");
    if (!take_until(text, has_brackets ? "]" : ":/", url->host, sizeof url->host) ||
        (has_brackets && !skip(text, "]")) ||
        (skip(text, ":") && !take_until(text, "/", url->port, sizeof url->port)))
        return false;
    unsigned long port = strtoul(url->port, NULL, 10);
    return !url->port[strspn(url->port, "0123456789")] && port && port <= UINT16_MAX;
}

static bool take_session(const char *text, struct relay_url *url)
{
    if (skip(&text, "/host/") &&
        !(take_until(&text, "/", url->target, sizeof url->target) && skip(&text, "/") &&
          take_until(&text, "/", url->session, sizeof url->session)))
        return false;
    skip(&text, "/");
    return !*text;
}

bool relay_parse_url(const char *text, struct relay_url *url, runnel_error *err)
{
    const struct scheme *scheme = scheme_of(text);
    const char *rest = text + strlen(scheme->text);
    *url = (struct relay_url){ .port = "5344", .family = scheme->family };
    if (take_address(&rest, url) && take_session(rest, url)) {
        snprintf(url->relay, sizeof url->relay, "%.*s", (int)(rest - text), text);
        return true;
    }
    return fail_in_file(err, text, RUNNEL_USAGE,
                        "expected net://RELAY[:PORT]/host/TARGET/SESSION, or net://RELAY[:PORT] alone");
}

enum relay_answer relay_fail(const struct relay *relay, runnel_error *err, runnel_code code,
                             const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_vset(err, code, format, args);
    va_end(args);
    error_locate(err, relay->url.relay, RUNNEL_NO_OFFSET);
    return RELAY_FAILED;
}

uint64_t relay_deadline(const struct relay *relay, uint64_t start)
{
    uint64_t timeout = relay->timeout ? relay->timeout : USUAL_TIMEOUT;
    return start + (relay->must_stop && *relay->must_stop ? MIN(timeout, TIMEOUT_AFTER_STOP) : timeout);
}

static bool is_in_time(const struct relay *relay, uint64_t start, runnel_error *err)
{
    uint64_t now = monotonic_now();
    return now < relay_deadline(relay, start) ||
           relay_fail(relay, err, RUNNEL_IO, "the relay has not answered in %.1f s",
                      (double)(now - start) / SECOND);
}

static bool await(struct relay *relay, short events, uint64_t start, runnel_error *err)
{
    while (poll(&(struct pollfd){ .fd = relay->socket, .events = events }, 1, TICK_MILLISECONDS) <= 0)
        if (!is_in_time(relay, start, err))
            return false;
    return true;
}

static bool dial(struct relay *relay, const struct addrinfo *address, runnel_error *err)
{
    const int yes = 1;
    int status = 0;
    relay->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (relay->socket < 0 ||
        (connect(relay->socket, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
        status = errno;
    else if (await(relay, POLLOUT, monotonic_now(), err))
        getsockopt(relay->socket, SOL_SOCKET, SO_ERROR, &status, &(socklen_t){ sizeof status });
    if (status)
        relay_fail(relay, err, RUNNEL_IO,
                   "cannot connect: %s; is lttng-relayd running, with its live port here?", strerror(status));
    if (failed(err))
        relay_close(relay);
    else
        setsockopt(relay->socket, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    return !failed(err);
}

bool relay_dial(struct relay *relay, runnel_error *err)
{
    const struct addrinfo hints = { .ai_family = relay->url.family,
                                    .ai_socktype = SOCK_STREAM,
                                    .ai_flags = AI_NUMERICSERV };
    struct addrinfo *found;
    relay->socket = -1;
    int status = getaddrinfo(relay->url.host, relay->url.port, &hints, &found);
    if (status)
        return relay_fail(relay, err, RUNNEL_IO, "cannot find the host: %s", gai_strerror(status));
    runnel_error failure = { 0 };
    for (const struct addrinfo *address = found; address && relay->socket < 0; address = address->ai_next) {
        failure = (runnel_error){ 0 };
        dial(relay, address, &failure);
    }
    freeaddrinfo(found);
    return relay->socket >= 0 || fail_with(err, &failure);
}

void relay_close(struct relay *relay)
{
    if (relay->socket >= 0)
        close(relay->socket);
    relay->socket = -1;
}

static bool go_on(struct relay *relay, ssize_t moved, short events, uint64_t start, runnel_error *err)
{
    if (moved > 0 || (moved < 0 && errno == EINTR))
        return true;
    if (moved < 0 && errno == EAGAIN)
        return await(relay, events, start, err);
    if (!moved || errno == ECONNRESET || errno == EPIPE)
        return relay_fail(relay, err, RUNNEL_IO, "the relay closed the connection");
    return fail_errno(err, "talk to the relay", relay->url.relay);
}

bool relay_send(struct relay *relay, const void *bytes, size_t size, runnel_error *err)
{
    const uint64_t start = monotonic_now();
    for (size_t done = 0; done < size && !failed(err);) {
        ssize_t sent = send(relay->socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (go_on(relay, sent, POLLOUT, start, err) && sent > 0)
            done += (size_t)sent;
    }
    return !failed(err);
}

bool relay_receive(struct relay *relay, void *bytes, size_t size, runnel_error *err)
{
    const int yes = 1;
    uint64_t start = monotonic_now();
    for (size_t done = 0, timed = 0; done < size && !failed(err);) {
        /* The relay sends a reply in parts, and each waits for the one before to be acknowledged. So
         * acknowledge at once. */
        setsockopt(relay->socket, IPPROTO_TCP, TCP_QUICKACK, &yes, sizeof yes);
        ssize_t got = recv(relay->socket, (char *)bytes + done, size - done, 0);
        if (!go_on(relay, got, POLLIN, start, err) || got < 0)
            continue;
        done += (size_t)got;
        if (done - timed >= PIECE_BYTES)
            timed = done, start = monotonic_now();
        else if (done < size)
            is_in_time(relay, start, err);
    }
    return !failed(err);
}
