/* From a barectf configuration, version 2 or 3, to a model and the options of its tracer. */
#ifndef CTF_METADATA_BARECTF_BARECTF_H
#define CTF_METADATA_BARECTF_BARECTF_H

#include "ctf/metadata/barectf/settings.h"

/* Whether this is meant as YAML, rather than as CTF metadata. */
bool barectf_recognize(const struct source_text *source);

/* 2 or 3, or 0 with `err` set. */
unsigned barectf_version(const struct barectf_input *input, runnel_error *err);

/* Appends the configuration as version 3, with every inclusion, alias and inheritance resolved. */
bool barectf_print_effective(const struct barectf_input *input, unsigned indent, struct buffer *out,
                             runnel_error *err);

/* Returns a model to pass to model_free(), which also holds what `options` points to. Its leniencies are
 * the properties of version 2 that have no effect. */
struct model *barectf_parse(const struct barectf_input *input, struct tracer_options *options,
                            runnel_error *err);

/* The same, for reading what a tracer wrote that was generated earlier. A UUID that was chosen at random then
 * is not known now, so this model has none. */
struct model *barectf_parse_for_reading(const struct source_text *source, runnel_error *err);

#endif
