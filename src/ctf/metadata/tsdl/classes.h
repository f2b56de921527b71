/* From parsed blocks to the model's stream and event classes, for TSDL and its drafts. */
#ifndef CTF_METADATA_TSDL_CLASSES_H
#define CTF_METADATA_TSDL_CLASSES_H

#include "ctf/metadata/tsdl/value.h"

struct event_block {
    struct event_class event;
    bool has_stream;
    uint64_t stream_id;
    const char *stream_name; /* Where streams have names, until it is turned into an id. */
    uint32_t stream_offset;
};

/* The first keys of an event block in every dialect. */
enum { EVENT_NAME, EVENT_ID, EVENT_STREAM, EVENT_FIELDS, EVENT_COMMON_KEYS };

/* Reads those attributes, except for the value that says which stream. */
bool event_block_read(struct parser *p, const struct attributes *block, struct event_block *parsed);

bool classes_add_stream(struct parser *p, const struct stream_class *stream);
bool classes_add_event(struct parser *p, const struct event_block *block);

struct event_block *classes_events(const struct parser *p, size_t *count);

/* Settles the types, gives roles, and adds everything to the model. Declared clocks must be there already. */
bool classes_build(struct parser *p);

/* A declaration whose members have the roles that their names and clocks call for. */
struct tagged {
    struct field_class *cls;
    uint32_t roles;                  /* All those within. */
    const struct clock_class *clock; /* The first that a timestamp is mapped to. */
};

/* `root` may be NULL. It is not changed: whatever gains a role is copied. */
bool roles_give(struct parser *p, enum scope scope, struct field_class *root, struct tagged *tagged);

#endif
