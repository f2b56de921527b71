/* From an address in a traced process or kernel to a file, a function and a source line. */
#ifndef SYSTEM_SYMBOLS_H
#define SYSTEM_SYMBOLS_H

#include "ctf/decode/plan_cache.h"
#include "system/load_events.h"

struct symbol_settings {
    const char *debug_folder;  /* NULL for the system's. */
    const char *target_prefix; /* Where the traced machine's root is; may be NULL. */
    bool has_full_paths;
    const char *elf_path;      /* Names the addresses that no load event accounts for; may be NULL. */
    const char *kallsyms_path; /* May be NULL. */
    bool is_optional;          /* No one asked for names, so a build that lacks libdw does without them. */
};

enum { SYMBOL_FILE, SYMBOL_FUNCTION, SYMBOL_SOURCE, SYMBOL_PARTS };

/* An address as babeltrace2 describes it. Each part is "" where nothing is known. */
struct symbol {
    const char *parts[SYMBOL_PARTS]; /* Like "app+0x18d7c", "main+0x19" and "app.c:25". */
};

/* There is one for each function, and one for all the code of a file that has no name. */
struct function {
    const char *name;  /* Qualified and demangled; NULL if it is not known. */
    const char *file;  /* NULL if it is not known. */
    const char *place; /* Like "app+0x18d63", if it has a name. */
    size_t index;      /* Counts them from 0. */
    bool is_in_kernel;
};

struct symbols;

/* The settings' strings must outlast it. */
struct symbols *symbols_new(const struct symbol_settings *settings, runnel_error *err);
void symbols_free(struct symbols *symbols);

const struct symbol_settings *symbols_settings(const struct symbols *symbols);

/* They must not change while another thread finds symbols. */
struct address_maps *symbols_maps(struct symbols *symbols);

/* Learns what was loaded where. Give it such events before asking about later ones. */
bool symbols_observe(struct symbols *symbols, const runnel_event *const *events, size_t count,
                     runnel_error *err);

/* Whether nothing tells where any program was. */
bool symbols_lack_programs(const struct symbols *symbols);

/* Whether a class has the context `ip`, and all else that symbol_find() needs. */
bool symbols_cover_class(const struct symbols *symbols, const struct event_class *cls);

/* What has kept addresses from being named. */
struct symbol_gaps {
    struct file_gap {
        const char *first_path;
        size_t count;
    } unreadable, rebuilt, stripped;
    bool has_named_some, has_unmapped_address, has_unnamed_kernel;
};

/* Those since the last call. */
struct symbol_gaps symbols_take_gaps(struct symbols *symbols);

/* Whether any address had no name, up to the last call of the above. */
bool symbols_have_had_gaps(struct symbols *symbols);

/* One thread's, for the events of one reading. Zeroed but for `symbols`, it is ready. What it finds lasts as
 * long as the symbols. Each call gives NULL or false only for lack of memory. */
struct symbol_finder {
    struct symbols *symbols;

    /* Private. */
    struct plan_cache classes;
    struct recent_address *recent;
    uint64_t version; /* Of the maps, when the recent answers were found. */
    struct process_id last_id;
    const struct address_map *last_map;
};

/* What is at the event's `ip` context. */
const struct symbol *symbol_find(struct symbol_finder *finder, struct field_access *access,
                                 const runnel_event *event);

/* The memory of one process at one time. */
struct address_space {
    const struct address_map *map; /* NULL if it is not known. */
    int64_t time;
};

/* That of the event's process. `thread` may be NULL; it tells the process of a kernel's event. */
bool address_space_of_event(struct symbol_finder *finder, struct field_access *access,
                            const runnel_event *event, const struct thread *thread,
                            struct address_space *space);

/* The same with no event at hand. */
struct address_space address_space_of_thread(struct symbol_finder *finder, const struct thread *thread,
                                             int64_t time);

const struct function *function_find(struct symbol_finder *finder, const struct address_space *space,
                                     uint64_t address);

/* The same, and narrows the time from `*begin` until before `*end` to that in which the answer is the same.
 */
const struct function *function_find_lasting(struct symbol_finder *finder, const struct address_space *space,
                                             uint64_t address, int64_t *begin, int64_t *end);

/* Like function_find(), but the function has a name only if the address is its first. */
const struct function *function_find_by_start(struct symbol_finder *finder, const struct address_space *space,
                                              uint64_t address);

/* In the kernel that the event was recorded on. */
const struct function *function_find_in_kernel(struct symbol_finder *finder, const runnel_event *event,
                                               uint64_t address);

void symbol_finder_free(struct symbol_finder *finder);

#endif
