/* Damage, losses and oddities. They do not end the reading: a reader reports each one and goes on. */
#ifndef RUNNEL_NOTICE_H
#define RUNNEL_NOTICE_H

#include <runnel/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In place of a time that is not known. */
#define RUNNEL_NO_TIME INT64_MIN

/* Later versions may add kinds. */
typedef enum runnel_notice_kind {
    RUNNEL_NOTICE_DAMAGE = 1,           /* Bytes that could not be decoded. */
    RUNNEL_NOTICE_UNREADABLE = 2,       /* A whole trace or file was left out. */
    RUNNEL_NOTICE_DISCARDED_EVENTS = 3, /* The tracer counted events that it could not record. */
    RUNNEL_NOTICE_LOST_PACKETS = 4,     /* The packets' sequence numbers have a gap. */
    RUNNEL_NOTICE_TIME = 5,             /* Time steps back, or packets were put in order. */
    RUNNEL_NOTICE_IRREGULAR = 6,        /* Off the specification, yet read: filler, a stray file, a quirk. */
    RUNNEL_NOTICE_DOUBT = 7,            /* An answer is uncertain or unknown, though the trace is sound. */
} runnel_notice_kind;

typedef enum runnel_severity {
    RUNNEL_REMARK = 0, /* Of interest only to someone who validates the trace. */
    RUNNEL_WARNING = 1,
    RUNNEL_ERROR = 2, /* Data was not understood; when validating, any rule was broken. */
} runnel_severity;

/* The library makes these, and may append members. */
typedef struct runnel_notice {
    runnel_notice_kind kind;
    runnel_severity severity;
    uint64_t bytes, packets, events; /* What was lost; 0 where nothing was, or where it is not known. */
    int64_t begin, end;              /* When, in nanoseconds; each may be RUNNEL_NO_TIME. */
    runnel_error report;             /* The file, the place in it and the message. */
} runnel_notice;

/* Called from inside a call on the reader, on that call's thread. It must not use the reader, but for
 * runnel_reader_stop(). `notice` lasts for the call. */
typedef void runnel_notice_handler(void *context, const runnel_notice *notice);

/* Totals of a reader's notices so far. The library makes this too, and may append members. */
typedef struct runnel_losses {
    uint64_t errors; /* Notices of that severity: 0 means that every byte was understood. */
    uint64_t damaged_bytes;
    uint64_t lost_packets;
    uint64_t discarded_events;
} runnel_losses;

#ifdef __cplusplus
}
#endif

#endif
