#include "output/text/stamp.h"

#define EIGHT_DIGITS INT64_C(100000000)

static bool keep_part(struct stamp_part *part, const struct buffer *out, size_t from, size_t to)
{
    part->size = to - from;
    if (out->exhausted || part->size > STAMP_PART)
        return false;
    memcpy(part->text, out->data + from, part->size);
    return true;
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
    time_add_nanoseconds(out, event_wide_time(event));
    if (is_ordinary(event) && event->time >= EIGHT_DIGITS) {
        stamper->floor = event->time - event->time % EIGHT_DIGITS;
        stamper->reach = keep_part(&stamper->start, out, from, out->size - 8) ? EIGHT_DIGITS : 0;
    }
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
    is_usual = is_usual && keep_part(&stamper->start, out, from, out->size - 9);
    from = out->size;
    buffer_add_text(out, style->colours.reset);
    buffer_add_text(out, has_names ? "" : "] ");
    if (!style->hides_delta) {
        buffer_add_text(out, has_names ? ", " : "(");
        if (has_names)
            style_add_name(style, out, "delta");
        is_usual = add_delta(stamper, out, event) && is_usual &&
                   keep_part(&stamper->middle, out, from, out->size - 9);
        from = out->size;
        buffer_add_text(out, has_names ? "" : ") ");
    }
    is_usual = is_usual && keep_part(&stamper->end, out, from, out->size);
    stamper->floor = is_usual ? event->time - event->time % (int64_t)NS_PER_SECOND : 0;
    stamper->reach = is_usual ? NS_PER_SECOND : 0;
    last_time_note(&stamper->last, event);
}

void stamper_add(struct stamper *stamper, struct buffer *out, const runnel_event *event)
{
    if (stamper->style->format != FORMAT_TEXT)
        add_nanoseconds(stamper, out, event);
    else if (event->time != TIME_NONE)
        add_text_time(stamper, out, event);
}
