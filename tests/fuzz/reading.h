/* What the targets that read data streams share: files in memory, and the checks on a reader. */
#ifndef FUZZ_READING_H
#define FUZZ_READING_H

#include "output/reports/inspector.h"
#include "output/text/printer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct memory_file {
    int descriptor;
    char path[32];
};

static inline struct memory_file memory_file(const void *bytes, size_t size)
{
    struct memory_file file = { .descriptor = memfd_create("fuzz", MFD_CLOEXEC) };
    if (file.descriptor < 0 || write(file.descriptor, bytes, size) != (ssize_t)size)
        abort();
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.descriptor);
    return file;
}

struct fuzzed_trace {
    struct memory_file metadata, data;
};

static inline runnel_reader *fuzzed_open(const struct fuzzed_trace *trace, uint32_t flags, runnel_error *err)
{
    const runnel_reader_opts opts = { sizeof opts, trace->metadata.path, .flags = flags, .threads = 1 };
    return runnel_reader_open(trace->data.path, &opts, err);
}

static inline void fuzzed_close(const struct fuzzed_trace *trace)
{
    close(trace->metadata.descriptor);
    close(trace->data.descriptor);
}

/* UINT64_MAX if the metadata is refused. No data can make the reading itself fail. */
static inline uint64_t fuzzed_count(const struct fuzzed_trace *trace, uint32_t flags, uint64_t *errors)
{
    runnel_error err = { 0 };
    runnel_reader *reader = fuzzed_open(trace, flags, &err);
    uint64_t count = reader ? runnel_reader_count(reader, &err) : UINT64_MAX;
    if (reader && failed(&err))
        abort();
    *errors = runnel_reader_losses(reader)->errors;
    runnel_reader_close(reader);
    return count;
}

/* Reads bytes as a recording or an archive. Unless it `may_hold_ctf`, whatever opens must give sound packets.
 */
static inline void fuzzed_read_alone(const uint8_t *data, size_t size, bool may_hold_ctf)
{
    const struct memory_file file = memory_file(data, size);
    const runnel_reader_opts opts = { .size = sizeof opts, .threads = 1 };
    runnel_error err = { 0 };
    runnel_reader *reader = runnel_reader_open(file.path, &opts, &err);
    const uint64_t damaged_bytes = runnel_reader_losses(reader)->damaged_bytes;
    while (reader && runnel_reader_next(reader, &err))
        continue;
    if (reader && !may_hold_ctf && runnel_reader_losses(reader)->damaged_bytes != damaged_bytes)
        abort();
    runnel_reader_close(reader);
    close(file.descriptor);
}

#endif
