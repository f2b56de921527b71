/* A library that hosting.c loads and unloads. NAME is defined when it is built. */
#include <runnel_trace.h>

#define QUOTE(name) #name
#define TEXT_OF(name) QUOTE(name)

__attribute__((noinline)) static void NAME(int turn)
{
    RUNNEL_EVENT(TEXT_OF(NAME), turn);
}

RUNNEL_API void plugin_run(int turn);

void plugin_run(int turn)
{
    NAME(turn);
}

__attribute__((destructor)) static void say_goodbye(void)
{
    RUNNEL_EVENT("unloading");
}
