#include "output/sink.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static bool write_all(struct sink *sink, const struct buffer *bytes, runnel_error *err)
{
    size_t size = bytes->size;
    if (!buffer_check(bytes, err))
        return false;
    for (size_t done = 0; done < size && !sink->is_closed;) {
        ssize_t written = write(sink->descriptor, bytes->data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = sink->descriptor, .events = POLLOUT }, 1, -1);
        else if (errno == EPIPE)
            sink->is_closed = true;
        else if (errno != EINTR)
            return fail_errno(err, "write", sink->name);
    }
    return !sink->is_closed;
}

bool sink_write(struct sink *sink, struct buffer *bytes, runnel_error *err)
{
    struct buffer shown = { .exhausted = bytes->exhausted };
    bool is_terminal = bytes->size && isatty(sink->descriptor);
    if (is_terminal)
        terminal_add(&shown, sink->content, bytes->data, bytes->size);
    bool is_written = write_all(sink, is_terminal ? &shown : bytes, err);
    buffer_free(&shown);
    bytes->size = 0;
    return is_written;
}
