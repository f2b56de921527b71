/* Makes ../traced/traced.c trace with macros. A step's class follows from the length of its number, so that
 * new classes keep appearing while the program is being killed, forked or interrupted. */
#ifndef APP_H
#define APP_H

#include <runnel_trace.h>

#define STEP(bits)                                                                                           \
    case bits:                                                                                               \
        RUNNEL_EVENT("step" #bits, worker, text, number, low);                                               \
        break

static inline void app_trace_step(uint32_t worker, const char *text, uint64_t number, uint8_t low)
{
    switch (63 - __builtin_clzll(number | 1)) {
        STEP(0);
        STEP(1);
        STEP(2);
        STEP(3);
        STEP(4);
        STEP(5);
        STEP(6);
        STEP(7);
        STEP(8);
        STEP(9);
        STEP(10);
        STEP(11);
        STEP(12);
    default:
        RUNNEL_EVENT("step", worker, text, number, low);
    }
}

static inline bool app_is_recording(void)
{
    bool is_evaluated = false;
    RUNNEL_EVENT("probe", is_evaluated = true);
    return is_evaluated;
}

#endif
