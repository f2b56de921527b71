/* The kinds of job. Each runs one of the library's analyses, and fills a table with its answer. */
#ifndef VIEW_SERVER_ANALYSES_H
#define VIEW_SERVER_ANALYSES_H

#include "view/server/job_table.h"
#include "view/server/request.h"

/* What a job works with. */
struct work {
    struct request request; /* Its parameters and its task; it has no body. */
    struct job_table table;
    atomic_int permille; /* How much of its time has been read; -1 if that is not known. */

    /* Private. */
    int64_t begin, end; /* Of that time. */
    uint32_t track;
};

struct analysis {
    const char *kind;
    const char *needed; /* A parameter that it cannot do without, or NULL. */
    void (*run)(struct work *work, runnel_error *err);
};

/* The last has no kind. */
extern const struct analysis analyses[];

/* Reads the parameters that every kind takes. */
bool work_prepare(struct work *work, runnel_error *err);

#endif
