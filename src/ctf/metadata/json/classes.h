/* Writing field classes, where both JSON dialects do it alike. A failure is left in the lowering's error. */
#ifndef CTF_METADATA_JSON_CLASSES_H
#define CTF_METADATA_JSON_CLASSES_H

#include "ctf/metadata/json/writer.h"
#include "ctf/metadata/lower/lower.h"

/* Where they differ. */
struct json_spelling {
    const char *class_key, *attributes_key;
    void (*put_definition)(struct lowering *l, struct json_writer *w, const char *key,
                           const struct piece *piece);
    void (*put_selector)(struct json_writer *w, const struct piece *option); /* NULL if labels choose. */
    void (*put_alias)(struct json_writer *w, const char *name, const char *definition);
};

/* A piece's alias if it has one, else its definition. Nothing for NULL, or once the text is too long. */
void put_class(struct lowering *l, struct json_writer *w, const char *key, const struct piece *piece);

/* The array of a piece's members, views or options. */
void put_members(struct lowering *l, struct json_writer *w, const char *key, const struct piece *piece);

/* The property "path": the names of members from a root down to `target`. */
void put_path(struct json_writer *w, const struct piece *target);

void put_environment(struct json_writer *w, const char *key, const struct model *model,
                     enum json_layout layout);

/* aliases.c: writes an alias for each distinct scalar of the event classes, and sets those pieces' `alias`.
 */
bool put_aliases(struct lowering *l, struct json_writer *w);

#endif
