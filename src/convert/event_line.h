/* One line of JSON Lines as an event: docs/output.md has the keys. */
#ifndef CONVERT_EVENT_LINE_H
#define CONVERT_EVENT_LINE_H

#include "base/wide.h"
#include "ctf/metadata/json/json.h"
#include "ctf/model/model.h"

#include <runnel/datum.h>

/* In the order of their scopes. */
enum line_part { PART_PACKET, PART_CONTEXT, PART_EVENT_CONTEXT, PART_FIELDS, PART_COUNT };

struct event_line {
    struct source_text source;
    const struct json *name, *id, *stream, *time; /* Each is NULL if it is absent or null. */
    const struct json *parts[PART_COUNT];
    runnel_datum values[PART_COUNT];
    struct wide nanoseconds;
};

/* What it holds is in the arena. A failure points into the line. */
bool event_line_parse(struct event_line *line, const struct source_text *source, struct arena *arena,
                      runnel_error *err);

/* The earliest value of the clock that is not before the line's time. `clock` may be NULL. */
bool event_line_cycles(const struct event_line *line, const struct clock_class *clock, uint64_t *cycles,
                       runnel_error *err);

/* Appends a signature of the datum: two signatures are equal only if their data are. */
void datum_sign(const runnel_datum *datum, struct buffer *signature);

#endif
