/* The threads and processors that a trace has shown so far. */
#ifndef READER_THREADS_H
#define READER_THREADS_H

#include "base/array.h"
#include "base/map.h"
#include "base/scan.h"

/* Every processor has an idle thread of its own, though all have the tid 0. */
struct task_key {
    int64_t host, tid, idle_cpu;
};

struct thread {
    struct task_key key;
    size_t index; /* Counts threads from 0, for tables kept beside them. */
    int64_t pid;
    const char *name;
    size_t name_size;
};

/* What is known of the losses of one stream, at the event being looked at. */
struct course {
    int64_t lost_until; /* The end of the last gap that has begun. */
    int64_t blind_from; /* Where the next may begin; INT64_MAX if none is in sight. */
    int64_t end;        /* When the stream stopped; INT64_MAX until it has, or if it does not say. */
    bool has_ended;
};

static inline bool course_has_gap(const struct course *course, int64_t begin, int64_t end)
{
    return begin < course->lost_until || end >= course->blind_from;
}

struct processor {
    struct task_key key; /* With its number as `idle_cpu`. */
    size_t index;
    struct thread *running; /* NULL if that is not known. */
    struct thread *idle;    /* NULL until it is seen. */
    int64_t since;
    const struct course *witness; /* The stream that said so. */
};

enum { RECENT_NAMES = 32 };

struct recent_name {
    const char *text;
    size_t size;
};

/* A zeroed set is ready. */
struct threads {
    struct arena arena, name_arena;
    struct map by_key, processors, names, hosts;
    struct array pages;
    struct recent_name recent_names[RECENT_NAMES]; /* Most threads have a name that another just took. */
    size_t count, processor_count;
};

/* NULL if there is none. */
struct thread *threads_get(const struct threads *threads, struct task_key key);

/* These make what they do not find, and give NULL for lack of memory. */
struct thread *threads_find(struct threads *threads, struct task_key key, runnel_error *err);
struct processor *threads_processor(struct threads *threads, int64_t host, int64_t number, runnel_error *err);

/* A new thread, even if its key was another's. */
struct thread *threads_add(struct threads *threads, struct task_key key, runnel_error *err);

/* A number for each name of a machine. */
int64_t threads_host(struct threads *threads, const char *name, runnel_error *err);

/* Each text is kept once, with READ_SLACK readable bytes after it. NULL for lack of memory. */
const char *threads_name(struct threads *threads, const char *text, size_t size, runnel_error *err);

/* Both texts have READ_SLACK readable bytes after them. A kernel's names fit in one vector. */
static ALWAYS_INLINE bool names_are_equal(const char *a, const char *b, size_t size)
{
    return LIKELY(size <= SCAN_WIDTH) ? vector_first(vector_load(a) != vector_load(b)) >= size
                                      : memcmp(a, b, size) == 0;
}

/* The text has READ_SLACK readable bytes after it. */
static ALWAYS_INLINE void thread_set_name(struct threads *threads, struct thread *thread, const char *text,
                                          size_t size, runnel_error *err)
{
    if (thread->name && thread->name_size == size && names_are_equal(thread->name, text, size))
        return;
    thread->name = threads_name(threads, text, size, err);
    thread->name_size = size;
}

/* Names and the numbers of hosts stay. */
void threads_forget(struct threads *threads);
void threads_free(struct threads *threads);

#endif
