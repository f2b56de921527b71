#include "output/text/formatter.h"

#include "ctf/decode/steps.h"

#include <math.h>

struct class_templates {
    const struct template *usual, *general; /* `general` is for the events at which the plan gives up. */
};

struct packet_text {
    bool is_valid;
    uint64_t serial;
    struct buffer text;
};

struct context_text {
    const struct field_class *cls; /* NULL until one is kept. */
    uint8_t bytes[KEPT_CONTEXT_BYTES];
    struct buffer text;
};

/* What was last written for one file. */
struct file_texts {
    struct packet_text packet;
    struct context_text context;
};

/* One line being written. When an operation starts, there is at least the template's `room` after `to`. */
struct line {
    struct formatter *formatter;
    struct buffer *out;
    const runnel_event *event;
    const struct mark *marks;
    size_t room;
    size_t context_start; /* In `out`. */
};

void formatter_init(struct formatter *formatter, const struct style *style)
{
    static const struct line_format *const formats[] = {
        [FORMAT_TEXT] = &text_format, [FORMAT_JSONL] = &jsonl_format, [FORMAT_CSV] = &csv_format
    };
    *formatter = (struct formatter){ .format = formats[style->format],
                                     .stamper.style = style,
                                     .finder.symbols = style->symbols };
}

void formatter_free(struct formatter *formatter)
{
    struct file_texts *files = formatter->files.items;
    for (size_t i = 0; i < formatter->files.capacity; i++) {
        buffer_free(&files[i].packet.text);
        buffer_free(&files[i].context.text);
    }
    array_free(&formatter->files);
    plan_cache_free(&formatter->templates);
    field_access_free(&formatter->access);
    symbol_finder_free(&formatter->finder);
    decoder_free(&formatter->packet_decoder);
    buffer_free(&formatter->memo_text);
    arena_free(&formatter->arena);
}

void formatter_set_last(struct formatter *formatter, const struct last_time *last)
{
    formatter->stamper.last = *last;
    formatter->stamper.reach = 0;
}

static ALWAYS_INLINE char *put_literal(char *to, const char *text, size_t size)
{
    /* Unlike memcpy(), this type is moved in one instruction where there is one. */
    typedef char step __attribute__((vector_size(LITERAL_STEP), aligned(1), may_alias));
    *(step *)to = *(const step *)text;
    for (size_t done = LITERAL_STEP; UNLIKELY(done < size); done += LITERAL_STEP)
        *(step *)(to + done) = *(const step *)(text + done);
    return to + size;
}

/* The calls that take `to` give the place after what they wrote, or NULL for lack of memory. */
static ALWAYS_INLINE char *make_room(const struct line *line, char *to, size_t extra)
{
    struct buffer *out = line->out;
    if (LIKELY(extra + line->room < (size_t)(out->data + out->capacity - to)))
        return to;
    buffer_commit(out, to);
    return buffer_reserve(out, extra + line->room);
}

static struct pen pen_for(const struct line *line, struct buffer *out)
{
    return (struct pen){ out, &line->formatter->access.scratch, .style = line->formatter->stamper.style };
}

static char *resume(const struct line *line)
{
    return line->out->exhausted ? NULL : buffer_reserve(line->out, line->room);
}

static ALWAYS_INLINE uint64_t position_of(const struct mark *marks, const struct op *op)
{
    return marks[op->locator.place.mark].end + op->locator.place.offset;
}

static ALWAYS_INLINE struct value planned_value(const struct line *line, const struct op *op)
{
    const struct locator *locator = &op->locator;
    const uint8_t *base = line->event->packet->base;
    return locator->reach == REACH_STEP
               ? value_from_mark(locator->cls, base, &line->marks[locator->place.mark])
               : value_at(locator->cls, base, position_of(line->marks, op));
}

static NEVER_INLINE char *put_value(const struct line *line, char *to, const struct op *op)
{
    struct field_access *access = &line->formatter->access;
    const struct pen pen = pen_for(line, line->out);
    struct value value;
    buffer_commit(line->out, to);
    if (op->locator.reach != REACH_DECODER && op->locator.reach != REACH_HEAD)
        value = planned_value(line, op);
    else if (!field_access_get(access, line->event, &op->locator, &value))
        return access->is_exhausted ? NULL : to;
    op->write(&pen, &value);
    return resume(line);
}

static NEVER_INLINE char *put_new_memo(const struct line *line, char *to, const struct op *op,
                                       uint64_t number)
{
    struct formatter *formatter = line->formatter;
    struct memo *memo = &op->memos[number % MEMO_SLOTS];
    if (!memo->literal.text) {
        const struct pen pen = pen_for(line, &formatter->memo_text);
        const struct value value = planned_value(line, op);
        formatter->memo_text.size = 0;
        op->write(&pen, &value);
        memo->number = number;
        if (!literal_copy(&formatter->arena, &formatter->memo_text, &memo->literal, &formatter->error))
            return NULL;
    }
    return put_value(line, to, op);
}

