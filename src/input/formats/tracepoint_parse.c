/* Parsing a `format` text. Offsets, sizes and signs are trusted; the C type only says how to show a field. */
#include "base/text.h"
#include "input/formats/tracepoint.h"

#include <stdlib.h>

bool tracepoint_peek_id(const char *text, size_t size, uint32_t *id)
{
    static const char key[] = "\nID: ";
    const char *at = memchr(text, '\n', size), *end = text + size;
    if (!at || (size_t)(end - at) < sizeof key || memcmp(at, key, sizeof key - 1) != 0)
        return false;
    const char *digits = at + sizeof key - 1;
    *id = 0;
    for (at = digits; at < end && at - digits < 9 && digit_value(*at) < 10; at++)
        *id = *id * 10 + digit_value(*at);
    return at > digits;
}

static bool is_word_character(char c)
{
    return c == '_' || digit_value(c) < 10 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
            return true;
    return false;
}

/* The number after `key`. False if there is none, or it is past the limit on a payload. */
static bool find_number(const char *text, const char *key, uint32_t *number)
{
    const char *at = strstr(text, key);
    char *end = NULL;
    unsigned long value = at ? strtoul(at + strlen(key), &end, 10) : 0;
    *number = (uint32_t)value;
    return at && end != at + strlen(key) && value <= LIMIT_TRACEPOINT_BYTES;
}

/* For arrays whose declaration gives no count. An unknown type is shown as bytes. */
static uint32_t type_size(const char *type, unsigned long_size)
{
    static const struct {
        const char *part;
        uint32_t size; /* 0 for a long. */
    } parts[] = { { "*", 0 },         { "long long", 8 }, { "long", 0 }, { "size_t", 0 },
                  { "cpumask_t", 0 }, { "64", 8 },        { "32", 4 },   { "16", 2 },
                  { "8", 1 },         { "short", 2 },     { "int", 4 },  { "pid_t", 4 } };
    for (size_t i = 0; !has_word(type, "struct") && i < COUNT_OF(parts); i++)
        if (strstr(type, parts[i].part))
            return parts[i].size ? parts[i].size : long_size;
    return strchr(type, '*') ? long_size : 1;
}

static bool is_integer_size(unsigned long size)
{
    return size <= 8 && is_power_of_two(size);
}

static enum tracepoint_place find_place(const struct tracepoint *tracepoint,
                                        const struct tracepoint_field *field, const char *type)
{
    bool is_stack = !strcmp(tracepoint->name, "kernel_stack") || !strcmp(tracepoint->name, "user_stack");
    if (is_stack && !strcmp(field->name, "caller"))
        return PLACE_STACK;
    if (field->size == 4 && has_word(type, "__data_loc"))
        return PLACE_DATA_LOC;
    if (field->size == 4 && has_word(type, "__rel_loc"))
        return PLACE_REL_LOC;
    return field->size ? PLACE_FIXED : PLACE_TAIL;
}

/* `count` is what stood in the brackets after the name, or NULL. */
static void settle_type(const struct tracepoint *tracepoint, struct tracepoint_field *field, const char *type,
                        const char *count)
{
    field->place = find_place(tracepoint, field, type);
    field->is_array = count || field->place != PLACE_FIXED || !is_integer_size(field->size);
    field->is_text = field->is_array && has_word(type, "char") && !has_word(type, "unsigned") &&
                     !strchr(type, '*') && strcmp(tracepoint->name, "raw_data") != 0;
    field->is_hexadecimal = !field->is_signed && (strstr(type, "long") || strchr(type, '*'));
    field->element_size = field->is_array ? type_size(type, tracepoint->abi.long_size) : field->size;
    if (field->place != PLACE_FIXED || !field->is_array)
        return;
    char *end = NULL;
    unsigned long elements = count ? strtoul(count, &end, 10) : 0;
    if (elements && *end == ']' && field->size % elements == 0 && is_integer_size(field->size / elements))
        field->element_size = (uint32_t)(field->size / elements);
    if (field->size % field->element_size)
        field->element_size = 1;
}

