/* The system's CPUs and streams. follow.c has what events do to it. */
#include "system/system.h"

#include "base/path.h"
#include "system/cut.h"
#include "system/linux_sched.h"
#include "system/losses.h"

#include <stdlib.h>

struct system *system_new(const struct catalog *catalog, const struct vocabulary *user_rules,
                          struct name_pool *names, runnel_error *err)
{
    struct system *system = calloc(1, sizeof *system);
    if (!system) {
        fail_memory(err);
        return NULL;
    }
    system->conventions = conventions_of(catalog, user_rules);
    system->names = system->conventions.names = names;
    system->all_losses = NO_LOSSES;
    system->ignores_losses_before = INT64_MIN;
    return system;
}

void system_free(struct system *system)
{
    if (!system)
        return;
    conventions_free(&system->conventions);
    threads_free(&system->threads);
    field_access_free(&system->access);
    plan_cache_free(&system->class_fields);
    array_free(&system->streams_by_file);
    array_free(&system->namespace_use);
    arena_free(&system->arena);
    free(system);
}

/* The item that a map has under two numbers. `*is_new` tells whether it had to be made. */
static void *find_or_add(struct system *system, struct map *map, int64_t first, int64_t second, size_t size,
                         bool *is_new, runnel_error *err)
{
    const int64_t key[] = { first, second };
    void *item = map_get(map, key, sizeof key);
    *is_new = !item;
    if (item)
        return item;
    const void *copy = arena_copy(&system->arena, key, sizeof key, err);
    item = copy ? arena_alloc(&system->arena, 1, size, err) : NULL;
    return item && map_put(map, &system->arena, copy, sizeof key, item, err) ? item : NULL;
}

struct cpu *system_cpu(struct system *system, const struct host *host, int64_t number, runnel_error *err)
{
    bool is_new;
    struct cpu *cpu =
        find_or_add(system, &system->cpus_by_key, host->index, number, sizeof *cpu, &is_new, err);
    if (!cpu || !is_new)
        return cpu;
    *cpu = (struct cpu){ host, number, .index = system->cpu_count };
    return ARENA_PUSH(&system->arena, system->cpus, system->cpu_count, cpu, err) ? cpu : NULL;
}

struct stream_state *system_stream(struct system *system, uint64_t id, runnel_error *err)
{
    bool is_new;
    struct stream_state *stream =
        find_or_add(system, &system->streams_by_id, (int64_t)id, 0, sizeof *stream, &is_new, err);
    if (!stream || !is_new)
        return stream;
    stream_state_init(stream, id);
    stream->spare_cpu = -(int64_t)system->streams_by_id.count;
    system->first_stream = system->streams ? system->first_stream : stream;
    stream_state_join_tree(stream, system->first_stream, system->streams_by_id.count);
    stream->next = system->streams;
    return system->streams = stream;
}

struct boot_times *system_boot(struct system *system, const struct host *host, uint32_t boot,
                               runnel_error *err)
{
    bool is_new;
    struct boot_times *times =
        find_or_add(system, &system->boots_by_key, host->index, boot, sizeof *times, &is_new, err);
    if (!times || !is_new)
        return times;
    *times = (struct boot_times){ host, boot, { INT64_MAX, INT64_MIN }, { INT64_MAX, INT64_MIN } };
    return ARENA_PUSH(&system->arena, system->boots, system->boot_count, times, err) ? times : NULL;
}

