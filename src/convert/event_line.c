#include "convert/event_line.h"

#include "base/suggest.h"
#include "ctf/decode/clock.h"

static bool convert_value(const struct json *value, const struct source_text *source, struct arena *arena,
                          runnel_datum *datum, runnel_error *err)
{
    if (value->kind == JSON_NUMBER || value->kind == JSON_STRING)
        *datum =
            (runnel_datum){ .kind = value->kind == JSON_NUMBER ? RUNNEL_DATUM_DECIMAL : RUNNEL_DATUM_TEXT,
                            .as.text = value->text,
                            .size = value->size };
    if (value->kind == JSON_TRUE || value->kind == JSON_FALSE)
        *datum = runnel_datum_u64(value->kind == JSON_TRUE);
    if (value->kind != JSON_ARRAY && value->kind != JSON_OBJECT)
        return true;
    runnel_datum *item = ARENA_NEW(arena, runnel_datum, value->size, err);
    if (!item)
        return false;
    *datum = runnel_datum_list(item, value->size);
    JSON_FOR_EACH (child, value) {
        if (child->key && strlen(child->key) != child->key_size)
            return fail_in_text(err, source, child->key_offset, "a name cannot hold a null character");
        if (!convert_value(child, source, arena, item, err))
            return false;
        item++->name = child->key;
    }
    return true;
}

static bool take_key(struct event_line *line, const struct json *member, runnel_error *err)
{
    const struct {
        const char *key;
        const struct json **slot;
        enum json_kind kind;
    } keys[] = {
        { "time", &line->time, JSON_NUMBER },
        { "name", &line->name, JSON_STRING },
        { "id", &line->id, JSON_NUMBER },
        { "stream", &line->stream, JSON_STRING },
        { "packet", &line->parts[PART_PACKET], JSON_OBJECT },
        { "context", &line->parts[PART_CONTEXT], JSON_OBJECT },
        { "event_context", &line->parts[PART_EVENT_CONTEXT], JSON_OBJECT },
        { "fields", &line->parts[PART_FIELDS], JSON_OBJECT },
    };
    size_t i = 0;
    while (i < COUNT_OF(keys) && !json_has_key(member, keys[i].key))
        i++;
    if (i == COUNT_OF(keys)) {
        struct suggestion suggestion = { .typed = member->key };
        for (i = 0; i < COUNT_OF(keys); i++)
            suggest(&suggestion, keys[i].key);
        return fail_in_text(
            err, &line->source, member->key_offset, "an event has no key \"%.60s\"%s", member->key,
            suggestion.best ? suggestion_hint(&suggestion)
                            : "; it has \"time\" and \"name\", and its own values go in \"fields\"");
    }
    if (*keys[i].slot)
        return fail_in_text(err, &line->source, member->key_offset, "this key is repeated");
    if (member->kind == JSON_NULL)
        return true;
    if (member->kind != keys[i].kind || (member->kind == JSON_NUMBER && !json_is_integer(member)))
        return fail_in_text(err, &line->source, member->offset, "\"%s\" must be %s%s", member->key,
                            keys[i].kind == JSON_NUMBER ? "an integer" : json_kind_name(keys[i].kind),
                            keys[i].slot == &line->time ? " of nanoseconds" : "");
    *keys[i].slot = member;
    return member->kind != JSON_STRING || strlen(member->text) == member->size ||
           fail_in_text(err, &line->source, member->offset, "a name cannot hold a null character");
}

static bool read_time(struct event_line *line, struct arena *arena, runnel_error *err)
{
    const struct json *time = line->time;
    bool negative = time->text[0] == '-';
    struct integer number;
    if (!integer_parse(time->text + negative, time->size - negative, 10, negative, arena, &number, err))
        return false;
    if (!integer_fits(&number, 96, true))
        return fail_in_text(err, &line->source, time->offset, "no clock reaches this time");
    const struct wide magnitude = { integer_word(&number, 1), number.low };
    line->nanoseconds = negative ? wide_negate(magnitude) : magnitude;
    return true;
}

bool event_line_parse(struct event_line *line, const struct source_text *source, struct arena *arena,
                      runnel_error *err)
{
    *line = (struct event_line){ .source = *source };
    const struct json *root = json_parse(source, 0, source->size, JSON_STRICT, arena, err);
    if (!root)
        return false;
    if (root->kind != JSON_OBJECT)
        return fail_in_text(err, source, root->offset, "an event must be a JSON object, but this is %s",
                            json_kind_name(root->kind));
    JSON_FOR_EACH (member, root)
        if (!take_key(line, member, err))
            return false;
    for (size_t i = 0; i < PART_COUNT; i++) {
        line->values[i] = runnel_datum_list(NULL, 0);
        if (line->parts[i] && !convert_value(line->parts[i], source, arena, &line->values[i], err))
            return false;
    }
    return !line->time || read_time(line, arena, err);
}

/* Converts a time to cycles. It must not be before the clock's zero. */
static bool cycles_at(const struct clock_class *clock, struct wide time, uint64_t *cycles)
{
    uint64_t rest, unused;
    struct wide since = wide_subtract(time, wide_scale(wide_from_i64(clock->offset_seconds), NS_PER_SECOND));
    struct wide seconds = wide_divide(since, NS_PER_SECOND, &rest);
    struct wide fraction =
        wide_divide(wide_add(wide_product(rest, clock->frequency), wide_from_u64(NS_PER_SECOND - 1)),
                    NS_PER_SECOND, &unused);
    struct wide total = wide_add(wide_product(seconds.low, clock->frequency), fraction);
    /* A clock above 1 GHz has its zero within a nanosecond, not at the start of one. */
    if (!total.high && total.low < clock->offset_cycles)
        total.low = clock->offset_cycles;
    total = wide_subtract(total, wide_from_u64(clock->offset_cycles));
    *cycles = total.low;
    return !seconds.high && !total.high;
}

bool event_line_cycles(const struct event_line *line, const struct clock_class *clock, uint64_t *cycles,
                       runnel_error *err)
{
    *cycles = 0;
    if (!line->time)
        return !clock ||
               fail_in_text(err, &line->source, 0, "this event needs a \"time\": its stream has a clock");
    if (!clock)
        return fail_in_text(err, &line->source, line->time->offset,
                            "this event cannot have a time: its stream has no clock");
    if (wide_less(line->nanoseconds, clock_time(clock, wide_from_u64(0), 0)))
        return fail_in_text(err, &line->source, line->time->offset, "this time is before its clock starts");
    return cycles_at(clock, line->nanoseconds, cycles) ||
           fail_in_text(err, &line->source, line->time->offset,
                        "this time is past what 64 bits of its clock reach");
}

void datum_sign(const runnel_datum *datum, struct buffer *signature)
{
    const uint64_t head[] = { datum->kind, datum->kind == RUNNEL_DATUM_U64 ? datum->as.u64 : datum->size };
    buffer_add(signature, head, sizeof head);
    buffer_add(signature, datum->name ? datum->name : "", datum->name ? strlen(datum->name) + 1 : 1);
    if (datum->kind != RUNNEL_DATUM_LIST)
        buffer_add(signature, datum->as.bytes, datum->size);
    for (size_t i = 0; datum->kind == RUNNEL_DATUM_LIST && i < datum->size; i++)
        datum_sign(&datum->as.items[i], signature);
}