static ALWAYS_INLINE char *put_memo(const struct line *line, char *to, const struct op *op, uint64_t number)
{
    const struct memo *memo = &op->memos[number % MEMO_SLOTS];
    if (UNLIKELY(memo->number != number || !memo->literal.text))
        return put_new_memo(line, to, op, number);
    to = make_room(line, to, memo->literal.size);
    return to ? put_literal(to, memo->literal.text, memo->literal.size) : NULL;
}

static NEVER_INLINE const struct packet_text *write_packet_text(const struct line *line)
{
    struct formatter *formatter = line->formatter;
    const struct packet *packet = line->event->packet;
    struct file_texts *texts = ARRAY_AT(&formatter->files, struct file_texts, packet->origin->index);
    if (!texts || !decoder_enter_packet(&formatter->packet_decoder, packet))
        return NULL;
    struct packet_text *cached = &texts->packet;
    const struct pen pen = pen_for(line, &cached->text);
    cached->text.size = 0;
    formatter->format->write_packet(&pen, packet, &formatter->packet_decoder.scopes[SCOPE_PACKET_CONTEXT]);
    cached->serial = packet->serial;
    cached->is_valid = buffer_reserve(&cached->text, LITERAL_STEP) && !cached->text.exhausted;
    return cached->is_valid ? cached : NULL;
}

/* NULL if nothing was written for the event's file yet. */
static ALWAYS_INLINE const struct file_texts *texts_of(const struct line *line)
{
    const struct array *files = &line->formatter->files;
    size_t index = line->event->packet->origin->index;
    return LIKELY(index < files->capacity) ? (const struct file_texts *)files->items + index : NULL;
}

static ALWAYS_INLINE char *put_kept(const struct line *line, char *to, const struct buffer *text)
{
    to = make_room(line, to, text->size);
    return to ? put_literal(to, text->data, text->size) : NULL;
}

static ALWAYS_INLINE char *put_packet(const struct line *line, char *to, const struct packet *packet)
{
    const struct file_texts *texts = texts_of(line);
    const struct packet_text *cached = texts ? &texts->packet : NULL;
    if (UNLIKELY(!cached || cached->serial != packet->serial || !cached->is_valid))
        cached = write_packet_text(line);
    return cached ? put_kept(line, to, &cached->text) : NULL;
}

static ALWAYS_INLINE bool starts_alike(const uint8_t *a, const uint8_t *b, size_t size)
{
    size_t done = 0;
    unsigned first;
    while ((first = vector_first(vector_load(a + done) != vector_load(b + done))) == SCAN_WIDTH &&
           done + SCAN_WIDTH < size)
        done += SCAN_WIDTH;
    return done + first >= size;
}

/* The common context is the first thing in an event's body. */
static ALWAYS_INLINE const uint8_t *context_bytes(const runnel_event *event)
{
    return event->packet->base + event->body / 8;
}

static ALWAYS_INLINE char *recall_context(struct line *line, char *to, const struct op **op)
{
    const struct file_texts *texts = texts_of(line);
    const struct field_class *cls = (*op)->locator.cls;
    if (UNLIKELY(
            !texts || texts->context.cls != cls ||
            !starts_alike(texts->context.bytes, context_bytes(line->event), (size_t)cls->fixed_bits / 8))) {
        line->context_start = (size_t)(to - line->out->data);
        return to;
    }
    *op += (*op)->argument;
    return put_kept(line, to, &texts->context.text);
}

static NEVER_INLINE char *keep_context(const struct line *line, char *to, const struct op *op)
{
    struct file_texts *texts =
        ARRAY_AT(&line->formatter->files, struct file_texts, line->event->packet->origin->index);
    if (!texts)
        return NULL;
    struct context_text *kept = &texts->context;
    const char *text = line->out->data + line->context_start;
    kept->text.size = 0;
    char *copy = buffer_reserve(&kept->text, (size_t)(to - text) + LITERAL_STEP);
    if (!copy)
        return NULL;
    buffer_commit(&kept->text, put_literal(copy, text, (size_t)(to - text)));
    memcpy(kept->bytes, context_bytes(line->event), sizeof kept->bytes);
    kept->cls = op->locator.cls;
    return to;
}

static NEVER_INLINE char *put_title(const struct line *line, char *to)
{
    const char *title = line->event->packet->origin->trace_title;
    buffer_commit(line->out, to);
    style_add_unquoted(line->formatter->stamper.style, line->out, title ? title : "");
    return resume(line);
}

