#include "output/perfetto/tracks.h"

#include "base/escape.h"

#include <inttypes.h>

/* Linux's ids have at most 22 bits. Those of further hosts come above them. Then come the numbers for threads
 * and processes whose own are taken or cannot be used, and last the CPUs. */
enum { HOST_SHIFT = 22, FIRST_SPARE = 0x60000000, CPUS_PID = 0x7F000000, ORDERED_CPUS = 1 << 13 };

struct named_track {
    int64_t number, id; /* In the timeline, and in the trace. */
    int64_t unique_id;
    int64_t states_number; /* Of a thread's second track; 0 until it has one. */
    const char *name;
    struct named_track *process;
};

static void add_name(struct buffer *out, const char *kind, struct timeline_track ids, const char *name)
{
    buffer_printf(
        out,
        ",\n{\"ph\":\"M\",\"name\":\"%s\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"args\":{\"name\":", kind,
        ids.pid, ids.tid);
    json_add_string(out, name);
    buffer_add_text(out, "}}");
}

struct timeline_track tracks_of_cpu(struct timeline_tracks *tracks, const struct cpu *cpu,
                                    enum cpu_track kind, runnel_error *err)
{
    static const char *const suffixes[CPU_TRACKS] = { "", " events", " idle" };
    /* Viewers sort tracks by their ids. */
    bool is_in_order = !cpu->host->index && cpu->number >= 0 && cpu->number < ORDERED_CPUS;
    int64_t place = is_in_order ? cpu->number : ORDERED_CPUS + (int64_t)cpu->index;
    const struct timeline_track ids = { CPUS_PID, CPUS_PID + 1 + place * CPU_TRACKS + kind };
    bool *is_named = ARRAY_AT(&tracks->named_cpu_tracks, bool, cpu->index *CPU_TRACKS + kind);
    if (!is_named)
        fail_memory(err);
    if (!is_named || *is_named)
        return ids;
    char host[80] = "", name[160];
    if (cpu->host->index)
        snprintf(host, sizeof host, "%.64s, ", cpu->host->name ? cpu->host->name : "another host");
    snprintf(name, sizeof name, "%s%s %" PRId64 "%s", host, cpu->number >= 0 ? "CPU" : "stream",
             cpu->number >= 0 ? cpu->number : -(cpu->number + 1), suffixes[kind]);
    if (!tracks->has_cpus)
        add_name(tracks->out, "process_name", (struct timeline_track){ CPUS_PID, CPUS_PID }, "CPUs");
    add_name(tracks->out, "thread_name", ids, name);
    tracks->has_cpus = *is_named = true;
    return ids;
}

/* A track has the number of its thread or process, unless another has had that. Viewers take 0 for idle. */
static struct named_track *add_track(struct timeline_tracks *tracks, struct map *by_number,
                                     const struct host *host, int64_t id, int64_t unique_id,
                                     runnel_error *err)
{
    struct named_track *track = ARENA_NEW(&tracks->arena, struct named_track, 1, err);
    if (!track)
        return NULL;
    int64_t number = id < FIRST_SPARE ? (host->index << HOST_SHIFT) + id : 0;
    const struct named_track *holder = map_get(by_number, &number, sizeof number);
    if (id <= 0 || !number || number >= FIRST_SPARE || (holder && holder->unique_id != unique_id))
        number = FIRST_SPARE + tracks->spare_numbers++;
    *track = (struct named_track){ number, id, .unique_id = unique_id };
    return map_put(by_number, &tracks->arena, &track->number, sizeof number, track, err) ? track : NULL;
}

/* A thread whose process is not known is shown as a process of its own. */
static struct named_track *find_process(struct timeline_tracks *tracks, const struct host *host,
                                        const runnel_thread *who, runnel_error *err)
{
    const int64_t upid = who->upid >= 0 ? who->upid : who->utid;
    struct named_track *process = map_get(&tracks->processes_by_upid, &upid, sizeof upid);
    if (process)
        return process;
    process = add_track(tracks, &tracks->processes_by_number, host, who->upid >= 0 ? who->pid : who->tid,
                        upid, err);
    return process && ARENA_PUSH(&tracks->arena, tracks->processes, tracks->process_count, process, err) &&
                   map_put(&tracks->processes_by_upid, &tracks->arena, &process->unique_id, sizeof upid,
                           process, err)
               ? process
               : NULL;
}

