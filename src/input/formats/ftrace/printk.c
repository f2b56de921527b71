/* Formatting the arguments that trace_printk() stored. The kernel packs a string as it is, and aligns a
 * number on its size, but on 4 bytes at most. */
#include "input/formats/ftrace/kernel_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST_FIELD = 256 };

struct message {
    const struct kernel_text *kernel;
    const char *at; /* In the format. */
    struct byte_cursor arguments;
    size_t argument_bytes;
    struct buffer *out;
};

struct printk_conversion {
    char flags[8];
    int width, precision;
    unsigned size;
};

static uint64_t take_argument(struct message *message, unsigned size)
{
    const size_t used = message->argument_bytes - message->arguments.rest.size;
    (void)take_bytes(&message->arguments, align_up(used, MIN(size, 4U)) - used);
    return take_number(&message->arguments, size);
}

static int read_width(struct message *message)
{
    int64_t width = 0;
    if (*message->at == '*') {
        message->at++;
        width = sign_extend(take_argument(message, 4), 32);
    }
    for (; digit_value(*message->at) < 10; message->at++)
        width = MAX(0, MIN(width, WIDEST_FIELD)) * 10 + digit_value(*message->at);
    return (int)MAX(-WIDEST_FIELD, MIN(width, WIDEST_FIELD));
}

static struct printk_conversion read_conversion(struct message *message)
{
    struct printk_conversion conversion = { .precision = -1, .size = 4 };
    const size_t flag_count = strspn(message->at, "-+ #0");
    memcpy(conversion.flags, message->at, MIN(flag_count, sizeof conversion.flags - 1));
    message->at += flag_count;
    conversion.width = read_width(message);
    if (*message->at == '.') {
        message->at++;
        conversion.precision = read_width(message);
    }
    const char *length = message->at;
    message->at += strspn(length, "hlLzZt");
    if (*length == 'h')
        conversion.size = length[1] == 'h' ? 1 : 2;
    else if (*length == 'L' || (*length == 'l' && length[1] == 'l'))
        conversion.size = 8;
    else if (message->at > length)
        conversion.size = message->kernel->tracing->abi.long_size;
    return conversion;
}

static void add_integer(struct message *message, const struct printk_conversion *conversion, char letter)
{
    uint64_t value = take_argument(message, conversion->size);
    if (letter == 'd' || letter == 'i')
        value = (uint64_t)sign_extend(value, conversion->size * 8);
    char format[24];
    snprintf(format, sizeof format, "%%%s*.*ll%c", conversion->flags, letter);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    buffer_printf(message->out, format, conversion->width, conversion->precision, (unsigned long long)value);
#pragma GCC diagnostic pop
}

static void add_padded(struct message *message, const struct printk_conversion *conversion, const char *text)
{
    const int width = strchr(conversion->flags, '-') ? -abs(conversion->width) : conversion->width;
    const int precision = conversion->precision < 0 ? LIMIT_KERNEL_TEXT_BYTES : conversion->precision;
    buffer_printf(message->out, "%*.*s", width, precision, text);
}

/* Since Linux 4.16, what a pointer such as %pI4 leads to is stored as text. Before, the pointer was. */
static bool is_stored_as_text(struct byte_cursor arguments)
{
    const char *text = take_string(&arguments);
    for (const char *at = text; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return *text;
}

static void add_pointer(struct message *message, const struct printk_conversion *conversion)
{
    const char *kind = message->at;
    message->at += strspn(kind, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    const bool has_kind = message->at > kind;
    const unsigned size = message->kernel->tracing->abi.long_size;
    if (has_kind && strchr("sSfF", *kind))
        kernel_add_symbol(message->kernel, take_argument(message, size), message->out);
    else if (has_kind && !strchr("xKe", *kind) && is_stored_as_text(message->arguments))
        add_padded(message, conversion, take_string(&message->arguments));
    else
        buffer_printf(message->out, "0x%" PRIx64, take_argument(message, size));
}

/* False at a conversion that the kernel does not know, where it stops too. */
static bool add_conversion(struct message *message)
{
    const struct printk_conversion conversion = read_conversion(message);
    const char letter = *message->at;
    if (!letter || !strchr("%cspdiuxXo", letter))
        return false;
    message->at++;
    if (letter == '%')
        buffer_add_char(message->out, '%');
    else if (letter == 'c')
        add_padded(message, &conversion, (const char[]){ (char)take_argument(message, 1), '\0' });
    else if (letter == 's')
        add_padded(message, &conversion, take_string(&message->arguments));
    else if (letter == 'p')
        add_pointer(message, &conversion);
    else
        add_integer(message, &conversion, letter);
    return true;
}

void kernel_add_message(const struct kernel_text *kernel, const char *format, struct byte_run arguments,
                        struct buffer *out)
{
    struct message message = { .kernel = kernel,
                               .at = format,
                               .arguments = { .rest = arguments,
                                              .big_endian = kernel->tracing->abi.big_endian },
                               .argument_bytes = arguments.size,
                               .out = out };
    const size_t limit = out->size + LIMIT_KERNEL_TEXT_BYTES;
    while (*message.at && out->size < limit) {
        const size_t literal = strcspn(message.at, "%");
        buffer_add(out, message.at, literal);
        message.at += literal;
        if (!*message.at)
            break;
        const char *start = message.at++;
        const size_t size_before = out->size;
        if (!add_conversion(&message) || message.arguments.is_short) {
            out->size = size_before;
            buffer_add_text(out, start);
            break;
        }
    }
    out->size = MIN(out->size, limit);
}
