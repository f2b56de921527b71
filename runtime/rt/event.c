/* Writing the event of a macro. */
#include "rt/sites.h"
#include "rt/threads.h"
#include "rt/tsdl.h"

#include <endian.h>
#include <string.h>

#define NULL_TEXT "(null)"
#define CUT_MARK "..."

/* A number of any size is written as a whole word, which may reach this far past the event. */
enum { SLACK_BYTES = sizeof(uint64_t) - 1 };

struct string {
    const char *text;
    uint32_t size;
    bool is_cut; /* Its last bytes give way to CUT_MARK. */
};

static inline uint8_t *put_number(uint8_t *to, uint64_t value, unsigned bytes)
{
    value = htole64(value);
    memcpy(to, &value, sizeof value);
    return to + bytes;
}

static inline uint32_t header_bytes(const runnel_rt_room *room)
{
    return room->gap > UINT32_MAX ? EXTENDED_HEADER_BYTES : COMPACT_HEADER_BYTES;
}

static inline uint8_t *put_header(const runnel_rt_room *room, uint32_t id, const struct payload *payload)
{
    uint8_t *to = room->buffer + room->at / 8;
    if (__builtin_expect(room->gap <= UINT32_MAX, true))
        to = put_number(to, id | room->time << 16, COMPACT_HEADER_BYTES);
    else
        to = put_number(put_number(put_number(to, EXTENDED_ID, 2), id, 8), room->time, 8);
    *to = '\0';
    return to + payload->has_message;
}

/* False if the event has been discarded. A new segment needs no more than a compact header. */
static inline bool reserve(runnel_rt_room *room, uint32_t payload_bytes)
{
    uint32_t end = room->at + 8 * (header_bytes(room) + payload_bytes + SLACK_BYTES);
    return __builtin_expect(end <= room->limit, true) || runnel_rt_make_room(room, end);
}

static inline void commit(struct writer *writer, const uint8_t *end)
{
    writer_commit(writer, 8 * (uint32_t)(end - writer->room.buffer));
    thread_end_event();
}

/* A negative precision counts as none, and is a large number here. */
static size_t read_limit(const struct stored_field *field, const uint64_t *values)
{
    if (field->limit_field == NOT_GIVEN)
        return field->limit_bytes;
    return values[field->limit_field] < UINT32_MAX ? (size_t)values[field->limit_field] : UINT32_MAX;
}

static struct string measure(const struct stored_field *field, const uint64_t *values, uint64_t value,
                             uint32_t most)
{
    const void *address = (const void *)(uintptr_t)value; /* NOLINT(performance-no-int-to-ptr) */
    runnel_rt_string given = { address, read_limit(field, values) };
    if (field->type == RUNNEL_RT_SIZED_STRING)
        given = *(const runnel_rt_string *)address;
    if (!given.text)
        given = (runnel_rt_string){ NULL_TEXT, given.size ? strlen(NULL_TEXT) : 0 };
    size_t size = strnlen(given.text, given.size <= most ? given.size : most + 1);
    return (struct string){ given.text, size > most ? most : (uint32_t)size, size > most };
}

/* The copy is measured again: another thread may have shortened the string, and a zero inside it would make
 * the rest of the packet unreadable. */
static uint8_t *put_string(uint8_t *to, const struct string *string)
{
    memcpy(to, string->text, string->size);
    size_t size = strnlen((const char *)to, string->size);
    if (string->is_cut && size >= strlen(CUT_MARK)) {
        size -= strlen(CUT_MARK);
        while (size && (to[size] & 0xC0) == 0x80)
            size--;
        size = (size_t)(stpcpy((char *)to + size, CUT_MARK) - (char *)to);
    }
    to[size] = '\0';
    return to + size + 1;
}

/* Strings are cut so that the event fits in a packet. Each may take an equal share of what is left. */
static __attribute__((noinline)) void
trace_with_strings(struct writer *writer, uint32_t id, const struct payload *payload, const uint64_t *values)
{
    struct string strings[RUNNEL_RT_MOST_FIELDS];
    const uint32_t most_bytes = segment_capacity(&writer->geometry) - EXTENDED_HEADER_BYTES - SLACK_BYTES;
    uint32_t bytes = payload->least_bytes;
    for (unsigned i = 0, left = payload->string_count; left; i++) {
        if (payload->fields[i].bytes)
            continue;
        strings[i] = measure(&payload->fields[i], values, values[i], (most_bytes - bytes) / left--);
        bytes += strings[i].size;
    }
    if (!reserve(&writer->room, bytes))
        return;
    uint8_t *to = put_header(&writer->room, id, payload);
    for (unsigned i = 0, count = payload->count; i < count; i++)
        to = payload->fields[i].bytes ? put_number(to, values[i], payload->fields[i].bytes)
                                      : put_string(to, &strings[i]);
    commit(writer, to);
}

_Static_assert(LEAST_PACKET_BYTES - sizeof(struct packet_head) >
                   EXTENDED_HEADER_BYTES + 1 + RUNNEL_RT_MOST_FIELDS * sizeof(uint64_t) + SLACK_BYTES,
               "an event with empty strings fits in any packet");

/* A scope that was open at a fork is the parent's span, so the child must not end it. */
static bool ends_scope_of_parent(uint32_t state)
{
    if (state < FIRST_CLASS_STATE)
        return false;
    const struct payload *payload = &class_payloads[state - FIRST_CLASS_STATE];
    const bool is_end = state > FIRST_CLASS_STATE && payload[-1].begins_scope;
    if (is_end && !this_thread.own_scopes)
        return true;
    this_thread.own_scopes = this_thread.own_scopes + payload->begins_scope - is_end;
    return false;
}

void runnel_rt_trace(uint32_t state, const uint64_t *values)
{
    if (__builtin_expect(this_thread.has_forked, false) && ends_scope_of_parent(state))
        return;
    struct writer *writer = thread_begin_event(&macro_tracer);
    if (!writer)
        return;
    if (__builtin_expect(state < FIRST_CLASS_STATE, false)) {
        writer_discard(writer);
        thread_end_event();
        return;
    }
    const uint32_t id = state - FIRST_CLASS_STATE;
    const struct payload *payload = &class_payloads[id];
    if (payload->string_count) {
        trace_with_strings(writer, id, payload, values);
    } else if (reserve(&writer->room, payload->least_bytes)) {
        uint8_t *to = put_header(&writer->room, id, payload);
        for (size_t i = 0, count = payload->count; i < count; i++)
            to = put_number(to, values[i], payload->fields[i].bytes);
        commit(writer, to);
    }
}
