#include "output/text/lines.h"

#include "ctf/decode/steps.h"
#include "output/text/digits.h"

#include <math.h>

enum {
    FIRST_BLOCK_BYTES = 32 << 10,
    KEPT_BLOCK_BYTES = 8 << 20,
    MOST_LEARNT_ROOM = 1024,
};

/* One op's work on a list of lines. */
struct column {
    struct line_writer *writer;
    struct template *template;
    const struct op *op;
    struct line *lines;
    bool has_odd_bits; /* Some `bit` may not be 0. */
    bool has_marks;
};

void line_writer_free(struct line_writer *writer)
{
    field_access_free(&writer->access);
    symbol_finder_free(&writer->finder);
    buffer_free(&writer->value_text);
    arena_free(&writer->blocks);
    arena_free(&writer->arena);
}

void line_writer_reset(struct line_writer *writer)
{
    if (writer->blocks.total > KEPT_BLOCK_BYTES) {
        arena_free(&writer->blocks);
        writer->block = writer->block_end = NULL;
    }
    writer->block_free = writer->block;
}

bool line_writer_add_block(struct line_writer *writer, size_t size)
{
    size = MAX(size, MIN(writer->blocks.total + FIRST_BLOCK_BYTES, (size_t)KEPT_BLOCK_BYTES / 2));
    char *block = ARENA_NEW(&writer->blocks, char, size + LITERAL_PADDING + LINE_SLACK, &writer->error);
    if (!block)
        return false;
    /* Each text then starts a cache line. */
    writer->block = writer->block_free = block + -(uintptr_t)block % LITERAL_PADDING;
    writer->block_end = writer->block + size;
    return true;
}

/* The calls that take `to` give the place after what they wrote, or NULL for lack of memory. */
static NEVER_INLINE char *move_line(const struct column *column, struct line *line, const char *to,
                                    size_t extra)
{
    struct template *template = column->template;
    const size_t written = (size_t)(to - line->start);
    const size_t size = (size_t)align_up(written + written / 2 + extra + column->op->room, LITERAL_PADDING);
    char *start = line_writer_take(column->writer, size);
    if (!start)
        return NULL;
    line->start = memcpy(start, line->start, written);
    line->end = start + size;
    if (size <= template->ops[0].room + MOST_LEARNT_ROOM)
        template->line_room = MAX(template->line_room, size);
    return start + written;
}

static ALWAYS_INLINE char *make_room(const struct column *column, const struct op *op, struct line *line,
                                     char *to, size_t extra)
{
    return LIKELY(extra + op->room <= (size_t)(line->end - to)) ? to : move_line(column, line, to, extra);
}

static ALWAYS_INLINE char *put_kept(const struct column *column, const struct op *op, struct line *line,
                                    char *to, struct literal kept)
{
    to = make_room(column, op, line, to, kept.size);
    return LIKELY(to) ? put_literal(to, kept.text, kept.size) : NULL;
}

/* Whatever is not written straight into its line goes through `value_text`. */
static struct pen empty_pen(struct line_writer *writer)
{
    writer->value_text.size = 0;
    return (struct pen){ &writer->value_text, &writer->access.scratch, .style = writer->style };
}

static char *put_written(const struct column *column, struct line *line, char *to)
{
    struct buffer *text = &column->writer->value_text;
    if (!buffer_reserve(text, LITERAL_STEP) || text->exhausted)
        return NULL;
    return put_kept(column, column->op, line, to, (struct literal){ text->data, text->size });
}

static ALWAYS_INLINE struct value planned_value(const struct line *line, const struct op *op)
{
    const struct locator *locator = &op->locator;
    if (locator->reach == REACH_STEP)
        return value_from_mark(locator->cls, line->event->packet->base, &line->marks[locator->place.mark]);
    return value_at(locator->cls, line->byte, line->bit + locator->place.offset);
}

static NEVER_INLINE char *put_value(const struct column *column, struct line *line, char *to)
{
    const struct op *op = column->op;
    struct field_access *access = &column->writer->access;
    const struct pen pen = empty_pen(column->writer);
    struct value value;
    if (op->locator.reach != REACH_DECODER && op->locator.reach != REACH_HEAD)
        value = planned_value(line, op);
    else if (!field_access_get(access, line->event, &op->locator, &value))
        return access->is_exhausted ? NULL : to;
    op->write(&pen, &value);
    return put_written(column, line, to);
}

