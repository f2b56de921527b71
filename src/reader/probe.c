#include "reader/probe.h"

bool probe_find_bits(const struct probe *probe, struct viewer *viewer, const runnel_event *event,
                     uint64_t *bits)
{
    struct value value;
    int64_t number;
    if (!probe_value(probe, viewer, event, &value) || !value_is_whole_number(&value))
        return false;
    if (value_u64(&value, bits))
        return true;
    bool fits = value_i64(&value, &number);
    *bits = (uint64_t)number;
    return fits;
}

bool probe_text(const struct probe *probe, struct viewer *viewer, const runnel_event *event,
                const char **text, size_t *size)
{
    struct value value;
    if (!probe_value(probe, viewer, event, &value) || !field_is_text(value.cls))
        return false;
    *text = (const char *)value_text(&value, &viewer->scratch, size);
    viewer->is_exhausted |= viewer->scratch.exhausted;
    return true;
}