/* FNV-1a. A checkpoint stores the results, so they must not depend on the run. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (const char *at = text ? text : ""; *at; at++)
        hash = (hash ^ (uint8_t)*at) * UINT64_C(0x100000001B3);
    return hash * UINT64_C(0x100000001B3) + 1;
}

static uint64_t stream_id_of(const struct model_facts *model, const struct packet *packet)
{
    const struct packet_facts *facts = &packet->facts;
    const struct data_file *file = packet_file(packet);
    uint64_t hash = hash_text(hash_text(facts->stream->id, model->host->name), folder_uid(file->folder));
    hash = hash_text(hash, model_env_text(model->model, "domain"));
    return facts->roles & ROLE_STREAM_ID ? hash_text(hash + facts->stream_id, NULL)
                                         : hash_text(hash, path_base_name(file->path));
}

/* Takes the state that a checkpoint has for the stream, or else a new one. */
static struct stream_state *begin_stream(struct system *system, const struct packet *packet,
                                         runnel_error *err)
{
    const struct trace_folder *folder = packet_file(packet)->folder;
    const struct model_facts *model = conventions_model(&system->conventions, packet->origin->model, err);
    struct stream_state *first = model ? system_stream(system, stream_id_of(model, packet), err) : NULL;
    struct stream_state *stream = first;
    while (stream && stream->is_read)
        stream = system_stream(system, hash_text(first->id + ++first->twin_count, NULL), err);
    if (!stream)
        return NULL;
    stream->model = model;
    stream->lacks_scheduler = !model->has_switches;
    if (model_env(model->model, "vpid"))
        stream->process_scope = hash_text(0, folder_uid(folder) ? folder_uid(folder) : folder->name);
    return stream;
}

static bool keep_last_runs(struct system *system, const struct stream_state *stream, int64_t end,
                           runnel_error *err)
{
    for (size_t i = 0; !stream->cut && i < system->cpu_count; i++) {
        const struct cpu *cpu = system->cpus[i];
        if (cpu->switches != stream || !cpu_running_at(cpu, cpu->since))
            continue;
        const struct last_run run = { cpu->running, cpu, cpu->since, end, stream->boot };
        if (!ARENA_PUSH(&system->arena, system->last_runs, system->last_run_count, run, err))
            return false;
    }
    return true;
}

static bool reset_stream(struct system *system, struct stream_state *stream, notice_kinds kinds,
                         runnel_error *err)
{
    if (!keep_last_runs(system, stream, stream_state_recorded_until(stream, kinds), err))
        return false;
    for (size_t i = 0; i < system->cpu_count; i++)
        if (system->cpus[i]->switches == stream) {
            system->cpus[i]->running = NULL;
            system->cpus[i]->switches = NULL;
        }
    stream_state_reset(stream);
    system->all_losses = stream_state_update_tree(stream);
    stream->past_loss_count = 0;
    return true;
}

static void widen(struct traced_time *time, int64_t begin, int64_t end)
{
    *time = (struct traced_time){ MIN(time->begin, begin), MAX(time->end, end) };
}

static bool note_traced_time(struct system *system, const struct stream_state *stream,
                             const runnel_event *events, size_t count, runnel_error *err)
{
    const runnel_event *first = events, *last = &events[count - 1];
    if (!event_has_real_time(last))
        return true;
    while (!event_has_real_time(first))
        first++;
    struct boot_times *times = system_boot(system, stream->model->host, stream->boot, err);
    if (!times)
        return false;
    widen(&times->all, first->time, last->time);
    /* perf records mappings and forks from well before it has enabled its tracepoints. */
    const unsigned traits = TRAIT_HAS_ALL_TASKS | TRAIT_HAS_SCHED_SWITCH;
    if ((stream->model->traits & traits) == traits) {
        while (first <= last && linux_event_is_side_band(first->plan->cls->identity.name))
            first++;
        while (first < last && linux_event_is_side_band(last->plan->cls->identity.name))
            last--;
    }
    if (stream->model->has_switches && first <= last)
        widen(&times->scheduled, first->time, last->time);
    return true;
}

bool system_needs_only_ends(const runnel_event *events, size_t count, bool has_discarded)
{
    return !has_discarded && event_has_real_time(events) &&
           !linux_event_is_side_band(events->plan->cls->identity.name) &&
           !linux_event_is_side_band(events[count - 1].plan->cls->identity.name);
}

/* A class with no fields has only the parts that the environment gives. */
static const struct env_entry *model_constant_part(const struct model *model, enum thread_part part)
{
    const struct stream_class stream = { .model = model };
    return class_plain_part(&(struct event_class){ .stream = &stream }, part).constant;
}

