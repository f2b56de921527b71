#include "system/vocabulary.h"

extern const struct vocabulary common_vocabulary, lttng_vocabulary, perf_vocabulary, ros2_vocabulary,
    runnel_vocabulary, zephyr_vocabulary;

/* The common one comes last, as its patterns would take the others' events too. */
const struct vocabulary *const tracer_vocabularies[] = {
    &perf_vocabulary,
    &lttng_vocabulary,
    &ros2_vocabulary,
    &runnel_vocabulary,
    &zephyr_vocabulary,
    &common_vocabulary,
    NULL,
};
