/* Shortening the text of many event classes, in both JSON dialects, by naming the classes that they share. */
#ifndef METADATA_JSON_ALIASES_H
#define METADATA_JSON_ALIASES_H

#include "metadata/json/writer.h"
#include "metadata/lower/lower.h"

typedef void class_writer(struct lowering *l, struct json_writer *w, const char *key,
                          const struct piece *piece);
typedef void alias_writer(struct json_writer *w, const char *name, const char *text);

/* Writes one alias for each distinct scalar of the event classes, and sets those pieces' `alias`. */
bool put_aliases(struct lowering *l, struct json_writer *w, class_writer *put_class, alias_writer *put_alias);

#endif