static int64_t constant_number(const struct model *model, enum thread_part part)
{
    const struct env_entry *entry = model_constant_part(model, part);
    return entry ? (int64_t)entry->number.low : -1;
}

static bool learn_process(struct system *system, struct stream_state *stream, const struct model *model,
                          runnel_error *err)
{
    if (LIKELY(stream->process.model == model))
        return true;
    const struct env_entry *name = model_constant_part(model, PART_NAME);
    stream->process = (struct named_process){
        model,
        constant_number(model, PART_LOCAL_PID),
        constant_number(model, PART_PID_NAMESPACE),
        name ? name_pool_add(system->names, name->text, strlen(name->text), err) : NULL,
    };
    return !failed(err);
}

/* The packets of a cut tell of its original's losses too, but not of their places. Only damage is news. */
static bool has_stored_losses(const struct cut *cut, notice_kinds kinds)
{
    return cut && cut->is_usable && cut->has_losses && !(kinds & 1U << RUNNEL_NOTICE_DAMAGE);
}

/* For a batch that has changed a stream's losses from `before`. The one before it ended at `last_time`. */
static bool note_losses(struct system *system, struct stream_state *stream, struct loss_window before,
                        int64_t last_time, runnel_error *err)
{
    system->all_losses = stream_state_update_tree(stream);
    return (before.lost_until == stream->losses.lost_until || !stream->model->has_switches ||
            system_add_loss(system, stream, MIN(before.doubt_from, last_time), stream->losses.lost_until,
                            err)) &&
           system_note_loss_change(system, stream, last_time + 1, err);
}

bool system_add_batch(struct system *system, struct stream_state **state, notice_kinds kinds,
                      const runnel_event *events, size_t count, runnel_error *err)
{
    struct stream_state *stream = *state = *state ? *state : begin_stream(system, events->packet, err);
    struct stream_state **of_file =
        stream ? ARRAY_AT(&system->streams_by_file, struct stream_state *, events->packet->origin->index)
               : NULL;
    if (!of_file)
        return fail_memory(err);
    *of_file = stream;
    if (!learn_process(system, stream, events->packet->facts.stream->model, err))
        return false;
    const struct cut *cut = packet_file(events->packet)->folder->cut;
    /* What lay between two cuts of one stream is not in the trace. */
    if (stream->is_read && cut != stream->cut)
        kinds |= 1U << RUNNEL_NOTICE_LOST_PACKETS;
    stream->cut = cut;
    if (stream_state_is_reset_at(stream, events) && !reset_stream(system, stream, kinds, err))
        return false;
    const struct loss_window before = stream->losses;
    const int64_t last_time = stream->last_time;
    /* In a snapshot, each CPU's buffer reaches back to another time. Threads may have run there before. With
     * no scheduler, a seek may be why the first packets are missing. */
    const bool lacks_start = stream->begin == TIME_NONE && !stream->boot && !cut &&
                             stream->model->host->has_switches && events->packet->facts.sequence;
    stream_state_add_batch(stream, kinds, events, count);
    if (has_stored_losses(cut, kinds))
        stream->losses = before;
    if (lacks_start)
        stream->losses.lost_until = MAX(stream->losses.lost_until, stream->begin);
    if (events->time < system->ignores_losses_before)
        stream->losses.lost_until = before.lost_until;
    if ((before.lost_until != stream->losses.lost_until || before.doubt_from != stream->losses.doubt_from) &&
        !note_losses(system, stream, before, last_time, err))
        return false;
    return note_traced_time(system, stream, events, count, err);
}

/* Once the last stream of a host's switches has ended, the threads on its CPUs may change unseen. */
static void limit_to_last_stream(struct system *system, const struct host *host)
{
    int64_t end = INT64_MIN;
    for (const struct stream_state *stream = system->streams; stream; stream = stream->next) {
        if (!stream->is_read || stream->model->host != host || !stream->model->has_switches)
            continue;
        if (!stream->has_ended)
            return;
        end = MAX(end, stream->last_time);
    }
    for (struct stream_state *stream = system->streams; stream; stream = stream->next)
        if (stream->is_read && stream->model->host == host && stream->end == INT64_MAX)
            stream->end = end;
}

