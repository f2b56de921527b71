/* What the jobs that write traces have in common. */
#ifndef RESULT_TRACE_JOB_H
#define RESULT_TRACE_JOB_H

#include "ctf/metadata/metadata.h"
#include "result/result.h"

#include <signal.h>

struct trace_format {
    bool has_language; /* If not: the input's version, unless the packets' protection needs CTF 2. */
    enum metadata_language language;
    const char *compression, *checksum; /* Names, or NULL. */
    bool encrypts;
    bool decrypts; /* Without it, converting what is encrypted encrypts too. */
};

#define NO_KEY_MESSAGE                                                                                       \
    "the encrypt option needs a key: the key file option names a file of 64 hexadecimal digits"

/* Each may be NULL. */
struct job_hooks {
    void *context;
    void (*warn)(void *context, const runnel_error *warning);
    const volatile sig_atomic_t *is_interrupted;        /* Once it is set, the job fails soon. */
    void (*created)(void *context, const char *folder); /* For each trace of babeltrace2's layout. */
};

static inline bool job_may_go_on(const struct job_hooks *hooks, runnel_error *err)
{
    return !(hooks->is_interrupted && *hooks->is_interrupted) || fail(err, RUNNEL_IO, "interrupted");
}

#endif
