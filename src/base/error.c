#include "base/error.h"

#include "base/utf8_check.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Messages quote names from traces, and control characters in those must not reach the terminal. */
static void blank_controls(char *text, size_t size, char blank)
{
    for (size_t i = 0, taken; i < size; i += taken) {
        taken = utf8_character_size(text + i, size - i);
        if (!taken)
            text[i] = '?';
        else if (is_control_character(text + i))
            memset(text + i, blank, taken);
        taken = MAX(taken, 1);
    }
}

void error_vset(runnel_error *err, runnel_code code, const char *format, va_list args)
{
    if (failed(err))
        return;
    *err = (runnel_error){ .code = code, .offset = RUNNEL_NO_OFFSET };
    vsnprintf(err->message, sizeof err->message, format, args);
    blank_controls(err->message, strlen(err->message), '?');
}

void error_set(runnel_error *err, runnel_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_vset(err, code, format, args);
    va_end(args);
}

void error_locate(runnel_error *err, const char *file, uint64_t offset)
{
    if (!failed(err) || err->file[0] || !file)
        return;
    size_t size = strlen(file);
    size_t kept = MIN(size, sizeof err->file - 1);
    memcpy(err->file, file + size - kept, kept + 1);
    blank_controls(err->file, kept, '?');
    err->offset = offset;
}

static void copy_excerpt(runnel_error *err, const struct source_text *source, size_t line_start, size_t at)
{
    const size_t lead = (sizeof err->excerpt * 2) / 3;
    size_t from = at - line_start > lead ? at - lead : line_start;
    while (from < at && is_continuation(source->text[from]))
        from++;
    size_t end = at;
    while (end < source->size && end - from < sizeof err->excerpt - 1 && source->text[end] != '\n')
        end++;
    while (end > at && end < source->size && is_continuation(source->text[end]))
        end--;
    memcpy(err->excerpt, source->text + from, end - from);
    blank_controls(err->excerpt, end - from, ' ');
    err->excerpt[end - from] = '\0';
    err->caret = (uint32_t)(at - from);
}

void error_locate_in_text(runnel_error *err, const struct source_text *source, size_t offset)
{
    if (!failed(err) || err->file[0] || err->line)
        return;
    size_t at = MIN(offset, source->size);
    size_t line_start = 0;
    err->line = err->column = 1;
    for (size_t i = 0; i < at; i++) {
        if (source->text[i] == '\n') {
            err->line++;
            err->column = 1;
            line_start = i + 1;
        } else if (!is_continuation(source->text[i])) {
            err->column++;
        }
    }
    if (source->size)
        copy_excerpt(err, source, line_start, at);
    error_locate(err, source->file, at);
}

void error_set_errno(runnel_error *err, const char *action, const char *file)
{
    int number = errno;
    if (failed(err))
        return;
    runnel_code code = number == ENOENT ? RUNNEL_NOT_FOUND : number == ENOMEM ? RUNNEL_NO_MEMORY : RUNNEL_IO;
    error_set(err, code, "cannot %s: %s", action, strerror(number));
    error_locate(err, file, RUNNEL_NO_OFFSET);
}

static void print_place(const runnel_error *err, FILE *to)
{
    if (err->line)
        fprintf(to, "%s:%" PRIu32 ":%" PRIu32 ": ", err->file, err->line, err->column);
    else if (err->file[0] && err->offset != RUNNEL_NO_OFFSET)
        fprintf(to, "%s: byte %" PRIu64 ": ", err->file, err->offset);
    else if (err->file[0])
        fprintf(to, "%s: ", err->file);
}

void error_print(const runnel_error *err, const char *label, FILE *to)
{
    print_place(err, to);
    fprintf(to, "%s%s\n", label, err->message);
    if (!err->excerpt[0])
        return;
    int width = 0;
    for (uint32_t i = 0; i < err->caret && i < sizeof err->excerpt; i++)
        width += !is_continuation(err->excerpt[i]);
    fprintf(to, "    %s\n    %*s^\n", err->excerpt, width, "");
}

int runnel_error_report(const runnel_error *err, FILE *to)
{
    if (!failed(err))
        return 0;
    error_print(err, "error: ", to);
    return is_fault_of_input(err) ? 1 : 2;
}