static struct named_track *add_thread(struct timeline_tracks *tracks, const struct host *host,
                                      const runnel_thread *who, runnel_error *err)
{
    struct named_track *process = find_process(tracks, host, who, err);
    struct named_track *track =
        process ? add_track(tracks, &tracks->threads_by_number, host, who->tid, who->utid, err) : NULL;
    if (!track || !ARENA_PUSH(&tracks->arena, tracks->threads, tracks->thread_count, track, err))
        return NULL;
    track->process = process;
    return track;
}

/* NULL for lack of memory. */
static struct named_track *find_thread(struct timeline_tracks *tracks, const struct thread *thread,
                                       const runnel_thread *who, runnel_error *err)
{
    struct named_track **slot = ARRAY_AT(&tracks->by_thread, struct named_track *, thread->index);
    bool has_other_process = slot && *slot && who->upid >= 0 && (*slot)->process->unique_id != who->upid;
    if (slot && (!*slot || has_other_process))
        *slot = add_thread(tracks, thread->key.host, who, err);
    if (!slot || !*slot) {
        fail_memory(err);
        return NULL;
    }
    struct named_track *track = *slot;
    track->name = thread->name ? thread->name : who->name;
    if (track->id == track->process->id || !track->process->name)
        track->process->name = track->name;
    return track;
}

struct timeline_track tracks_of_thread(struct timeline_tracks *tracks, const struct thread *thread,
                                       const runnel_thread *who, const struct cpu *cpu, runnel_error *err)
{
    if (!thread || (thread->is_idle && cpu->host->is_linux))
        return tracks_of_cpu(tracks, cpu, thread ? TRACK_IDLE : TRACK_CPU, err);
    const struct named_track *track = find_thread(tracks, thread, who, err);
    return track ? (struct timeline_track){ track->process->number, track->number }
                 : (struct timeline_track){ 0, 0 };
}

struct timeline_track tracks_of_states(struct timeline_tracks *tracks, const struct thread *thread,
                                       const runnel_thread *who, runnel_error *err)
{
    struct named_track *track = find_thread(tracks, thread, who, err);
    if (!track)
        return (struct timeline_track){ 0, 0 };
    if (!track->states_number)
        track->states_number = FIRST_SPARE + tracks->spare_numbers++;
    return (struct timeline_track){ track->process->number, track->states_number };
}

static void add_track_name(struct timeline_tracks *tracks, const char *kind, const struct named_track *track,
                           const char *word)
{
    const struct timeline_track ids = { track->process ? track->process->number : track->number,
                                        track->number };
    struct buffer name = { 0 };
    buffer_add_text(&name, track->name ? track->name : word);
    if (track->number >= FIRST_SPARE)
        buffer_printf(&name, " (%s %" PRId64 ")", word, track->id);
    add_name(tracks->out, kind, ids, buffer_text(&name));
    if (track->states_number) {
        name.size = 0;
        buffer_printf(&name, "%s %" PRId64 ": state", track->name ? track->name : word, track->id);
        add_name(tracks->out, kind, (struct timeline_track){ ids.pid, track->states_number },
                 buffer_text(&name));
    }
    tracks->out->exhausted |= name.exhausted;
    buffer_free(&name);
}

void tracks_add_names(struct timeline_tracks *tracks)
{
    for (size_t i = 0; i < tracks->process_count; i++)
        add_track_name(tracks, "process_name", tracks->processes[i], "process");
    for (size_t i = 0; i < tracks->thread_count; i++)
        add_track_name(tracks, "thread_name", tracks->threads[i], "thread");
}

void tracks_free(struct timeline_tracks *tracks)
{
    arena_free(&tracks->arena);
    array_free(&tracks->by_thread);
    array_free(&tracks->named_cpu_tracks);
}