static NEVER_INLINE char *put_new_memo(const struct column *column, struct line *line, char *to,
                                       uint64_t number)
{
    struct line_writer *writer = column->writer;
    struct memo *memo = &column->op->memos[number % MEMO_SLOTS];
    to = put_value(column, line, to);
    if (!to || memo->literal.text)
        return to;
    memo->number = number;
    return literal_copy(&writer->arena, &writer->value_text, &memo->literal, &writer->error) ? to : NULL;
}

static ALWAYS_INLINE char *put_memo(const struct column *column, const struct op *op, struct line *line,
                                    char *to, uint64_t number)
{
    const struct memo *memo = &op->memos[number % MEMO_SLOTS];
    if (UNLIKELY(memo->number != number || !memo->literal.text))
        return put_new_memo(column, line, to, number);
    return put_kept(column, op, line, to, memo->literal);
}

static NEVER_INLINE char *put_title(const struct column *column, struct line *line, char *to)
{
    const char *title = line->event->packet->origin->trace_title;
    style_add_unquoted(column->writer->style, empty_pen(column->writer).out, title ? title : "");
    return put_written(column, line, to);
}

struct process_text {
    const struct stream_class *stream;
    struct literal literal;
};

static COLD const struct process_text *add_process_text(struct line_writer *writer,
                                                        const struct stream_class *stream)
{
    const struct pen pen = empty_pen(writer);
    struct process_text *text = ARENA_NEW(&writer->arena, struct process_text, 1, &writer->error);
    if (!text)
        return NULL;
    text->stream = stream;
    text_add_process(&pen, stream);
    const bool is_kept = literal_copy(&writer->arena, pen.out, &text->literal, &writer->error) &&
                         map_put(&writer->processes, &writer->arena, (const void *)&text->stream,
                                 sizeof(void *), text, &writer->error);
    return is_kept ? text : NULL;
}

static NEVER_INLINE char *put_process(const struct column *column, struct line *line, char *to)
{
    const struct stream_class *stream = line->event->packet->facts.stream;
    const struct process_text *text =
        map_get(&column->writer->processes, (const void *)&stream, sizeof(void *));
    text = text ? text : add_process_text(column->writer, stream);
    return text ? put_kept(column, column->op, line, to, text->literal) : NULL;
}

static NEVER_INLINE char *put_symbol(const struct column *column, struct line *line, char *to)
{
    struct line_writer *writer = column->writer;
    const struct symbol *symbol = symbol_find(&writer->finder, &writer->access, line->event);
    if (!symbol)
        return NULL;
    escape_add_text(empty_pen(writer).out, writer->format->escaping, symbol->parts[column->op->symbol_part]);
    return put_written(column, line, to);
}

static NEVER_INLINE char *put_escaped(const struct column *column, struct line *line, char *to,
                                      const uint8_t *text, size_t size)
{
    escape_add(empty_pen(column->writer).out, column->writer->format->escaping, text,
               text_length(text, size, 1));
    return put_written(column, line, to);
}

/* Copies one vector, and gives the index of its first byte that is zero or may need an escape. */
static ALWAYS_INLINE size_t copy_plain(char *to, const uint8_t *text, enum escaping escaping)
{
    byte_vector bytes = vector_load(text);
    memcpy(to, &bytes, sizeof bytes);
    return vector_first(escape_candidates(escaping, bytes));
}

/* The same for two, which spares most strings a branch on their length. */
static ALWAYS_INLINE size_t copy_more_plain(char *to, const uint8_t *text, enum escaping escaping)
{
    size_t first = copy_plain(to, text, escaping),
           second = copy_plain(to + SCAN_WIDTH, text + SCAN_WIDTH, escaping);
    return first + (second & (0 - first / SCAN_WIDTH));
}

static ALWAYS_INLINE bool starts_oddly(const uint8_t *text, enum escaping escaping)
{
    return escaping == ESCAPE_CSV && (csv_starts_formula(*text) || *text == ' ');
}

/* Copies while it looks for the end, and starts again the slow way at anything that needs an escape. */
static ALWAYS_INLINE char *put_string(const struct column *column, const struct op *op, struct line *line,
                                      char *to, const uint8_t *text, size_t size, enum escaping escaping)
{
    to = make_room(column, op, line, to, size);
    if (UNLIKELY(!to))
        return NULL;
    if (starts_oddly(text, escaping))
        return put_escaped(column, line, to, text, size);
    for (size_t done = 0;; done += SCAN_SHORT) {
        size_t plain = done + copy_more_plain(to + done, text + done, escaping);
        if (plain >= size)
            return to + size;
        if (plain < done + SCAN_SHORT)
            return text[plain] ? put_escaped(column, line, to, text, size) : to + plain;
    }
}

