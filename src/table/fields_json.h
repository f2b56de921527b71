/* An event's payload as JSON, for tables and timelines. */
#ifndef TABLE_FIELDS_JSON_H
#define TABLE_FIELDS_JSON_H

#include "ctf/decode/field_access.h"
#include "table/values.h"

/* SQLite and browsers would round an integer that does not fit in 64 signed bits, so that goes in quotes. A
 * failed allocation sticks to `out`. */
static inline void fields_add_json(struct buffer *out, struct field_access *access, const runnel_event *event)
{
    const struct pen pen = { out, &access->scratch, .quotes_wide_integers = true };
    if (!event->plan->cls->payload)
        buffer_add_text(out, "{}");
    else if (field_access_decode(access, event))
        json_add_value(&pen, &access->decoder.scopes[SCOPE_PAYLOAD]);
    else
        out->exhausted = true;
}

#endif
