#include "progress.h"

#include "base/number.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum { FIRST_TICK_SECONDS = 1, TICK_MICROSECONDS = 250000 };

static atomic_ulong kibibytes_read;
static uint64_t kibibytes_in_all;
static atomic_bool is_shown;

static void show(const char *text, size_t size)
{
    if (write(STDERR_FILENO, text, size) < 0)
        is_shown = false;
}

static void tick(int signal_number)
{
    int saved_errno = errno;
    char line[64 + 2 * NUMBER_ROOM];
    uint64_t done = MIN(kibibytes_read, kibibytes_in_all);
    char *to = put_u64(stpcpy(line, "\rreading: "), done * 100 / kibibytes_in_all);
    to = stpcpy(put_u64(stpcpy(to, "% of "), kibibytes_in_all >> 10), " MiB\033[K");
    (void)signal_number;
    is_shown = true;
    show(line, (size_t)(to - line));
    errno = saved_errno;
}

/* Progress is shown only if results go to a file, since a program that reads a pipe may well write to the
 * terminal. */
static bool stdout_is_file(void)
{
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 && !S_ISFIFO(status.st_mode) && !isatty(STDOUT_FILENO);
}

atomic_ulong *progress_count(uint64_t total_bytes)
{
    const struct sigaction action = { .sa_handler = tick, .sa_flags = SA_RESTART };
    const struct itimerval timer = { { 0, TICK_MICROSECONDS }, { FIRST_TICK_SECONDS, 0 } };
    if (!isatty(STDERR_FILENO) || sigaction(SIGALRM, &action, NULL) != 0)
        return NULL;
    kibibytes_read = 0;
    kibibytes_in_all = (total_bytes >> 10) + 1;
    setitimer(ITIMER_REAL, &timer, NULL);
    return &kibibytes_read;
}

void progress_start(struct trace *trace, bool writes_to_stdout)
{
    if ((!writes_to_stdout || stdout_is_file()) && !trace_is_one_pass(trace))
        trace_watch(trace, NULL, NULL, progress_count(trace_size(trace)));
}

void progress_hide(void)
{
    if (atomic_exchange(&is_shown, false))
        show("\r\033[K", 4);
}

void progress_stop(void)
{
    if (kibibytes_in_all)
        setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    progress_hide();
}
