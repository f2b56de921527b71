/* What the events that the vocabularies list as loads do to the address maps. */
#ifndef SYSTEM_LOAD_EVENTS_H
#define SYSTEM_LOAD_EVENTS_H

#include "ctf/decode/probe.h"
#include "system/address_maps.h"

/* Whether its events matter here. */
bool class_tells_loads(const struct event_class *cls);
bool catalog_tells_loads(const struct catalog *catalog);

/* Whether librunnel-functions recorded some of it. That tells of files only so that functions have names. */
bool catalog_tells_files_in_use(const struct catalog *catalog);

/* Where the events of one class name their process. */
struct process_probes {
    struct probe pid, pid_namespace;
    const struct env_entry *pid_entry, *namespace_entry; /* Either may be NULL. */
};

struct process_probes process_probes_for(const struct plan *plan);

/* False if the event names no process. */
bool process_probes_read(const struct process_probes *probes, struct field_access *access,
                         const runnel_event *event, struct process_id *id);

/* Takes events in order of time, and ignores those that do not matter. */
bool load_events_observe(struct address_maps *maps, const runnel_event *const *events, size_t count,
                         runnel_error *err);

#endif
