/* What the two halves of a conversion share: its traces and files, and the feeding of its streams. */
#ifndef CONVERT_CONVERSION_H
#define CONVERT_CONVERSION_H

#include "convert/convert.h"
#include "convert/cutting.h"
#include "ctf/encode/rewriter.h"
#include "ctf/encode/sealer.h"

struct conversion {
    struct rewriting rewriting;
    struct trace *trace;
    const struct query *query;
    struct cutting cutting;
    struct cursor *cursor;
    bool adds_events; /* To the selected ones: those that a cut by threads needs. */
    const struct convert_request *request;
    struct arena arena;
    const char **folders;              /* By trace. */
    struct translation **translations; /* By trace; those with one model and clock offset share one. */
    struct map translations_by_model, sealers_by_folder;
    size_t file_count, next_suffix;
};

/* Gives every selected event, and the packets around them, to rewriters. */
bool conversion_feed(struct conversion *job, runnel_error *err);

#endif
