/* The attributes that mean something to runnel, in both JSON dialects: log levels, and notes under its own
 * namespace on how a translated field was shown. None changes which bits a field takes. */
#ifndef CTF_METADATA_JSON_NOTES_H
#define CTF_METADATA_JSON_NOTES_H

#include "ctf/metadata/json/props.h"
#include "ctf/metadata/json/writer.h"
#include "ctf/metadata/lower/lower.h"

#define SPACE_BABELTRACE "babeltrace.org,2020"
#define SPACE_LTTNG "lttng.org,2009"
#define SPACE_RUNNEL "runnel"

/* Each acts on the notes in `attributes`, which may be NULL, and keeps the rest as text. */
bool read_member_notes(struct json_reader *r, struct json *attributes, struct member *member);
bool read_class_notes(struct json_reader *r, struct json *attributes, struct field_class *cls);
bool read_clock_notes(struct json_reader *r, struct json *attributes, struct clock_class *clock);
bool read_stream_notes(struct json_reader *r, struct json *attributes, struct stream_class *stream);
bool read_event_notes(struct json_reader *r, struct json *attributes, struct event_class *event);

/* Attributes about to be written. A failure is left in the lowering's error. */
struct notes {
    struct lowering *l;
    struct json *root;
};

/* `attributes` is text, or NULL. */
struct notes notes_from(struct lowering *l, const char *attributes);

/* Each has its subject's own attributes and the notes that reading acts on. */
struct notes member_notes(struct lowering *l, const struct piece *piece);
struct notes class_notes(struct lowering *l, const struct piece *piece);
struct notes clock_notes(struct lowering *l, const struct clock_class *clock);
struct notes stream_notes(struct lowering *l, const struct stream_class *stream);
struct notes event_notes(struct lowering *l, const struct event_class *event);

/* Each borrows its strings, and adds nothing if the last is NULL. */
void note_text(struct notes *notes, const char *name_space, const char *key, const char *text);
void note_json(struct notes *notes, const char *name_space, const char *key, const char *json);

/* Writes nothing if there are none. */
void put_notes(struct json_writer *w, const char *key, struct notes notes);

#endif
