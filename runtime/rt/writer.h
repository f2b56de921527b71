/* Writing to a lane. Nothing here makes a system call, takes a lock or allocates. */
#ifndef RT_WRITER_H
#define RT_WRITER_H

#include "rt/lane.h"

#include <runnel_rt.h>

struct writer {
    runnel_rt_room room; /* It comes first, so that a pointer to it is also a pointer to the writer. */
    uint64_t last_time;
    struct lane *lane;
    struct geometry geometry;
    bool overwrites;
    uint32_t tid;
    char thread_name[THREAD_NAME_BYTES];
};

enum room_result { ROOM_MADE, ROOM_LATER, ROOM_NEVER };

/* Begins a segment at the room's time, with space for an event of `bits`. */
enum room_result writer_advance(struct writer *writer, uint32_t bits);

static inline void writer_set_time(struct writer *writer, uint64_t time)
{
    writer->room.time = time;
    writer->room.gap = time - writer->last_time;
}

static inline void writer_commit(struct writer *writer, uint32_t end)
{
    struct lane *lane = writer->lane;
    uint64_t time = writer->room.time;
    uint32_t count = le32_get(&lane->count) + 1;
    struct lane_mark *mark = &lane->marks[count % MARK_COUNT];
    writer->room.at = (end + 7) & ~UINT32_C(7);
    writer->last_time = time;
    le32_set(&mark->bits, end);
    le64_set(&mark->time, time);
    le32_set(&lane->count, count);
}

static inline void writer_discard(struct writer *writer)
{
    le64_increment(&writer->lane->discarded);
    le64_set(&writer->lane->discard_time, writer->room.time);
}

#endif
