/* Forks inside a scope and a function, which the parent and the child both leave. Given an argument, it
 * runs itself again from inside them instead. */
#include <runnel_trace.h>

#include <sys/wait.h>
#include <unistd.h>

static void work(void)
{
    RUNNEL_SCOPE("inner");
}

int main(int count, char **words)
{
    RUNNEL_SCOPE("outer");
    if (count > 1)
        return execl(words[0], words[0], (char *)NULL);
    const int child = fork();
    work();
    return child && wait(NULL) != child;
}
