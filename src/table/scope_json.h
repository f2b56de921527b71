/* An event's payload or one of its contexts as JSON, for tables and timelines. Each is compiled on first use
 * into literal text and the places of its fields, so most events need no decoding. */
#ifndef TABLE_SCOPE_JSON_H
#define TABLE_SCOPE_JSON_H

#include "ctf/decode/field_access.h"
#include "ctf/decode/plan_cache.h"

/* For the events of one walker. A zeroed one is ready. */
struct scope_writer {
    struct arena arena;
    struct plan_cache templates;
    struct buffer text;
};

/* Appends an object, which is empty if the event has no such scope. SQLite and browsers would round an
 * integer that does not fit in 64 signed bits, so that goes in quotes. A failed allocation sticks to `out`.
 */
void scope_add_json(struct scope_writer *writer, struct buffer *out, struct field_access *access,
                    const runnel_event *event, enum scope scope);

void scope_writer_free(struct scope_writer *writer);

#endif