/* When another recording of the host's switches begins, if all of this stream's have ended before that; else
 * TIME_NONE. Sets `end` to when they ended. */
static int64_t find_next_recording(const struct system *system, const struct stream_state *ended,
                                   int64_t *end)
{
    int64_t next = INT64_MAX;
    *end = INT64_MIN;
    for (const struct stream_state *stream = system->streams; stream; stream = stream->next) {
        if (!stream->is_read || stream->model->host != ended->model->host || !stream->model->has_switches)
            continue;
        if (!stream->has_ended && stream->model == ended->model)
            return TIME_NONE;
        if (stream->has_ended)
            *end = MAX(*end, stream->last_time);
        else
            next = MIN(next, stream->begin);
    }
    return next != INT64_MAX && next > *end ? next : TIME_NONE;
}

/* Nothing is known of the time between two recordings of one host. */
static bool add_pause(struct system *system, struct stream_state *ended, runnel_error *err)
{
    int64_t end;
    const int64_t next = find_next_recording(system, ended, &end);
    if (next == TIME_NONE)
        return true;
    for (struct stream_state *stream = system->streams; stream; stream = stream->next)
        if (stream->model == ended->model && stream->end == INT64_MAX)
            stream->end = end;
    for (size_t i = 0; i < system->last_run_count; i++) {
        struct last_run *run = &system->last_runs[i];
        if (run->cpu->host == ended->model->host && run->boot == ended->boot && run->end == INT64_MAX)
            run->end = end;
    }
    ended->losses.lost_until = MAX(ended->losses.lost_until, next);
    system->all_losses = stream_state_update_tree(ended);
    return system_add_loss(system, ended, end, next, err) &&
           system_note_loss_change(system, ended, end + 1, err);
}

bool system_end_stream(struct system *system, struct stream_state *stream, notice_kinds kinds,
                       runnel_error *err)
{
    if (!stream || stream->has_ended)
        return true;
    kinds = has_stored_losses(stream->cut, kinds) ? 0 : kinds;
    int64_t end = stream_state_recorded_until(stream, kinds);
    if (!keep_last_runs(system, stream, end, err))
        return false;
    stream->has_ended = true;
    bool is_end_stored = stream->cut && stream->cut->is_usable && !notice_kinds_tell_loss(kinds);
    stream->end = is_end_stored ? MIN(stream->end, stream->cut->end) : end;
    if (notice_kinds_tell_loss(kinds) && stream->last_time != TIME_NONE) {
        stream->losses.doubt_from = MIN(stream->losses.doubt_from, stream->last_time + 1);
        system->all_losses = stream_state_update_tree(stream);
        if (!system_note_loss_change(system, stream, stream->last_time + 1, err))
            return false;
    }
    if (stream->model->has_switches && !is_end_stored)
        limit_to_last_stream(system, stream->model->host);
    return !stream->model->has_switches || add_pause(system, stream, err);
}

/* Followed threads that switch among themselves make the missing switches a small share. But other threads
 * are then never seen to leave, and a few of those settle it. */
void system_note_unexplained_switch(struct system *system, const struct model_facts *model,
                                    const struct thread *running)
{
    enum { ENOUGH_UNFOLLOWED = 4 };
    system->unfollowed_count +=
        !running->left_cpu && !running->is_idle && !(model->traits & TRAIT_HAS_ALL_TASKS);
    system->unexplained_switch_count =
        system->unfollowed_count >= ENOUGH_UNFOLLOWED ? INT64_MAX : system->unexplained_switch_count + 1;
}

/* A recording of whole CPUs lacks a few too: some kernels do not trace every switch from idle. */
bool system_lacks_switches(const struct system *system)
{
    return system->unexplained_switch_count > system->switch_count / 4;
}
