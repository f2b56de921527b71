#include "reader/conventions.h"

#include "ctf/decode/field_access.h"

static const struct {
    const char *contexts[3]; /* The best first. */
    const char *perf_field, *env_entry;
} parts[PART_COUNT] = {
    [PART_TID] = { { "tid", "vtid", "thread_id" }, "perf_tid", NULL },
    [PART_PID] = { { "pid", "vpid" }, "perf_pid", "vpid" },
    [PART_CPU] = { { "cpu_id" }, "perf_cpu", NULL },
    [PART_NAME] = { { "procname", "thread_name" }, NULL, "procname" },
};

static const struct scheduler_event scheduler_events[] = {
    /* LTTng. */
    { "sched_switch", NEWS_SWITCH, "next_tid", NULL, "next_comm", "prev_tid", "prev_comm" },
    { "sched_process_fork", NEWS_BIRTH, "child_tid", "child_pid", "child_comm", NULL, NULL },
    { "sched_process_exec", NEWS_EXEC, "tid", "tid", "filename", NULL, NULL },
    { "lttng_statedump_process_state", NEWS_FACTS, "tid", "pid", "name", NULL, NULL },
    /* perf, whose tracepoints say "pid" for a thread. */
    { "sched:sched_switch", NEWS_SWITCH, "next_pid", NULL, "next_comm", "prev_pid", "prev_comm" },
    { "sched:sched_process_fork", NEWS_BIRTH, "child_pid", NULL, "child_comm", NULL, NULL },
    { "sched:sched_process_exec", NEWS_EXEC, "pid", "pid", "filename", NULL, NULL },
    { "perf_comm", NEWS_FACTS, "tid", "pid", "comm", NULL, NULL },
    { "perf_fork", NEWS_FACTS, "tid", "pid", NULL, NULL, NULL },
    /* Zephyr. */
    { "thread_switched_in", NEWS_RUNNING, "thread_id", NULL, "name", NULL, NULL },
    { "thread_switched_out", NEWS_SWITCH, NULL, NULL, NULL, "thread_id", "name" },
};

enum thread_part thread_part_named(const char *name)
{
    enum thread_part part = 0;
    while (part < PART_COUNT && strcmp(parts[part].contexts[0], name) != 0)
        part++;
    return part;
}

const struct field_class *context_member(const struct event_class *cls, const char *name)
{
    static const enum scope order[] = { SCOPE_SPECIFIC_CONTEXT, SCOPE_COMMON_CONTEXT, SCOPE_PACKET_CONTEXT };
    const struct field_class *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(order); i++)
        found = field_at_path(event_scope(cls, order[i]), name);
    return found;
}

const struct field_class *thread_part_field(const struct event_class *cls, enum thread_part part)
{
    const struct field_class *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(parts[part].contexts) && parts[part].contexts[i]; i++)
        found = context_member(cls, parts[part].contexts[i]);
    return found || !parts[part].perf_field ? found : field_at_path(cls->payload, parts[part].perf_field);
}

const struct env_entry *thread_part_constant(const struct model *model, enum thread_part part)
{
    const struct env_entry *entry = parts[part].env_entry ? model_env(model, parts[part].env_entry) : NULL;
    bool is_usable = entry && (part == PART_NAME ? entry->text != NULL
                                                 : !entry->text && integer_fits(&entry->number, 63, false));
    return is_usable ? entry : NULL;
}

const struct scheduler_event *scheduler_event_of(const struct event_class *cls)
{
    for (size_t i = 0; cls->identity.name && i < COUNT_OF(scheduler_events); i++) {
        const struct scheduler_event *known = &scheduler_events[i];
        if (strcmp(known->event, cls->identity.name) == 0 &&
            field_at_path(cls->payload, known->tid ? known->tid : known->former_tid))
            return known;
    }
    return NULL;
}

bool catalog_has_scheduler(const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->model_count; i++)
        for (size_t j = 0; j < catalog->models[i]->event_count; j++) {
            const struct scheduler_event *known = scheduler_event_of(catalog->models[i]->events[j]);
            if (known && known->news <= NEWS_RUNNING)
                return true;
        }
    return false;
}

const char *model_host(const struct model *model)
{
    const char *host = model_env_text(model, "hostname");
    host = host ? host : model_env_text(model, "host");
    return host ? host : "";
}
