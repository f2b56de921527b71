#include "output/reports/dump.h"

#include <inttypes.h>

enum { ROW_BYTES = 8, MOST_ROWS = 4, LINE_BYTES = 16, BYTES_COLUMN = 27 };

void dump_add_titles(struct buffer *out)
{
    buffer_printf(out, "%10s %8s %5s  %-24s %s\n", "byte", "bit", "width", "raw bytes", "field");
}

static void add_raw(struct buffer *out, const uint8_t *bytes, uint64_t count)
{
    for (uint64_t i = 0; i < MIN(count, ROW_BYTES); i++)
        buffer_printf(out, "%s%02x", i ? " " : "", bytes[i]);
}

/* Starts a row, up to the field's name. */
static void begin_row(struct dump *dump, const uint8_t *base, uint64_t start, uint64_t end)
{
    struct buffer *out = dump->pen.out;
    uint64_t count = end > start ? (end + 7) / 8 - start / 8 : 0;
    buffer_printf(out, "%10" PRIu64 " %8" PRIu64 " %5" PRIu64 "  ", dump->offset + start / 8, start,
                  end - start);
    size_t before = out->size;
    add_raw(out, base + start / 8, count);
    buffer_printf(out, "%*s", 3 * ROW_BYTES + 1 - (int)(out->size - before), "");
}

static void end_row(struct dump *dump, const uint8_t *base, uint64_t start, uint64_t end)
{
    struct buffer *out = dump->pen.out;
    uint64_t count = (end + 7) / 8 - start / 8;
    for (uint64_t done = ROW_BYTES; done < MIN(count, (uint64_t)ROW_BYTES * MOST_ROWS); done += ROW_BYTES) {
        buffer_printf(out, "\n%*s", BYTES_COLUMN, "");
        add_raw(out, base + start / 8 + done, count - done);
    }
    buffer_add_text(out, count > (uint64_t)ROW_BYTES * MOST_ROWS ? " ...\n" : "\n");
    dump->position = end;
}

static void add_padding(struct dump *dump, const uint8_t *base, uint64_t end)
{
    uint64_t start = dump->position;
    if (end <= start)
        return;
    begin_row(dump, base, start, end);
    buffer_add_text(dump->pen.out, "(padding)");
    end_row(dump, base, start, end);
}

static uint64_t leaf_bits(const struct value *value)
{
    const struct field_class *cls = value->cls;
    if (cls->kind == FIELD_ARRAY)
        return field_array_bits(field_element(cls), value->count);
    if (cls->fixed_bits != FIELD_SIZE_VARIES)
        return cls->fixed_bits;
    if (cls->member_count)
        return 0;
    bool is_terminated = cls->kind == FIELD_STRING && cls->length_kind == LENGTH_TERMINATED;
    return multiply_saturating(
        add_saturating(value->count, is_terminated ? encoding_unit_bytes(cls->encoding) : 0), 8);
}

static void add_value(struct dump *dump, const struct value *value)
{
    /* JSON is the shorter for an array of bytes. */
    if (value->cls->kind == FIELD_ARRAY)
        json_add_value(&dump->pen, value);
    else if (value->cls->kind == FIELD_FLOAT)
        add_float_shortest(dump->pen.out, value, "");
    else if (value->cls->roles & ROLE_MAGIC)
        buffer_printf(dump->pen.out, "0x%08" PRIX64, field_read(value->cls, value->base, value->position));
    else
        text_add_value(&dump->pen, value);
}

