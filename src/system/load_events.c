#include "system/load_events.h"

#include <stdlib.h>

enum { MOST_BUILD_ID_BYTES = 64 };

/* One event being applied. */
struct loading {
    struct address_maps *maps;
    const struct load_rule *rule;
    const runnel_event *event;
    struct field_access access;
    struct buffer path;
    uint8_t build_id[MOST_BUILD_ID_BYTES];
    runnel_error *err;
};

static const struct load_rule *load_rule_of(const struct event_class *cls)
{
    for (const struct vocabulary *const *each = tracer_vocabularies; cls->identity.name && *each; each++)
        for (const struct load_rule *rule = (*each)->load_rules; rule && rule->event; rule++)
            if (strcmp(rule->event, cls->identity.name) == 0)
                return rule;
    return NULL;
}

bool class_tells_loads(const struct event_class *cls)
{
    return load_rule_of(cls) != NULL;
}

static bool class_tells_files_in_use(const struct event_class *cls)
{
    const struct load_rule *rule = load_rule_of(cls);
    return rule && rule->kind == LOAD_FILE_IN_USE;
}

bool catalog_tells_loads(const struct catalog *catalog)
{
    return catalog_has_class(catalog, class_tells_loads);
}

bool catalog_tells_files_in_use(const struct catalog *catalog)
{
    return catalog_has_class(catalog, class_tells_files_in_use);
}

struct process_probes process_probes_for(const struct plan *plan)
{
    const struct part_source pid = class_plain_part(plan->cls, PART_LOCAL_PID);
    const struct part_source space = class_plain_part(plan->cls, PART_PID_NAMESPACE);
    return (struct process_probes){
        probe_for(plan, pid.field),
        probe_for(plan, space.field),
        pid.constant,
        space.constant,
    };
}

bool process_probes_read(const struct process_probes *probes, struct field_access *access,
                         const runnel_event *event, struct process_id *id)
{
    uint64_t number;
    *id = (struct process_id){ .uuid = event->packet->origin->model->uuid, .pid = -1 };
    if (probes->pid_entry)
        id->pid = (int64_t)event_env_entry(event, probes->pid_entry)->number.low;
    if (probes->namespace_entry)
        id->pid_namespace = event_env_entry(event, probes->namespace_entry)->number.low;
    if (probe_bits(&probes->pid, access, event, &number))
        id->pid = (int64_t)number;
    if (probe_bits(&probes->pid_namespace, access, event, &number))
        id->pid_namespace = number;
    return id->pid >= 0;
}

static uint64_t number_or(struct loading *loading, const char *field, uint64_t fallback)
{
    const struct probe probe = probe_for_payload(loading->event->plan, field);
    uint64_t number;
    return probe_bits(&probe, &loading->access, loading->event, &number) ? number : fallback;
}

/* As bytes, or as hexadecimal text. Returns its size, which is 0 if the event has none. */
static size_t read_build_id(struct loading *loading)
{
    const struct probe probe = probe_for_payload(loading->event->plan, loading->rule->build_id);
    struct value id;
    size_t size;
    if (!probe_value(&probe, &loading->access, loading->event, &id) || id.position % 8)
        return 0;
    if (field_is_text(id.cls)) {
        const char *text = (const char *)value_text(&id, &loading->access.scratch, &size);
        size = MIN(size / 2, (size_t)MOST_BUILD_ID_BYTES);
        for (size_t i = 0; i < size; i++)
            loading->build_id[i] = (uint8_t)strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
        return size;
    }
    if (id.cls->kind != FIELD_BLOB && !(id.cls->kind == FIELD_ARRAY && field_element(id.cls)->bits == 8))
        return 0;
    size = (size_t)MIN(id.count, (uint64_t)MOST_BUILD_ID_BYTES);
    memcpy(loading->build_id, value_bytes(&id), size);
    return size;
}

