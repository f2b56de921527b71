/* SIGINT, SIGTERM and SIGHUP, which ask a command to stop. */
#ifndef CLI_STOP_H
#define CLI_STOP_H

#include <runnel/reader.h>
#include <signal.h>
#include <stdatomic.h>

enum { STOP_SIGNAL_COUNT = 3 };

enum stop_effect {
    STOP_ENDS_INPUT,   /* The command finishes with what has arrived. A signal some seconds later kills it. */
    STOP_ABANDONS_JOB, /* It removes its half result, and dies of the signal. A second one kills it at once.
                        */
    STOP_REMOVES_WORK, /* The handler itself removes a temporary folder, and the command dies at once. */
};

/* Fill in the first three members, and zero the rest. It must stay in place while signals are caught. */
struct stop_catcher {
    enum stop_effect effect;
    runnel_reader *reader;               /* It is stopped too. May be NULL. */
    const char *temporary_path;          /* For STOP_REMOVES_WORK. */
    volatile sig_atomic_t signal_number; /* Of the signal that came, or 0. */

    atomic_long first_second;
    struct stop_catcher *outer;
    struct sigaction old_actions[STOP_SIGNAL_COUNT];
};

/* Catchers nest: the latest takes the signals until it is released. */
void stop_catch(struct stop_catcher *catcher);
void stop_release(struct stop_catcher *catcher);

#endif
