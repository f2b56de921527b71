#include "input/notice.h"

void notice_send(const struct notice_sink *sink, runnel_notice *notice, enum gravity gravity)
{
    static const runnel_severity severities[][2] = {
        [GRAVITY_REMARK] = { RUNNEL_REMARK, RUNNEL_WARNING },
        [GRAVITY_WARNING] = { RUNNEL_WARNING, RUNNEL_WARNING },
        [GRAVITY_TOLERATED] = { RUNNEL_REMARK, RUNNEL_ERROR },
        [GRAVITY_IRREGULAR] = { RUNNEL_WARNING, RUNNEL_ERROR },
        [GRAVITY_ERROR] = { RUNNEL_ERROR, RUNNEL_ERROR },
    };
    notice->severity = severities[gravity][sink->is_validating];
    if (sink->handler)
        sink->handler(sink->context, notice);
}

void notice_report(const struct notice_sink *sink, runnel_notice *notice, enum gravity gravity,
                   const char *file, uint64_t offset, const char *format, ...)
{
    if (!sink->handler)
        return;
    va_list args;
    va_start(args, format);
    notice->report.code = RUNNEL_OK;
    error_vset(&notice->report, RUNNEL_INVALID, format, args);
    va_end(args);
    error_locate(&notice->report, file, offset);
    notice_send(sink, notice, gravity);
}
