#include "rt/format.h"

#include <string.h>

static bool take(struct format_parser *parser, char wanted)
{
    bool is_there = *parser->rest == wanted;
    parser->rest += is_there;
    return is_there;
}

static int32_t take_number(struct format_parser *parser)
{
    int64_t number = NOT_GIVEN;
    for (; *parser->rest >= '0' && *parser->rest <= '9'; parser->rest++) {
        number = (number < 0 ? 0 : 10 * number) + (*parser->rest - '0');
        number = number < MOST_IN_FORMAT ? number : MOST_IN_FORMAT;
    }
    return (int32_t)number;
}

/* POSIX lets "2$" choose the second argument. */
static int32_t take_position(struct format_parser *parser)
{
    const char *start = parser->rest;
    int32_t number = take_number(parser);
    if (number > 0 && take(parser, '$'))
        return number - 1;
    parser->rest = start;
    return NOT_GIVEN;
}

static int32_t argument_at(struct format_parser *parser, int32_t position)
{
    return position == NOT_GIVEN ? parser->next_argument++ : position;
}

static struct amount take_amount(struct format_parser *parser)
{
    if (take(parser, '*'))
        return (struct amount){ NOT_GIVEN, argument_at(parser, take_position(parser)) };
    return (struct amount){ take_number(parser), NOT_GIVEN };
}

static void take_flags(struct format_parser *parser, struct conversion *conversion)
{
    for (char flag; (flag = *parser->rest) && strchr("-+ #0'I", flag); parser->rest++) {
        conversion->is_left |= flag == '-';
        conversion->has_plus |= flag == '+';
        conversion->has_space |= flag == ' ';
        conversion->is_alternate |= flag == '#';
        conversion->has_zeros |= flag == '0';
    }
}

static void take_length(struct format_parser *parser, struct conversion *conversion)
{
    if (take(parser, 'h'))
        conversion->narrow_bits = take(parser, 'h') ? 8 : 16;
    conversion->is_long = *parser->rest == 'l';
    parser->rest += strspn(parser->rest, "lLqjzZt");
}

bool format_next(struct format_parser *parser, struct conversion *conversion)
{
    const char *start = strchr(parser->rest, '%');
    if (!start)
        return false;
    *conversion = (struct conversion){ .start = start, .precision = { NOT_GIVEN, NOT_GIVEN } };
    parser->rest = start + 1;
    int32_t position = take_position(parser);
    take_flags(parser, conversion);
    conversion->width = take_amount(parser);
    if (take(parser, '.')) {
        conversion->precision = take_amount(parser);
        if (conversion->precision.number == NOT_GIVEN && conversion->precision.argument == NOT_GIVEN)
            conversion->precision.number = 0;
    }
    take_length(parser, conversion);
    conversion->letter = *parser->rest;
    parser->rest += conversion->letter != '\0';
    bool takes_argument = conversion->letter && strchr("diouxXbBcCsSpnaAeEfFgG", conversion->letter);
    conversion->argument = takes_argument ? argument_at(parser, position) : NOT_GIVEN;
    return true;
}
