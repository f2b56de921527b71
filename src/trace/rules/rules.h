/* The user's rules: a YAML file that says what a tracer calls things. docs/rules.md describes it. */
#ifndef TRACE_RULES_RULES_H
#define TRACE_RULES_RULES_H

#include "input/discover.h"
#include "system/vocabulary.h"

/* The name under which a trace carries its rules, beside its metadata. */
#define RULES_FILE_NAME ".runnel.yaml"

struct rules_file;

/* The rules of all the traces that are read together. Zeroed, it has none. */
struct rules {
    struct vocabulary vocabulary;

    /* Private. */
    struct arena arena;
    struct rules_file **files; /* Each text once. */
    size_t file_count;
    const struct rules_file **carried; /* By folder, or NULL. */
    const struct rules_file *named;    /* The file that the user named, which replaces those of the traces. */
};

/* Takes the file that the user named. What it names is checked later, by rules_check(). */
bool rules_load_named(struct rules *rules, const char *path, runnel_error *err);

/* Fails if the user's file names an event or a field that the traces lack. */
bool rules_check(const struct rules *rules, const struct catalog *catalog, runnel_error *err);

/* Takes the files that the traces carry, unless the user named one. A file with a mistake is left out with a
 * notice, so that its trace can still be read. */
bool rules_load_carried(struct rules *rules, const struct catalog *catalog,
                        const struct discovery_request *request, runnel_error *err);

/* The traces of a source that grows are not known yet, so this takes the file that is at the top of a path,
 * or beside the metadata that was named, as if the user had named it. */
bool rules_load_for_growing(struct rules *rules, const struct discovery_request *request, runnel_error *err);

/* The path of the file that counts for every trace; NULL if each has its own, or none. */
const char *rules_named_path(const struct rules *rules);

/* The file that a copy of the folder should carry, as it is saved; NULL if there is none. */
const struct source_text *rules_to_keep(const struct rules *rules, const struct trace_folder *folder);

/* Gives the folder's model the time that its rules say. */
bool rules_apply_time(const struct rules *rules, const struct trace_folder *folder, runnel_error *err);

void rules_free(struct rules *rules);

#endif
