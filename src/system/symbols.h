/* From an address in a traced process to a file, a function and a source line. */
#ifndef SYSTEM_SYMBOLS_H
#define SYSTEM_SYMBOLS_H

#include "system/loads.h"

struct symbol_settings {
    const char *debug_folder;  /* NULL for the system's. */
    const char *target_prefix; /* Where the traced machine's root is; may be NULL. */
    bool has_full_paths;
};

enum { SYMBOL_FILE, SYMBOL_FUNCTION, SYMBOL_SOURCE, SYMBOL_PARTS };

/* Each is "" where nothing is known. */
struct symbol {
    const char *parts[SYMBOL_PARTS]; /* Like "app+0x18d7c", "main+0x19" and "app.c:25". */
    const char *function;            /* Its name alone. */
};

struct symbols;

/* The settings' strings must outlast it. */
struct symbols *symbols_new(const struct symbol_settings *settings, runnel_error *err);
void symbols_free(struct symbols *symbols);

/* Learns what was loaded where. Give it such events before asking about later ones. */
bool symbols_observe(struct symbols *symbols, const runnel_event *const *events, size_t count,
                     runnel_error *err);

/* One thread's, for the events of one reading. Zeroed but for `symbols`, it is ready. */
struct symbol_finder {
    struct symbols *symbols;
    struct array classes; /* By plan number. */
    struct recent_symbol *recent;
};

/* What is at `*address` in the event's process, or at its `ip` context if that is NULL. The result lasts as
 * long as the symbols. NULL only for lack of memory. */
const struct symbol *symbol_find(struct symbol_finder *finder, struct field_access *access,
                                 const runnel_event *event, const uint64_t *address);

void symbol_finder_free(struct symbol_finder *finder);

#endif
