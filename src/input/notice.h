/* Making notices, and where they go. */
#ifndef INPUT_NOTICE_H
#define INPUT_NOTICE_H

#include "base/error.h"

#include <runnel/notice.h>

/* What a notice means for reading and for validating. */
enum gravity {
    GRAVITY_REMARK,    /* Valid, and not worth a warning. */
    GRAVITY_WARNING,   /* Valid. */
    GRAVITY_TOLERATED, /* Invalid, but reading says nothing. */
    GRAVITY_IRREGULAR, /* Invalid; reading warns. */
    GRAVITY_ERROR,
};

/* With no handler, notices are dropped. */
struct notice_sink {
    runnel_notice_handler *handler;
    void *context;
    bool is_validating;
};

static inline runnel_notice notice_of(runnel_notice_kind kind)
{
    return (runnel_notice){ .kind = kind, .begin = RUNNEL_NO_TIME, .end = RUNNEL_NO_TIME };
}

/* Sends a notice whose report is filled in. */
void notice_send(const struct notice_sink *sink, runnel_notice *notice, enum gravity gravity);

/* Fills in the report, then sends it. */
COLD void notice_report(const struct notice_sink *sink, runnel_notice *notice, enum gravity gravity,
                        const char *file, uint64_t offset, const char *format, ...) PRINTF_LIKE(6);

/* For messages: `printf("%u event%s", count, plural(count))`. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
