#include "rt/tsdl.h"

#include "rt/layout.h"

#include <string.h>

_Static_assert(BLANK_UUID == 1 && BLANK_EXEC_ID == 6, "the preamble spells the blanks as numbers");

const char *const tsdl_preamble[] = {
    TSDL_PACKETS("\1", "\2", "\3"),
    "env { hostname = \"\4\"; domain = \"user\"; tracer_name = \"runnel-rt\"; pid_ns = \5; exec_id = \6; };\n"
    "typealias integer { size = 8; align = 8; } := u8;\n"
    "typealias integer { size = 8; align = 8; signed = true; } := s8;\n"
    "typealias integer { size = 16; align = 8; signed = true; } := s16;\n"
    "typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := s64;\n"
    "typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := f32;\n"
    "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n"
    "typealias integer { size = 64; align = 8; base = 16; } := pointer;\n",
    NULL,
};

static void add_char(struct bounded_text *text, char c)
{
    if (text->size < text->room)
        text->bytes[text->size] = c;
    text->size++;
}

static void add(struct bounded_text *text, const char *more)
{
    while (*more)
        add_char(text, *more++);
}

static void add_number(struct bounded_text *text, uint32_t number)
{
    if (number >= 10)
        add_number(text, number / 10);
    add_char(text, (char)('0' + number % 10));
}

/* The bytes of the UTF-8 character that starts here; 0 if none does. */
static size_t character_size(const unsigned char *at)
{
    if (*at < 0xC2 || *at > 0xF4)
        return *at < 0x80;
    size_t size = *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : 2;
    unsigned low = *at == 0xE0 ? 0xA0 : *at == 0xF0 ? 0x90 : 0x80;
    unsigned high = *at == 0xED ? 0x9F : *at == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < size; i++, low = 0x80, high = 0xBF)
        if (at[i] < low || at[i] > high)
            return 0;
    return size;
}

/* Metadata must be valid UTF-8, whatever the encoding of the program's source. */
static void add_escaped(struct bounded_text *text, const char *more)
{
    for (size_t size; *more; more += size ? size : 1) {
        const unsigned char c = (unsigned char)*more;
        size = character_size((const unsigned char *)more);
        if (c == '"' || c == '\\')
            add_char(text, '\\');
        if (c < ' ')
            add(text, (const char[]){ '\\', '0', (char)('0' + c / 8), (char)('0' + c % 8), '\0' });
        else if (!size)
            add(text, "\xEF\xBF\xBD");
        for (size_t i = 0; c >= ' ' && i < size; i++)
            add_char(text, more[i]);
    }
}

static void add_type(struct bounded_text *text, const struct stored_field *field)
{
    const int family = field->type & ~TYPE_SIZE_MASK;
    if (!field->bytes || family == RUNNEL_RT_POINTER) {
        add(text, field->bytes ? "pointer" : "string");
        return;
    }
    add(text, family == RUNNEL_RT_SIGNED ? "s" : family == RUNNEL_RT_FLOAT ? "f" : "u");
    add_number(text, 8U * field->bytes);
}

/* Readers remove one leading underscore, which keeps any name from being a keyword, but would make these
 * three into keywords. */
static void add_field_name(struct bounded_text *text, const char *name)
{
    bool is_bare = !strcmp(name, "Bool") || !strcmp(name, "Complex") || !strcmp(name, "Imaginary");
    add(text, is_bare ? " " : " _");
    add(text, name);
}

static void add_fields(struct bounded_text *text, const runnel_rt_description *site,
                       const struct payload *payload)
{
    char names[RUNNEL_RT_MOST_FIELDS][FIELD_NAME_BYTES];
    payload_name_fields(site, payload->count, names);
    add(text,
        payload->has_message ? " fields := struct { string " MESSAGE_FIELD "; " : " fields := struct { ");
    for (unsigned i = 0; i < payload->count; i++) {
        add_type(text, &payload->fields[i]);
        add_field_name(text, names[i]);
        add(text, "; ");
    }
    add(text, "};");
}

void tsdl_begin_class(struct bounded_text *text, const runnel_rt_description *site, const char *name_suffix,
                      const struct payload *payload)
{
    add(text, payload->has_message ? "event { name = \"log\"; model.emf.uri = \"" MESSAGE_URI_PREFIX
                                   : "event { name = \"");
    add_escaped(text, site->name);
    add(text, name_suffix);
    add(text, "\"; loglevel = ");
    add_number(text, site->level);
    add(text, ";");
    if (payload->least_bytes)
        add_fields(text, site, payload);
}

void tsdl_end_class(struct bounded_text *text, uint32_t id)
{
    add(text, " id = ");
    add_number(text, id);
    add(text, "; };\n");
}
