#include "reader/threads.h"

/* A kernel hands out tids in a row, so those of the first host are kept in pages and not hashed. */
enum { PAGE_TIDS = 64, PAGED_TIDS = 1 << 22 };

static bool is_paged(struct task_key key)
{
    return !key.host && key.tid > 0 && key.tid < PAGED_TIDS;
}

struct thread *threads_get(const struct threads *threads, struct task_key key)
{
    if (!is_paged(key))
        return map_get(&threads->by_key, &key, sizeof key);
    size_t index = (size_t)key.tid / PAGE_TIDS;
    struct thread **page =
        index < threads->pages.capacity ? ((struct thread ***)threads->pages.items)[index] : NULL;
    return page ? page[key.tid % PAGE_TIDS] : NULL;
}

static bool put(struct threads *threads, struct thread *thread, runnel_error *err)
{
    if (!is_paged(thread->key))
        return map_put(&threads->by_key, &threads->arena, &thread->key, sizeof thread->key, thread, err);
    struct thread ***page = ARRAY_AT(&threads->pages, struct thread **, (size_t)thread->key.tid / PAGE_TIDS);
    if (!page || (!*page && !(*page = ARENA_NEW(&threads->arena, struct thread *, PAGE_TIDS, err))))
        return fail_memory(err);
    (*page)[thread->key.tid % PAGE_TIDS] = thread;
    return true;
}

struct thread *threads_add(struct threads *threads, struct task_key key, runnel_error *err)
{
    struct thread *thread = ARENA_NEW(&threads->arena, struct thread, 1, err);
    if (!thread)
        return NULL;
    *thread = (struct thread){ key, threads->count++, key.tid ? -1 : 0, NULL, 0 };
    return put(threads, thread, err) ? thread : NULL;
}

struct thread *threads_find(struct threads *threads, struct task_key key, runnel_error *err)
{
    struct thread *thread = threads_get(threads, key);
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

static const char *find_name(struct threads *threads, const char *text, size_t size, runnel_error *err)
{
    char *name = map_get(&threads->names, text, size);
    if (name || !(name = ARENA_NEW(&threads->name_arena, char, size + READ_SLACK, err)))
        return name;
    memcpy(name, text, size);
    return map_put(&threads->names, &threads->name_arena, name, size, name, err) ? name : NULL;
}

const char *threads_name(struct threads *threads, const char *text, size_t size, runnel_error *err)
{
    size_t hash = size ? size + (uint8_t)text[0] + (uint8_t)text[size - 1] : 0;
    struct recent_name *recent = &threads->recent_names[hash % RECENT_NAMES];
    if (!recent->text || recent->size != size || !names_are_equal(recent->text, text, size))
        *recent = (struct recent_name){ find_name(threads, text, size, err), size };
    return recent->text;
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
    array_free(&threads->pages);
    arena_reset(&threads->arena);
    threads->by_key = threads->processors = (struct map){ 0 };
}

void threads_free(struct threads *threads)
{
    array_free(&threads->pages);
    arena_free(&threads->arena);
    arena_free(&threads->name_arena);
}
