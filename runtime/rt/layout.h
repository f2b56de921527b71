/* The stored and the sent formats of the runtime: the ring file, the packet and the datagram.
 *
 * Every number is little-endian and made of 32-bit words, so that a file or a datagram means the same on any
 * host, and so that hosts with no 64-bit atomic operations can share them. Times are nanoseconds of
 * CLOCK_MONOTONIC. Any change to a layout needs a new version. */
#ifndef RT_LAYOUT_H
#define RT_LAYOUT_H

#include <stdint.h>

typedef struct le32 {
    uint32_t little;
} le32;

typedef struct le64 {
    le32 low, high;
} le64;

enum { UUID_CHARACTERS = 36, THREAD_NAME_BYTES = 16 };

/* A generated tracer: its version, and the bytes that stand for what only the running program knows in its
 * metadata. */
enum { UNSWITCHED_TRACER_VERSION = 1, TRACER_VERSION = 2, MACRO_TRACER_VERSION = 0 };
enum {
    BLANK_UUID = 1,
    BLANK_OFFSET_SECONDS,
    BLANK_OFFSET_NANOSECONDS,
    BLANK_HOSTNAME,
    BLANK_PID_NAMESPACE,
    BLANK_EXEC_ID
};
enum { LAST_BLANK = BLANK_EXEC_ID };

/* The ring file of one tracer in one process is a ring_header, the metadata's text, and lanes. Each lane
 * starts at a multiple of LANE_ALIGNMENT, and is a `struct lane` followed by `ring_bytes` of segments. The
 * process holds an exclusive flock() on the file for as long as it lives.
 *
 * In version 1, which generated tracers write, the metadata never changes. In version 2, which macros write,
 * it has GROWING_METADATA_ROOM bytes to grow in. An event class is appended, and then `metadata_bytes` is
 * raised, before any event of that class is written. */
#define RING_MAGIC "runnelRG"
#define RING_SUFFIX ".ring"

enum {
    FIXED_RING_VERSION = 1,
    RING_VERSION = 2,
    GROWING_METADATA_ROOM = (4 << 20) - 128, /* With the header, 4 MiB. What is not used is a hole. */
    LANE_ALIGNMENT = 64 << 10,               /* The largest page size. */
    MOST_LANES = 4096,
    MOST_METADATA_BYTES = 16 << 20,
    LEAST_RING_BYTES = 4 << 10,
    MOST_RING_BYTES = 1 << 30,
    LEAST_PACKET_BYTES = 256,
    MOST_PACKET_BYTES = 64 << 20,
    LEAST_PACKETS_IN_RING = 4,
};

struct ring_header {
    char magic[8];
    le32 version;
    le32 mode; /* RUNNEL_RT_DISCARD, _BLOCK or _OVERWRITE. */
    le32 ring_bytes, packet_bytes, metadata_bytes;
    le32 pid;
    le64 start_time;
    char uuid[UUID_CHARACTERS]; /* As the metadata spells it. */
    char program[28];           /* Padded with zeros. */

    /* These change. */
    le64 laneless_time; /* The time of the last event that `laneless` counts. */
    le32 lane_count;
    le32 is_finished;
    le64 laneless; /* Events of threads that could get no lane. */
};

/* The CTF packet header and packet context. The stream of a lane has the lane's index. */
struct packet_head {
    le32 magic;
    le32 stream;

    /* For recovery and for receivers. To a CTF reader this is the padding before the context. */
    le64 events_before;  /* In the stream's earlier packets. */
    le64 events_skipped; /* Of `discarded`: those that were written to the lane, and never collected. */
    le32 event_count;
    le32 segment_bytes; /* How far into their segment this packet's events reach. */

    le32 total_bits, content_bits;
    le64 begin_time, end_time;
    le64 discarded;
    le64 sequence;
    le32 pid, tid;
    char thread_name[THREAD_NAME_BYTES];
};

