/* What kind of recording perf made, by the classes that it has. */
#include "ctf/model/model.h"
#include "system/vocabulary.h"

unsigned perf_trace_traits(const struct model *model)
{
    const char *tasks = model_env_text(model, "recorded_tasks");
    unsigned traits = tasks && strcmp(tasks, "all") == 0 ? TRAIT_HAS_ALL_TASKS : 0;
    for (size_t i = 0; i < model->event_count; i++) {
        const struct event_class *cls = model->events[i];
        const char *name = cls->payload ? event_class_name(cls) : "";
        if ((strcmp(name, "perf_switch_in") == 0 && !field_member(cls->payload, "prev_tid")) ||
            (strcmp(name, "perf_switch_out") == 0 && !field_member(cls->payload, "next_tid")))
            traits |= TRAIT_FOLLOWS_TASKS;
        if (strcmp(name, "sched:sched_switch") == 0 && field_member(cls->payload, "prev_pid"))
            traits |= TRAIT_HAS_SCHED_SWITCH;
    }
    return traits;
}
