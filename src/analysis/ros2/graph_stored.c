/* ROS 2's objects in a cut. The events that set them up came before the cut, or from threads that it lacks.
 * So the cut stores what each such event made of its object, and reading repeats that at the same time. */
#include "analysis/ros2/tracker_private.h"
#include "system/cut.h"

#include <stdlib.h>

static const char section_title[] = "ROS 2 objects";

void ros2_keep_for_cut(struct ros2_tracker *tracker, const struct ros2_object *object, int64_t time,
                       runnel_error *err)
{
    const struct ros2_change change = { time, tracker->kept_count, *object };
    if (time <= pass_end(tracker->pass))
        ARENA_PUSH(&tracker->graph.arena, tracker->kept, tracker->kept_count, change, err);
}

void ros2_apply_stored(struct ros2_tracker *tracker, int64_t time, runnel_error *err)
{
    for (; tracker->next_stored < tracker->stored_count; tracker->next_stored++) {
        const struct ros2_change *change = &tracker->stored[tracker->next_stored];
        if (change->time > time || !ros2_graph_restore(&tracker->graph, &change->object, err))
            return;
    }
}

/* A link is to an object of the same process. */
static void describe_link(struct section *section, struct ros2_graph *graph, struct ros2_key key,
                          const struct ros2_object **link)
{
    if (!section_more(section, *link != NULL))
        return;
    key = *link ? (*link)->key : key;
    serialize_u64(&section->serializer, &key.kind);
    serialize_u64(&section->serializer, &key.address);
    section->serializer.is_bad |= key.kind > ROS2_RING_BUFFER;
    if (!section_is_saving(section))
        *link = ros2_graph_find(graph, &key, section->err);
}

/* The process may begin after the cut does, so loading works out its id and does not add it to the system. */
static void describe_owner(struct section *section, struct ros2_key *key, const struct process *process)
{
    const struct host *host =
        section_is_saving(section) ? section->system->conventions.hosts[key->host] : NULL;
    struct thread_key leader = process ? process->leader->key : (struct thread_key){ 0 };
    uint32_t generation = process ? process->generation : 0;
    section_host(section, &host);
    if (!host)
        return;
    *key = (struct ros2_key){ host->index, -1, key->kind, key->address };
    if (!section_more(section, process != NULL))
        return;
    leader.host = host;
    serialize_u64(&section->serializer, &leader.scope);
    serialize_i64(&section->serializer, &leader.tid);
    serialize_u32(&section->serializer, &generation);
    section->serializer.is_bad |= leader.tid < 0;
    if (!section->serializer.is_bad)
        key->upid = thread_unique_id(leader, generation);
}

static void describe_change(struct section *section, struct ros2_graph *graph, struct ros2_change *change,
                            const struct process *process)
{
    struct serializer *serializer = &section->serializer;
    struct ros2_object *object = &change->object;
    serialize_i64(serializer, &change->time);
    describe_owner(section, &object->key, process);
    serialize_u64(serializer, &object->key.kind);
    serialize_u64(serializer, &object->key.address);
    serialize_text(serializer, &object->name);
    serialize_i64(serializer, &object->period);
    serialize_i64(serializer, &object->last_start);
    describe_link(section, graph, object->key, &object->node);
    describe_link(section, graph, object->key, &object->parent);
    serializer->is_bad |= object->key.kind > ROS2_RING_BUFFER || object->period < -1;
    if (object->name && !section_is_saving(section))
        object->name = ros2_graph_text(graph, object->name, strlen(object->name), section->err);
}

static void save_list(struct section *section, struct ros2_tracker *tracker, const struct map *processes,
                      const struct ros2_change *changes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct ros2_change change = changes[i];
        const int64_t upid = change.object.key.upid;
        const struct process *process = map_get(processes, &upid, sizeof upid);
        if ((process || upid < 0) && section_more(section, true))
            describe_change(section, &tracker->graph, &change, process);
    }
}

/* A cut of a cut passes on what it loaded. Nothing is stored of the processes that it leaves out. */
static void save_changes(struct section *section, void *context)
{
    struct ros2_tracker *tracker = context;
    const struct threads *threads = &section->system->threads;
    struct map processes = { 0 };
    for (size_t i = 0; i < threads->process_count && !failed(section->err); i++) {
        struct process *process = threads->processes[i];
        if (process->is_saved)
            map_put(&processes, &tracker->graph.arena, &process->upid, sizeof process->upid, process,
                    section->err);
    }
    save_list(section, tracker, &processes, tracker->stored, tracker->stored_count);
    save_list(section, tracker, &processes, tracker->kept, tracker->kept_count);
    section_more(section, false);
}

static int earlier_first(const void *first, const void *second)
{
    const struct ros2_change *a = first, *b = second;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static void load_changes(struct section *section, void *context)
{
    struct ros2_tracker *tracker = context;
    while (section_more(section, false)) {
        struct ros2_change change = { .order = tracker->stored_count };
        describe_change(section, &tracker->graph, &change, NULL);
        ARENA_PUSH(&tracker->graph.arena, tracker->stored, tracker->stored_count, change, section->err);
    }
    if (tracker->stored_count)
        qsort(tracker->stored, tracker->stored_count, sizeof *tracker->stored, earlier_first);
}

/* Only at the cut's end is it known which processes the selected threads are of. */
void ros2_save(void *context, enum save_moment moment, struct buffer *out, runnel_error *err)
{
    struct ros2_tracker *tracker = context;
    if (moment == SAVE_SUMMARY)
        checkpoint_save(out, section_title, tracker->system, save_changes, tracker, err);
}

void ros2_load(void *context, const struct checkpoint *checkpoint, runnel_error *err)
{
    struct ros2_tracker *tracker = context;
    checkpoint_load(checkpoint, section_title, tracker->system, load_changes, tracker, err);
}
