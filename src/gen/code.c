#include "gen/code.h"

enum { INDENT = 4 };

static void add_line(struct code *code, const char *line, size_t size)
{
    if (size && line[0] == '}' && code->depth)
        code->depth--;
    for (unsigned i = 0; size && line[0] != '#' && i < code->depth * INDENT; i++)
        buffer_add_char(&code->text, ' ');
    buffer_add(&code->text, line, size);
    buffer_add_char(&code->text, '\n');
    if (size && line[size - 1] == '{')
        code->depth++;
}

void code_line(struct code *code, const char *format, ...)
{
    struct buffer lines = { 0 };
    va_list args;
    va_start(args, format);
    buffer_vprintf(&lines, format, args);
    va_end(args);
    for (const char *line = buffer_text(&lines);; line++) {
        size_t size = strcspn(line, "\n");
        add_line(code, line, size);
        line += size;
        if (!*line)
            break;
    }
    code->text.exhausted |= lines.exhausted;
    buffer_free(&lines);
}

void code_text(struct code *code, const char *text)
{
    buffer_add_text(&code->text, text);
}

void code_take(struct code *code, struct code *from)
{
    buffer_add(&code->text, from->text.data, from->text.size);
    code->text.exhausted |= from->text.exhausted;
    buffer_free(&from->text);
    *from = (struct code){ .depth = from->depth };
}

static void add_capitals(struct buffer *out, const char *text)
{
    for (; *text; text++)
        buffer_add_char(out, (char)(*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text));
}

void code_finish(const struct code *code, const char *prefix, struct buffer *out)
{
    for (size_t i = 0; i < code->text.size; i++) {
        char c = code->text.data[i];
        if (c == '$')
            buffer_add_text(out, prefix);
        else if (c == '@')
            add_capitals(out, prefix);
        else
            buffer_add_char(out, c);
    }
    out->exhausted |= code->text.exhausted;
}
