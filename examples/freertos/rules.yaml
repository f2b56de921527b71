# Rules for a FreeRTOS that is traced with barectf, with an event for each of the kernel's trace hooks. Each event
# is named after its hook, and `identifier` is the address of a task's control block. If your tracer has other
# names, change them here. docs/rules.md describes the keys.
#
#     runnel cpu TRACE --rules rules.yaml
#
# Or copy this file beside the trace's metadata, as .runnel.yaml.
threads:
  # traceTASK_CREATE. A task at the address of a deleted one is another task.
  create: {event: task_create, tid: identifier, name: name}
  # traceTASK_SWITCHED_IN and traceTASK_SWITCHED_OUT.
  switch-in: {event: task_switched_in, tid: identifier}
  switch-out: {event: task_switched_out, tid: identifier}
  # traceMOVED_TASK_TO_READY_STATE.
  ready: {event: moved_task_to_ready_state, tid: identifier}
  # With several cores, each has an idle task with a number.
  idle: [IDLE, "IDLE[0-9]*"]
