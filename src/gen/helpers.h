/* The header of inline functions that a tracer's source includes. */
#ifndef GEN_HELPERS_H
#define GEN_HELPERS_H

#include "gen/generator.h"

/* The header of inline functions. Call it last. */
void gen_helpers(struct generator *g, struct code *out);

#endif
