#include "output/sink.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

bool sink_write(struct sink *sink, struct buffer *bytes, runnel_error *err)
{
    size_t size = bytes->size;
    bytes->size = 0;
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
