/* Writing the time that starts each line. The leading digits seldom change, so their text is kept from one
 * event to the next. */
#ifndef OUTPUT_TEXT_STAMP_H
#define OUTPUT_TEXT_STAMP_H

#include "base/number.h"
#include "ctf/decode/event.h"
#include "output/text/style.h"

enum { STAMP_PART = 64, STAMP_ROOM = 4 * STAMP_PART };

struct stamp_part {
    char text[STAMP_PART];
    size_t size;
};

/* The last event that had a time, for the next one's delta. */
struct last_time {
    bool is_known;
    struct wide time;
    uint64_t cycles;
};

/* Set `style`, and zero the rest. */
struct stamper {
    const struct style *style;
    struct last_time last;
    /* Times from `floor`, for `reach` nanoseconds, begin with the text `start`. With a `reach` of 0, every
     * time goes through stamper_add(). */
    int64_t floor;
    uint64_t reach;
    /* `middle` and `end` are the text before and after the fraction of a delta. */
    struct stamp_part start, middle, end;
};

static inline void last_time_note(struct last_time *last, const runnel_event *event)
{
    if (event->time != TIME_NONE)
        *last = (struct last_time){ true, event_wide_time(event), event->cycles };
}

/* Writes any time, and prepares the quick way for those that follow. */
void stamper_add(struct stamper *stamper, struct buffer *out, const runnel_event *event);

static ALWAYS_INLINE char *stamp_put_part(char *to, const struct stamp_part *part)
{
    memcpy(to, part->text, STAMP_PART / 2);
    if (UNLIKELY(part->size > STAMP_PART / 2))
        memcpy(to, part->text, STAMP_PART);
    return to + part->size;
}

/* The quick way. Needs STAMP_ROOM bytes, and gives NULL for a time that it cannot write. */
static ALWAYS_INLINE char *stamper_put(struct stamper *stamper, char *to, const runnel_event *event,
                                       bool is_text)
{
    uint64_t fraction = (uint64_t)event->time - (uint64_t)stamper->floor;
    if (UNLIKELY(fraction >= stamper->reach))
        return NULL;
    if (!is_text)
        return put_8_digits(stamp_put_part(to, &stamper->start), (uint32_t)fraction);
    uint64_t delta = (uint64_t)event->time - stamper->last.time.low;
    if (UNLIKELY(delta >= NS_PER_SECOND))
        return NULL;
    stamper->last.time.low = (uint64_t)event->time;
    to = put_9_digits(stamp_put_part(to, &stamper->start), (uint32_t)fraction);
    if (!stamper->style->hides_delta)
        to = put_9_digits(stamp_put_part(to, &stamper->middle), (uint32_t)delta);
    return stamp_put_part(to, &stamper->end);
}

#endif
