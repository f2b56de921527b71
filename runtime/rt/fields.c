#include "rt/fields.h"

#include <string.h>

static bool is_address(uint8_t type)
{
    return type == RUNNEL_RT_POINTER || type == RUNNEL_RT_STRING;
}

static bool is_integer(uint8_t type)
{
    return type < RUNNEL_RT_FLOAT;
}

static void apply_precision(struct payload *payload, struct stored_field *field, struct amount precision)
{
    if (precision.number != NOT_GIVEN)
        field->limit_bytes = (uint32_t)precision.number;
    else if (precision.argument >= 0 && precision.argument < payload->count &&
             is_integer(payload->fields[precision.argument].type))
        field->limit_field = (int8_t)precision.argument;
    else if (precision.argument != NOT_GIVEN)
        field->limit_bytes = 0;
}

/* The format, and not the type, says what may be read: nothing for "%p", and for "%.4s" only four bytes. */
static void apply_format(const char *format, struct payload *payload)
{
    for (unsigned i = 0; i < payload->count; i++)
        if (is_address(payload->fields[i].type))
            payload->fields[i].type = RUNNEL_RT_POINTER;
    struct format_parser parser = { .rest = format };
    for (struct conversion conversion; format_next(&parser, &conversion);) {
        if (conversion.letter != 's' || conversion.is_long || conversion.argument >= payload->count)
            continue;
        struct stored_field *field = &payload->fields[conversion.argument];
        if (is_address(field->type))
            field->type = RUNNEL_RT_STRING;
        apply_precision(payload, field, conversion.precision);
    }
}

/* So that a begin and an end agree, whatever types their ids have. */
static void widen_correlation_id(struct stored_field *field)
{
    if (is_address(field->type))
        field->type = RUNNEL_RT_POINTER;
    else if (is_integer(field->type))
        field->type = RUNNEL_RT_UNSIGNED + sizeof(uint64_t);
}

static uint8_t stored_bytes(uint8_t type)
{
    return type == RUNNEL_RT_BOOLEAN   ? 1
           : type == RUNNEL_RT_POINTER ? sizeof(uint64_t)
                                       : type & TYPE_SIZE_MASK;
}

void payload_describe(const runnel_rt_description *site, struct payload *payload)
{
    memset(payload, 0, sizeof *payload); /* Padding too, since payloads are compared as bytes. */
    for (; payload->count < RUNNEL_RT_MOST_FIELDS && site->types[payload->count]; payload->count++) {
        struct stored_field *field = &payload->fields[payload->count];
        field->type = site->types[payload->count];
        field->limit_field = NOT_GIVEN;
        field->limit_bytes = UINT32_MAX;
    }
    payload->begins_scope = site->kind == RUNNEL_RT_SCOPE;
    payload->least_bytes = payload->has_message = site->kind == RUNNEL_RT_LOG;
    if (payload->has_message)
        apply_format(site->name, payload);
    if (payload->count && (site->kind == RUNNEL_RT_BEGIN || site->kind == RUNNEL_RT_END))
        widen_correlation_id(payload->fields);
    for (unsigned i = 0; i < payload->count; i++) {
        uint8_t bytes = payload->fields[i].bytes = stored_bytes(payload->fields[i].type);
        payload->string_count = (uint8_t)(payload->string_count + !bytes);
        payload->least_bytes += bytes ? bytes : 1;
    }
}
