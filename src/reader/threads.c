#include "reader/threads.h"

struct thread *threads_add(struct threads *threads, struct task_key key, runnel_error *err)
{
    struct thread *thread = ARENA_NEW(&threads->arena, struct thread, 1, err);
    if (!thread)
        return NULL;
    *thread = (struct thread){ key, threads->count++, key.tid ? -1 : 0, NULL, 0 };
    return map_put(&threads->by_key, &threads->arena, &thread->key, sizeof key, thread, err) ? thread : NULL;
}

struct thread *threads_find(struct threads *threads, struct task_key key, runnel_error *err)
{
    struct thread *thread = map_get(&threads->by_key, &key, sizeof key);
    return thread ? thread : threads_add(threads, key, err);
}

struct processor *threads_processor(struct threads *threads, int64_t host, int64_t number, runnel_error *err)
{
    const struct task_key key = { host, 0, number };
    struct processor *processor = map_get(&threads->processors, &key, sizeof key);
    if (processor || !(processor = ARENA_NEW(&threads->arena, struct processor, 1, err)))
        return processor;
    *processor = (struct processor){ .key = key, .index = threads->processor_count++ };
    return map_put(&threads->processors, &threads->arena, &processor->key, sizeof key, processor, err)
               ? processor
               : NULL;
}

const char *threads_name(struct threads *threads, const char *text, size_t size, runnel_error *err)
{
    const char *name = map_get(&threads->names, text, size);
    if (name || !(name = arena_copy(&threads->name_arena, text, size, err)))
        return name;
    return map_put(&threads->names, &threads->name_arena, name, size, name, err) ? name : NULL;
}

int64_t threads_host(struct threads *threads, const char *name, runnel_error *err)
{
    int64_t *number = map_get_text(&threads->hosts, name);
    if (number || !(number = ARENA_NEW(&threads->name_arena, int64_t, 1, err)))
        return number ? *number : 0;
    const char *copy = arena_strdup(&threads->name_arena, name, err);
    *number = (int64_t)threads->hosts.count;
    if (copy)
        map_put_text(&threads->hosts, &threads->name_arena, copy, number, err);
    return *number;
}

void threads_forget(struct threads *threads)
{
    arena_reset(&threads->arena);
    threads->by_key = threads->processors = (struct map){ 0 };
}

void threads_free(struct threads *threads)
{
    arena_free(&threads->arena);
    arena_free(&threads->name_arena);
}
