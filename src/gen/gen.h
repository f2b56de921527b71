/* From a model to the C source of a tracer that writes it. */
#ifndef GEN_GEN_H
#define GEN_GEN_H

#include "ctf/metadata/barectf/barectf.h"

enum tracer_file { TRACER_HEADER, TRACER_HELPERS, TRACER_SOURCE, TRACER_FILE_COUNT };

/* Start with a zeroed one, and pass it to tracer_free() whatever happens. */
struct tracer {
    struct buffer names[TRACER_FILE_COUNT], texts[TRACER_FILE_COUNT];
};

/* A field that no tracer can write fails with RUNNEL_UNSUPPORTED, and is named. */
bool tracer_generate(const struct model *model, const struct tracer_options *options, struct tracer *tracer,
                     runnel_error *err);
void tracer_free(struct tracer *tracer);

#endif
