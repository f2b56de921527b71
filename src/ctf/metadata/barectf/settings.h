/* What reading a barectf configuration takes, and the options that it gives besides the model. */
#ifndef CTF_METADATA_BARECTF_SETTINGS_H
#define CTF_METADATA_BARECTF_SETTINGS_H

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

/* Whether the text is a C identifier. */
bool is_c_identifier(const char *text);

/* Sets the prefix of identifiers, and that of files, which is the same without trailing underscores. */
bool tracer_set_prefix(struct tracer_options *options, struct arena *arena, const char *prefix,
                       runnel_error *err);

#endif
