#include "output/arrow/column.h"

#include <stdlib.h>

/* What an exported array owns. */
struct holding {
    const void *buffers[3];
    struct dictionary *dictionary;
    struct ArrowArray nodes[]; /* Its children or its dictionary; then pointers to them. */
};

static bool has_offsets(const struct shape *shape)
{
    return shape->kind >= SHAPE_TEXT && shape->kind <= SHAPE_LIST;
}

/* A batch is likely to be as large as the last one. */
static bool start_batch(struct column *column, runnel_error *err)
{
    const uint32_t zero = 0;
    buffer_reserve(&column->values, column->last_values_size);
    if (column->shape->kind == SHAPE_TEXT || column->shape->kind == SHAPE_BYTES)
        buffer_reserve(&column->bytes, column->last_bytes_size + column->last_bytes_size / 16);
    if (has_offsets(column->shape))
        buffer_add(&column->values, &zero, sizeof zero);
    return buffer_check(&column->values, err) && buffer_check(&column->bytes, err);
}

bool column_init(struct column *column, const struct shape *shape, runnel_error *err)
{
    *column = (struct column){ .shape = shape };
    if (shape->kind == SHAPE_DICTIONARY && !(column->cache = calloc(1, sizeof *column->cache)))
        return fail_memory(err);
    if (shape->child_count && !(column->children = calloc(shape->child_count, sizeof *column->children)))
        return fail_memory(err);
    for (size_t i = 0; i < shape->child_count; i++)
        if (!column_init(&column->children[i], shape->children[i], err))
            return false;
    return start_batch(column, err);
}

static void forget_added_labels(struct label_cache *cache)
{
    dictionary_release(cache->added.dictionary);
    arena_free(&cache->arena);
    memset(cache, 0, sizeof *cache);
}

void column_free(struct column *column)
{
    for (size_t i = 0; column->children && i < column->shape->child_count; i++)
        column_free(&column->children[i]);
    if (column->cache)
        forget_added_labels(column->cache);
    free(column->cache);
    free(column->children);
    buffer_free(&column->nulls);
    buffer_free(&column->values);
    buffer_free(&column->bytes);
    *column = (struct column){ 0 };
}

static bool grow_zeroed(struct buffer *buffer, size_t size)
{
    char *to = buffer_reserve(buffer, size - buffer->size);
    if (!to)
        return false;
    memset(to, 0, size - buffer->size);
    buffer->size = size;
    return true;
}

static void set_bits(uint8_t *bytes, size_t first, size_t end)
{
    for (; first < end && first % 8; first++)
        bytes[first / 8] |= (uint8_t)(1U << first % 8);
    for (; first < end && end % 8; end--)
        bytes[(end - 1) / 8] |= (uint8_t)(1U << (end - 1) % 8);
    if (first < end)
        memset(bytes + first / 8, 0xff, (end - first) / 8);
}

void column_set_null(struct column *column, size_t row)
{
    column->null_count++;
    if (row / 8 < column->nulls.size || grow_zeroed(&column->nulls, (column->length + 7) / 8))
        column->nulls.data[row / 8] = (char)(column->nulls.data[row / 8] | 1 << row % 8);
}

void column_pad(struct column *column, size_t length)
{
    size_t first = column->length, count = length - first;
    struct buffer *values = &column->values;
    column->null_count += count;
    column->length = length;
    if (!count || column->shape->kind == SHAPE_NULL || values->exhausted ||
        !grow_zeroed(&column->nulls, (length + 7) / 8) ||
        !grow_zeroed(values, values->size + count * column->shape->width))
        return;
    set_bits((uint8_t *)column->nulls.data, first, length);
    uint32_t *ends = (uint32_t *)values->data;
    for (size_t row = first; has_offsets(column->shape) && row < length; row++)
        ends[row + 1] = ends[first];
}

uint32_t column_label_index(struct column *column, const char *text)
{
    struct label_cache *cache = column->cache;
    const struct labels *known = &column->shape->labels;
    uint32_t index = NO_LABEL;
    if (!text || labels_find(known, text, &index))
        return index;
    runnel_error err;
    err.code = RUNNEL_OK;
    if (!cache->added.dictionary)
        cache->added.dictionary = dictionary_new(known->dictionary, &err);
    if (failed(&err) || !labels_add(&cache->added, &cache->arena, text, &index, &err))
        column->values.exhausted = true;
    return index;
}

void column_add_name(struct column *column, size_t row, size_t count, const char *name)
{
    if (!name)
        return;
    struct recent_label *recent = column_recent(column, name, 0);
    if (recent->owner != name)
        *recent = (struct recent_label){ name, 0, column_label_index(column, name) };
    uint32_t *to = column_extend(column, row, count), index = recent->index;
    for (size_t i = 0; to && i < count; i++)
        to[i] = index;
}

size_t column_size(const struct column *column)
{
    size_t size = column->values.size + column->bytes.size;
    for (size_t i = 0; i < column->shape->child_count; i++)
        size += column_size(&column->children[i]);
    return size;
}