/* Takes apart a line such as "char comm[16];	offset:8;	size:16;	signed:0;". */
static bool parse_field(const struct tracepoint *tracepoint, char *line, struct tracepoint_field *field)
{
    char *end = strchr(line, ';');
    uint32_t is_signed = 0;
    if (!end || !find_number(end, "offset:", &field->offset) || !find_number(end, "size:", &field->size))
        return false;
    bool states_sign = find_number(end, "signed:", &is_signed);
    const char *count = NULL;
    while (end > line && end[-1] == ']') {
        while (--end > line && *end != '[')
            continue;
        /* An array of several dimensions is shown flat, so only its type tells the size of an element. */
        count = count ? "" : end + 1;
    }
    char *name = end;
    while (name > line && is_word_character(name[-1]))
        name--;
    if (name == end || name == line)
        return false;
    /* The name moves up by a byte, to make room for the end of the type. */
    memmove(name + 1, name, (size_t)(end - name));
    char count_text[16] = "";
    for (size_t i = 0; count && count[i] && i < sizeof count_text - 1; i++)
        count_text[i] = count[i];
    name[0] = end[1] = '\0';
    field->name = name + 1;
    bool looks_signed = has_word(line, "int") || has_word(line, "long") || has_word(line, "pid_t");
    field->is_signed = states_sign ? is_signed : looks_signed && !has_word(line, "unsigned");
    settle_type(tracepoint, field, line, count ? count_text : NULL);
    return true;
}

static bool add_field(struct tracepoint *tracepoint, struct arena *arena, char *line, runnel_error *err)
{
    if (tracepoint->field_count == LIMIT_TRACEPOINT_FIELDS)
        return fail(err, RUNNEL_LIMIT, "the tracepoint has more than the limit of %d fields",
                    LIMIT_TRACEPOINT_FIELDS);
    struct tracepoint_field field = { 0 };
    if (!parse_field(tracepoint, line, &field))
        return fail(err, RUNNEL_INVALID, "field %zu of the tracepoint's format lacks a name, offset or size",
                    tracepoint->field_count + 1);
    return ARENA_PUSH(arena, tracepoint->fields, tracepoint->field_count, field, err);
}

static bool parse_lines(struct tracepoint *tracepoint, struct arena *arena, char *text, runnel_error *err)
{
    for (char *line = text, *next; line; line = next) {
        const char *rest;
        line += strspn(line, " \t");
        if ((rest = after_prefix(line, "print fmt: "))) {
            tracepoint->print_format = rest;
            break;
        }
        if ((next = strchr(line, '\n')))
            *next++ = '\0';
        if ((rest = after_prefix(line, "name: ")))
            tracepoint->name = rest;
        else if (starts_with(line, "field:") || starts_with(line, "field special:"))
            if (!add_field(tracepoint, arena, strchr(line, ':') + 1, err))
                return false;
    }
    return true;
}

static bool plan_steps(struct tracepoint *tracepoint, struct arena *arena, runnel_error *err)
{
    tracepoint->steps = ARENA_NEW(arena, struct tracepoint_field, tracepoint->field_count + 1, err);
    if (!tracepoint->steps)
        return false;
    struct tracepoint_field *last = NULL;
    uint32_t copied = 0;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        bool is_fixed = field->place == PLACE_FIXED;
        bool is_open = field->place == PLACE_TAIL || field->place == PLACE_STACK;
        tracepoint->least_size = MAX(tracepoint->least_size, field->offset + (is_open ? 0 : field->size));
        copied += is_fixed ? field->size : 0;
        tracepoint->fixed_room += is_fixed ? field->size : (uint32_t)sizeof(uint32_t);
        if (is_fixed && last && last->place == PLACE_FIXED && last->offset + last->size == field->offset) {
            last->size += field->size;
        } else {
            last = &tracepoint->steps[tracepoint->step_count++];
            *last = *field;
        }
    }
    return copied <= 2 * tracepoint->least_size ||
           fail(err, RUNNEL_INVALID, "the fields of the tracepoint's format lie on top of each other");
}

struct tracepoint *tracepoint_parse(struct arena *arena, const char *text, size_t size, struct kernel_abi abi,
                                    runnel_error *err)
{
    if (size > LIMIT_TRACEPOINT_BYTES) {
        error_set(err, RUNNEL_LIMIT, "the tracepoint's format is longer than the limit of %d bytes",
                  LIMIT_TRACEPOINT_BYTES);
        return NULL;
    }
    struct tracepoint *tracepoint = ARENA_NEW(arena, struct tracepoint, 1, err);
    char *copy = tracepoint ? arena_copy(arena, text, size, err) : NULL;
    if (!copy)
        return NULL;
    *tracepoint = (struct tracepoint){ .name = "", .abi = abi, .print_format = "" };
    (void)tracepoint_peek_id(text, size, &tracepoint->id);
    return parse_lines(tracepoint, arena, copy, err) && plan_steps(tracepoint, arena, err) ? tracepoint
                                                                                           : NULL;
}

struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
    for (size_t i = 0; i < tracepoint->field_count; i++)
        if (strcmp(tracepoint->fields[i].name, name) == 0)
            return &tracepoint->fields[i];
    return NULL;
}
