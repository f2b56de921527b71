/* Writing the time that starts each line. The leading digits seldom change, so their text is kept from one
 * event to the next. */
#ifndef OUTPUT_TEXT_STAMP_H
#define OUTPUT_TEXT_STAMP_H

#include "ctf/decode/event.h"
#include "output/text/digits.h"
#include "output/text/template.h"

enum { STAMP_ROOM = 192, STAMP_REACH = 100000000 };

/* The last event that had a time, for the next one's delta. */
struct last_time {
    bool is_known;
    struct wide time;
    uint64_t cycles;
};

/* Writes the times from `floor`, for STAMP_REACH nanoseconds, by putting their last eight digits into a copy
 * of an earlier time's text. */
struct quick_stamper {
    int64_t floor, last;
    const char *text;
    size_t size;
    size_t fraction_at, delta_at; /* Where the digits go. A delta that is not shown goes after the text. */
};

/* Set `style`, and zero the rest. It must not move once it is used. */
struct stamper {
    const struct style *style;
    struct last_time last;
    bool is_quick; /* `quick` is ready. */
    struct quick_stamper quick;
    char text[STAMP_ROOM];
};

static inline void last_time_note(struct last_time *last, const runnel_event *event)
{
    if (event->time != TIME_NONE)
        *last = (struct last_time){ true, event_wide_time(event), event->cycles };
}

/* Writes any time, and prepares the quick way for those that follow. */
void stamper_add(struct stamper *stamper, struct buffer *out, const runnel_event *event);

/* Needs STAMP_ROOM bytes, and writes `quick->size` of them. False for a time that it cannot write. */
static ALWAYS_INLINE bool stamp_quickly(struct quick_stamper *quick, char *to, int64_t time, bool is_text)
{
    uint64_t fraction = (uint64_t)time - (uint64_t)quick->floor,
             delta = (uint64_t)time - (uint64_t)quick->last;
    if (UNLIKELY(fraction >= STAMP_REACH) || (is_text && UNLIKELY(delta >= STAMP_REACH)))
        return false;
    const word_pair digits = eight_digits_of((uint32_t)fraction, is_text ? (uint32_t)delta : 0);
    put_any_literal(to, quick->text, quick->size);
    store_le64(to + quick->fraction_at, digits[0]);
    if (is_text) {
        store_le64(to + quick->delta_at, digits[1]);
        quick->last = time;
    }
    return true;
}

/* Goes on after a copy of the quick stamper has written some times. */
static inline void stamper_resume(struct stamper *stamper, const struct quick_stamper *quick)
{
    stamper->last.time.low = (uint64_t)(stamper->quick.last = quick->last);
}

#endif
