#include "output/arrow/cell.h"

#include "table/labels.h"
#include "table/values.h"

void cell_add_long_text(struct buffer *out, const uint8_t *text, size_t most)
{
    size_t plain = 0;
    for (unsigned step = SCAN_WIDTH; step == SCAN_WIDTH && plain < most; plain += step)
        step = vector_first(vector_load(text + plain) <= 0);
    plain = MIN(plain, most);
    buffer_add(out, text, plain);
    if (plain < most && text[plain])
        add_valid_text(out, text + plain, text_length(text + plain, most - plain, 1));
}

static NEVER_INLINE uint32_t find_label(struct column *column, const struct value *value,
                                        struct buffer *scratch)
{
    scratch->size = 0;
    return column_label_index(column, add_joined_labels(scratch, value) ? buffer_text(scratch) : NULL);
}

static void add_label(struct column *column, size_t row, const struct value *value, struct buffer *scratch)
{
    const struct field_class *cls = value->cls;
    if (!field_is_narrow(cls)) {
        column_add_label(column, row, find_label(column, value, scratch));
        return;
    }
    uint64_t number = field_read(cls, value->base, value->position);
    struct recent_label *recent = column_recent(column, cls, number);
    if (recent->owner != cls || recent->number != number)
        *recent = (struct recent_label){ cls, number, find_label(column, value, scratch) };
    column_add_label(column, row, recent->index);
}

static void add_text(struct column *column, size_t row, const struct route *route, const struct value *value,
                     struct buffer *scratch)
{
    size_t size;
    if (field_is_text(value->cls)) {
        const uint8_t *text = value_text(value, scratch, &size);
        cell_add_text(&column->bytes, text, size);
    } else if (!route->has_labels || !value->cls->mapping_count) {
        json_add_value(&(struct pen){ &column->bytes, scratch, .style = NULL }, value);
    } else {
        scratch->size = 0;
        if (!add_joined_labels(scratch, value))
            return;
        add_valid_text(&column->bytes, buffer_text(scratch), scratch->exhausted ? 0 : scratch->size);
    }
    column_end_row(column, row, column->bytes.size);
}

static void add_integer(struct column *column, size_t row, const struct value *value)
{
    uint64_t word;
    int64_t number;
    if (field_is_boolean(value->cls)) {
        word = value_is_true(value);
    } else if (value_i64(value, &number)) {
        word = (uint64_t)number;
    } else if (column->shape->is_signed || !value_u64(value, &word)) {
        column->misfits++;
        return;
    }
    void *to = column_extend(column, row, 1);
    if (to)
        word_store(to, 0, column->shape->width, word);
}

static NEVER_INLINE void add_wide_integer(struct column *column, size_t row, const struct value *value)
{
    struct value_words room;
    const struct integer number =
        field_is_boolean(value->cls) ? integer_from_u64(value_is_true(value)) : value_integer(value, &room);
    uint64_t low = number.low, high = integer_word(&number, 1);
    /* 38 digits hold a little more than 2^126, which is the magnitude of the least signed 127-bit number. */
    if (number.high_count > 1 || high > UINT64_C(1) << 62) {
        column->misfits++;
        return;
    }
    uint64_t *to = column_extend(column, row, 1);
    if (!to)
        return;
    to[HOST_IS_BIG_ENDIAN] = number.negative ? 0 - low : low;
    to[!HOST_IS_BIG_ENDIAN] = number.negative ? ~high + !low : high;
}

static void add_float(struct column *column, size_t row, const struct value *value)
{
    int64_t whole = 0;
    bool is_whole = value->cls->kind != FIELD_FLOAT && value_i64(value, &whole);
    double number = is_whole ? (double)whole : value_double(value);
    void *to = column_extend(column, row, 1);
    if (to && column->shape->width == 4)
        *(float *)to = (float)number;
    else if (to)
        *(double *)to = number;
}

static void add_words(struct column *column, size_t row, const struct value *array)
{
    const struct field_class *element = field_element(array->cls);
    const struct word_form form = word_form_of(element);
    const uint64_t stride = field_stride(element);
    const unsigned width = column->shape->width;
    const size_t count = (size_t)array->count;
    void *to = column_extend(column, row, count);
    if (!to)
        return;
    if (stride == form.bits && stride == width * UINT64_C(8) && array->position % 8 == 0 &&
        (width == 1 || form.big_endian == HOST_IS_BIG_ENDIAN)) {
        memcpy(to, value_bytes(array), count * width);
        return;
    }
    for (size_t i = 0; i < count; i++)
        word_store(to, i, width, word_read(form, array->base, array->position + i * stride));
}

static void add_list(struct column *column, size_t row, const struct route *route, const struct value *value,
                     struct buffer *scratch)
{
    struct column *elements = column->children;
    size_t first = elements->length;
    if (value->count > MIN(INT32_MAX, SIZE_MAX / 32) - MIN(first, SIZE_MAX / 32)) {
        column->misfits++;
        return;
    }
    if (!value->children && cell_is_word(field_element(value->cls), elements->shape)) {
        add_words(elements, first, value);
    } else {
        for (size_t i = 0; i < value->count; i++) {
            const struct value element = value_child(value, i);
            cell_add(elements, first + i, route->children, &element, scratch);
        }
        column_pad(elements, first + (size_t)value->count);
    }
    column_end_row(column, row, elements->length);
}

/* A variant is a structure of its options, all null but one. */
static void add_members(struct column *column, size_t row, const struct route *route,
                        const struct value *value, struct buffer *scratch)
{
    bool is_variant = value->cls->kind == FIELD_VARIANT;
    column_extend(column, row, 1);
    for (size_t i = 0; i < route->child_count; i++) {
        const struct route *child = &route->children[i];
        const struct value member = value_child(value, is_variant ? 0 : child->member);
        if (!is_variant || member.cls == child->cls)
            cell_add(&column->children[child->shape->position], row, child, &member, scratch);
    }
}

void cell_add(struct column *column, size_t row, const struct route *route, const struct value *value,
              struct buffer *scratch)
{
    while (value->cls->kind == FIELD_OPTIONAL && value->count && value->children)
        value = value->children;
    if (value->cls->kind == FIELD_OPTIONAL || value->cls->kind == FIELD_NULL)
        return;
    switch (column->shape->kind) {
    case SHAPE_BOOLEAN:
    case SHAPE_INTEGER:
        add_integer(column, row, value);
        break;
    case SHAPE_DECIMAL:
        add_wide_integer(column, row, value);
        break;
    case SHAPE_FLOAT:
        add_float(column, row, value);
        break;
    case SHAPE_DICTIONARY:
        add_label(column, row, value, scratch);
        break;
    case SHAPE_TEXT:
        add_text(column, row, route, value, scratch);
        break;
    case SHAPE_BYTES:
        buffer_add(&column->bytes, value_bytes(value), (size_t)value->count);
        column_end_row(column, row, column->bytes.size);
        break;
    case SHAPE_LIST:
        add_list(column, row, route, value, scratch);
        break;
    case SHAPE_STRUCT:
        add_members(column, row, route, value, scratch);
        break;
    default:
        break;
    }
}