/* False if the event has no path. */
static bool read_load(struct loading *loading, struct load *load)
{
    const struct load_rule *rule = loading->rule;
    const struct probe path = probe_for_payload(loading->event->plan, rule->path);
    const char *text;
    size_t size;
    if (!probe_text(&path, &loading->access, loading->event, &text, &size))
        return false;
    loading->path.size = 0;
    buffer_add(&loading->path, text, size);
    *load = (struct load){
        .path = buffer_text(&loading->path),
        .base = number_or(loading, rule->base, 0),
        .size = number_or(loading, rule->size, 0),
        .offset = number_or(loading, rule->offset, 0),
        .begin = loading->event->time,
        .end = INT64_MAX,
        .build_id = loading->build_id,
        .build_id_size = read_build_id(loading),
    };
    if (rule->kind == LOAD_MAPPING)
        load->layout = load->size ? LAYOUT_FILE_OFFSET : LAYOUT_CODE_SEGMENT;
    else
        load->layout = number_or(loading, rule->is_pic, 1) ? LAYOUT_RELATIVE : LAYOUT_ABSOLUTE;
    return buffer_check(&loading->path, loading->err);
}

static bool is_same_file(const struct load *a, const struct load *b)
{
    return strcmp(a->path, b->path) == 0 && a->build_id_size == b->build_id_size &&
           (!a->build_id_size || memcmp(a->build_id, b->build_id, a->build_id_size) == 0);
}

static void end_load(struct loading *loading, struct load *load)
{
    if (load)
        load->end = MIN(load->end, loading->event->time);
    loading->maps->version++;
}

static void change_map(struct loading *loading, struct address_map *map)
{
    enum load_kind kind = loading->rule->kind;
    const uint64_t base = number_or(loading, loading->rule->base, 0);
    struct load *covering =
        kind == LOAD_MAPPING ? NULL : address_maps_find_load(loading->maps, map, INT64_MAX - 1, base).load;
    struct load *known = covering && covering->base == base ? covering : NULL, load;
    if (kind == LOAD_UNLOAD) {
        end_load(loading, known);
    } else if (kind == LOAD_BUILD_ID) {
        if (known)
            address_maps_set_build_id(loading->maps, known, loading->build_id, read_build_id(loading),
                                      loading->err);
    } else if (read_load(loading, &load) && !(known && (kind == LOAD_FILE || is_same_file(known, &load)))) {
        if (kind == LOAD_FILE_IN_USE)
            end_load(loading, covering);
        address_maps_add_load(loading->maps, map, &load, loading->err);
    }
}

static bool read_process(struct loading *loading, struct process_id *id)
{
    const struct process_probes probes = process_probes_for(loading->event->plan);
    process_probes_read(&probes, &loading->access, loading->event, id);
    id->pid = (int64_t)number_or(loading, loading->rule->pid, (uint64_t)id->pid);
    id->host = model_host_name(loading->event->packet->origin->model);
    return id->pid >= 0;
}

static void apply(struct loading *loading)
{
    const struct load_rule *rule = loading->rule;
    struct address_maps *maps = loading->maps;
    const int64_t time = loading->event->time;
    struct process_id id;
    if (!read_process(loading, &id) || (rule->condition && !number_or(loading, rule->condition, 0)))
        return;
    struct process_id parent = id;
    parent.pid = (int64_t)number_or(loading, rule->parent_pid, UINT64_MAX);
    /* A new thread changes no map. A fork that perf made up is long past, and the child's mappings follow. */
    if (rule->kind == LOAD_FORK && (parent.pid == id.pid || event_is_made_up(loading->event)))
        return;
    struct mapped_process *process = address_maps_add_process(maps, &id, loading->err);
    if (!process || process->is_restored)
        return;
    if (rule->kind == LOAD_FORK || rule->kind == LOAD_RESET) {
        address_maps_begin(maps, process, time, address_maps_find(maps, &parent, time), loading->err);
        return;
    }
    /* Such a tracer makes a trace for each program, and tells of a file before its first use. */
    const int64_t begin = rule->kind == LOAD_FILE_IN_USE ? time : INT64_MIN;
    struct address_map *map = process->map_count
                                  ? process->maps[process->map_count - 1]
                                  : address_maps_begin(maps, process, begin, NULL, loading->err);
    if (map)
        change_map(loading, map);
}

bool load_events_observe(struct address_maps *maps, const runnel_event *const *events, size_t count,
                         runnel_error *err)
{
    struct loading loading = { .maps = maps, .err = err };
    for (size_t i = 0; i < count && !failed(err); i++) {
        if (!i || events[i]->plan != events[i - 1]->plan)
            loading.rule = load_rule_of(events[i]->plan->cls);
        loading.event = events[i];
        if (loading.rule)
            apply(&loading);
    }
    if (loading.access.is_exhausted)
        fail_memory(err);
    field_access_free(&loading.access);
    buffer_free(&loading.path);
    return !failed(err);
}
