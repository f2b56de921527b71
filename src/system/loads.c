#include "system/loads.h"

#include <stdlib.h>

enum { MOST_BUILD_ID_BYTES = 64 };

enum { MAPPED, OPENED, LOADED, UNLOADED, DUMP_STARTS, DUMPED_ID, OPENED_ID, LOADED_ID, IN_USE, KIND_COUNT };

static const char *const load_event_names[] = {
    [MAPPED] = "lttng_ust_statedump:bin_info",
    [OPENED] = "lttng_ust_dl:dlopen",
    [LOADED] = "lttng_ust_lib:load",
    [UNLOADED] = "lttng_ust_lib:unload",
    [DUMP_STARTS] = "lttng_ust_statedump:start",
    [DUMPED_ID] = "lttng_ust_statedump:build_id",
    [OPENED_ID] = "lttng_ust_dl:build_id",
    [LOADED_ID] = "lttng_ust_lib:build_id",
    [IN_USE] = "runnel:binary",
};

/* A trace's UUID joins the folders of a rotated session. */
struct process_key {
    uint8_t uuid[UUID_BYTES];
    int64_t id;
};

struct address_space {
    struct process_key key;
    struct load *newest;
};

static size_t kind_of(const struct event_class *cls)
{
    size_t kind = 0;
    while (kind < KIND_COUNT &&
           (!cls->identity.name || strcmp(cls->identity.name, load_event_names[kind]) != 0))
        kind++;
    return kind;
}

bool class_tells_loads(const struct event_class *cls)
{
    return kind_of(cls) < KIND_COUNT;
}

bool class_has_address(const struct event_class *cls)
{
    const struct field_class *ip = field_at_path(cls->stream->common_context, "ip");
    const struct field_class *vpid = field_at_path(cls->stream->common_context, "vpid");
    return ip && vpid && ip->kind == FIELD_INTEGER && vpid->kind == FIELD_INTEGER && !ip->is_signed &&
           ip->bits <= 64 && vpid->bits <= 32;
}

static struct process_key key_of(const runnel_event *event, int64_t process)
{
    struct process_key key = { .id = process };
    memcpy(key.uuid, event->packet->origin->model->uuid, UUID_BYTES);
    return key;
}

static bool get(struct loads *loads, const runnel_event *event, enum scope scope, const char *name,
                struct value *value)
{
    const struct field_class *cls = field_at_path(event_scope(event->plan->cls, scope), name);
    if (!cls)
        return false;
    const struct locator locator = locator_for(event->plan, cls);
    return field_access_get(&loads->access, event, &locator, value);
}

static uint64_t number_or(struct loads *loads, const runnel_event *event, const char *name, uint64_t fallback)
{
    struct value value;
    uint64_t number;
    bool is_known = get(loads, event, SCOPE_PAYLOAD, name, &value) && field_is_integer(value.cls) &&
                    value_u64(&value, &number);
    return is_known ? number : fallback;
}

static struct address_space *process_of(struct loads *loads, const runnel_event *event, runnel_error *err)
{
    struct value value;
    int64_t id;
    if (!(get(loads, event, SCOPE_COMMON_CONTEXT, "vpid", &value) ||
          get(loads, event, SCOPE_PACKET_CONTEXT, "vpid", &value)) ||
        !field_is_integer(value.cls) || !value_i64(&value, &id))
        return NULL;
    const struct process_key key = key_of(event, id);
    struct address_space *process = map_get(&loads->processes, &key, sizeof key);
    if (process || !(process = ARENA_NEW(&loads->arena, struct address_space, 1, err)))
        return process;
    process->key = key;
    return map_put(&loads->processes, &loads->arena, &process->key, sizeof key, process, err) ? process
                                                                                              : NULL;
}

static struct load *current_at(const struct address_space *process, uint64_t base)
{
    struct load *load = process->newest;
    while (load && (load->base != base || load->end != INT64_MAX))
        load = load->older;
    return load;
}

static void add_load(struct loads *loads, struct address_space *process, const runnel_event *event,
                     uint64_t base, runnel_error *err)
{
    struct value path;
    size_t size;
    if (!get(loads, event, SCOPE_PAYLOAD, "path", &path) || !field_is_text(path.cls))
        return;
    const uint8_t *text = value_text(&path, &loads->access.scratch, &size);
    const struct load load = {
        .older = process->newest,
        .path = arena_copy(&loads->arena, text, size, err),
        .base = base,
        .size = number_or(loads, event, "memsz", 0),
        .begin = event->time,
        .end = INT64_MAX,
        .is_position_independent = number_or(loads, event, "is_pic", 1) != 0,
    };
    struct load *copy = load.path ? arena_copy(&loads->arena, &load, sizeof load, err) : NULL;
    process->newest = copy ? copy : process->newest;
}

