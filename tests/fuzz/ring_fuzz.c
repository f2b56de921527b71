/* The input is a ring file, less the zeros between its first 160 bytes and its first lane. Whatever it
 * holds, the packets made of it must be well formed and in order. */
#include "rt/drain.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FRONT_BYTES = 160, LANES_BYTES = 2 * LANE_ALIGNMENT };

struct last_packet {
    uint32_t stream;
    uint64_t time, sequence;
};

static bool check_packet(void *context, const struct packet_head *head, const void *events, size_t size)
{
    struct last_packet *last = context;
    if (le32_get(&head->stream) != last->stream)
        *last = (struct last_packet){ .stream = le32_get(&head->stream) };
    uint32_t total = le32_get(&head->total_bits), content = le32_get(&head->content_bits);
    if (total != 8 * (sizeof *head + size) || total - content > 7 ||
        le64_get(&head->sequence) != last->sequence || le64_get(&head->begin_time) < last->time ||
        le64_get(&head->end_time) < le64_get(&head->begin_time))
        abort();
    last->time = le64_get(&head->end_time);
    last->sequence++;
    if (size)
        (void)((const volatile uint8_t *)events)[size - 1];
    return true;
}

static void drain_file(const char *path, bool collects)
{
    runnel_error err = { 0 };
    struct view view;
    struct last_packet last = { 0 };
    struct drain drain = { .view = &view, .handler = check_packet, .context = &last };
    if (view_open(&view, path, collects, &err)) {
        char name[TRACE_NAME_BYTES];
        trace_name(&view.header, name);
        for (const char *c = name; *c; c++)
            if (*c == '/' || name[0] == '.')
                abort();
        if (collects)
            drain_collect(&drain, REACH_LAST, &err);
        else
            drain_snapshot(&drain, &err);
    }
    drain_free(&drain);
    view_close(&view);
}

static bool ignore_packet(void *context, const struct packet_head *head, const void *events, size_t size)
{
    (void)context;
    (void)head;
    if (size)
        (void)((const volatile uint8_t *)events)[size - 1];
    return true;
}

/* A collector's notes are input too. They choose the numbers that the packets start from. */
static void resume_file(const char *path)
{
    runnel_error err = { 0 };
    struct view view;
    struct drain drain = { .view = &view, .handler = ignore_packet };
    if (view_open(&view, path, false, &err) && drain_resume_after_notes(&drain, UINT32_MAX, &err))
        drain_snapshot(&drain, &err);
    drain_free(&drain);
    view_close(&view);
}

/* In version 2 the lanes come after the room that the metadata has to grow in. */
static off_t first_lane_offset(const uint8_t *data, size_t size)
{
    struct ring_header header = { 0 };
    memcpy(&header, data, size < sizeof header ? size : sizeof header);
    const struct geometry geometry = geometry_of(&header);
    return ring_metadata_grows(&header) ? (off_t)lane_offset(&geometry, 0) : LANE_ALIGNMENT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t front = size < FRONT_BYTES ? size : FRONT_BYTES;
    const off_t lanes = first_lane_offset(data, size);
    char path[32];
    int file = memfd_create("ring", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (pwrite(file, data, front, 0) < 0 || pwrite(file, data + front, size - front, lanes) < 0 ||
        (size % 2 && ftruncate(file, lanes + LANES_BYTES) != 0))
        abort();
    drain_file(path, false);
    resume_file(path);
    drain_file(path, true);
    close(file);
    return 0;
}
