/* The metadata that a user names, which may also be a barectf configuration. The metadata inside a trace
 * never may: a configuration can include other files, and a trace is not trusted with that. */
#ifndef INPUT_NAMED_METADATA_H
#define INPUT_NAMED_METADATA_H

#include "base/buffer.h"

/* Fills the empty buffer as metadata_file_read() does. For a configuration, it gives the metadata of the
 * tracer that is generated from it, and sets `*is_configuration`, if that is not NULL. */
bool named_metadata_read(const char *path, struct buffer *bytes, bool *is_configuration, runnel_error *err);

#endif
