/* Showing a trace's metadata, for `metadata` and for babeltrace2's `-o ctf-metadata`. */
#ifndef CLI_METADATA_TEXT_H
#define CLI_METADATA_TEXT_H

#include "command.h"
#include "ctf/metadata/metadata.h"

/* Appends the metadata of the call's one trace: as it is written, or in `language` if that is not NULL. */
bool call_read_metadata(struct call *call, const enum metadata_language *language, struct buffer *text,
                        runnel_error *err);

#endif
