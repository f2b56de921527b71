#include "input/formats/ftrace/tasks.h"

#include "input/formats/declare.h"

enum { LONGEST_NAME = 255, MOST_TASKS = 1 << 18, NAME_EVENT_ID = 1 << 16 /* Past any tracepoint's. */ };

/* Each line is a thread's id, a space and its name. */
bool tasks_load(struct tasks *tasks, struct byte_run text, struct arena *arena, runnel_error *err)
{
    for (size_t at = 0; at < text.size && tasks->count < MOST_TASKS; at++) {
        struct ftrace_task task = { 0 };
        for (; at < text.size && digit_value((char)text.data[at]) < 10; at++)
            task.tid = task.tid * 10 + digit_value((char)text.data[at]);
        const size_t space = at;
        while (at < text.size && text.data[at] != '\n')
            at++;
        if (!task.tid || at - space < 2 || text.data[space] != ' ')
            continue;
        task.name.data = text.data + space + 1;
        task.name.size = strnlen((const char *)task.name.data, MIN(at - space - 1, (size_t)LONGEST_NAME));
        if (!ARENA_PUSH(arena, tasks->items, tasks->count, task, err))
            return false;
    }
    for (size_t i = 0; i < tasks->count; i++)
        if (!map_put(&tasks->by_tid, arena, &tasks->items[i].tid, sizeof(uint32_t), &tasks->items[i], err))
            return false;
    return true;
}

static struct spool_stream *add_stream(struct model *model, const struct stream_class *cls,
                                       struct spool *spool, runnel_error *err)
{
    const struct event_class event = { .id = NAME_EVENT_ID,
                                       .identity.name = "ftrace_comm",
                                       .payload = declare_structure(model, err) };
    const struct integer_type tid = { .bytes = sizeof(uint32_t), .big_endian = HOST_IS_BIG_ENDIAN };
    declare_member(model, event.payload, "tid", declare_integer(model, tid, err), err);
    declare_member(model, event.payload, "comm", declare_string(model, err), err);
    const char *name =
        model->clock_count == 1 ? "tasks" : arena_printf(&model->arena, err, "tasks_%s", cls->clock->id);
    return !failed(err) && model_add_event(model, cls, &event, err)
               ? spool_add_stream(spool, cls, name, 0, SPOOL_NO_CPU, err)
               : NULL;
}

bool tasks_spool(const struct tasks *tasks, struct model *model, const struct stream_class *cls,
                 struct spool *spool, runnel_error *err)
{
    struct spool_stream *stream = NULL;
    for (size_t i = 0; i < tasks->count; i++) {
        const struct ftrace_task *task = &tasks->items[i];
        if (task->clock != cls->clock || task->is_named_by_events)
            continue;
        stream = stream ? stream : add_stream(model, cls, spool, err);
        uint8_t *to = stream ? spool_begin_event(stream, sizeof task->tid + task->name.size + 1, err) : NULL;
        if (!to)
            return false;
        memcpy(to, &task->tid, sizeof task->tid);
        to += sizeof task->tid;
        memcpy(to, task->name.data, task->name.size);
        to[task->name.size] = 0;
        spool_end_event(stream, NAME_EVENT_ID, task->first_time, to + task->name.size + 1);
    }
    return true;
}
