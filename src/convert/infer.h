/* Field classes that hold given JSON values exactly. */
#ifndef CONVERT_INFER_H
#define CONVERT_INFER_H

#include "base/buffer.h"
#include "ctf/metadata/json/json.h"

#include <runnel/writer.h>

struct inferred_shape;

/* `object` may be NULL, for an empty one. A failure points into `source`. */
const struct inferred_shape *shape_of(struct arena *arena, const struct json *object,
                                      const struct source_text *source, runnel_error *err);

/* Appends a signature of the shape: two signatures are equal only if their layouts are. */
void shape_sign(const struct inferred_shape *shape, struct buffer *signature);

/* NULL if the object has no members, or with `err` set. */
runnel_layout *shape_layout(const struct inferred_shape *shape, runnel_writer *writer, runnel_error *err);

#endif
