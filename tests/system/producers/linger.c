/* Keeps the program that it is linked into alive until its standard input ends. */
#include <stdio.h>
#include <stdlib.h>

static void linger(void)
{
    while (getchar() != EOF)
        continue;
}

__attribute__((constructor)) static void arrange(void)
{
    atexit(linger);
}
