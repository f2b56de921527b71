#include "ctf/decode/message.h"

#include "rt/format.h"

#include <locale.h>
#include <math.h>

/* A few bytes of a format must not make a great deal of text. */
enum { MOST_WIDTH = 1024, MOST_MESSAGE_BYTES = 1 << 20 };

/* One conversion, with its numbers resolved. */
struct directive {
    struct conversion conversion;
    size_t width;
    int precision; /* Negative if there is none. */
    const struct value *argument;
};

static void add_repeated(struct buffer *out, char c, size_t count)
{
    char *to = buffer_reserve(out, count);
    if (to) {
        memset(to, c, count);
        out->size += count;
    }
}

/* Pads to the width. `zeros` go between the prefix and the body. */
static void add_padded(struct buffer *out, const struct directive *directive, const char *prefix,
                       size_t zeros, const char *body, size_t size)
{
    const size_t used = strlen(prefix) + zeros + size,
                 padding = directive->width - MIN(used, directive->width);
    add_repeated(out, ' ', directive->conversion.is_left ? 0 : padding);
    buffer_add_text(out, prefix);
    add_repeated(out, '0', zeros);
    buffer_add(out, body, size);
    add_repeated(out, ' ', directive->conversion.is_left ? padding : 0);
}

static size_t zeros_to_fill(const struct directive *directive, const char *prefix, size_t size)
{
    const bool fills = directive->conversion.has_zeros && !directive->conversion.is_left;
    return fills ? directive->width - MIN(strlen(prefix) + size, directive->width) : 0;
}

static const char *sign_of(const struct conversion *conversion, bool is_negative)
{
    return is_negative ? "-" : conversion->has_plus ? "+" : conversion->has_space ? " " : "";
}

static bool is_integer(const struct value *value)
{
    return field_is_narrow(value->cls) && value->cls->kind != FIELD_FLOAT;
}

static uint64_t bits_of(const struct value *value)
{
    return field_read(value->cls, value->base, value->position);
}

/* As C passes it: no narrower than an int, unless the format says so. */
static uint64_t magnitude_of(const struct directive *directive, bool is_signed, bool *is_negative)
{
    const unsigned narrow = directive->conversion.narrow_bits;
    const unsigned width = narrow ? narrow : MAX(directive->argument->cls->bits, 32);
    const uint64_t bits = bits_of(directive->argument) & low_mask(width);
    *is_negative = is_signed && bits >> (width - 1);
    return *is_negative ? (0 - bits) & low_mask(width) : bits;
}

static void add_integer(struct buffer *out, const struct directive *directive)
{
    const struct conversion *conversion = &directive->conversion;
    const char letter = conversion->letter;
    const bool is_signed = letter == 'd' || letter == 'i';
    const unsigned base = strchr("xXp", letter) ? 16 : letter == 'o' ? 8 : strchr("bB", letter) ? 2 : 10;
    bool is_negative;
    char digits[64], *first = digits + sizeof digits;
    for (uint64_t rest = magnitude_of(directive, is_signed, &is_negative); rest; rest /= base)
        *--first = (letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[rest % base];
    const size_t size = (size_t)(digits + sizeof digits - first);
    const bool has_base = size && (letter == 'p' || (conversion->is_alternate && (base == 16 || base == 2)));
    const char base_prefix[] = { '0', (char)(letter == 'p' ? 'x' : letter), '\0' };
    const char *prefix = has_base ? base_prefix : is_signed ? sign_of(conversion, is_negative) : "";
    const size_t least = directive->precision < 0 ? 1 : (size_t)MIN(directive->precision, MOST_WIDTH);
    size_t zeros = MAX(least - MIN(size, least), (size_t)(conversion->is_alternate && base == 8));
    if (directive->precision < 0)
        zeros = MAX(zeros, zeros_to_fill(directive, prefix, size));
    add_padded(out, directive, prefix, zeros, first, size);
}

/* printf finds the digits, by one of these constant formats. */
static int print_float(char *text, size_t room, const struct directive *directive, double number)
{
    const int precision = MIN(directive->precision, MOST_WIDTH);
    const bool has_point = directive->conversion.is_alternate;
    switch (directive->conversion.letter | 0x20) {
    case 'a':
        return snprintf(text, room, has_point ? "%#.*a" : "%.*a", precision, number);
    case 'e':
        return snprintf(text, room, has_point ? "%#.*e" : "%.*e", precision, number);
    case 'f':
        return snprintf(text, room, has_point ? "%#.*f" : "%.*f", precision, number);
    default:
        return snprintf(text, room, has_point ? "%#.*g" : "%.*g", precision, number);
    }
}

static void add_float(struct buffer *out, const struct directive *directive)
{
    char text[2 * MOST_WIDTH], prefix[4];
    const double number = value_double(directive->argument);
    const char letter = directive->conversion.letter;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), former = uselocale(plain);
    const int size = plain ? print_float(text, sizeof text, directive, fabs(number)) : -1;
    uselocale(former);
    if (plain)
        freelocale(plain);
    if (size < 0) {
        out->exhausted = true;
        return;
    }
    for (int i = 0; letter <= 'Z' && i < size; i++)
        text[i] = (char)(text[i] >= 'a' ? text[i] - 'a' + 'A' : text[i]);
    const int base_size = isfinite(number) && (letter | 0x20) == 'a' ? 2 : 0;
    const size_t rest = (size_t)(size - base_size);
    snprintf(prefix, sizeof prefix, "%s%.*s", sign_of(&directive->conversion, signbit(number)), base_size,
             text);
    add_padded(out, directive, prefix, isfinite(number) ? zeros_to_fill(directive, prefix, rest) : 0,
               text + base_size, rest);
}

