/* Running a program that uses librunnel-rt, and collecting what it and its children trace. */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "rt/collector.h"

#include <limits.h>

struct record_request {
    runnel_rt_opts options; /* With an output. */
    bool force;
    bool traces_functions;
    char *const *command; /* Ends with NULL. */
};

struct record_outcome {
    int start_errno; /* Why the program could not be started, or 0. */
    int wait_status;
    bool has_detached; /* The program ended, and left processes of its own running. */
    struct collector_totals totals;
    char rings[PATH_MAX]; /* Where the ring files were, and any that are left still are. */
};

/* Changes the environment and the signal mask, so the process must have no other thread. Signals that are
 * sent to it go to the program. The outcome is filled in even if the recording fails. */
bool record_program(const struct record_request *request, struct record_outcome *outcome, runnel_error *err);

#endif
