#include "output/terminal.h"

#include "base/escape.h"
#include "base/utf8.h"

static bool is_own_control(enum terminal_content content, const uint8_t *at, size_t left, bool is_in_quotes)
{
    switch (content) {
    case TERMINAL_COLOURED:
        return *at == '\n' || *at == '\033';
    case TERMINAL_CSV:
        return *at == '\n' && !is_in_quotes;
    case TERMINAL_METADATA:
        return *at == '\n' || *at == '\t' || *at == 0x1E || (*at == '\r' && left > 1 && at[1] == '\n');
    default:
        return *at == '\n';
    }
}

void terminal_add(struct buffer *out, enum terminal_content content, const char *text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text;
    size_t copied = 0;
    bool is_in_quotes = false;
    for (size_t at = 0, taken; at < size; at += taken) {
        taken = utf8_character_size(bytes + at, size - at);
        /* To a terminal that does not use UTF-8, a lone byte from 0x80 to 0x9F is a C1 control. */
        bool is_control = taken ? is_control_character(bytes + at) : bytes[at] < 0xA0;
        taken = MAX(taken, 1);
        is_in_quotes ^= bytes[at] == '"';
        if (!is_control || is_own_control(content, bytes + at, size - at, is_in_quotes))
            continue;
        buffer_add(out, bytes + copied, at - copied);
        escape_add_code(out, bytes + at, taken);
        copied = at + taken;
    }
    if (copied < size)
        buffer_add(out, bytes + copied, size - copied);
}
