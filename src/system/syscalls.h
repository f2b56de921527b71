/* The names of Linux's system calls. */
#ifndef SYSTEM_SYSCALLS_H
#define SYSTEM_SYSCALLS_H

#include <stdint.h>

/* `machine` is as uname gives it, and may be NULL. NULL if the machine or the number is not known. */
const char *syscall_name(const char *machine, uint64_t number);

#endif
