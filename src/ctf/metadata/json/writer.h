/* Writing parsed JSON out again. */
#ifndef CTF_METADATA_JSON_WRITER_H
#define CTF_METADATA_JSON_WRITER_H

#include "base/json_writer.h"
#include "ctf/metadata/json/json.h"

/* Writes a tree on one line. It keeps its own key if `with_key`. */
void json_put_tree(struct json_writer *w, const struct json *value, bool with_key);

#endif
