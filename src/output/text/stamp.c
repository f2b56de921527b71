#include "output/text/stamp.h"

/* Keeps the text from `from` on for the times that differ from the event's only in their last digits. */
static void prepare_quick_way(struct stamper *stamper, const struct buffer *out, size_t from,
                              const runnel_event *event)
{
    struct quick_stamper *quick = &stamper->quick;
    quick->size = out->size - from;
    if (out->exhausted || quick->size > STAMP_ROOM - 8)
        return;
    quick->text = memcpy(stamper->text, out->data + from, quick->size);
    quick->floor = event->time - event->time % STAMP_REACH;
    quick->last = event->time;
    stamper->is_quick = true;
}

static bool is_ordinary(const runnel_event *event)
{
    return event->time >= 0 && event->time < TIME_WIDE - (int64_t)NS_PER_SECOND;
}

static void add_nanoseconds(struct stamper *stamper, struct buffer *out, const runnel_event *event)
{
    size_t from = out->size;
    bool is_json = stamper->style->format == FORMAT_JSONL;
    buffer_add_text(out, is_json ? "{\"time\":" : "");
    if (event->time == TIME_NONE) {
        buffer_add_text(out, is_json ? "null" : "");
        return;
    }
    char digits[NUMBER_ROOM];
    if (is_ordinary(event))
        buffer_add(out, digits, (size_t)(put_i64(digits, event->time) - digits));
    else
        time_add_nanoseconds(out, event_wide_time(event));
    stamper->is_quick = false;
    stamper->quick.fraction_at = out->size - from - 8;
    if (is_ordinary(event) && event->time >= STAMP_REACH)
        prepare_quick_way(stamper, out, from, event);
}

static void add_padded(struct buffer *out, uint64_t number, size_t width)
{
    char digits[NUMBER_ROOM];
    size_t size = (size_t)(put_u64(digits, number) - digits);
    buffer_add(out, "00000000000000000000", width - MIN(width, size));
    buffer_add(out, digits, size);
}

/* Returns whether it is below one second, and so ends in nine digits after "+0.". */
static bool add_delta(const struct stamper *stamper, struct buffer *out, const runnel_event *event)
{
    const struct last_time *last = &stamper->last;
    if (!last->is_known) {
        buffer_add_text(out, stamper->style->shows_cycles ? "+????????????" : "+?.?????????");
        return false;
    }
    if (stamper->style->shows_cycles) {
        buffer_add_char(out, event->cycles < last->cycles ? '-' : '+');
        add_padded(out, MAX(event->cycles, last->cycles) - MIN(event->cycles, last->cycles), 12);
        return false;
    }
    struct wide delta = wide_subtract(event_wide_time(event), last->time);
    buffer_add_text(out, wide_is_negative(delta) ? "" : "+");
    time_add_seconds(out, delta);
    return !delta.high && delta.low < NS_PER_SECOND;
}

static void add_text_time(struct stamper *stamper, struct buffer *out, const runnel_event *event)
{
    const struct style *style = stamper->style;
    struct quick_stamper *quick = &stamper->quick;
    bool has_names = style->names & NAMES_HEADER, is_usual = is_ordinary(event) && !style->shows_cycles;
    size_t from = out->size;
    if (has_names)
        style_add_name(style, out, "timestamp");
    buffer_add_text(out, has_names ? "" : "[");
    buffer_add_text(out, style->colours.time);
    if (style->shows_cycles)
        add_padded(out, event->cycles, 20);
    else
        time_add(out, &style->time, event_wide_time(event));
    quick->fraction_at = out->size - from - 8;
    buffer_add_text(out, style->colours.reset);
    buffer_add_text(out, has_names ? "" : "] ");
    if (!style->hides_delta) {
        buffer_add_text(out, has_names ? ", " : "(");
        if (has_names)
            style_add_name(style, out, "delta");
        is_usual = add_delta(stamper, out, event) && is_usual;
        quick->delta_at = out->size - from - 8;
        buffer_add_text(out, has_names ? "" : ") ");
    } else {
        quick->delta_at = out->size - from;
    }
    stamper->is_quick = false;
    if (is_usual)
        prepare_quick_way(stamper, out, from, event);
    /* This delta may have had tenths of a second. No quick one has. */
    if (stamper->is_quick && !style->hides_delta)
        stamper->text[quick->delta_at - 1] = '0';
    last_time_note(&stamper->last, event);
}

/* Within a second, only the digits for tenths are beyond the quick way. False for any other time. */
static bool add_within_second(struct stamper *stamper, struct buffer *out, int64_t time)
{
    struct quick_stamper *quick = &stamper->quick;
    const int64_t second = quick->floor - quick->floor % (int64_t)NS_PER_SECOND;
    const uint64_t fraction = (uint64_t)time - (uint64_t)second,
                   delta = (uint64_t)time - (uint64_t)quick->last;
    char *to = fraction < NS_PER_SECOND && delta < NS_PER_SECOND ? buffer_reserve(out, STAMP_ROOM) : NULL;
    if (!to)
        return false;
    stamper->text[quick->fraction_at - 1] = (char)('0' + fraction / STAMP_REACH);
    quick->floor = time - (int64_t)(fraction % STAMP_REACH);
    quick->last = time - (int64_t)(delta % STAMP_REACH);
    stamp_quickly(quick, to, time, true);
    if (!stamper->style->hides_delta)
        to[quick->delta_at - 1] = (char)('0' + delta / STAMP_REACH);
    buffer_commit(out, to + quick->size);
    stamper_resume(stamper, quick);
    return true;
}

void stamper_add(struct stamper *stamper, struct buffer *out, const runnel_event *event)
{
    if (stamper->style->format != FORMAT_TEXT)
        add_nanoseconds(stamper, out, event);
    else if (event->time != TIME_NONE && !(stamper->is_quick && add_within_second(stamper, out, event->time)))
        add_text_time(stamper, out, event);
}
