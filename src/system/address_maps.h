/* Which file was at which address of which process, and when. */
#ifndef SYSTEM_ADDRESS_MAPS_H
#define SYSTEM_ADDRESS_MAPS_H

#include "system/checkpoint.h"

/* How an address in memory becomes one in the ELF file. */
enum load_layout {
    LAYOUT_ABSOLUTE,     /* They are the same. */
    LAYOUT_RELATIVE,     /* The file is position-independent, and its address 0 is at `base`. */
    LAYOUT_FILE_OFFSET,  /* The file's byte `offset` is at `base`. */
    LAYOUT_CODE_SEGMENT, /* Its code is at `base`. Only the file itself can tell the offset and the size. */
};

struct load {
    const char *path;
    enum load_layout layout;
    uint64_t base, size, offset; /* `size` is 0 if it is not known. */
    int64_t begin, end;          /* From `begin`, and before `end`. */
    const uint8_t *build_id;     /* NULL if the trace does not say. */
    size_t build_id_size;
};

/* perf gives the kernel's mappings to this process. */
#define KERNEL_PID ((int64_t)UINT32_MAX)

/* A process, by the id that it sees itself. */
struct process_id {
    const uint8_t *uuid; /* Of its trace, which joins the folders of a rotated session. NULL for any trace. */
    const char *host;    /* May be NULL. */
    uint64_t pid_namespace; /* 0 if it is not known. */
    int64_t pid;
};

struct mapped_process {
    struct process_id id;
    struct mapped_process *next; /* Another with the same pid. */
    struct address_map **maps;   /* In order of time. */
    size_t map_count;
    bool is_restored; /* A cut has stored its maps, so events add nothing to them. */
};

/* The memory of one process, from a fork or an exec to the next. */
struct address_map {
    size_t index;
    struct mapped_process *process;
    int64_t begin, end;
    const struct address_map *parent; /* It has what that had at `begin`. May be NULL. */
    struct load **loads;              /* In order of time. */
    size_t load_count;
};

/* Zeroed, it is ready. */
struct address_maps {
    struct address_map **list;
    size_t count;
    uint64_t version; /* Counts changes. */
    /* If set, it finds the offset and the size of a load of LAYOUT_CODE_SEGMENT. */
    void (*measure)(void *context, struct load *load, runnel_error *err);
    void *context;

    /* Private. */
    struct arena arena;
    struct map processes_by_pid, regions, paths;
};

/* The calls that add something give NULL only with `err` set. */

struct mapped_process *address_maps_add_process(struct address_maps *maps, const struct process_id *id,
                                                runnel_error *err);

/* Ends the process's last map, and begins another. */
struct address_map *address_maps_begin(struct address_maps *maps, struct mapped_process *process,
                                       int64_t time, const struct address_map *parent, runnel_error *err);

/* Copies the load, with its path and its build id. */
struct load *address_maps_add_load(struct address_maps *maps, struct address_map *map,
                                   const struct load *told, runnel_error *err);

bool address_maps_set_build_id(struct address_maps *maps, struct load *load, const uint8_t *id, size_t size,
                               runnel_error *err);

/* NULL if no process fits, or several do, or it had no map at that time. */
const struct address_map *address_maps_find(const struct address_maps *maps, const struct process_id *id,
                                            int64_t time);

struct found_load {
    struct load *load;  /* NULL if nothing is known to be there. */
    int64_t begin, end; /* The answer is the same from `begin`, and before `end`. */
};

struct found_load address_maps_find_load(const struct address_maps *maps, const struct address_map *map,
                                         int64_t time, uint64_t address);

void address_maps_free(struct address_maps *maps);

/* The rest is from address_maps_state.c. */

/* Appends a section with the maps that a cut needs. The system has chosen the threads that it saves. */
bool address_maps_save(const struct address_maps *maps, struct system *system, const struct cut *cut,
                       struct buffer *out, runnel_error *err);

bool address_maps_load(struct address_maps *maps, const struct checkpoint *checkpoint, runnel_error *err);

#endif
