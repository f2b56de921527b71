/* From a barectf configuration, version 2 or 3, to a model and the options of its tracer. */
#ifndef CTF_METADATA_BARECTF_BARECTF_H
#define CTF_METADATA_BARECTF_BARECTF_H

#include "ctf/model/model.h"

/* What a configuration says about the C code and not about the trace. Zero always means the default. */
struct tracer_options {
    const char *identifier_prefix, *file_prefix;
    bool define_prefix, define_default_stream; /* As macros in the header. */
    const struct stream_class *default_stream; /* Its tracing functions also get short names. */
    struct map clock_types;                    /* A C type for each clock id; uint64_t if absent. */
    const char *runtime_metadata;              /* Not NULL: a tracer for librunnel-rt, which holds this. */
};

struct barectf_input {
    struct source_text source; /* As saved: any encoding that metadata may have. */
    const char *const *include_folders;
    size_t include_folder_count;
    bool skip_missing_includes;
    bool is_alone; /* It came from no file: include only from the folders above and what is built in. */
};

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

/* Whether the text is a C identifier. */
bool is_c_identifier(const char *text);

/* Sets both prefixes as `--prefix` does: the file's is the identifiers' without trailing underscores. */
bool tracer_set_prefix(struct tracer_options *options, struct arena *arena, const char *prefix,
                       runnel_error *err);

#endif