static void set_build_id(struct loads *loads, struct load *load, const runnel_event *event, runnel_error *err)
{
    struct value id;
    if (!get(loads, event, SCOPE_PAYLOAD, "build_id", &id) || id.position % 8)
        return;
    if (id.cls->kind != FIELD_BLOB && !(id.cls->kind == FIELD_ARRAY && field_element(id.cls)->bits == 8))
        return;
    load->build_id = arena_copy(&loads->arena, value_bytes(&id), (size_t)id.count, err);
    load->build_id_size = (size_t)id.count;
}

/* Returns its size, which is 0 if the event has none. */
static size_t read_hex_build_id(struct loads *loads, const runnel_event *event,
                                uint8_t id[MOST_BUILD_ID_BYTES])
{
    struct value value;
    size_t size = 0;
    if (!get(loads, event, SCOPE_PAYLOAD, "build_id", &value) || !field_is_text(value.cls))
        return 0;
    const uint8_t *text = value_text(&value, &loads->access.scratch, &size);
    size = MIN(size / 2, MOST_BUILD_ID_BYTES);
    for (size_t i = 0; i < size; i++)
        id[i] = (uint8_t)strtoul((const char[]){ (char)text[2 * i], (char)text[2 * i + 1], '\0' }, NULL, 16);
    return size;
}

static bool has_path(struct loads *loads, const runnel_event *event, const char *path)
{
    struct value value;
    size_t size;
    if (!get(loads, event, SCOPE_PAYLOAD, "path", &value) || !field_is_text(value.cls))
        return false;
    const uint8_t *text = value_text(&value, &loads->access.scratch, &size);
    return size == strlen(path) && memcmp(text, path, size) == 0;
}

/* librunnel-functions tells of a file again and again while it is in use, and never that it has gone. That
 * shows when another file takes its addresses. */
static void note_use(struct loads *loads, struct address_space *process, const runnel_event *event,
                     uint64_t base, runnel_error *err)
{
    uint8_t id[MOST_BUILD_ID_BYTES];
    const size_t id_size = read_hex_build_id(loads, event, id);
    const struct load *known = current_at(process, base), *former = process->newest;
    if (known && has_path(loads, event, known->path) && known->build_id_size == id_size &&
        (!id_size || memcmp(known->build_id, id, id_size) == 0))
        return;
    add_load(loads, process, event, base, err);
    struct load *added = process->newest;
    if (added == former)
        return;
    added->build_id = id_size ? arena_copy(&loads->arena, id, id_size, err) : NULL;
    added->build_id_size = added->build_id ? id_size : 0;
    for (struct load *load = added->older; load; load = load->older)
        if (load->base - base < added->size || base - load->base < load->size)
            load->end = MIN(load->end, event->time);
}

void loads_observe(struct loads *loads, const runnel_event *event, runnel_error *err)
{
    size_t kind = kind_of(event->plan->cls);
    struct address_space *process = kind < KIND_COUNT ? process_of(loads, event, err) : NULL;
    if (!process)
        return;
    uint64_t base = number_or(loads, event, "baddr", 0);
    struct load *known = current_at(process, base);
    if (kind == IN_USE)
        note_use(loads, process, event, base, err);
    else if (kind <= LOADED && !known)
        add_load(loads, process, event, base, err);
    else if (kind == UNLOADED && known)
        known->end = event->time;
    else if (kind >= DUMPED_ID && known)
        set_build_id(loads, known, event, err);
    for (struct load *load = process->newest; kind == DUMP_STARTS && load; load = load->older)
        load->end = MIN(load->end, event->time);
    if (loads->access.is_exhausted)
        fail_memory(err);
}

const struct load *loads_find(const struct loads *loads, const runnel_event *event, int64_t process,
                              uint64_t address)
{
    const struct process_key key = key_of(event, process);
    const struct address_space *found = map_get(&loads->processes, &key, sizeof key);
    for (const struct load *load = found ? found->newest : NULL; load; load = load->older)
        if (address - load->base < load->size && event->time >= load->begin && event->time < load->end)
            return load;
    return NULL;
}

void loads_free(struct loads *loads)
{
    field_access_free(&loads->access);
    arena_free(&loads->arena);
}
