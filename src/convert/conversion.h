/* What the two halves of a conversion share: its traces and files, and the feeding of its streams. */
#ifndef CONVERT_CONVERSION_H
#define CONVERT_CONVERSION_H

#include "convert/convert.h"
#include "convert/cutting.h"
#include "ctf/encode/rewriter.h"
#include "ctf/encode/sealer.h"

/* A translation is as large as a model that shares nothing. So where thousands of traces share their fields,
 * each one's is freed between its uses, and made again. */
struct trace_translation {
    struct translation translation;
    size_t ranges_left; /* Packet ranges yet to be converted, where streams are taken one after another. */
};

struct conversion {
    struct rewriting rewriting;
    struct trace *trace;
    const struct query *query;
    struct cutting cutting;
    struct cursor *cursor;
    bool adds_events; /* To the selected ones: those that a cut by threads needs. */
    const struct convert_request *request;
    struct arena arena;
    const char **folders;                    /* By trace. */
    struct trace_translation **translations; /* By trace; those with one model and clock offset share one. */
    struct map translations_by_model, sealers_by_folder;
    size_t file_count, next_suffix;
};

/* The translation of a trace, ready for use. NULL with `err` set on failure. */
struct translation *conversion_translation(struct conversion *job, size_t folder, runnel_error *err);

/* Says that it is not needed for now. What was compiled from it must not be used again. */
void conversion_release_translation(struct conversion *job, size_t folder, runnel_error *err);

/* Gives every selected event, and the packets around them, to rewriters. */
bool conversion_feed(struct conversion *job, runnel_error *err);

#endif
