/* What a trace's metadata describes. Everything here is immutable, may be read from any thread, and lasts
 * as long as the reader it came from. A call that takes an index gives NULL past the end. No handle may be
 * NULL, but for a field class. */
#ifndef RUNNEL_CLASSES_H
#define RUNNEL_CLASSES_H

#include <runnel/error.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct runnel_metadata runnel_metadata;
typedef struct runnel_clock runnel_clock;
typedef struct runnel_event_class runnel_event_class;
typedef struct runnel_field_class runnel_field_class;

/* The structures of an event and its packet, in the order in which they are stored. */
typedef enum runnel_scope {
    RUNNEL_PACKET_HEADER = 0,
    RUNNEL_PACKET_CONTEXT = 1,
    RUNNEL_EVENT_HEADER = 2,
    RUNNEL_COMMON_CONTEXT = 3,
    RUNNEL_SPECIFIC_CONTEXT = 4,
    RUNNEL_PAYLOAD = 5,
} runnel_scope;

/* Later versions may add kinds. */
typedef enum runnel_kind {
    RUNNEL_KIND_NULL = 0, /* Also a scope that is absent, and a field flagged as missing. */
    RUNNEL_KIND_BOOLEAN = 1,
    RUNNEL_KIND_UNSIGNED = 2, /* With labels, these two are enumerations. */
    RUNNEL_KIND_SIGNED = 3,
    RUNNEL_KIND_BITS = 4, /* With labels, a bit map. */
    RUNNEL_KIND_FLOAT = 5,
    RUNNEL_KIND_STRING = 6, /* Also an array of characters. */
    RUNNEL_KIND_BLOB = 7,
    RUNNEL_KIND_STRUCT = 8,
    RUNNEL_KIND_UNION = 9,
    RUNNEL_KIND_ARRAY = 10,
    RUNNEL_KIND_VARIANT = 11,
    RUNNEL_KIND_OPTIONAL = 12,
} runnel_kind;

/* For people, such as "CTF 1.8". */
RUNNEL_API const char *runnel_metadata_dialect(const runnel_metadata *metadata);

/* The 16 bytes of the UUID that its packets bear; NULL if it has none. */
RUNNEL_API const uint8_t *runnel_metadata_uuid(const runnel_metadata *metadata);
/* CTF 2's unique ID of the trace, or CTF 1.8's UUID as text; NULL if it has none. */
RUNNEL_API const char *runnel_metadata_uid(const runnel_metadata *metadata);
/* The attributes of CTF 2, as the text of a JSON object with a member for each namespace; NULL if there are
 * none. The same holds for every call whose name ends in _attributes. */
RUNNEL_API const char *runnel_metadata_attributes(const runnel_metadata *metadata);

/* The environment. The value calls give NULL or false if the entry is absent or of another type. */
RUNNEL_API const char *runnel_metadata_env_name(const runnel_metadata *metadata, size_t index);
RUNNEL_API const char *runnel_metadata_env_string(const runnel_metadata *metadata, const char *name);
RUNNEL_API bool runnel_metadata_env_i64(const runnel_metadata *metadata, const char *name, int64_t *value);

RUNNEL_API const runnel_clock *runnel_metadata_clock(const runnel_metadata *metadata, size_t index);
RUNNEL_API const runnel_event_class *runnel_metadata_event_class(const runnel_metadata *metadata,
                                                                 size_t index);

RUNNEL_API const char *runnel_clock_name(const runnel_clock *clock);
RUNNEL_API uint64_t runnel_clock_frequency(const runnel_clock *clock);
/* From the clock's origin to its zero. */
RUNNEL_API void runnel_clock_offset(const runnel_clock *clock, int64_t *seconds, uint64_t *cycles);
/* Whether that origin is the start of 1970 in UTC. */
RUNNEL_API bool runnel_clock_is_unix_time(const runnel_clock *clock);
/* CTF 2's unique ID of the clock, or CTF 1.8's UUID as text; NULL if it has none. */
RUNNEL_API const char *runnel_clock_uid(const runnel_clock *clock);
RUNNEL_API const char *runnel_clock_attributes(const runnel_clock *clock);

