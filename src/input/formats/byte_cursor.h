/* Taking numbers and strings off the front of some bytes. */
#ifndef INPUT_FORMATS_BYTE_CURSOR_H
#define INPUT_FORMATS_BYTE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct byte_run {
    const uint8_t *data;
    size_t size;
};

/* Reads from memory. Past the end it gives zeros and empty texts, and sets `is_short`. */
struct byte_cursor {
    struct byte_run rest;
    bool big_endian, is_short;
};

struct byte_run take_bytes(struct byte_cursor *cursor, uint64_t size);
uint64_t take_number(struct byte_cursor *cursor, unsigned size);
const char *take_string(struct byte_cursor *cursor);

#endif
