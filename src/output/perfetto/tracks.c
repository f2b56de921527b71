#include "output/perfetto/tracks.h"

#include "base/escape.h"

#include <inttypes.h>

/* Linux's ids have at most 22 bits. Those of further hosts, and then the CPUs, come above them. */
enum { HOST_SHIFT = 22, CPUS_PID = 0x7F000000, ORDERED_CPUS = 1 << 13 };

struct named_track {
    struct timeline_track ids;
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

struct timeline_track tracks_of_cpu(struct timeline_tracks *tracks, const struct actor *actor,
                                    enum cpu_row row, runnel_error *err)
{
    static const char *const suffixes[CPU_ROWS] = { "", " events", " idle" };
    const struct task_key *key = &actor->processor->key;
    size_t index = actor->processor->index * CPU_ROWS + row;
    /* Viewers sort tracks by their ids. */
    bool is_in_order = !key->host && key->idle_cpu >= 0 && key->idle_cpu < ORDERED_CPUS;
    int64_t place = is_in_order ? key->idle_cpu : ORDERED_CPUS + (int64_t)actor->processor->index;
    const struct timeline_track ids = { CPUS_PID, CPUS_PID + 1 + place * CPU_ROWS + row };
    bool *is_named = ARRAY_AT(&tracks->cpu_rows, bool, index);
    if (!is_named)
        fail_memory(err);
    if (!is_named || *is_named)
        return ids;
    char host[32] = "", name[96];
    if (key->host)
        snprintf(host, sizeof host, "host %" PRId64 ", ", key->host + 1);
    bool has_number = key->idle_cpu >= 0;
    snprintf(name, sizeof name, "%s%s %" PRId64 "%s", host, has_number ? "CPU" : "stream",
             has_number ? key->idle_cpu : -key->idle_cpu - 1, suffixes[row]);
    if (!tracks->has_cpus)
        add_name(tracks->out, "process_name", (struct timeline_track){ CPUS_PID, CPUS_PID }, "CPUs");
    add_name(tracks->out, "thread_name", ids, name);
    tracks->has_cpus = *is_named = true;
    return ids;
}

static struct named_track *find_track(struct timeline_tracks *tracks, struct map *map,
                                      struct timeline_track ids, runnel_error *err)
{
    struct named_track *track = map_get(map, &ids, sizeof ids);
    if (track || !(track = ARENA_NEW(&tracks->arena, struct named_track, 1, err)))
        return track;
    track->ids = ids;
    struct named_track ***list = map == &tracks->processes ? &tracks->process_list : &tracks->thread_list;
    size_t count = map->count;
    return ARENA_PUSH(&tracks->arena, *list, count, track, err) &&
                   map_put(map, &tracks->arena, &track->ids, sizeof ids, track, err)
               ? track
               : NULL;
}

struct timeline_track tracks_of_actor(struct timeline_tracks *tracks, const struct actor *actor,
                                      runnel_error *err)
{
    const runnel_thread *who = &actor->who;
    if (who->tid <= 0)
        return tracks_of_cpu(tracks, actor, who->tid ? ROW_CPU : ROW_IDLE, err);
    uint64_t first = (uint64_t)actor->processor->key.host << HOST_SHIFT;
    const struct timeline_track ids = { (int64_t)(first + (uint64_t)(who->pid > 0 ? who->pid : who->tid)),
                                        (int64_t)(first + (uint64_t)who->tid) };
    struct named_track **last = ARRAY_AT(&tracks->by_thread, struct named_track *, actor->thread->index);
    if (!last) {
        fail_memory(err);
        return ids;
    }
    if (!*last || (*last)->ids.pid != ids.pid) {
        struct named_track *process =
            find_track(tracks, &tracks->processes, (struct timeline_track){ ids.pid, ids.pid }, err);
        if (!(*last = process ? find_track(tracks, &tracks->by_ids, ids, err) : NULL))
            return ids;
        (*last)->process = process;
    }
    (*last)->name = actor->thread->name ? actor->thread->name : who->name;
    if (ids.pid == ids.tid || !(*last)->process->name)
        (*last)->process->name = (*last)->name;
    return ids;
}

void tracks_add_names(struct timeline_tracks *tracks)
{
    for (size_t i = 0; i < tracks->processes.count; i++) {
        const struct named_track *process = tracks->process_list[i];
        add_name(tracks->out, "process_name", process->ids, process->name ? process->name : "process");
    }
    for (size_t i = 0; i < tracks->by_ids.count; i++) {
        const struct named_track *thread = tracks->thread_list[i];
        add_name(tracks->out, "thread_name", thread->ids, thread->name ? thread->name : "thread");
    }
}

void tracks_free(struct timeline_tracks *tracks)
{
    arena_free(&tracks->arena);
    array_free(&tracks->by_thread);
    array_free(&tracks->cpu_rows);
}
