/* A tracepoint's fields in the model, and its payload as those fields. */
#include "input/formats/tracepoint.h"

#include "base/bits.h"
#include "input/formats/declare.h"

struct declaring {
    const struct tracepoint *tracepoint;
    struct model *model;
    struct field_class *payload;
    runnel_error *err;
};

/* Returns the name that the member got, or NULL. */
static const char *add_member(const struct declaring *job, const char *wanted, struct field_class *cls)
{
    const char *name = cls ? wanted : NULL;
    for (unsigned repeat = 1; name && field_member(job->payload, name); repeat++) {
        if (repeat == 10) {
            error_set(job->err, RUNNEL_INVALID, "ten fields of the tracepoint are named \"%s\"", wanted);
            return NULL;
        }
        name = arena_printf(&job->model->arena, job->err, "%s_dupl_%u", wanted, repeat);
    }
    return name && declare_member(job->model, job->payload, name, cls, job->err) ? name : NULL;
}

static struct field_class *new_integer(const struct declaring *job, const struct tracepoint_field *field)
{
    const struct integer_type type = { field->element_size, field->is_signed, field->is_hexadecimal,
                                       job->tracepoint->abi.big_endian };
    struct field_class *cls = declare_integer(job->model, type, job->err);
    if (!cls)
        return NULL;
    cls->mappings = field->labels;
    cls->mapping_count = field->label_count;
    return cls;
}

static struct field_class *new_string(const struct declaring *job, const struct tracepoint_field *field)
{
    struct field_class *cls = declare_string(job->model, job->err);
    if (cls && field->place == PLACE_FIXED) {
        cls->length_kind = LENGTH_STATIC;
        cls->length = field->size;
    }
    return cls;
}

/* Adds the count of an array as a member, and returns its name, or NULL. */
static const char *add_count(const struct declaring *job, const char *array_name)
{
    const struct tracepoint_field count = { .element_size = sizeof(uint32_t) };
    return add_member(job, arena_printf(&job->model->arena, job->err, "%s_size", array_name),
                      new_integer(job, &count));
}

static struct field_class *new_array(const struct declaring *job, const struct tracepoint_field *field,
                                     const char *name)
{
    struct field_class *element = new_integer(job, field);
    if (field->place != PLACE_FIXED)
        return declare_sequence(job->model, element, add_count(job, name), job->err);
    return declare_array(job->model, element, field->size / field->element_size, job->err);
}

bool tracepoint_declare(const struct tracepoint *tracepoint, struct model *model, struct field_class *payload,
                        runnel_error *err)
{
    const struct declaring job = { tracepoint, model, payload, err };
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        /* perf writes names into TSDL as they are, and readers of TSDL drop one leading underscore. */
        const char *name = field->name + (field->name[0] == '_' && field->name[1]);
        struct field_class *cls = field->is_text    ? new_string(&job, field)
                                  : field->is_array ? new_array(&job, field, name)
                                                    : new_integer(&job, field);
        if (!add_member(&job, name, cls))
            return false;
    }
    return true;
}

size_t tracepoint_stack_depth(const struct tracepoint_field *field, const uint8_t *payload, size_t size)
{
    const size_t most = (size - field->offset) / field->element_size;
    for (size_t i = 0; i < most; i++) {
        uint64_t address =
            load_unsigned(payload + field->offset + i * field->element_size, field->element_size, false);
        if (!address || address == low_mask(field->element_size * 8))
            return i;
    }
    return most;
}

/* `*budget` is how many bytes such fields may still take, so that those which overlap cannot multiply. */
static uint8_t *move_varying(const struct tracepoint_field *field, bool big_endian, const uint8_t *payload,
                             size_t size, size_t *budget, uint8_t *to)
{
    size_t start = field->offset, length = size - start;
    if (field->place == PLACE_DATA_LOC || field->place == PLACE_REL_LOC) {
        uint32_t word = load_u32(payload + start, big_endian);
        start = (word & 0xFFFF) + (field->place == PLACE_REL_LOC ? start + sizeof word : 0);
        length = word >> 16;
    }
    if (length && (start > size || length > size - start))
        return NULL;
    const uint8_t *from = payload + MIN(start, size);
    size_t count = field->is_text ? strnlen((const char *)from, length) : length / field->element_size;
    if (field->place == PLACE_STACK && !field->is_text)
        count = tracepoint_stack_depth(field, payload, size);
    length = field->is_text ? count : count * field->element_size;
    if (length > *budget)
        return NULL;
    *budget -= length;
    if (field->is_text) {
        memcpy(to, from, length);
        to[length] = 0;
        return to + length + 1;
    }
    uint32_t stored = big_endian == HOST_IS_BIG_ENDIAN ? (uint32_t)count : __builtin_bswap32((uint32_t)count);
    memcpy(to, &stored, sizeof stored);
    memcpy(to + sizeof stored, from, length);
    return to + sizeof stored + length;
}

uint8_t *tracepoint_transcode(const struct tracepoint *tracepoint, const uint8_t *payload, size_t size,
                              uint8_t *to)
{
    if (UNLIKELY(size < tracepoint->least_size))
        return NULL;
    size_t budget = size;
    for (size_t i = 0; i < tracepoint->step_count && to; i++) {
        const struct tracepoint_field *step = &tracepoint->steps[i];
        if (LIKELY(step->place == PLACE_FIXED)) {
            memcpy(to, payload + step->offset, step->size);
            to += step->size;
        } else {
            to = move_varying(step, tracepoint->abi.big_endian, payload, size, &budget, to);
        }
    }
    return to;
}
