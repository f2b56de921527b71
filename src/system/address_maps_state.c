/* The address maps in a cut's state. They are whole up to the cut's end, since a cut by a filter or by
 * threads may lack the events that tell them. */
#include "system/address_maps.h"
#include "system/cut.h"

static const char section_title[] = "address maps";

/* A map, with its parent by its place in the section. */
struct saved_map {
    struct process_id id;
    int64_t begin, end;
    uint64_t parent_number; /* From 1; 0 for none. */
};

struct saving {
    const struct address_maps *maps;
    const struct cut *cut;
    uint64_t *numbers; /* By a map's index; 0 for one that is not saved. */
};

static void describe_map(struct serializer *serializer, struct saved_map *map)
{
    const void *uuid = map->id.uuid;
    size_t size = UUID_BYTES;
    serialize_bytes(serializer, &uuid, &size);
    serializer->is_bad |= size != UUID_BYTES;
    map->id.uuid = uuid;
    serialize_text(serializer, &map->id.host);
    serialize_u64(serializer, &map->id.pid_namespace);
    serialize_i64(serializer, &map->id.pid);
    serialize_i64(serializer, &map->begin);
    serialize_i64(serializer, &map->end);
    serialize_u64(serializer, &map->parent_number);
}

static void describe_load(struct serializer *serializer, struct load *load)
{
    const void *build_id = load->build_id;
    uint32_t layout = load->layout;
    serialize_text(serializer, &load->path);
    serialize_u32(serializer, &layout);
    serialize_u64(serializer, &load->base);
    serialize_u64(serializer, &load->size);
    serialize_u64(serializer, &load->offset);
    serialize_i64(serializer, &load->begin);
    serialize_i64(serializer, &load->end);
    serialize_bytes(serializer, &build_id, &load->build_id_size);
    serializer->is_bad |= !load->path || layout > LAYOUT_CODE_SEGMENT;
    load->layout = (enum load_layout)MIN(layout, (uint32_t)LAYOUT_CODE_SEGMENT);
    load->build_id = build_id;
}

static void save_maps(struct section *section, void *context)
{
    const struct saving *saving = context;
    uint64_t count = 0;
    for (size_t i = 0; i < saving->maps->count; i++) {
        const struct address_map *map = saving->maps->list[i];
        if (!saving->numbers[i])
            continue;
        saving->numbers[i] = ++count;
        section_more(section, true);
        describe_map(&section->serializer,
                     &(struct saved_map){ map->process->id, map->begin, map->end,
                                          map->parent ? saving->numbers[map->parent->index] : 0 });
        for (size_t j = 0;
             section_more(section, j < map->load_count && map->loads[j]->begin <= saving->cut->end); j++)
            describe_load(&section->serializer, (struct load[]){ *map->loads[j] });
    }
    section_more(section, false);
}

static void note_pid(struct map *pids, struct arena *arena, const int64_t *pid, runnel_error *err)
{
    map_put(pids, arena, pid, sizeof *pid, pid, err);
}

/* A process is known to its maps by its local id, and to the system by that or by the host's. */
static void note_saved_pids(struct map *pids, struct arena *arena, const struct threads *threads,
                            runnel_error *err)
{
    static const int64_t kernel_pid = KERNEL_PID;
    note_pid(pids, arena, &kernel_pid, err);
    for (size_t i = 0; i < threads->process_count && !failed(err); i++) {
        const struct process *process = threads->processes[i];
        if (!process->is_saved)
            continue;
        note_pid(pids, arena, &process->pid, err);
        note_pid(pids, arena, &process->leader->local_tid, err);
    }
}

bool address_maps_save(const struct address_maps *maps, struct system *system, const struct cut *cut,
                       struct buffer *out, runnel_error *err)
{
    if (!maps->count)
        return !failed(err);
    struct arena arena = { 0 };
    struct map pids = { 0 };
    struct saving saving = { maps, cut, ARENA_NEW(&arena, uint64_t, maps->count, err) };
    note_saved_pids(&pids, &arena, &system->threads, err);
    /* A parent comes before its children. */
    for (size_t i = maps->count; saving.numbers && i-- > 0;) {
        const struct address_map *map = maps->list[i];
        const int64_t *pid = &map->process->id.pid;
        saving.numbers[i] |= map->begin <= cut->end && map->end > cut->begin &&
                             (!cut_selects_threads(cut) || map_get(&pids, pid, sizeof *pid));
        if (map->parent)
            saving.numbers[map->parent->index] |= saving.numbers[i];
    }
    if (saving.numbers)
        checkpoint_save(out, section_title, system, save_maps, &saving, err);
    arena_free(&arena);
    return !failed(err);
}

static void load_maps(struct section *section, void *context)
{
    struct address_maps *maps = context;
    struct serializer *serializer = &section->serializer;
    const size_t first = maps->count;
    while (section_more(section, false)) {
        struct saved_map saved = { 0 };
        describe_map(serializer, &saved);
        serializer->is_bad |= saved.parent_number > maps->count - first;
        struct mapped_process *process =
            serializer->is_bad ? NULL : address_maps_add_process(maps, &saved.id, section->err);
        if (!process)
            return;
        const struct address_map *parent =
            saved.parent_number ? maps->list[first + (size_t)saved.parent_number - 1] : NULL;
        struct address_map *map = address_maps_begin(maps, process, saved.begin, parent, section->err);
        if (!map)
            return;
        process->is_restored = true;
        map->end = saved.end;
        while (section_more(section, false)) {
            struct load load = { 0 };
            describe_load(serializer, &load);
            if (!serializer->is_bad)
                address_maps_add_load(maps, map, &load, section->err);
        }
    }
}

bool address_maps_load(struct address_maps *maps, const struct checkpoint *checkpoint, runnel_error *err)
{
    return checkpoint_load(checkpoint, section_title, NULL, load_maps, maps, err);
}
