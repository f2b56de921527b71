/* The checks on whole traces when a key is given: that they are encrypted and, if they are sealed, that their
 * metadata and their files are as they were written. seal_packets.h has the checks on each packet. */
#ifndef INPUT_SEAL_FILES_H
#define INPUT_SEAL_FILES_H

#include "input/discover.h"

/* Whether its packets have a member that says how they are encrypted. */
bool model_can_encrypt(const struct model *model);

/* Whether a model, which was parsed from `bytes`, may be used with the request's key. */
bool seal_admit_metadata(const struct discovery_request *request, const struct model *model,
                         const struct buffer *bytes, runnel_error *err);

/* Fails if the trace is a sealed one that `seen` has met in another folder. */
bool seal_admit_trace(const struct discovery_request *request, const struct trace_folder *folder,
                      struct map *seen, struct arena *arena, runnel_error *err);

/* Whether every stream of a trace should be among the paths, and not only those that the user picked. */
bool request_names_folders(const struct discovery_request *request);

/* Reports the files that are missing, repeated or of another size than their trace's seal gives. */
bool seal_check_catalog(const struct catalog *catalog, const struct discovery_request *request,
                        runnel_error *err);

/* Reports a trace whose writer did not close it. Returns whether it did. */
bool seal_check_finished(const struct notice_sink *sink, const struct trace_folder *folder);

#endif
