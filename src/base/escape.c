#include "base/escape.h"

#include "base/utf8.h"

static void add_hex(struct buffer *out, const char *prefix, uint8_t byte)
{
    static const char digits[] = "0123456789abcdef";
    buffer_add_text(out, prefix);
    buffer_add(out, (const char[]){ digits[byte >> 4], digits[byte & 15] }, 2);
}

static bool is_control(uint8_t byte)
{
    return byte < 0x20 || byte == 0x7F;
}

/* `pairs` holds a byte, then the letter that stands for it after a backslash, and so on. */
static bool add_short_escape(struct buffer *out, const char *pairs, uint8_t byte)
{
    for (; *pairs; pairs += 2)
        if ((uint8_t)pairs[0] == byte) {
            buffer_add(out, (const char[]){ '\\', pairs[1] }, 2);
            return true;
        }
    return false;
}

static void add_text_byte(struct buffer *out, uint8_t byte)
{
    if (add_short_escape(out, "\\\\''\"\"?\?\aa\bb\033e\ff\nn\rr\tt\vv", byte))
        return;
    if (is_control(byte))
        add_hex(out, "\\x", byte);
    else
        buffer_add_char(out, (char)byte);
}

/* Returns how many bytes it took. */
static size_t add_character(struct buffer *out, enum escaping escaping, const uint8_t *text, size_t size)
{
    size_t taken = utf8_character_size(text, size);
    bool is_json = escaping == ESCAPE_JSON;
    bool stays_in_csv = text[0] == '\t' || text[0] == '\n' || text[0] == '\r';
    if (!taken)
        buffer_add_text(out, UTF8_REPLACEMENT);
    else if (text[0] == 0xC2 && text[1] < 0xA0)
        add_hex(out, "\\u00", text[1]);
    else if (is_json && add_short_escape(out, "\\\\\"\"\bb\ff\nn\rr\tt", text[0]))
        return 1;
    else if (is_control(text[0]) && (is_json || !stays_in_csv))
        add_hex(out, is_json ? "\\u00" : "\\x", text[0]);
    else if (text[0] == '"')
        buffer_add_text(out, "\"\"");
    else
        buffer_add(out, text, taken);
    return taken ? taken : 1;
}

static size_t plain_prefix(enum escaping escaping, const uint8_t *text, size_t size)
{
    size_t done = 0;
    for (; size - done >= SCAN_WIDTH; done += SCAN_WIDTH) {
        unsigned first = vector_first(escape_candidates(escaping, vector_load(text + done)));
        if (first < SCAN_WIDTH)
            return done + first;
    }
    byte_vector rest = { 0 };
    if (size)
        memcpy(&rest, text + done, size - done);
    return done + vector_first(escape_candidates(escaping, rest));
}

static void add_escaped(struct buffer *out, enum escaping escaping, const uint8_t *text, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t plain = plain_prefix(escaping, text + done, size - done);
        buffer_add(out, text + done, plain);
        done += plain;
        if (done < size && escaping == ESCAPE_TEXT)
            add_text_byte(out, text[done++]);
        else if (done < size)
            done += add_character(out, escaping, text + done, size - done);
    }
}

/* Some spreadsheets skip the spaces before a formula. */
static bool looks_like_formula(const uint8_t *text, size_t size)
{
    size_t first = 0;
    while (first < size && text[first] == ' ')
        first++;
    return first < size && csv_starts_formula(text[first]);
}

void escape_add(struct buffer *out, enum escaping escaping, const void *text, size_t size)
{
    bool is_quoted = escaping == ESCAPE_CSV && plain_prefix(escaping, text, size) < size;
    if (is_quoted)
        buffer_add_char(out, '"');
    if (escaping == ESCAPE_CSV && looks_like_formula(text, size))
        buffer_add_char(out, '\'');
    add_escaped(out, escaping, text, size);
    if (is_quoted)
        buffer_add_char(out, '"');
}

void json_add_string(struct buffer *out, const char *text)
{
    if (!text) {
        buffer_add_text(out, "null");
        return;
    }
    buffer_add_char(out, '"');
    escape_add_text(out, ESCAPE_JSON, text);
    buffer_add_char(out, '"');
}

static void add_name(struct buffer *out, const char *name, const char *kept_controls)
{
    for (; *name; name++) {
        if (is_control((uint8_t)*name) && !strchr(kept_controls, *name))
            add_text_byte(out, (uint8_t)*name);
        else
            buffer_add_char(out, *name);
    }
}

void escape_add_name(struct buffer *out, const char *name)
{
    add_name(out, name, "");
}

void escape_add_loose_name(struct buffer *out, const char *name)
{
    add_name(out, name, "\t\n");
}

void escape_add_code(struct buffer *out, const uint8_t *character, size_t size)
{
    if (size == 1) {
        add_hex(out, "\\x", *character);
        return;
    }
    unsigned code = *character & (0x7FU >> size);
    for (size_t i = 1; i < size; i++)
        code = code << 6 | (character[i] & 0x3F);
    buffer_printf(out, "\\u%04x", code);
}
