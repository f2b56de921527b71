#include "output/perfetto/records.h"

#include "base/escape.h"
#include "base/number.h"

static char *put_microseconds(char *to, uint64_t nanoseconds)
{
    unsigned rest = (unsigned)(nanoseconds % 1000);
    to = put_u64(to, nanoseconds / 1000);
    *to++ = '.';
    for (unsigned unit = 100; unit; unit /= 10)
        *to++ = (char)('0' + rest / unit % 10);
    return to;
}

void timeline_open_record(struct timeline *timeline, const char *kind, const char *name,
                          struct timeline_track track, int64_t time)
{
    struct buffer *out = &timeline->out;
    char *to = buffer_reserve(out, strlen(kind) + 64 + 3 * (size_t)NUMBER_ROOM);
    if (!to)
        return;
    bool is_early = time < timeline->origin;
    uint64_t since = (uint64_t)time - (uint64_t)timeline->origin;
    to = put_i64(stpcpy(stpcpy(stpcpy(to, ",\n{"), kind), ",\"pid\":"), track.pid);
    to = put_i64(stpcpy(to, ",\"tid\":"), track.tid);
    to = put_microseconds(stpcpy(to, is_early ? ",\"ts\":-" : ",\"ts\":"), is_early ? 0 - since : since);
    buffer_commit(out, stpcpy(to, ",\"name\":"));
    json_add_string(out, name ? name : "?");
}

void timeline_add_duration(struct buffer *out, int64_t begin, int64_t end)
{
    char *to = buffer_reserve(out, 16 + NUMBER_ROOM);
    if (to)
        buffer_commit(out, put_microseconds(stpcpy(to, ",\"dur\":"), (uint64_t)end - (uint64_t)begin));
}
