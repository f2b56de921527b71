/* The feed of a pipe or a serial device: one stream, which ends when the other side hangs up. */
#include "base/path.h"
#include "input/live/live_stream.h"
#include "input/live/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { READ_BYTES = 64 << 10, MOST_BYTES_AHEAD = 4 << 20 };

#define ORDER_WAIT (60 * MILLISECOND)

struct device {
    struct feed feed;
    struct live_stream *live_stream;
    int descriptor;
    bool is_raw;
    struct termios before;
};

/* False if nothing came. */
static bool read_once(struct device *device, int milliseconds, runnel_error *err)
{
    struct live_stream *live_stream = device->live_stream;
    if (poll(&(struct pollfd){ .fd = device->descriptor, .events = POLLIN }, 1, milliseconds) <= 0)
        return false;
    uint8_t *to = live_stream_reserve(live_stream, READ_BYTES, err);
    if (!to)
        return false;
    ssize_t size = read(device->descriptor, to, READ_BYTES);
    if (size > 0)
        live_stream_grow(live_stream, (uint64_t)size);
    else if (!size || (errno == EIO && device->is_raw))
        device->feed.has_ended = live_stream->is_whole = true;
    else if (errno != EAGAIN && errno != EINTR)
        fail_errno(err, "read", live_stream->path);
    return size > 0;
}

/* At the stop, takes what waits in the kernel, and not what a fast writer adds meanwhile. Standard input may
 * be a large file. */
static void read_waiting(struct device *device, runnel_error *err)
{
    const struct live_stream *live_stream = device->live_stream;
    int waiting = 0;
    ioctl(device->descriptor, FIONREAD, &waiting);
    const uint64_t end = live_stream->file->size + (uint64_t)MAX(waiting, 0);
    const uint64_t most = MIN(end, live_stream->file->size + MOST_BYTES_AHEAD);
    while (read_once(device, 0, err) && live_stream->file->size < most)
        continue;
    feed_report_unread(&device->feed, end - MIN(end, live_stream->file->size));
}

static void finish_device(struct feed *feed, struct live_stream *live_stream, runnel_error *err)
{
    (void)live_stream;
    read_once((struct device *)feed, 0, err);
}

/* A serial device has no flow control, so it is read even when no events are wanted yet. */
static void poll_device(struct feed *feed, int milliseconds, runnel_error *err)
{
    struct device *device = (struct device *)feed;
    struct live_stream *live_stream = device->live_stream;
    feed->has_ended = live_stream->state == LIVE_STREAM_DONE;
    if (feed->hub->stop_time) {
        if (!feed->has_ended)
            read_waiting(device, err);
        return;
    }
    bool has_room = live_stream->held.size < MOST_BYTES_AHEAD || live_stream->state == LIVE_STREAM_IDLE;
    if (!has_room && milliseconds)
        pause_for((uint64_t)milliseconds * MILLISECOND);
    while (has_room && !feed->has_ended && read_once(device, milliseconds, err)) {
        has_room = live_stream->held.size < MOST_BYTES_AHEAD;
        milliseconds = 0;
    }
}

static void close_device(struct feed *feed)
{
    struct device *device = (struct device *)feed;
    if (device->is_raw)
        tcsetattr(device->descriptor, TCSANOW, &device->before);
    if (device->descriptor >= 0)
        close(device->descriptor);
    free(device);
}

static const struct feed_kind kind = {
    .poll = poll_device, .finish = finish_device, .close = close_device, .can_wait = true
};

bool device_open(struct hub *hub, const char *path, struct growing_trace *trace, runnel_error *err)
{
    struct device *device = hub_add_feed(hub, &kind, sizeof *device, ORDER_WAIT, err);
    if (!device)
        return false;
    /* Without O_NONBLOCK, a FIFO would wait for its writer and a serial port for a carrier. */
    device->descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (device->descriptor < 0)
        return fail_errno(err, "open", path);
    if (isatty(device->descriptor))
        device->is_raw =
            terminal_make_raw(device->descriptor, path, hub->settings.baud, &device->before, err);
    device->live_stream =
        failed(err) ? NULL : hub_add_live_stream(&device->feed, trace, path, path_base_name(path), err);
    return device->live_stream != NULL;
}
