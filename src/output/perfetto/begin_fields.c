#include "output/perfetto/begin_fields.h"

#include <stdlib.h>

/* A text stays in memory if it is about the size of a span's own record, or if one like it for each open span
 * would fit in the budget. */
enum { SHORT_TEXT_BYTES = 256, BUDGET_BYTES = 1 << 20 };

struct stored_text {
    char mark; /* 0, which no JSON begins with. */
    uint64_t offset;
    size_t size;
};

char *begin_fields_keep(struct begin_fields *fields, struct field_access *access, const runnel_event *event,
                        size_t open_count, runnel_error *err)
{
    struct buffer *text = &fields->text;
    text->size = 0;
    scope_add_json(&fields->payloads, text, access, event, SCOPE_PAYLOAD);
    const char *json = buffer_text(text);
    const struct stored_text stored = { 0, fields->store.size, text->size };
    bool is_stored =
        text->size > SHORT_TEXT_BYTES && open_count > BUDGET_BYTES / text->size && !fields->stays_in_memory;
    if (!buffer_check(text, err) || (is_stored && !store_add_bytes(&fields->store, json, text->size, err)))
        return NULL;
    const size_t size = is_stored ? sizeof stored : text->size + 1;
    char *kept = malloc(size);
    if (!kept) {
        fail_memory(err);
        return NULL;
    }
    return memcpy(kept, is_stored ? (const void *)&stored : json, size);
}

void begin_fields_add(const struct begin_fields *fields, const char *kept, struct buffer *out,
                      runnel_error *err)
{
    if (!kept || *kept) {
        buffer_add_text(out, kept ? kept : "{}");
        return;
    }
    struct stored_text stored;
    memcpy(&stored, kept, sizeof stored);
    char *to = buffer_reserve(out, stored.size);
    if (to && store_read(&fields->store, stored.offset, to, stored.size, err))
        buffer_commit(out, to + stored.size);
}

void begin_fields_free(struct begin_fields *fields)
{
    scope_writer_free(&fields->payloads);
    buffer_free(&fields->text);
    store_free(&fields->store);
}
