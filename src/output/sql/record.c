#include "output/sql/record.h"

#include <math.h>

/* The format's serial types. Types 1 to 6 are integers of 1, 2, 3, 4, 6 and 8 bytes. */
enum { SERIAL_NULL = 0, SERIAL_REAL = 7, SERIAL_ZERO = 8, SERIAL_BLOB = 12, SERIAL_TEXT = 13 };

/* The calls that add a value return its serial type. */
static uint64_t add_integer(struct buffer *values, int64_t number)
{
    static const uint8_t serial_types[] = { 1, 2, 3, 4, 5, 5, 6, 6 }, sizes[] = { 1, 2, 3, 4, 6, 6, 8, 8 };
    if (number == 0 || number == 1)
        return SERIAL_ZERO + (uint64_t)number;
    const size_t last_byte = (size_t)(63 - __builtin_clrsbll(number)) / 8;
    char *to = buffer_reserve(values, sizeof number);
    if (to)
        buffer_commit(values, put_big_endian(to, (uint64_t)number, sizes[last_byte]));
    return serial_types[last_byte];
}

static uint64_t add_real(struct buffer *values, double number)
{
    uint64_t bits;
    if (isnan(number))
        return SERIAL_NULL;
    memcpy(&bits, &number, sizeof bits);
    char *to = buffer_reserve(values, sizeof bits);
    if (to)
        buffer_commit(values, put_big_endian(to, bits, sizeof bits));
    return SERIAL_REAL;
}

static uint64_t add_bytes(struct buffer *values, const struct sql_cell *cell)
{
    buffer_add(values, cell->bytes, cell->size);
    return 2 * (uint64_t)cell->size + (cell->type == SQL_TEXT ? SERIAL_TEXT : SERIAL_BLOB);
}

void sql_record_add(struct sql_record *record, const struct sql_cell *cell)
{
    const uint64_t type = cell->type == SQL_INTEGER ? add_integer(&record->values, cell->integer)
                          : cell->type == SQL_NULL  ? SERIAL_NULL
                          : cell->type == SQL_REAL  ? add_real(&record->values, cell->real)
                                                    : add_bytes(&record->values, cell);
    char *to = buffer_reserve(&record->types, VARINT_ROOM);
    if (to)
        buffer_commit(&record->types, put_varint(to, type));
}

/* The header starts with its own size, which counts the bytes that say it. */
static size_t header_size(const struct sql_record *record)
{
    const size_t size = record->types.size;
    return size + varint_size(size + varint_size(size));
}

size_t sql_record_size(const struct sql_record *record)
{
    return header_size(record) + record->values.size;
}

static char *take_bytes(struct buffer *bytes, char *to)
{
    const size_t size = bytes->size;
    if (size)
        memcpy(to, bytes->data, size);
    bytes->size = 0;
    return to + size;
}

char *sql_record_take(struct sql_record *record, char *to)
{
    to = put_varint(to, header_size(record));
    return take_bytes(&record->values, take_bytes(&record->types, to));
}

void sql_record_free(struct sql_record *record)
{
    buffer_free(&record->types);
    buffer_free(&record->values);
}
