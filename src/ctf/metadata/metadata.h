/* From the bytes of a metadata file to a model, and from a model to text. */
#ifndef CTF_METADATA_METADATA_H
#define CTF_METADATA_METADATA_H

#include "ctf/model/model.h"

struct packet_key;

/* Detects the framing, the text encoding and the dialect. `file` is for messages; `key` may be NULL.
 * Returns a model to pass to model_free(), or NULL with `err` set. Nothing is borrowed. */
struct model *metadata_parse(const char *file, const void *bytes, size_t size, const struct packet_key *key,
                             runnel_error *err);

/* Parses the start of a text whose rest is lost. It fails where the rest could change how the data is read.
 */
struct model *metadata_parse_start(const char *file, const char *text, size_t size, runnel_error *err);

/* After metadata_parse() has failed with `fault`: the classes before the last declaration, if that alone is
 * cut short or wrong. NULL if there are none, or with `err` set. */
struct model *metadata_salvage(const runnel_error *fault, const char *file, const void *bytes, size_t size,
                               const struct packet_key *key, runnel_error *err);

/* Appends only the plain UTF-8 text, packets joined and restored, even if that text would not parse. */
bool metadata_unwrap(const char *file, const void *bytes, size_t size, const struct packet_key *key,
                     struct buffer *text, runnel_error *err);

/* Ends the CTF 2 text of a sealed trace with its seal, which authenticates all of it. */
bool metadata_add_seal(struct buffer *text, const struct seal *seal, const struct packet_key *key,
                       runnel_error *err);

/* Whether a metadata file is, to the byte, one that was sealed with this key. */
bool metadata_verify_seal(const char *bytes, size_t size, const struct packet_key *key, runnel_error *err);

enum metadata_language { METADATA_CTF1, METADATA_CTF2, METADATA_CTF2_PROP };

/* Appends metadata under which the same data files give the same events. Where the language cannot describe
 * the bytes, fails with RUNNEL_UNSUPPORTED and names the field. */
bool metadata_write(const struct model *model, enum metadata_language language, struct buffer *out,
                    runnel_error *err);

/* Appends the text of one event class, to follow what metadata_write() gave for its model while that had the
 * stream class but not yet this event class. Not for METADATA_CTF2_PROP, whose text is one closed array. */
bool metadata_write_event(const struct event_class *event, enum metadata_language language,
                          struct buffer *out, runnel_error *err);

#endif
