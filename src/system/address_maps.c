#include "system/address_maps.h"

/* Loads are listed by the regions of 64 MiB that they touch, so that a compiler at run time, which maps
 * memory all the time, does not slow the search in libraries. */
enum { REGION_BITS = 26, MOST_REGIONS_OF_LOAD = 64 };

/* These keep a search short, whatever the trace holds. Past them, an address is not known. */
enum { MOST_SEARCHED_LOADS = 1 << 14, MOST_ANCESTORS = 256 };

struct region_key {
    uint64_t map_index, number;
};

struct region {
    struct region_key key;
    struct load **loads; /* In order of time. */
    size_t count;
};

static bool is_of_same_trace(const struct process_id *known, const struct process_id *id)
{
    if (id->uuid)
        return memcmp(known->uuid, id->uuid, UUID_BYTES) == 0;
    return !known->host || !id->host || strcmp(known->host, id->host) == 0;
}

struct mapped_process *address_maps_add_process(struct address_maps *maps, const struct process_id *id,
                                                runnel_error *err)
{
    struct mapped_process *first = map_get(&maps->processes_by_pid, &id->pid, sizeof id->pid), *process;
    for (process = first; process; process = process->next)
        if (process->id.pid_namespace == id->pid_namespace && is_of_same_trace(&process->id, id))
            return process;
    if (!(process = ARENA_NEW(&maps->arena, struct mapped_process, 1, err)))
        return NULL;
    *process = (struct mapped_process){ .id = *id, .next = first };
    process->id.uuid = arena_copy(&maps->arena, id->uuid, UUID_BYTES, err);
    process->id.host = id->host ? arena_strdup(&maps->arena, id->host, err) : NULL;
    return !failed(err) && map_put(&maps->processes_by_pid, &maps->arena, &process->id.pid, sizeof id->pid,
                                   process, err)
               ? process
               : NULL;
}

struct address_map *address_maps_begin(struct address_maps *maps, struct mapped_process *process,
                                       int64_t time, const struct address_map *parent, runnel_error *err)
{
    struct address_map *last = process->map_count ? process->maps[process->map_count - 1] : NULL;
    struct address_map *map = ARENA_NEW(&maps->arena, struct address_map, 1, err);
    if (!map)
        return NULL;
    *map = (struct address_map){ maps->count, process, last ? MAX(time, last->begin) : time, INT64_MAX,
                                 .parent = parent };
    if (last)
        last->end = MIN(last->end, map->begin);
    maps->version++;
    return ARENA_PUSH(&maps->arena, maps->list, maps->count, map, err) &&
                   ARENA_PUSH(&maps->arena, process->maps, process->map_count, map, err)
               ? map
               : NULL;
}

static const char *keep_path(struct address_maps *maps, const char *path, runnel_error *err)
{
    const char *kept = map_get_text(&maps->paths, path);
    if (kept || !(kept = arena_strdup(&maps->arena, path, err)))
        return kept;
    return map_put_text(&maps->paths, &maps->arena, kept, kept, err) ? kept : NULL;
}

static bool add_to_region(struct address_maps *maps, struct region_key key, struct load *load,
                          runnel_error *err)
{
    struct region *region = map_get(&maps->regions, &key, sizeof key);
    if (!region) {
        if (!(region = ARENA_NEW(&maps->arena, struct region, 1, err)))
            return false;
        region->key = key;
        if (!map_put(&maps->regions, &maps->arena, &region->key, sizeof key, region, err))
            return false;
    }
    return ARENA_PUSH(&maps->arena, region->loads, region->count, load, err);
}

bool address_maps_set_build_id(struct address_maps *maps, struct load *load, const uint8_t *id, size_t size,
                               runnel_error *err)
{
    load->build_id = size ? arena_copy(&maps->arena, id, size, err) : NULL;
    load->build_id_size = load->build_id ? size : 0;
    maps->version++;
    return !failed(err);
}

/* A file that is mapped several times in a row has its data mapped too, and nothing tells which is its code.
 */
static void measure(struct address_maps *maps, struct load *load, struct load *previous, runnel_error *err)
{
    load->size = 0;
    if (previous && previous->path == load->path && previous->base != load->base)
        previous->size = 0;
    else if (maps->measure)
        maps->measure(maps->context, load, err);
}

