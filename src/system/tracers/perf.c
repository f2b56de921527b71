/* perf and ftrace. Their tracepoints say "pid" for a thread. */
#include "system/tracers/linux.h"

static const struct thread_field thread_fields[] = {
    { PART_TID, IN_PAYLOAD, "common_pid" },
    { PART_CPU, IN_PAYLOAD, "perf_cpu" },
    { PART_LOCAL_TID, IN_PAYLOAD, "perf_tid" },
    { PART_LOCAL_PID, IN_PAYLOAD, "perf_pid" },
    { 0 },
};

static const struct sched_rule sched_rules[] = {
    /* Where tasks are followed, a run lasts from a thread's switch record to its next switch or its exit. The
     * thread that a tracepoint names as the next may be one that is not followed, and is then never seen to
     * leave. */
    { "perf_switch_in", SCHED_SWITCH_IN, .tid = "perf_tid", .pid = "perf_pid", .has_only_local_ids = true,
      .needs = TRAIT_FOLLOWS_TASKS },
    { "sched:sched_switch", SCHED_SWITCH_OUT, .prev_tid = "prev_pid", .prev_name = "prev_comm",
      .prev_state = "prev_state", .needs = TRAIT_FOLLOWS_TASKS },
    { "perf_switch_out", SCHED_SWITCH_OUT, .prev_tid = "perf_tid", .has_only_local_ids = true,
      .needs = TRAIT_FOLLOWS_TASKS, .unless = TRAIT_HAS_SCHED_SWITCH },
    { "perf_exit", SCHED_SWITCH_OUT, .prev_tid = "tid", .has_only_local_ids = true, .is_exit = true,
      .needs = TRAIT_FOLLOWS_TASKS },

    { "perf_switch_out", SCHED_SWITCH, .tid = "next_tid", .pid = "next_pid", .prev_tid = "perf_tid",
      .has_only_local_ids = true, .unless = TRAIT_HAS_SCHED_SWITCH },
    { "perf_switch_in", SCHED_SWITCH_IN, .tid = "perf_tid", .pid = "perf_pid", .has_only_local_ids = true,
      .is_second_record = true, .unless = TRAIT_HAS_SCHED_SWITCH },
    { "sched:sched_switch", SCHED_SWITCH, .tid = "next_pid", .name = "next_comm", .prev_tid = "prev_pid",
      .prev_name = "prev_comm", .prev_state = "prev_state" },
    { "sched:sched_waking", SCHED_WAKE, .tid = "pid", .name = "comm" },
    { "sched:sched_wakeup", SCHED_WAKE, .tid = "pid", .name = "comm" },
    { "sched:sched_wakeup_new", SCHED_WAKE, .tid = "pid", .name = "comm" },
    { "sched:sched_migrate_task", SCHED_MIGRATE, .tid = "pid", .name = "comm" },
    { "sched:sched_process_fork", SCHED_FORK, .tid = "child_pid", .name = "child_comm" },
    { "sched:sched_process_exec", SCHED_EXEC, .tid = "pid", .pid = "pid", .name = "filename",
      .prev_tid = "old_pid" },
    { "sched:sched_process_exit", SCHED_EXIT, .tid = "pid", .name = "comm" },
    { "sched:sched_process_free", SCHED_FREE, .tid = "pid" },
    { "ftrace_comm", SCHED_DESCRIBE, .tid = "tid", .name = "comm" },
    { "perf_comm", SCHED_DESCRIBE, .tid = "tid", .pid = "pid", .name = "comm", .has_only_local_ids = true,
      .is_exec = "exec" },
    { "perf_fork", SCHED_FORK, .tid = "tid", .pid = "pid", .prev_tid = "ptid", .prev_pid = "ppid",
      .has_only_local_ids = true },
    { "perf_exit", SCHED_EXIT, .tid = "tid", .pid = "pid", .has_only_local_ids = true },
    { 0 },
};

static const struct span_rule span_rules[] = {
    { "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", NUMBERED_SYSCALL_SPAN, .may_have_twin = true },
    { "syscalls:sys_enter_*", "syscalls:sys_exit_*", SYSCALL_SPAN, .keys = { "_syscall_nr" },
      .may_have_twin = true },
    { "irq:irq_handler_entry", "irq:irq_handler_exit", IRQ_SPAN },
    { "irq:softirq_entry", "irq:softirq_exit", SOFTIRQ_SPAN },
    { "block:block_rq_issue", "block:block_rq_complete", BLOCK_REQUEST_SPAN },
    { "ftrace:funcgraph_entry", "ftrace:funcgraph_exit", .name = "", .order = SPANS_NEST, .keys = { "func" },
      .naming = NAME_TEXT, .label = "func_symbol" },
    { 0 },
};

/* What `perf data convert` writes has no length, offset, build id or `exec`. */
#define MAPPING                                                                                              \
    LOAD_MAPPING, .base = "start", .size = "length", .offset = "offset", .path = "filename",                 \
                  .build_id = "build_id", .pid = "pid"

static const struct load_rule load_rules[] = {
    { "perf_mmap", MAPPING },
    { "perf_mmap2", MAPPING },
    { "perf_fork", LOAD_FORK, .pid = "pid", .parent_pid = "ppid" },
    { "perf_comm", LOAD_RESET, .pid = "pid", .condition = "exec" },
    { 0 },
};

static const struct chain_rule chain_rule = { IN_PAYLOAD, .marked = "perf_callchain", .ip = "perf_ip" };

const struct vocabulary perf_vocabulary = { thread_fields,
                                            sched_rules,
                                            span_rules,
                                            .load_rules = load_rules,
                                            .chain_rule = &chain_rule,
                                            .return_event = "perf_switch_in",
                                            .is_of_linux = true };