/* Every op has room for a short string. */
static ALWAYS_INLINE char *put_fixed_string(const struct column *column, const struct op *op,
                                            struct line *line, char *to, size_t size, enum escaping escaping)
{
    const uint8_t *text = line->byte + (line->bit + op->locator.place.offset) / 8;
    size_t plain = size <= SCAN_WIDTH ? copy_plain(to, text, escaping) : 0;
    if (size <= SCAN_WIDTH && !starts_oddly(text, escaping) && LIKELY((plain >= size) | !text[plain]))
        return to + MIN(plain, size);
    return put_string(column, op, line, to, text, size, escaping);
}

/* It moves the line past the string, whose zero the walk has found. */
static ALWAYS_INLINE char *follow_string(const struct column *column, const struct op *op, struct line *line,
                                         char *to, enum escaping escaping)
{
    const uint8_t *text = line->byte + op->step->skip / 8;
    size_t size = copy_more_plain(to, text, escaping);
    bool is_plain = LIKELY(!text[size]) && !starts_oddly(text, escaping);
    size += is_plain ? 0 : strlen((const char *)text + size);
    line->byte = text + size + 1;
    return is_plain ? to + size : put_string(column, op, line, to, text, size, escaping);
}

static ALWAYS_INLINE struct value follow_sequence(const struct op *op, struct line *line)
{
    const struct step *step = op->step;
    const struct value array = { op->locator.cls, line->byte, step->skip,
                                 field_read(step->source, line->byte, step->source_place.offset), NULL };
    line->byte += (step->skip + array.count * step->stride) / 8;
    return array;
}

static ALWAYS_INLINE char *put_decimal(char *to, const struct field_class *cls, const uint8_t *base,
                                       uint64_t position)
{
    uint64_t number = field_read(cls, base, position);
    return cls->is_signed ? put_i64_quickly(to, (int64_t)number) : put_u64_quickly(to, number);
}

static ALWAYS_INLINE char *put_index(char *to, uint64_t index)
{
    store_le64(to, load_le64("[0] =  ") + (index << 8));
    if (LIKELY(index < 10))
        return to + 6;
    to = put_u64(to + 1, index);
    memcpy(to, "] = ", 5);
    return to + 4;
}

static ALWAYS_INLINE char *put_numbers(const struct column *column, const struct op *op, struct line *line,
                                       char *to, bool is_text)
{
    const struct value array =
        column->has_marks || !op->step ? planned_value(line, op) : follow_sequence(op, line);
    const struct field_class *element = field_element(array.cls);
    const uint64_t stride = field_stride(element), mask = low_mask(element->bits);
    const bool is_usual = field_takes_one_load(element) && !element->is_signed;
    memcpy(to, "[ ", 3);
    to += is_text ? 2 : 1;
    for (uint64_t i = 0, position = array.position; i < array.count; i++, position += stride) {
        to = make_room(column, op, line, to, (size_t)2 * NUMBER_ROOM);
        if (UNLIKELY(!to))
            return NULL;
        to = is_text && op->has_indexes ? put_index(to, i) : to;
        if (is_text && op->is_hex)
            to = put_hex_quickly((char *)memcpy(to, "0x", 3) + 2, load_from_bit(array.base, position) & mask);
        else if (is_usual)
            to = put_u64_quickly(to, load_from_bit(array.base, position) & mask);
        else
            to = put_decimal(to, element, array.base, position);
        memcpy(to, ", ", 3);
        to += is_text ? 2 : 1;
    }
    to -= array.count != 0;
    if (is_text)
        to[-1] = ' ';
    *to = ']';
    return to + 1;
}

static ALWAYS_INLINE char *put_float(const struct column *column, const struct op *op, struct line *line,
                                     char *to, uint64_t bits, bool is_general)
{
    bool is_double = !op->spare_bits;
    double number = is_double ? double_from_bits(bits) : float_from_bits(bits);
    if (is_general)
        return put_double_general(to, number);
    if (UNLIKELY(!isfinite(number)))
        return put_value(column, line, to);
    return is_double ? put_double_shortest(to, number) : put_float_shortest(to, (float)number);
}

