/* The socket and the clock that feed an inbox. */
#include "input/udp/inbox.h"

#include "rt/address.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_DATAGRAM_BYTES = 65535,
    SOCKET_BUFFER_BYTES = 8 << 20, /* The system may grant less. */
    /* Datagrams read after the stop, so that senders cannot delay the end for ever. */
    MOST_AFTER_STOP = 1 << 16,
    TICK_MILLISECONDS = 20,
};

struct udp_receiver {
    struct inbox inbox;
    int socket;
    char name[UDP_NAME_BYTES], from_name[UDP_NAME_BYTES];
    struct address from; /* Of the last datagram. */
    uint64_t drained;    /* When the socket was last found empty. */
    uint32_t dropped;    /* The datagrams that the socket had no room for, as last reported. */
    bool is_stopping, is_flushed;
    size_t read_after_stop;
    uint8_t datagram[MOST_DATAGRAM_BYTES + READ_SLACK];
};

static void spell_address(const struct address *address, char url[UDP_NAME_BYTES])
{
    char host[INET6_ADDRSTRLEN + 16] = "?", port[8] = "?";
    getnameinfo((const struct sockaddr *)&address->socket, address->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV | NI_DGRAM);
    snprintf(url, UDP_NAME_BYTES, strchr(host, ':') ? "udp://[%s]:%s" : "udp://%s:%s", host, port);
}

static bool listen_at(struct udp_receiver *receiver, const char *url, runnel_error *err)
{
    const int buffer_bytes = SOCKET_BUFFER_BYTES, yes = 1;
    struct address address;
    if (!address_resolve(url, true, &address, err))
        return false;
    receiver->socket = socket(address.socket.ss_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (receiver->socket < 0)
        return fail_errno(err, "open a socket", url);
    setsockopt(receiver->socket, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    /* Otherwise [::] would take IPv4 too. */
    if (address.socket.ss_family == AF_INET6)
        setsockopt(receiver->socket, IPPROTO_IPV6, IPV6_V6ONLY, &yes, sizeof yes);
    if (bind(receiver->socket, (struct sockaddr *)&address.socket, address.size) != 0 ||
        getsockname(receiver->socket, (struct sockaddr *)&address.socket, &address.size) != 0)
        return fail_errno(err, "listen", url);
    spell_address(&address, receiver->name);
    return true;
}

struct udp_receiver *udp_open(const char *url, const struct udp_settings *settings, runnel_error *err)
{
    struct udp_receiver *receiver = calloc(1, sizeof *receiver);
    if (!receiver) {
        fail_memory(err);
        return NULL;
    }
    receiver->inbox.settings = *settings;
    receiver->socket = -1;
    if (listen_at(receiver, url, err))
        return receiver;
    udp_close(receiver);
    return NULL;
}

const char *udp_name(const struct udp_receiver *receiver)
{
    return receiver->name;
}

/* False if there was none, or with `err` set. */
static bool read_datagram(struct udp_receiver *receiver, uint64_t now, runnel_error *err)
{
    struct address from = { .size = sizeof from.socket };
    ssize_t size = recvfrom(receiver->socket, receiver->datagram, MOST_DATAGRAM_BYTES, 0,
                            (struct sockaddr *)&from.socket, &from.size);
    if (size < 0)
        return errno != EAGAIN && errno != EINTR && fail_errno(err, "receive", receiver->name);
    if (memcmp(&from.socket, &receiver->from.socket, from.size) != 0) {
        receiver->from = from;
        spell_address(&from, receiver->from_name);
    }
    const struct datagram datagram = { receiver->datagram, (size_t)size, receiver->from_name, now };
    return inbox_put(&receiver->inbox, &datagram, err);
}

/* A missing packet may only be waiting in the socket, behind others. So the inbox's clock is held back while
 * the socket is not empty, up to a limit. */
static uint64_t inbox_time(const struct udp_receiver *receiver, uint64_t now)
{
    return MAX(receiver->drained, now - MIN(now, 5 * REORDER_WAIT));
}

/* A loss shows as a gap only if packets are numbered and a later one arrives. So the socket's own count of
 * dropped datagrams is reported too. */
static void report_overflow(struct udp_receiver *receiver)
{
    uint32_t facts[SK_MEMINFO_VARS] = { 0 };
    socklen_t size = sizeof facts;
    getsockopt(receiver->socket, SOL_SOCKET, SO_MEMINFO, facts, &size);
    const uint32_t count = facts[SK_MEMINFO_DROPS] - receiver->dropped;
    runnel_notice notice = notice_of(RUNNEL_NOTICE_UNREADABLE);
    receiver->dropped += count;
    if (count)
        notice_report(&receiver->inbox.settings.sink, &notice, GRAVITY_ERROR, receiver->name,
                      RUNNEL_NO_OFFSET,
                      "lost %" PRIu32 " datagram%s that came faster than they were read; the system's limit "
                      "net.core.rmem_max sets how many can wait",
                      count, plural(count));
}

/* One step towards the end. False once there is nothing more to do. */
static bool wind_down(struct udp_receiver *receiver, uint64_t now, runnel_error *err)
{
    if (receiver->is_flushed)
        return false;
    if (receiver->read_after_stop++ < MOST_AFTER_STOP && read_datagram(receiver, now, err))
        return true;
    receiver->drained = now;
    report_overflow(receiver);
    inbox_flush(&receiver->inbox);
    receiver->is_flushed = true;
    return true;
}

bool udp_next(struct udp_receiver *receiver, int milliseconds, struct udp_item *item, runnel_error *err)
{
    uint64_t now = monotonic_now(), deadline = now + (uint64_t)MAX(milliseconds, 0) * MILLISECOND;
    for (bool is_over = false; !failed(err); now = monotonic_now()) {
        if (!inbox_take(&receiver->inbox, inbox_time(receiver, now), item, err) || item->kind || is_over)
            break;
        if (receiver->is_stopping) {
            if (wind_down(receiver, now, err))
                continue;
            item->kind = UDP_CLOSED;
            break;
        }
        is_over = now >= deadline;
        if (read_datagram(receiver, now, err))
            continue;
        if (now / SECOND != receiver->drained / SECOND)
            report_overflow(receiver);
        receiver->drained = now;
        struct pollfd wanted = { .fd = receiver->socket, .events = POLLIN };
        uint64_t wait = is_over ? 0 : MIN((deadline - now) / MILLISECOND + 1, TICK_MILLISECONDS);
        is_over |= poll(&wanted, 1, (int)wait) < 0;
    }
    return !failed(err);
}

void udp_stop(struct udp_receiver *receiver)
{
    receiver->is_stopping = true;
}

const struct udp_totals *udp_totals(const struct udp_receiver *receiver)
{
    return &receiver->inbox.totals;
}

void udp_close(struct udp_receiver *receiver)
{
    if (!receiver)
        return;
    if (receiver->socket >= 0)
        close(receiver->socket);
    inbox_free(&receiver->inbox);
    free(receiver);
}
