/* The outermost frames of a stack: its process, and perhaps its thread. */
#include "analysis/stacks_private.h"

#include <inttypes.h>

/* The last base of a thread, with what it was made from. */
struct recent_base {
    const struct stack_source *source;
    const char *name, *process_name, *host;
    int64_t pid, cpu;
    struct stack_node *node;
};

struct owner_key {
    uint64_t source, name, host; /* Pointers. */
    int64_t utid, pid, cpu;
};

struct stack_source *stacks_source(struct stacks *stacks, const char *name, runnel_error *err)
{
    struct arena *arena = &stacks->tree.arena;
    struct stack_source *source = map_get_text(&stacks->sources_by_name, name);
    if (source || !(source = ARENA_NEW(arena, struct stack_source, 1, err)))
        return source;
    source->name = name;
    return map_put_text(&stacks->sources_by_name, arena, name, source, err) &&
                   ARENA_PUSH(arena, stacks->sources, stacks->source_count, source, err)
               ? source
               : NULL;
}

static struct stack_node *root_of_thread(struct stacks *stacks, const struct stack_source *source,
                                         const runnel_thread *who, runnel_error *err)
{
    struct arena *arena = &stacks->tree.arena;
    const struct owner_key key = {
        (uintptr_t)source, (uintptr_t)who->name, (uintptr_t)who->host, who->utid, who->pid, who->cpu
    };
    struct stack_owner *owner = map_get(&stacks->owners_by_key, &key, sizeof key);
    if (owner)
        return &owner->root;
    const void *kept = arena_copy(arena, &key, sizeof key, err);
    owner = arena_copy(arena, &(struct stack_owner){ source, .who = *who }, sizeof *owner, err);
    return kept && owner && map_put(&stacks->owners_by_key, arena, kept, sizeof key, owner, err) &&
                   ARENA_PUSH(arena, stacks->owners, stacks->owner_count, owner, err)
               ? &owner->root
               : NULL;
}

/* With no name, it goes by the first id that is known. */
static struct stack_node *add_owner(struct stacks *stacks, struct stack_node *parent, const char *name,
                                    const runnel_thread *who, runnel_error *err)
{
    char text[32] = "[unknown]";
    const char *kind = who->pid >= 0 ? "pid" : who->tid >= 0 ? "tid" : "cpu";
    const int64_t id = who->pid >= 0 ? who->pid : who->tid >= 0 ? who->tid : who->cpu;
    if (id >= 0)
        snprintf(text, sizeof text, "%s %" PRId64, kind, id);
    const struct stack_frame *frame =
        stack_tree_frame(&stacks->tree, name && *name ? name : text, FRAME_OWNER, err);
    return stack_tree_child(&stacks->tree, parent, frame, err);
}

static NEVER_INLINE struct stack_node *find_base(struct stacks *stacks, struct stack_source *source,
                                                 const struct recent_base *base, runnel_thread who,
                                                 runnel_error *err)
{
    who.cpu = base->cpu;
    struct stack_node *root =
        stacks->grouping == BY_THREAD ? root_of_thread(stacks, source, &who, err) : &source->root;
    struct stack_node *process = add_owner(stacks, root, base->process_name, &who, err);
    who.pid = -1;
    return stacks->grouping == BY_THREAD_NAME && who.tid >= 0
               ? add_owner(stacks, process, who.name, &who, err)
               : process;
}

/* A process's name may have changed since the event, so the event's own counts where it is the leader's. */
static ALWAYS_INLINE const char *name_of_process(const struct stacks *stacks, const struct thread *thread,
                                                 const runnel_thread *who, int64_t time)
{
    if (thread && thread->is_idle)
        return "idle";
    const struct process *process = thread && who->tid != who->pid ? thread_process_at(thread, time) : NULL;
    const char *name = process ? process_name_at(&pass_system(stacks->pass)->threads, process, time) : NULL;
    return name ? name : who->name;
}

struct stack_node *stacks_base(struct stacks *stacks, struct stack_source *source,
                               const struct thread *thread, const runnel_thread *who, int64_t time,
                               runnel_error *err)
{
    struct recent_base *base = ARRAY_AT(&stacks->bases, struct recent_base, thread ? thread->index + 1 : 0);
    const char *name = name_of_process(stacks, thread, who, time);
    const int64_t cpu = thread ? -1 : who->cpu;
    if (!base) {
        fail_memory(err);
        return NULL;
    }
    if (UNLIKELY(base->source != source || base->name != who->name || base->process_name != name ||
                 base->host != who->host || base->pid != who->pid || base->cpu != cpu)) {
        *base = (struct recent_base){ source, who->name, name, who->host, who->pid, cpu, NULL };
        base->node = find_base(stacks, source, base, *who, err);
    }
    return base->node;
}