/* A number that one load reads, in the high bits of a word. */
static ALWAYS_INLINE uint64_t load_high(const struct line *line, const struct op *op, bool has_odd_bits)
{
    const uint32_t offset = op->locator.place.offset;
    return has_odd_bits ? load_from_bit(line->byte, line->bit + offset) << op->spare_bits
                        : load_le64(line->byte + offset / 8) << (op->spare_bits - offset % 8);
}

static ALWAYS_INLINE uint64_t load_any(const struct line *line, const struct op *op, bool takes_one_load)
{
    if (takes_one_load)
        return load_high(line, op, false) >> op->spare_bits;
    return field_read(op->locator.cls, line->byte, line->bit + op->locator.place.offset);
}

/* What does not change from line to line of a column. Text may alias anything, so only copies can stay in
 * registers. */
struct op_copy {
    struct op op;
    bool has_odd_bits;
    bool takes_one_load; /* And has no sign to extend. */
    size_t length;
};

static ALWAYS_INLINE char *put_field(const struct column *column, const struct op_copy *copy,
                                     struct line *line, char *to, enum op_kind kind, enum escaping escaping)
{
    const struct op *op = &copy->op;
    const struct mark *mark;
    switch (kind) {
    case OP_SMALL:
        return put_up_to_3_digits(to, load_high(line, op, copy->has_odd_bits) >> op->spare_bits);
    case OP_UNSIGNED:
        return put_u64_quickly(to, load_high(line, op, copy->has_odd_bits) >> op->spare_bits);
    case OP_SIGNED:
        return put_i64_quickly(to, (int64_t)load_high(line, op, copy->has_odd_bits) >> op->spare_bits);
    case OP_HEX:
        return put_hex_quickly(to, load_high(line, op, copy->has_odd_bits) >> op->spare_bits);
    case OP_DECIMAL:
        return put_decimal(to, op->locator.cls, line->byte, line->bit + op->locator.place.offset);
    case OP_GENERAL_FLOAT:
    case OP_SHORTEST_FLOAT:
        return put_float(column, op, line, to, load_any(line, op, copy->takes_one_load),
                         kind == OP_GENERAL_FLOAT);
    case OP_MEMO:
        return put_memo(column, op, line, to, load_any(line, op, copy->takes_one_load));
    case OP_FIXED_STRING:
        return put_fixed_string(column, op, line, to, copy->length, escaping);
    case OP_MARKED_STRING:
        if (!column->has_marks)
            return follow_string(column, op, line, to, escaping);
        mark = &line->marks[op->locator.place.mark];
        return put_string(column, op, line, to, line->event->packet->base + mark->start / 8,
                          (size_t)mark->count, escaping);
    case OP_NUMBERS:
        return put_numbers(column, op, line, to, escaping == ESCAPE_TEXT);
    case OP_PACKET:
        return put_kept(column, op, line, to, *line->packet);
    case OP_CONTEXT:
        return put_kept(column, op, line, to, line_text(line->context));
    case OP_SYMBOL:
        return put_symbol(column, line, to);
    case OP_PROCESS:
        return put_process(column, line, to);
    case OP_TRACE_TITLE:
        return put_title(column, line, to);
    case OP_LITERAL:
        return to;
    default:
        return put_value(column, line, to);
    }
}

static ALWAYS_INLINE bool may_need_memory(enum op_kind kind)
{
    return kind != OP_SMALL && kind != OP_UNSIGNED && kind != OP_SIGNED && kind != OP_HEX &&
           kind != OP_LITERAL;
}

/* `kind` is the op's. Where it is a constant, the loop has no switch. */
static ALWAYS_INLINE bool fill_column(const struct column *column, enum op_kind kind, bool has_odd_bits,
                                      enum escaping escaping)
{
    const struct field_class *cls = column->op->locator.cls;
    const bool reads_bits = kind == OP_MEMO || kind == OP_GENERAL_FLOAT || kind == OP_SHORTEST_FLOAT;
    const struct op_copy copy = { *column->op, has_odd_bits,
                                  reads_bits && !has_odd_bits && field_takes_one_load(cls) && !cls->is_signed,
                                  kind == OP_FIXED_STRING ? (size_t)cls->length : 0 };
    struct line *line = column->lines;
    do {
        char *to = line->to;
        put_step(to, copy.op.before.text);
        to = put_field(column, &copy, line, to + copy.op.before.size, kind, escaping);
        if (may_need_memory(kind) && UNLIKELY(!to))
            return false;
        line->to = to;
    } while ((line = line->next) != NULL);
    return true;
}

