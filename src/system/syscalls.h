/* The names of Linux's system calls. */
#ifndef SYSTEM_SYSCALLS_H
#define SYSTEM_SYSCALLS_H

#include <stdbool.h>
#include <stdint.h>

/* `machine` is as uname gives it, and may be NULL. NULL if the machine or the number is not known. */
const char *syscall_name(const char *machine, uint64_t number);

/* Whether the call of that name never returns, or returns in a new thread too. The name may be NULL. */
bool syscall_exits(const char *name);
bool syscall_forks(const char *name);

#endif
