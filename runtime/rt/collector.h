/* Moving the events of every ring file in a folder to an output. It runs on a thread of the program that
 * records itself, or in `runnel record`. Traced threads never wake it, which would take a system call. */
#ifndef RT_COLLECTOR_H
#define RT_COLLECTOR_H

#include <runnel_rt.h>

/* The folder of a collector's rings: one of these, and random characters. It is locked while the collector
 * lives. The second is for TMPDIR. If the rings are not in the output, a link to them stands there. */
#define RINGS_PREFIX ".rings-"
#define TEMPORARY_RINGS_PREFIX "runnel-rings-"

struct collector;

struct collector_totals {
    uint64_t events, lost_events;
    uint64_t dropped_events; /* Of `events`: those in chunks that were dropped to keep to the size. */
    uint64_t rings_left;     /* Their processes were still running, or their events could not be written. */
};

/* `settings` are complete, have an output, and are not kept. */
struct collector *collector_open(const runnel_rt_opts *settings, runnel_error *err);

/* An absolute path. */
const char *collector_rings(const struct collector *collector);

/* Does what there is to do, and returns the nanoseconds to wait before the next call. */
uint64_t collector_poll(struct collector *collector);

/* Collects the rest and frees the collector. Fails with the first failure that it ever met. */
bool collector_close(struct collector *collector, struct collector_totals *totals, runnel_error *err);

/* In the child of a fork, where the collector does not run: closes its descriptors. */
void collector_disown(struct collector *collector);

#endif
