/* The container of a trace.dat, version 6 or 7: its description of the kernel, its options, and where each
 * CPU's ring buffer pages are. */
#ifndef INPUT_FORMATS_FTRACE_DAT_FILE_H
#define INPUT_FORMATS_FTRACE_DAT_FILE_H

#include "ctf/packet/schemes.h"
#include "input/formats/format.h"
#include "input/formats/ftrace/clock.h"

enum {
    LIMIT_DAT_HEADER_BYTES = 256 << 20, /* All but the pages, once decompressed. */
    LIMIT_DAT_PAGE_BYTES = 512 << 10,
    LIMIT_DAT_CHUNK_BYTES = 16 << 20,
    LIMIT_DAT_INFLATION = 1000, /* Of the pages, past the size of one chunk. */
    LIMIT_DAT_SECTIONS = 4096,
};

static inline uint64_t dat_inflation_limit(uint64_t file_size)
{
    return add_saturating(multiply_saturating(file_size, LIMIT_DAT_INFLATION), LIMIT_DAT_CHUNK_BYTES);
}

struct dat_cpu {
    uint32_t id; /* SPOOL_NO_CPU if the file is cut before it says. */
    uint64_t offset, size;
};

/* The top buffer, whose name is "", or that of a tracefs instance. */
struct dat_buffer {
    const char *name, *clock;
    uint32_t page_size;
    bool is_compressed;
    struct dat_cpu *cpus;
    size_t cpu_count;
};

/* The kernel's own counts for one CPU of one buffer. */
struct dat_stats {
    uint64_t overwritten, dropped;
};

struct dat_file {
    struct recording *recording;
    struct arena arena;
    struct buffer start; /* Of version 6: what `tracing` points into. */
    struct tracing_data tracing;
    const struct codec *codec; /* NULL if nothing is compressed. */
    struct dat_buffer *buffers;
    size_t buffer_count;
    const char *uname, *clock; /* Each may be NULL. */
    struct time_correction correction;
    bool is_text; /* A buffer holds a latency tracer's report. */

    struct map stats;
    const char *stats_buffer; /* Which buffer the next statistics are about. */
    uint32_t *busy_cpus;      /* Those from which the top buffer's events were read. */
    size_t busy_cpu_count;
};

/* `file` is zeroed but for its recording. Whatever happens, call dat_file_free(). */
bool dat_file_read(struct dat_file *file, runnel_error *err);
void dat_file_free(struct dat_file *file);

/* Decompresses `from` into exactly `size` bytes. Corrupt data is RUNNEL_INVALID. */
bool dat_decompress(const struct dat_file *file, struct byte_run from, uint8_t *to, size_t size,
                    runnel_error *err);

/* From dat_options.c: takes in one option of those that both versions have, and passes over any other. */
bool dat_read_option(struct dat_file *file, unsigned id, struct byte_cursor *data, runnel_error *err);

/* The clock in brackets, in the text of tracefs's trace_clock. NULL if there is none, or on failure. */
const char *dat_chosen_clock(struct dat_file *file, struct byte_run text, runnel_error *err);

/* Zeros if the file has none. */
struct dat_stats dat_cpu_stats(const struct dat_file *file, const char *buffer, uint32_t cpu);

#endif
