/* The tracer for librunnel-rt: calls that take no context, and work from any thread. */
#ifndef GEN_RUNTIME_H
#define GEN_RUNTIME_H

#include "ctf/metadata/metadata.h"
#include "gen/record.h"

/* runtime_model.c */

/* A model with the events of `given`, and the clock, the packets and the event header of the runtime. It
 * borrows from `given`, and is freed by model_free(). */
struct model *runtime_model(const struct model *given, enum metadata_language language, runnel_error *err);

/* In that model's metadata, turns the stand-ins for what only the running program knows into blanks. */
bool runtime_make_blanks(struct buffer *metadata, runnel_error *err);

/* runtime_code.c. `records` is as for context_header(). */

void runtime_header(struct generator *g, const struct record *records, struct code *out);
void runtime_source(struct generator *g, struct record *records, const char *metadata, struct code *out);

#endif