/* False if the data ends in it. */
static bool add_leaf(struct dump *dump, const struct value *value)
{
    const struct decoder *decoder = dump->decoder;
    uint64_t start = MIN(value->position, decoder->limit),
             end = add_saturating(value->position, leaf_bits(value));
    bool is_at_fault = value->cls == decoder->fault_class && value->position == decoder->fault_position;
    bool is_whole = end <= decoder->limit && !(is_at_fault && value->cls->fixed_bits == FIELD_SIZE_VARIES);
    end = MIN(end, decoder->limit);
    add_padding(dump, value->base, start);
    begin_row(dump, value->base, start, end);
    escape_add_name(dump->pen.out, dump->path.size ? buffer_text(&dump->path) : "(all of it)");
    buffer_add_text(dump->pen.out, is_whole ? " = " : "  <- cannot be decoded");
    if (is_whole)
        add_value(dump, value);
    end_row(dump, value->base, start, end);
    return is_whole;
}

static bool is_leaf(const struct value *value)
{
    const struct field_class *cls = value->cls;
    const struct field_class *element = cls->kind == FIELD_ARRAY ? field_element(cls) : NULL;
    if (element && element->kind == FIELD_INTEGER && element->bits == 8 && !element->mapping_count)
        return true;
    return !cls->member_count || (!value->count && (!element || element->fixed_bits != FIELD_SIZE_VARIES));
}

static void add_step(struct buffer *path, const struct value *parent, const struct value *child,
                     uint64_t index)
{
    if (parent->cls->kind == FIELD_ARRAY) {
        buffer_printf(path, "[%" PRIu64 "]", index);
    } else if (parent->cls->kind != FIELD_OPTIONAL) {
        const struct member *member =
            parent->cls->kind == FIELD_VARIANT ? field_own_member(child->cls) : &parent->cls->members[index];
        buffer_printf(path, "%s%s", path->size ? "." : "", member->name ? member->name : "(no name)");
    }
}

static bool add_inline_length(struct dump *dump, const struct field_class *cls, const uint8_t *base)
{
    const struct value length = value_at(cls->inline_length, base, align_up(dump->position, cls->alignment));
    size_t size = dump->path.size;
    buffer_add_text(&dump->path, " (length)");
    bool ok = add_leaf(dump, &length);
    dump->path.size = size;
    return ok;
}

static bool add_field(struct dump *dump, const struct value *value)
{
    const struct field_class *length = value->cls->inline_length;
    if (length && field_has_fixed_bits(length) && !add_inline_length(dump, value->cls, value->base))
        return false;
    if (is_leaf(value))
        return add_leaf(dump, value);
    size_t size = dump->path.size;
    bool ok = true;
    for (uint64_t i = 0; ok && i < MIN(value->count, dump->decoder->limit + LIMIT_EMPTY_ELEMENTS); i++) {
        const struct value child = value_child(value, i);
        if (value->cls->kind == FIELD_UNION)
            dump->position = value->position;
        add_step(&dump->path, value, &child, i);
        ok = add_field(dump, &child) && (child.cls->fixed_bits || i < LIMIT_EMPTY_ELEMENTS);
        dump->path.size = size;
    }
    return ok;
}

void dump_scopes(struct dump *dump, enum scope first, enum scope last)
{
    for (enum scope scope = first; scope <= last; scope++) {
        const struct value *root = &dump->decoder->scopes[scope];
        if (!root->cls || !root->cls->member_count)
            continue;
        buffer_printf(dump->pen.out, "  %s\n", scope_name(scope));
        dump->path.size = 0;
        add_field(dump, root);
    }
    dump->pen.out->exhausted |= dump->path.exhausted;
}

void dump_bytes(struct buffer *out, uint64_t offset, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += LINE_BYTES) {
        size_t count = MIN(size - done, (size_t)LINE_BYTES);
        buffer_printf(out, "%10" PRIu64 " ", offset + done);
        for (size_t i = done; i < done + count; i++)
            buffer_printf(out, " %02x", bytes[i]);
        buffer_printf(out, "%*s  ", (int)(3 * (LINE_BYTES - count)), "");
        for (size_t i = done; i < done + count; i++)
            buffer_add_char(out, bytes[i] >= 0x20 && bytes[i] < 0x7F ? (char)bytes[i] : '.');
        buffer_add_char(out, '\n');
    }
}
