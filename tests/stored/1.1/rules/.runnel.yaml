threads:
  switch-in: {event: task_in, tid: task}
  name: {event: task_new, tid: task, name: label}
  ready: {event: task_ready, tid: task}
  idle: [REST]
spans:
  - {name: hold, begin: lock, end: unlock, key: [mutex], end-key: [which], where: ret == 0}
counters:
  - {event: depth, value: items, by: queue}
time: {field: when, frequency: 1000000}
