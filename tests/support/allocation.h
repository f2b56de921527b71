/* Making one allocation fail. The linker sends the tests' and the library's calls of malloc, calloc and
 * realloc through here, and those of an arena too, since any of them can be the one that needs a new block.
 */
#ifndef SUPPORT_ALLOCATION_H
#define SUPPORT_ALLOCATION_H

#include "support/test.h"

/* Runs `job` with its first allocation failing, then its second, and so on until none does. Each such run
 * must end in RUNNEL_NO_MEMORY, and the last in no error. Leaks show under AddressSanitizer. */
void check_every_allocation(const char *why, void (*job)(const void *context, runnel_error *err),
                            const void *context);

#endif