static void add_string(struct buffer *out, const struct directive *directive)
{
    const size_t most =
        directive->precision < 0 ? MOST_MESSAGE_BYTES : (size_t)MIN(directive->precision, MOST_MESSAGE_BYTES);
    const uint8_t *text = value_bytes(directive->argument);
    add_padded(out, directive, "", 0, (const char *)text,
               text_length(text, (size_t)MIN(directive->argument->count, most), 1));
}

/* A zero would end the message. */
static void add_character(struct buffer *out, const struct directive *directive)
{
    const char c = (char)bits_of(directive->argument);
    add_padded(out, directive, "", 0, &c, c != '\0');
}

static bool add_argument(struct buffer *out, const struct directive *directive)
{
    const struct value *argument = directive->argument;
    const char letter = directive->conversion.letter;
    if (letter == 'p' && is_integer(argument) && !bits_of(argument))
        add_padded(out, directive, "", 0, "(nil)", strlen("(nil)"));
    else if (strchr("diouxXbBp", letter) && is_integer(argument))
        add_integer(out, directive);
    else if (letter == 'c' && !directive->conversion.is_long && is_integer(argument))
        add_character(out, directive);
    else if (strchr("aAeEfFgG", letter) &&
             (field_is_binary32(argument->cls) || field_is_binary64(argument->cls)))
        add_float(out, directive);
    else if (letter == 's' && field_is_byte_string(argument->cls))
        add_string(out, directive);
    else
        return false;
    return true;
}

static bool resolve(struct amount amount, const struct value *arguments, size_t count, int64_t *number)
{
    *number = amount.number;
    if (amount.argument == NOT_GIVEN)
        return true;
    if ((size_t)amount.argument >= count || !is_integer(&arguments[amount.argument]))
        return false;
    *number = (int32_t)(uint32_t)bits_of(&arguments[amount.argument]);
    return true;
}

static bool add_conversion(struct buffer *out, const struct conversion *conversion,
                           const struct value *arguments, size_t count)
{
    int64_t width, precision;
    if (conversion->letter == '%') {
        buffer_add_char(out, '%');
        return true;
    }
    if ((size_t)conversion->argument >= count || !resolve(conversion->width, arguments, count, &width) ||
        !resolve(conversion->precision, arguments, count, &precision))
        return false;
    struct directive directive = { *conversion, .precision = (int)precision,
                                   .argument = &arguments[conversion->argument] };
    if (width < 0 && conversion->width.argument != NOT_GIVEN) {
        directive.conversion.is_left = true;
        width = -width;
    }
    directive.width = (size_t)MIN(MAX(width, 0), MOST_WIDTH);
    return add_argument(out, &directive);
}

void message_format(struct buffer *out, const char *format, const struct value *arguments, size_t count)
{
    const size_t start = out->size;
    struct format_parser parser = { .rest = format };
    const char *literal = format;
    for (struct conversion conversion; format_next(&parser, &conversion); literal = parser.rest) {
        buffer_add(out, literal, (size_t)(conversion.start - literal));
        if (!add_conversion(out, &conversion, arguments, count))
            buffer_add(out, conversion.start, (size_t)(parser.rest - conversion.start));
        if (out->size - start >= MOST_MESSAGE_BYTES) {
            buffer_add_text(out, "...");
            return;
        }
    }
    buffer_add_text(out, literal);
}
