/* Events that give the value of a counter, which is named after them. */
#ifndef SYSTEM_COUNTERS_H
#define SYSTEM_COUNTERS_H

#include "ctf/decode/locator.h"

/* The field that holds the value, as RUNNEL_COUNTER writes it. NULL if the class is no counter's. */
static inline const struct field_class *class_counter_field(const struct event_class *cls)
{
    const bool has_one_field = cls->payload && cls->payload->member_count == 1;
    return has_one_field ? field_at_path(cls->payload, "counter_value") : NULL;
}

#endif
