/* The public call that reads a time as the command does. */
#include "reader/reader.h"

#include "trace/time_bound.h"

bool runnel_reader_parse_time(runnel_reader *reader, const char *text, int64_t *time, runnel_error *err)
{
    struct time_bound bound, none = { 0 };
    struct time_range range = ALL_TIME;
    text = text ? text : "";
    if (!reader_edit_query(reader, err) || !time_bound_parse(text, strlen(text), &bound, err) ||
        !time_bounds_resolve(reader_trace(reader), &bound, &none, false, &range, err))
        return false;
    if (wide_fits_i64(range.begin))
        *time = (int64_t)range.begin.low;
    else
        *time = wide_is_negative(range.begin) ? INT64_MIN : INT64_MAX;
    return true;
}
