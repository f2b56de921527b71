/* Two threads that each call getppid() from a function, as often as the argument says. Each then prints its
 * tid as it sees it, and as the host has it, for which its standard input must be the host's /proc. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void call(void)
{
    getppid();
    usleep(200);
}

static void *work(void *count)
{
    char path[64] = "";
    for (long left = strtol(count, NULL, 10); left > 0; left--)
        call();
    if (readlinkat(STDIN_FILENO, "thread-self", path, sizeof path - 1) < 0)
        abort();
    /* The link is PID/task/TID. */
    printf("%d %ld %s\n", gettid(), strtol(path, NULL, 10), strrchr(path, '/') + 1);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t other;
    if (argc != 2 || pthread_create(&other, NULL, work, argv[1]))
        return 2;
    work(argv[1]);
    return pthread_join(other, NULL);
}
