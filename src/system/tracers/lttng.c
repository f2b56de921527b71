/* LTTng's kernel and user-space tracers. */
#include "system/tracers/linux.h"

static const struct thread_field thread_fields[] = {
    { PART_TID, IN_CONTEXT, "tid" },
    { PART_PID, IN_CONTEXT, "pid" },
    { PART_CPU, IN_CONTEXT, "cpu_id" },
    { PART_NAME, IN_CONTEXT, "procname" },
    { PART_LOCAL_TID, IN_CONTEXT, "vtid" },
    { PART_LOCAL_PID, IN_CONTEXT, "vpid" },
    { PART_PID_NAMESPACE, IN_CONTEXT, "pid_ns" },
    { 0 },
};

static const struct sched_rule sched_rules[] = {
    { "sched_switch", SCHED_SWITCH, .tid = "next_tid", .name = "next_comm", .prev_tid = "prev_tid",
      .prev_name = "prev_comm", .prev_state = "prev_state" },
    { "sched_waking", SCHED_WAKE, .tid = "tid", .name = "comm" },
    { "sched_wakeup", SCHED_WAKE, .tid = "tid", .name = "comm" },
    { "sched_wakeup_new", SCHED_WAKE, .tid = "tid", .name = "comm" },
    { "sched_process_fork", SCHED_FORK, .tid = "child_tid", .pid = "child_pid", .name = "child_comm",
      .local_tid = "vtids", .pid_namespace = "child_ns_inum" },
    { "sched_process_exec", SCHED_EXEC, .tid = "tid", .pid = "tid", .name = "filename",
      .prev_tid = "old_tid" },
    { "sched_process_exit", SCHED_EXIT, .tid = "tid", .name = "comm" },
    { "sched_process_free", SCHED_FREE, .tid = "tid" },
    /* Before LTTng 2.12 the first has the local ids too. Each comes once for each level of namespace, the
     * innermost first. */
    { "lttng_statedump_process_state", SCHED_DESCRIBE, .tid = "tid", .pid = "pid", .name = "name",
      .local_tid = "vtid", .pid_namespace = "ns_inum" },
    { "lttng_statedump_process_pid_ns", SCHED_DESCRIBE, .tid = "tid", .local_tid = "vtid",
      .pid_namespace = "ns_inum" },
    { 0 },
};

#define FUNCTION_SPAN                                                                                        \
    .name = "", .order = SPANS_NEST, .keys = { "addr" }, .naming = NAME_FUNCTION, .label = "addr"

static const struct span_rule span_rules[] = {
    /* A call that LTTng's table lacks has only its number. */
    { "syscall_entry_unknown", "syscall_exit_unknown", NUMBERED_SYSCALL_SPAN },
    { "compat_syscall_entry_unknown", "compat_syscall_exit_unknown", .name = "syscall:compat_",
      .order = SPANS_FOLLOW, .is_syscall = true, .keys = { "id" }, .naming = NAME_NUMBER, .label = "id" },
    { "syscall_entry_*", "syscall_exit_*", SYSCALL_SPAN },
    { "compat_syscall_entry_*", "compat_syscall_exit_*", SYSCALL_SPAN },
    /* Before LTTng 2.6. */
    { "sys_unknown", "exit_syscall", NUMBERED_SYSCALL_SPAN },
    { "sys_*", "exit_syscall", SYSCALL_SPAN },
    { "compat_sys_*", "exit_syscall", SYSCALL_SPAN },

    { "irq_handler_entry", "irq_handler_exit", IRQ_SPAN },
    { "irq_softirq_entry", "irq_softirq_exit", SOFTIRQ_SPAN },
    { "softirq_entry", "softirq_exit", SOFTIRQ_SPAN },
    { "block_rq_issue", "block_rq_complete", BLOCK_REQUEST_SPAN },

    /* -finstrument-functions. */
    { "lttng_ust_cyg_profile:func_entry", "lttng_ust_cyg_profile:func_exit", FUNCTION_SPAN },
    { "lttng_ust_cyg_profile_fast:func_entry", "lttng_ust_cyg_profile_fast:func_exit", FUNCTION_SPAN },
    { 0 },
};

#define LOADED_FILE LOAD_FILE, .base = "baddr", .size = "memsz", .path = "path", .is_pic = "is_pic"
#define BUILD_ID_OF_FILE LOAD_BUILD_ID, .base = "baddr", .build_id = "build_id"

static const struct load_rule load_rules[] = {
    { "lttng_ust_statedump:start", .kind = LOAD_RESET },
    { "lttng_ust_statedump:bin_info", LOADED_FILE },
    { "lttng_ust_statedump:build_id", BUILD_ID_OF_FILE },
    { "lttng_ust_dl:dlopen", LOADED_FILE },
    { "lttng_ust_dl:build_id", BUILD_ID_OF_FILE },
    { "lttng_ust_lib:load", LOADED_FILE },
    { "lttng_ust_lib:build_id", BUILD_ID_OF_FILE },
    { "lttng_ust_lib:unload", LOAD_UNLOAD, .base = "baddr" },
    { 0 },
};

static const struct chain_rule chain_rule = { IN_CONTEXT, .kernel = "callstack_kernel",
                                              .user = "callstack_user" };

const struct vocabulary lttng_vocabulary = {
    thread_fields,      sched_rules, span_rules, .load_rules = load_rules, .chain_rule = &chain_rule,
    .is_of_linux = true
};
