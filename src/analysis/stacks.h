/* The stacks of a flame graph: nested spans by their self time, call chains by their samples, or either by
 * the time that threads spent off their CPU. The query's range and filters select what is weighed. */
#ifndef ANALYSIS_STACKS_H
#define ANALYSIS_STACKS_H

#include "analysis/pairer.h"
#include "analysis/recent_chains.h"

/* Which stacks share a tree. */
enum stack_grouping {
    BY_PROCESS_NAME,
    BY_THREAD_NAME, /* The thread's name is the frame after the process's. */
    BY_THREAD,      /* Each thread has a tree of its own, in `owners`. */
};

/* What stacks come from. The weights of two sources cannot be added up. */
struct stack_source {
    const char *name;       /* That of the sampled event, or "spans", or "off-cpu". */
    bool is_timed;          /* Its weights are nanoseconds, and not samples. */
    bool is_tracepoint;     /* Its samples mark events, and not the passing of time. */
    struct stack_node root; /* It stays empty for BY_THREAD. */
};

struct stack_owner {
    const struct stack_source *source;
    runnel_thread who;
    struct stack_node root;
};

/* Zeroed but for the first group of members, it is ready. It must not move. */
struct stacks {
    enum stack_grouping grouping;
    bool is_off_cpu;
    bool wants_spans; /* Use them even if the trace has call chains. */
    bool is_optional; /* A trace that lacks what it needs gives no stacks, and no error. */
    void (*finish)(struct stacks *stacks, runnel_error *err); /* May be NULL. */

    /* The result, which is sorted once the pass has finished. */
    struct stack_source **sources;
    size_t source_count;
    struct stack_owner **owners;
    size_t owner_count;

    /* Private to this folder. */
    struct pass *pass;
    struct stack_tree tree;
    struct pairer pairer;
    struct symbol_finder finder;
    struct symbols *own_symbols;
    struct field_access access;
    struct map sources_by_name, owners_by_key;
    struct plan_cache chain_classes;
    struct recent_chains recent_chains;
    struct array frames_by_index; /* Of functions, or of the names of spans. */
    struct array chain;           /* The frames of one chain, the innermost first. */
    struct array bases, absences; /* By thread. */
    struct stack_source *timed;   /* The one source of spans, or of time off the CPU. */
    uint64_t endless_count, doubted_count, chainless_count, unreturned_count;
};

bool class_has_call_chain(const struct event_class *cls);

/* Adds its observers to a pass. Whatever it returns, stacks_free() must follow. */
bool stacks_begin(struct stacks *stacks, struct pass *pass, runnel_error *err);

/* The source that one flame graph should show; NULL if none has any weight. It warns if that leaves others
 * out. */
const struct stack_source *stacks_choose_source(const struct stacks *stacks);

/* It may be zeroed. */
void stacks_free(struct stacks *stacks);

#endif
