/* The payloads of begins, as JSON, from each begin until its span is written. Where many spans are open at
 * once, the long ones wait in a temporary file. */
#ifndef OUTPUT_PERFETTO_BEGIN_FIELDS_H
#define OUTPUT_PERFETTO_BEGIN_FIELDS_H

#include "base/store.h"
#include "table/scope_json.h"

/* A zeroed one is empty. */
struct begin_fields {
    bool stays_in_memory; /* The events of an encrypted trace must not reach a temporary file. */

    /* Private. */
    struct scope_writer payloads;
    struct buffer text;
    struct store store;
};

/* What a span keeps of its begin, while `open_count` others are open. The caller frees it. NULL with `err`
 * set. */
char *begin_fields_keep(struct begin_fields *fields, struct field_access *access, const runnel_event *event,
                        size_t open_count, runnel_error *err);

/* Appends the JSON. `kept` is what begin_fields_keep() gave, or a JSON object, or NULL for an empty one. */
void begin_fields_add(const struct begin_fields *fields, const char *kept, struct buffer *out,
                      runnel_error *err);

void begin_fields_free(struct begin_fields *fields);

#endif
