/* Forks inside a scope and a function, which the parent and the child both leave. */
#include <runnel_trace.h>

#include <sys/wait.h>
#include <unistd.h>

static void work(void)
{
    RUNNEL_SCOPE("inner");
}

int main(void)
{
    RUNNEL_SCOPE("outer");
    const int child = fork();
    work();
    return child && wait(NULL) != child;
}