static NEVER_INLINE char *put_symbol(const struct line *line, char *to, const struct op *op)
{
    struct formatter *formatter = line->formatter;
    const struct symbol *symbol = symbol_find(&formatter->finder, &formatter->access, line->event);
    if (!symbol)
        return NULL;
    buffer_commit(line->out, to);
    escape_add_text(line->out, formatter->format->escaping, symbol->parts[op->argument]);
    return resume(line);
}

static NEVER_INLINE char *put_escaped(const struct line *line, char *to, const uint8_t *text, size_t size)
{
    buffer_commit(line->out, to);
    escape_add(line->out, line->formatter->format->escaping, text, text_length(text, size, 1));
    return resume(line);
}

/* Copies while it looks for the end, and starts again the slow way at anything that needs an escape. */
static ALWAYS_INLINE char *put_string(const struct line *line, char *to, const uint8_t *text, size_t size,
                                      enum escaping escaping)
{
    to = make_room(line, to, size);
    if (UNLIKELY(!to))
        return NULL;
    if (escaping == ESCAPE_CSV && (csv_starts_formula(*text) || *text == ' '))
        return put_escaped(line, to, text, size);
    for (size_t done = 0;; done += SCAN_WIDTH) {
        byte_vector bytes = vector_load(text + done);
        memcpy(to + done, &bytes, sizeof bytes);
        size_t plain = done + vector_first(escape_candidates(escaping, bytes));
        if (plain >= size)
            return to + size;
        if (plain < done + SCAN_WIDTH)
            return text[plain] ? put_escaped(line, to, text, size) : to + plain;
    }
}

static ALWAYS_INLINE char *put_decimal(char *to, const struct field_class *cls, const uint8_t *base,
                                       uint64_t position)
{
    uint64_t number = field_read(cls, base, position);
    return cls->is_signed ? put_i64(to, (int64_t)number) : put_u64(to, number);
}

static ALWAYS_INLINE char *put_index(char *to, uint64_t index)
{
    memcpy(to, "[0] = ", 7);
    to[1] = (char)('0' + index);
    if (LIKELY(index < 10))
        return to + 6;
    to = put_u64(to + 1, index);
    memcpy(to, "] = ", 5);
    return to + 4;
}

static ALWAYS_INLINE char *put_numbers(const struct line *line, char *to, const struct op *op, bool is_text)
{
    const struct value array = planned_value(line, op);
    const struct field_class element = *field_element(array.cls);
    const uint64_t stride = field_stride(&element);
    bool has_indexes = is_text && text_shows_names(line->formatter->stamper.style, element.scope);
    memcpy(to, "[ ", 3);
    to += is_text ? 2 : 1;
    for (uint64_t i = 0; i < array.count; i++) {
        to = make_room(line, to, (size_t)3 * NUMBER_ROOM);
        if (UNLIKELY(!to))
            return NULL;
        to = put_decimal(has_indexes ? put_index(to, i) : to, &element, array.base,
                         array.position + i * stride);
        memcpy(to, ", ", 3);
        to += is_text ? 2 : 1;
    }
    if (array.count)
        to -= 1;
    if (is_text)
        to[-1] = ' ';
    *to = ']';
    return to + 1;
}

static ALWAYS_INLINE char *put_float(const struct line *line, char *to, const struct op *op, uint64_t bits)
{
    bool is_double = !op->spare_bits;
    double number = is_double ? double_from_bits(bits) : float_from_bits(bits);
    if (op->kind == OP_GENERAL_FLOAT)
        return put_double_general(to, number);
    if (UNLIKELY(!isfinite(number)))
        return put_value(line, to, op);
    return is_double ? put_double_shortest(to, number) : put_float_shortest(to, (float)number);
}

/* The number in the high bits of a word. */
static ALWAYS_INLINE uint64_t load_high(const uint8_t *base, uint64_t position, const struct op *op)
{
    return load_from_bit(base, position) << op->spare_bits;
}