const struct column *column_with_misfits(const struct column *column)
{
    const struct column *found = column->misfits ? column : NULL;
    for (size_t i = 0; !found && i < column->shape->child_count; i++)
        found = column_with_misfits(&column->children[i]);
    return found;
}

static void release(struct ArrowArray *array)
{
    struct holding *holding = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    if (array->dictionary && array->dictionary->release)
        array->dictionary->release(array->dictionary);
    for (size_t i = 0; !holding->dictionary && i < COUNT_OF(holding->buffers); i++)
        free((void *)holding->buffers[i]);
    dictionary_release(holding->dictionary);
    free(holding);
    array->release = NULL;
}

static struct holding *begin_array(struct ArrowArray *array, size_t node_count, runnel_error *err)
{
    struct holding *holding = calloc(1, sizeof *holding + node_count * (sizeof *array + sizeof(void *)));
    *array = (struct ArrowArray){ 0 };
    if (!holding) {
        fail_memory(err);
        return NULL;
    }
    array->buffers = holding->buffers;
    array->children = (struct ArrowArray **)(holding->nodes + node_count);
    array->release = release;
    array->private_data = holding;
    return holding;
}

static bool export_dictionary(struct column *column, struct ArrowArray *array, runnel_error *err)
{
    struct holding *holding = begin_array(array, 0, err);
    if (!holding)
        return false;
    struct dictionary *added = column->cache->added.dictionary;
    holding->dictionary = dictionary_share(added ? added : column->shape->labels.dictionary);
    holding->buffers[1] = holding->dictionary->offsets.data;
    holding->buffers[2] = holding->dictionary->bytes.data;
    array->length = holding->dictionary->count;
    array->n_buffers = 3;
    if (added)
        forget_added_labels(column->cache);
    return true;
}

static void *take(struct buffer *buffer, runnel_error *err)
{
    char *data = buffer->data;
    if (buffer->capacity - buffer->size > buffer->size / 8 + 256) {
        char *smaller = realloc(data, buffer->size + 1);
        data = smaller || fail_memory(err) ? smaller : data;
    }
    *buffer = (struct buffer){ 0 };
    return data;
}

static void pack_booleans(struct buffer *values)
{
    uint8_t *bytes = (uint8_t *)values->data;
    for (size_t row = 0; row < values->size; row++)
        bytes[row / 8] = (uint8_t)(row % 8 ? bytes[row / 8] | bytes[row] << row % 8 : bytes[row]);
    values->size = (values->size + 7) / 8;
}

static bool move_buffers(struct column *column, struct ArrowArray *array, runnel_error *err)
{
    enum shape_kind kind = column->shape->kind;
    array->length = (int64_t)column->length;
    array->null_count = (int64_t)column->null_count;
    array->n_buffers = kind == SHAPE_NULL ? 0 : kind == SHAPE_STRUCT ? 1 : column->bytes.data ? 3 : 2;
    column->last_values_size = column->values.size;
    column->last_bytes_size = column->bytes.size;
    for (size_t i = 0; i < column->nulls.size; i++)
        column->nulls.data[i] = (char)~column->nulls.data[i];
    if (kind == SHAPE_BOOLEAN)
        pack_booleans(&column->values);
    array->buffers[0] = take(&column->nulls, err);
    array->buffers[1] = take(&column->values, err);
    array->buffers[2] = take(&column->bytes, err);
    column->length = column->null_count = column->misfits = 0;
    return !failed(err) && start_batch(column, err);
}

static bool can_export(struct column *column, runnel_error *err)
{
    if (column->nulls.size)
        grow_zeroed(&column->nulls, (column->length + 7) / 8);
    if (MAX(column->length, column->bytes.size) > INT32_MAX)
        return fail(err, RUNNEL_LIMIT, "the column \"%s\" is past Arrow's limit of 2 GiB in one batch",
                    column->shape->name);
    return buffer_check(&column->nulls, err) && buffer_check(&column->values, err) &&
           buffer_check(&column->bytes, err);
}

bool column_export(struct column *column, size_t length, struct ArrowArray *array, runnel_error *err)
{
    const struct shape *shape = column->shape;
    struct holding *holding = begin_array(array, shape->child_count + 1, err);
    if (!holding)
        return false;
    column_pad(column, length);
    bool ok = can_export(column, err);
    if (ok && shape->kind == SHAPE_DICTIONARY)
        ok = export_dictionary(column, array->dictionary = holding->nodes, err);
    for (size_t i = 0; ok && i < shape->child_count; i++, array->n_children++) {
        struct column *child = &column->children[i];
        array->children[i] = &holding->nodes[i];
        ok =
            column_export(child, shape->kind == SHAPE_LIST ? child->length : length, array->children[i], err);
    }
    if (ok && move_buffers(column, array, err))
        return true;
    release(array);
    return false;
}
