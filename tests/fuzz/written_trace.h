/* For fuzz targets that write a trace: a folder to work in, and the rule that a result is valid. */
#ifndef FUZZ_WRITTEN_TRACE_H
#define FUZZ_WRITTEN_TRACE_H

#include "base/file.h"
#include "base/tree.h"

#include <limits.h>
#include <runnel.h>
#include <stdlib.h>

struct workplace {
    char folder[PATH_MAX / 2], result[PATH_MAX];
};

static inline void workplace_open(struct workplace *place)
{
    const char *temporary = getenv("TMPDIR");
    snprintf(place->folder, sizeof place->folder, "%s/runnel-fuzz-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(place->folder))
        abort();
    snprintf(place->result, sizeof place->result, "%s/result", place->folder);
}

static inline void workplace_add(const struct workplace *place, const char *name, const void *data,
                                 size_t size, char path[PATH_MAX])
{
    runnel_error err = { 0 };
    snprintf(path, PATH_MAX, "%s/%s", place->folder, name);
    if (!file_replace(path, data, size, &err))
        abort();
}

/* Returns the number of events in the result, which must break no rule. */
static inline uint64_t workplace_validate(const struct workplace *place)
{
    runnel_error err = { 0 };
    const runnel_reader_opts opts = { .size = sizeof opts,
                                      .flags = RUNNEL_VALIDATE | RUNNEL_STRICT,
                                      .threads = 1 };
    runnel_reader *reader = runnel_reader_open(place->result, &opts, &err);
    uint64_t count = runnel_reader_count(reader, &err);
    runnel_reader_close(reader);
    if (runnel_error_report(&err, stderr))
        abort();
    return count;
}

#endif