#define PACKET_HEAD_MAGIC UINT32_C(0xC1FC1FC1)

/* Where the events of a segment end, and the time of the last one. */
struct lane_mark {
    le32 bits;
    le64 time;
    le32 unused;
};

enum { MARK_COUNT = 16 };

/* One thread at a time writes to a lane. All zeros is an empty one. A position counts bytes for ever, modulo
 * 2^32, and lies at that number modulo `ring_bytes`.
 *
 * An event is written, then the next mark, and then `count`. That last store alone makes the event exist, so
 * whenever the process dies the lane is whole. Likewise `head` is stored last when a segment begins, and
 * `oldest` first when one is overwritten. Each group has its own cache lines. */
struct lane {
    le32 oldest; /* The position of the first segment that is intact. */
    le32 head;   /* The position of the open segment. */
    le32 unused_1[30];

    le32 collected; /* Set by the collector, which is done with the segments before this position. */

    /* A collector that rotates notes the lane's last stored packet here, since its chunk may be deleted or
     * moved away. The chunk's number is 0 if there is no note, and while the note changes. Only collectors
     * write a note, and a reader may ignore it, so a file of any version can have one. */
    le32 stored_chunk;
    struct packet_head stored;
    le32 unused_2[6];

    le32 count; /* Of the events ever written, modulo 2^32. The last one's mark is `count % MARK_COUNT`. */
    le64 discarded, discard_time; /* The time of the last one is stored after its count. */
    le32 unused_3[59];
    struct lane_mark marks[MARK_COUNT];
};

/* Events of one thread, which follow this header. A segment never wraps around the ring's end. Each event
 * starts on a byte and has no field aligned to more, so any run of events can become a packet. */
struct segment {
    le64 begin_time;
    le64 first_event; /* How many the lane had before. */
    le64 discarded;   /* The lane's count when the segment began. */
    le32 tid;
    char thread_name[THREAD_NAME_BYTES];

    /* These are valid only once the segment is no longer the head. */
    le32 size; /* To the next segment: a multiple of SEGMENT_ALIGNMENT. */
    le32 event_count;
    le32 bits;
    le64 end_time;
};

enum { SEGMENT_ALIGNMENT = 8 };

/* The stream for events that got no lane. It holds no events, only their count. */
enum { LANELESS_STREAM = MOST_LANES };

/* A datagram is a datagram_head and what its kind says. The versions go with those of the ring file. In
 * version 2 the metadata may grow, and a packet has a `le32` before it: how many bytes of metadata it needs.
 */
#define DATAGRAM_MAGIC "rnlU"

enum {
    FIXED_DATAGRAM_VERSION = 1,
    DATAGRAM_VERSION = 2,
    DATAGRAM_PIECE_BYTES = 1200, /* Of metadata or of tallies: small enough for any path. */
    MOST_SENT_PACKET_BYTES = 60 << 10,
};

enum datagram_kind {
    DATAGRAM_PACKET = 1,       /* One whole packet. */
    DATAGRAM_METADATA = 2,     /* A metadata_piece and its text. All but the last are of the full size. */
    DATAGRAM_TALLIES = 3,      /* Several of `struct tally`, so that the loss of the last packets shows. */
    DATAGRAM_LAST_TALLIES = 4, /* The same, from a sender that has ended. */
};

struct datagram_head {
    char magic[4];
    uint8_t version, kind;
    uint8_t unused[2];
    uint8_t sender[16]; /* The trace's UUID. */
};

struct metadata_piece {
    le32 total_bytes, offset;
};

/* What a stream has sent so far. */
struct tally {
    le32 stream;
    le64 packets, events;
};

_Static_assert(sizeof(struct ring_header) == 128 && sizeof(struct lane) == 768 &&
                   sizeof(struct segment) == 64 && sizeof(struct packet_head) == 96 &&
                   sizeof(struct datagram_head) == 24 && sizeof(struct tally) == 20,
               "no layout has padding");

#endif
