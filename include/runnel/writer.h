/* Writing a trace: describe its classes, add streams, and write events to them. docs/writing.md is the guide.
 *
 * Every options argument may be NULL, follows the rules of runnel_reader_opts, and is not kept; nor is any
 * string or datum. Every handle lasts until the writer is closed. */
#ifndef RUNNEL_WRITER_H
#define RUNNEL_WRITER_H

#include <runnel/classes.h>
#include <runnel/datum.h>
#include <runnel/notice.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct runnel_writer runnel_writer; /* With all its handles, one thread at a time. */
typedef struct runnel_layout runnel_layout; /* A field class under construction. */
typedef struct runnel_stream runnel_stream;

/* For runnel_writer_opts.flags. */
enum {
    RUNNEL_WRITE_CTF1 = 1 << 0,       /* CTF 1.8, and not CTF 2. */
    RUNNEL_WRITE_BIG_ENDIAN = 1 << 1, /* The byte order of headers, and of layouts that state none. */
};

typedef struct runnel_writer_opts {
    size_t size;
    const void *metadata; /* The content of a metadata file, in any dialect: classes to start with. */
    size_t metadata_size;
    const char *compression;          /* "zstd", "gzip", "xz" or "bzip2". */
    const char *checksum;             /* "crc32", "md5" or "sha1". */
    const char *key_path;             /* Encrypts packets. The file holds 64 hexadecimal digits. */
    runnel_notice_handler *on_notice; /* Warned where the version written cannot keep a class's meaning. */
    void *notice_context;
    size_t packet_bytes; /* A packet is written once it has reached this size. The default is 256 KiB. */
    uint32_t flags;
    uint32_t threads; /* The default, 1, starts none. More protect and write packets a little later. */
} runnel_writer_opts;

/* `folder` must be empty, or is made. Returns a writer to pass to runnel_writer_close(), or NULL with `err`
 * set. Should the process die, the trace reads up to its last whole packet. */
RUNNEL_API runnel_writer *runnel_writer_open(const char *folder, const runnel_writer_opts *opts,
                                             runnel_error *err);

/* Writes what is left, even if `err` is set, and frees the writer, which may be NULL. Returns whether `err`
 * is clear. */
RUNNEL_API bool runnel_writer_close(runnel_writer *writer, runnel_error *err);

/* The classes loaded or added so far. */
RUNNEL_API const runnel_metadata *runnel_writer_metadata(const runnel_writer *writer);

/* `value` is text or an integer. An entry cannot be changed. */
RUNNEL_API bool runnel_writer_add_env(runnel_writer *writer, const char *name, runnel_datum value,
                                      runnel_error *err);

/* For runnel_layout_opts.flags. */
enum {
    RUNNEL_LAYOUT_LITTLE_ENDIAN = 1 << 0,
    RUNNEL_LAYOUT_BIG_ENDIAN = 1 << 1,
    RUNNEL_LAYOUT_REVERSE_BITS = 1 << 2, /* The bit order that is not usual for the byte order. */
    RUNNEL_LAYOUT_LEB128 = 1 << 3,       /* An integer of variable length. */
};

/* With neither `length` nor `source`, a string ends at a zero, and any other field that needs a length or a
 * selector gets a hidden one. A member that does not apply to the kind must be zero. */
typedef struct runnel_layout_opts {
    size_t size;
    /* The earlier field that is its length or selector: names joined by dots. It is looked for in the
     * structures around it, going outward, and then in the earlier scopes. */
    const char *source;
    const char *media_type; /* Of a BLOB. */
    size_t length;          /* Bytes of a string or a BLOB; elements of an array. */
    uint32_t bits;          /* Of a number. The default is 64, and 8 for a boolean. */
    uint32_t alignment;     /* In bits. The default for a number is 8 if it is whole bytes, else 1. */
    uint32_t base;          /* To show an integer in: 2, 8, 10 or 16. */
    uint32_t exponent_bits; /* The default is IEEE 754's. */
    uint32_t unit_bits;     /* Of a string: 8, 16 or 32 for UTF-8, UTF-16 or UTF-32. */
    uint32_t flags;
} runnel_layout_opts;

/* An empty structure, to become a context or a payload. Once a class uses it, it cannot change. */
RUNNEL_API runnel_layout *runnel_layout_new(runnel_writer *writer, runnel_error *err);

