#include "output/perfetto/records.h"

#include "base/escape.h"
#include "base/number.h"

#define PUT_LITERAL(to, text) ((char *)memcpy(to, text, sizeof(text)) + sizeof(text) - 1)

static ALWAYS_INLINE char *put_microseconds(char *to, uint64_t nanoseconds)
{
    to = put_u64(to, nanoseconds / 1000);
    *to = '.';
    memcpy(to + 1, three_digits[nanoseconds % 1000], sizeof *three_digits);
    return to + 4;
}

static NEVER_INLINE void add_new_name(struct buffer *out, struct plain_name *slot, const char *name)
{
    const size_t start = out->size, size = strlen(name);
    json_add_string(out, name);
    if (out->exhausted || size >= sizeof slot->text || out->size - start != size + 2 ||
        memcmp(out->data + start + 1, name, size) != 0)
        return;
    memcpy(slot->text, name, size + 1);
    slot->size = (uint8_t)size;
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
    enum { KEYS_ROOM = 48 };
    struct buffer *out = &timeline->out;
    name = name ? name : "?";
    struct plain_name *known =
        &timeline->names[(uintptr_t)name * UINT64_C(0x9E3779B97F4A7C15) >> (64 - PLAIN_NAME_BITS)];
    const bool is_known = strcmp(known->text, name) == 0;
    char *to =
        buffer_reserve(out, sizeof starts->text + KEYS_ROOM + 3 * (size_t)NUMBER_ROOM + sizeof known->text);
    if (!to)
        return;
    const bool is_early = time < timeline->origin;
    const uint64_t since = (uint64_t)time - (uint64_t)timeline->origin;
    memcpy(to, starts[kind].text, sizeof starts->text);
    to = put_i64(to + starts[kind].size, track.pid);
    to = put_i64(PUT_LITERAL(to, ",\"tid\":"), track.tid);
    to = put_microseconds(PUT_LITERAL(to, ",\"ts\":-") - !is_early, is_early ? 0 - since : since);
    to = PUT_LITERAL(to, ",\"name\":\"");
    if (LIKELY(is_known)) {
        memcpy(to, known->text, sizeof known->text);
        to[known->size] = '"';
        buffer_commit(out, to + known->size + 1);
    } else {
        buffer_commit(out, to - 1);
        add_new_name(out, known, name);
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
