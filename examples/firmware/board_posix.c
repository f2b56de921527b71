/* A POSIX system as the board, with a signal for the interrupt. */
#include "board.h"
#include "runnel_posix.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { TICK_MICROSECONDS = 1000, WORK_NANOSECONDS = 50000, NANOSECONDS_PER_CYCLE = 40 };

const char board_name[] = "posix";
static int file;
static uint64_t start;

static void on_signal(int number)
{
    (void)number;
    on_tick();
}

void board_init(void)
{
    file = open("stream", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (file < 0) {
        perror("stream");
        exit(1);
    }
    start = runnel_posix_clock(NULL);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART }, NULL);
}

void board_set_ticks(int on)
{
    const struct timeval period = { .tv_usec = on ? TICK_MICROSECONDS : 0 };
    setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}

void board_work(void)
{
    nanosleep(&(struct timespec){ .tv_nsec = WORK_NANOSECONDS }, NULL);
}

uint64_t board_clock(void *unused)
{
    return (runnel_posix_clock(unused) - start) / NANOSECONDS_PER_CYCLE;
}

uint32_t board_write(void *unused, const uint8_t *bytes, uint32_t size)
{
    ssize_t count = write(file, bytes, size);
    (void)unused;
    return count > 0 ? (uint32_t)count : 0;
}

static unsigned long mask_ticks(int how)
{
    sigset_t ticks, before;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGALRM);
    sigprocmask(how, &ticks, &before);
    return sigismember(&before, SIGALRM) == 1;
}

unsigned long board_lock(void)
{
    return mask_ticks(SIG_BLOCK);
}

void board_unlock(unsigned long key)
{
    if (!key)
        mask_ticks(SIG_UNBLOCK);
}
