/* A row in SQLite's record format: a header with the type and size of each value, and then the values. */
#ifndef OUTPUT_SQL_RECORD_H
#define OUTPUT_SQL_RECORD_H

#include "output/sql/row.h"

enum { VARINT_ROOM = 9 };

/* A zeroed one is empty. A failed allocation sticks to its buffers. */
struct sql_record {
    struct buffer types, values;
};

/* SQLite's variable-length integer, for a number below 2^56: seven bits a byte, the highest first. */
static inline size_t varint_size(uint64_t number)
{
    return (size_t)(70 - __builtin_clzll(number | 1)) / 7;
}

static inline char *put_varint(char *to, uint64_t number)
{
    for (size_t left = number < 0x80 ? 0 : varint_size(number) - 1; left; left--)
        *to++ = (char)(number >> 7 * left | 0x80);
    *to = (char)(number & 0x7F);
    return to + 1;
}

/* Writes the low 1 to 8 bytes of a number, the highest first. It overwrites 8 bytes. */
static inline char *put_big_endian(char *to, uint64_t number, size_t size)
{
    store_be64(to, number << (64 - 8 * size));
    return to + size;
}

void sql_record_add(struct sql_record *record, const struct sql_cell *cell);

size_t sql_record_size(const struct sql_record *record);

/* Writes sql_record_size() bytes, and empties the record, which has a value at least. */
char *sql_record_take(struct sql_record *record, char *to);

void sql_record_free(struct sql_record *record);

#endif
