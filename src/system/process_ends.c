#include "system/process_ends.h"

static const char section_title[] = "ends of processes";

/* What tells the processes of one pid apart: the time of the fork, or if that was lost, the generation. */
static int64_t begin_of(const struct process *process)
{
    return process->begin != TIME_NONE ? process->begin : TIME_NONE + process->generation;
}

static const struct process *find_process(const struct threads *threads, struct thread_key key, int64_t begin)
{
    for (const struct thread *thread = threads_get(threads, key); thread; thread = thread->older)
        if (thread->led_process && begin_of(thread->led_process) == begin)
            return thread->led_process;
    return NULL;
}

static void describe_ends(struct section *section, void *context)
{
    const struct threads *threads = &section->system->threads;
    bool is_saving = section_is_saving(section);
    const struct process_ends *ends = context;
    for (size_t i = 0;; i++) {
        const struct process *process = is_saving && i < ends->count ? threads->processes[i] : NULL;
        if (process && !process->is_saved)
            continue;
        if (!section_more(section, process != NULL))
            return;
        struct thread_key key = process ? process->leader->key : (struct thread_key){ 0 };
        int64_t begin = process ? begin_of(process) : 0, end = process ? ends->times[i] : 0;
        section_host(section, &key.host);
        serialize_u64(&section->serializer, &key.scope);
        serialize_i64(&section->serializer, &key.tid);
        serialize_i64(&section->serializer, &begin);
        serialize_i64(&section->serializer, &end);
        if (!is_saving && key.host && (process = find_process(threads, key, begin)) != NULL)
            ends->times[process->index] = end;
    }
}

int64_t *process_ends(struct system *system, struct arena *arena, runnel_error *err)
{
    const struct threads *threads = &system->threads;
    const struct catalog *catalog = system->conventions.spans.catalog;
    int64_t *ends = ARENA_NEW(arena, int64_t, threads->process_count + 1, err);
    if (!ends)
        return NULL;
    for (size_t i = 0; i < threads->process_count; i++)
        ends[i] = threads->processes[i]->leader->end;
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *thread = threads->list[i];
        int64_t *end = thread->process && !thread->is_hidden ? &ends[thread->process->index] : NULL;
        if (end && *end != TIME_NONE)
            *end = thread->end == TIME_NONE ? TIME_NONE : MAX(*end, thread->end);
    }
    for (size_t i = 0; i < catalog->cut_count; i++)
        if (catalog->cuts[i]->is_usable)
            checkpoint_load(&catalog->cuts[i]->state, section_title, system, describe_ends,
                            &(struct process_ends){ ends, threads->process_count }, err);
    return failed(err) ? NULL : ends;
}

bool process_ends_save(struct system *system, struct process_ends *ends, struct buffer *out,
                       runnel_error *err)
{
    return checkpoint_save(out, section_title, system, describe_ends, ends, err);
}
