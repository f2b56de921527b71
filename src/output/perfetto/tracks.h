/* The processes and threads of trace-event JSON: the trace's own, and one process that holds the CPUs. */
#ifndef OUTPUT_PERFETTO_TRACKS_H
#define OUTPUT_PERFETTO_TRACKS_H

#include "system/system.h"

/* Slices must nest within a track, so each CPU has one for each thing that nests apart. */
enum cpu_track { TRACK_RUNNING, TRACK_CPU, TRACK_IDLE, CPU_TRACKS };

struct timeline_track {
    int64_t pid, tid;
};

/* Zeroed but for `out`, it is ready. Each record that it writes follows a comma. */
struct timeline_tracks {
    struct buffer *out;

    /* Private. */
    struct arena arena;
    struct map threads_by_number, processes_by_number, processes_by_upid;
    struct named_track **threads, **processes; /* In the order that they came. */
    size_t thread_count, process_count;
    struct array by_thread;
    struct array named_cpu_tracks;
    int64_t spare_numbers;
    bool has_cpus;
};

struct timeline_track tracks_of_cpu(struct timeline_tracks *tracks, const struct cpu *cpu,
                                    enum cpu_track kind, runnel_error *err);

/* The thread's, or if that is NULL its CPU's. `who` is what was known of it at the time. */
struct timeline_track tracks_of_thread(struct timeline_tracks *tracks, const struct thread *thread,
                                       const runnel_thread *who, const struct cpu *cpu, runnel_error *err);

/* A second track of a thread that is not idle, in the same process. */
struct timeline_track tracks_of_states(struct timeline_tracks *tracks, const struct thread *thread,
                                       const runnel_thread *who, runnel_error *err);

/* Writes the last name of each process and thread. */
void tracks_add_names(struct timeline_tracks *tracks);

void tracks_free(struct timeline_tracks *tracks);

#endif
