#include "stop.h"

#include "base/tree.h"
#include "rt/timing.h"

#include <errno.h>

static const int stop_signals[STOP_SIGNAL_COUNT] = { SIGINT, SIGTERM, SIGHUP };

static struct stop_catcher *_Atomic current;

/* Some programs forward one signal twice, so a second signal forces an exit only if it comes a while after
 * the first. */
static bool is_insistent(struct stop_catcher *catcher)
{
    long second = (long)(monotonic_now() / SECOND) + 1, first = 0;
    return !atomic_compare_exchange_strong(&catcher->first_second, &first, second) &&
           (catcher->effect == STOP_ABANDONS_JOB || second > first + 1);
}

static void take_signal(int number)
{
    struct stop_catcher *catcher = current;
    int saved_errno = errno;
    const bool removes_work = catcher && catcher->effect == STOP_REMOVES_WORK;
    if (removes_work)
        tree_remove(catcher->temporary_path);
    if (!catcher || removes_work || is_insistent(catcher)) {
        sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
        raise(number);
    } else {
        catcher->signal_number = number;
        runnel_reader_stop(catcher->reader);
    }
    errno = saved_errno;
}

void stop_catch(struct stop_catcher *catcher)
{
    const bool ends_input = catcher->effect == STOP_ENDS_INPUT;
    const struct sigaction action = { .sa_handler = take_signal, .sa_flags = ends_input ? SA_RESTART : 0 };
    catcher->outer = current;
    current = catcher;
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++) {
        sigaction(stop_signals[i], NULL, &catcher->old_actions[i]);
        /* An ignored signal stays ignored, except where it ends the input: a shell ignores SIGINT for its
         * background jobs, but scripts still send it to stop them. */
        if (catcher->old_actions[i].sa_handler != SIG_IGN || (ends_input && stop_signals[i] != SIGHUP))
            sigaction(stop_signals[i], &action, NULL);
    }
}

void stop_release(struct stop_catcher *catcher)
{
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        sigaction(stop_signals[i], &catcher->old_actions[i], NULL);
    current = catcher->outer;
}
