/* Finding an event's process, and remembering what was at the addresses that were asked about lately. */
#include "base/bits.h"
#include "system/symbols_private.h"

#include <stdlib.h>

enum { RECENT_ADDRESS_BITS = 13, RECENT_ADDRESSES = 1 << RECENT_ADDRESS_BITS };

enum question { ASK_SYMBOL = 1, ASK_FUNCTION, ASK_FUNCTION_BY_START, ASK_KERNEL_FUNCTION };

struct recent_address {
    const void *owner; /* The address map; for the kernel, the trace's model. */
    uint64_t address;
    int64_t begin, end;
    enum question question; /* 0 in a free entry. */
    const void *answer;
};

struct address_fields {
    bool is_bound;
    bool is_of_kernel; /* A tracer in the kernel leaves the maps of processes to another trace. */
    struct probe ip;
    struct process_probes process;
};

/* A source that grows tells of loads as it is read. */
static bool prepare(struct symbol_finder *finder)
{
    const uint64_t version = symbols_maps(finder->symbols)->version;
    if (LIKELY(finder->recent && finder->version == version))
        return true;
    free(finder->recent);
    finder->version = version;
    finder->last_map = NULL;
    finder->recent = calloc(RECENT_ADDRESSES, sizeof *finder->recent);
    return finder->recent != NULL;
}

static const struct address_fields *fields_of(struct symbol_finder *finder, const runnel_event *event)
{
    const struct plan *plan = event->plan;
    struct address_fields *fields = PLAN_CACHE_ADD(&finder->classes, struct address_fields, plan);
    if (!fields || fields->is_bound)
        return fields;
    const char *domain = model_env_text(event->packet->origin->model, "domain");
    const struct field_class *pid = class_plain_part(plan->cls, PART_LOCAL_PID).field;
    *fields = (struct address_fields){
        .is_bound = true,
        .is_of_kernel = domain && strcmp(domain, "kernel") == 0 && !(pid && pid->scope == SCOPE_PAYLOAD),
        .ip = probe_for(plan, field_at_path(plan->cls->stream->common_context, "ip")),
        .process = process_probes_for(plan),
    };
    return fields;
}

static const struct address_map *find_map(struct symbol_finder *finder, const struct process_id *id,
                                          int64_t time)
{
    const struct process_id *last = &finder->last_id;
    const struct address_map *map = finder->last_map;
    /* With no trace to go by, the map of a later trace may have taken its place. */
    if (map && id->uuid && last->pid == id->pid && last->pid_namespace == id->pid_namespace &&
        last->uuid == id->uuid && last->host == id->host && time >= map->begin && time < map->end)
        return map;
    finder->last_id = *id;
    return finder->last_map = address_maps_find(symbols_maps(finder->symbols), id, time);
}

struct address_space address_space_of_thread(struct symbol_finder *finder, const struct thread *thread,
                                             int64_t time)
{
    const struct process *process = thread ? thread->process : NULL;
    if (!process)
        return (struct address_space){ NULL, time };
    const struct process_id id = { NULL, thread->key.host->name, thread->pid_namespace,
                                   process->leader->local_tid > 0 ? process->leader->local_tid
                                                                  : process->pid };
    return (struct address_space){ find_map(finder, &id, time), time };
}

bool address_space_of_event(struct symbol_finder *finder, struct field_access *access,
                            const runnel_event *event, const struct thread *thread,
                            struct address_space *space)
{
    const struct address_fields *fields = prepare(finder) ? fields_of(finder, event) : NULL;
    struct process_id id;
    if (!fields)
        return false;
    if (!process_probes_read(&fields->process, access, event, &id)) {
        *space = address_space_of_thread(finder, thread, event->time);
        return true;
    }
    if (fields->is_of_kernel) {
        id.uuid = NULL;
        id.host = thread ? thread->key.host->name : NULL;
    }
    *space = (struct address_space){ find_map(finder, &id, event->time), event->time };
    return true;
}

