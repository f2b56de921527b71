/* One event: its time and class, its fields by handle, and a way through any value. */
#ifndef RUNNEL_EVENT_H
#define RUNNEL_EVENT_H

#include <runnel/classes.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct runnel_event runnel_event;
typedef struct runnel_field runnel_field;

/* What a field is read as. Later versions may add types. */
typedef enum runnel_type {
    RUNNEL_U64 = 1,    /* From an integer, a bit array, or a boolean, of which any value but 0 is true. */
    RUNNEL_I64 = 2,    /* From the same. */
    RUNNEL_DOUBLE = 3, /* From those, or a floating point number. It may be rounded. */
    RUNNEL_STRING = 4,
} runnel_type;

/* Nanoseconds from its clock's origin. False if it has no time, or one that does not fit. */
RUNNEL_API bool runnel_event_time(const runnel_event *event, int64_t *nanoseconds);
/* The value of its clock. False if it has none. */
RUNNEL_API bool runnel_event_cycles(const runnel_event *event, uint64_t *cycles);
/* NULL if it has none. This and the next three last as long as the reader. */
RUNNEL_API const char *runnel_event_name(const runnel_event *event);
RUNNEL_API const runnel_event_class *runnel_event_class_of(const runnel_event *event);
RUNNEL_API const runnel_metadata *runnel_event_metadata(const runnel_event *event);
/* The path of the file that holds it, below the path that was opened. With several paths, it starts with
 * its own. */
RUNNEL_API const char *runnel_event_stream(const runnel_event *event);

/* Each says whether this event has the field, with a value that fits; if not, the result means nothing.
 * `field` comes from runnel_reader_field() on the event's reader. */
RUNNEL_API bool runnel_event_u64(const runnel_event *event, const runnel_field *field, uint64_t *value);
RUNNEL_API bool runnel_event_i64(const runnel_event *event, const runnel_field *field, int64_t *value);
RUNNEL_API bool runnel_event_double(const runnel_event *event, const runnel_field *field, double *value);
/* `*text` is UTF-8 as stored, valid or not, and need not end in a null byte. */
RUNNEL_API bool runnel_event_string(const runnel_event *event, const runnel_field *field, const char **text,
                                    size_t *size);

/* A copy that stays valid, after the reader has moved on, until it is freed; that must come before the reader
 * is closed. It cannot be used while another thread uses that reader. */
RUNNEL_API runnel_event *runnel_event_copy(const runnel_event *event, runnel_error *err);
/* `copy` may be NULL. */
RUNNEL_API void runnel_event_free(runnel_event *copy);

/* A field's value, passed by value. It needs no freeing, and lasts as long as its event. Zeroed, it is of
 * RUNNEL_KIND_NULL. */
typedef struct runnel_value {
    uint64_t opaque[8];
} runnel_value;

/* A structure, or a value of RUNNEL_KIND_NULL if the event has no such scope or `err` was set. */
RUNNEL_API runnel_value runnel_event_scope(const runnel_event *event, runnel_scope scope, runnel_error *err);

RUNNEL_API runnel_kind runnel_value_kind(runnel_value value);
RUNNEL_API const runnel_field_class *runnel_value_class(runnel_value value);

/* How many children it has: members, views or elements; 1 for a variant; 1 or 0 for an optional. */
RUNNEL_API uint64_t runnel_value_count(runnel_value value);
/* These two give a value of RUNNEL_KIND_NULL where there is no such child. */
RUNNEL_API runnel_value runnel_value_child(runnel_value value, uint64_t index);
RUNNEL_API runnel_value runnel_value_member(runnel_value value, const char *name);

/* Each converts as runnel_type says, and gives false for another kind or a value that does not fit. */
RUNNEL_API bool runnel_value_u64(runnel_value value, uint64_t *number);
RUNNEL_API bool runnel_value_i64(runnel_value value, int64_t *number);
RUNNEL_API bool runnel_value_double(runnel_value value, double *number);
RUNNEL_API bool runnel_value_string(runnel_value value, const char **text, size_t *size);
RUNNEL_API bool runnel_value_blob(runnel_value value, const uint8_t **bytes, size_t *size);

/* The bits of a number of any width, least significant word first, signed ones in two's complement over whole
 * words. Returns how many words there are, and stores as many as `room` allows. */
RUNNEL_API size_t runnel_value_words(runnel_value value, uint64_t *words, size_t room);

/* The labels that match an enumeration's or a bit map's value, in turn; NULL past the last. */
RUNNEL_API const char *runnel_value_label(runnel_value value, size_t index);

#ifdef __cplusplus
}
#endif

#endif