/* NULL if it has none. One name may cover many classes. */
RUNNEL_API const char *runnel_event_class_name(const runnel_event_class *cls);
/* Its id is unique among the classes that share a stream class, whose id the second call gives. */
RUNNEL_API uint64_t runnel_event_class_id(const runnel_event_class *cls);
RUNNEL_API uint64_t runnel_event_class_stream_id(const runnel_event_class *cls);
/* LTTng's numbers: 0 is an emergency, 14 is debugging. False if it has none. */
RUNNEL_API bool runnel_event_class_log_level(const runnel_event_class *cls, int64_t *level);
/* The URI of its model in the Eclipse Modeling Framework; NULL if it has none. */
RUNNEL_API const char *runnel_event_class_emf_uri(const runnel_event_class *cls);
/* Its own, without the log level and that URI; and those of its stream class. */
RUNNEL_API const char *runnel_event_class_attributes(const runnel_event_class *cls);
RUNNEL_API const char *runnel_event_class_stream_attributes(const runnel_event_class *cls);
/* These two give NULL if there is none. */
RUNNEL_API const runnel_clock *runnel_event_class_clock(const runnel_event_class *cls);
RUNNEL_API const runnel_field_class *runnel_event_class_scope(const runnel_event_class *cls,
                                                              runnel_scope scope);

/* `cls` may be NULL in the calls below, and is then of RUNNEL_KIND_NULL. */
RUNNEL_API runnel_kind runnel_field_class_kind(const runnel_field_class *cls);
/* Its name in the structure, union or variant around it. NULL elsewhere, and for padding. */
RUNNEL_API const char *runnel_field_class_name(const runnel_field_class *cls);
/* The width of a number; 0 if it is of variable length, or no number. */
RUNNEL_API uint32_t runnel_field_class_bits(const runnel_field_class *cls);
/* The base to show an integer in: 2, 8, 10 or 16. */
RUNNEL_API unsigned runnel_field_class_base(const runnel_field_class *cls);
/* Each label of an enumeration or a bit map in turn. */
RUNNEL_API const char *runnel_field_class_label(const runnel_field_class *cls, size_t index);
/* How many ranges of values the label at index `label` has. In a bit map, they are ranges of bit indexes. */
RUNNEL_API size_t runnel_field_class_range_count(const runnel_field_class *cls, size_t label);
/* One of those ranges, inclusive. False past the last, or if an end does not fit the type. */
RUNNEL_API bool runnel_field_class_range_u64(const runnel_field_class *cls, size_t label, size_t index,
                                             uint64_t *low, uint64_t *high);
RUNNEL_API bool runnel_field_class_range_i64(const runnel_field_class *cls, size_t label, size_t index,
                                             int64_t *low, int64_t *high);
/* The number of elements of an array, or of bytes of a string or a BLOB. False for other kinds, and if the
 * length can differ from one event to the next. */
RUNNEL_API bool runnel_field_class_length(const runnel_field_class *cls, uint64_t *length);
/* Those of the class; and those of the member or the option that it is. */
RUNNEL_API const char *runnel_field_class_attributes(const runnel_field_class *cls);
RUNNEL_API const char *runnel_field_class_member_attributes(const runnel_field_class *cls);
/* A member, a view or an option; at index 0, what an array or an optional holds. */
RUNNEL_API const runnel_field_class *runnel_field_class_child(const runnel_field_class *cls, size_t index);
/* Whether a field of a packet's header or context only serves the format, as its sizes, times and counters
 * do, or holds nothing but such fields. JSON Lines and tables leave these out. */
RUNNEL_API bool runnel_field_class_is_bookkeeping(const runnel_field_class *cls);

#ifdef __cplusplus
}
#endif

#endif