struct load *address_maps_add_load(struct address_maps *maps, struct address_map *map,
                                   const struct load *told, runnel_error *err)
{
    struct load *previous = map->load_count ? map->loads[map->load_count - 1] : NULL;
    struct load *load = arena_copy(&maps->arena, told, sizeof *told, err);
    if (!load || !(load->path = keep_path(maps, told->path, err)) ||
        !address_maps_set_build_id(maps, load, told->build_id, told->build_id_size, err))
        return NULL;
    load->begin = previous ? MAX(load->begin, previous->begin) : load->begin;
    if (load->layout == LAYOUT_CODE_SEGMENT)
        measure(maps, load, previous, err);
    const uint64_t first = load->base >> REGION_BITS;
    const uint64_t last = (load->base + MIN(load->size - (load->size != 0), ~load->base)) >> REGION_BITS;
    for (uint64_t number = first; number <= last && number - first < MOST_REGIONS_OF_LOAD; number++)
        if (!add_to_region(maps, (struct region_key){ map->index, number }, load, err))
            return NULL;
    return !failed(err) && ARENA_PUSH(&maps->arena, map->loads, map->load_count, load, err) ? load : NULL;
}

static const struct address_map *map_at(const struct mapped_process *process, int64_t time)
{
    size_t low = 0, high = process->map_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->maps[middle]->begin <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low && time < process->maps[low - 1]->end ? process->maps[low - 1] : NULL;
}

/* Whether `later` is the next program of the same process, in a trace of its own. Only a known namespace
 * tells that from a process of another container. */
static bool succeeds(const struct address_map *later, const struct address_map *earlier)
{
    const uint64_t pid_namespace = later->process->id.pid_namespace;
    return pid_namespace && pid_namespace == earlier->process->id.pid_namespace &&
           later->begin > earlier->begin;
}

/* Channels of one trace may differ in whether they record the namespace. */
const struct address_map *address_maps_find(const struct address_maps *maps, const struct process_id *id,
                                            int64_t time)
{
    const struct address_map *found = NULL;
    size_t count = 0;
    for (const struct mapped_process *process = map_get(&maps->processes_by_pid, &id->pid, sizeof id->pid);
         process; process = process->next) {
        bool is_same_namespace = process->id.pid_namespace == id->pid_namespace;
        bool fits = is_of_same_trace(&process->id, id) &&
                    (is_same_namespace || !process->id.pid_namespace || !id->pid_namespace);
        const struct address_map *map = fits ? map_at(process, time) : NULL;
        if (map && is_same_namespace && id->uuid)
            return map;
        if (!map || (found && succeeds(found, map)))
            continue;
        count += !found || !succeeds(map, found);
        found = map;
    }
    return count == 1 ? found : NULL;
}

static size_t count_begun(const struct region *region, int64_t time)
{
    size_t low = 0, high = region->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (region->loads[middle]->begin <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct search {
    uint64_t address;
    uint64_t unsized_base; /* The highest below the address, of the newer loads whose size is not known. */
    size_t steps_left;
};

/* The newest load at an address counts. Returns false if the region has none. */
static bool search_region(struct search *search, const struct region *region, int64_t time,
                          struct found_load *found)
{
    size_t index = count_begun(region, time);
    if (index < region->count)
        found->end = MIN(found->end, region->loads[index]->begin);
    if (index)
        found->begin = MAX(found->begin, region->loads[index - 1]->begin);
    for (; index-- > 0; search->steps_left--) {
        struct load *load = region->loads[index];
        if (!search->steps_left)
            return true;
        if (!load->size && load->base <= search->address)
            search->unsized_base = MAX(search->unsized_base, load->base);
        if (search->address - load->base >= load->size)
            continue;
        if (time >= load->end) {
            found->begin = MAX(found->begin, load->end);
            continue;
        }
        found->end = MIN(found->end, load->end);
        found->load = search->unsized_base && search->unsized_base >= load->base ? NULL : load;
        return true;
    }
    return false;
}

struct found_load address_maps_find_load(const struct address_maps *maps, const struct address_map *map,
                                         int64_t time, uint64_t address)
{
    struct search search = { address, 0, MOST_SEARCHED_LOADS };
    struct found_load own = { NULL, map->begin, map->end }, inherited = own;
    for (unsigned depth = 0; map && depth < MOST_ANCESTORS; depth++, time = map->begin, map = map->parent) {
        const struct region_key key = { map->index, address >> REGION_BITS };
        const struct region *region = map_get(&maps->regions, &key, sizeof key);
        if (region && search_region(&search, region, time, depth ? &inherited : &own))
            break;
    }
    own.load = own.load ? own.load : inherited.load;
    return own;
}

void address_maps_free(struct address_maps *maps)
{
    arena_free(&maps->arena);
}