static ALWAYS_INLINE struct recent_address *slot_of(const struct symbol_finder *finder, const void *owner,
                                                    uint64_t address)
{
    return &finder->recent[(address + (uintptr_t)owner) * HASH_MULTIPLIER >> (64 - RECENT_ADDRESS_BITS)];
}

static ALWAYS_INLINE bool is_answer(const struct recent_address *recent, const void *owner, uint64_t address,
                                    enum question question)
{
    return recent->address == address && recent->owner == owner && recent->question == question;
}

static NEVER_INLINE const void *look_up(struct symbol_finder *finder, const struct address_space *space,
                                        uint64_t address, enum question question)
{
    struct symbols *symbols = finder->symbols;
    const struct found_load found =
        space->map ? address_maps_find_load(symbols_maps(symbols), space->map, space->time, address)
                   : (struct found_load){ NULL, INT64_MIN, INT64_MAX };
    const void *answer = question == ASK_SYMBOL ? (const void *)symbols_describe(symbols, found.load, address)
                                                : symbols_function(symbols, found.load, address,
                                                                   question == ASK_FUNCTION_BY_START);
    if (answer)
        *slot_of(finder, space->map, address) =
            (struct recent_address){ space->map, address, found.begin, found.end, question, answer };
    return answer;
}

static ALWAYS_INLINE const void *ask(struct symbol_finder *finder, const struct address_space *space,
                                     uint64_t address, enum question question)
{
    if (UNLIKELY(!finder->recent) && !prepare(finder))
        return NULL;
    const struct recent_address *recent = slot_of(finder, space->map, address);
    return LIKELY(is_answer(recent, space->map, address, question) && space->time >= recent->begin &&
                  space->time < recent->end)
               ? recent->answer
               : look_up(finder, space, address, question);
}

const struct symbol *symbol_find(struct symbol_finder *finder, struct field_access *access,
                                 const runnel_event *event)
{
    static const struct symbol none = { { "", "", "" } };
    const struct address_fields *fields = fields_of(finder, event);
    struct address_space space;
    uint64_t ip;
    if (fields && !probe_bits(&fields->ip, access, event, &ip))
        return &none;
    return fields && address_space_of_event(finder, access, event, NULL, &space)
               ? ask(finder, &space, ip, ASK_SYMBOL)
               : NULL;
}

const struct function *function_find(struct symbol_finder *finder, const struct address_space *space,
                                     uint64_t address)
{
    return ask(finder, space, address, ASK_FUNCTION);
}

const struct function *function_find_lasting(struct symbol_finder *finder, const struct address_space *space,
                                             uint64_t address, int64_t *begin, int64_t *end)
{
    const struct function *function = ask(finder, space, address, ASK_FUNCTION);
    if (!function)
        return NULL;
    const struct recent_address *recent = slot_of(finder, space->map, address);
    *begin = MAX(*begin, recent->begin);
    *end = MIN(*end, recent->end);
    return function;
}

const struct function *function_find_by_start(struct symbol_finder *finder, const struct address_space *space,
                                              uint64_t address)
{
    return ask(finder, space, address, ASK_FUNCTION_BY_START);
}

const struct function *function_find_in_kernel(struct symbol_finder *finder, const runnel_event *event,
                                               uint64_t address)
{
    const struct model *model = event->packet->origin->model;
    if (UNLIKELY(!finder->recent) && !prepare(finder))
        return NULL;
    struct recent_address *recent = slot_of(finder, model, address);
    if (LIKELY(is_answer(recent, model, address, ASK_KERNEL_FUNCTION)))
        return recent->answer;
    const struct address_map *map = address_maps_find(
        symbols_maps(finder->symbols), &(struct process_id){ model->uuid, .pid = KERNEL_PID }, event->time);
    const struct function *function = symbols_kernel_function(finder->symbols, map, address);
    if (function)
        *recent =
            (struct recent_address){ model, address, .question = ASK_KERNEL_FUNCTION, .answer = function };
    return function;
}

void symbol_finder_free(struct symbol_finder *finder)
{
    plan_cache_free(&finder->classes);
    free(finder->recent);
}
