# The fields that the viewer draws as curves. Copy this file beside the trace's metadata, as .runnel.yaml.
counters:
  - {event: sample, value: volts, name: volts}
  - {event: sample, value: motion.x, name: motion x}
  - {event: sample, value: motion.y, name: motion y}
