/* Recordings: files of other formats than CTF, such as perf.data.
 *
 * When a recording is opened, its format's front end reads it once. It builds a model, and writes each event
 * to a spool, from where the rest of the library reads ordinary packets. Nothing past this folder knows the
 * format. */
#ifndef INPUT_FORMATS_FORMAT_H
#define INPUT_FORMATS_FORMAT_H

#include "input/discover.h"
#include "input/formats/source.h"
#include "input/formats/spool.h"

/* What a front end works on. */
struct recording {
    struct source source;
    struct model *model; /* Has the spool's packet header. The front end adds all else: see declare.h. */
    struct spool *spool;
    const struct notice_sink *sink; /* For damage, and for what is skipped. */

    /* A front end may set these, so that the events merge with those of traces that count from the epoch. */
    bool is_monotonic;    /* Its clock is Linux's CLOCK_MONOTONIC. */
    int64_t epoch_offset; /* What the clock lacks of the time of day, in nanoseconds; 0 if unknown. */

    bool is_aligned; /* Its clock was moved to the epoch. */
};

enum { FORMAT_START_BYTES = 16 };

struct format {
    /* Whether a file is of this format, by its first FORMAT_START_BYTES. A shorter file is padded with zeros.
     */
    bool (*matches)(const uint8_t *start);
    /* Fails only if nothing can be read. After damage it sends a notice and keeps what survives. */
    bool (*read)(struct recording *recording, runnel_error *err);
    const char *main_file; /* If a recording may be a folder: the name of the file that stands for it. */
};

/* NULL if the file is of no such format, or cannot be read. */
const struct format *format_of_file(const char *path, uint64_t size);

/* Reads the recording at the folder's `metadata_path`, and gives the folder its model. The path may be a
 * pipe, or "-". The catalog owns the result. */
bool recording_load(struct catalog *catalog, const struct discovery_request *request,
                    struct trace_folder *folder, runnel_error *err);

void recording_free(struct recording *recording);

/* From clocks.c. A recording keeps its tracer's times, unless it is read with a trace whose clock counts from
 * the epoch. Then its own is made to count from there too, if that can be known. */
void recordings_align_clocks(struct catalog *catalog);

/* Adds a data file for each stream of a recording that was loaded. */
bool recording_add_files(struct catalog *catalog, const struct discovery_request *request,
                         const struct trace_folder *folder, runnel_error *err);

#endif