static ALWAYS_INLINE bool run_op(const struct column *column, enum escaping escaping)
{
    switch (column->has_odd_bits ? OP_VALUE : column->op->kind) {
    case OP_SMALL:
        return fill_column(column, OP_SMALL, false, escaping);
    case OP_UNSIGNED:
        return fill_column(column, OP_UNSIGNED, false, escaping);
    case OP_SIGNED:
        return fill_column(column, OP_SIGNED, false, escaping);
    case OP_HEX:
        return fill_column(column, OP_HEX, false, escaping);
    case OP_GENERAL_FLOAT:
        return fill_column(column, OP_GENERAL_FLOAT, false, escaping);
    case OP_SHORTEST_FLOAT:
        return fill_column(column, OP_SHORTEST_FLOAT, false, escaping);
    case OP_MEMO:
        return fill_column(column, OP_MEMO, false, escaping);
    case OP_FIXED_STRING:
        return fill_column(column, OP_FIXED_STRING, false, escaping);
    case OP_MARKED_STRING:
        return fill_column(column, OP_MARKED_STRING, false, escaping);
    case OP_NUMBERS:
        return fill_column(column, OP_NUMBERS, false, escaping);
    case OP_LITERAL:
        return fill_column(column, OP_LITERAL, false, escaping);
    default:
        return fill_column(column, column->op->kind, true, escaping);
    }
}

/* Runs the plan for each line, and moves those at which it gives up to the other list. */
static ALWAYS_INLINE bool find_marks(struct column *column, struct line **refused)
{
    const size_t size = column->template->mark_count * sizeof(struct mark);
    for (struct line **link = &column->lines, *line; (line = *link) != NULL;) {
        struct mark *marks = (void *)line_writer_take(column->writer, size);
        if (UNLIKELY(!marks))
            return false;
        const runnel_event *event = line->event;
        const uint64_t limit = event->packet->limit;
        line->marks = marks;
        if (LIKELY(plan_run(event->plan, event->packet->base, event->body, limit, marks) <= limit)) {
            link = &line->next;
            continue;
        }
        *link = line->next;
        line->next = *refused;
        *refused = line;
    }
    return true;
}

static void go_to_mark(struct column *column, uint32_t mark)
{
    uint64_t bits = 0;
    for (struct line *line = column->lines; line; line = line->next) {
        const uint64_t end = line->marks[mark].end;
        line->byte = line->event->packet->base + end / 8;
        bits |= line->bit = end % 8;
    }
    column->has_odd_bits = bits != 0;
}

static ALWAYS_INLINE bool run_ops(struct column *column, enum escaping escaping)
{
    const struct template *template = column->template;
    uint32_t mark = 0;
    for (size_t i = 0; i < template->op_count; i++) {
        const struct op *op = column->op = &template->ops[i];
        if (column->has_marks && op_counts_from_mark(op) && op->locator.place.mark != mark)
            go_to_mark(column, mark = op->locator.place.mark);
        if (!run_op(column, escaping))
            return false;
    }
    return true;
}

static ALWAYS_INLINE bool write_lines(struct line_writer *writer, struct template *template,
                                      struct line **refused, enum escaping escaping)
{
    const bool needs_marks = template->mark_count > 1 && (!template->follows_steps || writer->has_odd_bits);
    while (template->waiting) {
        struct column column = {
            writer, template, NULL, template->waiting, writer->has_odd_bits, needs_marks
        };
        template->waiting = template->needs_whole_events ? column.lines->next : NULL;
        if (template->waiting)
            column.lines->next = NULL;
        if ((needs_marks && !find_marks(&column, refused)) || (column.lines && !run_ops(&column, escaping)))
            return false;
    }
    return true;
}

static ALWAYS_INLINE bool write_in_format(struct line_writer *writer, struct template *template,
                                          struct line **refused)
{
    switch (writer->format->escaping) {
    case ESCAPE_TEXT:
        return write_lines(writer, template, refused, ESCAPE_TEXT);
    case ESCAPE_JSON:
        return write_lines(writer, template, refused, ESCAPE_JSON);
    default:
        return write_lines(writer, template, refused, ESCAPE_CSV);
    }
}

static FOR_NEWER_CPU bool write_on_newer_cpu(struct line_writer *writer, struct template *template,
                                             struct line **refused)
{
    return write_in_format(writer, template, refused);
}

bool lines_write(struct line_writer *writer, struct template *template, struct line **refused)
{
    return writer->has_newer_cpu ? write_on_newer_cpu(writer, template, refused)
                                 : write_in_format(writer, template, refused);
}
