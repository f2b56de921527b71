/* The processes and threads of trace-event JSON: the trace's own, and one process that holds the CPUs. */
#ifndef OUTPUT_PERFETTO_TRACKS_H
#define OUTPUT_PERFETTO_TRACKS_H

#include "reader/tracker.h"

/* Slices must nest within a track, so each CPU has one for each thing that nests apart. */
enum cpu_row { ROW_RUNNING, ROW_CPU, ROW_IDLE, CPU_ROWS };

struct timeline_track {
    int64_t pid, tid;
};

/* Zeroed but for `out`, it is ready. Each record that it writes follows a comma. */
struct timeline_tracks {
    struct buffer *out;
    struct arena arena;
    struct map by_ids, processes;
    struct named_track **thread_list, **process_list; /* The same, in the order that they came. */
    struct array by_thread;
    struct array cpu_rows;
    bool has_cpus;
};

struct timeline_track tracks_of_cpu(struct timeline_tracks *tracks, const struct actor *actor,
                                    enum cpu_row row, runnel_error *err);

/* The thread's, or if that is not known its CPU's. */
struct timeline_track tracks_of_actor(struct timeline_tracks *tracks, const struct actor *actor,
                                      runnel_error *err);

/* Writes the last name of each process and thread. */
void tracks_add_names(struct timeline_tracks *tracks);

void tracks_free(struct timeline_tracks *tracks);

#endif
