#include "output/perfetto/records.h"

#include "base/escape.h"

#define PUT_LITERAL(to, text) ((char *)memcpy(to, text, sizeof(text)) + sizeof(text) - 1)

static ALWAYS_INLINE char *put_microseconds(char *to, uint64_t nanoseconds)
{
    to = put_u64(to, nanoseconds / 1000);
    *to = '.';
    memcpy(to + 1, three_digits[nanoseconds % 1000], sizeof *three_digits);
    return to + 4;
}

/* `known` may be NULL. */
static NEVER_INLINE void add_new_name(struct buffer *out, const char *name, struct known_name *known)
{
    const size_t start = out->size;
    json_add_string(out, name);
    if (!known || out->exhausted || out->size - start > sizeof known->json)
        return;
    known->name = name;
    known->size = out->size - start;
    memcpy(known->json, out->data + start, known->size);
}

/* What follows "pid": up to the time. */
static ALWAYS_INLINE char *put_track(char *to, struct timeline *timeline, struct timeline_track track)
{
    struct known_track *known = &timeline->known_tracks[(uint64_t)track.tid % KNOWN_TRACKS];
    if (UNLIKELY(known->track.tid != track.tid || known->track.pid != track.pid || !known->size)) {
        char *end = put_i64(PUT_LITERAL(put_i64(known->json, track.pid), ",\"tid\":"), track.tid);
        known->size = (size_t)(PUT_LITERAL(end, ",\"ts\":") - known->json);
        known->track = track;
    }
    memcpy(to, known->json, 2 * (size_t)NUMBER_ROOM);
    return to + known->size;
}

void timeline_open_record(struct timeline *timeline, enum record_kind kind, const char *name,
                          struct timeline_track track, int64_t time)
{
#define START(members)                                                                                       \
    {                                                                                                        \
        ",\n{" members ",\"pid\":", sizeof ",\n{" members ",\"pid\":" - 1                                    \
    }
    static const struct {
        char text[48];
        size_t size;
    } starts[] = {
        [RECORD_INSTANT] = START("\"ph\":\"i\",\"s\":\"t\",\"cat\":\"event\""),
        [RECORD_SPAN] = START("\"ph\":\"X\",\"cat\":\"span\""),
        [RECORD_ASYNC_BEGIN] = START("\"ph\":\"b\",\"cat\":\"span\""),
        [RECORD_ASYNC_END] = START("\"ph\":\"e\",\"cat\":\"span\""),
        [RECORD_COUNTER] = START("\"ph\":\"C\",\"cat\":\"counter\""),
        [RECORD_RUN] = START("\"ph\":\"X\",\"cat\":\"sched\""),
        [RECORD_STATE] = START("\"ph\":\"X\",\"cat\":\"state\""),
        [RECORD_ARROW_START] = START("\"ph\":\"s\",\"cat\":\"wake-up\""),
        [RECORD_ARROW_END] = START("\"ph\":\"f\",\"cat\":\"wake-up\""),
    };
    struct buffer *out = &timeline->out;
    name = name ? name : "?";
    struct known_name *known =
        &timeline->names[(uintptr_t)name * UINT64_C(0x9E3779B97F4A7C15) >> (64 - KNOWN_NAME_BITS)];
    char *to = buffer_reserve(out, sizeof starts->text + 4 * (size_t)NUMBER_ROOM + sizeof known->json);
    if (!to)
        return;
    const bool is_early = time < timeline->origin;
    const uint64_t since = (uint64_t)time - (uint64_t)timeline->origin;
    memcpy(to, starts[kind].text, sizeof starts->text);
    to = put_track(to + starts[kind].size, timeline, track);
    *to = '-';
    to = PUT_LITERAL(put_microseconds(to + is_early, is_early ? 0 - since : since), ",\"name\":");
    if (LIKELY(known->name == name)) {
        memcpy(to, known->json, sizeof known->json);
        buffer_commit(out, to + known->size);
    } else {
        buffer_commit(out, to);
        add_new_name(out, name, kind == RECORD_COUNTER ? NULL : known);
    }
}

void timeline_add_duration(struct buffer *out, int64_t begin, int64_t end)
{
    char *to = buffer_reserve(out, 16 + NUMBER_ROOM);
    if (to)
        buffer_commit(out, put_microseconds(PUT_LITERAL(to, ",\"dur\":"), (uint64_t)end - (uint64_t)begin));
}

void timeline_add_integer(struct buffer *out, int64_t number)
{
    char *to = buffer_reserve(out, NUMBER_ROOM);
    if (to)
        buffer_commit(out, put_i64(to, number));
}
