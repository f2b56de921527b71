/* The fields of a macro's event: what they are called, and how they are stored. All of this is safe in a
 * signal handler. */
#ifndef RT_FIELDS_H
#define RT_FIELDS_H

#include "rt/format.h"

/* The runtime has no sites of its own. */
#define RUNNEL_TRACE_DISABLE
#include <runnel_trace_sites.h>

enum { FIELD_NAME_BYTES = 64, TYPE_SIZE_MASK = 0x0F };

struct stored_field {
    uint8_t type;
    uint8_t bytes;        /* 0 for a string. */
    int8_t limit_field;   /* Of a string: the field that holds the most bytes to read, or NOT_GIVEN. */
    uint32_t limit_bytes; /* The same, as a constant. */
};

/* All that it takes to write an event of a class. */
struct payload {
    uint8_t count, string_count;
    uint8_t has_message; /* It starts with an empty string. */
    uint8_t begins_scope;
    uint32_t least_bytes; /* With every string empty. */
    struct stored_field fields[RUNNEL_RT_MOST_FIELDS];
};

/* From fields.c. */
void payload_describe(const runnel_rt_description *site, struct payload *payload);

/* From field_names.c. The names are distinct identifiers. */
void payload_name_fields(const runnel_rt_description *site, unsigned count,
                         char names[RUNNEL_RT_MOST_FIELDS][FIELD_NAME_BYTES]);

#endif