/* It may move `*current` on, past ops that need not run. */
static ALWAYS_INLINE char *put_op(struct line *line, char *to, const struct op **current, const uint8_t *base,
                                  const struct mark *marks, enum escaping escaping)
{
    const struct op *op = *current;
    const struct field_class *cls = op->locator.cls;
    switch (op->kind) {
    case OP_UNSIGNED:
        return put_u64(to, load_high(base, position_of(marks, op), op) >> op->spare_bits);
    case OP_SIGNED:
        return put_i64(to, (int64_t)load_high(base, position_of(marks, op), op) >> op->spare_bits);
    case OP_HEX:
        return put_hex(to, load_high(base, position_of(marks, op), op) >> op->spare_bits);
    case OP_DECIMAL:
        return put_decimal(to, cls, base, position_of(marks, op));
    case OP_GENERAL_FLOAT:
    case OP_SHORTEST_FLOAT:
        return put_float(line, to, op, field_read(cls, base, position_of(marks, op)));
    case OP_MEMO:
        return put_memo(line, to, op, field_read(cls, base, position_of(marks, op)));
    case OP_FIXED_STRING:
        return put_string(line, to, base + (position_of(marks, op) >> 3), (size_t)cls->length, escaping);
    case OP_MARKED_STRING:
        marks += op->locator.place.mark;
        return put_string(line, to, base + (marks->start >> 3), (size_t)marks->count, escaping);
    case OP_NUMBERS:
        return put_numbers(line, to, op, escaping == ESCAPE_TEXT);
    case OP_PACKET:
        return put_packet(line, to, line->event->packet);
    case OP_RECALL_CONTEXT:
        return recall_context(line, to, current);
    case OP_KEEP_CONTEXT:
        return keep_context(line, to, op);
    case OP_SYMBOL:
        return put_symbol(line, to, op);
    case OP_TRACE_TITLE:
        return put_title(line, to);
    default:
        return put_value(line, to, op);
    }
}

static NEVER_INLINE const struct template *find_template(struct formatter *formatter, const struct plan *plan,
                                                         bool is_general)
{
    struct class_templates *both = PLAN_CACHE_ADD(&formatter->templates, struct class_templates, plan);
    if (!both)
        return NULL;
    const struct template **slot = is_general ? &both->general : &both->usual;
    if (!*slot)
        *slot = template_compile(&formatter->arena, formatter->stamper.style, formatter->format, plan,
                                 is_general, &formatter->error);
    return *slot;
}

static ALWAYS_INLINE const struct template *prepare(struct formatter *formatter, const runnel_event *event,
                                                    struct mark *marks)
{
    const struct plan *plan = event->plan;
    const struct plan_cache *cache = &formatter->templates;
    const struct template *template =
        plan_cache_has(cache, plan) ? PLAN_CACHE_GET(cache, struct class_templates, plan)->usual : NULL;
    if (UNLIKELY(!template) && !(template = find_template(formatter, plan, false)))
        return NULL;
    marks[0].end = event->body;
    const struct packet *packet = event->packet;
    if (template->needs_marks &&
        UNLIKELY(plan_run(plan, packet->base, event->body, packet->limit, marks) > packet->limit))
        return find_template(formatter, plan, true);
    return template;
}

static NEVER_INLINE char *put_stamp(const struct line *line, char *to)
{
    buffer_commit(line->out, to);
    stamper_add(&line->formatter->stamper, line->out, line->event);
    return resume(line);
}

static ALWAYS_INLINE bool add_lines(struct formatter *formatter, struct buffer *out,
                                    const runnel_event *const *events, size_t count, enum escaping escaping)
{
    struct mark marks[PLAN_MOST_MARKS];
    struct line line = { .formatter = formatter, .out = out, .marks = marks };
    char *to = buffer_reserve(out, 1);
    for (size_t i = 0; to && i < count; i++) {
        const runnel_event *event = line.event = events[i];
        const uint8_t *base = event->packet->base;
        const struct template *template = prepare(formatter, event, marks);
        if (UNLIKELY(!template))
            return false;
        line.room = template->room;
        to = make_room(&line, to, STAMP_ROOM);
        if (UNLIKELY(!to))
            return false;
        char *stamped = stamper_put(&formatter->stamper, to, event, escaping == ESCAPE_TEXT);
        to = LIKELY(stamped) ? stamped : put_stamp(&line, to);
        for (const struct op *op = template->ops; LIKELY(to); op++) {
            to = put_literal(to, op->before.text, op->before.size);
            if (op->kind == OP_END)
                break;
            to = put_op(&line, to, &op, base, marks, escaping);
        }
    }
    if (to)
        buffer_commit(out, to);
    return to != NULL;
}

static ALWAYS_INLINE bool add_in_format(struct formatter *formatter, struct buffer *out,
                                        const runnel_event *const *events, size_t count)
{
    switch (formatter->format->escaping) {
    case ESCAPE_TEXT:
        return add_lines(formatter, out, events, count, ESCAPE_TEXT);
    case ESCAPE_JSON:
        return add_lines(formatter, out, events, count, ESCAPE_JSON);
    default:
        return add_lines(formatter, out, events, count, ESCAPE_CSV);
    }
}

static FOR_NEWER_CPU bool add_on_newer_cpu(struct formatter *formatter, struct buffer *out,
                                           const runnel_event *const *events, size_t count)
{
    return add_in_format(formatter, out, events, count);
}

bool formatter_add(struct formatter *formatter, struct buffer *out, const runnel_event *const *events,
                   size_t count, runnel_error *err)
{
    return (CPU_IS_NEWER() ? add_on_newer_cpu(formatter, out, events, count)
                           : add_in_format(formatter, out, events, count)) ||
           fail_memory(err);
}
