counters: {event: queue, value: length, name: waiting queries}
