#include "input/formats/byte_cursor.h"

#include "base/bits.h"

struct byte_run take_bytes(struct byte_cursor *cursor, uint64_t size)
{
    struct byte_run taken = { cursor->rest.data, 0 };
    if (size > cursor->rest.size) {
        cursor->is_short = true;
        cursor->rest.size = 0;
    } else if (size) {
        taken.size = (size_t)size;
        cursor->rest.data += size;
        cursor->rest.size -= taken.size;
    }
    return taken;
}

uint64_t take_number(struct byte_cursor *cursor, unsigned size)
{
    struct byte_run bytes = take_bytes(cursor, size);
    return bytes.size ? load_unsigned(bytes.data, size, cursor->big_endian) : 0;
}

const char *take_string(struct byte_cursor *cursor)
{
    size_t length = cursor->rest.size ? strnlen((const char *)cursor->rest.data, cursor->rest.size) : 0;
    struct byte_run bytes = take_bytes(cursor, length + 1);
    return bytes.size ? (const char *)bytes.data : "";
}
