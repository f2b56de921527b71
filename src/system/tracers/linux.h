/* The spans of Linux's tracepoints, which LTTng, perf and ftrace record under different names. */
#ifndef SYSTEM_TRACERS_LINUX_H
#define SYSTEM_TRACERS_LINUX_H

#include "system/vocabulary.h"

#define SYSCALL_SPAN .name = "syscall:", .order = SPANS_FOLLOW, .is_syscall = true
#define NUMBERED_SYSCALL_SPAN SYSCALL_SPAN, .keys = { "id" }, .naming = NAME_SYSCALL, .label = "id"

#define IRQ_SPAN                                                                                             \
    .name = "irq:", .owner = OWNED_BY_CPU, .order = SPANS_NEST, .keys = { "irq" }, .naming = NAME_TEXT,      \
    .label = "name"

#define SOFTIRQ_SPAN                                                                                         \
    .name = "softirq:", .owner = OWNED_BY_CPU, .order = SPANS_FOLLOW, .keys = { "vec" },                     \
    .naming = NAME_SOFTIRQ, .label = "vec"

/* A request that is issued again replaces the first. One of no sectors, such as a flush, has no place on the
 * device to be known by. */
#define BLOCK_REQUEST_SPAN                                                                                   \
    .name = "block_rq", .owner = OWNED_BY_HOST_KEY, .order = SPANS_FOLLOW, .keys = { "dev", "sector" },      \
    .where = "nr_sector != 0", .end_has_where = true

#endif
