/* Parsing a format of printf. The runtime learns from it how to store a message's arguments, and a reader how
 * to show them. Any text is accepted, and nothing here allocates. */
#ifndef RT_FORMAT_H
#define RT_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

/* The class of a message has its format after this prefix, as its EMF URI. Its first field is an empty string
 * with this name, and the others are the arguments. */
#define MESSAGE_URI_PREFIX "printf:"
#define MESSAGE_FIELD "message"

enum { NOT_GIVEN = -1, MOST_IN_FORMAT = 1 << 30, MOST_FORMAT_BYTES = 64 << 10 };

/* A width or a precision. At most one of the two is given. */
struct amount {
    int32_t number;
    int32_t argument; /* Counts from 0. */
};

struct conversion {
    const char *start; /* At its percent sign. */
    bool is_left, has_plus, has_space, is_alternate, has_zeros;
    struct amount width, precision;
    unsigned narrow_bits; /* 8 after `hh`, 16 after `h`, and otherwise 0. */
    bool is_long;
    char letter;      /* Zero if the format ends first. */
    int32_t argument; /* NOT_GIVEN if the letter takes none. */
};

/* Fill in `rest`, and zero the other. */
struct format_parser {
    const char *rest;
    int32_t next_argument;
};

/* Moves past the next conversion. False if there is none, and `rest` is then as it was. */
bool format_next(struct format_parser *parser, struct conversion *conversion);

#endif
