/* The description of the kernel's tracepoints that starts a trace.dat, and that perf.data embeds. Texts are
 * only indexed here, as a file holds thousands of formats and uses a few. */
#ifndef INPUT_FORMATS_TRACING_DATA_H
#define INPUT_FORMATS_TRACING_DATA_H

#include "base/map.h"
#include "input/formats/byte_cursor.h"
#include "input/formats/tracepoint.h"

#define TRACING_MAGIC "\x17\x08\x44tracing"

struct format_text {
    uint32_t id;
    const char *system;
    struct byte_run text;
};

/* It points into the bytes that it was read from. A zeroed one is empty. */
struct tracing_data {
    const char *version;
    struct kernel_abi abi; /* The size of a long is the kernel's, once the page header is read. */
    uint32_t page_size;
    struct map formats; /* By id. */
    struct byte_run kallsyms, printk_formats, task_names;
};

/* Reads all of it, as perf.data and version 6 of trace.dat lay it out. If the bytes end too soon, it fails
 * with `cursor->is_short` set. */
bool tracing_data_read(struct tracing_data *data, struct byte_cursor *cursor, struct arena *arena,
                       runnel_error *err);

/* Its parts, which version 7 of trace.dat keeps in sections. */
bool tracing_data_read_start(struct tracing_data *data, struct byte_cursor *cursor, runnel_error *err);
void tracing_data_read_headers(struct tracing_data *data, struct byte_cursor *cursor);
bool tracing_data_read_system(struct tracing_data *data, struct byte_cursor *cursor, const char *system,
                              struct arena *arena, runnel_error *err);
bool tracing_data_read_systems(struct tracing_data *data, struct byte_cursor *cursor, struct arena *arena,
                               runnel_error *err);

/* NULL if no format has this id. */
static inline const struct format_text *tracing_data_format(const struct tracing_data *data, uint32_t id)
{
    return map_get(&data->formats, &id, sizeof id);
}

#endif
