/* From a configuration file to the files of a tracer. */
#ifndef GEN_GENERATE_H
#define GEN_GENERATE_H

#include "ctf/metadata/barectf/barectf.h"
#include "ctf/metadata/metadata.h"

struct generate_request {
    struct barectf_input input; /* barectf's YAML, or CTF metadata in any dialect. */
    const char *code_folder, *header_folder, *metadata_folder; /* NULL for the working folder. */
    const char *prefix;                                        /* NULL to keep the configuration's. */
    bool is_for_runtime;                                       /* Calls with no context, for librunnel-rt. */
    bool force;                                                /* The files of a trace may be replaced too. */
    bool has_language; /* If not: metadata is copied, and YAML gives CTF 1.8. */
    enum metadata_language language;
    void (*warn)(const runnel_error *warning); /* May be NULL. */
};

/* Writes nothing unless everything can be generated. */
bool generate_files(const struct generate_request *request, runnel_error *err);

#endif