/* Appends a member, a view or an option; or, with no name, gives an array or an optional what it holds.
 * Returns the new field's layout. */
RUNNEL_API runnel_layout *runnel_layout_add(runnel_layout *parent, const char *name, runnel_kind kind,
                                            const runnel_layout_opts *opts, runnel_error *err);

/* Names the values `low` to `high` of an integer, or those bits of a bit array. A label may be repeated. */
RUNNEL_API bool runnel_layout_add_label(runnel_layout *layout, const char *label, runnel_datum low,
                                        runnel_datum high, runnel_error *err);

/* Adds selector values that choose this option, or make this content of an optional present. A variant whose
 * options have none chooses by the labels of their names; an optional with none needs a boolean. */
RUNNEL_API bool runnel_layout_add_selector_range(runnel_layout *layout, runnel_datum low, runnel_datum high,
                                                 runnel_error *err);

/* For runnel_stream_class_opts.flags. */
enum {
    RUNNEL_CLOCK_NONE = 1 << 0,           /* Its events have no time. */
    RUNNEL_CLOCK_UNKNOWN_ORIGIN = 1 << 1, /* Such as a boot. The default is the Unix epoch. */
};

typedef struct runnel_stream_class_opts {
    size_t size;
    const runnel_layout *packet_context; /* Its own members: the writer adds sizes, times and counters. */
    const runnel_layout *common_context; /* Of every event. */
    const char *clock_name;       /* "default" if NULL. Classes that name one clock must describe it alike. */
    uint64_t clock_frequency;     /* In hertz. The default is 1 GHz. */
    int64_t clock_offset_seconds; /* From the origin to the clock's zero. */
    uint64_t clock_offset_cycles;
    uint64_t flags;
} runnel_stream_class_opts;

/* Sets `*id`, unless NULL, to the lowest that is free. If a writer has no stream class when it needs one, it
 * adds one with the default options. */
RUNNEL_API bool runnel_writer_add_stream_class(runnel_writer *writer, const runnel_stream_class_opts *opts,
                                               uint64_t *id, runnel_error *err);

typedef struct runnel_event_class_opts {
    size_t size;
    const runnel_layout *context; /* The specific one. */
    const char *emf_uri;
    const int64_t *log_level; /* LTTng's numbers: 0 is an emergency, 14 is debugging. */
    uint64_t stream_class_id;
} runnel_event_class_opts;

/* At any time, also between events. `payload` may be NULL. The layouts' names and sources are checked here.
 */
RUNNEL_API const runnel_event_class *runnel_writer_add_event_class(runnel_writer *writer, const char *name,
                                                                   const runnel_layout *payload,
                                                                   const runnel_event_class_opts *opts,
                                                                   runnel_error *err);

/* `name` is that of its file: no path, not "metadata" or "index", and with no leading dot. The first stream
 * class has the id 0. */
RUNNEL_API runnel_stream *runnel_writer_add_stream(runnel_writer *writer, const char *name,
                                                   uint64_t stream_class_id, runnel_error *err);

/* Ends the open packet, and gives the packet context's members for the next ones. A stream whose class has
 * such members needs this before its first event. */
RUNNEL_API bool runnel_stream_set_packet_context(runnel_stream *stream, const runnel_datum *members,
                                                 size_t count, runnel_error *err);

/* Writes an event, given its payload's members. `cycles` is the value of the stream's clock, which must not
 * go back. A value that does not fit its field is RUNNEL_INVALID and leaves the stream as it was: clear `err`
 * to go on. After RUNNEL_IO every call fails. */
RUNNEL_API bool runnel_stream_write(runnel_stream *stream, const runnel_event_class *cls, uint64_t cycles,
                                    const runnel_datum *members, size_t count, runnel_error *err);

/* The same for an event with contexts: `scopes` holds three lists, for the common context, the specific
 * context and the payload. A zeroed datum stands for one that the class lacks. */
RUNNEL_API bool runnel_stream_write_scopes(runnel_stream *stream, const runnel_event_class *cls,
                                           uint64_t cycles, const runnel_datum *scopes, runnel_error *err);

/* Records that events were lost since the last one written. */
RUNNEL_API bool runnel_stream_discard(runnel_stream *stream, uint64_t count, runnel_error *err);

/* Ends the open packet and hands it to the system. */
RUNNEL_API bool runnel_stream_flush(runnel_stream *stream, runnel_error *err);

#ifdef __cplusplus
}
#endif

#endif
