/* A checkpoint holds what the events before some time have told, so that reading can go on from there. It is
 * a list of named sections: the system's, and one for each analysis that has state of its own. */
#ifndef SYSTEM_CHECKPOINT_H
#define SYSTEM_CHECKPOINT_H

#include "base/serializer.h"
#include "system/system.h"

struct checkpoint {
    int64_t time;
    const void *bytes;
    size_t size;
};

/* One section being saved or loaded. */
struct section {
    struct serializer serializer;
    struct system *system;
    runnel_error *err;
};

/* Saves or loads one part of the state, as `section->serializer` says. */
typedef void section_serializer(struct section *section, void *context);

/* Appends a section to the bytes of a checkpoint. */
bool checkpoint_save(struct buffer *out, const char *name, struct system *system,
                     section_serializer *describe, void *context, runnel_error *err);

/* Does nothing if there is no such section. Checkpoints may come from files, so their bytes are untrusted. */
bool checkpoint_load(const struct checkpoint *checkpoint, const char *name, struct system *system,
                     section_serializer *describe, void *context, runnel_error *err);

static inline bool section_is_saving(const struct section *section)
{
    return section->serializer.out != NULL;
}

/* As serialize_more(), but false after any failure. */
bool section_more(struct section *section, bool has_more);

/* These store a reference, which may be NULL. Loading makes what it does not find. */
void section_host(struct section *section, const struct host **host);
void section_key(struct section *section, struct thread_key *key, uint32_t *generation);
void section_thread(struct section *section, struct thread **thread);
void section_process(struct section *section, struct process **process);
void section_cpu(struct section *section, const struct cpu **cpu);
void section_stream(struct section *section, const struct stream_state **stream);

/* A loaded name is kept in the system's pool. */
void section_name(struct section *section, const char **name);

/* What was known of a thread at some event. `thread` may be NULL. */
void section_who(struct section *section, runnel_thread *who, const struct thread *thread);

/* The rest is from system_state.c. */

/* Sets `is_saved` of each thread and process: of all, or with a cut of those that it is about. */
void system_choose_saved(struct system *system, const struct cut *cut);

/* Every event before `time` has been followed, and no other. */
bool system_save(struct system *system, int64_t time, struct buffer *out, runnel_error *err);

/* Appends the times that the hosts were traced for. A cut saves those at its end. */
bool system_save_times(struct system *system, struct buffer *out, runnel_error *err);

bool system_load(struct system *system, const struct checkpoint *checkpoint, runnel_error *err);

#endif
